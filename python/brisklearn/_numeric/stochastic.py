"""What the core needs to be told for stochastic gradient descent."""

import math
from typing import Any, NamedTuple

# The columns of the books that each boundary keeps. A mimicked fit has a mean for its total.
INTERCEPT, INTERCEPT_TOTAL, STEADY_INTERCEPT, N_AVERAGED = range(N_BOOKS := 4)
# The roles of rows.
TRAINS, VALIDATES, IS_IGNORED = range(3)
# As in scikit-learn. It gives steps that began too large the time to become small enough.
LARGEST_SLOPE = 1e12


class Plan(NamedTuple):
    """The fields of ``SgdRule`` and ``Plan`` in C++, which explains them."""

    loss: str
    schedule: str
    eta0: float
    alpha: float
    l1_share: float
    l2_share: float
    intercept_share: float
    shuffles: bool
    most_epochs: int
    tolerance: float
    patience: int
    epsilon: float = 0.0
    power_t: float = 0.0
    first_step: float = 1.0
    average_from: float = 1.0
    largest_slope: float = LARGEST_SLOPE
    l1_keeps_account: bool = True
    watches_penalty: bool = True
    steadies_intercept: bool = False
    mimics: bool = False


def plan_of(model: Any, loss: str, schedule: str, most_epochs: int, **others: Any) -> Plan:
    """From the parameters that the perceptrons and SGD models of both libraries share."""
    penalty = model.penalty
    l1_share = model.l1_ratio if penalty == "elasticnet" else float(penalty == "l1")
    return Plan(
        loss=loss,
        schedule=schedule,
        eta0=model.eta0,
        alpha=model.alpha,
        l1_share=l1_share,
        l2_share=0.0 if penalty is None else 1.0 - l1_share,
        intercept_share=float(model.fit_intercept),
        shuffles=bool(model.shuffle),
        most_epochs=most_epochs,
        tolerance=math.nan if model.tol is None else model.tol,
        patience=model.n_iter_no_change,
        **others,
    )
