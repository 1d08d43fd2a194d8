"""Our boosted trees as scikit-learn's, which keeps the categorical columns first."""

import copy
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.preprocessing import LabelEncoder

from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn._trees.structure import Tree, node_depths
from brisklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

_GAP_BIN = 255


def _convert(model: Any) -> Any:
    """It predicts, and fits afresh. It has no seed, so a warm start fails.

    That would bin the data scikit-learn's way, and misread the bins that these trees name. It has
    the rounds up to the best, since scikit-learn predicts with all that it has.
    """
    if any(schema.kind in ("date", "duration") for schema in model._schemas.values()):
        refuse(model, "a column holds dates or durations. Fit on them as numbers")
    if model._category_means:
        refuse(model, "a column has more categories than max_bins. Merge the rare ones")
    is_categorical = model._is_categorical()
    twin = counterpart(
        model,
        getattr(ensemble, type(model).__name__),
        loss=model._loss,
        categorical_features=is_categorical if is_categorical.any() else None,
        scoring="loss" if callable(model.scoring) else model.scoring,
        max_features=float(model.max_features),
        verbose=model.verbose or 0,
        warm_start=False,
        **model._constraints_by_position(),
    )
    if twin.loss == "quantile" and twin.quantile is None:
        refuse(model, "its quantile has been unset since the fit")
    _record_columns(twin, model)
    twin.n_trees_per_iteration_ = per_round = model.n_trees_per_iteration_
    if hasattr(model, "classes_"):
        twin._label_encoder = LabelEncoder()
        twin.classes_ = twin._label_encoder.classes_ = model.classes_
    twin._loss, twin._n_features = twin._get_loss(None), model.n_features_in_
    twin._baseline_prediction = model._baseline.reshape(1, -1)
    twin.do_early_stopping_ = model.do_early_stopping_
    trees = model._ensemble().trees
    kept = np.minimum(np.arange(len(trees) // per_round + 1), model.best_iteration_)
    twin.train_score_, twin.validation_score_ = (
        curve[kept] if len(curve) else curve
        for curve in (model.train_score_, model.validation_score_)
    )
    if any((tree.weighted_n_node_samples != tree.n_node_samples).any() for tree in trees):
        twin._fitted_with_sw = True
    twin = copy.deepcopy(twin)

    order = np.argsort(~is_categorical, kind="stable")
    predictors = [_predictor(tree, model, np.argsort(order)) for tree in trees]
    twin._predictors = [predictors[i : i + per_round] for i in range(0, len(predictors), per_round)]
    twin._bin_mapper = _number_thresholds(predictors, [model.categories_[j] for j in order])
    return twin


def _record_columns(twin: Any, model: Any) -> None:
    """Lets scikit-learn build its encoder on a blank row, and then tells it the real columns."""
    names = vars(twin).pop("feature_names_in_", None)
    twin._preprocess_X(np.zeros((1, model.n_features_in_)), reset=True)
    readers = [(twin, slice(None))]
    if twin._preprocessor is not None:
        parts, flags = twin._preprocessor.named_transformers_, twin.is_categorical_
        parts["encoder"].categories_ = [c for c in model.categories_ if c is not None]
        readers += [(twin._preprocessor, slice(None)), (parts["encoder"], flags)]
        if not flags.all():
            readers.append((parts["numerical"], ~flags))
    if names is not None:
        for reader, columns in readers:
            reader.feature_names_in_ = names[columns]


def _predictor(tree: Tree, model: Any, new_places: Array) -> Any:
    nodes = np.zeros(tree.node_count, PREDICTOR_RECORD_DTYPE)
    nodes["value"], nodes["count"] = tree.value.ravel(), tree.n_node_samples
    nodes["depth"], nodes["is_leaf"] = node_depths(tree), tree.children_left < 0
    splits = np.flatnonzero(tree.children_left >= 0)
    columns, thresholds = tree.feature[splits], tree.threshold[splits]
    nodes["left"][splits] = tree.children_left[splits]
    nodes["right"][splits] = tree.children_right[splits]
    nodes["feature_idx"][splits] = new_places[columns]
    nodes["missing_go_to_left"][splits] = tree.missing_go_to_left[splits]
    if model._float32_columns is not None:
        is_narrow = np.isin(columns, np.arange(tree.n_features)[model._float32_columns])
        thresholds[is_narrow] = _before_rounding(thresholds[is_narrow])
    is_subset = np.isnan(thresholds)
    nodes["num_threshold"][splits] = np.where(is_subset, 0, thresholds)

    subsets = splits[is_subset]
    nodes["is_categorical"][subsets], nodes["bitset_idx"][subsets] = 1, np.arange(len(subsets))
    goes_left = np.zeros((len(subsets), _GAP_BIN + 1), bool)
    if len(subsets):
        owners = np.repeat(nodes["bitset_idx"], np.diff(tree.category_starts))
        goes_left[owners, tree.categories] = True
        goes_left ^= tree.missing_go_to_left[subsets, None] != 0
    words = np.packbits(goes_left, axis=1, bitorder="little").view("<u4").astype(np.uint32)
    return TreePredictor(nodes, words, words.copy())


def _before_rounding(thresholds: Array) -> Array:
    """The largest values that go left once they are rounded to float32, as we round them."""
    low = thresholds.astype(np.float32)
    low = np.where(low > thresholds, np.nextafter(low, np.float32(-np.inf)), low)
    middle = (low.astype(np.float64) + np.nextafter(low, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) > low, np.nextafter(middle, -np.inf), middle)


def _number_thresholds(predictors: list[Any], categories: list[Array | None]) -> Any:
    """A mapper whose bins end at the thresholds in use. Writes each one's number into its node."""
    nodes = np.concatenate([predictor.nodes for predictor in predictors])
    is_cut = (nodes["is_leaf"] == 0) & (nodes["is_categorical"] == 0)
    codes = [None if known is None else np.arange(len(known), dtype=float) for known in categories]
    flags = np.array([known is not None for known in codes])
    mapper = _BinMapper(is_categorical=flags, known_categories=codes)
    mapper.bin_thresholds_ = list(codes)
    for column in np.flatnonzero(~flags):
        own = np.flatnonzero(is_cut & (nodes["feature_idx"] == column))
        thresholds = nodes["num_threshold"][own]
        # Only warm starts on new data can have used more. Predictions do not rest on bins.
        limits = np.unique(thresholds[thresholds < np.inf])[: _GAP_BIN - 1]
        nodes["bin_threshold"][own] = np.searchsorted(limits, thresholds)
        mapper.bin_thresholds_[column] = limits
    ends = np.cumsum([len(predictor.nodes) for predictor in predictors])
    for predictor, numbered in zip(predictors, np.split(nodes, ends[:-1]), strict=True):
        predictor.nodes[:] = numbered
    mapper.is_categorical_, mapper.missing_values_bin_idx_ = flags.astype(np.uint8), _GAP_BIN
    mapper.n_bins_non_missing_ = ([*map(len, mapper.bin_thresholds_)] + ~flags).astype(np.uint32)
    return mapper


CONVERTERS = {HistGradientBoostingClassifier: _convert, HistGradientBoostingRegressor: _convert}
