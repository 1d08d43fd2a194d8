"""The graph's inputs: one matrix, or a vector for each column."""

from collections.abc import Collection
from typing import Any

import numpy as np
from onnx import ValueInfoProto

from brisklearn._to_onnx.columns import TEXT_GAP, Computed, Kind, Lookup, number_codes, text_codes
from brisklearn._to_onnx.graph import Graph, described
from brisklearn._to_onnx.refusal import Obstacle

ROWS = "n_samples"
MATRIX = "X"
_NOT_A_TIME = np.array(np.iinfo(np.int64).min)
_NOTES = {
    "numbers": "Numbers. NaN is missing.",
    "text": f"Text. {TEXT_GAP!r} is missing.",
    "times": "Microseconds, for dates since 1970 in UTC. The least int64 is missing.",
}


class NoMatrix(Exception):
    """A column holds no numbers, so each needs an input of its own."""


class WrongGuess(Exception):
    """A step knows the kind of a column that was empty for an earlier one: (position, kind)."""


class MatrixInput(Computed):
    def __init__(self, graph: Graph, width: int, single: bool) -> None:
        super().__init__(graph, graph.cast(MATRIX) if single else MATRIX, width, single)

    def title(self, index: int) -> str:
        return f"column {index}"

    def matrix(self, indices: list[int], kind: Kind) -> str:
        if kind != "numbers":
            raise NoMatrix
        return super().matrix(indices, kind)

    def codes(self, index: int, lookup: Lookup) -> str:
        if lookup.kind != "numbers":
            raise NoMatrix
        return super().codes(index, lookup)

    def described(self) -> list[ValueInfoProto]:
        return [described(MATRIX, np.float32 if self.single else np.float64, [ROWS, self.width])]


class ColumnInputs:
    """A column becomes an input when it is first read, and takes its type from that reading."""

    def __init__(
        self, graph: Graph, names: list[str], singles: Collection[int], fitted: dict[int, Kind]
    ) -> None:
        self._graph, self._names, self._singles = graph, names, singles
        self._kinds = dict(fitted)
        self._guessed: set[int] = set()
        self._vectors: dict[int, str] = {}

    def title(self, index: int) -> str:
        return f"column {self._names[index]!r}"

    def is_single(self, index: int) -> bool:
        return index in self._singles

    def matrix(self, indices: list[int], kind: Kind) -> str:
        return self._graph.join([self._graph.as_column(self._read(i, kind)) for i in indices])

    def codes(self, index: int, lookup: Lookup) -> str:
        if not lookup.known and index not in self._kinds:
            self._guessed.add(index)
        kind = lookup.kind if lookup.known else self._kinds.get(index, lookup.kind)
        vector = self._read(index, kind)
        if kind == "text":
            return text_codes(self._graph, vector, lookup, self.title(index))
        return number_codes(self._graph, vector, lookup, self.is_single(index))

    def _read(self, index: int, kind: Kind) -> str:
        if not self._names[index]:
            raise Obstacle(f"column {index} has an empty name, which no input can have. Rename it")
        if (held := self._kinds.setdefault(index, kind)) != kind:
            if index in self._guessed:
                raise WrongGuess(index, kind)
            raise Obstacle(
                f"{self.title(index)} holds {held}, and is needed as {kind}. Encode or drop it"
            )
        if index not in self._vectors:
            self._vectors[index] = self._converted(index, kind)
        return self._vectors[index]

    def _converted(self, index: int, kind: Kind) -> str:
        graph, name = self._graph, self._names[index]
        if kind == "times":
            seconds = graph.apply("Div", graph.cast(name), 1e6)
            return graph.add("Where", graph.add("Equal", name, _NOT_A_TIME), np.nan, seconds)
        return graph.cast(name) if kind == "numbers" and self.is_single(index) else name

    def described(self) -> list[ValueInfoProto]:
        inputs = []
        for index in sorted(self._vectors):
            kind, number = self._kinds[index], np.float32 if self.is_single(index) else np.float64
            types: dict[str, Any] = {"numbers": number, "text": object, "times": np.int64}
            inputs.append(described(self._names[index], types[kind], [ROWS]))
            inputs[-1].doc_string = _NOTES[kind]
        return inputs
