"""Arithmetic down the columns of a matrix, in blocks of rows that stay in the cache.

Each per-column operand is tiled to the block's shape. NumPy then runs one flat vector loop per
block however narrow the matrix is, and no temporary grows with the number of rows.
"""

from collections.abc import Callable, Sequence

import numpy as np

from brisklearn._runtime.types import Array

# An operation that takes values, an operand and ``out``, and its operand for each column.
Step = tuple[Callable[..., object], Array]

_BLOCK_CELLS = 16_384


def block_rows(matrix: Array) -> int:
    """How many rows make a block."""
    return max(1, min(len(matrix), _BLOCK_CELLS // matrix.shape[1]))


def tiled(vector: Array, n_rows: int) -> Array:
    return vector[np.newaxis] if n_rows == 1 else vector[np.newaxis].repeat(n_rows, axis=0)


def column_range(matrix: Array) -> tuple[Array, Array]:
    """The least and the greatest value of each column in float64, skipping NaN."""
    size = block_rows(matrix)
    low, high = matrix[:size].copy(), matrix[:size].copy()
    for start in range(size, len(matrix), size):
        block = matrix[start : start + size]
        n = len(block)
        np.fmin(low[:n], block, out=low[:n])
        np.fmax(high[:n], block, out=high[:n])
    return np.fmin.reduce(low).astype(np.float64), np.fmax.reduce(high).astype(np.float64)


def zero_within(values: Array, reach: Array, out: Array) -> None:
    """A step that makes values 0 if they are within ``reach`` of it."""
    out[...] = np.where(np.abs(values) <= reach, 0, values)


def apply_steps(matrix: Array, steps: Sequence[Step]) -> Array:
    """A new matrix: each step in turn. Only a result beyond its type's range is refused."""
    result = np.empty(matrix.shape, np.float32 if matrix.dtype == np.float32 else np.float64)
    size = block_rows(matrix)
    fast = _in_float32(steps) if result.dtype == np.float32 else steps
    operations = [(operation, tiled(operand, size)) for operation, operand in fast]
    overflows: list[str] = []
    with np.errstate(over="call", call=lambda kind, _: overflows.append(kind)):
        for start in range(0, len(matrix), size):
            block = result[start : start + size]
            block[...] = matrix[start : start + size]
            for operation, operand in operations:
                operation(block, operand[: len(block)], out=block)
            if overflows:
                _redo_overflows(matrix[start : start + size], steps, block)
                overflows.clear()
    return result


def _redo_overflows(rows: Array, steps: Sequence[Step], out: Array) -> None:
    """The steps are linear, so they can be taken in a unit in which no difference overflows."""
    quarters = rows.astype(np.float64) / 4
    for operation, operand in steps:
        is_factor = operation in (np.multiply, np.divide)
        operation(quarters, operand if is_factor else operand / 4, out=quarters)
    np.copyto(out, 4 * quarters, where=np.isinf(out))
    if (overflows := np.isinf(out).any(axis=0)).any():
        raise ValueError(
            f"Scaling column {overflows.argmax()} of X gives values beyond the range of "
            f"{out.dtype}. Drop the rows that lie that far out."
        )


def _in_float32(steps: Sequence[Step]) -> Sequence[Step]:
    """The same steps with float32 operands, where that loses nothing but the last bit."""
    narrowed = []
    for operation, operand in steps:
        sizes = np.abs(operand[operand != 0])
        if ((sizes < 1e-30) | (sizes > 1e30)).any():
            return steps
        rounded = operand.astype(np.float32)
        narrowed.append((operation, rounded))
        if operation is np.subtract:
            # What rounding took from a large mean can be much of a narrow column's spread.
            narrowed.append((operation, (operand - rounded).astype(np.float32)))
    return narrowed
