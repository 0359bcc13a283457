"""Short numbers that lose nothing which matters."""

from math import floor, isfinite, log10


def significant(value: float, digits: int, scale: float = 0.0) -> float:
    """Round to the place of the `digits`-th significant figure of `scale`, or of the value."""
    scale = abs(scale or value)
    if scale == 0 or not isfinite(scale):
        return float(value)
    return round(float(value), digits - 1 - floor(log10(scale))) + 0.0
