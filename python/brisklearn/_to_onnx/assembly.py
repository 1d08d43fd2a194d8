"""A whole ONNX model: its inputs, the converters' nodes, and its outputs."""

import json
from typing import Any

import numpy as np
from onnx import ModelProto, helper

from brisklearn._input.features import check_column_count, input_names, matched
from brisklearn._input.frames import read_frame
from brisklearn._input.stored_columns import as_vector
from brisklearn._runtime.config import __version__
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Data
from brisklearn._to_onnx.columns import Kind, columns_of, matrix_of
from brisklearn._to_onnx.conversion import convert, converter_of, first_readers, refusal
from brisklearn._to_onnx.graph import IR_VERSION, OPSETS, Graph, described
from brisklearn._to_onnx.inputs import ROWS, ColumnInputs, MatrixInput, NoMatrix, WrongGuess
from brisklearn._to_onnx.outputs import Output, Outputs
from brisklearn._to_onnx.refusal import Obstacle

_KINDS: dict[str, Kind] = {"text": "text", "time": "times", "day": "times"}


def assemble(model: Any, X: Data) -> ModelProto:
    converter_of(model)  # First, so that nobody fits a model only to have its class refused.
    check_fitted(model)
    readers = first_readers(model)
    if not hasattr(first := readers[-1], "n_features_in_"):
        convert(Graph(()), model, [])  # It refuses the part that took no table, with its place.
        raise refusal(model, "it has no record of its columns")
    names = input_names(first).tolist()
    singles = set() if X is None else _float32_positions(first, X)
    if not hasattr(first, "feature_names_in_") and len(singles) in (0, len(names)):
        try:
            graph = Graph(())
            return _written(graph, model, MatrixInput(graph, len(names), bool(singles)), names)
        except NoMatrix:
            pass
    kinds = _recorded_kinds(readers)
    while True:
        try:
            graph = Graph(set(names))
            return _written(graph, model, ColumnInputs(graph, names, singles, kinds), names)
        except WrongGuess as wrong:
            position, kind = wrong.args
            kinds[position] = kind


def _float32_positions(reader: Any, X: Any) -> set[int]:
    frame = read_frame(X)
    if frame is None:
        if len(getattr(X, "shape", ())) != 2:
            raise TypeError(f"X must be a DataFrame or a 2-D array of rows, got {X!r:.60}.")
        check_column_count(reader, X.shape[1])
        return set(range(X.shape[1]) if X.dtype == np.float32 else ())
    frame = read_frame(matched(reader, frame))
    assert frame is not None
    check_column_count(reader, frame.shape[1])
    vectors = enumerate(map(as_vector, frame.stored()))
    return {index for index, each in vectors if each is not None and each.dtype == np.float32}


def _recorded_kinds(readers: list[Any]) -> dict[int, Kind]:
    """Of the columns that a wrapper noted as text or as times, in case no step tells."""
    for reader in readers:
        if (layout := vars(reader).get("_layout")) is not None:
            kinds = (layout.kinds.get(str(label), "") for label in layout.labels)
            return {index: _KINDS[kind] for index, kind in enumerate(kinds) if kind in _KINDS}
    return {}


def _outputs(graph: Graph, model: Any, inputs: MatrixInput | ColumnInputs, width: int) -> Outputs:
    result = convert(graph, model, columns_of(inputs, width))
    if isinstance(result, dict):
        if "probabilities" in result:
            result.pop("scores", None)
        return result
    if not result:
        raise refusal(model, "its output has no columns")
    try:
        return {"transformed": Output(matrix_of(graph, result), len(result))}
    except Obstacle as obstacle:
        raise refusal(model, obstacle) from None


def _written(
    graph: Graph, model: Any, inputs: MatrixInput | ColumnInputs, names: list[str]
) -> ModelProto:
    outputs = []
    for name, (tensor, width, dtype) in _outputs(graph, model, inputs, len(names)).items():
        while name in names:  # Inputs and outputs share one set of names.
            name += "_"
        graph.nodes.append(helper.make_node("Identity", [tensor], [name]))
        outputs.append(described(name, dtype, [ROWS] if width is None else [ROWS, width]))
    graph.prune({output.name for output in outputs})
    title = type(model).__name__
    whole = helper.make_model(
        helper.make_graph(graph.nodes, title, inputs.described(), outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="brisklearn",
        producer_version=__version__,
    )
    if len(outputs) > 1 and (classes := getattr(model, "classes_", None)) is not None:
        helper.set_model_props(whole, {"classes": json.dumps(classes.tolist())})
    return whole
