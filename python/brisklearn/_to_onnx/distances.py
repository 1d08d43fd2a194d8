"""Distances to fixed points, and k-means."""

from typing import Any

import numpy as np

from brisklearn import cluster
from brisklearn._runtime.types import Array
from brisklearn._to_onnx.columns import Columns, finite_matrix
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.outputs import Output, Outputs


def squared_distances(graph: Graph, rows: str, points: Array) -> str:
    """From differences, which no offset can spoil."""

    def squares(row: str) -> str:
        return graph.reduce("SumSquare", graph.add("Sub", points, row), keeps=False)

    return graph.by_row(rows, (points.shape[1], len(points)), squares)


def _directions(graph: Graph, rows: str) -> str:
    rows = graph.add("Div", rows, graph.reduce("Max", graph.add("Abs", rows)))
    rows = graph.add("Div", rows, graph.add("Sqrt", graph.reduce("SumSquare", rows)))
    return graph.finite(rows, "A row of zeros has no cosine distance")


def _k_means(graph: Graph, model: Any, columns: Columns) -> Outputs:
    rows, centres = finite_matrix(graph, columns, model), model._centres()
    if model._is_spherical:
        squares = squared_distances(graph, _directions(graph, rows), centres)
        distances = graph.apply("Div", squares, 2)
    else:
        squares = squared_distances(graph, rows, centres)
        distances = graph.add("Sqrt", squares)
    return {
        "label": Output(graph.add("ArgMin", squares, axis=1, keepdims=0), None, np.int64),
        "distances": Output(distances, len(centres)),
    }


CONVERTERS = {cluster.KMeans: _k_means, cluster.MiniBatchKMeans: _k_means}
