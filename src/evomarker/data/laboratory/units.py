"""One unit for each analyte."""

import re
from collections.abc import Sequence

import numpy as np

from evomarker.data.cells.labels import MISSING, distinct
from evomarker.data.formats.raw_table import RawTable, folded, tidy_text
from evomarker.data.laboratory.settings import LaboratorySettings
from evomarker.data.privacy import LEAST_PATIENTS, count_patients
from evomarker.errors import DataError, listing

_SHOWN = 8
_PLAIN_UNIT = re.compile(r"%|[fpnumk]?(?:g|mol|eq|i?u|kat)/[dmu]?l")


def _spelling(unit: str) -> str:
    return folded(unit).replace("μ", "u").replace("mcg", "ug").replace(" ", "")


def unify_units(
    raw: RawTable,
    column: str,
    analyte: np.ndarray,
    names: Sequence[str],
    patients: np.ndarray,
    rules: LaboratorySettings,
) -> tuple[np.ndarray, dict[str, str]]:
    """The factor that brings each result to its analyte's unit, and those units.

    A result with no unit is taken to be in its analyte's. An unusual unit that only a few
    patients have may be any text, so it is neither shown nor returned.
    """
    same = {_spelling(unit): _spelling(group[0]) for group in rules.same_units for unit in group}

    def key(unit: str) -> str:
        return same.get(_spelling(unit), _spelling(unit))

    codes, texts = distinct(raw[column])
    counts = count_patients(codes, patients, len(texts))
    common = {tidy_text(text) for text in texts.filter(counts >= LEAST_PATIENTS).to_pylist()}
    common |= {tidy_text(t) for t in texts.to_pylist() if _PLAIN_UNIT.fullmatch(_spelling(t))}
    common |= {one.unit for one in rules.analytes.values() if one.unit}

    def quoted(unit: str) -> str:
        return repr(unit) if tidy_text(unit) in common else "a rare unit"

    pairs, first_rows, pair = np.unique(
        analyte.astype(np.int64) * len(texts) + codes, return_index=True, return_inverse=True
    )
    factors, units = np.ones(len(pairs)), dict[str, str]()
    clashes: dict[str, str] = {}
    for index in np.argsort(first_rows):
        name, unit = names[pairs[index] // len(texts)], texts[pairs[index] % len(texts)].as_py()
        if folded(unit) in MISSING:
            continue
        listed = rules.analytes.get(name)
        units.setdefault(name, (listed and listed.unit) or tidy_text(unit))
        known = {key(other): by for other, by in listed.factors.items()} if listed else {}
        known[key(units[name])] = 1.0
        if key(unit) in known:
            factors[index] = known[key(unit)]
        else:
            origin = "the config" if listed and listed.unit else "earlier rows"
            where = f"{raw.line_word} {raw.lines[first_rows[index]]}"
            clashes.setdefault(
                name, f"{quoted(unit)} on {where}, but {quoted(units[name])} in {origin}"
            )
    if clashes:
        shown = "".join(f"\n  {name!r}: {clash}" for name, clash in list(clashes.items())[:_SHOWN])
        rest = f"\n  and {listing(list(clashes)[_SHOWN:])}" if len(clashes) > _SHOWN else ""
        raise DataError(
            f"{raw.source} has mixed units for one analyte:{shown}{rest}\nUnder "
            "dataset.laboratory, list units that mean the same in same_units, give a conversion "
            "in analytes.NAME.factors, or leave the analyte out with skip."
        )
    return factors[pair], {name: unit for name, unit in units.items() if unit in common}
