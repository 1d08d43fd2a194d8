"""What the native solvers of linear models are told to do."""

from typing import NamedTuple

from brisklearn._runtime.types import Array, Progress


class LogisticPlan(NamedTuple):
    """Minimise loss / total_weight + sum(l2 coef²) / 2 by L-BFGS.

    The parameters are ``stretch * (mixing @ variables)``, with a row for each column and then one
    of intercepts. With the defaults, the steps are SciPy's.
    """

    total_weight: float
    # One for each column.
    l2: Array
    has_intercept: bool
    most_iterations: int
    most_evaluations: int
    most_probes: int
    gradient_tolerance: float
    value_tolerance: float
    stretch: Array | None = None
    mixing: Array | None = None
    most_pairs: int = 10
    progress: Progress = None


class ConjugatePlan(NamedTuple):
    """When conjugate gradients stop: as soon as a residual r and a solution x pass any one test.

    Each test has a row in the three arrays, and is passed if
    |residual_factors * r|² <= |solution_factors * x|² + allowances[target].
    """

    residual_factors: Array
    solution_factors: Array
    allowances: Array
    most_steps: int
    # For a design without centres: the outer product of these two is taken from it.
    shares: Array | None = None
    offsets: Array | None = None
