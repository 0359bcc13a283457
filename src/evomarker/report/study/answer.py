"""The answer in plain words: which method, how good, how sure, and the model itself."""

from collections import Counter
from math import isfinite

from evomarker.data.checks.cohort_check import CohortCheck
from evomarker.evaluation.metrics import AT_A_TARGET, COUNTS
from evomarker.evaluation.over_splits import ENOUGH_SPLITS
from evomarker.outcomes.definition import class_words
from evomarker.report.listing import model_listing
from evomarker.report.render import wording
from evomarker.report.render.blocks import Block, Highlights, Points
from evomarker.report.study.findings import Findings
from evomarker.report.study.standings import LEAKY_NOTE, Standings
from evomarker.results import layout

# Below this, estimates of performance are unreliable (Collins et al. 2016, Stat Med 35:214).
ENOUGH_IN_A_CLASS = 100
_LEAKS_SHOWN = 5


def highlights(findings: Findings) -> Highlights:
    standings, featured, check = findings.standings, findings.featured, findings.folder.check
    found, places = findings.estimate(standings.metric), wording.places_of(standings.metric)
    interval = wording.span(found.low, found.high, places)
    markers = standings.estimate(featured, "n_markers").value
    among = f" of {wording.fixed(findings.estimate('n_test').value, 0)}"
    items = [
        (
            "Readable model" if findings.readable else "Method",
            standings.label(featured),
            standings.place(featured) if len(standings.order) > 1 else "the only method",
        ),
        (
            f"Held-out {wording.metric_words(standings.metric)}",
            wording.fixed(found.value, places) + (among if standings.metric in COUNTS else ""),
            f"95% interval {interval}" if isfinite(found.low) else "no interval",
        ),
        (
            "Markers read",
            f"{len(findings.model.inputs) if findings.model else markers:,.0f}",
            f"of {wording.counted(check.inputs, 'input')}",
        ),
        patients_highlight(check),
    ]
    return Highlights(items)


def patients_highlight(check: CohortCheck) -> tuple[str, str, str]:
    classes = f"in {sum(one.rows > 0 for one in check.classes)} classes"
    cases = f"{check.classes[1].patients:,} positive ({_positive(check)})"
    counted = "Rows" if check.patients is None else "Patients"
    return counted, f"{check.patients or check.rows:,}", cases if check.positive else classes


def _positive(check: CohortCheck) -> str:
    return class_words(check.target, [one.label for one in check.classes])[1]


def leader_words(standings: Standings) -> str:
    """Who came first, and how much that means."""
    best, metric = standings.best, wording.metric_words(standings.metric)
    if best is None:
        return f"No method can be ranked: none that is sound has a defined {metric}."
    found = standings.estimate(best)
    figure = wording.measured(standings.metric, found)
    figure = figure.replace("(", "(95% interval ")
    others = list(standings.ranks)[1:]
    if not others:
        return f"On patients held out of training, {best} had a mean {metric} of {figure}."
    tied = [best, *(name for name in others if standings.ranks[name] == 1)]
    words = (
        f"Of {len(standings.ranks)} methods, {wording.series(tied)} did best on patients held "
        f"out of training: mean {metric} {figure}. "
    )
    return words + (
        "A winner picked among several owes something to luck, so its figure is optimistic until "
        "an independent cohort confirms it."
    )


def featured_words(findings: Findings) -> str:
    """How the featured method did, in the terms of a clinic."""
    standings, featured, check = findings.standings, findings.featured, findings.folder.check
    words = ""
    if findings.readable and featured != standings.best:
        figure = wording.measured(standings.metric, findings.estimate(standings.metric))
        words = (
            f"The readable model below is from the method {featured}, with "
            f"{standings.place(featured)} and mean {wording.metric_words(standings.metric)} "
            f"{figure}. "
        )
    found, cleared, right, auc = map(
        findings.estimate, ("sensitivity", "specificity", "accuracy", "auc")
    )
    name = standings.label(featured)
    doubt = " The AUC's interval reaches down to guessing." if auc.low <= 0.5 else ""
    if not isfinite(found.value + cleared.value + auc.value):
        return f"{words}Of held-out rows, {name} classed {wording.share(right)} rightly.{doubt}"
    return (
        f"{words}Among held-out patients, {name} found {wording.share(found)} of the cases "
        f"({_positive(check)}) and cleared {wording.share(cleared)} of the others. Given one of "
        f"each, it scored the case higher {wording.percent(auc.value)} of the time, where "
        f"guessing gives 50%.{doubt}"
    )


def censoring_caution(check: CohortCheck) -> list[str]:
    dropped = sum(note.count for note in check.notes if note.setting == "censored")
    words = (
        f"{wording.counted(dropped, 'patient')} whose follow-up ended before the horizon, without "
        "an event, were dropped. That overstates risk, and the figures describe only those who "
        "remain. dataset.censored=weight allows for them."
    )
    return [words] if dropped else []


def size_caution(check: CohortCheck) -> list[str]:
    smallest = min((one for one in check.classes if one.patients), key=lambda one: one.patients)
    names = class_words(check.target, [one.label for one in check.classes])
    words = (
        f"The class {names[check.classes.index(smallest)]!r} has only "
        f"{wording.counted(smallest.patients, 'patient')}. With under {ENOUGH_IN_A_CLASS} in a "
        "class, the figures are rough: go by the intervals."
    )
    return [words] if smallest.patients < ENOUGH_IN_A_CLASS else []


def _gaps_caution(findings: Findings) -> list[str]:
    """A null baseline reads no value, so only the gaps can lift it above chance."""
    aucs = (
        findings.standings.estimate(name, "auc")
        for name, method in findings.methods.items()
        if method.about.role == "null"
    )
    return [
        "Which values are missing predicts the outcome by itself, with an AUC of "
        f"{wording.measured('auc', auc)}. Tests may have been ordered on suspicion, and a model "
        "that gains from that may not carry over to another hospital."
        for auc in aucs
        if auc.low > 0.5
    ][:1]


def _target_caution(findings: Findings) -> list[str]:
    """A cut above the highest of n controls clears about n / (n + 1) of new ones, and no more."""
    decision, held = findings.folder.decision, findings.held_out(findings.featured)
    if findings.standings.metric not in AT_A_TARGET or decision.value is None:
        return []
    of_cases = decision.rule == "sensitivity"
    counted = (held.predictions.y == of_cases) & (held.predictions.weights > 0)
    size = counted.sum() / len(set(held.splits.tolist()))
    words = (
        f"A test set has about {size:,.0f} {'cases' if of_cases else 'controls'}, too few to fix "
        f"a {decision.rule} of {decision.value:g}, so figures at that target are too good. Use "
        "fewer folds, or a lower target."
    )
    return [words] if size / (size + 1) < decision.value else []


def cautions(findings: Findings) -> Points:
    folder, standings = findings.folder, findings.standings
    items = [*censoring_caution(folder.check), *size_caution(folder.check)]
    if findings.n_splits > 1 and folder.has_few_splits(findings.featured):
        items.append(
            "With so few splits, the intervals come from the held-out patients, and leave out "
            "how results vary between training sets or sites."
        )
    elif 1 < findings.n_splits < ENOUGH_SPLITS:
        items.append(
            f"With only {findings.n_splits} splits, the methods' intervals are wide. "
            "split.repeats adds splits."
        )
    items += _target_caution(findings)
    leaks = [leak for leak in folder.check.leaks if not leak.confirmed]
    items += [wording.sentence(str(leak)) for leak in leaks[:_LEAKS_SHOWN]]
    items += [] if leaks else _gaps_caution(findings)
    if standings.leaky:
        items.append(f"Leaky: {wording.series(list(standings.leaky))}. {LEAKY_NOTE}")
    failed = Counter((one.method, one.reason) for one in folder.failures)
    items += [
        wording.sentence(f"Failed in {wording.counted(count, 'fit')}, {method}: {reason}")
        for (method, reason), count in failed.items()
    ]
    if short := [name for name in folder.methods if len(findings.fits[name]) < findings.n_splits]:
        items.append(
            f"Some splits have no result for {wording.series(short)}. Means over different splits "
            "are not strictly comparable; the tests use the splits that both methods finished."
        )
    return Points("Keep in mind", items, caution=True)


def model_blocks(findings: Findings) -> list[Block]:
    featured = findings.featured
    if not findings.readable:
        return ["No method of this study gives a readable model of the markers."]
    if findings.model is None:
        return [f"{featured} has no model refitted on all patients. refit=readable asks for one."]
    file = f"{layout.MODELS}/{featured}.json"
    return model_listing(f"The model ({featured}, refitted on all patients)", findings.model, file)


def performance_words(findings: Findings) -> str:
    """The featured method's line, for under its model."""
    standings, featured = findings.standings, findings.featured
    shown = dict.fromkeys([standings.metric, "auc", "sensitivity", "specificity"])
    if "sensitivity" not in standings.results:
        shown = dict.fromkeys([standings.metric, "auc", "accuracy"])
    figures = (
        f"{wording.metric_words(name)} {wording.measured(name, findings.estimate(name))}"
        for name in shown
    )
    name = standings.label(featured)
    words = f"Held-out performance of {name}, with 95% intervals: {', '.join(figures)}."
    if len(standings.order) == 1:
        return words
    return f"{words} By {wording.metric_words(standings.metric)}: {standings.place(featured)}."
