"""Writing an ONNX graph, node by node."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, ValueInfoProto, helper
from onnx.numpy_helper import from_array

from brisklearn._runtime.types import Array
from brisklearn._to_onnx.refusal import Obstacle

ML = "ai.onnx.ml"
# Those of ONNX 1.15, the first whose LabelEncoder takes doubles. onnxruntime 1.18 loads them.
OPSETS = {"": 18, ML: 4}
IR_VERSION = 9
# Protocol Buffers hold 2 GiB, of which some is left for what ``reserve`` does not count.
_MOST_BYTES = 2**31 - 2**26
_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}


def element_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def described(name: str, dtype: Any, shape: Sequence[int | str | None]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(dtype), shape)


def _attribute(name: str, value: Any) -> AttributeProto:
    """A vector of integers or of bytes becomes a list, without the helper's test of each item."""
    if not isinstance(value, np.ndarray):
        return helper.make_attribute(name, value)
    if value.dtype.kind == "f":
        return helper.make_attribute(name, from_array(value))
    if value.dtype.kind == "O":
        return AttributeProto(name=name, type=AttributeProto.STRINGS, strings=value.tolist())
    return AttributeProto(name=name, type=AttributeProto.INTS, ints=value.astype(np.int64).tolist())


def _read_by(node: NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _read_by(inner)


class Graph:
    """Tensors go by their names. Any other operand is a constant: float64 unless it is an array."""

    def __init__(self, taken: Collection[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (name for number in count() if (name := f"t{number}") not in taken)
        self._n_bytes = 0

    def new_name(self) -> str:
        return next(self._names)

    def reserve(self, n_bytes: int) -> None:
        self.require_room(n_bytes)
        self._n_bytes += n_bytes

    def require_room(self, n_bytes: int) -> None:
        if self._n_bytes + n_bytes > _MOST_BYTES:
            raise Obstacle("it needs more than the 2 GB that an ONNX file holds. Fit a smaller one")

    def constant(self, value: Any) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float64)
        self.reserve(array.nbytes)
        self.constants.append(from_array(array, name := self.new_name()))
        return name

    def add(self, operator: str, *operands: Any, domain: str = "", **attributes: Any) -> str:
        """A node with one output."""
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        output = self.new_name()
        # Nodes need no names, but without them those that onnxruntime 1.21 adds can clash.
        node = helper.make_node(operator, names, [output], output, domain=domain)
        node.attribute.extend(_attribute(*pair) for pair in attributes.items())
        self.nodes.append(node)
        return output

    def prune(self, outputs: set[str]) -> None:
        """Drop what these do not need, such as an inner model's label. Named checks stay."""
        needed, kept = set(outputs), []
        for node in reversed(self.nodes):
            if node.output[0] in needed or node.name != node.output[0]:
                kept.append(node)
                needed.update(_read_by(node))
        self.nodes = kept[::-1]
        self.constants = [each for each in self.constants if each.name in needed]

    def body(
        self, inputs: list[tuple[Any, list[Any]]], write: Callable[..., list[ValueInfoProto]]
    ) -> GraphProto:
        """That of a loop, from its inputs' types and shapes. It can use all earlier tensors."""
        outer, self.nodes = self.nodes, []
        given = [described(self.new_name(), *each) for each in inputs]
        outputs = write(*(each.name for each in given))
        inner, self.nodes = self.nodes, outer
        return helper.make_graph(inner, self.new_name(), given, outputs)

    def by_row(self, x: str, widths: tuple[int, int], write: Callable[[str], str]) -> str:
        """A function from one vector to another, for each row in turn. It needs little memory."""

        def outputs(row: str) -> list[ValueInfoProto]:
            return [described(write(row), np.float64, [widths[1]])]

        body = self.body([(np.float64, [widths[0]])], outputs)
        # onnxruntime cannot scan an empty batch, so there is always one row more.
        padded = self.add("Concat", x, np.zeros((1, widths[0])), axis=0)
        results = self.add("Scan", padded, body=body, num_scan_inputs=1)
        return self.add("Slice", results, np.array([0]), np.array([-1]))

    def apply(self, operator: str, x: str, operand: Any) -> str:
        """Add, Sub, Mul or Div, with a constant."""
        operand, neutral = np.asarray(operand, np.float64), _NEUTRAL[operator]
        if (operand == neutral).all():
            return x
        # onnxruntime drops a node whose one operand is neutral once it is rounded to float32.
        if operand.size == 1 and abs(operand.item() - neutral) < 1e-6:
            if neutral:
                return self.add(operator, self.add(operator, x, operand / 2), 2.0)
            return self.add("Sum", x, operand if operator == "Add" else -operand)
        return self.add(operator, x, operand)

    def cast(self, x: str, dtype: Any = np.float64) -> str:
        return self.add("Cast", x, to=element_type(dtype))

    def rounded(self, x: str, columns: Any = True) -> str:
        """With all columns, or the flagged ones, rounded to float32's digits."""
        if not np.any(columns):
            return x
        narrow = self.cast(self.cast(x, np.float32))
        return narrow if np.all(columns) else self.add("Where", columns, narrow, x)

    def clipped(self, x: str, low: float, high: float) -> str:
        """It keeps NaN, which Clip does not promise."""
        x = self.add("Where", self.add("Less", x, low), low, x)
        return self.add("Where", self.add("Greater", x, high), high, x)

    def zeroed_within(self, x: str, reach: Array) -> str:
        is_near = self.add("LessOrEqual", self.add("Abs", x), reach.astype(np.float64))
        return self.add("Where", is_near, 0.0, x)

    def take(self, x: str, columns: Any) -> str:
        return self.add("Gather", x, np.asarray(columns, np.int64), axis=1)

    def join(self, matrices: Sequence[str]) -> str:
        return matrices[0] if len(matrices) == 1 else self.add("Concat", *matrices, axis=1)

    def as_column(self, vector: str) -> str:
        return self.add("Unsqueeze", vector, np.array([1]))

    def reduce(self, kind: str, x: str, axis: int = 1, *, keeps: bool = True) -> str:
        return self.add(f"Reduce{kind}", x, np.array([axis]), keepdims=int(keeps))

    def affine(self, x: str, weights: Any, biases: Any = 0.0) -> str:
        """By Gemm, since onnxruntime merges a factor beside MatMul into it, as a float32."""
        weights = np.asarray(weights, np.float64)
        return self.add("Gemm", x, weights, np.zeros(weights.shape[1]) + biases)

    def pick(self, table: Array, places: str, fault: str = "") -> str:
        """Rows of a table. A place beyond it is an error, which the runtime calls ``fault``."""
        picked = self.add("Gather", table, places, axis=0)
        if fault:
            self.nodes[-1].name = f"{fault} ({picked})"
        return picked

    def finite(self, x: str, fault: str) -> str:
        """The matrix; or if it holds NaN or infinity, an error when the graph runs."""
        sums = self.reduce("Sum", x)
        is_bad = self.add("IsNaN", self.add("Sub", sums, sums))
        return self.add("Add", x, self.pick(np.zeros(1), self.cast(is_bad, np.int64), fault))
