"""The cycles of the calendar that a column of times can show."""

import numpy as np

from brisklearn._runtime.types import Array

_DAY = 86_400
PERIODS = {"year": 365.2425 * _DAY, "week": 7 * _DAY, "day": _DAY}


def cycles_shown(seconds: Array) -> tuple[str, ...]:
    """Those that the times cover at least once, and fall at different places in."""
    seconds = seconds[~np.isnan(seconds)]
    span = np.ptp(seconds) if len(seconds) else 0
    return tuple(
        cycle
        for cycle, period in PERIODS.items()
        if span >= period and np.ptp(seconds % period) > 0
    )
