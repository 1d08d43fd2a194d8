"""Undoing the transform of a ``TransformedTargetRegressor``."""

from collections.abc import Callable
from typing import Any

import numpy as np

from brisklearn import preprocessing
from brisklearn._to_onnx import scalers
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.outputs import Output, Outputs, flat_if_single
from brisklearn._to_onnx.refusal import Obstacle


def _expm1(graph: Graph, x: str) -> str:
    """As tanh(x / 2) * (exp(x) + 1), which keeps the digits of small values."""
    tangents = graph.add("Tanh", graph.apply("Div", x, 2))
    return graph.add("Mul", tangents, graph.apply("Add", graph.add("Exp", x), 1))


def _sinh(graph: Graph, x: str) -> str:
    twice = graph.add("Sub", _expm1(graph, x), _expm1(graph, graph.add("Neg", x)))
    return graph.apply("Div", twice, 2)


_INVERSES: dict[Any, Callable[[Graph, str], str]] = {
    None: lambda graph, x: x,
    np.exp: lambda graph, x: graph.add("Exp", x),
    np.exp2: lambda graph, x: graph.add("Pow", 2.0, x),
    np.expm1: _expm1,
    np.reciprocal: lambda graph, x: graph.add("Reciprocal", x),
    np.sinh: _sinh,
    np.square: lambda graph, x: graph.add("Mul", x, x),
}


def _undone(graph: Graph, transformer: Any, x: str) -> str:
    if type(transformer) in scalers.CONVERTERS:
        return scalers.undone(graph, transformer, x)
    if type(transformer) is preprocessing.FunctionTransformer and not transformer.inv_kw_args:
        for function, write in _INVERSES.items():
            if transformer.inverse_func is function:
                return write(graph, x)
    functions = ", ".join(f"np.{each.__name__}" for each in _INVERSES if each)
    raise Obstacle(
        f"its transform is not undone by {functions}, or brisklearn's StandardScaler or "
        "MinMaxScaler. Export its regressor_, and transform the predictions back yourself"
    )


def in_units_of_y(graph: Graph, model: Any, inner: Outputs) -> Outputs:
    if "prediction" not in inner:
        raise Obstacle(f"its {type(model.regressor_).__name__} is not a regressor")
    values, width, _ = inner["prediction"]
    if width is None:
        values, width = graph.as_column(values), 1
    values = _undone(graph, model.transformer_, values)
    shaped = flat_if_single(graph, values, width) if model._is_flat else Output(values, width)
    return {"prediction": shaped}
