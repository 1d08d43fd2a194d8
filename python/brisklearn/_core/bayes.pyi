from typing import Literal

from brisklearn._runtime.types import Array, Rows

BAYES_PADDING: int

def class_counts(
    X: Rows,
    codes: Array,
    weights: Array | None,
    n_classes: int,
    threshold: float | None,
    threads: int,
    /,
) -> tuple[Array, bool]:
    """Each class's weighted sums of X, or of X > threshold; and whether a summand is negative."""

def class_statistics(
    X: Rows, codes: Array, weights: Array | None, n_classes: int, threads: int, /
) -> Array:
    """The mean, variance, lowest, second lowest distinct and highest value, by class and column.

    Rows without weight are left out. Of no rows, these are 0, 0, inf, inf and -inf.
    """

def log_shares(counts: Array, alphas: Array, totals: Array, threads: int, /) -> Array:
    """log((counts + alphas) / totals[:, None])"""

def bayes_answers(
    X: Rows,
    factors: Array,
    centres: Array | None,
    biases: Array,
    threshold: float | None,
    kind: Literal["best", "joint", "log_proba", "proba"],
    threads: int,
    /,
) -> tuple[Array, int]:
    """The answers, and the first row whose best score is not finite, or else the number of rows.

    A class's score is its bias plus the sum of x * factor or, given centres, of
    -((x - centre) * factor)² / 2. Both arrays go column by column, and end in ``BAYES_PADDING``
    spare items. Given a threshold, x is whether the value exceeds it.
    """
