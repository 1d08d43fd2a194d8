"""What all plots share: their axes, the import of matplotlib, colours, and literal text."""

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from brisklearn._runtime.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # For checks of arguments, which must not import matplotlib.

# The style of lines that show what chance or a trivial model would reach.
REFERENCE_LINE: dict[str, Any] = {"color": "0.5", "linestyle": "--", "linewidth": 1, "zorder": 1}


def matplotlib_module(name: str) -> Any:
    try:
        return importlib.import_module(f"matplotlib.{name}")
    except ModuleNotFoundError as error:
        raise ImportError(
            "Plots need matplotlib, of the extra [plot]: pip install matplotlib"
        ) from error


def axes_or_new(ax: Axes | None, **figure_options: Any) -> Axes:
    """``ax``, or the axes of a new figure. Call it after the checks, so errors leave no figure."""
    if ax is None:
        ax = matplotlib_module("pyplot").subplots(layout="constrained", **figure_options)[1]
    if not isinstance(ax, matplotlib_module("axes").Axes):
        raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}.")
    return ax  # type: ignore[no-any-return]


def literal(value: object) -> str:
    """A user's text, escaped so that matplotlib does not read ``$...$`` as mathematics."""
    return str(value).replace("$", r"\$")


def shortened(name: object, most: int = 40) -> str:
    """On one line, and cut in the middle, since long names tend to differ at their ends."""
    text, half = " ".join(str(name).split()), most // 2
    return text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}"


def legend_label(value: object) -> str:
    """``literal``, kept in the legend even if it starts with an underscore or is empty."""
    text = literal(value)
    return f"\N{ZERO WIDTH SPACE}{text}" if text[:1] in ("", "_") else text


def label_ticks(axis: Any, labels: Iterable[object], most: int = 30) -> None:
    """Name the positions 0, 1, ... of an axis, or evenly spaced ones if there are too many."""
    names = [literal(label) for label in labels]
    step = -(-len(names) // most)
    slanted = axis.axis_name == "x" and max(map(len, names)) * len(names[::step]) > 45
    style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(range(0, len(names), step), names[::step], **style)


def short_ticks(ax: Axes) -> None:
    """Few numbers along the bottom, with 50k for 50,000, so that they fit narrow axes."""
    low, high = ax.get_xlim()
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 2.5, 5, 10])
    # Values that differ only in their last digits need matplotlib's offset.
    if max(1e4, 0.01 * abs(high)) <= high - low < 1e9:
        ax.xaxis.set_major_formatter(matplotlib_module("ticker").EngFormatter(sep=""))


def whole_ticks(axis: Any, **options: Any) -> None:
    axis.set_major_locator(matplotlib_module("ticker").MaxNLocator(integer=True, **options))


def class_colours(count: int) -> Array:
    """A distinct RGBA colour for each of ``count`` classes, the same in every plot."""
    colormaps = matplotlib_module("pyplot").colormaps
    if count > 20:
        return np.asarray(colormaps["turbo"](np.linspace(0.05, 0.95, count)))
    # The ten strong colours come first, then their pale twins.
    return np.asarray(colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)][:count]))


def paled(colours: Array, strength: Any) -> Array:
    """RGB colours mixed with white, from white at a ``strength`` of 0 to themselves at 1."""
    return np.asarray(1 - strength * (1 - colours[..., :3]))


def room_for(names: Iterable[object]) -> float:
    """About how many inches the longest of these labels takes, up to a page's width."""
    return min(12, 0.085 * max(len(str(name)) for name in names))
