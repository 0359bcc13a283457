"""Ridge logistic regression on outcomes that may be risks rather than labels.

Scores and outcomes have a row a class and a column a patient. Two classes need just one row.
"""

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

# On standardised slopes. It is light, since the teacher has done the shrinking, and a heavy one
# would pay a formula to split one strong term into two alike.
RIDGE = 0.2
# In log likelihood. Newton's next step would gain far less than its last.
_TOLERANCE = 0.05


def risks_of(scores: np.ndarray) -> np.ndarray:
    return expit(scores) if len(scores) == 1 else softmax(scores, axis=0)


def _log_loss(scores: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> float:
    if len(scores) == 1:
        totals = np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0])))
    else:
        totals = logsumexp(scores, axis=0)
    return float((totals - (outcomes * scores).sum(axis=0)) @ weights)


def fit_slopes(
    design: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, near: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """The slopes, a row a class, and their penalised loss.

    Args:
        design: A row of ones, then a row for each standardised term.
        near: The scores of a similar model. The first step is taken from there, which saves some.
    """
    ridge = np.r_[1e-6, np.full(len(design) - 1, RIDGE)]

    def loss_at(slopes: np.ndarray) -> float:
        return _log_loss(slopes @ design, outcomes, weights) + (ridge * slopes**2).sum() / 2

    slopes = np.zeros((len(outcomes), len(design)))
    prevalence = outcomes @ weights / weights.sum()
    slopes[:, 0] = logit(prevalence) if len(outcomes) == 1 else np.log(prevalence)
    loss = loss_at(slopes)
    if near is not None:
        guess = _newton(design, outcomes, weights, ridge, near)
        if (guess_loss := loss_at(guess)) < loss:
            slopes, loss = guess, guess_loss
    for _ in range(50):
        step, before = _newton(design, outcomes, weights, ridge, slopes @ design) - slopes, loss
        while (loss := loss_at(slopes + step)) > before + 1e-6:
            step /= 2
        slopes += step
        if before - loss < _TOLERANCE:
            break
    return slopes, float(loss)


def _newton(
    design: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    ridge: np.ndarray,
    scores: np.ndarray,
) -> np.ndarray:
    """The slopes that minimise a quadratic model of the loss around `scores`."""
    risks, size = risks_of(scores), len(design)
    stacked = ((risks * np.sqrt(weights))[:, None] * design).reshape(-1, len(weights))
    hessian = -stacked @ stacked.T
    for index, risk in enumerate(risks):
        block = slice(index * size, (index + 1) * size)
        hessian[block, block] += (design * (weights * risk)) @ design.T + np.diag(ridge)
    working = outcomes - risks + risks * (scores - (risks * scores).sum(axis=0))
    return np.linalg.solve(hessian, ((weights * working) @ design.T).ravel()).reshape(-1, size)
