"""The automatic models: their views of the table, their members, and the blend."""

from typing import Any

from brisklearn import ensemble
from brisklearn._to_onnx.columns import Columns, matrix_of
from brisklearn._to_onnx.curves import interpolated
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.outputs import Output, Outputs, best_label, class_probabilities, spread
from brisklearn._to_onnx.tree_sums import raw_predictions
from brisklearn._to_onnx.trees import coded_columns
from brisklearn._trees.ensemble import TreeEnsemble


def _with_cycles(graph: Graph, matrix: str, features: Any) -> str:
    if len(features.dates) == 0:
        return matrix
    rests = graph.add("Mod", graph.take(matrix, features.dates), features.periods, fmod=1)
    # Before 1970 the rest is negative.
    raised = graph.add("Add", rests, features.periods)
    return graph.join([matrix, graph.add("Where", graph.add("Less", rests, 0.0), raised, rests)])


def _heights(graph: Graph, matrix: str, curves: Any) -> list[str]:
    """A matrix with the digits of float32, as the members get it; or none, without curves."""
    if len(curves.sources) == 0:
        return []
    x = graph.take(matrix, curves.sources)
    heights = interpolated(graph, x, curves.starts, curves.xs, curves.ys)
    return [graph.rounded(graph.add("Where", graph.add("IsNaN", x), curves.fills, heights))]


def _networks(graph: Graph, member: Any, view: str) -> str:
    outputs = []
    for weights in member.weights:
        x, start = view, 0
        for n_inputs, n_units in zip(member.sizes, member.sizes[1:], strict=False):
            layer = weights[start : start + (n_inputs + 1) * n_units].reshape(-1, n_units)
            x = graph.affine(graph.add("Relu", x) if start else x, layer[:-1], layer[-1])
            start += layer.size
        outputs.append(x)
    return graph.apply("Div", graph.add("Sum", *outputs), len(outputs))


def _trees(graph: Graph, member: Any, view: str) -> str:
    baseline = getattr(member, "baseline", None)
    trees = TreeEnsemble(member.trees, member.trees[0].n_features, baseline, baseline is None)
    raw = raw_predictions(graph, trees, view)
    if baseline is not None or member.floor is None:
        return raw
    logarithms = graph.add("Log", graph.apply("Add", raw, member.floor))
    return graph.affine(logarithms, [[-1], [1]]) if trees.width == 2 else logarithms


def _blend(graph: Graph, model: Any, columns: Columns) -> str:
    features = model._features
    matrix = matrix_of(graph, coded_columns(graph, columns, model._schemas, {}))
    matrix = _with_cycles(graph, matrix, features)
    statistics = _heights(graph, matrix, features.statistics)
    views = {name: _heights(graph, matrix, each) for name, each in features.views.items()}
    numbers = [graph.take(matrix, features.numbers)] if len(features.numbers) else []
    # Zeros for each row, since a blend may have no members.
    terms = [graph.add("Expand", 0.0, graph.add("Shape", graph.take(matrix, [0])))]
    for member, name, share in model._members:
        if not hasattr(member, "trees"):
            scores = _networks(graph, member, graph.join([*views[name], *statistics]))
        else:
            scores = _trees(graph, member, graph.join([*numbers, *views[name], *statistics]))
        terms.append(graph.apply("Mul", scores, share))
    return graph.add("Sum", *terms, model._offset)


def _classifier(graph: Graph, model: Any, columns: Columns) -> Outputs:
    learned = class_probabilities(graph, _blend(graph, model, columns), len(model._offset))
    width = len(model.classes_)
    shares = spread(graph, learned.tensor, model._learned, width)
    label = best_label(graph, model.classes_, shares, width)
    return {"label": label, "probabilities": Output(shares, width)}


def _regressor(graph: Graph, model: Any, columns: Columns) -> Outputs:
    halves = graph.apply("Mul", graph.take(_blend(graph, model, columns), 0), model._unit / 2)
    return {
        "prediction": Output(graph.apply("Mul", graph.apply("Add", halves, model._mean / 2), 2))
    }


CONVERTERS = {ensemble.AutoClassifier: _classifier, ensemble.AutoRegressor: _regressor}
