from typing import Any

from brisklearn._runtime.types import Array, Rows, Sparse

def number_values(values: Array, most: int, /) -> tuple[Array, Array]:
    """The first row of each distinct value, and each row's place among those.

    Objects are compared as a dict's keys, with all NaN as one. Other types are compared by their
    bytes, and give no rows if more than ``most`` are distinct.
    """

def column_sums(X: Array, centres: Array, threads: int, /) -> Array:
    """Counts, sums and sums of squares about ``centres``, without NaN. X is in C or F order."""

def column_bounds(X: Array, threads: int, /) -> Array:
    """The least and the greatest values, without NaN; infinite for a column that has no others."""

def rescale_columns(
    X: Array, shifts: Array, scales: Array, multiplies: bool, threads: int, /
) -> tuple[Array, bool]:
    """``(X - shifts) / scales`` or ``X * scales + shifts``, and whether any of it is infinite."""

def fill_columns(X: Array, fills: Array, threads: int, /) -> tuple[Array, bool]:
    """X, in C or F order, with each column's fill for NaN; and whether any of that is infinite."""

def summarize_columns(X: Rows, weights: Array | None, threads: int, /) -> Array:
    """Five rows, as in ``Summary``. X is CSR, or an array of any real type and layout."""

def column_ranges(X: Array, threads: int, /) -> Array:
    """The last two rows of ``summarize_columns``."""

def row_middles(X: Rows, middle: str, threads: int, /) -> Array:
    """Each row's "median" or "most_frequent" value without NaN. Sorted rows take one pass."""

def take_steps(X: Array, steps: list[tuple[str, Array]], threads: int, /) -> tuple[Array, bool]:
    """X after the named steps, float32 if it is; and whether any of that is infinite."""

def scaled_entries(X: Any, operands: Array, divides: bool, threads: int, /) -> tuple[Array, bool]:
    """Each entry of a CSR matrix times, or over, its column's operand; and if any is infinite."""

def rows_at(X: Array, rows: Array, threads: int, /) -> Array:
    """Of a C-ordered matrix of numbers. No position may be negative."""

def dense_terms(
    X: Array, degrees: list[int], repeats: bool, by_columns: bool, threads: int, /
) -> tuple[Array, Array]:
    """The polynomial terms, and a flag for each row that is left out since it may overflow."""

def sparse_terms(
    X: Sparse, degrees: list[int], repeats: bool, threads: int, /
) -> tuple[Array, Array, Array]:
    """The data, indices and indptr of the polynomial terms of these degrees."""

def target_means(
    codes: Array,
    starts: Array,
    targets: Array,
    width: int,
    weights: Array | None,
    smooth: float | None,
    train: Array,
    test: Array,
    encoded: Array,
    threads: int,
    /,
) -> Array:
    """The encodings that the rows ``train`` give, with a last row for unseen categories.

    The rows ``test`` of ``encoded`` are written. See cpp/table/target_means.hpp.
    """

class TablePlan:
    def __init__(self, plans: list[Any], /) -> None: ...
    def outputs(self, coded: Array, threads: int, /) -> tuple[Array, int]:
        """TableEncoder's matrix, and the first input column that overflows, or -1."""

class Curves:
    """Piecewise linear functions of columns; see cpp/table/curves.hpp for the record's fields."""

    def __init__(self, record: object, /) -> None: ...
    def apply(self, X: Array, threads: int, /) -> Array: ...
