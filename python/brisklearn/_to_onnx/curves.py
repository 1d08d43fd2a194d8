"""Piecewise linear functions, one for each column of a matrix."""

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.refusal import Obstacle

# A value within this share of a piece from a knot is on the knot. A forest's scores fall on knots
# but for rounding, and there a height of 0, or a tie of two classes, must stay exact.
_AT_KNOT = 1e-9


def interpolated(graph: Graph, x: str, starts: Array, xs: Array, ys: Array) -> str:
    """Column k has the knots from ``starts[k]`` to ``starts[k + 1]``, and is level beyond them."""
    starts = starts.astype(np.int64)
    lasts, following = starts[1:] - 1, np.arange(len(xs)) + 1
    following[lasts] = lasts
    with np.errstate(over="ignore"):
        widths = xs[following] - xs
    if not np.isfinite(widths).all():
        raise Obstacle("the range of a column is wider than any double. Scale it")
    widths[lasts] = 1

    # A binary search, in all cells at once, for the last knot that is not above the value.
    knots, ends = graph.constant(xs), graph.constant(lasts)
    places = graph.add("Expand", starts[:-1], graph.add("Shape", x))
    for power in reversed(range(int(np.diff(starts).max() - 1).bit_length())):
        tried = graph.add("Min", graph.add("Add", places, np.array(2**power, np.int64)), ends)
        is_passed = graph.add("LessOrEqual", graph.add("Gather", knots, tried), x)
        places = graph.add("Where", is_passed, tried, places)

    offsets = graph.add("Sub", x, graph.add("Gather", knots, places))
    shares = graph.add("Div", offsets, graph.pick(widths, places))
    low, high = graph.pick(ys, places), graph.pick(ys[following], places)
    between = graph.add("Add", low, graph.add("Mul", shares, graph.add("Sub", high, low)))
    heights = graph.add("Where", graph.add("Less", shares, _AT_KNOT), low, between)
    return graph.add("Where", graph.add("Greater", shares, 1 - _AT_KNOT), high, heights)
