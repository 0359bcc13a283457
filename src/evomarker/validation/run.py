"""A validation from start to finish: results.csv, report.html and the runs in MLflow."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console

from evomarker.data.formats.csv_out import write_csv
from evomarker.data.prepared import cohort_hash
from evomarker.data.settings import DatasetSettings
from evomarker.report.curves import curve_blocks
from evomarker.report.listing import model_listing
from evomarker.report.render import wording
from evomarker.report.render.blocks import Block, Points, facts_table, section
from evomarker.report.render.document import write_document
from evomarker.report.render.printing import print_blocks
from evomarker.report.study.findings import Scored
from evomarker.report.study.patients import patient_blocks
from evomarker.results import layout
from evomarker.tracking.settings import TrackingSettings
from evomarker.validation import tables, verdict
from evomarker.validation.cautions import cautions
from evomarker.validation.cohort import read_new_cohort
from evomarker.validation.scoring import Validation, apply_models
from evomarker.validation.source import open_source


def validate(
    models: Path,
    dataset: DatasetSettings,
    out: Path,
    *,
    methods: Sequence[str] = (),
    probe_map: Path | None = None,
    standardise: bool = False,
) -> Validation:
    """Test a model file, or a study's models, and write the results and page to `out`."""
    source = open_source(models, methods)
    validation = apply_models(source, read_new_cohort(dataset, source, probe_map, standardise))
    _write_page(validation, out)
    write_csv(validation.results, out / layout.RESULTS)
    return validation


def print_validation(validation: Validation, console: Console) -> None:
    blocks: list[Block] = [
        Points(
            "",
            [
                *validation.check.lines()[:1],
                *map(str, validation.check.notes),
                verdict.outcome_words(validation),
            ],
        ),
        tables.finals_table(validation),
        tables.splits_table(validation),
        *verdict.answer_words(validation),
        cautions(validation),
    ]
    print_blocks(blocks, console)


def track(validation: Validation, out: Path, settings: TrackingSettings | None) -> str | None:
    """Log a run a method, by default as the study did. Returns what went wrong, if anything."""
    source = validation.source
    if settings is None:
        settings = TrackingSettings(**(source.study.config["tracking"] if source.study else {}))
    if not settings.enabled:
        return None
    from evomarker.tracking.validation import log_validation

    finals = validation.final_results.drop(
        columns=["model", "split", "leaky", "applied", "missing_markers"]
    )
    by_method = pd.concat([finals, validation.split_summary], axis=1).rename_axis("method")
    params = _facts(validation) | {"standardised": bool(len(validation.new.standardised))}
    return log_validation(out, by_method.reset_index(), source.study_id, params, settings)


def _facts(validation: Validation) -> dict[str, str]:
    cohort = validation.new.cohort
    return {
        "models": validation.source.name,
        "source_study": validation.source.study_id or "unknown",
        "cohort": cohort.name,
        "data_hash": cohort_hash(cohort),
        "target": cohort.target,
        "positive_class": validation.check.positive or "none",
        "software": f"evomarker {version('evomarker')}",
    }


def _write_page(validation: Validation, out: Path) -> Path:
    source, cohort, check = validation.source, validation.new.cohort, validation.check
    lead = verdict.lead(validation)
    model = validation.finals[lead].model if lead else None
    first = model.markers_ if model else []
    listing = []
    if lead and model and model.readable:
        listing = model_listing(f"The frozen model of {source.label(lead)}", model, "MODEL")
    facts = {key.replace("_", " ").capitalize(): text for key, text in _facts(validation).items()}
    sections = [
        section(
            "The answer",
            verdict.highlights(validation),
            *verdict.answer_words(validation),
            cautions(validation),
            *listing,
        ),
        section(
            "Patients", verdict.outcome_words(validation), *patient_blocks(cohort, check, first)
        ),
        section(
            "Frozen models",
            tables.finals_table(validation),
            tables.tests_table(validation),
            tables.splits_table(validation),
        ),
        section("Performance", *(_performance(validation, lead) if lead else ())),
        section(
            "Markers",
            tables.matches_table(validation),
            tables.missing_table(validation),
            tables.shift_table(validation, first),
        ),
        section("Recalibration", *tables.recalibration_blocks(validation)),
        section("Provenance", facts_table("provenance", "What was tested", facts)),
    ]
    subtitle = f"{wording.counted(len(source.models), 'model')} from {source.name}"
    return write_document(out, f"External validation on {cohort.name}", subtitle, sections)


def _performance(validation: Validation, lead: str) -> list[Block | None]:
    cohort = validation.new.cohort
    rows, one_split = np.arange(len(cohort)), np.zeros(len(cohort), int)
    scored = [
        Scored(validation.source.label(name), final.predictions, rows, one_split)
        for name, final in validation.finals.items()
        if final.model.inputs
    ]
    return [*curve_blocks(scored, cohort.time_column), tables.measures_table(validation, lead)]
