"""Random numbers inside kernels: SplitMix64 (Steele, Lea and Flood 2014).

A NumPy generator costs more to hand to a kernel, and to compile, than a small tree costs to breed.
"""

import math

import numpy as np

from evomarker.compiled import PRIVATE, kernel


def stream(rng: np.random.Generator) -> np.ndarray:
    """The state that the draws below advance."""
    return rng.bit_generator.random_raw(1)


@kernel(**PRIVATE)
def uniform(state: np.ndarray) -> float:
    """At least 0 and below 1."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel(**PRIVATE)
def below(state: np.ndarray, limit: int | np.int64) -> int:
    return int(uniform(state) * limit)


@kernel(**PRIVATE)
def normal(state: np.ndarray) -> float:
    return math.sqrt(-2 * math.log(1 - uniform(state))) * math.cos(math.tau * uniform(state))
