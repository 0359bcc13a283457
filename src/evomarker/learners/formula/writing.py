"""From fitted terms to the model as it is printed. The rounded model is the model."""

import numpy as np

from evomarker.expression.rounding import significant
from evomarker.learners.base import Learned
from evomarker.learners.formula.lessons import indicators, patient_weights
from evomarker.learners.formula.logistic import fit_slopes
from evomarker.learners.formula.search import Fit, Search
from evomarker.learners.linear_terms import linear_expressions
from evomarker.learners.training import Training
from evomarker.model.model import Link
from evomarker.model.scorer import Expressions

# A slope keeps two figures, or more where it moves the log odds by over 0.4 a standard deviation.
_FINE_ABOVE = 0.4


def write_formula(search: Search, fit: Fit, training: Training) -> Learned:
    """Where the search saw only a sample of `training`, the slopes are refitted on all of it."""
    # The strongest marker comes first, with its terms side by side.
    terms = sorted(fit.terms, key=lambda term: sorted(map(fit.markers.index, term.markers)))
    slopes = fit.slopes[:, [0, *(1 + fit.terms.index(term) for term in terms)]]
    nodes, clips = tuple(term.node for term in terms), search.vocabulary.clips(fit.markers)
    means = np.array([term.mean for term in terms])
    spreads = np.array([term.spread for term in terms])
    if nodes and len(training) > len(search.lessons.training):
        values = (
            Learned(Expressions(nodes), clips=clips).score(training).reshape(len(training), -1)
        )
        design = np.vstack([np.ones(len(training)), ((values - means) / spreads).T])
        slopes = fit_slopes(design, indicators(training), patient_weights(training))[0]

    rounded = np.array(
        [
            [significant(one / spread, 2, min(abs(one), _FINE_ABOVE) / spread) for one in column]
            for column, spread in zip(slopes[:, 1:].T, spreads, strict=True)
        ]
    ).reshape(len(nodes), len(slopes))
    intercepts = np.round(slopes[:, 0] - means @ rounded, 2)
    scorer = linear_expressions(nodes, means[None], rounded, intercepts)
    return Learned(scorer, link=Link(1.0, (0.0,) * len(slopes)), clips=clips)
