"""Drawing points, in colours that stand for groups or for numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes

_MOST_IN_LEGEND = 20
_MOST_IN_A_CORNER = 4
_MOST_NAMES = 60
# Beyond so many groups, neighbours get different colours only by chance.
_MOST_GROUPS_ARRANGED = 1000
# With only -1 and 1, a greater share of -1 is drawn like any class.
_MOST_OUTLIERS = 1 / 3
# The marks of odd rows together cover about as much as this many of the largest.
_LARGE_MARKS, _LARGE_SIZE = 150, 30.0
# These are shares of the plot's width and height.
_WIDEST_NAMED_GROUP, _WIDTH_OF_A_LETTER, _HEIGHT_OF_A_NAME = 0.08, 0.016, 0.04


def _point_size(n_points: int) -> float:
    return float(np.clip(20_000 / n_points, 2, 28))


def _odd_size(n_odd: int, n_points: int) -> float:
    """Large for a few odd rows, and less than the others' if they are many."""
    return float(
        np.clip(_LARGE_SIZE * _LARGE_MARKS / n_odd, _point_size(n_points) / 2, _LARGE_SIZE)
    )


def draw_points(ax: Axes, points: Array, colours: Any, n_all: int = 0, **style: Any) -> Any:
    # One collection in the order of the rows, so that no class is painted over the others.
    size = _point_size(n_all or len(points))
    usual = {"s": size, "edgecolors": "white", "linewidths": size / 50, "zorder": 2}
    options: dict[str, Any] = usual | style
    return ax.scatter(points[:, 0], points[:, 1], c=colours, **options)


def _draw_crosses(ax: Axes, points: Array, n_all: int, colour: str, label: object) -> Any:
    """Returns their entry for a legend."""
    size = _odd_size(len(points), n_all)
    width = max(size**0.5 / 4.5, 0.45)
    across, up = points.T
    ax.scatter(across, up, s=size, c=colour, marker="x", linewidths=width, zorder=2.5)
    return _entry(label, colour, "x")


def _entry(label: object, colour: Any, marker: str = "o") -> Any:
    line = _canvas.matplotlib_module("lines").Line2D
    return line(
        [], [], linestyle="", marker=marker, color=colour, label=_canvas.legend_label(label)
    )


def add_legend(ax: Axes, classes: Array, colours: Array, odd_entry: Any = None) -> None:
    """Beside the plot if it is long, or could hide odd rows."""
    entries = [] if odd_entry is None else [odd_entry]
    if len(classes) <= _MOST_IN_LEGEND:
        entries += map(_entry, classes, colours)
    if odd_entry is None and len(classes) <= _MOST_IN_A_CORNER:
        ax.legend(handles=entries, loc="best")
    elif entries:
        style = {"fontsize": "small", "labelspacing": 0.3} if len(entries) > 12 else {}
        ax.legend(handles=entries, loc="upper left", bbox_to_anchor=(1, 1), **style)


def _may_be_odd(classes: Array, codes: Array) -> bool:
    """Whether the first class is a -1 that may be noise or outliers.

    No labels tell that from an ordinary class, so the picture must be right for both.
    """
    if classes.dtype.kind not in "if" or classes[0] != -1:
        return False
    return classes.tolist() != [-1, 1] or bool(np.mean(codes == 0) <= _MOST_OUTLIERS)


def _vivid_colours() -> Array:
    """The colours of classes without the greys, which noise could be taken for."""
    colours = _canvas.class_colours(_MOST_IN_LEGEND)
    vivid: Array = colours[np.ptp(colours[:, :3], axis=1) > 0]
    return vivid


def draw_groups(ax: Axes, points: Array, classes: Array, codes: Array) -> None:
    n_all, odd_entry, palette = len(points), None, _vivid_colours()
    if _may_be_odd(classes, codes):
        is_odd = codes == 0
        colour = "black" if is_odd.sum() <= 2 * _LARGE_MARKS else "0.3"
        odd_entry = _draw_crosses(ax, points[is_odd], n_all, colour, classes[0])
        points, classes, codes = points[~is_odd], classes[1:], codes[~is_odd] - 1
    if len(classes) > _MOST_IN_LEGEND:
        colours = _arrange_many(ax, points, classes, codes, palette)
    elif odd_entry is not None and len(classes) < len(palette):
        # The first is left out, so that a few classes have the colours of decision_boundary.
        colours = palette[1 : len(classes) + 1]
    else:
        colours = _canvas.class_colours(len(classes))
    if len(points):
        draw_points(ax, points, colours[codes], n_all)
    add_legend(ax, classes, colours, odd_entry)


def _medians(values: Array, codes: Array, sizes: Array) -> Array:
    medians: Array = values[np.lexsort((values, codes))][np.cumsum(sizes) - (sizes + 1) // 2]
    return medians


def _arrange_many(ax: Axes, points: Array, classes: Array, codes: Array, palette: Array) -> Array:
    """Names compact groups where they lie, and returns colours that differ between neighbours."""
    sizes = np.bincount(codes)
    spans = np.ptp(points, axis=0)
    spans[spans == 0] = 1
    middles = np.column_stack([_medians(column, codes, sizes) for column in points.T])
    radii = _medians(np.hypot(*((points - middles[codes]) / spans).T), codes, sizes)
    is_compact = radii <= _WIDEST_NAMED_GROUP
    if is_compact.mean() < 0.5:
        # Groups that mingle can be told apart only by a colour of their own.
        return _canvas.class_colours(len(classes))
    largest = np.argsort(-sizes, kind="stable")[:_MOST_GROUPS_ARRANGED]
    places = middles[largest] / spans
    choices = np.arange(len(classes)) % len(palette)
    gaps = np.full((len(largest), len(palette)), np.inf)  # to the nearest group of each colour
    for group, place, own_gaps in zip(largest, places, gaps, strict=True):
        choice = choices[group] = own_gaps.argmax()
        gaps[:, choice] = np.minimum(gaps[:, choice], np.hypot(*(places - place).T))
    named = largest[is_compact[largest]][:_MOST_NAMES]
    _write_names(ax, classes[named], middles[named], middles[named] / spans)
    return palette[choices]


def _write_names(ax: Axes, names: Array, middles: Array, places: Array) -> None:
    """Each name that no earlier one is in the way of."""
    halo = _canvas.matplotlib_module("patheffects").withStroke(linewidth=2, foreground="white")
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 7, "in_layout": False}
    widths = _WIDTH_OF_A_LETTER * np.array([len(str(name)) + 1 for name in names])
    is_free = np.ones(len(names), bool)
    for index, name in enumerate(names):
        if is_free[index]:
            across, up = np.abs(places - places[index]).T
            is_free &= (across > (widths + widths[index]) / 2) | (up > _HEIGHT_OF_A_NAME)
            ax.annotate(_canvas.literal(name), middles[index], path_effects=[halo], **style)


def _colour_range(known: Array) -> tuple[float, float]:
    """All values, without a far tail that would leave the rest in one colour."""
    least, low, high, most = np.quantile(known, [0, 0.01, 0.99, 1], method="nearest")
    reach = (high - low) / 2 or np.inf
    return low if least < low - reach else least, high if most > high + reach else most


def draw_values(ax: Axes, points: Array, values: Array, title: object) -> None:
    n_all, is_missing = len(points), np.isnan(values)
    if is_missing.any():
        entry = _draw_crosses(ax, points[is_missing], n_all, "crimson", "missing")
        if is_missing.all():
            add_legend(ax, np.empty(0), np.empty(0), entry)
            return
        points, values = points[~is_missing], values[~is_missing]
    low, high = _colour_range(values)
    scale = {"cmap": "viridis", "norm": _canvas.matplotlib_module("colors").Normalize(low, high)}
    drawn = draw_points(ax, points, values, n_all, **scale)
    first, middle, third = np.quantile(values, [0.25, 0.5, 0.75])
    distances = np.abs(values - middle)
    # Among many points, the few with extreme values are drawn again, larger and on top.
    is_extreme = distances > max(3 * (third - first), np.quantile(distances, 1 - 1 / 500))
    if is_extreme.any() and (size := _odd_size(is_extreme.sum(), n_all)) > 2 * _point_size(n_all):
        style = {"s": size, "edgecolors": "black", "linewidths": 0.4, "zorder": 2.2}
        draw_points(ax, points[is_extreme], values[is_extreme], n_all, **style, **scale)
    ends = ("neither", "min", "max", "both")[int(values.min() < low) + 2 * int(values.max() > high)]
    label = "" if title is None else _canvas.literal(title)
    bar = ax.figure.colorbar(drawn, ax=ax, extend=ends, label=label)
    if is_missing.any():
        style = {"frameon": False, "handlelength": 0.8, "borderaxespad": 0, "borderpad": 0}
        bar.ax.legend(handles=[entry], loc="upper left", bbox_to_anchor=(0, -0.06), **style)
