"""The model as one SELECT statement. An undefined value is NULL, or infinite."""

import sys
from collections.abc import Mapping
from dataclasses import replace

from evomarker.errors import EvomarkerError
from evomarker.expression.nodes import Apply, Defined, Feature, Node, walk
from evomarker.expression.operators import OPERATORS
from evomarker.model.export.checks import Checks, checks_of
from evomarker.model.export.program import Program, code_notation, lay_out
from evomarker.model.export.text import as_comment
from evomarker.model.inputs import Input
from evomarker.model.model import Model
from evomarker.model.reading.rules import NOTHING_MEASURED, UNDEFINED, Finding

MAX_COLUMNS = 2000
_LARGEST = 1.79e308
_GUARDED = {name for name, operator in OPERATORS.items() if not operator.propagates}
_NOTATION = code_notation({})

Columns = Mapping[str, str]


def write(model: Model, table: str | None = None, id_column: str | None = None) -> str:
    """A query over `table` with a row for each of its rows: id, score, risk, predicted, note.

    A row with a value that cannot be trusted gets NULL, and the reason as its note.
    """
    program = lay_out(model, own_arguments=_GUARDED)
    given = {one.name: f"given{index}" for index, one in enumerate(model.inputs, 1)}
    raw = {one.name: f"raw{index}" for index, one in enumerate(model.inputs, 1)}
    read = {"id": f"p.{_name(id_column)}" if id_column else "ROW_NUMBER() OVER ()"}
    read |= {column: f"p.{_name(marker)}" for marker, column in given.items()}
    checks, tolerated = checks_of(model)
    parsed, findings = {}, {}
    for index, one in enumerate(checks, 1):
        name = one.input.name
        parsed[raw[name]] = _raw(one, given[name])
        findings[f"finding{index}"] = _finding(one, given[name], raw[name])
    features = {
        variable: _feature(feature, one, raw[one.name])
        for feature, (variable, one) in program.features.items()
    }
    verdict = _verdict(model, list(findings), tolerated)
    scoring = [*_stages(program.steps), _finals(model, program), *_stages(program.output_steps)]
    stages = list(filter(None, [parsed, features | findings, verdict, *scoring]))
    if len(read) + sum(map(len, stages)) > MAX_COLUMNS or len(checks) > MAX_COLUMNS // 4:
        raise EvomarkerError(
            f"This model needs more than the {MAX_COLUMNS:,} columns that a query may have, or "
            f"reads more than {MAX_COLUMNS // 4} markers. Export it as python or r."
        )
    # Without MATERIALIZED a database copies each step into the next, and the query explodes.
    parts = [
        f"step0 AS MATERIALIZED (\n  SELECT\n    {_listed(read)}\n"
        f"  FROM {'.'.join(map(_name, (table or 'patients').split('.')))} AS p\n)",
        *(
            f"step{at + 1} AS MATERIALIZED (\n  SELECT *,\n    {_listed(stage)}\n"
            f"  FROM step{at}\n)"
            for at, stage in enumerate(stages)
        ),
    ]
    results = {
        _name(heading): f"CASE WHEN withheld = 0 THEN {value} END"
        for heading, value in _results(model, program).items()
    }
    results["note"] = _note(program, dict(zip(findings, checks, strict=True)))
    query = "WITH " + ",\n".join(parts) + f"\nSELECT id,\n    {_listed(results)}"
    return f"{as_comment(model, '--')}\n\n{query}\nFROM step{len(stages)};\n"


def _listed(columns: Columns) -> str:
    return ",\n    ".join(f"{value} AS {name}" for name, value in columns.items())


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _number(value: float | str) -> str:
    return repr(min(max(float(value), -sys.float_info.max), sys.float_info.max))


def _as_text(column: str) -> str:
    return f"LOWER(TRIM(CAST({column} AS TEXT)))"


def _is_finite(value: str) -> str:
    return f"ABS({value}) < {_LARGEST}"


def _raw(one: Checks, column: str) -> str:
    """The marker's number or category, or NULL."""
    if not one.spellings:
        value = f"CAST({column} AS DOUBLE PRECISION)"
        return f"CASE WHEN {value} = {column} AND {_is_finite(column)}\n      THEN {value} END"
    spellings, key = one.spellings, f"COALESCE({_as_text(column)}, '')"
    # SQLite's LOWER knows only ASCII.
    for letter in sorted(set("".join(spellings))):
        if not letter.isascii() and letter.upper() != letter == letter.upper().lower():
            key = f"REPLACE({key}, {_text(letter.upper())}, {_text(letter)})"
    cases = (f"\n      WHEN {_text(key)} THEN {_text(level)}" for key, level in spellings.items())
    return f"CASE {key}{''.join(cases)} END"


def _finding(one: Checks, given: str, raw: str) -> str:
    """The number of the marker's `Finding`. A database would read other text as 0."""
    tests = {
        Finding.FILLED: f"{raw} IS NULL AND COALESCE({_as_text(given)}, '') IN ('', 'na')",
        Finding.UNKNOWN if one.spellings else Finding.UNREADABLE: f"{raw} IS NULL",
    }
    if Finding.FILLED not in one.notes:
        del tests[Finding.FILLED]
    if one.codes:
        tests[Finding.CODE] = f"{raw} IN ({', '.join(map(_number, one.codes))})"
    for finding, (low, high) in one.ranges.items():
        tests[finding] = f"{raw} NOT BETWEEN {_number(low)} AND {_number(high)}"
    cases = "".join(f"\n      WHEN {test} THEN {finding:d}" for finding, test in tests.items())
    return f"CASE{cases} ELSE 0 END"


def _verdict(model: Model, findings: list[str], tolerated: int) -> Columns:
    def count(test: str) -> str:
        return " + ".join(_one_if(f"{finding} {test}") for finding in findings) or "0"

    empty = f"{count(f'<> {Finding.FILLED:d}')} = 0" if model.needs_a_value else "0 = 1"
    reasons = (
        f"{count(f'> {Finding.IMPLAUSIBLE:d}')} > 0",
        f"{count(f'= {Finding.IMPLAUSIBLE:d}')} > {tolerated}",
        empty,
    )
    return {"is_empty": _one_if(empty), "withheld": _one_if("\n      OR ".join(reasons))}


def _note(program: Program, checks: Mapping[str, Checks]) -> str:
    defined = " AND ".join(map(_is_finite, program.scores))
    parts = [
        f"CASE WHEN is_empty = 1 THEN {_text('; ' + NOTHING_MEASURED)}\n"
        f"        WHEN withheld = 1 OR {defined} THEN '' ELSE {_text('; ' + UNDEFINED)} END"
    ]
    for column, one in checks.items():
        cases = (
            f"\n        WHEN {finding:d} THEN {_text('; ' + note)}"
            for finding, note in one.notes.items()
            if finding != Finding.AMBIGUOUS
        )
        parts.append(f"CASE {column}{''.join(cases)} ELSE '' END")
    return "SUBSTR(" + "\n      || ".join(parts) + ", 3)"


def _feature(feature: Feature, one: Input, raw: str) -> str:
    if feature.missing:
        return _one_if(f"{raw} IS NULL")
    if one.levels:
        return _one_if(f"COALESCE({raw}, {_text(one.fill)}) = {_text(feature.level)}")
    return f"COALESCE({raw}, {_number(one.fill)})"


def _one_if(condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1.0 ELSE 0.0 END"


def _stages(steps: Mapping[str, Node]) -> list[dict[str, str]]:
    """The steps, grouped so that each reads only earlier groups."""
    stages: list[dict[str, str]] = []
    stage_of: dict[str, int] = {}
    for name, node in steps.items():
        read = (stage_of.get(part.name, -1) for part in walk(node) if isinstance(part, Defined))
        stage_of[name] = stage = max(read, default=-1) + 1
        if stage == len(stages):
            stages.append({})
        terms = _NOTATION.summands(_guarded(node, steps))
        stages[stage][name] = (" " if len(terms) < 3 else "\n      ").join(terms)
    return stages


def _guarded(node: Node, steps: Mapping[str, Node]) -> Node:
    """The step, with each guarded operator written out as if it were a variable."""
    if not isinstance(node, Apply):
        return node
    operator = OPERATORS[node.operator]
    if operator.propagates:
        return replace(node, arguments=tuple(_guarded(one, steps) for one in node.arguments))
    parts = [_NOTATION.write(argument) for argument in node.arguments]
    value = operator.sql.format(*(f"({p})" if p.startswith("-") else p for p in parts))
    computed = dict.fromkeys(part for part in parts[: operator.needs] if part in steps)
    if computed:
        return Defined(f"CASE WHEN {' AND '.join(map(_is_finite, computed))} THEN {value} END")
    return Defined(f"({value})")


def _finals(model: Model, program: Program) -> Columns:
    defined = " AND ".join(map(_is_finite, program.scores))
    return {
        final: f"CASE WHEN {defined} THEN {score} ELSE {_number(model.fallback)} END"
        for final, score in zip(program.finals, program.scores, strict=True)
    }


def _results(model: Model, program: Program) -> Columns:
    labels = (_text(label) if isinstance(label, str) else str(label) for label in model.classes)
    cases = " ".join(f"WHEN {position} THEN {label}" for position, label in enumerate(labels))
    return {**program.columns, "predicted": f"CASE {program.predicted} {cases} END"}
