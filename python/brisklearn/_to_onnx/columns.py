"""The columns that pass from step to step.

Few models record whether a column held text, so a column is only written into the graph when a
step asks for it, as numbers or as categories.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from brisklearn._input.column import with_plain_ends
from brisklearn._input.table import Schema
from brisklearn._runtime.types import Array
from brisklearn._to_onnx.graph import ML, Graph
from brisklearn._to_onnx.refusal import Obstacle

Kind = Literal["numbers", "text", "times"]
# ONNX has no null. This is what onnxruntime makes of the NaN in a column of pandas.
TEXT_GAP = "nan"


@dataclass(frozen=True)
class Lookup:
    """The integer that each value of a column becomes."""

    known: dict[Any, int]  # Times are in seconds.
    for_gap: int
    for_unseen: int
    kind: Kind  # If nothing is known, only a guess.
    markers: tuple[Any, ...] = ()  # Values that count as gaps.


class Source(Protocol):
    def title(self, index: int) -> str: ...

    def is_single(self, index: int) -> bool:
        """Whether the model would get the column as float32."""

    def matrix(self, indices: list[int], kind: Kind) -> str:
        """These columns as float64, with NaN for gaps. Times are in seconds."""

    def codes(self, index: int, lookup: Lookup) -> str:
        """A vector of int64."""


class Column(NamedTuple):
    source: Source
    place: int

    @property
    def title(self) -> str:
        return self.source.title(self.place)

    def codes(self, lookup: Lookup) -> str:
        return self.source.codes(self.place, lookup)


Columns = list[Column]


def columns_of(source: Source, width: int) -> Columns:
    return [Column(source, place) for place in range(width)]


def are_single(columns: Iterable[Column]) -> bool:
    return all(source.is_single(place) for source, place in columns)


def matrix_of(graph: Graph, columns: Sequence[Column], kind: Kind = "numbers") -> str:
    runs = groupby(columns, lambda column: column.source)
    return graph.join([source.matrix([each.place for each in run], kind) for source, run in runs])


def finite_matrix(graph: Graph, columns: Sequence[Column], model: Any) -> str:
    """For a model that refuses gaps, and whose graph must not make up a label for them."""
    fault = f"{type(model).__name__} takes no missing or infinite values"
    return graph.finite(matrix_of(graph, columns), fault)


@dataclass(eq=False)
class Computed:
    """A matrix that is in the graph."""

    graph: Graph
    tensor: str
    width: int
    single: bool = False

    def title(self, index: int) -> str:
        return "a computed column"

    def is_single(self, index: int) -> bool:
        return self.single

    def matrix(self, indices: list[int], kind: Kind) -> str:
        is_whole = len(indices) == self.width and indices == list(range(self.width))
        return self.tensor if is_whole else self.graph.take(self.tensor, indices)

    def codes(self, index: int, lookup: Lookup) -> str:
        return number_codes(self.graph, self.graph.take(self.tensor, index), lookup, self.single)


def computed(graph: Graph, tensor: str, width: int, *, single: bool = False) -> Columns:
    """With ``single``, of a step whose result is float32."""
    return columns_of(Computed(graph, graph.rounded(tensor, single), width, single), width)


def lookup_for(column: Column, categories: Array, codes: Any, gap: int, unseen: int) -> Lookup:
    """The look-up that gives each of the fitted categories its code."""
    kind: Kind = "numbers"
    if categories.dtype.kind in "Mm":
        rounded = categories.astype(f"{categories.dtype.kind}8[us]")
        if (rounded != categories).any():
            raise Obstacle(f"the categories of {column.title} are times finer than microseconds")
        kind, categories = "times", rounded.view(np.int64) / 1e6
    values = categories.tolist()
    if categories.dtype.kind in "OU" and (not values or any(isinstance(v, str) for v in values)):
        kind = "text"
    elif any(float(value) != value for value in values):
        raise Obstacle(
            f"the categories of {column.title} are integers that a double cannot hold. "
            "Fit on them as text"
        )
    return Lookup(dict(zip(values, map(int, codes), strict=True)), gap, unseen, kind)


def number_codes(graph: Graph, vector: str, lookup: Lookup, is_single: bool) -> str:
    markers = [each for each in lookup.markers if not isinstance(each, str)]
    markers = np.array(markers, np.float32 if is_single else np.float64).tolist()
    known = {key: code for key, code in lookup.known.items() if not isinstance(key, str)}
    known |= dict.fromkeys([*markers, np.nan], lookup.for_gap)
    return graph.add(
        "LabelEncoder",
        vector,
        domain=ML,
        keys_tensor=np.array(list(known), np.float64),
        values_int64s=np.array(list(known.values())),
        default_int64=lookup.for_unseen,
    )


def text_codes(graph: Graph, vector: str, lookup: Lookup, title: str) -> str:
    known = {str(key): code for key, code in lookup.known.items()}
    if len(known) < len(lookup.known):
        raise Obstacle(f"{title} holds a number and the same number as text. Fit on one of them")
    known = {TEXT_GAP: lookup.for_gap} | _other_spellings(known) | known
    known |= dict.fromkeys(map(str, lookup.markers), lookup.for_gap)
    return graph.add(
        "LabelEncoder",
        vector,
        domain=ML,
        keys_strings=np.array([key.encode() for key in known], object),
        values_int64s=np.array(list(known.values())),
        default_int64=lookup.for_unseen,
    )


def _other_spellings(known: dict[str, int]) -> dict[str, int]:
    """pandas writes the interval (0, 10] as (0.0, 10.0] in a column that has a gap."""
    intervals = [key for key in known if key.startswith(("(", "[")) and ", " in key]
    spellings = {}
    for key, plain in zip(intervals, with_plain_ends(intervals), strict=True):
        ends = plain[1:-1].split(", ")
        ends = [f"{end}.0" if end.lstrip("-").isdigit() else end for end in ends]
        spellings[plain] = spellings[f"{key[0]}{', '.join(ends)}{key[-1]}"] = known[key]
    return spellings


def quantities(graph: Graph, columns: Columns, schemas: Sequence[Schema]) -> Columns:
    """``Schema.code`` for the columns that hold no categories. The others stay as they are."""
    coded = list(columns)
    for index, (column, schema) in enumerate(zip(columns, schemas, strict=True)):
        if schema.kind == "empty":
            # Whatever it holds now counts as a gap.
            codes = graph.as_column(column.codes(Lookup({}, 0, 0, "numbers")))
            (coded[index],) = computed(graph, graph.pick(np.array([np.nan]), codes), 1)
        elif schema.kind in ("date", "duration") and schema.categories is None:
            (coded[index],) = computed(graph, matrix_of(graph, [column], "times"), 1)
    return coded
