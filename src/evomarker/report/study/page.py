"""A study's report.html: the answer first, then the evidence for it."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from evomarker.evaluation.metrics import METRICS
from evomarker.evaluation.stability import selection_frequency
from evomarker.model.card import PREVALENCE_NOTE
from evomarker.outcomes.horizons import by_horizon
from evomarker.report.bedside import effects_table
from evomarker.report.curves import MOST_CURVES, curve_blocks
from evomarker.report.found import found_table, missed_words
from evomarker.report.render import wording
from evomarker.report.render.blocks import Block, Points, Section, Table, section
from evomarker.report.render.document import write_document
from evomarker.report.render.drawing import draw_estimates
from evomarker.report.study import answer
from evomarker.report.study.by_hand import by_hand_blocks
from evomarker.report.study.checks import permutation_table
from evomarker.report.study.cohorts import cohorts_section
from evomarker.report.study.effects import effects_figure
from evomarker.report.study.findings import Findings
from evomarker.report.study.front import front_blocks
from evomarker.report.study.methods import methods_blocks, provenance_table
from evomarker.report.study.papers import paper_section
from evomarker.report.study.patients import patient_blocks, subgroup_table
from evomarker.report.study.prognosis import over_time_blocks
from evomarker.report.study.questions import question_points, questions_table
from evomarker.report.study.sample_size import sample_size_blocks
from evomarker.report.study.search import convergence_blocks, stability_blocks
from evomarker.report.study.standings import (
    Standings,
    comparison_table,
    estimates_table,
    measures_table,
    pairs_table,
)
from evomarker.report.tree import tree_figure
from evomarker.results import layout
from evomarker.results.folder import StudyFolder


def write_report(folder: StudyFolder, out: Path | None = None) -> Path:
    """Write report.html, figures/ and tables/ in `out`, or else in the study's folder."""
    findings, check = Findings(folder), folder.check
    standings, model = findings.standings, findings.model
    usage = selection_frequency([fit.markers for fit in findings.fits[findings.featured]])
    first_markers = [*(model.markers_ if model else ()), *usage["marker"]]
    sections = [
        _answer(findings),
        section("Patients", *patient_blocks(folder.cohort, check, first_markers)),
        section(
            "Comparison",
            questions_table(folder.questions, folder.cohort),
            comparison_table([standings]),
            ranking_figure(standings, findings.featured),
            pairs_table(standings, findings.featured),
            permutation_table(findings),
            measures_table(standings),
        ),
        cohorts_section(findings),
        paper_section(findings),
        section(
            "Performance",
            *_curves(findings),
            _performance(findings),
            found_table(folder.cohort, findings.held_out(findings.featured)),
            subgroup_table(folder.cohort, findings.held_out(findings.featured)),
        ),
        section("Over time", *over_time_blocks(findings)),
        section("Validating it", *sample_size_blocks(findings)),
        section("By hand", *by_hand_blocks(findings)),
        section("Smaller panels", *front_blocks(findings)),
        section("Markers", *stability_blocks(findings), tree_figure(model) if model else None),
        section("Search", *convergence_blocks(findings)),
        section(
            "Methods",
            *methods_blocks(findings),
            Points("Remarks", folder.record.remarks),
            provenance_table(findings),
        ),
    ]
    subtitle = (
        f"{folder.record.name} · {wording.counted(len(folder.methods), 'method')} · "
        f"{wording.counted(findings.n_splits, 'split')} · {folder.record.created[:10]}"
    )
    by = "" if check.horizon is None else f" {by_horizon(check.horizon, check.unit)}"
    return write_document(
        out or folder.path, f"Predicting {check.target}{by} in {check.name}", subtitle, sections
    )


def _answer(findings: Findings) -> Section:
    file = f"{layout.MODELS}/{findings.featured}.json"
    holds = PREVALENCE_NOTE
    if findings.model and findings.model.stated_prevalence:
        holds = f"Its risks hold at a prevalence of {findings.model.stated_prevalence[1]:g}."
    handing_over = (
        "The held-out results are for the procedure that made this model, on patients that it had "
        f"not seen. {holds} The model is saved as {file}, for evomarker predict, "
        "validate and export."
    )
    if findings.model and findings.model.needs_adapting:
        handing_over += (
            " To score single patients, first run evomarker adapt for their laboratory."
        )
    return section(
        "The answer",
        answer.highlights(findings),
        answer.leader_words(findings.standings),
        answer.featured_words(findings),
        missed_words(findings.held_out(findings.featured)),
        question_points(findings.folder.questions, findings.patients_held_out),
        answer.cautions(findings),
        *answer.model_blocks(findings),
        effects_table(findings.model) if findings.model else None,
        effects_figure(findings.model, findings.folder.cohort) if findings.model else None,
        handing_over if findings.model else None,
    )


def ranking_figure(standings: Standings, marked: str | None, suffix: str = "") -> Block | None:
    if len(standings.ranks) < 2:
        return None
    estimates = {standings.label(one): standings.estimate(one) for one in standings.order}
    metric = METRICS[standings.metric]
    measure = f"{metric.label} ({'higher' if metric.higher_is_better else 'lower'} is better)"
    note = "Held-out means, with 95% intervals."
    return draw_estimates(
        f"comparison{suffix}", "The ranking at a glance", note, measure, estimates, [marked or ""]
    )


def _curves(findings: Findings) -> list[Block | None]:
    rivals = (
        name for name in findings.standings.ranks if findings.methods[name].about.role != "null"
    )
    names = list(dict.fromkeys([findings.featured, *rivals]))[:MOST_CURVES]
    return curve_blocks(list(map(findings.held_out, names)), findings.folder.cohort)


def _performance(findings: Findings) -> Table:
    names = [name for name in METRICS if name in findings.standings.results]
    data = pd.DataFrame({"metric": name, **asdict(findings.estimate(name))} for name in names)
    title = f"Every measure of {findings.standings.label(findings.featured)}"
    note = "Means over the splits. Counts are for the test rows of one split."
    if "sensitivity" in names:
        note += (
            " Predictive values, F1 and kappa follow from the mean sensitivity and specificity."
        )
    return estimates_table(title, data, note, findings.folder.decision, count_places=1)
