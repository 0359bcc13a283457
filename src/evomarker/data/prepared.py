"""The prepared cohort: one Parquet table, with its columns' roles in the metadata."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as parquet

from evomarker.data.cells.labels import label_key
from evomarker.data.cohort import Cohort, Note
from evomarker.data.formats.raw_table import RawTable, folded
from evomarker.data.formats.sources import (
    PREPARED_KEY,
    PREPARED_VERSION,
    arrow_columns,
    from_arrow,
)
from evomarker.data.roles import cohort_from_table
from evomarker.data.settings import DatasetSettings
from evomarker.errors import DataError
from evomarker.files import write_atomically
from evomarker.outcomes import Coding, OutcomeDefinition, TimeToEvent


def save_cohort(cohort: Cohort, path: Path | str) -> None:
    """Write a file that `read_cohort(path)` reads back whole. Equal cohorts give equal bytes."""
    sink = pa.BufferOutputStream()
    parquet.write_table(_table(cohort), sink, use_dictionary=False, write_statistics=False)
    write_atomically(Path(path), sink.getvalue().to_pybytes())


def _table(cohort: Cohort) -> pa.Table:
    columns: dict[str, object] = {}
    roles: dict[str, object] = {"name": cohort.name, "target": cohort.target}
    if cohort.ids is not None:
        roles["id"] = name = cohort.id_column or "patient id"
        columns[name] = pa.array(cohort.ids, pa.string())
    definition, time = cohort.definition, cohort.time_column or "follow-up time"
    columns |= cohort.outcome.columns(cohort.target, time)
    if definition.horizons:
        horizons = ",".join(definition.named_horizons)
        roles |= {"time": time, "horizon": horizons, "time_unit": definition.unit}
        if isinstance(cohort.outcome, TimeToEvent) and cohort.outcome.competing.any():
            roles |= {"positive": "1", "competing": "2"}
    else:
        roles["positive"] = definition.labels[1] if definition.binary else None
    annotations = pd.DataFrame() if cohort.annotations is None else cohort.annotations
    aside = [name for name in annotations if name not in cohort.X and name not in columns]
    for frame in (annotations[aside], cohort.X):
        for name, dtype, cells in zip(
            frame.columns.tolist(), frame.dtypes, arrow_columns(frame), strict=True
        ):
            columns[name] = (
                cells.dictionary_encode() if isinstance(dtype, pd.CategoricalDtype) else cells
            )
    for role in ("site", "platforms", "subgroups", "covariates", "tumour_markers", "reference"):
        roles[role] = getattr(cohort, role)
    stored = {
        "version": PREPARED_VERSION,
        "roles": roles,
        "outcome": definition.as_json(),
        "applied": dict(cohort.applied),
        "aside": aside,
        "units": dict(cohort.units),
        "ranges": dict(cohort.ranges),
        "notes": [asdict(note) for note in cohort.notes],
    }
    return pa.table(columns, metadata={PREPARED_KEY: json.dumps(stored)})


def adjusted(cohort: Cohort, settings: DatasetSettings) -> Cohort:
    """The cohort as it would be read from its prepared file with these settings."""
    if not settings.choices():
        return cohort
    return reopened(from_arrow(_table(cohort), f"Cohort {cohort.name}"), settings)


def reopened(raw: RawTable, settings: DatasetSettings, training: bool = True) -> Cohort:
    """The cohort in a prepared file. What the user sets wins over what the file says.

    Settings that the file was prepared with are passed over, so one config serves both steps.
    """
    try:
        saved = DatasetSettings(**raw.stored["roles"])
        applied = dict(raw.stored["applied"])
        notes = tuple(Note(**note) for note in raw.stored["notes"])
        units = dict(raw.stored["units"])
        ranges = {name: (low, high) for name, (low, high) in raw.stored.get("ranges", {}).items()}
        raw = replace(raw, aside=frozenset(raw.stored["aside"]), notes=notes)
    except (KeyError, TypeError, ValueError):
        raise DataError(f"{raw.source} is damaged. Run `evomarker prepare` again.") from None
    given = {key: value for key, value in settings.choices().items() if value != applied.get(key)}
    if "target" in given and raw.match(given["target"]) != saved.target:
        # Another outcome: the one that the file was prepared for must not become an input.
        raw = replace(raw, aside=raw.aside | {str(saved.target), str(saved.time)})
        unset = dict.fromkeys(("positive", "time", "horizon", "time_unit"))
        saved = saved.model_copy(update=unset | {"competing": ()})
        given, applied = settings.choices(), {}
    elif "censored" in (note.setting for note in notes) and any(
        float(one) != float(saved.horizons[0]) for one in settings.horizons[:1]
    ):
        raise DataError(
            f"{raw.source} has lost the patients censored before {saved.horizons[0]}, so it "
            "cannot serve another horizon. Prepare it again with dataset.censored=weight."
        )
    # A column that loses its role must not become an input either.
    if "time" in given:
        raw = replace(raw, aside=raw.aside | {str(saved.time)})
        saved = saved.model_copy(update={"time_unit": None})
    if "negative" in given:
        saved = saved.model_copy(update={"competing": ()})
    if settings.id is not None and saved.id is not None:
        raw = replace(raw, aside=raw.aside | {saved.id})
    cohort = cohort_from_table(
        raw, DatasetSettings(**saved.choices() | given), "", training=training
    )
    if not given.keys() & {"target", "positive", "negative", "competing"}:
        cohort = _with_stored_coding(cohort, raw.stored.get("outcome"))
    return replace(
        cohort,
        applied=applied | given,
        units={name: unit for name, unit in units.items() if name in cohort.X},
        ranges={name: bounds for name, bounds in ranges.items() if name in cohort.X},
    )


def _with_stored_coding(cohort: Cohort, stored: Mapping[str, Any] | None) -> Cohort:
    """The prepared column holds the pooled classes, so the values behind them are kept apart."""
    if stored is None:
        first = OutcomeDefinition.from_version_1(cohort.target, cohort.classes)
    else:
        first = OutcomeDefinition.from_json(stored)
    coding = Coding(first.positive, first.negative, first.against_rest, first.competing)
    return replace(cohort, outcome=cohort.outcome.coded(coding))


def dvc_hash(path: Path | str) -> str:
    """The hash that DVC 3 records for a file: the MD5 of its bytes."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def cohort_hash(cohort: Cohort) -> str:
    """A hash of all that a study's results depend on.

    It ignores the file's name and format, letter case, the ids' spelling and unused columns.
    """
    digest = hashlib.sha256()

    def add(values: object, *names: str) -> None:
        # Adding zero makes -0.0 into 0.0, and NaN has many bit patterns.
        numbers = np.asarray(values, "<f8") + 0.0
        digest.update(json.dumps([numbers.shape, *names]).encode())
        digest.update(np.where(np.isnan(numbers), np.nan, numbers).tobytes())

    add(cohort.y, *map(label_key, cohort.classes))
    add(cohort.groups)
    if horizons := cohort.definition.horizons:
        add(cohort.outcome.observations, *map(repr, horizons))
    if cohort.platforms != "auto":
        add([], cohort.platforms)
    tables = [cohort.X]
    grouping = [name for name in (cohort.site, *cohort.subgroups) if name]
    if grouping and cohort.annotations is not None:
        tables.append(cohort.annotations[grouping])
    for table in tables:
        add([], *map(folded, table.columns.tolist()))
        numeric = table.select_dtypes("number").to_numpy()
        for start in range(0, numeric.shape[1], 256):
            add(numeric[:, start : start + 256].T)
        for name, column in table.select_dtypes("category").items():
            add(column.cat.codes, folded(name), *map(label_key, column.cat.categories))
    return digest.hexdigest()[:32]
