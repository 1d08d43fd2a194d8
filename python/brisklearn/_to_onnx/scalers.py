"""The scalers. They take the model's own steps, so that trees behind them get the same bits."""

from typing import Any

import numpy as np

from brisklearn import preprocessing
from brisklearn._numeric.columnwise import zero_within
from brisklearn._to_onnx.columns import Columns, are_single, computed, matrix_of
from brisklearn._to_onnx.graph import Graph

_OPERATORS = {np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div"}
_INVERSES = {np.add: "Sub", np.subtract: "Add", np.multiply: "Div", np.divide: "Mul"}


def _scaler(graph: Graph, model: Any, columns: Columns) -> Columns:
    x = matrix_of(graph, columns)
    for step, operand in model._steps():
        if step is zero_within:
            x = graph.zeroed_within(x, operand)
        else:
            x = graph.apply(_OPERATORS[step], x, operand)
    if getattr(model, "clip", False):
        x = graph.clipped(x, *model._ends)
    return computed(graph, x, len(columns), single=are_single(columns))


def undone(graph: Graph, model: Any, x: str) -> str:
    """``inverse_transform``."""
    for step, operand in reversed(model._steps()):
        if step in _INVERSES:
            x = graph.apply(_INVERSES[step], x, operand)
    return x


CONVERTERS = {preprocessing.StandardScaler: _scaler, preprocessing.MinMaxScaler: _scaler}
