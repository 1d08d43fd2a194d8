"""A predictor's outputs, and the links from scores to probabilities."""

from typing import Any, NamedTuple

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.refusal import Obstacle


class Output(NamedTuple):
    tensor: str
    width: int | None = None  # None for a vector
    dtype: Any = np.float64


# With both "probabilities" and "scores", the latter are only for a wrapper to read.
Outputs = dict[str, Output]


def flat_if_single(graph: Graph, matrix: str, width: int) -> Output:
    return Output(graph.take(matrix, 0)) if width == 1 else Output(matrix, width)


def spread(graph: Graph, matrix: str, places: Array, width: int) -> str:
    """The columns at these rising places, with zeros between them."""
    return matrix if len(places) == width else graph.affine(matrix, np.eye(width)[places])


def labels_at(graph: Graph, classes: Array, places: str) -> Output:
    values = classes.tolist()
    if all(isinstance(value, str) for value in values):
        labels = np.array(values, object)
    else:
        labels = classes if classes.dtype.kind in "Mm" else np.array(values)
        if labels.dtype.kind not in "biuf" or labels.tolist() != values:
            raise Obstacle("its classes are neither all text nor all numbers. Fit on them as text")
    return Output(graph.pick(labels, places), None, labels.dtype)


def best_label(
    graph: Graph, classes: Array, scores: str, width: int, test: str = "Greater"
) -> Output:
    """The first class with the highest score. Of two, a lone score is the second's."""
    if width == 1 and len(classes) == 2:
        places = graph.cast(graph.add(test, graph.take(scores, 0), 0.0), np.int64)
    else:
        places = graph.add("ArgMax", scores, axis=1, keepdims=0)
    return labels_at(graph, classes, places)


def sigmoid(graph: Graph, scores: str) -> str:
    """Not by Sigmoid, which onnxruntime works out as 1 - p, so that small values have no digits."""
    return graph.add(
        "Reciprocal", graph.add("Add", graph.add("Exp", graph.add("Neg", scores)), 1.0)
    )


def class_probabilities(graph: Graph, scores: str, width: int) -> Output:
    """From a score for each class or, of two, for the second."""
    if width == 1:
        return Output(sigmoid(graph, graph.join([graph.add("Neg", scores), scores])), 2)
    return Output(graph.add("Softmax", scores, axis=1), width)


def shares_of_sigmoids(graph: Graph, scores: str, width: int) -> Output:
    """Each class's probability against the rest, over their sum; by logarithms, lest all be 0."""
    if width > 1:
        small = graph.add("Exp", graph.add("Neg", graph.add("Abs", scores)))
        excess = graph.add("Log", graph.add("Add", small, 1.0))
        scores = graph.add("Sub", graph.add("Min", scores, 0.0), excess)
    return class_probabilities(graph, scores, width)
