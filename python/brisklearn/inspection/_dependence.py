"""How a model's predictions change with one feature, or with a few together."""

from collections.abc import Iterator
from math import prod
from numbers import Integral
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn._input.features import fitted_labels
from brisklearn._input.frames import is_sparse
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_weights
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Probability, TwoOrMore, Values, ascending_pair, checked
from brisklearn.base import is_classifier, is_regressor
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.inspection._grids import Axis, Source, custom_axis, own_axis
from brisklearn.inspection._tree_dependence import TreeGrid, can_sweep, is_tree_model

# A short table is predicted at several points in one call, since a call has a cost of its own. The
# rows are limited too, as a model may make each much wider.
_CELLS_AT_ONCE, _ROWS_AT_ONCE = 2**20, 2**14
_Percentiles = Annotated[Values, ascending_pair(Probability, strict=True)]


@checked
def partial_dependence(
    estimator: Any,
    X: Data,
    features: Any,
    *,
    sample_weight: Data = None,
    categorical_features: Values | None = None,
    feature_names: Values | None = None,
    response_method: Literal["auto", "predict_proba", "decision_function"] = "auto",
    percentiles: _Percentiles = (0.05, 0.95),
    grid_resolution: TwoOrMore = 100,
    custom_values: dict[Any, Any] | None = None,
    method: Literal["auto", "recursion", "brute"] = "auto",
    kind: Literal["average", "individual", "both"] = "average",
) -> Bunch:
    """The mean prediction, and each row's own, when a feature is set to each value of a grid.

    It describes the model, not cause and effect. Features that are correlated are also tried in
    combinations that never occur.

    Parameters
    ----------
    estimator : fitted classifier or regressor
        Any model or pipeline.
    X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
        The rows to average over, from which the grid is taken too. A few thousand are enough.
    features : int, str, or a list of them
        The name or position of a feature, or of several to vary together.
    sample_weight : array of shape (n_samples,), optional
        Weights the average.
    categorical_features : list, optional
        Columns of numbers to treat as categories: names, positions, or a flag for each column.
        Text and categorical types always are, and their missing values are one more category.
    feature_names : list of str, optional
        Names for the columns of an array.
    response_method : {"auto", "predict_proba", "decision_function"}
        What a classifier is asked for; by default probabilities, if it has them.
    percentiles : pair of float
        The quantiles between which a grid lies; if they are equal, it spans all values.
    grid_resolution : int
        The number of values in a grid. A feature with fewer distinct values gets those. Integers
        and dates get whole values.
    custom_values : dict, optional
        Grids of your own, by feature. They may hold missing values.
    method : {"auto", "brute", "recursion"}
        "auto" and "brute" give the exact average over ``X``. "recursion" weighs the branches of
        trees by their training rows: it is quicker on a long table, differs where features are
        correlated, and gives boosting's raw scores without their baseline.
    kind : {"average", "individual", "both"}
        Whether to give the average, each row's curve (ICE), or both.

    Returns
    -------
    Bunch
        ``grid_values``, ``feature_names`` and ``is_categorical`` have an entry for each of
        ``features``. ``average`` has shape (n_outputs, n_values, ...), and ``individual``
        (n_outputs, n_samples, n_values, ...). Two classes make one output, that of the second.

    Examples
    --------
    >>> from brisklearn.linear_model import LinearRegression
    >>> X, y = [[0, 0], [1, 0], [2, 3]], [0, 10, 23]
    >>> result = partial_dependence(LinearRegression().fit(X, y), X, 0)
    >>> result.grid_values[0].tolist(), result.average.round(6).tolist()
    ([0, 1, 2], [[1.0, 11.0, 21.0]])
    """
    check_fitted(estimator)
    response = _response_method(estimator, response_method)
    if method == "recursion":
        _check_recursion(estimator, response_method, kind, sample_weight)
    source = Source(X)
    warn_of_other_order(X, sample_weight=sample_weight)
    weights = check_weights(sample_weight, source.n_rows)
    labels = _labels(source, feature_names)
    positions = _positions(features, labels, "features")
    if not positions or len(set(positions)) < len(positions):
        raise ValueError(f"features must name one or more columns, each once; got {features!r}.")
    declared = {*_positions(categorical_features, labels, "categorical_features")}
    declared |= _categorical_in(estimator, source)
    custom_values = custom_values or {}
    keys = _positions(list(custom_values), labels, "custom_values")
    custom = dict(zip(keys, custom_values.values(), strict=True))

    axes = []
    for position in positions:
        column = source.column(position)
        is_categorical = position in declared or column.kind in ("text", "category", "boolean")
        if position in custom:
            axes.append(custom_axis(column, position, is_categorical, custom[position]))
        else:
            axes.append(own_axis(column, position, is_categorical, percentiles, grid_resolution))
    shape = [len(axis.values) for axis in axes]
    _require_room(3.0 * len(axes) * prod(shape), "The grid")
    points = np.indices(shape).reshape(len(axes), -1)

    result = Bunch(
        grid_values=[axis.values for axis in axes],
        feature_names=[_name(labels[position]) for position in positions],
        is_categorical=[axis.is_categorical for axis in axes],
    )
    if method == "recursion":
        result.average = (
            TreeGrid(estimator, source, axes, points).by_recursion().reshape(-1, *shape)
        )
        return result
    if can_sweep(estimator, source):
        responses = TreeGrid(estimator, source, axes, points).responses(response)
    else:
        responses = _responses(estimator, response, source, axes, points)
    result.update(_curves(responses, is_classifier(estimator), weights, shape, kind))
    return result


def _require_room(n_numbers: float, what: str) -> None:
    require_memory(8.0 * n_numbers, what, "Lower grid_resolution, or pass fewer features or rows.")


def _response_method(model: Any, wanted: str) -> str:
    if is_regressor(model):
        if wanted != "auto":
            raise ParameterError("response_method is for classifiers; leave it 'auto'.")
        return "predict"
    if not is_classifier(model):
        raise ParameterError(
            f"estimator must be a fitted regressor or classifier, got {type(model).__name__}."
        )
    if isinstance(getattr(model, "classes_", [None])[0], np.ndarray):
        raise ValueError("A classifier of several targets is not supported; fit one for each.")
    names = ["predict_proba", "decision_function"] if wanted == "auto" else [wanted]
    for name in names:
        if hasattr(model, name):
            return name
    raise ParameterError(f"{type(model).__name__} has no {' or '.join(names)}.")


def _check_recursion(model: Any, response_method: str, kind: str, weights: Data) -> None:
    has_scores = is_regressor(model) or hasattr(model, "decision_function")
    if not (is_tree_model(model) and has_scores):
        raise UnsupportedParameterError(
            "method='recursion' takes brisklearn's boosting, regression trees and regression "
            f"forests, and not this {type(model).__name__}. Use method='brute'."
        )
    if kind != "average" or weights is not None or response_method == "predict_proba":
        raise ParameterError(
            "method='recursion' gives no individual curves or probabilities, and takes no "
            "sample_weight. Use method='brute'."
        )


def _labels(source: Source, given: Any) -> list[Any]:
    if given is None:
        return list(range(source.n_columns)) if source.frame is None else source.frame.labels
    if len(labels := list(given)) != source.n_columns or len(set(labels)) < len(labels):
        raise ValueError(
            f"feature_names must have a name of its own for each of {source.n_columns} columns."
        )
    return labels


def _name(label: Any) -> str:
    return f"x{label}" if isinstance(label, Integral) else str(label)


def _positions(keys: Any, labels: list[Any], name: str) -> list[int]:
    """Of names, positions or flags. As in scikit-learn, an integer is never a name."""
    keys = (
        []
        if keys is None
        else list(keys)
        if np.iterable(keys) and not isinstance(keys, str)
        else [keys]
    )
    if keys and all(isinstance(key, (bool, np.bool_)) for key in keys):
        if len(keys) != len(labels):
            raise ValueError(f"{name} has {len(keys)} flags, but X has {len(labels)} columns.")
        return np.flatnonzero(keys).tolist()
    if len(keys) == 1 and isinstance(keys[0], (tuple, list)) and keys[0] not in labels:
        return _positions(keys[0], labels, name)
    positions = []
    for key in keys:
        if isinstance(key, Integral) and 0 <= int(key) < len(labels):
            positions.append(int(key))
        elif isinstance(key, (str, tuple)) and key in labels:
            positions.append(labels.index(key))
        else:
            names = [label for label in labels if isinstance(label, str)]
            raise ValueError(
                f"{name} has {key!r}, which is no column of X. Give a position from 0 to "
                f"{len(labels) - 1}" + (f", or a name: {listing(names)}." if names else ".")
            )
    return positions


def _categorical_in(model: Any, source: Source) -> set[int]:
    """The columns that a model of trees reads as categories, though they may hold numbers."""
    if not is_tree_model(model):
        return set()
    found, labels = np.flatnonzero(model._is_categorical()).tolist(), fitted_labels(model)
    if source.frame is None or labels is None:
        return set(found)
    names = {labels[index] for index in found}
    return {index for index, label in enumerate(source.frame.labels) if label in names}


def _responses(
    model: Any, method: str, source: Source, axes: list[Axis], points: Array
) -> Iterator[Array]:
    """What ``method`` gives for all rows, at each point in turn."""
    n_rows = source.n_rows
    cells = source.data.nnz if is_sparse(source.data) else n_rows * source.n_columns
    width = max(cells, n_rows * _CELLS_AT_ONCE // _ROWS_AT_ONCE)
    for block in row_blocks(points.shape[1], width, cells=_CELLS_AT_ONCE):
        count = points[:, block].shape[1]
        rows, places = (
            np.tile(np.arange(n_rows), count),
            np.repeat(points[:, block], n_rows, axis=1),
        )
        found = getattr(model, method)(source.varied(rows, axes, places))
        yield from np.asarray(found, np.float64).reshape(count, n_rows, -1)


def _curves(
    responses: Iterator[Array],
    are_classes: bool,
    weights: Array | None,
    shape: list[int],
    kind: str,
) -> dict[str, Array]:
    curves: dict[str, Array] = {}
    for index, response in enumerate(responses):
        outputs = response.reshape(len(response), -1).T
        outputs = outputs[1:] if are_classes and len(outputs) == 2 else outputs
        found = {"individual": outputs}
        if kind != "individual":
            # Shares come first, lest a sum of huge predictions overflow.
            shares = 1 / len(response) if weights is None else weights / weights.sum()
            found["average"] = np.multiply(outputs, shares, order="C").sum(axis=1)
        for name in found if kind == "both" else [kind]:
            if index == 0:
                _require_room(float(found[name].size) * prod(shape), "The curves")
                curves[name] = np.empty((prod(shape), *found[name].shape))
            curves[name][index] = found[name]
    return {
        name: np.moveaxis(each, 0, -1).reshape(*each.shape[1:], *shape)
        for name, each in curves.items()
    }
