"""Class probabilities from those of pairs, by the very steps of cpp/svm/probabilities.cpp.

That search stops early, so solving its problem exactly would give other probabilities.
"""

import numpy as np
from onnx import ValueInfoProto

from brisklearn._to_onnx.graph import Graph, described

_LEAST_CHANCE, _TOLERANCE = 1e-7, 0.005


def coupled(graph: Graph, wins: str, k: int) -> str:
    """``wins`` has a column for each pair of the k classes: the chance of its first."""
    Q, diagonal = _quadratic_form(graph, wins, k)

    def sweep(_number: str, _goes_on: str, p: str) -> list[ValueInfoProto]:
        slopes = graph.reduce("Sum", graph.add("Mul", Q, graph.as_column(p)), 2, keeps=False)
        form = graph.reduce("Sum", graph.add("Mul", slopes, p))
        unevenness = graph.reduce("Max", graph.add("Abs", graph.add("Sub", slopes, form)))
        is_open = graph.add("GreaterOrEqual", unevenness, _TOLERANCE / k)
        total, changes = graph.constant(1.0), []
        for i in range(k):
            slope, curvature = graph.take(slopes, [i]), graph.take(diagonal, [i])
            shortfall = graph.add("Sub", graph.add("Div", form, total), slope)
            change = graph.add("Div", shortfall, curvature)
            growth = graph.add("Mul", change, graph.add("Sum", slope, slope, shortfall))
            form, total = graph.add("Add", form, growth), graph.add("Add", total, change)
            slopes = graph.add("Add", slopes, graph.add("Mul", change, graph.take(Q, i)))
            changes.append(change)
        moved = graph.add("Div", graph.add("Add", p, graph.join(changes)), total)
        n_open = graph.add("ReduceSum", graph.cast(is_open), keepdims=0)
        return [
            described(graph.add("Greater", n_open, 0.0), bool, []),
            described(graph.add("Where", is_open, moved, p), np.float64, [None, k]),
        ]

    body = graph.body([(np.int64, []), (bool, []), (np.float64, [None, k])], sweep)
    start = graph.add("Expand", 1 / k, graph.add("Shape", diagonal))
    return graph.add("Loop", np.array(max(100, k)), np.array(True), start, body=body)


def _quadratic_form(graph: Graph, wins: str, k: int) -> tuple[str, str]:
    """Each row's k by k matrix, and its diagonal."""
    wins = graph.clipped(wins, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    first, second = np.triu_indices(k, 1)
    places = np.zeros((k, k), np.int64)
    places[first, second] = np.arange(len(first))
    places[second, first] = np.arange(len(first)) + len(first)
    both = graph.join([wins, graph.add("Sub", 1.0, wins)])
    is_own = np.eye(k, dtype=bool)
    losses = graph.add("Where", is_own, 0.0, graph.take(both, places.T))
    diagonal = graph.reduce("SumSquare", losses, 2, keeps=False)
    elsewhere = graph.add("Neg", graph.add("Mul", graph.take(both, places), losses))
    return graph.add("Where", is_own, graph.as_column(diagonal), elsewhere), diagonal
