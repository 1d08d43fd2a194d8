"""Ranges of the columns of a matrix, and arithmetic with an operand for each column."""

from collections.abc import Callable, Sequence

import numpy as np

from brisklearn import _core
from brisklearn._input.sparse import with_values
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Sparse

# NumPy's subtract, add, multiply or divide, or zero_within; and its operand for each column.
Step = tuple[Callable[..., object], Array]

# Fewer cells take about a millisecond, of which other threads would save little.
_CELLS_WORTH_THREADS = 1_000_000
# NumPy compares in the matrix's own type, which wins once that outweighs its cost for each row.
_WIDE_ENOUGH_FOR_NUMPY = 256


def threads_for(n_cells: int) -> int:
    return thread_count(None) if n_cells > _CELLS_WORTH_THREADS else 1


def column_range(matrix: Array) -> tuple[Array, Array]:
    """The least and the greatest value of each column in float64, skipping NaN."""
    if matrix.shape[1] >= _WIDE_ENOUGH_FOR_NUMPY:
        return np.fmin.reduce(matrix).astype(np.float64), np.fmax.reduce(matrix).astype(np.float64)
    low, high = _core.column_ranges(matrix, threads_for(matrix.size))
    return low, high


def zero_within(values: Array, reach: Array, out: Array) -> None:
    """A step that makes values 0 if they are within ``reach`` of it."""
    out[...] = np.where(np.abs(values) <= reach, 0, values)


def apply_steps(matrix: Array, steps: Sequence[Step]) -> Array:
    """A new matrix: each step in turn, in float64, rounded to float32 at the end if it was that.

    Only a result beyond its type's range is refused.
    """
    named = [(operation.__name__, operand) for operation, operand in steps]
    result, any_infinite = _core.take_steps(matrix, named, threads_for(matrix.size))
    if any_infinite:
        rows, columns = np.nonzero(np.isinf(result) & np.isfinite(matrix))
        result[rows, columns] = _redo_overflows(matrix[rows, columns], columns, steps)
    return result


def scale_entries(X: Sparse, steps: Sequence[Step]) -> Sparse:
    """``apply_steps`` for a CSR array, and at most one step, which keeps zeros. A new array."""
    if not steps:
        return X.copy()
    ((operation, operand),) = steps
    values, any_infinite = _core.scaled_entries(
        X, operand, operation is np.divide, threads_for(X.size)
    )
    if any_infinite:
        where = np.isinf(values)
        values[where] = _redo_overflows(X.data[where], X.indices[where], steps)
    result = with_values(X, values)
    result.indices, result.indptr = result.indices.copy(), result.indptr.copy()
    return result


def _redo_overflows(values: Array, columns: Array, steps: Sequence[Step]) -> Array:
    """The steps are linear, so they can be taken in a unit in which no difference overflows."""
    quarters = values.astype(np.float64) / 4
    with np.errstate(over="ignore"):
        for operation, operand in steps:
            is_factor = operation in (np.multiply, np.divide)
            operation(quarters, operand[columns] / (1 if is_factor else 4), out=quarters)
        results = (4 * quarters).astype(np.float32 if values.dtype == np.float32 else np.float64)
    if (overflows := np.isinf(results)).any():
        raise ValueError(
            f"Scaling column {columns[overflows].min()} of X gives values beyond the range of "
            f"{results.dtype}. Drop the rows that lie that far out."
        )
    return results
