"""The converters of ``brisklearn.preprocessing``."""

from collections.abc import Callable
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import preprocessing as theirs
from sklearn.model_selection import KFold, StratifiedKFold

from brisklearn import preprocessing as ours
from brisklearn._to_sklearn import encoders
from brisklearn._to_sklearn.conversion import counterpart, plain_value, refuse
from brisklearn._to_sklearn.impute import after_casting
from brisklearn._to_sklearn.table_encoder import table_encoder


def _scaler(model: Any, kind: type, *learned: str) -> Any:
    # With copy=False theirs would write into X, which ours never does.
    twin: Any = counterpart(model, kind, copy=True)
    for name in ("scale_", "n_samples_seen_", *learned):
        setattr(twin, name, deepcopy(getattr(model, name)))
    return twin


def _standard_scaler(model: ours.StandardScaler) -> Any:
    twin = _scaler(model, theirs.StandardScaler, "mean_", "var_")
    twin.n_samples_seen_ = np.float64(model.n_samples_seen_)
    return twin


def _min_max_scaler(model: ours.MinMaxScaler) -> Any:
    twin = _scaler(model, theirs.MinMaxScaler, "min_", "data_min_", "data_max_", "data_range_")
    twin.feature_range = tuple(model.feature_range)
    # A column that was all gaps counts as reaching from 0 to 1.
    is_empty, (bottom, top) = np.isnan(model.data_min_), model._ends
    twin.scale_[is_empty], twin.min_[is_empty] = top - bottom, bottom
    if not np.isfinite([twin.scale_, twin.min_]).all():
        refuse(model, "a column's range is too narrow for a factor in float64; rescale it first")
    return twin


def _polynomial(model: ours.PolynomialFeatures) -> Any:
    degree = tuple(np.ravel(model.degree).tolist()) if np.ndim(model.degree) else model.degree
    twin = counterpart(model, theirs.PolynomialFeatures, degree=degree)
    record = dict(vars(twin))
    vars(twin.fit(np.zeros((1, model.n_features_in_)))).update(record)
    return twin


def _function(model: ours.FunctionTransformer) -> Any:
    twin = counterpart(model, theirs.FunctionTransformer)
    if not (model.validate and model.func and hasattr(model, "n_features_in_")):
        return twin
    # Their validation leaves integers, on which a function may round or overflow.
    return after_casting(twin)


def _target_encoder(model: ours.TargetEncoder) -> Any:
    # Their shuffle and random_state are deprecated, in favour of a splitter that has them.
    cv = plain_value(model.cv)
    if (cv is None or isinstance(cv, Integral)) and not (
        model.shuffle and model.random_state is None
    ):
        folds = KFold if model.target_type_ == "continuous" else StratifiedKFold
        seed = plain_value(model.random_state) if model.shuffle else None
        cv = folds(cv or 5, shuffle=model.shuffle, random_state=seed)
    # With "auto", a later fit of theirs would take a count for classes.
    twin = counterpart(
        model,
        theirs.TargetEncoder,
        target_type=model.target_type_,
        cv=cv,
        shuffle="deprecated",
        random_state="deprecated",
    )
    for name in ("encodings_", "target_mean_", "target_type_", "classes_"):
        setattr(twin, name, deepcopy(getattr(model, name)))
    return encoders.set_categories(model, twin)


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    ours.FunctionTransformer: _function,
    ours.LabelEncoder: encoders.labels,
    ours.MinMaxScaler: _min_max_scaler,
    ours.OneHotEncoder: encoders.one_hot,
    ours.OrdinalEncoder: encoders.ordinal,
    ours.PolynomialFeatures: _polynomial,
    ours.StandardScaler: _standard_scaler,
    ours.TableEncoder: table_encoder,
    ours.TargetEncoder: _target_encoder,
}
