"""Tournament selection for searches that breed a whole generation at once."""

import numpy as np


def winners(ranking: np.ndarray, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """The best of `size` random entrants, `count` times. `ranking` lists the fittest first."""
    # The least of `size` uniform numbers has this distribution, so one draw does for them all.
    places = len(ranking) * (1 - rng.random(count) ** (1 / size))
    return ranking[np.minimum(places.astype(int), len(ranking) - 1)]
