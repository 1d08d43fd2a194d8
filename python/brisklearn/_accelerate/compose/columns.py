"""ColumnTransformer.transform on a DataFrame, without the fixed costs that dominate on few rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.levels import is_from
from brisklearn._input.frames import pandas_labels
from brisklearn._input.joining import joined_rows

_PLAIN_FAMILIES = ("sklearn.preprocessing.", "sklearn.impute._base")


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
        positions = list(map(place.get, names.tolist()))
        require(None not in positions, "missing columns")
        parts.append((transformer, positions, weight))
    require(parts, "no output")

    blocks = []
    for transformer, positions, weight in parts:
        block = transformer.transform(X.take(positions, axis=1) if is_pandas else X[:, positions])
        blocks.append(block if weight is None else block * weight)
    if not all(type(block) is np.ndarray or sparse.issparse(block) for block in blocks):
        self._validate_output(blocks)
    elif self.sparse_output_ and (joined := _joined(blocks)) is not None:
        return joined
    return self._hstack(blocks, n_samples=len(X))


def _is_plain(transformer: Any) -> bool:
    """Whether it runs none of the program's code, which after an error would run a second time."""
    module = type(transformer).__module__
    if module == "sklearn.pipeline" and hasattr(transformer, "steps"):
        return all(_is_plain(step) for _, step in transformer.steps)
    return module.startswith(_PLAIN_FAMILIES) and getattr(transformer, "func", None) is None


def _joined(blocks: list[Any]) -> Any:
    kinds = {type(block) for block in blocks} - {np.ndarray}
    is_usual = len(kinds) == 1 and all(all(block.shape) for block in blocks)
    parts = joined_rows(blocks) if is_usual else None
    return None if parts is None else kinds.pop()(*parts)
