"""Short ways to boosting's X and y, for input of which scikit-learn would have nothing to say.

It turns each categorical column into one object for each row, and looks those up one by one. Here
only a column's distinct values are looked up.
"""

import functools
import sys
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import _check_categorical_features

from brisklearn._accelerate.borrowing import original
from brisklearn._runtime.types import Array

_READERS = ("_preprocess_X", "_encode_y")


def read_rows(model: Any, X: Any) -> Any:
    """A fitted model's ``_preprocess_X``."""
    rows = _plain_rows(model, X)
    return type(model)._preprocess_X(model, X, reset=False) if rows is None else rows


def lend_readers(model: Any) -> None:
    """For the start of one fit. They are gone before any code of the user's sees the model."""
    model._preprocess_X = functools.partial(_learn_columns, model)
    model._encode_y = functools.partial(_encode_targets, model)


def withdraw_readers(model: Any) -> None:
    for name in _READERS:
        vars(model).pop(name, None)


def _is_frame(X: Any) -> bool:
    return type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None)


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _plain_rows(model: Any, X: Any) -> Array | None:
    names, is_frame = vars(model).get("feature_names_in_"), _is_frame(X)
    if is_frame:
        is_plain = names is not None and X.columns.tolist() == names.tolist()
    else:
        is_plain = type(X) is np.ndarray and names is None and _is_numeric(X.dtype)
    if not is_plain or X.shape[1:] != (model.n_features_in_,) or len(X) == 0:
        return None
    if model._preprocessor is not None:
        return _coded_rows(model, X) if is_frame else None
    if is_frame:
        return X.to_numpy(np.float64) if all(map(_is_numeric, set(X.dtypes))) else None
    return np.asarray(X, np.float64)


def _coded_rows(model: Any, frame: Any) -> Array | None:
    """With the categorical columns first. Gaps and unknown categories are NaN."""
    known = model._preprocessor.named_transformers_["encoder"].categories_
    columns = [column for _, column in frame.items()]
    rows = np.empty(frame.shape, order="F")
    for place, index in enumerate(np.argsort(~model.is_categorical_, kind="stable")):
        column = columns[index]
        if place >= len(known) and _is_numeric(column.dtype):
            rows[:, place] = column.to_numpy()
        elif place < len(known) and (codes := _level_codes(column, known[place])) is not None:
            rows[:, place] = codes[column.array.codes]
        else:
            return None
    return rows


def _level_codes(column: Any, known: Array) -> Array | None:
    """The code of each of a pandas column's categories, and last that of its gaps."""
    if column.dtype.name != "category":
        return None
    levels = column.array.categories
    if known.dtype == object:
        # None would be a category of its own.
        is_plain = levels.inferred_type == "string" and None not in known.tolist()
        is_plain = is_plain and getattr(levels.dtype, "na_value", np.nan) is np.nan
    else:
        is_plain = _is_numeric(levels.dtype) and _is_numeric(known.dtype)
        is_plain = is_plain and bool((np.abs(levels.to_numpy(np.float64)) < 2**53).all())
    if not is_plain:
        return None
    places = {category: place for place, category in enumerate(known.tolist())}
    return np.array([*(places.get(level, np.nan) for level in levels.tolist()), np.nan])


def _learn_columns(model: Any, X: Any, reset: bool) -> Any:
    """scikit-learn learns from one row of each category what it would from all."""
    del model._preprocess_X
    flags = _check_categorical_features(X, model.categorical_features) if _is_frame(X) else None
    if flags is not None and len(X):
        columns = [X.iloc[:, index] for index in np.flatnonzero(flags)]
        if all(column.dtype.name == "category" for column in columns):
            examples = np.concatenate([_row_of_each(column.array) for column in columns])
            known = model._preprocess_X(X.iloc[np.unique(examples)], reset=True)[1]
            if (rows := _plain_rows(model, X)) is not None:
                return rows, known
    return model._preprocess_X(X, reset=True)


def _row_of_each(categorical: Any) -> Array:
    rows = np.full(len(categorical.categories) + 1, -1)
    rows[categorical.codes] = np.arange(len(categorical))
    return rows[rows >= 0]


def _encode_targets(model: Any, y: Array) -> Any:
    """To tell that words are classes, scikit-learn would sort them all."""
    del model._encode_y
    if is_classifier(model) and y.dtype == object and y.ndim == 1:
        labels = y.tolist()
        if set(map(type, labels)) == {str} and 2 * len(set(labels)) <= len(labels):
            encode = original(type(model)._encode_y, check_classification_targets=lambda y: None)
            return encode(model, y)
    return model._encode_y(y)
