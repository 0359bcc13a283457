"""Which markers earn their place in a formula, and which others would serve as well."""

from dataclasses import dataclass

import numpy as np

from evomarker.learners.formula.selection import RIDGE, Fit, Selection

_RESAMPLES, _RESAMPLED_SHARE = 500, 0.8
# A marker that adds less than this share of a formula's gain must recur in half of the resamples.
_MINOR_SHARE, _LEAST_RECURRENCE = 0.03, 0.5
# A stand-in makes up for this share of what a formula loses with a marker.
_STAND_IN_SHARE, _MOST_STAND_INS = 0.7, 3


@dataclass(frozen=True)
class StandIn:
    """`recovers` is the share of the log likelihood lost with `marker` that `other` restores."""

    marker: int
    other: int
    recovers: float


def recurrence(
    selection: Selection, fit: Fit, groups: np.ndarray, most_markers: int, rng: np.random.Generator
) -> np.ndarray:
    """For each marker, the share of resamples of the patients in which it is chosen.

    Each resample is a forward selection on the patients' own outcomes, at the price that the
    Bayesian information criterion sets on a slope. All run at once, on a quadratic model of the
    likelihood around `fit`.
    """
    shares = np.zeros(len(selection.costs))
    if not selection.terms:
        return shares
    grams, moments = _quadratic_models(selection, fit, groups, rng)
    n_patients = selection.likelihood.weights.sum()
    prices = selection.prices + max(len(grams) - 1, 1) * np.log(n_patients) / 2
    prices = (prices - 1e6 * np.isin(selection.marker_of, selection.forced)).astype(np.float32)
    squares = np.zeros_like(moments) + np.einsum("stt->st", grams)[:, None]
    each, factor = np.arange(_RESAMPLES), list[np.ndarray]()
    for _ in range(min(most_markers, len(np.unique(selection.marker_of)))):
        gains = (moments**2 / squares).sum(axis=0) / 2 - prices
        best = gains.argmax(axis=1)
        chosen = selection.marker_of[best]
        shares += np.bincount(chosen, gains[each, best] > 0, len(shares)) / _RESAMPLES
        # A step of a Cholesky factorisation takes the chosen term out of all the others.
        root = np.sqrt(squares[:, each, best, None])
        row = (grams[:, best] - sum(one * one[:, each, best, None] for one in factor)) / root
        moments -= row * (moments[:, each, best, None] / root)
        squares = np.maximum(squares - row * row, RIDGE)
        squares[:, selection.marker_of == chosen[:, None]] = np.inf
        prices = np.where(selection.marker_of == chosen[:, None], np.inf, prices)
        factor.append(row)
    return shares


def _quadratic_models(
    selection: Selection, fit: Fit, groups: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each score: the terms' cross-products, and each resample's products with the outcome."""
    patients = np.unique(groups, return_inverse=True)[1]
    drawn = rng.random((_RESAMPLES // 2, patients.max() + 1), np.float32) < _RESAMPLED_SHARE
    deviations = drawn[:, patients] / np.float32(_RESAMPLED_SHARE) - np.float32(1)
    grams, moments = [], []
    residuals, curvatures = selection.likelihood.residuals(fit.scores)
    for scores, residual, curvature in zip(fit.scores, residuals, curvatures, strict=True):
        means = selection.columns @ (curvature / curvature.sum()).astype(np.float32)
        centred = selection.columns - means[:, None]
        rooted = centred * np.sqrt(curvature, dtype=np.float32)
        grams.append(rooted @ rooted.T + RIDGE * np.eye(len(centred), dtype=np.float32))
        whole = centred @ (curvature * scores + residual).astype(np.float32)
        noise = deviations @ (centred * residual.astype(np.float32)).T
        # Each resample has its mirror image, which cancels much of the simulation's own noise.
        moments.append(whole + np.vstack([noise, -noise]))
    return np.array(grams), np.array(moments)


def pruned(selection: Selection, fit: Fit, recurs: np.ndarray) -> Fit:
    """Without the markers that add little and seldom recur, the weakest going first."""
    while len(fit.markers) > 1:
        doubtful = [one for one in fit.markers if recurs[one] < _LEAST_RECURRENCE]
        smaller = (selection.without(fit, one) for one in doubtful if one not in selection.forced)
        allowed = filter(selection.keeps_directions, smaller)
        best = min(allowed, key=lambda one: one.loss, default=None)
        if not best or best.loss - fit.loss >= _MINOR_SHARE * selection.gain(fit):
            break
        fit = best
    return fit


def stand_ins(selection: Selection, fit: Fit) -> list[StandIn]:
    """For each marker, the best of those outside the formula that could take its place."""
    found = []
    for marker in fit.markers:
        rest = selection.without(fit, marker)
        lost, outside = rest.loss - fit.loss, ~np.isin(selection.marker_of, fit.markers)
        for _ in range(_MOST_STAND_INS if lost > 0 else 0):
            other = selection.extended(rest, outside)
            if not other or rest.loss - other.loss < _STAND_IN_SHARE * lost:
                break
            (newcomer,) = set(other.markers) - set(rest.markers)
            found.append(StandIn(marker, newcomer, (rest.loss - other.loss) / lost))
            outside &= selection.marker_of != newcomer
    return found
