"""The encoders of categories and of whole tables."""

from typing import Any

import numpy as np

from brisklearn import preprocessing
from brisklearn._runtime.types import Array
from brisklearn._to_onnx.columns import (
    TEXT_GAP,
    Column,
    Columns,
    Lookup,
    computed,
    lookup_for,
    matrix_of,
    quantities,
)
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.refusal import Obstacle


def _check_gaps_differ(column: Column, lookup: Lookup) -> None:
    if TEXT_GAP in lookup.known:
        raise Obstacle(
            f"{column.title} holds both missing values and the word {TEXT_GAP!r}, which stands for "
            "them in ONNX. Replace that word"
        )


def _encoded(graph: Graph, column: Column, vocabulary: Any, table: Array, is_strict: bool) -> str:
    """A row of the table for each category. Its last is for unknown ones, or they are an error."""
    count, has_gap = len(vocabulary.known), vocabulary.has_gap
    lookup = lookup_for(column, vocabulary.known, range(count), count, count + has_gap)
    if has_gap:
        _check_gaps_differ(column, lookup)
    if is_strict:
        return graph.pick(table[:-1], column.codes(lookup), f"Unknown category in {column.title}")
    return graph.pick(table, column.codes(lookup))


def _ones_at(graph: Graph, slots: str, offered: Array, single: bool = False) -> Columns:
    if len(offered) == 0:
        return []
    ones = graph.cast(graph.add("Equal", graph.as_column(slots), offered))
    return computed(graph, ones, len(offered), single=single)


def _one_hot(graph: Graph, model: Any, columns: Columns) -> Columns:
    outputs: Columns = []
    is_strict, is_single = model.handle_unknown == "error", np.dtype(model.dtype) == np.float32
    tables = [numbers.astype(np.int64) for numbers in model._outputs().numbers]
    for column, vocabulary, table in zip(columns, model._vocabularies, tables, strict=True):
        slots = _encoded(graph, column, vocabulary, table, is_strict)
        outputs += _ones_at(graph, slots, np.unique(table[table >= 0]), is_single)
    return outputs


def _ordinal(graph: Graph, model: Any, columns: Columns) -> Columns:
    is_strict, is_single = model.handle_unknown == "error", np.dtype(model.dtype) == np.float32
    tables = [numbers.astype(np.float64)[:, None] for numbers in model._outputs().numbers]
    parts = zip(columns, model._vocabularies, tables, strict=True)
    codes = [_encoded(graph, *part, is_strict) for part in parts]
    return computed(graph, graph.join(codes), len(codes), single=is_single)


def _target(graph: Graph, model: Any, columns: Columns) -> Columns:
    means, starts, _ = model._prepare()
    tables = [np.vstack([own, means[-1]]) for own in np.split(means[:-1], starts[1:-1])]
    parts = zip(columns, model._vocabularies, tables, strict=True)
    blocks = [_encoded(graph, *part, is_strict=False) for part in parts]
    return computed(graph, graph.join(blocks), len(blocks) * means.shape[1])


def _planned_categories(graph: Graph, column: Column, plan: Any) -> Columns:
    count, width = len(plan.schema.categories), plan.width()
    gap, unseen = width - 1 if plan.flags_gaps else -1, count if plan.has_other else -1
    lookup = lookup_for(column, plan.schema.categories, range(count), gap, unseen)
    if plan.flags_gaps:
        _check_gaps_differ(column, lookup)
    return _ones_at(graph, column.codes(lookup), np.arange(width))


def _waves(graph: Graph, seconds: str, periods: list[float]) -> Columns:
    """The sine and the cosine of each cycle. Some runtimes have Sin for doubles, but not Cos."""
    lengths = np.repeat(np.array(periods, np.float64), 2)
    angles = graph.apply("Mul", graph.add("Mod", seconds, lengths, fmod=1), 2 * np.pi / lengths)
    waves = graph.add("Sin", graph.apply("Add", angles, [0, np.pi / 2] * len(periods)))
    return computed(
        graph, graph.add("Where", graph.add("IsNaN", seconds), 0.0, waves), len(lengths)
    )


def _planned_quantities(graph: Graph, columns: Columns, plans: list[Any]) -> list[Columns]:
    """The outputs of each column, by the steps of cpp/table/table_outputs.cpp."""
    means, origins, units, roundings, singles = (
        np.array([getattr(plan, name) for plan in plans], np.float64)
        for name in ("mean", "origin", "unit", "rounding", "is_single")
    )
    values = matrix_of(graph, columns)
    gaps = graph.add("IsNaN", values)
    filled = graph.add("Where", gaps, means, values)
    halves = graph.apply("Sub", graph.apply("Div", filled, 2), origins / 2)
    if roundings.any():
        halves = graph.zeroed_within(halves, roundings / 2)
    scaled = graph.apply("Mul", graph.apply("Div", halves, units), 2)
    outputs = [[each] for each in computed(graph, graph.rounded(scaled, singles > 0), len(plans))]
    flags = computed(graph, graph.cast(gaps), len(plans))
    for index, (plan, own) in enumerate(zip(plans, outputs, strict=True)):
        if plan.cycles:
            own += _waves(graph, graph.take(values, [index]), plan.periods)
        if plan.flags_gaps:
            own.append(flags[index])
    return outputs


def _table(graph: Graph, model: Any, columns: Columns) -> Columns:
    plans = model._plans
    columns = quantities(graph, columns, [plan.schema for plan in plans])
    places = [index for index, plan in enumerate(plans) if plan.schema.categories is None]
    blocks = {}
    if places:
        found = _planned_quantities(graph, [columns[i] for i in places], [plans[i] for i in places])
        blocks = dict(zip(places, found, strict=True))
    outputs: Columns = []
    for index, (column, plan) in enumerate(zip(columns, plans, strict=True)):
        outputs += blocks.get(index) or _planned_categories(graph, column, plan)
    return outputs


CONVERTERS = {
    preprocessing.OneHotEncoder: _one_hot,
    preprocessing.OrdinalEncoder: _ordinal,
    preprocessing.TargetEncoder: _target,
    preprocessing.TableEncoder: _table,
}
