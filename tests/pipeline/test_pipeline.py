import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor

from brisklearn._meta.routing import accepts_weights, fit_weighted
from brisklearn.base import BaseEstimator, clone, is_classifier
from brisklearn.compose import ColumnTransformer
from brisklearn.dummy import DummyRegressor
from brisklearn.exceptions import NotFittedError
from brisklearn.pipeline import Pipeline, make_pipeline
from brisklearn.preprocessing import MinMaxScaler, StandardScaler

rng = np.random.default_rng(0)
X = rng.normal(5, [1, 10, 100], size=(40, 3))
y = X[:, 0] + rng.normal(size=40)
labels = np.where(y > 5, "high", "low")
weights = rng.uniform(0.1, 5, size=40)


class Recorder(BaseEstimator):
    def fit(self, X, y, X_val=None, y_val=None, extra=None):
        self.seen_ = {"X_val": X_val, "y_val": y_val, "extra": extra}
        return self

    def predict_interval(self, X, *, level=0.95):
        return X[:, 0] - level, X[:, 0] + level


def test_results_equal_the_steps_run_by_hand():
    model = make_pipeline(StandardScaler(), "passthrough", PCA(2), LogisticRegression())
    model.fit(X, labels)
    reduced = PCA(2).fit_transform(StandardScaler().fit_transform(X))
    by_hand = LogisticRegression().fit(reduced, labels)
    assert_array_equal(model.predict(X), by_hand.predict(reduced))
    for method in ("predict_proba", "predict_log_proba", "decision_function"):
        assert_allclose(getattr(model, method)(X), getattr(by_hand, method)(reduced))
    assert model.score(X, labels, weights) == pytest.approx(by_hand.score(reduced, labels, weights))
    assert (model.classes_.tolist(), model.n_features_in_) == (["high", "low"], 3)
    assert is_classifier(model)


def test_methods_are_those_of_the_last_step():
    model = make_pipeline(StandardScaler(), Ridge())
    for method in ("predict_proba", "transform", "fit_transform", "predict_interval", "classes_"):
        assert not hasattr(model, method)
    with pytest.raises(NotFittedError):
        model.predict(X)
    clusters = make_pipeline(StandardScaler(), KMeans(2, random_state=0))
    assert_array_equal(clusters.fit_predict(X), clusters.predict(X))
    ranges = make_pipeline(StandardScaler(), Recorder()).fit(X, y)
    assert_allclose(ranges.predict_interval(X, level=0.5)[1], ranges[0].transform(X)[:, 0] + 0.5)


def test_frames_names_slices_and_inverse():
    frame = pd.DataFrame(X, columns=list("abc"), index=range(100, 140))
    model = make_pipeline(StandardScaler(), MinMaxScaler(), Ridge()).set_output(transform="pandas")
    model = clone(model).fit(frame, y)
    scaled = model[:-1].transform(frame[list("cab")])
    assert scaled.index.equals(frame.index)
    assert list(scaled) == list(model[:-1].get_feature_names_out()) == list("abc")
    assert_allclose(model[:-1].inverse_transform(scaled), X)
    assert model[-1] is model["ridge"] is model.named_steps.ridge
    assert list(model.feature_names_in_) == list(model[-1].feature_names_in_) == list("abc")


def test_steps_and_their_parameters_can_be_searched_by_scikit_learn():
    grid = {"standardscaler": ["passthrough", StandardScaler()], "ridge__alpha": [0.1, 100]}
    scores = [
        GridSearchCV(make(StandardScaler(), Ridge()), grid).fit(X, y).cv_results_["mean_test_score"]
        for make in (make_pipeline, sklearn.pipeline.make_pipeline)
    ]
    assert_allclose(*scores)


@pytest.mark.parametrize("make", [make_pipeline, sklearn.pipeline.make_pipeline])
def test_weights_reach_every_step_that_takes_them(make):
    scaled = StandardScaler().fit(X, sample_weight=weights).transform(X)
    expected = Ridge(30).fit(PCA(2).fit_transform(scaled), y, weights).coef_
    nested = make(make(StandardScaler(), PCA(2)), Ridge(30))
    assert_allclose(fit_weighted(nested, X, y, weights)[-1].coef_, expected)
    search = fit_weighted(GridSearchCV(clone(nested), {}, cv=2), X, y, weights)
    assert_allclose(search.best_estimator_[-1].coef_, expected)


def test_bare_and_named_weights():
    model = make_pipeline(StandardScaler(), Ridge())
    model.fit(X, y, sample_weight=weights)
    assert_allclose(model[0].mean_, np.average(X, axis=0, weights=weights))
    model.fit(X, y, ridge__sample_weight=weights)
    assert_allclose(model[0].mean_, X.mean(axis=0))
    assert_allclose(model[1].coef_, Ridge().fit(model[0].transform(X), y, weights).coef_)


def test_routed_weights_are_not_dropped():
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(StandardScaler(), Ridge())
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = GridSearchCV(model, {}, cv=2).fit(X, y, sample_weight=weights)
    assert_allclose(search.best_estimator_[0].mean_, np.average(X, axis=0, weights=weights))


@pytest.mark.parametrize("make", [make_pipeline, sklearn.pipeline.make_pipeline])
def test_weights_that_the_model_cannot_take_are_refused(make):
    model = make(StandardScaler(), KNeighborsRegressor())
    for wrapped in (model, GridSearchCV(model, {})):
        assert not accepts_weights(wrapped)
        with pytest.raises(ValueError, match=r"sample_weight.*KNeighborsRegressor"):
            fit_weighted(wrapped, X, y, weights)


@pytest.mark.parametrize("prefix", ["", "last__"])
@pytest.mark.parametrize("nested", [False, True])
def test_validation_rows_pass_through_the_fitted_steps(prefix, nested):
    recorder = Recorder()
    steps = [("a", StandardScaler()), ("b", MinMaxScaler()), ("last", recorder)]
    model = Pipeline([steps[0], ("last", Pipeline(steps[1:]))] if nested else steps)
    prefix *= 1 + nested
    model.fit(X[:30], y[:30], **{f"{prefix}X_val": X[30:], f"{prefix}y_val": y[30:]})
    assert_allclose(recorder.seen_["X_val"], (X[30:] - X[:30].min(0)) / np.ptp(X[:30], axis=0))
    assert_array_equal(recorder.seen_["y_val"], y[30:])


def test_transform_input_names_further_tables():
    model = make_pipeline(StandardScaler(), Recorder(), transform_input=["extra"])
    assert_allclose(model.fit(X, y, extra=X[:2])[1].seen_["extra"], model[0].transform(X[:2]))


@pytest.mark.parametrize(
    ("steps", "params", "message"),
    [
        ([], {}, "one or more"),
        ([StandardScaler(), Ridge()], {}, "make_pipeline"),
        ([("a", StandardScaler()), ("a", Ridge())], {}, "unique"),
        ([("a__b", Ridge())], {}, "cannot be named"),
        ([("a", Ridge()), ("b", Ridge())], {}, "'a'.*no transform"),
        ([("a", StandardScaler), ("b", Ridge())], {}, r"write StandardScaler\(\)"),
        (list(zip("ab", [StandardScaler()] * 2, strict=True)), {}, "same object"),
        ([("a", Ridge())], {"b__sample_weight": weights}, "which step gets 'b__sample_weight'"),
        ([("a", KNeighborsRegressor())], {"sample_weight": weights}, "sample_weight cannot"),
    ],
)
def test_mistakes_are_named(steps, params, message):
    with pytest.raises(ValueError, match=message):
        Pipeline(steps).fit(X, y, **params)


def test_groups_reach_each_step_and_part_that_takes_them():
    class Grouped(StandardScaler):
        def fit(self, X, y=None, groups=None):
            self.groups_ = groups
            return super().fit(X)

    columns = ColumnTransformer([("g", Grouped(), [0]), ("s", StandardScaler(), [0])])
    model = make_pipeline(columns, Grouped(), DummyRegressor())
    model.fit([[0.0], [1.0]], [0, 1], groups=["a", "b"])
    assert model[0].named_transformers_.g.groups_ == model[1].groups_ == ["a", "b"]
