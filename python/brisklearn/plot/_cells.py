"""The cells of a confusion matrix, and the names of its classes."""

from collections import Counter
from typing import Any

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes

# Beyond this many classes, a number in every cell hides the few that matter.
MOST_ANNOTATED = 20
_MOST_NAMED = 120
_MOST_NUMBERS = 2000
_LONGEST_NAME = 40
# In points.
_CELL, _SMALLEST_TYPE, _LARGEST_TYPE = 11.5, 4.5, 9.0
_LETTER_WIDTH = 0.58  # as a share of the size of the type
_CELLS_BETWEEN_LINES = 5


def draw_few(ax: Axes | None, matrix: Array, names: list[Any], shares: bool) -> Axes:
    side = min(9.0, max(4.5, 2 + 0.4 * len(names))) + max(0, _canvas.room_for(names) - 1)
    ax = _canvas.axes_or_new(ax, figsize=(side + 0.5, side))
    ax.imshow(matrix, cmap="Blues", vmin=0, vmax=matrix.max() or 1, interpolation="nearest")
    size = "medium" if len(matrix) <= 6 else "small"
    for (row, column), value in np.ndenumerate(matrix):
        colour = "white" if value > 0.6 * matrix.max() else "black"
        text = _number(value, shares)
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    _canvas.label_ticks(ax.xaxis, names)
    _canvas.label_ticks(ax.yaxis, names)
    return ax


def _number(value: float, shares: bool) -> str:
    if not shares:
        return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    # A rare mistake must not read as none.
    return "0" if value == 0 else "<.01" if value < 0.005 else f"{value:.2f}"


def _shortened(names: list[Any]) -> list[str]:
    """Without the middle of long ones, unless that is what tells them apart."""
    whole = [" ".join(str(name).split()) for name in names]
    short = [_canvas.shortened(name, _LONGEST_NAME) for name in whole]
    counts = Counter(short)
    return [each if counts[each] == 1 else name for each, name in zip(short, whole, strict=True)]


def draw_many(ax: Axes | None, matrix: Array, names: list[Any], shares: bool) -> Axes:
    n_classes, names = len(matrix), _shortened(names)
    letters = min(3 * _LONGEST_NAME, max(map(len, names))) * _LETTER_WIDTH
    if is_new := ax is None:
        cell = max(_CELL, 430 / n_classes) if n_classes <= _MOST_NAMED else 650 / n_classes
        side = (n_classes * cell + letters * _LARGEST_TYPE) / 72 + 0.5
        ax = _canvas.axes_or_new(None, figsize=(side + 1, side))
    ax = _canvas.axes_or_new(ax)
    if not is_new:
        # The names, whose type is about as high as a cell, take their share of the room.
        cell = 0.9 * min(ax.bbox.size) * 72 / ax.figure.dpi / (n_classes + 0.6 * letters)
    is_right = np.eye(n_classes, dtype=bool)
    # The scales stand beside the matrix itself, however the layout sizes that.
    kinds = ((is_right, "Blues", "Correct", 0.53), (~is_right, "Reds", "Mistakes", 0.02))
    for is_kind, colours, title, bottom in kinds:
        cells = np.ma.masked_where(~is_kind | (matrix == 0), matrix)
        image = _draw_cells(ax, cells, colours)
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, bottom, 0.02, 0.45)), label=title)
        if matrix.dtype.kind in "iu":
            _canvas.whole_ticks(bar.ax.yaxis, nbins=6)
        if cell >= 2 * _SMALLEST_TYPE and np.count_nonzero(matrix) <= _MOST_NUMBERS:
            _write_filled_cells(ax, cells, shares, min(_LARGEST_TYPE, 0.55 * cell), cell)
    size = float(np.clip(0.75 * cell, _SMALLEST_TYPE, _LARGEST_TYPE))
    if n_classes <= _MOST_NAMED and cell >= _SMALLEST_TYPE:
        most = n_classes
    else:
        size = 7.0
        most = int(np.clip(n_classes * cell / (1.3 * size), 2, 30))
    for axis in (ax.xaxis, ax.yaxis):
        _canvas.label_ticks(axis, names, most)
    ax.tick_params(labelsize=size, length=2, pad=2)
    for label in ax.get_xticklabels():
        label.set(rotation=90, ha="right", va="center", rotation_mode="anchor")
    if most == n_classes:
        # They lead the eye from a cell to its two names.
        places = np.arange(_CELLS_BETWEEN_LINES, n_classes, _CELLS_BETWEEN_LINES) - 0.5
        for draw in (ax.hlines, ax.vlines):
            draw(places, -0.5, n_classes - 0.5, colors="0.5", alpha=0.35, linewidths=0.5)
    return ax


def _draw_cells(ax: Axes, cells: Any, colours: str) -> Any:
    """The palest colours are left out, so that a single sample shows against the blank cells."""
    strong = _canvas.matplotlib_module("pyplot").colormaps[colours](np.linspace(0.2, 1, 256))
    scale = _canvas.matplotlib_module("colors").ListedColormap(strong)
    return ax.imshow(
        cells, cmap=scale, vmin=0, vmax=cells.filled(0).max() or 1, interpolation="none"
    )


def _write_filled_cells(ax: Axes, cells: Any, shares: bool, size: float, room: float) -> None:
    dark = 0.5 * cells.filled(0).max()
    style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
    for row, column in np.argwhere(~np.ma.getmaskarray(cells)):
        value = cells.data[row, column]
        text = _number(value, shares).removeprefix("0").replace("1.00", "1")
        fitting = min(size, room / (0.66 * (len(text) - 0.5 * text.count("."))))
        if fitting >= _SMALLEST_TYPE:
            colour = "white" if value > dark else "black"
            ax.text(column, row, text, color=colour, fontsize=fitting, **style)
