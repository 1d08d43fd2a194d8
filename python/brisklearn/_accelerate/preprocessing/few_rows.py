"""The encoders on a few rows, where finding each column's levels would cost more than it saves."""

from types import NoneType
from typing import Any

import numpy as np

from brisklearn._accelerate.preprocessing.checks import check_names
from brisklearn._accelerate.preprocessing.levels import is_from
from brisklearn._input.frames import Frame, pandas_labels
from brisklearn._input.stored_columns import as_list
from brisklearn._runtime.types import Array

# Each cell is a search through its categories, so beyond this hashing them is quicker.
FEW_ROWS = 8
UNKNOWN = -1


def places_in_few_rows(encoder: Any, X: Any, allows_unknown: bool) -> Array | None:
    """Each cell's place among its categories, or UNKNOWN. None leaves it to ``encode_levels``.

    With an answer the names have been checked, so nothing may fall back after it.
    """
    is_pandas = is_from("pandas", "DataFrame", X)
    is_frame = is_pandas or is_from("polars", "DataFrame", X)
    is_table = is_frame or (type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "OUiu")
    if not (is_table and 0 < len(X) <= FEW_ROWS) or encoder._infrequent_enabled:
        return None
    labels = pandas_labels(X) if is_pandas else X.columns if is_frame else None
    columns = X.T.tolist() if labels is None else _cells(Frame(labels, len(X), source=X), is_pandas)
    if not columns or len(columns) != len(encoder.categories_):
        return None
    places: list[Any] = list(map(_places, columns, encoder.categories_))
    if None in places or not (allows_unknown or min(map(min, places)) > UNKNOWN):
        return None
    known = vars(encoder).get("feature_names_in_")
    if type(known) is not np.ndarray or labels != known.tolist():
        check_names(encoder, X, reset=False)
    return np.array(places).T.copy()


def _cells(frame: Frame, is_pandas: bool) -> list[Any] | None:
    stored = frame.stored()
    columns: list[Any] = list(map(as_list, stored))
    if None in columns:
        return None
    for index, column in enumerate(stored if is_pandas else ()):
        if type(column) is not np.ndarray and NoneType in map(type, columns[index]):
            # scikit-learn tells None from NaN, and sees the column's own kind of gap.
            gap = getattr(column.dtype, "na_value", None)
            columns[index] = [gap if cell is None else cell for cell in columns[index]]
    return columns


def _places(cells: list[Any], known: Any) -> list[int] | None:
    """Of text among objects, or of integers among integers."""
    if type(known) is not np.ndarray or not len(known) or known.dtype.kind not in "Oiu":
        return None
    kind = str if known.dtype.kind == "O" else int
    listed, places = known.tolist(), []
    for cell in cells:
        if type(cell) is kind:
            try:
                places.append(listed.index(cell))
            except ValueError:
                places.append(UNKNOWN)
            except TypeError:  # pandas.NA is among them, and refuses to be compared.
                return None
        elif kind is str and _is_nan(cell) and _is_nan(listed[-1]) and type(listed[0]) is str:
            places.append(len(listed) - 1)
        else:
            return None
    return places


def _is_nan(value: Any) -> bool:
    return type(value) is float and value != value
