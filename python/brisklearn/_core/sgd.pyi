from brisklearn._runtime.types import Array, Progress, Rows

def descend_by_rows(
    X: Rows,
    y: Array,
    row_weights: Array | None,
    roles: Array | None,
    plan: object,
    factors: Array,
    seeds: Array,
    start: Array | None,
    weights: Array,
    totals: Array | None,
    books: Array,
    threads: int,
    progress: Progress | None,
    /,
) -> Array:
    """Stochastic gradient descent, on each boundary's row of the last three arrays, in place.

    ``y`` is int32 labels or float64 targets. A row's role, in uint8, is 0 to train, 1 to validate
    or 2 to be ignored. ``_numeric.stochastic`` has the ``Plan`` and names the columns of ``books``.
    Each boundary has two ``factors``: for the rows of other classes, and for its own. There is one
    seed, or if the plan mimics scikit-learn one for each boundary. ``start``, if given, is first
    copied to ``weights``.
    Returns each boundary's epochs, negated if it overflowed in the last.
    """
