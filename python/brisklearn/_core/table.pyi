from brisklearn._runtime.types import Array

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
