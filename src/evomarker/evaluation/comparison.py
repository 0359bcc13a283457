"""Methods compared over the splits of a study.

`results` has a row for each method and split, with the columns `method`, `split`, `n_train`,
`n_test` and the metrics. Tables keep the methods in their order of appearance.
"""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields
from itertools import combinations
from math import copysign, inf, nan, sqrt

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr

from evomarker.errors import ConfigError, suggest
from evomarker.evaluation.metrics import METRICS
from evomarker.stats.discrimination import ratio
from evomarker.stats.intervals import ROUNDING, corrected_error, corrected_mean


@dataclass(frozen=True)
class Difference:
    """First minus second, with its 95% interval, its t or z, and a two-sided p-value."""

    difference: float
    low: float
    high: float
    statistic: float
    p: float


@dataclass(frozen=True)
class Anova:
    f: float
    df_between: int
    df_within: int
    p: float


def corrected_t(differences: np.ndarray, test_over_train: float) -> Difference:
    """Nadeau and Bengio's corrected resampled t-test of paired differences, a split each.

    Where all differences are zero, p is 1. Where all are the same but not zero, t is infinite and
    says nothing, so p is that of the sign test. One split allows no test.
    """
    differences = differences[~np.isnan(differences)]
    mean = corrected_mean(differences, test_over_train)
    error = corrected_error(differences, test_over_train)
    if error != 0:
        t = mean.value / error
        p = _two_sided(t, len(differences) - 1)
    elif abs(mean.value) < ROUNDING:
        t, p = 0.0, 1.0
    else:
        t, p = copysign(inf, mean.value), 0.5 ** (len(differences) - 1)
    return Difference(mean.value, mean.low, mean.high, t, p)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values. A NaN is no test, and stays NaN."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def held_out_ratio(results: pd.DataFrame) -> float:
    """Test rows for each training row: how far the splits overlap."""
    return ratio(results["n_test"].sum(), results["n_train"].sum())


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each `method` and `metric`: the mean `value`, `low`, `high`, `sd` and `n_splits`.

    The corrected interval describes the procedure, not any one fitted model. `plain_sem` is
    sd / sqrt(n_splits), as papers print it; it overstates the precision.
    """
    metrics = [name for name in METRICS if name in results]
    overlap = held_out_ratio(results)
    rows = []
    for method, own in results.groupby("method", sort=False):
        for name, values in zip(metrics, own[metrics].to_numpy(float).T, strict=True):
            values = values[~np.isnan(values)]
            mean = corrected_mean(values, overlap).within(METRICS[name].low, METRICS[name].high)
            sd = values.std(ddof=1) if len(values) > 1 else nan
            spread = (sd, ratio(sd, sqrt(len(values))), len(values))
            rows.append((method, name, mean.value, mean.low, mean.high, *spread))
    columns = ["method", "metric", "value", "low", "high", "sd", "plain_sem", "n_splits"]
    return pd.DataFrame(rows, columns=columns)


def compare(
    results: pd.DataFrame, metric: str, pairs: Iterable[tuple[str, str]] | None = None
) -> pd.DataFrame:
    """Corrected t-tests on the splits that both methods finished, with Holm's adjustment.

    `pairs` is the family of tests, by default every pair. Choose it without a look at the results:
    to test the winner against the rest, test all pairs and show the winner's rows.

    Returns:
        A row a pair: `first`, `second`, `n_splits`, the fields of `Difference`, and `p_holm`.
        The intervals are not adjusted.
    """
    values, overlap = _by_method(results, metric), held_out_ratio(results)
    rows = []
    for first, second in combinations(values, 2) if pairs is None else pairs:
        differences = _of(values, first) - _of(values, second)
        test = corrected_t(differences, overlap)
        rows.append((first, second, np.isfinite(differences).sum(), *astuple(test)))
    tested = [field.name for field in fields(Difference)]
    table = pd.DataFrame(rows, columns=["first", "second", "n_splits", *tested])
    return table.assign(p_holm=holm(table["p"].to_numpy(float)))


def describe_pairs(results: pd.DataFrame, metric: str, methods: Sequence[str]) -> pd.DataFrame:
    """A row a pair, with no test: the mean `difference`, and the splits that each was ahead in."""
    values, rows = _by_method(results, metric), []
    sign = 1 if METRICS[metric].higher_is_better else -1
    for first, second in combinations(methods, 2):
        gaps = values[first] - values[second]
        gaps = gaps[~np.isnan(gaps)]
        ahead = [np.count_nonzero(side * sign * gaps > ROUNDING) for side in (1, -1)]
        rows.append((first, second, len(gaps), ratio(gaps.sum(), len(gaps)), *ahead))
    columns = ["first", "second", "n_splits", "difference", "first_ahead", "second_ahead"]
    return pd.DataFrame(rows, columns=columns)


def ranks(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each `method`'s `mean_rank`, where 1 is best, and its share of `wins`. Ties are shared.

    Only splits with a value for every method count. A method without any value is left out.
    """
    table = pd.DataFrame(_by_method(results, metric)).dropna(axis=1, how="all").dropna()
    higher_is_better = METRICS[metric].higher_is_better
    if higher_is_better is None:
        raise ConfigError(f"Methods cannot be ranked by {metric}: neither direction is better.")
    ranked = table.round(12).rank(axis=1, ascending=not higher_is_better)
    first = ranked.eq(ranked.min(axis=1), axis=0)
    columns = {"mean_rank": ranked.mean(), "wins": first.div(first.sum(axis=1), axis=0).mean()}
    return pd.DataFrame(columns).rename_axis("method").reset_index()


def plain_anova(results: pd.DataFrame, metric: str) -> Anova:
    """One-way ANOVA, as in Vanneschi et al. (2011). It wrongly takes splits to be independent."""
    return _anova(list(_by_method(results, metric).values()))


def plain_t_tests(results: pd.DataFrame, metric: str, reference: str) -> pd.DataFrame:
    """Student's unpaired, unadjusted t-tests of one method against the others, as in the paper.

    They take the splits to be independent, so their p-values are far too small. The columns are
    `first`, `second`, `difference`, `statistic` and `p`.
    """
    values = _by_method(results, metric)
    own = _of(values, reference)
    rows = []
    for method, other in values.items():
        if method != reference:
            difference = pd.Series(own).mean() - pd.Series(other).mean()
            # With two groups, F is the square of t.
            test = _anova([own, other])
            rows.append(
                (reference, method, difference, copysign(sqrt(test.f), difference), test.p)
            )
    return pd.DataFrame(rows, columns=["first", "second", "difference", "statistic", "p"])


def _anova(groups: list[np.ndarray]) -> Anova:
    groups = [defined for group in groups if len(defined := group[~np.isnan(group)])]
    df_between, df_within = len(groups) - 1, sum(map(len, groups)) - len(groups)
    if min(df_between, df_within) < 1 or max(map(np.ptp, groups)) < ROUNDING:
        return Anova(nan, df_between, df_within, nan)
    grand_mean = np.concatenate(groups).mean()
    between = sum(len(group) * (group.mean() - grand_mean) ** 2 for group in groups)
    within = sum(len(group) * group.var() for group in groups)
    f = float(between / df_between / (within / df_within))
    return Anova(f, df_between, df_within, float(fdtrc(df_between, df_within, f)))


def _two_sided(t: float, df: int) -> float:
    return float(2 * stdtr(df, -abs(t)))


def _by_method(results: pd.DataFrame, metric: str) -> dict[str, np.ndarray]:
    """Each method's values, aligned by split, with NaN where a fit is missing."""
    available = [name for name in METRICS if name in results]
    if metric not in available:
        raise ConfigError(f"The results have no metric {metric!r}. {suggest(metric, available)}")
    table = results.pivot(index="split", columns="method", values=metric)
    return {method: table[method].to_numpy(float) for method in results["method"].unique()}


def _of(values: dict[str, np.ndarray], method: str) -> np.ndarray:
    if method not in values:
        raise ConfigError(f"The results have no method {method!r}. {suggest(method, values)}")
    return values[method]
