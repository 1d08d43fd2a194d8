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
