"""The check that a cohort gets before any fitting. It holds counts and column names only."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from evomarker.data.checks.columns import coded, has_equal, hashes
from evomarker.data.checks.leak import Leak
from evomarker.data.checks.leaks import find_leaks
from evomarker.data.cohort import Cohort, Note
from evomarker.data.formats.raw_table import RawTable
from evomarker.errors import DataError, listing
from evomarker.outcomes import TimeToEvent
from evomarker.settings import Settings

_LEAKS_SHOWN = 10


class ClassCount(Settings):
    """One class, among the rows whose outcome is known. `missing` is a share of their cells."""

    label: str
    rows: int
    patients: int
    missing: float


class CohortCheck(Settings):
    """What a cohort holds, and what in it could mislead a study.

    Attributes:
        patients: None where no column names the patient.
        events: With a survival outcome, the events in all of the follow-up.
        censored: The rows censored before the horizon, which are in no class.
        duplicate_columns: Groups of inputs with the same values.
        duplicate_rows: How many rows repeat the inputs of an earlier row.
    """

    version: Literal[1] = 1
    name: str
    target: str
    rows: int
    patients: int | None
    inputs: int
    categorical: tuple[str, ...]
    classes: tuple[ClassCount, ...]
    missing: float
    horizon: float | None
    events: int | None
    censored: int
    constant_columns: tuple[str, ...]
    duplicate_columns: tuple[tuple[str, ...], ...]
    duplicate_rows: int
    leaks: tuple[Leak, ...]
    notes: tuple[Note, ...]

    @property
    def positive(self) -> str | None:
        return self.classes[1].label if len(self.classes) == 2 else None

    def lines(self) -> list[str]:
        """The check as plain text."""
        patients = "no patient id" if self.patients is None else f"{self.patients:,} patients"
        lines = [
            f"Cohort {self.name}: {self.rows:,} rows, {patients}, {self.inputs:,} inputs, "
            f"{self.missing:.1%} of values missing",
            f"Outcome {self.target!r}: "
            + (f"the positive class is {self.positive!r}" if self.positive else "several classes"),
        ]
        for one in self.classes:
            of = f" of {one.patients:,} patients" if one.patients != one.rows else ""
            lines.append(f"  {one.label}: {one.rows:,} rows{of}, {one.missing:.1%} missing")
        if self.censored:
            lines.append(
                f"  censored before the horizon: {self.censored:,} rows, in neither class"
            )
        if self.categorical:
            lines.append(f"Categories: {listing(self.categorical)}")
        if self.constant_columns:
            lines.append(f"Constant columns: {listing(self.constant_columns)}")
        if self.duplicate_columns:
            groups = (" = ".join(group[:5]) for group in self.duplicate_columns)
            lines.append(f"Duplicate columns: {listing(groups, 5)}")
        if self.duplicate_rows:
            lines.append(f"Rows that repeat an earlier row's inputs: {self.duplicate_rows:,}")
        lines += map(str, self.notes)
        lines += map(str, self.leaks[:_LEAKS_SHOWN])
        if len(self.leaks) > _LEAKS_SHOWN:
            lines.append(f"{len(self.leaks) - _LEAKS_SHOWN:,} more possible leaks are on record")
        return lines

    def refuse_leaks(self) -> None:
        """Stop where an input is evidently an id or the outcome, and is not confirmed."""
        found = [leak for leak in self.leaks if leak.evident and not leak.confirmed]
        if not found:
            return
        reasons = "".join(f"\n  {leak.column!r} {leak.reason}" for leak in found[:_LEAKS_SHOWN])
        names = ",".join(str(leak.column) for leak in found[:_LEAKS_SHOWN])
        ids = any(leak.kind == "id" for leak in found) and self.patients is None
        raise DataError(
            f"These inputs would make the results look better than they are:{reasons}\n"
            + ("Give the column that names the patient as --id. " if ids else "")
            + f"Leave them out with --ignore {names!r}, or --confirm those that are true inputs."
        )


def check_cohort(cohort: Cohort, confirm: Iterable[str] = ()) -> CohortCheck:
    """Count what the cohort holds and look for leaks. Columns in `confirm` are true inputs."""
    names = cohort.X.columns.tolist()
    categorical = np.array(
        [isinstance(dtype, pd.CategoricalDtype) for dtype in cohort.X.dtypes], bool
    )
    values = coded(cohort.X, categorical)
    missing = np.isnan(values)
    n_missing = missing.sum(axis=0, dtype=np.int32)
    gaps = n_missing / len(names)
    constant = ~(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    column_hashes, row_hashes = hashes(values)
    alike = defaultdict(list)
    for position in np.flatnonzero(~constant):
        alike[column_hashes[position]].append(names[position])
    groups, outcome = cohort.groups, cohort.outcome
    members = [cohort.known & (cohort.y == index) for index in range(len(cohort.classes))]
    repeated = has_equal(row_hashes)
    # Rows with few values can agree by chance, and say nothing about repeated patients.
    telling = repeated & (gaps < 0.5)
    pairs = pd.DataFrame({"inputs": row_hashes[telling], "patient": groups[telling]})
    n_copies = int(pairs.drop_duplicates()["inputs"].duplicated().sum())
    return CohortCheck(
        name=cohort.name,
        target=cohort.target,
        rows=len(cohort),
        patients=None if cohort.ids is None else int(groups.max()) + 1,
        inputs=len(names),
        categorical=tuple(cohort.X.columns[categorical]),
        classes=tuple(
            ClassCount(
                label=label,
                rows=int(rows.sum()),
                patients=int(np.count_nonzero(np.bincount(groups[rows]))),
                missing=float(gaps[rows].mean()) if rows.any() else 0.0,
            )
            for label, rows in zip(cohort.classes, members, strict=True)
        ),
        missing=float(gaps.mean()),
        horizon=cohort.definition.horizon,
        events=int(outcome.event.sum()) if isinstance(outcome, TimeToEvent) else None,
        censored=int((~cohort.known).sum()),
        constant_columns=tuple(cohort.X.columns[constant]),
        duplicate_columns=tuple(tuple(group) for group in alike.values() if len(group) > 1),
        duplicate_rows=int(pd.Index(row_hashes[repeated & (gaps < 1)]).duplicated().sum()),
        leaks=find_leaks(
            cohort, values, missing, categorical, n_copies, _confirmed(cohort, confirm)
        ),
        notes=cohort.notes,
    )


def _confirmed(cohort: Cohort, confirm: Iterable[str]) -> list[str]:
    if not confirm:
        return []
    annotations = [] if cohort.annotations is None else cohort.annotations.columns
    names = dict.fromkeys(filter(None, [*cohort.X.columns, *annotations, cohort.time_column]))
    header = RawTable(f"Cohort {cohort.name}", list(names), [], cohort.y)
    return header.find_all([confirm] if isinstance(confirm, str) else confirm, "--confirm")
