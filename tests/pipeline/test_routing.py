"""Metadata follows requests through our wrappers as it does through scikit-learn's."""

import itertools
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import UnsetMetadataPassedError

import brisklearn
from brisklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, clone
from brisklearn.ensemble import RandomForestRegressor

rng = np.random.default_rng(0)
X = rng.normal(3, [1, 10], size=(48, 2))
y = X[:, 0] + rng.normal(size=48)
W, OTHER = np.exp(rng.normal(size=(2, 48)))
GROUPS = np.arange(48) // 4
MODULES = """pipeline compose model_selection linear_model preprocessing metrics ensemble neighbors
    semi_supervised"""


def library(package):
    found = {name: __import__(f"{package}.{name}", fromlist="_") for name in MODULES.split()}
    return SimpleNamespace(**found)


OURS, THEIRS = library("brisklearn"), library("sklearn")
both = pytest.mark.parametrize("lib", [OURS, THEIRS], ids=["ours", "theirs"])


def routing(is_enabled=True):
    return sklearn.config_context(enable_metadata_routing=is_enabled)


def scaler(lib, request):
    return lib.preprocessing.StandardScaler().set_fit_request(sample_weight=request)


def ridge(lib, request=True, score=True):
    model = lib.linear_model.Ridge(20).set_fit_request(sample_weight=request)
    return model.set_score_request(sample_weight=score)


def nested(outer, inner, leaves, first, last):
    columns = inner.compose.ColumnTransformer([("s", scaler(leaves, first), [0, 1])])
    return outer.pipeline.make_pipeline(inner.pipeline.make_pipeline(columns), ridge(leaves, last))


def given(*requests):
    named = {True: ("sample_weight", W), "other": ("other", OTHER)}
    return dict(named[request] for request in requests if request)


@pytest.mark.parametrize(
    "requests", [(False, True), (True, False), ("other", True), (True, "other")]
)
@routing()
def test_any_nesting_of_the_two_libraries_gives_scikit_learns_fit(requests):
    expected = nested(THEIRS, THEIRS, THEIRS, *requests).fit(X, y, **given(*requests)).predict(X)
    for libraries in itertools.product([OURS, THEIRS], repeat=3):
        model = pickle.loads(pickle.dumps(sklearn.clone(nested(*libraries, *requests))))
        assert_allclose(model.fit(X, y, **given(*requests)).predict(X), expected)


@both
def test_requests_hold_without_routing(lib):
    with routing():
        model = nested(OURS, OURS, lib, "other", True)
        theirs = THEIRS.pipeline.make_pipeline(scaler(lib, False), ridge(lib, "other"))
        expected = clone(model).fit(X, y, **given(True, "other")).predict(X)
    assert_array_equal(model.fit(X, y, **given(True, "other")).predict(X), expected)
    OURS.pipeline.make_pipeline(theirs).fit(X, y, other=OTHER)
    assert_allclose(theirs[0].mean_, X.mean(axis=0))
    assert_allclose(
        theirs[1].coef_, lib.linear_model.Ridge(20).fit(theirs[0].transform(X), y, OTHER).coef_
    )


def test_requests_survive_a_model_file(tmp_path):
    folds = OURS.model_selection.GroupKFold(2).set_split_request(groups="shops")
    search = OURS.model_selection.GridSearchCV(
        nested(OURS, OURS, OURS, False, "other"), {}, cv=folds
    )
    brisklearn.save(search, tmp_path / "model")
    loaded = brisklearn.load(tmp_path / "model")
    scores = [each.fit(X, y, other=OTHER, shops=GROUPS).best_score_ for each in (search, loaded)]
    assert scores[0] == scores[1]


def scores_by(outer, inner, scoring, kind):
    model = inner.pipeline.make_pipeline(scaler(inner, False), ridge(inner, "other"))
    folds = inner.model_selection.GroupKFold(3).set_split_request(groups="shops")
    params = {"other": OTHER, "shops": np.repeat([0, 1, 2], [20, 16, 12]), "sample_weight": W}
    if scoring:
        scoring = inner.metrics.get_scorer("r2").set_score_request(sample_weight=scoring)
        params["for_scores"] = params.pop("sample_weight")
    options = {"cv": folds, "scoring": scoring, "error_score": "raise"}
    if kind == "plain":
        return outer.model_selection.cross_val_score(model, X, y, params=params, **options)
    search = outer.model_selection.GridSearchCV(model, {"ridge__alpha": [1, 50]}, **options)
    if kind == "search":
        return search.fit(X, y, **params).cv_results_["mean_test_score"]
    halves = THEIRS.model_selection.KFold(2, shuffle=True, random_state=1)
    scored = inner.model_selection.cross_val_score(search, X, y, params=params, cv=halves)
    return scored


@pytest.mark.parametrize("kind", ["plain", "search", "nested"])
@pytest.mark.parametrize("scoring", [None, "for_scores"])
@routing()
def test_fits_splits_and_scores_each_get_their_own(kind, scoring):
    expected = scores_by(THEIRS, THEIRS, scoring, kind)
    for outer, inner in [(OURS, OURS), (OURS, THEIRS), (THEIRS, OURS)]:
        assert_allclose(scores_by(outer, inner, scoring, kind), expected)


@both
@routing()
def test_groups_among_params_reach_the_splitter(lib):
    model, folds = OURS.linear_model.Ridge(), lib.model_selection.GroupKFold(3)
    for run in (OURS.model_selection.cross_val_score, OURS.model_selection.cross_val_predict):
        expected = run(model, X, y, cv=folds, groups=GROUPS)
        assert_array_equal(run(model, X, y, cv=folds, params={"groups": GROUPS}), expected)


@routing()
def test_models_that_split_their_rows_ask_for_groups_unless_told_not_to():
    forest = RandomForestRegressor(25, oob_score=True, random_state=0)
    by_groups, by_rows = (clone(forest).fit(X, y, groups=g).oob_score_ for g in (GROUPS, None))
    assert by_groups != by_rows
    for lib in (OURS, THEIRS):
        model = lib.pipeline.make_pipeline(clone(forest))
        assert model.fit(X, y, groups=GROUPS)[0].oob_score_ == by_groups
    model = OURS.pipeline.make_pipeline(forest.set_fit_request(groups=False))
    assert model.fit(X, y, groups=GROUPS)[0].oob_score_ == by_rows


@routing()
def test_scikit_learn_is_told_of_a_step_that_has_not_said():
    model = OURS.pipeline.make_pipeline(OURS.preprocessing.StandardScaler(), ridge(OURS))
    with pytest.raises(UnsetMetadataPassedError):
        THEIRS.model_selection.cross_val_score(model, X, y, params={"sample_weight": W})


@routing()
def test_only_the_steps_that_request_weights_need_take_them():
    fits = [
        lib.pipeline.make_pipeline(scaler(lib, True), lib.neighbors.KNeighborsRegressor())
        .fit(X, y, sample_weight=W)
        .predict(X)
        for lib in (OURS, THEIRS)
    ]
    assert_allclose(*fits)


@routing()
def test_voters_follow_their_requests():
    fits = [
        lib.ensemble.VotingRegressor([(str(r), ridge(lib, r)) for r in (True, False, "other")])
        .fit(X, y, **given(True, "other"))
        .predict(X)
        for lib in (OURS, THEIRS)
    ]
    assert_allclose(*fits)


class Shift(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.is_fitted_ = True
        return self

    def fit_transform(self, X, y=None, by=0):
        return self.fit(X).transform(X, by)

    def transform(self, X, by=0):
        return X + by

    def inverse_transform(self, X, by=0):
        return X - by


class Echo(RegressorMixin, BaseEstimator):
    def fit(self, X, y, X_val=None):
        self.X_val_ = X_val
        return self

    def predict(self, X, times=1):
        return X[:, 0] * times


@both
@routing()
def test_other_methods_take_requests_too(lib):
    shift = Shift().set_transform_request(by="up").set_inverse_transform_request(by="down")
    model = lib.pipeline.make_pipeline(shift, Echo().set_predict_request(times="n")).fit(X, y)
    assert_allclose(model.predict(X, up=1, n=3), (X[:, 0] + 1) * 3)
    assert_allclose(model[:1].inverse_transform(X, down=2), X - 2)
    columns = lib.compose.make_column_transformer((shift, [1]))
    assert_allclose(columns.fit_transform(X, up=1), X[:, 1:] + 1)
    assert_allclose(columns.transform(X, up=4), X[:, 1:] + 4)
    assert not hasattr(shift, "set_fit_request")


def test_an_argument_of_predict_reaches_no_earlier_step_unasked():
    class ShiftedEcho(Echo):
        def predict(self, X, by=0):
            return X[:, 0] + by

    model = OURS.pipeline.make_pipeline(Shift(), ShiftedEcho()).fit(X, y)
    assert_allclose(model.predict(X, by=1), X[:, 0] + 1)
    columns = OURS.compose.make_column_transformer((Shift(), [0])).fit(X)
    for name in ("by", "X_val", "sample_weight", "groups"):
        with pytest.raises(ValueError, match=f"which step gets '{name}'"):
            columns.transform(X, **{name: 1})


def test_a_validation_set_of_another_name_passes_through_every_step():
    last = Echo().set_fit_request(X_val="held_out")
    inner = OURS.pipeline.make_pipeline(Shift().set_transform_request(by=True), last)
    model = OURS.pipeline.make_pipeline(OURS.preprocessing.StandardScaler(), inner)
    model.fit(X, y, held_out=X[:3], by=5)
    assert_allclose(last.X_val_, model[0].transform(X[:3]) + 5)


def test_a_subclass_states_its_defaults_as_in_scikit_learn():
    class Unweighted(OURS.preprocessing.StandardScaler):
        __metadata_request__fit = {"sample_weight": False}  # noqa: RUF012

    model = OURS.pipeline.make_pipeline(Unweighted(), ridge(OURS)).fit(X, y, sample_weight=W)
    assert_allclose(model[0].mean_, X.mean(axis=0))


@pytest.mark.parametrize(
    ("request_", "params", "message"),
    [
        (None, {"sample_weight": W}, "request of Ridge.fit for it is None"),
        (False, {"sample_weight": W}, "Ridge has declined it"),
        ("other", {"sample_weight": W}, "Ridge has declined it"),
        ("other", {"othre": W}, "which step gets 'othre'"),
        ("two words", {}, "must be True, False, None or another name"),
    ],
)
def test_metadata_is_not_dropped_in_silence(request_, params, message):
    with pytest.raises(ValueError, match=message):
        OURS.pipeline.make_pipeline(ridge(OURS, request_)).fit(X, y, **params)


@pytest.mark.parametrize("request_", [True, "other"])
@routing()
def test_self_training_hands_on_the_weights_of_the_labelled_rows(request_):
    labels = np.where(np.arange(48) % 3, y > 3, -1)
    inner = OURS.linear_model.LogisticRegression().set_fit_request(sample_weight=request_)
    model = OURS.semi_supervised.SelfTrainingClassifier(inner)
    THEIRS.pipeline.make_pipeline(model).fit(X, labels, **given(request_))
    known, (weights,) = model.transduction_ >= 0, given(request_).values()
    expected = clone(inner).fit(X[known], model.transduction_[known], weights[known])
    assert_array_equal(model.estimator_.coef_, expected.coef_)


def test_a_declining_transformer_does_not_excuse_a_model_that_takes_no_weights():
    model = OURS.pipeline.make_pipeline(scaler(OURS, False), OURS.neighbors.KNeighborsRegressor())
    with pytest.raises(ValueError, match="KNeighborsRegressor does not take it"):
        OURS.model_selection.evaluate(model, X, y, sample_weight=W)


@pytest.mark.parametrize("first", [True, False])
@routing()
def test_a_model_that_declines_weights_is_still_scored_with_them(first):
    scores = [
        lib.model_selection.cross_val_score(
            lib.pipeline.make_pipeline(scaler(lib, first), ridge(lib, False)),
            *(X, y),
            params={"sample_weight": W},
        )
        for lib in (OURS, THEIRS)
    ]
    assert_allclose(*scores)


@routing()
def test_a_members_request_brings_weights_to_its_bagging():
    bagging = OURS.ensemble.BaggingRegressor(ridge(OURS), 3, random_state=0)
    routed = THEIRS.pipeline.make_pipeline(clone(bagging)).fit(X, y, sample_weight=W)
    assert_array_equal(routed.predict(X), bagging.fit(X, y, W).predict(X))
