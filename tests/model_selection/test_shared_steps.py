"""Candidates share a fold's rows and pipeline steps, and score as if they did not."""

import time
import warnings
import weakref

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import base, linear_model, pipeline, preprocessing, random_projection
from sklearn.metrics import get_scorer

from brisklearn._meta.common_work import find_common_work, in_batches
from brisklearn._runtime.prepared import prepared
from brisklearn.compose import ColumnTransformer
from brisklearn.decomposition import PCA
from brisklearn.dummy import DummyRegressor
from brisklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from brisklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from brisklearn.model_selection import _shared_fold, compare, validation_curve
from brisklearn.model_selection._sharing import steps_of
from brisklearn.pipeline import Pipeline
from brisklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
)
from model_selection.separate_fits import (
    CV,
    assert_as_separate,
    count_calls,
    scores_in,
    searched,
    separate_scores,
    table,
)

X, y = table(n_classes=0)
ALPHAS = {"last__alpha": [0.1, 10.0, 1000.0]}


def chain(*steps, last=None, kind=Pipeline):
    named = [(f"s{position}", step) for position, step in enumerate(steps)]
    return kind([*named, ("last", Ridge() if last is None else last)])


class Step(base.TransformerMixin, base.BaseEstimator):
    def __init__(self, factor=2.0):
        self.factor = factor

    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=0)
        return self

    def transform(self, X):
        return (X - self.mean_) * self.factor


class InPlace(Step):
    def transform(self, X):
        X *= 3
        X[:, 0] **= 2
        return X


class Drifting(Step):
    def transform(self, X):
        self.factor += 1
        return super().transform(X)


class Noisy(Step):
    def transform(self, X):
        return X + np.random.mtrand._rand.normal(size=X.shape)


class NoisyLater(Noisy):
    def fit_transform(self, X, y=None):
        return self.fit(X).mean_ + X


class ChangesTargets(Step):
    def fit(self, X, y=None):
        y[:] = 2 * y
        return super().fit(X)


class ReusesBuffer(Step):
    def transform(self, X):
        buffer = vars(self).setdefault("buffer_", np.empty((200, X.shape[1])))
        return np.multiply(X, 2, out=buffer[: len(X)])


class Unpicklable(Step):
    def fit(self, X, y=None):
        self.handle_ = (row for row in X)
        return super().fit(X)


class Warns(Step):
    def transform(self, X):
        warnings.warn(f"{len(X)} rows", stacklevel=1)
        return X


class Scribbler(Ridge):
    def fit(self, X, y):
        super().fit(X, y)
        X[:] = 0
        return self

    def predict(self, X):
        predicted = super().predict(X)
        X[:] = 0
        return predicted


def refuses_test_rows(X):
    if len(X) == 30 and X[0, 0] > 1.1:
        raise ValueError("not these")
    return X


MODELS = {
    "ours": chain(StandardScaler(), "passthrough", PCA(3)),
    "user's": chain(Step(), Step()),
    "in place": chain(InPlace(), StandardScaler(), InPlace()),
    "copy=False": chain(Step(), preprocessing.StandardScaler(copy=False)),
    "view then in place": chain(StandardScaler(), Noisy(), FunctionTransformer(), InPlace()),
    "last in place": chain(FunctionTransformer(), last=Scribbler()),
    "copy_X=False": chain(Step(), last=linear_model.Ridge(copy_X=False)),
    "changed by use": chain(StandardScaler(), Drifting(), StandardScaler()),
    "draws": chain(StandardScaler(), Noisy(), StandardScaler()),
    "draws in transform": chain(NoisyLater(), StandardScaler()),
    "changes y": chain(ChangesTargets()),
    "reuses a buffer": chain(ReusesBuffer()),
    "unpicklable": chain(Unpicklable()),
    "unseeded": chain(Step(), random_projection.GaussianRandomProjection(3), Step()),
    "RandomState": chain(
        random_projection.GaussianRandomProjection(3, random_state=np.random.RandomState(1))
    ),
    "fails on test rows": chain(FunctionTransformer(refuses_test_rows)),
    "nested": chain(chain(Step(), last=StandardScaler())),
    "their pipeline": chain(InPlace(), StandardScaler(), kind=pipeline.Pipeline),
}


def vandal(model, X, y):
    score = model.score(X, y)
    X[:] = 0
    y[:] = 0
    for _, step in model.steps[:-1]:
        if hasattr(step, "mean_"):
            step.mean_ = step.mean_ + 1
    return score + len(model.steps) + X.shape[1]


@pytest.mark.parametrize("scoring", [None, vandal], ids=["score", "callable"])
@pytest.mark.parametrize("name", MODELS)
def test_scores_are_those_of_separate_fits(name, scoring):
    assert_as_separate(MODELS[name], ALPHAS, X, y, scoring)


GRIDS = {
    "a middle step": {"s1__n_components": [1, 2, 3], **ALPHAS},
    "the first step": {"s0__with_std": [False, True], **ALPHAS},
    "whole steps": {"s1": [PCA(2), "passthrough", InPlace(), PCA(2)], **ALPHAS},
    "lambdas": {"s1": [FunctionTransformer(lambda X: X), FunctionTransformer(lambda X: X**2)]},
    "last steps": {"last": [Scribbler(), Ridge(), RandomForestRegressor(3), Ridge()]},
    "a failing last step": {"last__alpha": [-1.0, 1.0, -2.0, 2.0]},
    "a failing middle step": {"s1__n_components": [99, 2], **ALPHAS},
}


@pytest.mark.parametrize("name", GRIDS)
def test_grids_over_any_step(name):
    scoring = get_scorer("neg_max_error")
    assert_as_separate(chain(StandardScaler(), PCA(3)), GRIDS[name], X, y, scoring)


def test_a_model_that_writes_to_its_rows_spoils_no_other():
    assert_as_separate(Scribbler(), {"alpha": [1.0, 2.0]}, X, y)


def test_steps_that_draw_from_a_generator_outside_them():
    def models():
        rng = np.random.default_rng(0)

        class Jitters(Step):
            def fit(self, X, y=None):
                return super().fit(X + rng.normal(size=X.shape) * 9)

            def transform(self, X):
                return np.abs(X - self.mean_)

        return chain(Jitters()), chain(FunctionTransformer(lambda X: X + rng.normal(size=X.shape)))

    for model, twin in zip(models(), models(), strict=True):
        expected = separate_scores(twin, ALPHAS, X, y)
        np.testing.assert_array_equal(scores_in(searched(model, ALPHAS, X, y)), expected)


def test_each_of_several_scorers_sees_the_rows_as_they_were():
    model, labels = chain(InPlace(), last=LogisticRegression()), table()[1]
    grid, names = {"last__C": [0.01, 1.0]}, ["accuracy", "neg_log_loss", "roc_auc"]
    results = searched(model, grid, X, labels, names)
    for name in names:
        expected = separate_scores(model, grid, X, labels, name)
        np.testing.assert_array_equal(scores_in(results, name), expected)


def test_training_scores_use_transform_and_not_a_cross_fitted_output():
    codes = np.random.default_rng(0).integers(6, size=(90, 2))
    theirs = preprocessing.TargetEncoder(target_type="continuous", cv=CV)
    for encoder in (theirs, TargetEncoder(), TargetEncoder(random_state=0)):
        assert_as_separate(chain(encoder), ALPHAS, codes, y)


def test_frames_and_sparse_rows():
    frame = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 1] > 0, "p", "q")})
    columns = ColumnTransformer([("b", OneHotEncoder(), ["b"]), ("a", StandardScaler(), ["a"])])
    assert_as_separate(chain(columns), ALPHAS, frame, y)
    model = chain(preprocessing.MaxAbsScaler(copy=False), last=linear_model.Ridge())
    assert_as_separate(model, ALPHAS, sparse.csr_array(X * (X > 1)), y)


def test_a_series_of_targets_is_each_candidates_own():
    found = searched(MODELS["changes y"], ALPHAS, X, pd.Series(y))
    expected = separate_scores(MODELS["changes y"], ALPHAS, X, y)
    np.testing.assert_array_equal(scores_in(found), expected)


def test_weights_groups_and_validation_sets():
    weights, groups = np.arange(90.0) % 4, np.arange(90) // 5
    unweighted = StandardScaler().set_fit_request(sample_weight=False)
    grid = {"s0": [StandardScaler(), unweighted], **ALPHAS}
    assert_as_separate(chain(StandardScaler()), grid, X, y, sample_weight=weights)
    model = chain(StandardScaler(), last=RidgeCV(cv=3))
    assert_as_separate(model, {"last__fit_intercept": [True, False]}, X, y, groups=groups)
    model = chain(Step(), last=HistGradientBoostingRegressor(min_samples_leaf=3, random_state=0))
    grid = {"last__max_iter": [3, 30], "last__max_depth": [1, 2]}
    assert_as_separate(model, grid, X, y, X_val=X[:20] + 1, y_val=y[:20])


def test_metadata_that_score_hands_to_a_transformer():
    class Scales(StandardScaler):
        def transform(self, X, sample_weight=None):
            return X if sample_weight is None else X * sample_weight[:, None]

    model = chain(Scales().set_transform_request(sample_weight=True))
    assert_as_separate(model, ALPHAS, X, y, sample_weight=1 + np.arange(90.0) % 2)


@pytest.mark.parametrize("kind", [Pipeline, pipeline.Pipeline], ids=["ours", "theirs"])
def test_each_run_of_steps_is_fitted_and_applied_once_a_fold(kind, monkeypatch):
    fits, uses = count_calls(monkeypatch, Step, "fit"), count_calls(monkeypatch, Step, "transform")
    grid = {"s1__factor": [1.0, 3.0], **ALPHAS}
    searched(chain(Step(), Step(), kind=kind), grid, X, y, ["r2", "neg_mean_absolute_error"])
    assert len(fits) == 3 * (1 + 2)
    assert len(uses) == 3 * len(fits)


@pytest.mark.filterwarnings("ignore:.*duplicate")
def test_callables_curves_and_comparisons_share_fits_too(monkeypatch):
    frame = pd.DataFrame({"b": np.where(X[:, 1] > 0, "p", "q")})
    encoder = OneHotEncoder(sparse_output=False)
    fits, model = count_calls(monkeypatch, OneHotEncoder, "fit_transform"), chain(encoder)
    searched(model, {"last__alpha": [1.0]}, frame, y)
    alone = len(fits)
    searched(model, ALPHAS, frame, y, lambda model, X, y: model.score(X, y))
    validation_curve(model, frame, y, param_name="last__alpha", param_range=[1, 2], cv=3)
    compare({"a": model, "b": chain(encoder, last=DummyRegressor())}, frame, y, cv=3)
    assert len(fits) == 4 * alone > 0


def test_final_fits_share_preparations(monkeypatch):
    made, fit = [], DummyRegressor.fit

    def preparing(self, X, y):
        prepared(X, "work", lambda: made.append(len(X)))
        return fit(self, X, y)

    monkeypatch.setattr(DummyRegressor, "fit", preparing)
    searched(DummyRegressor(), {"strategy": ["mean", "median"]}, X, y)
    searched(chain(Step(), last=DummyRegressor()), {"last__strategy": ["mean", "median"]}, X, y)
    assert made == [60] * 6


def test_every_candidate_gives_its_warnings():
    counts = []
    for run in (separate_scores, searched):
        with pytest.warns(UserWarning, match="rows") as caught:
            run(chain(Step(), Warns()), ALPHAS, X, y)
        counts.append([str(each.message) for each in caught])
    assert counts[0] == counts[1]


def test_times_include_the_shared_work(monkeypatch):
    clock, transform = [0.0], Step.transform

    def slow(self, X):
        clock[0] += len(X)
        return transform(self, X)

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(Step, "transform", slow)
    results = searched(chain(Step(), Step()), {"s1__factor": [1.0, 3.0], **ALPHAS}, X, y)
    assert set(results["mean_fit_time"]) == {120}
    assert set(results["mean_score_time"]) == {60}


@pytest.mark.parametrize(("budget", "most"), [(2**29, 7), (0, 3)])
def test_outputs_are_dropped_once_used_and_bounded(budget, most, monkeypatch):
    outputs, held, transform = [], [], Step.transform

    def watched(self, X):
        output = transform(self, X)
        if len(X) == 60:
            outputs.append(weakref.ref(output))
        held.append(sum(each() is not None for each in outputs))
        return output

    monkeypatch.setattr(_shared_fold, "_MOST_BYTES_WAITING", budget)
    monkeypatch.setattr(Step, "transform", watched)
    assert_as_separate(chain(Step()), {"s0__factor": [1.0, 2.0, 3.0], **ALPHAS}, X, y)
    assert max(held) <= most


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_give_the_same_scores(backend):
    model = chain(StandardScaler(), PCA(), last=RandomForestRegressor(random_state=0))
    grid = {"s1__n_components": [2, 3], "last__n_estimators": [2, 5], "last__max_depth": [1, 2]}
    with joblib.parallel_config(backend):
        found = scores_in(searched(model, grid, X, y, n_jobs=2))
    np.testing.assert_array_equal(found, separate_scores(model, grid, X, y))


@pytest.mark.parametrize(("n_splits", "n_workers", "n_batches"), [(5, 1, 1), (5, 2, 2), (1, 9, 12)])
def test_there_are_batches_for_all_workers(n_splits, n_workers, n_batches):
    models = [chain(Step(), last=Ridge(alpha)) for alpha in range(12)]
    candidates = find_common_work(models, steps_of, lambda model: None)
    batches = in_batches(candidates, n_splits, n_workers)
    assert len(batches) == n_batches
    assert sorted(each.number for batch in batches for each in batch) == list(range(12))
