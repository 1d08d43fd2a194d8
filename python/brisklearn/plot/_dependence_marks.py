"""The curves, dots and maps of partial dependence."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._input.gaps import are_missing
from brisklearn._runtime.types import Array
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes, shortened

_MOST_NAMED, _MOST_MARKED, _MOST_ROWS = 10, 20, 40
_FAINT: dict[str, Any] = {"linewidth": 0.6, "alpha": 0.35, "zorder": 1}


@dataclass(frozen=True)
class Grid:
    name: str
    values: Array
    is_categorical: bool

    @property
    def title(self) -> str:
        unit = " (hours)" if self.values.dtype.kind == "m" and not self.is_categorical else ""
        return _canvas.literal(shortened(self.name, 54)) + unit

    @property
    def gaps(self) -> Array:
        is_object = self.values.dtype == object
        return are_missing(self.values) if is_object else np.asarray(self.values != self.values)

    @property
    def labels(self) -> list[str]:
        texts = (f"{v:.10g}" if isinstance(v, float) else shortened(v) for v in self.values)
        return ["(missing)" if gap else text for gap, text in zip(self.gaps, texts, strict=True)]

    def ordered(self) -> tuple[Array, Array]:
        """Of quantities: the places of those that are not missing, from the least, and these."""
        known = np.flatnonzero(~self.gaps)
        known = known[np.argsort(self.values[known], kind="stable")]
        return known, _plottable(self.values[known])


def _plottable(values: Array) -> Array:
    return values / np.timedelta64(1, "h") if values.dtype.kind == "m" else values


def _most_changing(curves: Array) -> Array:
    return np.sort(np.argsort(-np.ptp(curves, axis=1), kind="stable")[:_MOST_NAMED])


def _format(axis: Any, values: Array) -> None:
    if values.dtype.kind == "M":
        dates = _canvas.matplotlib_module("dates")
        axis.set_major_locator(locator := dates.AutoDateLocator(maxticks=8, minticks=3))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif values.dtype.kind in "iu":
        _canvas.whole_ticks(axis, nbins=7, steps=[1, 2, 5, 10])


def _legend_beside(ax: Axes, n_named: int, n_all: int, title: str | None) -> None:
    if n_named < n_all:
        title = f"{title or ''}\nThe {n_named} of {n_all} that change most".strip()
    style: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small"}
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), title=title, **style)


def draw_curves(
    ax: Axes | None,
    grid: Grid,
    curves: Array,
    each: Array | None,
    shows_average: bool,
    names: list[Any],
    measure: str,
    title: str | None = None,
) -> Axes:
    """``curves`` has a row for each of ``names``, or just one, to which ``each`` belongs."""
    named = _most_changing(curves)
    labels = [shortened(names[index]) for index in named]
    extra = 0.6 + 0.85 * _canvas.room_for(labels) if len(curves) > 1 else 0
    ax = _canvas.axes_or_new(ax, figsize=(6.4 + extra, 4.4))
    known, x = grid.ordered()
    marker = "o" if len(x) <= _MOST_MARKED else ""
    if each is not None:
        ax.plot(x, each[:, known].T, color="C0", **_FAINT)[0].set_label("Single rows")
    if len(others := np.delete(curves, named, axis=0)):
        ax.plot(x, others[:, known].T, color="0.5", **_FAINT)
    if len(curves) > 1:
        for index, label, colour in zip(
            named, labels, _canvas.class_colours(len(named)), strict=True
        ):
            label = _canvas.legend_label(label)
            ax.plot(x, curves[index, known], color=colour, label=label, marker=marker, markersize=4)
        _legend_beside(ax, len(named), len(curves), title)
    elif shows_average:
        style: dict[str, Any] = {} if each is None else {"color": "C1", "linewidth": 2.5}
        ax.plot(x, curves[0, known], marker=marker, markersize=4, label="Average", **style)
        if grid.gaps.any():
            ax.axhline(curves[0, grid.gaps.argmax()], label="If missing", **_canvas.REFERENCE_LINE)
        if each is not None or grid.gaps.any():
            ax.legend()
    _format(ax.xaxis, x)
    ax.set(xlabel=grid.title, ylabel=measure)
    return ax


def mark_deciles(ax: Axes, grid: Grid, values: Array) -> None:
    """They show where the data lies, and so where the curve can be trusted."""
    x = grid.ordered()[1]
    if values.dtype.kind in "iufMm" and len(values) and len(x) > _MOST_MARKED:
        deciles = _plottable(np.sort(values)[len(values) * np.arange(1, 10) // 10])
        deciles = deciles[(x[0] <= deciles) & (deciles <= x[-1])]
        ax.vlines(deciles, 0, 0.03, transform=ax.get_xaxis_transform(), color="0.2", linewidth=1)


def _tall_axes(ax: Axes | None, labels: list[str], width: float, margin: float = 1.3) -> Axes:
    height = margin + 0.24 * np.clip(len(labels), 5, _MOST_ROWS)
    return _canvas.axes_or_new(ax, figsize=(width + _canvas.room_for(labels), height))


def draw_categories(
    ax: Axes | None,
    grid: Grid,
    average: Array,
    each: Array | None,
    shows_average: bool,
    names: list[Any],
    measure: str,
) -> Axes:
    """Dots, since bars from 0 would hide the differences; for several outputs, a map."""
    if len(average) > 1:
        named = _most_changing(average)
        title = f"The {len(named)} of {len(average)} outputs that change most"
        outputs = Grid("", np.array(names, object)[named], True)
        ax = _draw_cells(ax, grid, outputs, average[named].T, measure)
        ax.set_xlabel(title if len(named) < len(average) else "")
        return ax
    order, places = np.argsort(-average[0], kind="stable"), np.arange(len(grid.values))
    labels = np.array(grid.labels, object)[order].tolist()
    ax = _tall_axes(ax, labels, 5)
    if each is not None:
        # Each row keeps its height within the bands, so that equal values stay apart.
        heights = places + np.linspace(-0.25, 0.25, len(each))[:, None]
        ax.scatter(each[:, order], heights, s=6, alpha=0.4, linewidths=0, label="Single rows")
    if shows_average:
        style: dict[str, Any] = {} if each is None else {"color": "C1", "markeredgecolor": "black"}
        ax.plot(average[0, order], places, "o", label="Average", **style)
        if each is not None:
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    _canvas.label_ticks(ax.yaxis, labels, _MOST_ROWS)
    ax.grid(axis="y", color="0.92")
    _canvas.short_ticks(ax)
    ax.set(xlabel=measure, ylabel=grid.title, ylim=(len(order) - 0.4, -0.6), axisbelow=True)
    return ax


def _draw_cells(ax: Axes | None, down: Grid, across: Grid, table: Array, measure: str) -> Axes:
    width = 3.5 + 0.25 * np.clip(len(across.values), 8, _MOST_ROWS)
    ax = _tall_axes(ax, down.labels, width, 1.5 + 0.7 * _canvas.room_for(across.labels))
    ax.figure.colorbar(ax.imshow(table, aspect="auto"), ax=ax, label=measure)
    _canvas.label_ticks(ax.xaxis, across.labels, _MOST_ROWS)
    _canvas.label_ticks(ax.yaxis, down.labels, _MOST_ROWS)
    ax.set(xlabel=across.title, ylabel=down.title)
    return ax


def draw_pair(ax: Axes | None, grids: list[Grid], table: Array, measure: str) -> Axes:
    """``table`` has a row for each value of the first grid."""
    first, second = grids
    if first.is_categorical and second.is_categorical:
        return _draw_cells(ax, second, first, table.T, measure)
    if first.is_categorical:
        first, second, table = second, first, table.T
    if second.is_categorical:
        return draw_curves(ax, first, table.T, None, True, second.labels, measure, second.title)
    (columns, x), (rows, y) = first.ordered(), second.ordered()
    if min(len(x), len(y)) < 2:
        return _draw_cells(ax, second, first, table.T, measure)
    ax = _canvas.axes_or_new(ax)
    drawn = ax.pcolormesh(x, y, table[np.ix_(columns, rows)].T, shading="nearest")
    ax.figure.colorbar(drawn, ax=ax, label=measure)
    _format(ax.xaxis, x)
    _format(ax.yaxis, y)
    ax.set(xlabel=first.title, ylabel=second.title)
    return ax
