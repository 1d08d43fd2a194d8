"""Partial dependence, and each row's own curve."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal

import numpy as np

from brisklearn import inspection
from brisklearn._input.column import Column, column_from_array
from brisklearn._input.frames import count_rows, is_sparse, read_frame, take_rows, title_of
from brisklearn._input.numbers import as_cells
from brisklearn._input.reading import read_column
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_weights
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, checked
from brisklearn.base import is_classifier
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes, shortened
from brisklearn.plot._dependence_marks import (
    Grid,
    draw_categories,
    draw_curves,
    draw_pair,
    mark_deciles,
)

_MOST_CURVES, _MOST_CATEGORIES = 60, 30
_PAIR_RESOLUTION = 20


@checked
def partial_dependence(
    model: Any,
    X: Data,
    features: Any,
    *,
    target: Any = None,
    kind: Literal["average", "individual", "both"] = "average",
    centered: bool = False,
    max_samples: Count | None = 2000,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw how a model's predictions change with one feature, or with a pair.

    Numbers and dates give a curve, with marks at their deciles. Categories give dots, for the 30
    most frequent. A pair gives a map, or a curve for each category.

    Parameters
    ----------
    model : fitted classifier or regressor
        Any model or pipeline.
    X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
        The rows to average over.
    features : int, str, or a pair of them
        Names or positions.
    target : label or int, optional
        The class to show, or the position of a regressor's target. By default, the second of two
        classes, or else all, of which the ten that change most are named.
    kind : {"average", "individual", "both"}
        Whether to draw the average, the curves (ICE) of up to 60 rows, or both.
    centered : bool
        Start each curve at 0.
    max_samples : int or None
        Use at most so many rows of ``X``, the same ones each time.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.
    **options
        For ``inspection.partial_dependence``, such as ``grid_resolution`` or ``sample_weight``.
    """
    if isinstance(features, list) and len(features) == 1:
        features = features[0]
    keys = list(features) if isinstance(features, (list, tuple, np.ndarray)) else [features]
    if len(keys) not in (1, 2):
        raise ValueError(f"features must be one feature or a pair, got {len(keys)}; draw each.")
    if len(keys) == 2:
        if kind != "average" or centered:
            raise ValueError("A pair of features has no individual or centered curves.")
        options.setdefault("grid_resolution", _PAIR_RESOLUTION)
    X, options["sample_weight"] = _sample(X, options.get("sample_weight"), max_samples)
    columns = [_column(X, key, options.get("feature_names")) for key in keys]
    frequent = {key: _frequent(column) for key, column in zip(keys, columns, strict=True)}
    frequent = {key: values for key, values in frequent.items() if values is not None}
    given = options.pop("custom_values", None) or {}
    asked: Any = "average" if kind == "average" else "both"
    result = inspection.partial_dependence(
        model, X, keys, kind=asked, custom_values=frequent | given, **options
    )
    outputs, chosen = _outputs(model, len(result.average), target)
    average, each = result.average, result.get("individual")
    if chosen is not None:
        # Of two classes, only the second is given.
        is_mirrored = len(outputs) > len(average) and chosen == 0
        place = [min(chosen, len(average) - 1)]
        average, each = average[place], None if each is None else each[place]
        if is_mirrored:
            whole = float(_gives_probabilities(model, options))
            average, each = whole - average, None if each is None else whole - each
    elif len(keys) == 2 or each is not None:
        raise ValueError(
            f"A pair of features, or individual curves, can be drawn for only one of the "
            f"{len(outputs)} outputs. Choose it with target: {listing(outputs)}."
        )
    measure = _measure(model, options, outputs, chosen)
    grids = list(map(Grid, result.feature_names, result.grid_values, result.is_categorical))
    if len(grids) == 2:
        return draw_pair(ax, grids, average[0], measure)

    if each is not None:
        each = each[0][np.random.default_rng(0).permutation(each.shape[1])[:_MOST_CURVES]]
    if centered:
        average, each = average - average[:, :1], None if each is None else each - each[:, :1]
        measure += f", less that at {_canvas.literal(grids[0].labels[0])}"
    if grids[0].is_categorical:
        ax = draw_categories(ax, grids[0], average, each, kind != "individual", outputs, measure)
        if frequent.keys() - given.keys():
            ax.set_title(f"The {_MOST_CATEGORIES} most frequent categories", fontsize="medium")
        return ax
    ax = draw_curves(ax, grids[0], average, each, kind != "individual", outputs, measure)
    if columns[0] is not None:
        mark_deciles(ax, grids[0], columns[0].values())
    return ax


def _sample(X: Data, weights: Data, size: int | None) -> tuple[Data, Array | None]:
    warn_of_other_order(X, sample_weight=weights)
    frame = read_frame(X)
    X = frame.to_native() if frame else X if is_sparse(X) else as_cells(X, "X")
    n_rows = count_rows(X)
    weights = check_weights(weights, n_rows)
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    if size is not None and len(rows) > size:
        rows = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
    if len(rows) == n_rows:
        return X, weights
    return take_rows(X, rows), None if weights is None else weights[rows]


def _column(X: Any, key: Any, names: Any) -> Column | None:
    """None if there is no such column, which ``inspection`` then explains."""
    frame = read_frame(X)
    labels = list(names) if names is not None else frame.labels if frame else []
    position = labels.index(key) if isinstance(key, str) and key in labels else key
    shape = (frame or X).shape
    if not (isinstance(position, Integral) and len(shape) == 2 and 0 <= int(position) < shape[1]):
        return None
    if frame:
        return read_column(frame.stored()[int(position)], title_of(frame.labels[int(position)]))
    cells = X.tocsr()[:, [position]].toarray()[:, 0] if is_sparse(X) else X[:, position]
    return column_from_array(cells, title_of(position))


def _frequent(column: Column | None) -> Array | None:
    """The categories to show, if there are too many."""
    if column is None or column.levels is None or len(column.levels) <= _MOST_CATEGORIES:
        return None
    values, counts = column.count_categories()
    if np.count_nonzero(counts) <= _MOST_CATEGORIES:
        return None
    values, counts = np.append(values.astype(object), np.nan), np.append(counts, column.gaps.sum())
    return values[np.sort(np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES])]


def _outputs(model: Any, count: int, target: Any) -> tuple[list[Any], int | None]:
    """The names of all outputs, and the place of the one to draw, or None for all."""
    names = np.asarray(model.classes_).tolist() if is_classifier(model) else list(range(count))
    if len(names) != count and (len(names), count) != (2, 1):
        raise ValueError(
            f"The model gives {count} scores for {len(names)} classes; one for each is needed."
        )
    if target is None:
        return names, len(names) - 1 if count == 1 else None
    if target not in names:
        raise ValueError(f"target must be one of {listing(names)}; got {target!r}.")
    return names, names.index(target)


def _gives_probabilities(model: Any, options: dict[str, Any]) -> bool:
    wants_scores = options.get("response_method") == "decision_function"
    return hasattr(model, "predict_proba") and not (
        wants_scores or options.get("method") == "recursion"
    )


def _measure(model: Any, options: dict[str, Any], outputs: list[Any], chosen: int | None) -> str:
    if not is_classifier(model):
        is_one_of_several = chosen is not None and len(outputs) > 1
        return f"Prediction of target {chosen}" if is_one_of_several else "Prediction"
    measure = "Probability" if _gives_probabilities(model, options) else "Score"
    if chosen is None:
        return measure
    return f"{measure} of {_canvas.literal(shortened(outputs[chosen]))}"
