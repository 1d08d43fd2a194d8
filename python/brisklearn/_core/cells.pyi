from typing import Any

from brisklearn._runtime.types import Array

def rank_arrow_texts(column: Any, /) -> tuple[list[str], Array]:
    """The sorted distinct texts, and each row's place among them as int32, or -1 for a null.

    The column has ``__arrow_c_stream__``, and any of Arrow's three layouts of text.
    """

def rank_texts(cells: Array, missing: object, /) -> tuple[list[str], Array] | None:
    """The same of a vector of objects; None unless each is a str, None, NaN or ``missing``."""

def code_cells(
    columns: list[Any], lookups: list[Any], n_rows: int, missing: object, /
) -> tuple[Array, list[int]]:
    """Lists or tuples of Python's plain values as the columns of a float64 matrix.

    A column's look-up is a dict from cells to numbers, in which None stands for every gap; or None,
    for cells that are finite numbers or gaps. Second come the positions of the columns that hold
    anything else, which are left as zeros.
    """

def join_rows(
    blocks: list[tuple[Array, Array | None, Array | None, int]], n_rows: int, /
) -> tuple[Array, Array, Array]:
    """The data, indices and indptr of blocks side by side, in float64 and int32.

    A block is those three and its width; or a dense matrix, None, None and its width.
    """
