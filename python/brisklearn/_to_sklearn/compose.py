"""The converters of ``brisklearn.compose``."""

from typing import Any, NamedTuple

import numpy as np
from sklearn import clone, compose
from sklearn.preprocessing import FunctionTransformer

from brisklearn._to_sklearn.conversion import convert_part, counterpart
from brisklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector

# The types of our selectors, where pandas has other names for them or none.
_IN_PANDAS = {
    "boolean": ["bool"],
    "categorical": ["category"],
    "datetime": ["datetime", "datetimetz"],
    "duration": ["timedelta"],
    **{name: [] for name in ("date", "decimal", "enum", "int128", "uint128")},
}


class Entry(NamedTuple):
    """One of scikit-learn's fitted transformers, "drop" or "passthrough", and its columns."""

    name: str
    transformer: Any
    positions: int | list[int]
    width: int


def side_by_side(model: Any, entries: list[Entry], **parameters: Any) -> Any:
    """A fitted ColumnTransformer of the model's columns. Any entry "remainder" comes last."""
    twin = counterpart(model, compose.ColumnTransformer, transformers=[], **parameters)
    labels = getattr(twin, "feature_names_in_", np.arange(twin.n_features_in_))
    twin.transformers_, twin._transformer_to_input_indices = [], {}
    twin.output_indices_, start = {"remainder": slice(0, 0)}, 0
    for name, transformer, positions, width in entries:
        columns, listed = np.asarray(labels[positions]).tolist(), np.ravel(positions).tolist()
        if name == "remainder":
            twin.remainder = clone(transformer, safe=False)
        else:
            twin.transformers.append((name, clone(transformer, safe=False), columns))
        if transformer == "passthrough":
            transformer = FunctionTransformer(
                accept_sparse=True, check_inverse=False, feature_names_out="one-to-one"
            )
            record_columns(transformer, model, listed)
        twin.transformers_.append((name, transformer, columns))
        twin._transformer_to_input_indices[name] = listed
        twin.output_indices_[name] = slice(start, start + width) if width else slice(0, 0)
        start += width
    rest = twin._transformer_to_input_indices.setdefault("remainder", [])
    twin._remainder = ("remainder", twin.remainder, labels[rest].tolist())
    twin._columns = [columns for _, _, columns in twin.transformers]
    twin.sparse_output_ = getattr(model, "sparse_output_", False)
    return twin


def record_columns(twin: Any, model: Any, positions: list[int]) -> None:
    """Tell a transformer that it was fitted on these columns of the model."""
    twin.n_features_in_ = len(positions)
    if hasattr(model, "feature_names_in_"):
        twin.feature_names_in_ = model.feature_names_in_[positions]


def _column_transformer(model: ColumnTransformer) -> Any:
    entries: list[Entry] = []
    names: list[str] = []
    for name, transformer, _ in model.transformers_:
        part = model._parts[name]
        if not isinstance(transformer, str):
            # One without columns was never fitted.
            place = f"transformer {name!r}"
            transformer = convert_part(transformer, place) if part.listed else "drop"
        entries.append(Entry(name, transformer, part.positions, part.width))
        names += part.frame_names or []
    remainder = model.remainder if isinstance(model.remainder, str) else "drop"
    twin = side_by_side(model, entries, remainder=remainder, n_jobs=None)
    if len(names) == sum(entry.width for entry in entries):
        # For transformers that tell their names only through the DataFrames that they return.
        twin._transformers_feature_names_out = np.array(names, dtype=object)
    return twin


def _selector(selector: Any) -> Any:
    include, exclude = (
        [theirs for name in names or () for theirs in _IN_PANDAS.get(name, [name])] or None
        for names in (selector.included, selector.excluded)
    )
    return compose.make_column_selector(
        selector.pattern, dtype_include=include, dtype_exclude=exclude
    )


def _transformed_target(model: TransformedTargetRegressor) -> Any:
    regressor = convert_part(model.regressor_, "the regressor")
    transformer = convert_part(model.transformer_, "the transformer of y")
    twin = counterpart(
        model,
        compose.TransformedTargetRegressor,
        regressor=clone(regressor),
        transformer=None if model.transformer is None else clone(transformer),
    )
    twin.regressor_, twin.transformer_ = regressor, transformer
    twin._training_dim = 1 if model._is_flat else 2
    return twin


CONVERTERS = {
    ColumnTransformer: _column_transformer,
    TransformedTargetRegressor: _transformed_target,
}
TEMPLATES = {type(make_column_selector()): _selector}
