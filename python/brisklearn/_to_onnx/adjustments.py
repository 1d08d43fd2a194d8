"""What wrappers make of an inner model's outputs: calibration, and a threshold."""

from typing import Any

import numpy as np

from brisklearn._to_onnx.curves import interpolated
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.outputs import Output, Outputs, best_label, labels_at, sigmoid, spread
from brisklearn._to_onnx.refusal import Obstacle

_OUTPUT_OF = {"decision_function": "scores", "predict_proba": "probabilities"}
# As in calibration: what stands for an infinite score, and what is added before a logarithm.
_VAST, _FLOOR = 1e300, 1e-12


def _response(outputs: Outputs, method: str) -> Output:
    if (output := outputs.get(_OUTPUT_OF[method])) is None:
        raise Obstacle(f"the {method} of its estimator has no export")
    return output


def _class_scores(graph: Graph, outputs: Outputs, method: str) -> str:
    """A column for each class that the inner model knows."""
    scores, width, _ = _response(outputs, method)
    if width is None:
        second = graph.as_column(scores)
        scores = graph.join([graph.add("Neg", second), second])
    elif width == 2:
        scores = _with_complement(graph, graph.take(scores, [1]))
    return graph.clipped(scores, -_VAST, _VAST)


def _with_complement(graph: Graph, second: str) -> str:
    return graph.join([graph.add("Sub", 1.0, second), second])


def _each_against_the_rest(graph: Graph, scores: str, member: Any) -> str:
    each = member.calibrators
    if member.method == "sigmoid":
        slopes, intercepts = np.array([(one.a_, one.b_) for one in each]).T
        return sigmoid(graph, graph.apply("Sub", graph.apply("Mul", scores, -slopes), intercepts))
    xs, ys = [one.X_thresholds_ for one in each], [one.y_thresholds_ for one in each]
    starts = np.cumsum([0, *map(len, xs)])
    return interpolated(graph, scores, starts, np.concatenate(xs), np.concatenate(ys))


def _calibrated(graph: Graph, member: Any, outputs: Outputs) -> str:
    scores, width = _class_scores(graph, outputs, member.response), len(member.classes)
    if member.method == "temperature":
        if member.response == "predict_proba":
            scores = graph.add("Log", graph.apply("Add", scores, _FLOOR))
        gaps = graph.add("Sub", scores, graph.reduce("Max", scores))
        shares = graph.add("Softmax", graph.apply("Mul", gaps, member.calibrators[0].beta_), axis=1)
        return spread(graph, shares, member.places, width)
    if width == 2:
        second = _each_against_the_rest(graph, graph.take(scores, [1]), member)
        return _with_complement(graph, second)
    shares = spread(graph, _each_against_the_rest(graph, scores, member), member.places, width)
    shares = graph.add("Where", graph.add("Greater", graph.reduce("Max", shares), 0.0), shares, 1.0)
    return graph.add("Div", shares, graph.reduce("Sum", shares))


def calibrated(graph: Graph, model: Any, inner: list[Outputs]) -> Outputs:
    """``inner`` has the outputs of the estimator of each of ``calibrated_classifiers_``."""
    pairs = zip(model.calibrated_classifiers_, inner, strict=True)
    total = graph.add("Sum", *(_calibrated(graph, *pair) for pair in pairs))
    shares, width = graph.apply("Div", total, len(inner)), len(model.classes_)
    label = best_label(graph, model.classes_, shares, width)
    return {"label": label, "probabilities": Output(shares, width)}


def cut_at_threshold(graph: Graph, model: Any, inner: Outputs) -> Outputs:
    scores, width, _ = _response(inner, model._method)
    positive = model.classes_.tolist().index(model._labels.tolist()[1])
    if width is not None:
        scores = graph.take(scores, positive)
    elif positive == 0:
        scores = graph.add("Neg", scores)
    places = graph.cast(graph.add("GreaterOrEqual", scores, model.best_threshold_), np.int64)
    return inner | {"label": labels_at(graph, model._labels, places)}
