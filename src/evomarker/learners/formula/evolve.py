"""Evolution of a set of terms, on a quadratic model of the loss."""

import numpy as np

from evomarker.compiled import VECTOR_MATH, kernel


@kernel(fastmath=VECTOR_MATH)
def evolve(grams, moments, markers, prices, costs, forced, most, budget, parent, dice, found):
    """Returns the number of rows of `found` filled: each improvement in turn, padded with -1."""
    n_outcomes, n_terms = moments.shape
    slots = len(parent)
    factor = np.empty((n_outcomes, slots, n_terms))
    left, spread = np.empty((n_outcomes, n_terms)), np.empty((n_outcomes, n_terms))
    uses, child = np.empty(len(costs), np.int64), np.empty(slots, np.int64)
    gains = np.empty(n_terms)
    best, n_found, n_parent = -np.inf, 0, 0
    for slot in range(slots):
        n_parent += parent[slot] >= 0
    for roll in dice:
        for outcome in range(n_outcomes):
            for term in range(n_terms):
                left[outcome, term] = moments[outcome, term]
                spread[outcome, term] = grams[outcome, term, term]
        for marker in range(len(uses)):
            uses[marker] = 0
        drop_a = parent[int(roll[0] * n_parent)]
        drop_b = parent[int(roll[1] * n_parent)] if roll[2] < 0.5 else drop_a
        gone_a = markers[drop_a, 0] if roll[3] < 0.6 else -2
        gone_b = markers[drop_b, 0] if roll[3] < 0.6 else -2
        size, n_markers, spent, fitness, inherited = 0, 0, 0.0, 0.0, 0
        while size < slots:
            pick = -1
            if inherited < n_parent:
                pick = parent[inherited]
                inherited += 1
                a, b = markers[pick, 0], markers[pick, 1]
                if n_found and (
                    pick in (drop_a, drop_b) or a in (gone_a, gone_b) or b in (gone_a, gone_b)
                ):
                    continue
            else:
                for term in range(n_terms):
                    gains[term] = -prices[term]
                for outcome in range(n_outcomes):
                    for term in range(n_terms):
                        gains[term] += 0.5 * left[outcome, term] ** 2 / spread[outcome, term]
                top = -np.inf
                first_new = inherited == n_parent and n_found > 0
                inherited += 1
                for term in range(n_terms):
                    a, b = markers[term, 0], markers[term, 1]
                    gain = gains[term]
                    new_a, new_b = uses[a] == 0, b != a and uses[b] == 0
                    if new_a and forced[a] and a == b:
                        gain += 1e9
                    if gain <= top or (gain <= 0 and not (new_a and a == b)):
                        continue
                    if uses[a] == 2 or uses[b] == 2 or n_markers + new_a + new_b > most:
                        continue
                    if spent + new_a * costs[a] + new_b * costs[b] > budget:
                        continue
                    if first_new and (
                        term == drop_a or (roll[4] < 0.5 and a == gone_a and not forced[a])
                    ):
                        continue
                    top, pick = gain, term
                if pick < 0:
                    break
            a, b = markers[pick, 0], markers[pick, 1]
            for marker in (a, b):
                if uses[marker] == 0:
                    n_markers += 1
                    spent += costs[marker]
                    fitness += 1e6 * forced[marker]
                    uses[marker] = -1
            uses[a] = max(uses[a], 0) + 1
            if b != a:
                uses[b] = max(uses[b], 0) + 1
            fitness -= prices[pick]
            for outcome in range(n_outcomes):
                row = factor[outcome, size]
                scale = 1 / np.sqrt(spread[outcome, pick])
                step = left[outcome, pick] * scale
                fitness += 0.5 * step**2
                for term in range(n_terms):
                    row[term] = grams[outcome, pick, term]
                for earlier in range(size):
                    above = factor[outcome, earlier]
                    overlap = above[pick]
                    for term in range(n_terms):
                        row[term] -= overlap * above[term]
                for term in range(n_terms):
                    row[term] *= scale
                    left[outcome, term] -= step * row[term]
                    spread[outcome, term] -= row[term] ** 2
                left[outcome, pick], spread[outcome, pick] = 0.0, np.inf
            child[size] = pick
            size += 1
        if fitness > best + 1e-6:
            best, n_parent = fitness, size
            for slot in range(slots):
                parent[slot] = found[n_found, slot] = child[slot] if slot < size else -1
            n_found += 1
    return n_found
