"""Looking inside pipelines and searches, and tracing each column back to the user's."""

import copy
import re
from typing import Any

import numpy as np

from brisklearn._meta.handing_on import for_member
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.types import Array, Data, Output

# Each output column is the input column in its place.
_IN_PLACE = {
    *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Binarizer"),
    *("PowerTransformer", "QuantileTransformer", "OrdinalEncoder", "TfidfTransformer"),
}
# Each output column is named after the one input column that it stands for.
_BY_NAME = {
    *("OneHotEncoder", "TableEncoder", "TargetEncoder", "KBinsDiscretizer", "SplineTransformer"),
    *("SimpleImputer", "KNNImputer", "IterativeImputer", "MissingIndicator"),
    *("VarianceThreshold", "SelectKBest", "SelectPercentile", "SelectFromModel", "RFE", "RFECV"),
}
_VECTORIZERS = {"CountVectorizer", "TfidfVectorizer", "HashingVectorizer"}
# By class, the attribute with the model whose scores it passes on.
_INNER_MODELS = {
    "GridSearchCV": "best_estimator_",
    "RandomizedSearchCV": "best_estimator_",
    "HalvingGridSearchCV": "best_estimator_",
    "HalvingRandomSearchCV": "best_estimator_",
    "TunedThresholdClassifierCV": "estimator_",
    "FixedThresholdClassifier": "estimator_",
    "ConformalRegressor": "estimator_",
    "ConformalClassifier": "estimator_",
    "FrozenEstimator": "estimator",
}
# Characters for private use, which no category holds.
_MARKED = re.compile("\ue000([0-9]+)\ue001")


def kind_of(estimator: Any) -> str:
    """The name of a class of ours or of scikit-learn's. Any other, even a subclass, has none."""
    kind = type(estimator)
    return kind.__name__ if kind.__module__.split(".")[0] in ("brisklearn", "sklearn") else ""


def chain_of(model: Any) -> list[Any]:
    """The transformers that a row passes through, and last the model that predicts."""
    kind = kind_of(model)
    if kind == "Pipeline":
        steps = [step for _, step in model.steps if step is not None and step != "passthrough"]
        return [link for step in steps for link in chain_of(step)]
    inner = vars(model).get(_INNER_MODELS[kind]) if kind in _INNER_MODELS else None
    return [model] if inner is None else chain_of(inner)


def readable(model: Any, X: Data) -> Output:
    """``X`` as the first of the model's chain would get it."""
    return for_member(model, chain_of(model)[0], X)


def transformed(steps: list[Any], X: Data) -> Output:
    for step in steps:
        X = step.transform(X)
    return X


def count_text_readers(chain: list[Any]) -> int:
    """How many of the first steps it takes to turn documents into terms; 0 if none does."""
    return next((count for count, step in enumerate(chain, 1) if _is_vectorizer(step)), 0)


def _is_vectorizer(step: Any) -> bool:
    if kind_of(step) == "FeatureUnion":
        return all(_is_vectorizer(part) for _, part in step.transformer_list)
    return kind_of(step) in _VECTORIZERS


def trace(steps: list[Any], players: Array) -> tuple[int, Array]:
    """How many of the first steps keep the players apart, and the players of their output."""
    for count, step in enumerate(steps):
        if (sources := _sources(step, len(players))) is None:
            return count, players
        players = players[sources]
    return len(steps), players


def _sources(step: Any, n_columns: int) -> Array | None:
    """For each output column its input column, or None if some may depend on several."""
    kind = kind_of(step)
    if getattr(step, "n_features_in_", n_columns) != n_columns:
        return None  # The step itself will say what is wrong.
    if kind in _IN_PLACE or (kind == "FunctionTransformer" and _works_by_cell(step.func)):
        return np.arange(n_columns)
    if kind in _BY_NAME:
        return _sources_by_name(step, n_columns)
    return _sources_side_by_side(step) if kind == "ColumnTransformer" else None


def _works_by_cell(function: Any) -> bool:
    return function is None or (isinstance(function, np.ufunc) and function.signature is None)


def _sources_by_name(step: Any, n_columns: int) -> Array | None:
    nameless = copy.copy(step)
    forget(nameless, "feature_names_in_")
    try:
        names = nameless.get_feature_names_out([f"\ue000{j}\ue001" for j in range(n_columns)])
    except ValueError:  # A part of it knows the real names, or a user's function makes twins.
        return None
    found = [match[1] for name in names if (match := _MARKED.search(name))]
    return np.array(found, np.intp) if len(found) == len(names) else None


def _sources_side_by_side(step: Any) -> Array | None:
    inputs = vars(step).get("_transformer_to_input_indices")
    spans = step.output_indices_
    sources = np.zeros(max(span.stop for span in spans.values()), np.intp)
    for name, part, _ in step.transformers_:
        if (span := spans[name]).start == span.stop:
            continue
        columns = np.array(step._parts[name].listed if inputs is None else inputs[name])
        if len(columns) > 1 and part != "passthrough":
            links = chain_of(part)
            n_traced, columns = trace(links, columns)
            if n_traced < len(links):
                return None
        sources[span] = columns
    return sources
