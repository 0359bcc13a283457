"""A study's first screen: what the model is, how good it is, and the answers."""

from collections import defaultdict

import numpy as np

from evomarker.expression.describe import equations
from evomarker.model.model import Model
from evomarker.report.found import missed_words
from evomarker.report.render import wording
from evomarker.report.render.blocks import Block, Lead, Listing, present
from evomarker.report.render.document import fragment
from evomarker.report.study import answer
from evomarker.report.study.cohorts import new_cohort_words
from evomarker.report.study.effects import partial_dependence
from evomarker.report.study.findings import Findings
from evomarker.report.study.questions import question_points
from evomarker.report.study.standings import comparison_table
from evomarker.results.folder import StudyFolder

_MOST_DIRECTIONS, _MOST_NAMED = 30, 20
_PATIENTS = 40
_WIDTH, _MOST_LINES = 79, 12


def title(findings: Findings) -> str:
    folder = findings.folder
    outcome = folder.cohort.definition
    what = outcome.risk_of if outcome.binary else f"Predicting {outcome.target}"
    several = len(folder.check.sites) > 1 and " + " in folder.check.name
    return f"{what} in {f'{len(folder.check.sites)} cohorts' if several else folder.check.name}"


def first_screen(findings: Findings) -> list[Block | None]:
    folder = findings.folder
    return [
        Lead(model_words(findings)),
        answer.highlights(findings),
        answer.figures_words(findings),
        new_cohort_words(findings),
        question_points(folder.questions, findings.patients_held_out, findings.standings.names),
        missed_words(findings.held_out(findings.featured)),
        answer.leader_words(findings.standings)
        if findings.picked_by_rank
        else answer.place_words(findings),
        answer.cautions(findings),
    ]


def model_words(findings: Findings) -> str:
    """What the model is, and which way each of its markers moves the risk."""
    featured, model = findings.featured, findings.model
    name, about = findings.standings.name(featured), findings.methods[featured].about
    inputs = findings.folder.check.inputs
    if model is None:
        read = findings.estimate("n_markers").value
        return (
            f"The method is {name}. {about.description} Its models read {read:,.0f} of the "
            f"{wording.counted(inputs, 'input')}, on average."
        )
    markers = list(model.scored_markers)
    words = f"The model ({name}) reads {len(markers):,} of the {wording.counted(inputs, 'input')}"
    if about.selects_markers and not about.baseline and markers:
        words = f"The model is a {name} of {wording.counted(len(markers), 'marker')}"
        words += f", chosen from {inputs:,}" if inputs > len(markers) else ""
    if directions := _directions(findings, model):
        return f"{words}. {directions}"
    return f"{words}: {wording.series(markers, most=_MOST_NAMED)}." if markers else f"{words}."


def _directions(findings: Findings, model: Model) -> str:
    ways = defaultdict[str, list[str]](list, {"rises with": [], "falls with": []})
    curves = partial_dependence(model, findings.folder.cohort, _MOST_DIRECTIONS, _PATIENTS)
    for marker, _, risks in curves:
        steps = np.diff(risks)
        rises, falls = (steps > 1e-9).any(), (steps < -1e-9).any()
        way = "rises with" if rises else "falls with"
        ways["depends on" if marker.levels or rises == falls else way].append(marker.name)
    parts = [
        f"{way} {wording.series(names, most=_MOST_NAMED)}" for way, names in ways.items() if names
    ]
    if len(parts) > 1:
        parts[-1] = f"and {parts[-1]}"
    return f"The risk {', '.join(parts)}." if parts else ""


def short_formula(findings: Findings) -> Listing | None:
    """With as many terms to a line as fit. A long one is left to the report."""
    if findings.model is None:
        return None
    lines: list[str] = []
    for line in filter(None, equations(findings.model).split("\n")):
        if line[0] == " " and len(joined := f"{lines[-1]} {line.lstrip()}") <= _WIDTH:
            lines[-1] = joined
        else:
            lines.append(line)
    inputs = findings.model.inputs
    steps = {
        "normalised": any(one.counts for one in inputs),
        "clipped": any(one.clip for one in inputs),
        "standardised": any(one.relative or one.scale for one in inputs),
        "cut to 0 or 1": any(one.cut is not None for one in inputs),
    }
    if taken := [step for step, applies in steps.items() if applies]:
        lines.append(f"Values are first {wording.series(taken)}: see the report.")
    return Listing("", "\n".join(lines)) if len(lines) <= _MOST_LINES else None


def notebook_html(folder: StudyFolder) -> str:
    findings = Findings(folder)
    lead, *rest = first_screen(findings)
    where = f"The whole report is {folder.report}."
    blocks = [lead, short_formula(findings), *rest, comparison_table([findings.standings]), where]
    return fragment(title(findings), present(blocks))
