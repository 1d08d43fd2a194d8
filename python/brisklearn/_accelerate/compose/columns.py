"""ColumnTransformer without the fixed costs that dominate on few rows, and its sparse output."""

from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config, preprocessing
from sklearn.utils._set_output import _get_output_config

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import Final, require
from brisklearn._accelerate.frames import drop_unseen
from brisklearn._accelerate.preprocessing.few_rows import FEW_ROWS
from brisklearn._accelerate.preprocessing.levels import is_from
from brisklearn._input.frames import Frame, pandas_labels
from brisklearn._input.joining import joined_rows
from brisklearn._input.stored_columns import as_list
from brisklearn._runtime.types import Array

_PLAIN_FAMILIES = ("sklearn.preprocessing.", "sklearn.impute._base")
_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder)
_SCALERS = (preprocessing.StandardScaler, preprocessing.MinMaxScaler, preprocessing.RobustScaler)
_WIDE_NUMBERS = (np.dtype(np.float64), np.dtype(np.int64))


def transform(self: Any, X: Any, **params: Any) -> Any:
    require(not params and not get_config()["enable_metadata_routing"], "metadata routing")
    require(hasattr(self, "transformers_"), "not fitted")
    require(self.n_jobs in (None, 1), "n_jobs")
    is_pandas = is_from("pandas", "DataFrame", X)
    require(is_pandas or is_from("polars", "DataFrame", X), "input that is no DataFrame")
    require(hasattr(self, "feature_names_in_"), "a fit without column names")
    labels = pandas_labels(X) if is_pandas else X.columns
    place = dict(zip(labels, range(len(labels)), strict=True))
    require(set(map(type, labels)) == {str} and len(place) == len(labels), "unusual column names")

    parts = []
    entries = self._iter(
        fitted=True, column_as_labels=True, skip_drop=True, skip_empty_columns=True
    )
    for _, transformer, names, weight in entries:
        require(_is_plain(transformer), "a transformer outside preprocessing and SimpleImputer")
        require(type(names) is np.ndarray, "a column in one dimension")
        positions: list[Any] = list(map(place.get, names.tolist()))
        require(None not in positions, "missing columns")
        parts.append((transformer, positions, weight))
    require(parts, "no output")

    blocks = []
    frame = Frame(labels, len(X), source=X) if is_pandas and 0 < len(X) <= FEW_ROWS else None
    for transformer, positions, weight in parts:
        if frame and (part := _as_array(transformer, frame.take(positions))) is not None:
            transformer = _without_names(transformer)
        else:
            part = X.take(positions, axis=1) if is_pandas else X[:, positions]
        try:
            block = transformer.transform(part)
        except ValueError as error:
            # In a second run, the earlier parts would give their warnings again.
            drop_unseen(error)
            raise Final(error) from None
        blocks.append(block if weight is None else block * weight)
    if not all(type(block) is np.ndarray or sparse.issparse(block) for block in blocks):
        self._validate_output(blocks)
    elif self.sparse_output_ and (joined := _joined(blocks)) is not None:
        return joined
    return original(type(self)._hstack)(self, blocks, n_samples=len(X))


def _hstack(self: Any, Xs: Any, *, n_samples: int) -> Any:
    """For ``fit_transform``. SciPy would go by way of coordinates."""
    require(self.sparse_output_, "dense output")
    are_matrices = all(type(block) is np.ndarray or sparse.issparse(block) for block in Xs)
    joined = _joined(Xs) if are_matrices else None
    require(joined is not None, "outputs that are not float64 arrays and CSR matrices")
    return joined


def _is_plain(transformer: Any) -> bool:
    """Whether it runs none of the program's code, which after an error would run a second time."""
    module = type(transformer).__module__
    if module == "sklearn.pipeline" and hasattr(transformer, "steps"):
        return all(_is_plain(step) for _, step in transformer.steps)
    return module.startswith(_PLAIN_FAMILIES) and getattr(transformer, "func", None) is None


def _as_array(transformer: Any, part: Frame) -> Array | None:
    """Words for an encoder, or numbers for a scaler, as it would read them from their DataFrame.

    Building that DataFrame and taking it apart again costs more than the work on a few rows.
    """
    kind, state = type(transformer), vars(transformer)
    if kind not in _ENCODERS + _SCALERS or "transform" in state or not state.get("copy", True):
        return None
    is_same = part.labels == list(state.get("feature_names_in_", ()))
    if not is_same or _get_output_config("transform", transformer)["dense"] != "default":
        return None
    stored = part.stored()
    if kind in _ENCODERS:
        words = [as_list(each) or [None] for each in stored]
        return np.array(words, object).T if set(map(type, chain(*words))) == {str} else None
    are_plain = all(type(each) is np.ndarray and each.dtype in _WIDE_NUMBERS for each in stored)
    return np.array(stored, np.float64).T if are_plain else None


def _without_names(transformer: Any) -> Any:
    twin = object.__new__(type(transformer))
    vars(twin).update(vars(transformer))
    del twin.feature_names_in_
    return twin


def _joined(blocks: list[Any]) -> Any:
    kinds = {type(block) for block in blocks} - {np.ndarray}
    is_usual = len(kinds) == 1 and all(each.ndim == 2 and all(each.shape) for each in blocks)
    parts = joined_rows(blocks) if is_usual else None
    return None if parts is None else kinds.pop()(*parts)
