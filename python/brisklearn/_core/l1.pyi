from typing import Any

from brisklearn._core.linear import Design, SparseDesign
from brisklearn._runtime.types import Array, Progress

class DesignColumns:
    """A sparse design by columns."""

    def __init__(self, design: SparseDesign, /) -> None: ...

def follow_paths(plans: list[Any], threads: int, progress: Progress, /) -> list[tuple[Array, ...]]:
    """For each ``PathPlan``, the fields of a ``Path``, with coefficients on the scaled columns."""

def fit_l1_logistic(
    design: Design | SparseDesign, codes: Array, shares: Array, start: Array, plan: Any, /
) -> tuple[Array, int, float, float]:
    """Follow an ``L1Plan`` from ``start``, which has a row for each score, ending in an intercept.

    ``shares`` weigh the rows, in place of the design's weights. Returns the parameters, the
    iterations, the objective and the steepest slope.
    """

def descend_cyclically(
    columns: Array,
    squares: Array,
    y: Array,
    start: Array,
    l1: float,
    l2: float,
    is_positive: bool,
    most_sweeps: int,
    tolerance: float,
    threads: int,
    /,
) -> tuple[Array, float, float, int]:
    """scikit-learn's coordinate descent, on the rows of ``columns``, of these squared lengths.

    Returns the coefficients, the duality gap, the gap that was allowed and the number of sweeps.
    """
