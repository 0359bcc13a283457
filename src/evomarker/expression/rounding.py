"""Short numbers that lose nothing which matters."""

from math import floor, isfinite, log10


def significant(value: float, digits: int, scale: float = 0.0) -> float:
    """Round to the place of the `digits`-th significant figure of `scale`, or of the value."""
    scale = abs(scale or value)
    if scale == 0 or not isfinite(scale):
        return float(value)
    return round(float(value), digits - 1 - floor(log10(scale))) + 0.0


def round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most this positive number."""
    place = floor(log10(most) + 1e-9)
    steps = (round(digit * 10.0**place, -place) for digit in (5, 2, 1))
    return next(step for step in steps if step <= most * (1 + 1e-8))
