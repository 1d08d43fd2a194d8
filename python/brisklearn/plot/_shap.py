"""Pictures of SHAP values."""

from datetime import datetime
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._input.gaps import are_missing
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import Count, check_integer, checked
from brisklearn.plot._canvas import (
    REFERENCE_LINE,
    Axes,
    axes_or_new,
    literal,
    matplotlib_module,
    room_for,
    short_ticks,
    shortened,
)

_LOW, _MIDDLE, _HIGH = "#1f6fd0", "#9a55b5", "#e5383b"
_CATEGORY, _MISSING, _OTHERS = "#2a9d8f", "0.7", "0.35"
_LONGEST_NAME, _LONGEST_VALUE = 44, 22
# More dots would only hide each other.
_MOST_DOTS = 2000
_N_BINS = 100
# A category of fewer rows does not account for a line's shape, and its mean is mostly chance.
_LEAST_NAMED_SHARE = 0.01


class _Shown(NamedTuple):
    """One output for each of some rows."""

    values: Array
    base: Array
    subject: str


@checked
def beeswarm(
    result: Any, *, output: Any = None, max_features: Count = 15, ax: Axes | None = None
) -> Axes:
    """Draw the SHAP values of many rows: a line for each feature, with a dot for each row.

    Features are sorted by their mean absolute value. Numbers are coloured by rank. Of the common
    categories, the two that lower and raise the output most are named.

    Parameters
    ----------
    result
        What ``inspection.shap_values`` returned.
    output
        The class, or the position of the target, to show. By default each row's predicted class.
    max_features
        How many features get a line of their own. The others share one, as their sum.
    ax
        The axes to draw on; by default those of a new figure.
    """
    shown = _shown(result, slice(None), output)
    order = np.argsort(-np.abs(shown.values).mean(axis=0), kind="stable")
    top, rest = order[:max_features], order[max_features:]
    names = [shortened(result.feature_names[j], _LONGEST_NAME) for j in top] + _name_of_rest(rest)
    ax = axes_or_new(ax, figsize=(6.8 + room_for(names), 1.8 + 0.42 * max(len(names), 2)))
    colours = matplotlib_module("colors").LinearSegmentedColormap.from_list(
        "feature value", [_LOW, _MIDDLE, _HIGH]
    )
    kinds = set()
    for line, column in enumerate(top):
        cells = result.data[:, [column]]
        cells = np.ravel(cells.toarray() if is_sparse(cells) else cells)
        kinds |= _draw_feature(ax, line, shown.values[:, column], cells, colours)
    if len(rest):
        _draw_dots(ax, len(top), shown.values[:, rest].sum(axis=1), _rgba(_OTHERS))
    ax.axvline(0, **REFERENCE_LINE)
    _widen_for_texts(ax)
    # The legend gets a band inside the axes, as the place above them is the title's.
    _label_lines(ax, names, headroom=0.3 + 0.05 * len(names))
    gap = "\n" if len(shown.subject) > _LONGEST_VALUE else " "
    ax.set_xlabel(f"SHAP value: change in the{gap}{shown.subject}")
    _explain_colours(ax, kinds, colours)
    return ax


@checked
def waterfall(
    result: Any,
    row: int = 0,
    *,
    output: Any = None,
    max_features: Count = 10,
    ax: Axes | None = None,
) -> Axes:
    """How the features lead from the base value, at the bottom, to one row's prediction.

    Parameters
    ----------
    result
        What ``inspection.shap_values`` returned.
    row
        The position of the row among those that were explained.
    output
        The class, or the position of the target, to show. By default the row's predicted class.
    max_features
        How many features get a bar of their own. The others share one, as their sum.
    ax
        The axes to draw on; by default those of a new figure.
    """
    count = len(_values_of(result))
    row = check_integer("row", row, -count, count - 1) % count
    shown = _shown(result, slice(row, row + 1), output)
    values, base, cells = shown.values[0], float(shown.base[0]), result.data[row : row + 1]
    cells = np.ravel(cells.toarray() if is_sparse(cells) else cells)
    order = np.argsort(-np.abs(values), kind="stable")
    n_named = min(max_features, max(1, np.count_nonzero(values)))
    top, rest = order[:n_named], order[n_named:]
    rest = rest if values[rest].any() else rest[:0]
    names = [
        f"{shortened(result.feature_names[j], _LONGEST_NAME)} = {text}"
        for j, text in zip(top, _texts(cells[top]), strict=True)
    ] + _name_of_rest(rest)
    steps = np.append(values[top], [values[rest].sum()] if len(rest) else [])
    ends = base + np.cumsum(steps[::-1])[::-1]
    starts, lines = ends - steps, np.arange(1, len(steps) + 1)

    ax = axes_or_new(ax, figsize=(6.2 + room_for(names), 1.9 + 0.36 * len(names)))
    ax.use_sticky_edges = False
    ax.barh(lines, steps, 0.66, starts, color=np.where(steps > 0, _HIGH, _LOW).tolist(), zorder=2)
    # The first line is the prediction's and the last the base value's.
    joints, above = np.append(ends, [base]), np.arange(len(steps) + 1)
    ax.vlines(joints, above, above + 1, color="0.5", linewidth=0.8, zorder=1)
    ax.plot([ends[0], base], [0, len(steps) + 1], "o", color="black", markersize=5)
    size = float(np.abs(steps).max())
    for line, step, right in zip(lines.tolist(), steps, np.maximum(starts, ends), strict=True):
        text = _number(step, size, "+")
        _write(ax, text, right, line, 1, color=_HIGH if step > 0 else _LOW, fontsize="small")
    low, high = joints.min(), joints.max()
    span = (high - low) or abs(base) or 1
    ax.set_xlim(low - 0.04 * span, high + 0.18 * span)
    first, last = f"Prediction: {_number(ends[0], size)}", f"Base value: {_number(base, size)}"
    _label_lines(ax, [first, *names, last])
    for label in ax.get_yticklabels()[:: len(names) + 1]:
        label.set_fontweight("bold")
    ax.set_xlabel(shown.subject[:1].upper() + shown.subject[1:])
    return ax


def _values_of(result: Any) -> Array:
    if not all(hasattr(result, name) for name in ("values", "base_values", "units")):
        raise TypeError(
            f"result must be what inspection.shap_values returns, got {type(result).__name__}."
        )
    return np.asarray(result.values)


def _shown(result: Any, rows: slice, output: Any) -> _Shown:
    values, base, names = _values_of(result)[rows], result.base_values[rows], result.output_names
    if values.ndim == 2:
        values, base = values[:, :, np.newaxis], base[:, np.newaxis]
    choices = list(range(values.shape[2])) if names is None else names
    if output is not None and output not in choices:
        raise ValueError(f"output must be one of {listing(choices)}, got {output!r}.")
    if output is None and names is None and len(choices) > 1:
        raise ValueError(f"There are several outputs. Pass one of {listing(choices)} as output.")
    if output is None:
        chosen = (base + values.sum(axis=1)).argmax(axis=1)
    else:
        chosen = np.full(len(values), choices.index(output))
    subject = "prediction" if result.units == "target" else result.units
    if (chosen != chosen[0]).any():
        subject += " of each row's predicted class"
    elif names is not None:
        subject += f" of class {literal(shortened(names[chosen[0]], _LONGEST_NAME))}"
    elif len(choices) > 1:
        subject += f" for output {chosen[0]}"
    if result.method != "exact":
        subject += f" ({result.method})"
    each = np.arange(len(values))
    return _Shown(values[each, :, chosen], base[each, chosen], subject)


def _name_of_rest(rest: Array) -> list[str]:
    return [f"{len(rest):,} other feature{'s' * (len(rest) > 1)}"] if len(rest) else []


def _number(value: float, size: float, sign: str = "-") -> str:
    """With the decimals that give ``size`` three digits."""
    if not 1e-4 <= size < 1e12:
        return f"{value:{sign}.4g}"
    return f"{value:{sign},.{max(0, 2 - int(np.floor(np.log10(size))))}f}"


def _texts(cells: Array) -> list[str]:
    def text(cell: Any) -> str:
        if isinstance(cell, float | np.floating):
            return f"{cell:.0f}" if 1e3 <= abs(float(cell)) < 1e12 else f"{cell:.4g}"
        if isinstance(cell, datetime):
            return f"{cell:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
        return shortened(cell, _LONGEST_VALUE)

    pairs = zip(cells, are_missing(cells), strict=True)
    return ["missing" if is_missing else text(cell) for cell, is_missing in pairs]


def _label_lines(ax: Axes, names: list[str], headroom: float = 0) -> None:
    ax.set_yticks(range(len(names)), list(map(literal, names)))
    ax.set_ylim(len(names) - 0.4, -0.6 - headroom)
    short_ticks(ax)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)


def _write(ax: Axes, text: str, x: float, y: float, side: int, **style: Any) -> None:
    """Beside a point: to its right if ``side`` is 1, to its left if -1."""
    place: dict[str, Any] = {"ha": "left" if side > 0 else "right", "va": "center"}
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.8}
    offset: dict[str, Any] = {"xytext": (5 * side, 0), "textcoords": "offset points"}
    ax.annotate(literal(text), (x, y), bbox=backing, **offset, **place, **style)


def _rgba(colour: str) -> Array:
    return np.array(matplotlib_module("colors").to_rgba(colour))


def _draw_feature(ax: Axes, line: int, values: Array, cells: Array, colours: Any) -> set[str]:
    """Returns the kinds of dot that it drew."""
    is_known = ~are_missing(cells)
    known, paint = cells[is_known], np.tile(_rgba(_MISSING), (len(cells), 1))
    kinds = set() if is_known.all() else {"missing"}
    types = set(map(type, known)) if known.dtype == object else {known.dtype.type}
    is_number = all(issubclass(kind, Real | np.bool_) for kind in types)
    if len(known) and (is_number or all(hasattr(kind, "__sub__") for kind in types)):
        kinds.add("number")
        paint[is_known] = colours(_ranks(known.astype(float) if is_number else known))
    elif len(known):
        kinds.add("category")
        paint[is_known] = _rgba(_CATEGORY)
        _name_extremes(ax, line, values, known, is_known)
    _draw_dots(ax, line, values, paint)
    return kinds


def _ranks(cells: Array) -> Array:
    """From 0 for the least value to 1 for the greatest."""
    _, places, counts = np.unique(cells, return_inverse=True, return_counts=True)
    middles = np.cumsum(counts) - counts / 2
    if len(counts) == 1:
        return np.full(len(cells), 0.5)
    return np.asarray((middles - middles[0]) / (middles[-1] - middles[0]))[places]


def _name_extremes(ax: Axes, line: int, values: Array, known: Array, is_known: Array) -> None:
    labels, places, counts = np.unique(known.astype(str), return_inverse=True, return_counts=True)
    means = np.bincount(places, values[is_known]) / counts
    if (is_common := counts >= _LEAST_NAMED_SHARE * len(known)).sum() > 1:
        labels, means = labels[is_common], means[is_common]
    if means.min() < means.max():
        for index, x, side in (means.argmin(), values.min(), -1), (means.argmax(), values.max(), 1):
            text = shortened(labels[index], _LONGEST_VALUE)
            _write(ax, text, x, line, side, color=_CATEGORY, fontsize="x-small")


def _widen_for_texts(ax: Axes) -> None:
    """So that the names of categories stay clear of those of the features."""
    low, high = ax.get_xlim()
    texts: list[Any] = list(ax.texts)
    # The layout may yet narrow the axes. A second pass makes up for what the first has squeezed.
    width = 0.7 * ax.bbox.width * 72 / ax.figure.dpi
    for text in texts * 2:
        share = min(0.35, (8 + 0.55 * text.get_fontsize() * len(text.get_text())) / width)
        if text.get_horizontalalignment() == "right":
            low = min(low, (text.xy[0] - share * high) / (1 - share))
        else:
            high = max(high, (text.xy[0] - share * low) / (1 - share))
    ax.set_xlim(low, high)


def _draw_dots(ax: Axes, line: int, values: Array, paint: Array) -> None:
    """Dots of nearly the same value pile up on both sides of the line."""
    spread = np.linspace(0, len(values) - 1, min(len(values), _MOST_DOTS)).round().astype(np.intp)
    rows = np.random.default_rng(0).permutation(np.argsort(values, kind="stable")[spread])
    x = values[rows]
    bins = np.round((x - x.min()) / (np.ptp(x) or 1) * _N_BINS)
    order, heights = np.argsort(bins, kind="stable"), np.empty(len(x))
    heights[order] = np.arange(len(x)) - np.searchsorted(bins[order], bins[order])
    offsets = np.ceil(heights / 2) * np.where(heights % 2, 1, -1)
    y = line + 0.38 * offsets / max(offsets.max(), 4)
    colours = np.broadcast_to(paint, (len(values), 4))[rows]
    ax.scatter(x, y, s=9, c=colours, linewidths=0, zorder=2, rasterized=len(x) > 500)


def _explain_colours(ax: Axes, kinds: set[str], colours: Any) -> None:
    dot = matplotlib_module("lines").Line2D
    entries = [
        ("number", "low value", colours(0.0)),
        ("number", "high value", colours(1.0)),
        ("category", "category", _CATEGORY),
        ("missing", "missing", _MISSING),
    ]
    handles = [
        dot([], [], marker="o", linestyle="", color=colour, label=label)
        for kind, label, colour in entries
        if kind in kinds
    ]
    place: dict[str, Any] = {"loc": "upper center", "borderaxespad": 0, "ncols": 4}
    gaps: dict[str, Any] = {"handlelength": 1, "handletextpad": 0.2, "columnspacing": 1}
    ax.legend(handles=handles, fontsize="small", edgecolor="none", framealpha=1, **place, **gaps)
