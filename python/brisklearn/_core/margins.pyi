from typing import Any

from brisklearn._runtime.types import Array, Progress, Rows

def fit_margins(
    X: Rows,
    centre: Array | None,
    goals: Any,
    plan: Any,
    is_dual: bool,
    coefficients: Array,
    threads: int,
    progress: Progress,
) -> tuple[Array, Array]:
    """Fills a row of coefficients for each boundary. Gives its iterations and if it converged."""

def fit_joint_margins(
    X: Rows, codes: Array, costs: Array, n_classes: int, plan: Any, progress: Progress
) -> tuple[Array, int, bool]:
    """A column of coefficients for each class, the iterations, and whether it converged."""
