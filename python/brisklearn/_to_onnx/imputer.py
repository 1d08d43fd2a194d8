"""SimpleImputer. A filled category is no text in the graph: gaps get its code in the next step."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from brisklearn import impute
from brisklearn._input.gaps import is_missing
from brisklearn._to_onnx.columns import (
    Column,
    Columns,
    Kind,
    Lookup,
    are_single,
    matrix_of,
)
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.refusal import Obstacle


@dataclass(eq=False)
class _Imputed:
    graph: Graph
    columns: Columns
    fills: list[Any]
    markers: tuple[Any, ...]
    single: bool

    def title(self, index: int) -> str:
        return self.columns[index].title

    def is_single(self, index: int) -> bool:
        return self.single


class _Filled(_Imputed):
    def matrix(self, indices: list[int], kind: Kind) -> str:
        graph, columns = self.graph, [self.columns[index] for index in indices]
        for index in indices:
            if isinstance(fill := self.fills[index], str):
                raise Obstacle(f"{self.title(index)} is filled with the text {fill!r}. Encode it")
        values = matrix_of(graph, columns, kind)
        gaps = graph.add("IsNaN", values)
        for marker in self.markers:
            if not isinstance(marker, str):
                own = [np.float32(marker) if are_single([each]) else marker for each in columns]
                gaps = graph.add("Or", gaps, graph.add("Equal", values, own))
        return graph.add("Where", gaps, [self.fills[index] for index in indices], values)

    def codes(self, index: int, lookup: Lookup) -> str:
        fill = self.fills[index]
        if is_missing(fill):
            for_gap = lookup.for_gap
        else:
            is_marker = fill in lookup.markers
            for_gap = lookup.for_gap if is_marker else lookup.known.get(fill, lookup.for_unseen)
        # A later imputer's markers are ordinary values here, which get the code of its gaps.
        known = lookup.known | dict.fromkeys(lookup.markers, lookup.for_gap)
        # A word may fill the gaps among numbers, and does not make text of the column.
        others = [value for value in lookup.known if value != fill]
        has_numbers = lookup.kind == "text" and others and str not in map(type, others)
        kind = "numbers" if has_numbers else lookup.kind
        earlier = replace(lookup, known=known, for_gap=for_gap, kind=kind, markers=self.markers)
        return self.columns[index].codes(earlier)


class _Flags(_Imputed):
    def _vector(self, index: int) -> str:
        kind: Kind = "text" if isinstance(self.fills[index], str) else "numbers"
        return self.columns[index].codes(Lookup({}, 1, 0, kind, self.markers))

    def matrix(self, indices: list[int], kind: Kind) -> str:
        graph = self.graph
        return graph.cast(graph.join([graph.as_column(self._vector(i)) for i in indices]))

    def codes(self, index: int, lookup: Lookup) -> str:
        table = np.array([lookup.known.get(flag, lookup.for_unseen) for flag in (0, 1)])
        return self.graph.pick(table, self._vector(index))


def _simple(graph: Graph, model: Any, columns: Columns) -> Columns:
    single, fills = are_single(columns), list(model._fills)
    for index in np.flatnonzero(model._kept):
        if not isinstance(fill := fills[index], (Real, str, np.bool_)):
            raise Obstacle(f"it fills {columns[index].title} with {fill!r}, no number and no text")
        if single and not isinstance(fill, str):
            fills[index] = float(np.float32(fill))
    markers = () if is_missing(model.missing_values) else (model.missing_values,)
    filled, flags = (kind(graph, columns, fills, markers, single) for kind in (_Filled, _Flags))
    return [
        *(Column(filled, index) for index in np.flatnonzero(model._kept).tolist()),
        *(Column(flags, index) for index in np.flatnonzero(model._flagged).tolist()),
    ]


CONVERTERS = {impute.SimpleImputer: _simple}
