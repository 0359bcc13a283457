"""Units of time, horizons in words, and the round horizon that suits a follow-up."""

from typing import Literal

import numpy as np

Unit = Literal["days", "months", "years"]

DAYS_IN: dict[Unit, float] = {"days": 1.0, "months": 365.25 / 12, "years": 365.25}
_ROUND = {
    "days": (1, 7, 14, 30, 90, 180, 365, 730, 1096, 1826, 3652, 7305),
    "months": (1, 3, 6, 12, 24, 36, 60, 120, 240),
    "years": (0.25, 0.5, 1, 2, 3, 5, 10, 20),
}
_LEAST_FOLLOWED = 0.15


def spelled(horizon: float) -> str:
    return f"{horizon:.10g}"


def in_plainest_unit(time: float, unit: Unit) -> tuple[float, Unit]:
    """Whole years as years, whether leap days were counted or not. Other times stay as given."""
    days = time * DAYS_IN[unit]
    years = round(days / DAYS_IN["years"])
    if years and unit == "days" and 365 * years <= days <= DAYS_IN["years"] * years + 1:
        return years, "years"
    if unit == "months" and time == 12 * years:
        return years, "years"
    return (
        (round(12 * time), "months") if unit == "years" and time in (0.25, 0.5) else (time, unit)
    )


def duration(time: float, unit: Unit | None) -> str:
    """As in "5 years". Without a unit it is the bare number.

    Examples:
        >>> duration(1826, "days"), duration(18, "months"), duration(1826, None)
        ('5 years', '18 months', '1826')
    """
    if unit is None:
        return f"{time:g}"
    count, unit = in_plainest_unit(time, unit)
    return f"{count:g} {unit.removesuffix('s') if count == 1 else unit}"


def by_horizon(time: float, unit: Unit | None) -> str:
    """As in "by 5 years", or "by time 1826" where the unit is not known."""
    return f"by {duration(time, unit)}" if unit else f"by time {time:g}"


def risk_words(time: float, unit: Unit | None) -> str:
    """As in "5-year risk", or "risk by time 1826" where the unit is not known."""
    if unit is None:
        return f"risk {by_horizon(time, unit)}"
    return f"{duration(time, unit).removesuffix('s').replace(' ', '-')} risk"


def round_horizon(time: np.ndarray, event: np.ndarray, unit: Unit | None) -> float:
    """The latest round time past which 15% of the patients were followed.

    A quarter of the events must have come by then. Failing that, it is the median event's time.
    """
    if not len(time):
        return 1.0
    latest = float(np.quantile(time, 1 - _LEAST_FOLLOWED, method="lower"))
    usual = [digit * 10.0**power for power in range(-3, 7) for digit in (1, 2, 3, 5)]
    end = float(time.max())
    first_events = np.quantile(time[event], 0.25, method="lower") if event.any() else 0
    for times in (_ROUND[unit] if unit else usual, usual):
        if suitable := [one for one in times if first_events <= one <= latest and one < end]:
            return float(spelled(suitable[-1]))
    return float(np.quantile(time[event], 0.5, method="lower")) or end or 1.0
