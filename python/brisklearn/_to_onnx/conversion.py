"""Finding a model's converter, and the models that are made of others."""

from collections.abc import Callable
from typing import Any

import numpy as np

from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.requests import is_passthrough
from brisklearn._runtime.valid import is_ours
from brisklearn._to_onnx import (
    adjustments,
    automatic,
    distances,
    encoders,
    imputer,
    kernel_machines,
    linear,
    scalers,
    targets,
    trees,
)
from brisklearn._to_onnx.columns import Columns, are_single, computed, matrix_of
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.outputs import Outputs
from brisklearn._to_onnx.refusal import Obstacle, Refusal, within
from brisklearn.calibration import CalibratedClassifierCV
from brisklearn.compose import ColumnTransformer, TransformedTargetRegressor
from brisklearn.model_selection import (
    ConformalClassifier,
    ConformalRegressor,
    GridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from brisklearn.pipeline import Pipeline

Converter = Callable[[Graph, Any, Columns], Columns | Outputs]


def refusal(model: Any, why: object) -> Refusal:
    return Refusal(f"This {type(model).__name__} cannot be exported to ONNX: {why}.")


def converter_of(model: Any) -> Converter:
    ours = [base for base in type(model).__mro__ if is_ours(base)]
    if not ours:
        library = type(model).__module__.partition(".")[0]
        raise refusal(model, f"it comes from {library}, and only brisklearn's estimators can be")
    if not is_ours(type(model)):
        raise refusal(model, f"your class may predict otherwise than its base, {ours[0].__name__}")
    for base in ours:
        if base in _CONVERTERS:
            return _CONVERTERS[base]
    if isinstance(model, (ConformalRegressor, ConformalClassifier)):
        raise refusal(model, "intervals and label sets are not supported. Export its estimator_")
    raise refusal(model, "its class is not among those that docs/export.md lists")


def convert(graph: Graph, model: Any, columns: Columns) -> Columns | Outputs:
    converter = converter_of(model)
    check_fitted(model)
    if (expected := getattr(model, "n_features_in_", len(columns))) != len(columns):
        raise refusal(model, f"it was fitted on {expected} columns, and gets {len(columns)}")
    try:
        return converter(graph, model, columns)
    except Obstacle as obstacle:
        raise refusal(model, obstacle) from None


def _transformed(graph: Graph, model: Any, columns: Columns) -> Columns:
    result = convert(graph, model, columns)
    if isinstance(result, list):
        return result
    if (output := result.get("distances")) is None or output.width is None:
        raise refusal(model, "it is not a transformer")
    return computed(graph, output.tensor, output.width)


def _pipeline(graph: Graph, model: Any, columns: Columns) -> Columns | Outputs:
    *earlier, (last_name, last) = model.steps
    for name, step in earlier:
        if not is_passthrough(step):
            with within(f"step {name!r}"):
                columns = _transformed(graph, step, columns)
    with within(f"step {last_name!r}"):
        return columns if is_passthrough(last) else convert(graph, last, columns)


def _column_transformer(graph: Graph, model: Any, columns: Columns) -> Columns:
    outputs: Columns = []
    for name, transformer, part in model._active():
        block = [columns[position] for position in part.listed]
        if not is_passthrough(transformer):
            with within(f"transformer {name!r}"):
                block = _transformed(graph, transformer, block)
        if block and (factor := (model.transformer_weights or {}).get(name)) is not None:
            single = are_single(block)
            factor = np.float32(factor) if single else factor
            weighted = graph.apply("Mul", matrix_of(graph, block), factor)
            block = computed(graph, weighted, len(block), single=single)
        outputs += block
    return outputs


def best_model(search: Any) -> Any:
    if "best_estimator_" not in vars(search):
        raise refusal(search, "it ran with refit=False, so it holds no fitted model")
    return search.best_estimator_


def _search(graph: Graph, model: Any, columns: Columns) -> Columns | Outputs:
    best = best_model(model)
    with within("the best model"):
        return convert(graph, best, columns)


def _predicted(graph: Graph, model: Any, columns: Columns, place: str) -> Outputs:
    with within(place):
        if isinstance(result := convert(graph, model, columns), list):
            raise refusal(model, "it is not a predictor")
    return result


def _calibrated(graph: Graph, model: Any, columns: Columns) -> Outputs:
    models = [each.estimator for each in model.calibrated_classifiers_]
    inner = [_predicted(graph, each, columns, "the calibrated model") for each in models]
    return adjustments.calibrated(graph, model, inner)


def _tuned(graph: Graph, model: Any, columns: Columns) -> Outputs:
    inner = _predicted(graph, model.estimator_, columns, "the tuned model")
    return adjustments.cut_at_threshold(graph, model, inner)


def _transformed_target(graph: Graph, model: Any, columns: Columns) -> Outputs:
    inner = _predicted(graph, model.regressor_, columns, "the regressor")
    return targets.in_units_of_y(graph, model, inner)


def first_readers(model: Any) -> list[Any]:
    """The model, and its parts that get the user's whole table."""
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if not is_passthrough(step)]
        return [model, *(first_readers(steps[0]) if steps else ())]
    if isinstance(model, (GridSearchCV, RandomizedSearchCV)):
        return [model, *first_readers(best_model(model))]
    if isinstance(model, CalibratedClassifierCV):
        return [model, *first_readers(model.calibrated_classifiers_[0].estimator)]
    if isinstance(model, TunedThresholdClassifierCV):
        return [model, *first_readers(model.estimator_)]
    if isinstance(model, TransformedTargetRegressor):
        return [model, *first_readers(model.regressor_)]
    return [model]


_CONVERTERS: dict[type, Converter] = {
    Pipeline: _pipeline,
    ColumnTransformer: _column_transformer,
    GridSearchCV: _search,
    RandomizedSearchCV: _search,
    CalibratedClassifierCV: _calibrated,
    TunedThresholdClassifierCV: _tuned,
    TransformedTargetRegressor: _transformed_target,
}
for _family in (automatic, distances, encoders, imputer, kernel_machines, linear, scalers, trees):
    _CONVERTERS.update(_family.CONVERTERS)
