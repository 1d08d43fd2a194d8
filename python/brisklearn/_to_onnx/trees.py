"""Trees, forests and boosting."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from brisklearn import ensemble, tree
from brisklearn._input.table import Schema
from brisklearn._runtime.types import Array
from brisklearn._to_onnx.columns import Column, Columns, computed, lookup_for, matrix_of, quantities
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.outputs import (
    Output,
    Outputs,
    best_label,
    class_probabilities,
    flat_if_single,
)
from brisklearn._to_onnx.refusal import Obstacle
from brisklearn._to_onnx.tree_sums import raw_predictions


def _category_rows(graph: Graph, column: Column, categories: Array, table: Array) -> Columns:
    """A row of the table for each category. Its last is for gaps and unseen categories."""
    count = len(categories)
    codes = column.codes(lookup_for(column, categories, range(count), count, count))
    return computed(graph, graph.pick(table.astype(np.float64), codes), table.shape[1])


def coded_columns(
    graph: Graph, columns: Columns, schemas: Sequence[Schema], means: dict[int, Array]
) -> Columns:
    """``coded_matrix``, but with the rows of ``means`` for the categories that have some."""
    coded = quantities(graph, columns, schemas)
    further = {}
    for index, schema in enumerate(schemas):
        if (categories := schema.categories) is not None:
            table = means.get(index, np.append(np.arange(len(categories)), np.nan)[:, None])
            coded[index], *further[index] = _category_rows(graph, columns[index], categories, table)
    return coded + [column for index in means for column in further[index]]


def _coded(graph: Graph, model: Any, columns: Columns) -> str:
    """``model._coded``."""
    means = getattr(model, "_category_means", {})
    coded = coded_columns(graph, columns, model._all_schemas(), means)
    is_single = np.zeros(len(coded), bool)
    if model._float32_columns is not None:
        is_single[: len(columns)][model._float32_columns] = True
    return graph.rounded(matrix_of(graph, coded), is_single)


def _plane_scores(graph: Graph, rows: str, centres: Array, directions: Array) -> str:
    """Of an oblique tree. A gap counts as the centre's value."""

    def scores(row: str) -> str:
        offsets = graph.add("Sub", row, centres)
        offsets = graph.add("Where", graph.add("IsNaN", offsets), 0.0, offsets)
        return graph.reduce("Sum", graph.add("Mul", offsets, directions), keeps=False)

    return graph.by_row(rows, (centres.shape[1], len(centres)), scores)


def _raw(graph: Graph, model: Any, columns: Columns) -> tuple[str, int]:
    trees, rows = model._ensemble(), _coded(graph, model, columns)
    if trees.planes is not None and len(trees.planes[0]):
        rows = graph.join([rows, _plane_scores(graph, rows, *trees.planes)])
    return raw_predictions(graph, trees, rows), trees.width


def _shares(graph: Graph, model: Any, columns: Columns) -> Outputs:
    shares, width = _raw(graph, model, columns)
    label = best_label(graph, model.classes_, shares, width)
    return {"label": label, "probabilities": Output(shares, width)}


def _means(graph: Graph, model: Any, columns: Columns) -> Outputs:
    return {"prediction": flat_if_single(graph, *_raw(graph, model, columns))}


def _boosted_scores(graph: Graph, model: Any, columns: Columns) -> tuple[str, int]:
    if model._baseline is None:
        raise Obstacle(f"it starts from a {type(model.init_).__name__}. Fit it with init=None")
    return _raw(graph, model, columns)


def _boosted_classes(graph: Graph, model: Any, columns: Columns) -> Outputs:
    scores, width = _boosted_scores(graph, model, columns)
    is_exact = isinstance(model, ensemble.GradientBoostingClassifier)
    test = "GreaterOrEqual" if is_exact else "Greater"
    log_odds = graph.apply("Mul", scores, 2 if model._loss == "exponential" else 1)
    return {
        "label": best_label(graph, model.classes_, scores, width, test),
        "probabilities": class_probabilities(graph, log_odds, width),
        "scores": flat_if_single(graph, scores, width),
    }


def _boosted_values(graph: Graph, model: Any, columns: Columns) -> Outputs:
    scores = graph.take(_boosted_scores(graph, model, columns)[0], 0)
    is_logarithmic = model._loss in ("poisson", "gamma")
    return {"prediction": Output(graph.add("Exp", scores) if is_logarithmic else scores)}


CONVERTERS = {
    tree.DecisionTreeClassifier: _shares,
    tree.DecisionTreeRegressor: _means,
    tree.ObliqueTreeClassifier: _shares,
    ensemble.RandomForestClassifier: _shares,
    ensemble.RandomForestRegressor: _means,
    ensemble.ExtraTreesClassifier: _shares,
    ensemble.ExtraTreesRegressor: _means,
    ensemble.GradientBoostingClassifier: _boosted_classes,
    ensemble.GradientBoostingRegressor: _boosted_values,
    ensemble.HistGradientBoostingClassifier: _boosted_classes,
    ensemble.HistGradientBoostingRegressor: _boosted_values,
}
