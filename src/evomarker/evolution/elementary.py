"""exp, log, sin and cos in float32, without branches or calls, so that loops over them vectorise.

Each reduces its argument to a short interval and sums a Taylor series there, to within a few
units in the last place. Where float32 could not follow float64 the result is NaN.
"""

from math import factorial, log, pi, sqrt

import numpy as np

from evomarker.compiled import INLINED, kernel

# Reordering sums would undo the argument reduction, so only fused multiply-adds are allowed.
_FUSED = {**INLINED, "fastmath": {"contract"}}

f32 = np.float32
NAN, ZERO, HALF, ONE = f32(np.nan), f32(0), f32(0.5), f32(1)
MAX_EXPONENT, MAX_ANGLE = f32(87), f32(1000)
_TINY, _HUGE = np.finfo(f32).tiny, np.finfo(f32).max
_ROOT_HALF_BITS = f32(sqrt(0.5)).view(np.int32)

# Highest power first.
_EXP = tuple(f32(1 / factorial(n)) for n in range(6, -1, -1))
_LOG = tuple(f32(2 / n) for n in range(9, 0, -2))
_SIN = tuple(f32((-1) ** (n // 2) / factorial(n)) for n in range(11, 0, -2))


def _in_parts(value: float) -> tuple[f32, f32, f32]:
    """Three numbers that add up to `value`. Small multiples of the first two are exact."""
    coarse, finer = round(value * 2**9) / 2**9, round(value * 2**21) / 2**21
    return f32(coarse), f32(finer - coarse), f32(value - finer)


_LN2_PARTS, _PI_PARTS = _in_parts(log(2)), _in_parts(pi)
_LN2, _PER_LN2, _PER_PI = f32(log(2)), f32(1 / log(2)), f32(1 / pi)


@kernel(**_FUSED)
def _series(x: f32, coefficients: tuple[f32, ...]) -> f32:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@kernel(**_FUSED)
def _less(x: f32, times: f32, parts: tuple[f32, f32, f32]) -> f32:
    return x - times * parts[0] - times * parts[1] - times * parts[2]


@kernel(**_FUSED)
def exp32(x: f32) -> f32:
    doublings = np.rint(x * _PER_LN2)
    power = np.int32((np.int32(doublings) + 127) << 23).view(f32)
    value = _series(_less(x, doublings, _LN2_PARTS), _EXP) * power
    return value if abs(x) <= MAX_EXPONENT else NAN


@kernel(**_FUSED)
def log32(x: f32) -> f32:
    bits = f32(x).view(np.int32)
    doublings = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    near_one = np.int32(bits - (doublings << 23)).view(f32)
    ratio = (near_one - ONE) / (near_one + ONE)
    value = f32(doublings) * _LN2 + ratio * _series(ratio * ratio, _LOG)
    return value if (x >= _TINY) & (x <= _HUGE) else NAN


@kernel(**_FUSED)
def wave32(x: f32, phase: f32) -> f32:
    """The sine of `x + phase * pi`. At a phase of one half, that is the cosine of x."""
    half_turns = np.rint(x * _PER_PI + phase)
    rest = _less(x, half_turns - phase, _PI_PARTS)
    value = rest * _series(rest * rest, _SIN)
    value = value if np.rint(half_turns * HALF) == half_turns * HALF else -value
    return value if abs(x) <= MAX_ANGLE else NAN
