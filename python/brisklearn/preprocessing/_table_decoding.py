"""From ``TableEncoder``'s outputs, or means of them, back to a table."""

from importlib import import_module
from typing import Any

import numpy as np

from brisklearn._input.column import as_objects, join_columns
from brisklearn._input.frames import in_zone
from brisklearn._numeric.rounding import EPSILON, SINGLE_EPSILON
from brisklearn._runtime.types import Array, Output
from brisklearn.preprocessing._table_plan import _Plan

# The digits of a value that survive scaling there and back, with one to spare.
_DOUBLE_DIGITS, _SINGLE_DIGITS = 14, 6


def decode(plan: _Plan, outputs: Array, label: Any) -> Array:
    """One column from its outputs. A gap is NaN among floats, NaT among times, and else None."""
    if plan.schema.categories is not None:
        return _categories(plan.schema.categories, outputs)
    kind = plan.schema.kind
    if kind == "empty":
        return np.full(len(outputs), np.nan)
    missing = outputs[:, -1] if plan.flags_gaps else np.zeros(len(outputs))
    gaps = missing > 0.5
    # In a mean of rows, those with gaps have pulled towards the fill. This takes them out again.
    share = np.where(gaps, 0, missing.clip(0))
    scaled = (outputs[:, 0] - share * ((plan.mean - plan.origin) / plan.unit)) / (1 - share)
    if kind == "boolean":
        return _with_none(scaled >= 0.5, gaps)
    with np.errstate(over="ignore"):
        values = np.where(gaps, np.nan, _unscaled(plan, scaled))
        is_beyond = np.isinf(values) if kind == "number" else np.abs(values) >= 2**63 / 1e6
    if is_beyond.any():
        raise ValueError(
            f"Row {is_beyond.argmax()} of X is too far out to give a {kind} for column {label!r}. "
            "Pass rows on the scale of transform's output."
        )
    if kind == "number":
        is_narrow = plan.is_single and not (np.abs(values) > np.finfo(np.float32).max).any()
        return values.astype(np.float32) if is_narrow else values
    microseconds: Array = np.rint(values * 1e6)
    return microseconds.astype("M8[us]" if kind == "date" else "m8[us]")


def _categories(categories: Array, outputs: Array) -> Array:
    best = outputs.argmax(axis=1)
    is_known = (best < len(categories)) & (outputs.max(axis=1) > 0)
    if not is_known.all():
        categories = np.append(as_objects(categories), np.array(None))
    found: Array = categories[np.where(is_known, best, -1)]
    return found


def _with_none(values: Array, gaps: Array) -> Array:
    return np.where(gaps, np.array(None), values) if gaps.any() else values


def _unscaled(plan: _Plan, scaled: Array) -> Array:
    """In the column's units; and 39 for 39.00000000000001, if scaling explains the difference."""
    halves = scaled / 2 * plan.unit
    values = 2 * (halves + plan.origin / 2)
    distances = np.abs(halves) * 2
    if plan.is_single:
        sizes, digits, error = distances, _SINGLE_DIGITS, SINGLE_EPSILON * distances
    else:
        sizes, digits = distances + np.abs(values), _DOUBLE_DIGITS
        error = EPSILON * (distances + sizes)
    with np.errstate(all="ignore"):
        places = digits - np.ceil(np.log10(sizes))
        # Negative powers of ten are not exact.
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        short = np.rint(values * up / down) * down / up + 0.0
        return np.where(np.abs(short - values) <= error, short, values)


def as_matrix(columns: list[Array]) -> Array:
    """Floats if all columns are numbers, and else objects."""
    are_floats = all(column.dtype.kind == "f" for column in columns)
    return join_columns(columns if are_floats else list(map(as_objects, columns)))


def as_table(columns: list[Array], labels: list[Any], zoned: list[int], library: str) -> Output:
    """A DataFrame of this library, with its own missing values. Zoned times are in UTC."""
    import narwhals as nw

    backend = import_module(library)
    # From lists, each column gets a type of its own.
    cells = {str(i): c.tolist() if c.dtype == object else c for i, c in enumerate(columns)}
    frame = nw.from_dict(cells, backend=backend)
    changes: list[Any] = [in_zone(frame[str(index)], "UTC") for index in zoned]
    if library != "pandas":
        gapped = (i for i, c in enumerate(columns) if c.dtype.kind == "f" and np.isnan(c).any())
        changes += [nw.col(str(index)).fill_nan(None) for index in gapped]
    native = (frame.with_columns(changes) if changes else frame).to_native()
    if library == "pyarrow":
        return native.rename_columns(list(map(str, labels)))
    native.columns = labels if library == "pandas" else list(map(str, labels))
    return native
