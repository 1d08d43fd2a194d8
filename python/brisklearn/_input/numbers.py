"""Numbers in any container, as C-ordered float arrays or checked CSR arrays."""

from __future__ import annotations

import math
import sys
from contextlib import suppress
from typing import Any, cast

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import Frame, cells_of, is_sparse, read_frame, title_of
from brisklearn._input.gaps import are_missing
from brisklearn._input.joining import EXACT_INTEGERS, largest_magnitude, plain_numbers
from brisklearn._input.lazy import is_dask, refuse_too_large
from brisklearn._input.sparse import canonical_rows, place_of_entry, with_values
from brisklearn._input.stored_columns import as_series, as_vector
from brisklearn._runtime.errors import warn
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Sparse
from brisklearn.exceptions import DataWarning

_ENCODE_IT = "Encode it first, for example with preprocessing.TableEncoder, or leave it out."
# Squared differences of values beyond this, or all below its inverse, leave float64's range.
_LARGEST_COORDINATE = 1e150
# Fewer are sorted in about the time that it takes to wake a thread.
_ENTRIES_WORTH_THREADS = 50_000


def as_array(data: Data, name: str) -> Array:
    """``np.asarray``, with clear errors, and masked entries as gaps."""
    if type(data) is np.ndarray:
        return data
    if is_sparse(data):
        raise TypeError(
            f"{name} is sparse, and sparse input is not supported here. "
            f"Pass {name}.toarray() if that fits in memory, or give the encoder that made it "
            "sparse_output=False."
        )
    refuse_too_large(data, name)
    if (masked := sys.modules.get("numpy.ma")) and masked.is_masked(data):
        gap: Any = np.nan if masked.getdata(data).dtype.kind in "biuf" else None
        data = np.where(masked.getmask(data), gap, masked.getdata(data))
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"{name} is ragged: its rows differ in length. Give every row the same columns."
        ) from error
    is_float_list = type(data) in (list, tuple) and values.dtype == np.float64
    if is_float_list and not largest_magnitude(values) < EXACT_INTEGERS:
        # Beside a float or a NaN, NumPy has rounded any large integers.
        is_large = np.abs(values) >= EXACT_INTEGERS
        if is_large.any():
            cells = np.array(data, dtype=object)
            if any(issubclass(kind, (int, np.integer)) for kind in set(map(type, cells[is_large]))):
                return cells
    return values


def _starts_with_text(data: Any) -> bool:
    first: Any = data[0] if type(data) in (list, tuple) and data else None
    return str in map(type, first if type(first) in (list, tuple) else [first])


def as_cells(data: Data, name: str) -> Array:
    """``as_array``, without NumPy's habit of turning a list's numbers and gaps into words."""
    if _starts_with_text(data):
        # As words, every cell would take the room of the longest document.
        with suppress(ValueError):
            cells = np.array(data, dtype=object)
            if {list, tuple, np.ndarray}.isdisjoint(map(type, cells.flat)):
                return cells
    cells = as_array(data, name)
    if cells.dtype.kind in "US" and isinstance(data, (list, tuple)):
        return np.array(data, dtype=object)
    return cells


def as_floats(values: Array, name: str, mend: str = "") -> Array:
    """float32 as it is, any other real numbers as float64, gaps as NaN."""
    kind = values.dtype.kind
    if kind == "f" and values.dtype.itemsize == 4:
        return values.astype(np.float32, copy=False)
    if kind in "bf" or values.size == 0:
        return values.astype(np.float64, copy=False)
    if kind in "iu":
        floats = values.astype(np.float64)
        if values.itemsize == 8 and largest_magnitude(floats) >= EXACT_INTEGERS:
            warn_of_merged(values, floats, name)
        return floats
    if kind == "c":
        raise _complex_error(name)
    if kind != "O":
        what = "text" if kind in "UST" else f"values of type {values.dtype}"
        raise ValueError(f"{name} holds {what}, not numbers. {mend}".rstrip())
    floats = _objects_as_floats(values, name, mend)
    is_large = np.abs(floats) >= EXACT_INTEGERS
    if is_large.any():
        warn_of_merged(values[is_large], floats[is_large], name)
    return floats


def _complex_error(name: str) -> ValueError:
    return ValueError(f"Complex data not supported: {name} must hold real numbers.")


def is_exact_as_float(integers: Array) -> bool:
    return max(-int(integers.min(initial=0)), int(integers.max(initial=0))) <= EXACT_INTEGERS


def warn_of_merged(values: Array, floats: Array, name: str) -> None:
    """Point out identifiers or nanosecond times that float64 cannot tell apart."""
    if values.ndim == 2:
        for index in np.flatnonzero(np.abs(floats).max(axis=0) >= EXACT_INTEGERS):
            warn_of_merged(values[:, index], floats[:, index], f"Column {index} of {name}")
        return
    # Among many times, a few fall together by chance, and that changes no model.
    before, after = _count_distinct(values), _count_distinct(floats)
    if after < 0.99 * before:
        warn(
            DataWarning,
            f"{name} has {before:,} distinct values, of which float64 tells only {after:,} apart: "
            "it holds integers exactly up to 2**53, and dates to about a microsecond. Subtract "
            "the least value from all; or, if they are identifiers, make them text or categories.",
        )


def _count_distinct(values: Array) -> int:
    ordered = np.sort(values, axis=None)  # Several times faster than np.unique's hashing.
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _objects_as_floats(cells: Array, name: str, mend: str) -> Array:
    types = list(map(type, cells.flat))
    for kind in dict.fromkeys(types):
        if issubclass(kind, (str, bytes)):
            word = f"{cells.flat[types.index(kind)]!r:.40}"
            raise ValueError(f"{name} holds text such as {word}, not numbers. {mend}".rstrip())
        if issubclass(kind, (complex, np.complexfloating)):
            raise _complex_error(name)
        if issubclass(kind, (list, tuple, np.ndarray)):
            raise ValueError(
                f"{name} is ragged or nested: one of its entries is itself a sequence."
            )
    try:
        numbers = map(float, np.where(are_missing(cells), np.nan, cells).flat)
        return np.fromiter(numbers, np.float64, cells.size).reshape(cells.shape)
    except TypeError as error:
        raise TypeError(f"{name} holds a value that is not a number: {error}") from None
    except OverflowError:
        raise ValueError(f"{name} holds an integer too large for float64.") from None


def _frame_numbers(frame: Frame, name: str) -> Array:
    if found := plain_numbers(frame):
        return found[0]
    titles = [title_of(label, name) for label in frame.labels]
    vectors = list(map(_vector_of_numbers, frame.stored(), titles))
    columns = [as_floats(*each, _ENCODE_IT) for each in zip(vectors, titles, strict=True)]
    return np.array(columns).T if columns else np.empty(frame.shape)


def _vector_of_numbers(stored: Any, title: str) -> Array:
    """Text is left for ``as_floats`` to refuse, since pandas may keep numbers as objects."""
    if (vector := as_vector(stored)) is not None:
        return vector
    import narwhals as nw

    series = as_series(stored)
    dtype = series.dtype
    if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown, nw.String)):
        raise ValueError(
            f"{title} holds {dtype.base_type().__name__} values, not numbers. {_ENCODE_IT}"
        )
    return cells_of(series)


def refuse_documents(data: Any, name: str) -> None:
    """Refuse a list or a column of texts, given where a table is needed."""
    shape: Any = getattr(data, "shape", ())
    is_column = len(shape) == 1 and not is_dask(data) and shape[0] > 0
    if (is_column or (type(data) in (list, tuple) and data)) and isinstance(next(iter(data)), str):
        raise ValueError(
            f"{name} must be a 2-D table of rows and columns, but is a list of texts. For "
            "documents, put feature_extraction.text.TfidfVectorizer before this model in a "
            f"pipeline. Reshape your data if they are categories: np.reshape(list({name}), (-1, 1))"
            f" makes one column of them, and [{name}] makes one row."
        )


def check_shape(shape: tuple[int, ...], name: str, min_rows: int = 1) -> None:
    """Refuse what is not a table with at least one column and ``min_rows`` rows."""
    if len(shape) != 2:
        if shape == (0,):
            raise ValueError(f"{name} is empty; it needs at least one row.")
        if not shape:
            mend = f"[[{name}]] makes a table of one value, and pandas.DataFrame({name}) of records"
        elif len(shape) == 1:
            mend = (
                f"np.reshape(list({name}), (-1, 1)) makes one column of it, as df[['name']] does "
                f"of a DataFrame's column, and [{name}] makes one row"
            )
        else:
            mend = f"np.reshape({name}, (len({name}), -1)) flattens each sample"
        raise ValueError(
            f"{name} must be a 2-D table of rows and columns, got shape {shape}. "
            f"Reshape your data: {mend}."
        )
    for count, least, unit in ((shape[0], min_rows, "sample"), (shape[1], 1, "feature")):
        if count < least:
            raise ValueError(
                f"{name} {'is empty: it ' * (count == 0)}has {count} {unit}(s) (shape={shape}) "
                f"while a minimum of {least} is required."
            )


def check_matrix(
    X: Data,
    name: str = "X",
    *,
    dtype: Any = None,
    allow_nan: bool = False,
    min_rows: int = 1,
    for_distances: bool = False,
    allow_tiny: bool = False,
    sparse: bool = False,
    keep_integers: bool = False,
    n_jobs: int | None = None,
) -> Array:
    """``X`` as a finite, C-ordered matrix: float32 if it was, else float64, unless ``dtype`` says.

    The result may be ``X`` itself, so it must not be written to. With ``for_distances``, values
    whose squares float64 cannot hold are refused; ``allow_tiny`` is for queries, which may well
    lie near the origin. With ``sparse``, a sparse ``X`` is taken too, and gives a CSR array whose
    entries are sorted, distinct and not zero. With ``keep_integers``, an array of integers or flags
    comes back as it is.
    """
    if sparse and is_sparse(X):
        check_shape(X.shape, name, min_rows)
        rows, largest = _check_sparse(X, name, dtype, allow_nan, n_jobs)
        if for_distances and math.isfinite(largest):
            _check_squares(largest, name, allow_tiny)
        return cast(Array, rows)
    is_plain = type(X) is np.ndarray and X.ndim == 2
    frame = None if is_plain else read_frame(X, name)
    if not is_plain and frame is None and not is_sparse(X):
        refuse_documents(X, name)
    values = as_array(X, name) if frame is None else _frame_numbers(frame, name)
    check_shape(values.shape, name, min_rows)
    if keep_integers and values is X and values.dtype.kind in "biu":
        return values
    # Large integers are looked for below, in the one pass that also finds NaN.
    integers = values if values.dtype.kind in "iu" else None
    values = as_floats(values, name, _ENCODE_IT) if integers is None else values.astype(np.float64)
    matrix = values
    if dtype is not None and values.dtype != dtype:
        with np.errstate(over="ignore"):
            matrix = values.astype(dtype, order="C")
    if not (matrix.flags.c_contiguous and matrix.flags.aligned):
        matrix = np.array(matrix, order="C")

    largest = _core.largest_magnitude(matrix, thread_count(n_jobs) if matrix.size > 3e5 else 1)
    if integers is not None and largest >= EXACT_INTEGERS:
        warn_of_merged(integers, values, name)
    if not math.isfinite(largest):
        bad = np.isinf(matrix) if allow_nan else ~np.isfinite(matrix)
        if bad.any():
            row, column = divmod(int(bad.argmax()), matrix.shape[1])
            label = column if frame is None else frame.labels[column]
            where = f"in column {label!r} (first at row {row})"
            raise _non_finite_error(values[row, column], name, where, matrix.dtype)
    elif for_distances:
        _check_squares(largest, name, allow_tiny)
    return matrix


def _check_squares(largest: float, name: str, allow_tiny: bool) -> None:
    if largest > _LARGEST_COORDINATE:
        raise ValueError(
            f"{name} holds values as large as {largest:.3g}, and distances need them within "
            f"±{_LARGEST_COORDINATE:g}. Rescale the data."
        )
    if not allow_tiny and 0 < largest < 1 / _LARGEST_COORDINATE:
        raise ValueError(
            f"All values of {name} are within ±{largest:.3g}, too small for their squares to be "
            f"told from zero (the limit is {1 / _LARGEST_COORDINATE:g}). Rescale the data."
        )


def _in_order(X: Sparse, n_jobs: int | None) -> tuple[Sparse, bool, float]:
    """CSR floats with sorted rows, whether that makes them canonical, and the largest magnitude."""
    from scipy.sparse import csr_array

    is_canonical, largest = _core.survey_sparse(X)
    if is_canonical:
        return X, True, largest
    # Mostly only the order is amiss, as in what scikit-learn's vectorizers fit.
    threads = thread_count(n_jobs) if X.nnz > _ENTRIES_WORTH_THREADS else 1
    rows = csr_array((*_core.sorted_entries(X, threads), X.indptr), X.shape)
    return rows, *_core.survey_sparse(rows)


def _check_sparse(
    X: Any, name: str, dtype: Any, allow_nan: bool, n_jobs: int | None
) -> tuple[Sparse, float]:
    """``X`` as a canonical CSR array, which may share its memory, and its largest magnitude."""
    from scipy.sparse import csr_array

    if X.shape[1] >= 2**31:
        raise ValueError(f"{name} has {X.shape[1]:,} columns, and the limit is {2**31 - 1:,}.")
    is_canonical, largest = False, 0.0
    if X.format == "csr" and X.dtype in (np.float32, np.float64):
        X, is_canonical, largest = _in_order(X, n_jobs)
    elif X.format == "csr" and X.dtype.kind in "biu":
        floats, is_canonical, largest = _in_order(with_values(X, X.data.astype(np.float64)), n_jobs)
        # Duplicates are summed in their own type, and large integers may need a warning.
        is_canonical &= largest < EXACT_INTEGERS
        X = floats if is_canonical else X
    if is_canonical and dtype in (None, X.dtype):
        matrix = given = X if type(X) is csr_array else csr_array(X)
    else:
        rows = X if is_canonical else canonical_rows(X)
        given = with_values(rows, as_floats(rows.data, name))
        with np.errstate(over="ignore"):
            matrix = with_values(given, given.data.astype(dtype or given.dtype, copy=False))
        is_canonical, largest = _core.survey_sparse(matrix)
        if not is_canonical:
            # A narrower type has rounded some values to zero.
            matrix = canonical_rows(matrix)
    if not math.isfinite(largest):
        bad = np.isinf(matrix.data) if allow_nan else ~np.isfinite(matrix.data)
        if bad.any():
            row, column = place_of_entry(matrix, int(bad.argmax()))
            where = f"in column {column} (first at row {row})"
            raise _non_finite_error(given[row, column], name, where, matrix.dtype)
    return matrix, largest


def _non_finite_error(value: float, name: str, where: str, dtype: Any) -> ValueError:
    if math.isnan(value):
        mend = ", or fill in the values with impute.SimpleImputer" if name.startswith("X") else ""
        return ValueError(f"{name} contains NaN or a missing value {where}. Drop those rows{mend}.")
    what = "infinity" if math.isinf(value) else f"{value:.3g}, which is infinity in {dtype},"
    return ValueError(f"{name} contains {what} {where}. Replace or drop those values.")


def check_finite(values: Array, name: str) -> Array:
    """Refuse NaN and infinity in a float array of any shape."""
    finite = np.isfinite(values)
    if not finite.all():
        position = np.unravel_index(finite.argmin(), values.shape)
        where = f"(first at row {position[0]})" if position else "as its value"
        raise _non_finite_error(values[position], name, where, values.dtype)
    return values
