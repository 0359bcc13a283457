"""Methods that saw the same splits, ranked and tested against each other."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan, nan

import numpy as np
import pandas as pd

from evomarker.evaluation.comparison import compare
from evomarker.evaluation.decision import DecisionSettings
from evomarker.evaluation.metrics import AT_A_TARGET, COUNTS, METRICS
from evomarker.report.render import wording
from evomarker.report.render.blocks import Table
from evomarker.stats.intervals import LEVEL, Estimate

SIGNIFICANCE = round(1 - LEVEL, 6)
LEAKY_NOTE = (
    "A leaky method's markers were chosen with a sight of the test patients, so its figures are "
    "too good, and it is neither ranked nor tested."
)


@dataclass(frozen=True)
class Contrast:
    """One method minus another. The verdict is about the first, and firm if both tests agree."""

    difference: float
    low: float
    high: float
    p_holm: float
    p_cautious: float
    verdict: str


@dataclass(frozen=True, eq=False)
class Standings:
    """`results` has a row for each method and split, and `metric` is the one that ranks.

    `summary` has their means and intervals, as `summarise` gives them.
    """

    results: pd.DataFrame
    summary: pd.DataFrame
    metric: str
    leaky: Collection[str] = ()

    @cached_property
    def _estimates(self) -> dict[tuple[str, str], Estimate]:
        rows = self.summary[["method", "metric", "value", "low", "high"]].to_numpy()
        return {(method, metric): Estimate(*found) for method, metric, *found in rows}

    def estimate(self, method: str, metric: str | None = None) -> Estimate:
        return self._estimates.get((method, metric or self.metric), Estimate(nan))

    def means(self, methods: Sequence[str], metric: str) -> list[float]:
        return [self.estimate(method, metric).value for method in methods]

    @cached_property
    def ranks(self) -> dict[str, int]:
        """By the mean, best first. Leaky methods and those without a value have no rank."""
        fair = [name for name in self.results["method"].unique() if name not in self.leaky]
        means = pd.Series(self.means(fair, self.metric), fair, float).dropna().round(12)
        ranked = means.rank(method="min", ascending=not METRICS[self.metric].higher_is_better)
        return ranked.sort_values(kind="stable").astype(int).to_dict()

    @cached_property
    def order(self) -> list[str]:
        return list(dict.fromkeys([*self.ranks, *self.results["method"].unique()]))

    @property
    def best(self) -> str | None:
        return next(iter(self.ranks), None)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Every pair of ranked methods, since the best was not named beforehand."""
        names = list(self.ranks)
        pairs = [(first, second) for at, first in enumerate(names) for second in names[at + 1 :]]
        return compare(self.results, self.metric, pairs)

    @cached_property
    def _tested(self) -> dict[tuple[str, str], tuple[float, ...]]:
        found: dict[tuple[str, str], tuple[float, ...]] = {}
        for test in self.tests.itertuples():
            p = (test.p_holm, test.p_cautious)
            found[test.first, test.second] = (test.difference, test.low, test.high, *p)
            found[test.second, test.first] = (-test.difference, -test.high, -test.low, *p)
        return found

    def contrast(self, first: str | None, second: str | None) -> Contrast:
        pair = (first or "", second or "")
        difference, low, high, p, cautious = self._tested.get(pair, (nan,) * 5)
        if isnan(p):
            verdict = "not tested"
        elif p >= SIGNIFICANCE:
            verdict = "no difference shown"
        else:
            ahead = (difference > 0) == METRICS[self.metric].higher_is_better
            side = "better" if ahead else "worse"
            verdict = f"perhaps {side}" if cautious >= SIGNIFICANCE else side
        return Contrast(difference, low, high, p, cautious, verdict)

    def label(self, method: str) -> str:
        return f"{method} (leaky)" if method in self.leaky else method

    def place(self, method: str) -> str:
        if method not in self.ranks:
            return "not ranked"
        shared = list(self.ranks.values()).count(self.ranks[method]) > 1
        return f"{'joint ' if shared else ''}rank {self.ranks[method]} of {len(self.ranks)}"

    def frame(self) -> pd.DataFrame:
        """A row a method, best first: the ranking metric in full, then the others' means."""
        order, metric = self.order, self.metric
        counts = self.results.groupby("method")[metric].count()
        gaps = [self.contrast(method, self.best) for method in order]
        others = [name for name in METRICS if name in self.results and name != metric]
        return pd.DataFrame(
            {
                "method": order,
                "leaky": [method in self.leaky for method in order],
                "rank": pd.array([self.ranks.get(method) for method in order], "Int64"),
                "n_splits": counts[order].to_numpy(),
                metric: self.means(order, metric),
                f"{metric}_low": [self.estimate(method).low for method in order],
                f"{metric}_high": [self.estimate(method).high for method in order],
                "difference_from_best": [gap.difference for gap in gaps],
                "p_holm": [gap.p_holm for gap in gaps],
                "p_cautious": [gap.p_cautious for gap in gaps],
                **{name: self.means(order, name) for name in others},
            }
        )


def comparison_table(groups: Sequence[Standings]) -> Table:
    """The methods of one study or, with several `groups`, of each set of data and splits."""
    metric, several = groups[0].metric, len(groups) > 1
    frames = [one.frame() for one in groups]
    data = pd.concat(frames, ignore_index=True)
    cells = {"Method": [one.label(method) for one in groups for method in one.order]}
    if several:
        data.insert(1, "group", [n for n, one in enumerate(groups, 1) for _ in one.order])
        cells["Group"] = list(map(str, data["group"]))
    places, second = wording.places_of(metric), "accuracy" if metric == "auc" else "auc"
    cells |= {
        "Rank": wording.each(data["rank"].to_numpy(float, na_value=nan), 0),
        METRICS[metric].label: wording.each(data[metric], places),
        "95% interval": wording.spans(data[f"{metric}_low"], data[f"{metric}_high"], places),
        METRICS[second].label: wording.each(data[second]),
        "Markers": wording.each(data["n_markers"], 1),
    }
    counts = sorted(set(data["n_splits"]))
    over = "the splits finished" if len(counts) > 1 else wording.counted(counts[0], "split")
    note = f"Means on held-out patients, over {over}."
    if len(counts) > 1:
        cells["Splits"] = list(map(str, data["n_splits"]))
    if metric in AT_A_TARGET:
        note += " Each method is read off its held-out ROC curves at the same point."
    if data[f"{metric}_low"].isna().all():
        del cells["95% interval"]
    elif all(np.all(one.summary.get("from_patients")) for one in groups):
        note += " Intervals come from the held-out patients."
    else:
        note += " Intervals allow for the overlap between splits."
    if data["p_holm"].notna().any():
        cells["p vs best"] = list(map(wording.p_value, data["p_holm"]))
        note += (
            " p is from the corrected resampled t-test, with Holm's adjustment over all pairs"
            f"{' of a group' if several else ''}. A large p does not show that two methods are "
            "equal."
        )
    if data["leaky"].any():
        note += f" {LEAKY_NOTE}"
    title = f"Methods ranked by {wording.metric_words(metric)}"
    marked = 0 if not several and len(groups[0].ranks) > 1 else None
    # A sweep's jobs have names of several words, which may wrap.
    words = ("Method",) if any(" " in name for name in data["method"]) else ()
    return Table("comparison", title, data, cells, note, words, marked, METRICS[second].label)


def measures_table(standings: Standings) -> Table:
    """Each method's means on the page, and every metric with its interval in the file."""
    wanted = ["sensitivity", "specificity", "brier", "calibration_slope", "c_index", "kappa"]
    if "sensitivity" not in standings.results:
        wanted = ["classwise_accuracy", "precision", "f1", "kappa", "brier"]
    order = standings.order
    cells = {"Method": list(map(standings.label, order))} | {
        METRICS[name].label: wording.each(standings.means(order, name))
        for name in wanted
        if name in standings.results
    }
    data = standings.summary.assign(leaky=standings.summary["method"].isin(standings.leaky))
    note = "Means over the splits. tables/metrics.csv has every measure, with its interval."
    return Table("metrics", "Other measures", data, cells, note)


def estimates_table(
    title: str, data: pd.DataFrame, note: str, decision: DecisionSettings, count_places: int
) -> Table:
    """One method's measures. `data` has a row a `metric`, with `value`, `low` and `high`."""
    binary = "sensitivity" in set(data["metric"])
    # Of two classes, recall and precision are sensitivity and the predictive value again.
    hidden = ["n_test", "n_markers", *(["recall", "precision"] if binary else [])]
    shown = data[~data["metric"].isin(hidden)].dropna(subset="value")
    places = [count_places if name in COUNTS else 3 for name in shown["metric"]]
    cells = {
        "Measure": [METRICS[name].label for name in shown["metric"]],
        "Value": list(map(wording.fixed, shown["value"], places)),
        "95% interval": list(map(wording.span, shown["low"], shown["high"], places)),
    }
    if binary:
        note += (
            f" Net benefit is at a risk of {decision.acting_risk:.3g}. Perfect calibration has "
            "slope 1 and intercept 0."
        )
    if decision.prevalence is not None:
        note += f" All but the counts hold for a prevalence of {decision.prevalence:g}."
    return Table("performance", title, data, cells, note)


def gaps_table(standings: Standings, suffix: str = "") -> Table | None:
    """The best method against each other one on the page, and all pairs in the file."""
    best, others = standings.best, list(standings.ranks)[1:]
    if standings.tests["p_holm"].isna().all():
        return None
    return Table(
        f"paired_tests{suffix}",
        f"{best} against each other method",
        standings.tests,
        contrast_cells(standings, best, others),
        f"Paired differences in {wording.metric_words(standings.metric)} on the same splits. "
        f"p is adjusted for all {len(standings.tests):,} pairs, which the table's CSV file "
        "lists. The intervals are not adjusted, so one may exclude zero where p is large. "
        "A verdict also needs the cautious p, which assumes more overlap between the splits.",
        words=("Verdict",),
        spare="95% interval",
    )


def contrast_cells(
    standings: Standings, subject: str | None, others: Sequence[str]
) -> dict[str, list[str]]:
    gaps = [standings.contrast(subject, other) for other in others]
    places = wording.places_of(standings.metric)
    return {
        "Against": list(others),
        "Difference": [wording.fixed(gap.difference, places) for gap in gaps],
        "95% interval": [wording.span(gap.low, gap.high, places) for gap in gaps],
        "p": [wording.p_value(gap.p_holm) for gap in gaps],
        "Cautious p": [wording.p_value(gap.p_cautious) for gap in gaps],
        "Verdict": [gap.verdict for gap in gaps],
    }
