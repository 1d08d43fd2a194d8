"""Plots of rows as points in a plane, and of what a model predicts across it."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np

from brisklearn._input.frames import as_frame
from brisklearn._input.labels import positions
from brisklearn._input.numbers import as_floats, check_matrix
from brisklearn._input.targets import check_labels, encode_labels, per_row
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Range, checked
from brisklearn.base import is_regressor
from brisklearn.plot import _canvas, _marks
from brisklearn.plot._canvas import Axes

# The positions of a grid's points across and up.
_Grid = list[Array]


def _read_plane(X: Data, name: str = "X") -> Array:
    points = check_matrix(X, name, dtype=np.float64)
    if points.shape[1] != 2:
        raise ValueError(
            f"{name} must have 2 columns to be drawn, but has {points.shape[1]}. "
            "Choose two, or project the data onto two."
        )
    return points


def _name_axes(ax: Axes, X: Data) -> None:
    if (frame := as_frame(X)) is not None:
        ax.set(xlabel=_canvas.literal(frame.columns[0]), ylabel=_canvas.literal(frame.columns[1]))


def _read_values(values: Data, n_rows: int, name: str) -> Array:
    cells = per_row(values, n_rows, name, two_d=False)
    numbers = as_floats(cells, name, "Pass classes as labels.").astype(np.float64)
    if np.isinf(numbers).any():
        raise ValueError(f"{name} holds infinity, which has no colour. Clip it, or make it NaN.")
    return numbers


def _are_continuous(labels: Array) -> bool:
    return labels.dtype.kind == "f" and bool((np.abs(np.modf(labels)[0]) > 0).any())


def scatter(
    X: Data,
    labels: Data = None,
    *,
    values: Data = None,
    centers: Data = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows as points, coloured by class or cluster, or by a number.

    Parameters
    ----------
    X : array-like of shape (n_samples, 2)
        A DataFrame's column names label the axes.
    labels : array-like of shape (n_samples,), optional
        The class or cluster of each row. Up to 20 get a legend; more are named on the plot.
        The label -1 gets dark crosses if it looks like noise or outliers. Labels that are not whole
        numbers are treated as ``values``.
    values : array-like of shape (n_samples,), optional
        A number for each row, such as a score, to show with a colour bar instead of labels.
        Missing values are red crosses. A Series' name labels the bar.
    centers : array-like of shape (n_centers, 2), optional
        Points to mark with large crosses, such as ``cluster_centers_``.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> ax = scatter([[0, 0], [1, 0], [5, 4]], ["near", "near", "far"])
    >>> ax = scatter([[0, 0], [1, 0], [5, 4]], values=[31, None, 58])
    """
    points = _read_plane(X)
    marked = None if centers is None else _read_plane(centers, "centers")
    groups = numbers = None
    if labels is not None and values is not None:
        raise ValueError("Colour can show labels or values, not both. Draw a plot for each.")
    if values is not None:
        numbers = _read_values(values, len(points), "values")
    elif labels is not None:
        given = per_row(labels, len(points), "labels", two_d=False)
        if _are_continuous(given):
            numbers = _read_values(given, len(points), "labels")
        else:
            groups = encode_labels(check_labels(given, name="labels"))
    ax = _canvas.axes_or_new(ax)
    if numbers is not None:
        title = getattr(labels if values is None else values, "name", None)
        _marks.draw_values(ax, points, numbers, title)
    elif groups is not None:
        _marks.draw_groups(ax, points, *groups)
    else:
        _marks.draw_points(ax, points, "C0")
    _name_axes(ax, X)
    if marked is not None:
        across, up = marked.T
        ax.scatter(across, up, s=110, marker="X", c="black", edgecolors="white", zorder=3)
    return ax


def _spanning(values: Array, count: int) -> Array:
    """Evenly spaced values over a column, with a margin in its own units."""
    margin = 0.06 * (np.ptp(values) or abs(values[0]) or 1)
    return np.linspace(values.min() - margin, values.max() + margin, count)


def _grid_like(X: Data, grid: _Grid) -> Any:
    """All grid points, in a DataFrame like ``X`` if it is one, since models match by name."""
    rows = np.stack(np.meshgrid(*grid), axis=-1).reshape(-1, 2)
    frame = as_frame(X)
    if frame is None:
        return rows
    import narwhals as nw

    columns = dict(zip(frame.columns, rows.T, strict=True))
    return nw.from_dict(columns, backend=frame.implementation).to_native()


@checked
def decision_boundary(
    model: Any,
    X: Data,
    y: Data = None,
    *,
    response_method: Literal["predict", "predict_proba"] = "predict",
    grid_resolution: Annotated[int, Range(2, 2000)] = 300,
    ax: Axes | None = None,
) -> Axes:
    """Colour the plane by what a fitted classifier or clusterer predicts there.

    Parameters
    ----------
    model : estimator
        Fitted on two columns.
    X : array-like of shape (n_samples, 2)
        The rows to draw, which also set the extent.
    y : array-like of shape (n_samples,), optional
        Their true labels. Without them the points are grey.
    response_method : {"predict", "predict_proba"}
        "predict_proba" draws contours: of the second class's probability if there are two, and
        else of the likeliest class's, in its colour.
    grid_resolution : int
        The number of grid points along each axis, up to 2,000.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> class Diagonal:
    ...     def predict(self, X):
    ...         return X[:, 0] > X[:, 1]
    >>> ax = decision_boundary(Diagonal(), [[0, 1], [1, 0]], [False, True])
    """
    if is_regressor(model) or not hasattr(model, response_method):
        raise TypeError(
            f"decision_boundary needs a classifier or clusterer with {response_method}, "
            f"which {type(model).__name__} is not."
        )
    points = _read_plane(X)
    true = None if y is None else check_labels(y, len(points))
    grid = [_spanning(column, grid_resolution) for column in points.T]
    response = np.asarray(getattr(model, response_method)(_grid_like(X, grid)))
    if response_method == "predict":
        shown, winners = encode_labels(check_labels(response, name="The model's output"))
    else:
        shown = np.asarray(getattr(model, "classes_", np.arange(response.shape[-1])))
        winners = response.argmax(axis=1)
    classes = _all_classes(np.asarray(getattr(model, "classes_", shown)), true)
    colours = _canvas.class_colours(len(classes))
    shades = colours[positions(shown, classes)]

    ax = _canvas.axes_or_new(ax)
    winners = winners.reshape(grid_resolution, grid_resolution)
    if response_method == "predict":
        _fill_regions(ax, grid, _canvas.paled(shades, 0.3)[winners])
    elif len(shown) == 2:
        _contour_two(ax, grid, response[:, 1].reshape(winners.shape), shades, shown[1])
    else:
        _contour_many(ax, grid, response.max(axis=1).reshape(winners.shape), shades[winners])
    _marks.draw_points(ax, points, "0.3" if true is None else colours[positions(true, classes)])
    _name_axes(ax, X)
    _marks.add_legend(ax, classes, colours)
    return ax


def _all_classes(predictable: Array, true: Array | None) -> Array:
    labels = set(predictable.tolist()) | set([] if true is None else true.tolist())
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError(
            f"y and the model have labels of different types; the model predicts "
            f"{listing(predictable)}. Convert y to those, or leave it out."
        )
    return np.array(sorted(labels), dtype=object)


def _fill_regions(ax: Axes, grid: _Grid, pixels: Array) -> None:
    # An image, since contours between class numbers would invent the classes in between.
    ends = [(v[0] - (v[1] - v[0]) / 2, v[-1] + (v[1] - v[0]) / 2) for v in grid]
    ax.imshow(pixels, extent=(*ends[0], *ends[1]), origin="lower", aspect="auto", zorder=0)


def _contour_two(ax: Axes, grid: _Grid, chance: Array, shades: Array, positive: object) -> None:
    first, second = _canvas.paled(shades, 0.6)
    blend = _canvas.matplotlib_module("colors").LinearSegmentedColormap.from_list
    colormap = blend("classes", [first, "white", second])
    bands = ax.contourf(*grid, np.clip(chance, 0, 1), np.linspace(0, 1, 11), cmap=colormap)
    ax.figure.colorbar(bands, ax=ax, label=f"Probability of {_canvas.literal(positive)}")
    if chance.min() < 0.5 < chance.max():
        ax.contour(*grid, chance, [0.5], colors="0.25", linewidths=1)


def _contour_many(ax: Axes, grid: _Grid, chance: Array, pixels: Array) -> None:
    _fill_regions(ax, grid, _canvas.paled(pixels, 0.5 * chance[..., None] ** 2))
    if levels := [level for level in (0.5, 0.7, 0.9) if chance.min() < level < chance.max()]:
        ax.contour(*grid, chance, levels, colors="0.35", linewidths=0.6).clabel(fontsize=8)
