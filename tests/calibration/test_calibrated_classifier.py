import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
from scipy import sparse
from sklearn import calibration as theirs
from sklearn import naive_bayes as their_bayes
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier as TheirTree

from brisklearn import clone, load, save
from brisklearn.base import BaseEstimator, ClassifierMixin
from brisklearn.calibration import CalibratedClassifierCV
from brisklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from brisklearn.exceptions import DataWarning, NotFittedError
from brisklearn.export import to_sklearn
from brisklearn.feature_extraction.text import TfidfVectorizer
from brisklearn.linear_model import LinearRegression, LogisticRegression
from brisklearn.metrics import brier_score_loss, log_loss
from brisklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    TimeSeriesSplit,
    train_test_split,
)
from brisklearn.naive_bayes import GaussianNB
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler, TableEncoder
from brisklearn.semi_supervised import LabelSpreading
from brisklearn.svm import SVC, LinearSVC
from export.twins import checked_twin
from reference_data import reference_file

METHODS = ("sigmoid", "isotonic", "temperature")
each_method = pytest.mark.parametrize("method", METHODS)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def table(n_classes=2, n_rows=240, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(n_rows) % n_classes
    X = rng.normal(size=(n_rows, 4)) + 1.2 * np.eye(4)[codes]
    return X, np.array(["a", "b", "c", "d"])[codes]


class FirstColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0]


class Remembering(FirstColumn):
    """Its rows are (score, group, weight), and it refuses to score a group that it has seen."""

    def fit(self, X, y, sample_weight=None, groups=None):
        assert (groups == X[:, 1]).all()
        assert (sample_weight == X[:, 2]).all()
        self.seen_ = X[:, 1]
        return super().fit(X, y)

    def decision_function(self, X):
        assert not np.isin(X[:, 1], self.seen_).any()
        return X[:, 0]


def calibrated_scores(scores, y, method, weights=None):
    X = scores[:, None]
    model = CalibratedClassifierCV(FirstColumn().fit(X, y), method=method, cv="prefit")
    return model.fit(X, y, weights).predict_proba(X)[:, 1]


@each_method
@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize(
    ("inner", "n_classes", "is_weighted"),
    [
        (LogisticRegression(), 2, True),
        (LogisticRegression(), 3, False),
        (GaussianNB(), 2, False),
        (GaussianNB(), 3, True),
    ],
    ids=["decisions-2", "decisions-3", "probabilities-2", "probabilities-3"],
)
def test_results_are_scikit_learns(method, ensemble, inner, n_classes, is_weighted):
    (X, y), later = table(n_classes), 2 * table(seed=1)[0]
    weights = np.random.default_rng(0).uniform(0, 3, len(y)) if is_weighted else None
    settings = {"method": method, "ensemble": ensemble, "cv": 3}
    ours = CalibratedClassifierCV(inner, **settings).fit(X, y, weights)
    peer = theirs.CalibratedClassifierCV(inner, **settings).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(later), peer.predict_proba(later), atol=1e-6)
    for mine, other in zip(ours.calibrated_classifiers_, peer.calibrated_classifiers_, strict=True):
        for calibrator, twin in zip(mine.calibrators, other.calibrators, strict=True):
            if method != "isotonic":
                for name, value in vars(calibrator).items():
                    assert value == pytest.approx(getattr(twin, name), abs=1e-5)
            else:
                levels = twin.predict(calibrator.X_thresholds_)
                np.testing.assert_allclose(calibrator.y_thresholds_, levels, atol=1e-12)
    checked_twin(ours, later)


def test_the_default_estimator_is_a_linear_svm():
    X, y = table(3)
    expected = theirs.CalibratedClassifierCV().fit(X, y).predict_proba(X)
    actual = CalibratedClassifierCV().fit(sparse.coo_array(X), y).predict_proba(X)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@each_method
@pytest.mark.parametrize("ensemble", ["auto", True])
def test_a_frozen_estimator_is_not_fitted_again(method, ensemble):
    X, y = table(3)
    frozen = FrozenEstimator(TheirTree(max_depth=3, random_state=0).fit(*table(3, seed=1)))
    ours = CalibratedClassifierCV(frozen, method=method, ensemble=ensemble).fit(X, y)
    peer = theirs.CalibratedClassifierCV(frozen, method=method, ensemble=ensemble).fit(X, y)
    assert len(ours.calibrated_classifiers_) == len(peer.calibrated_classifiers_)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-6)


def test_prefit_keeps_a_copy_also_in_a_search():
    X, y = table()
    inner = LogisticRegression().fit(*table(seed=1))
    model = CalibratedClassifierCV(inner, cv="prefit").fit(X, y)
    expected = CalibratedClassifierCV(FrozenEstimator(inner)).fit(X, y).predict_proba(X)
    search = GridSearchCV(model, {"method": ["sigmoid"]}, scoring="neg_log_loss", cv=2).fit(X, y)
    np.testing.assert_array_equal(search.predict_proba(X), expected)
    np.testing.assert_array_equal(checked_twin(model, X).estimator.coef_, inner.coef_)
    inner.fit(-X, y)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_a_frozen_model_is_stored_once_and_loads_without_scikit_learn(tmp_path):
    X, y = table()
    forest, path = RandomForestClassifier(10, random_state=0).fit(*table(seed=1)), tmp_path / "m"
    save(forest, path)
    size = path.stat().st_size
    model = CalibratedClassifierCV(FrozenEstimator(forest)).fit(X, y)
    save(model, path)
    assert path.stat().st_size < 1.2 * size
    for loaded in (load(path), clone(load(path)).fit(X, y)):
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    script = "import sys, brisklearn; brisklearn.load(sys.argv[1]); exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, path], check=True)
    forest.fit(-X, y)
    save(model, path)
    np.testing.assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(load(path).estimator.predict_proba(X), forest.predict_proba(X))


@each_method
def test_a_fitted_models_classes_may_be_absent_from_y(method):
    X, y = table(3)
    model = CalibratedClassifierCV(LogisticRegression().fit(X, y), method=method, cv="prefit")
    with pytest.warns(DataWarning, match="none of 'a'"):
        model.fit(X[y != "a"], y[y != "a"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(X[y != "a"], y[y != "a"]) > 0.55


@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize("cv", [None, GroupKFold(3)], ids=["default", "splitter"])
def test_groups_and_weights_reach_the_splits_and_the_estimator(ensemble, cv):
    X, y = table()
    X[:, 1], X[:, 2] = np.arange(len(X)) % 7, 1 + np.arange(len(X)) % 3
    model = CalibratedClassifierCV(Remembering(), cv=cv, ensemble=ensemble)
    make_pipeline(model).fit(X, y, sample_weight=X[:, 2], groups=X[:, 1])
    assert len(model.calibrated_classifiers_) == (1 if not ensemble else 3 if cv else 5)
    with sklearn.config_context(enable_metadata_routing=True):
        model.estimator.set_fit_request(sample_weight=True)
        sklearn.pipeline.make_pipeline(model).fit(X, y, sample_weight=X[:, 2], groups=X[:, 1])


@each_method
def test_weights_count_as_repeated_rows_and_may_be_shares(method):
    X, y = table()
    counts = np.arange(len(y)) % 3
    weighted = calibrated_scores(X[:, 1], y, method, counts)
    repeated = calibrated_scores(X[:, 1].repeat(counts), y.repeat(counts), method)
    np.testing.assert_allclose(weighted.repeat(counts), repeated, atol=1e-12)
    plain = calibrated_scores(X[:, 1], y, method)
    for weight, margin in ((1 / len(y), 1e-12), (1e-150, 1e-12), (1e150, 0.01)):
        scaled = calibrated_scores(X[:, 1], y, method, np.full(len(y), weight))
        np.testing.assert_allclose(scaled, plain, atol=margin)


def test_weights_that_the_estimator_cannot_take_or_declines_serve_the_calibration(recwarn):
    X, y = table()
    weights = np.where(y == "a", 9.0, 1.0)
    declining = CalibratedClassifierCV(GaussianNB().set_fit_request(sample_weight=False))
    make_pipeline(declining).fit(X, y, sample_weight=weights)
    assert not recwarn
    assert declining.calibrated_classifiers_[0].estimator.class_prior_.tolist() == [0.5, 0.5]
    with pytest.warns(DataWarning, match="KNeighborsClassifier does not take sample_weight"):
        unable = CalibratedClassifierCV(KNeighborsClassifier()).fit(X, y, weights)
    for model in (declining, unable):
        mean = np.average(model.predict_proba(X)[:, 0], weights=weights)
        assert mean == pytest.approx(0.9, abs=0.02)


@each_method
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e-150, 0), (1e150, 0), (1, 1.7e9)])
def test_the_units_of_the_scores_do_not_matter(method, scale, offset):
    X, y = table()
    scores = (X[:, 1] * 64).round() / 64
    # A temperature has no intercept.
    moved = scale * scores + (0 if method == "temperature" else offset)
    expected = calibrated_scores(scores, y, method)
    np.testing.assert_allclose(calibrated_scores(moved, y, method), expected, atol=1e-6)


@each_method
def test_constant_separable_and_infinite_scores(method):
    y = np.arange(40) % 2
    np.testing.assert_allclose(calibrated_scores(np.zeros(40), y, method), 0.5)
    np.testing.assert_allclose(calibrated_scores(np.where(y, 0.1 + 0.2, 0.3), y, method), 0.5, 1e-3)
    np.testing.assert_allclose(calibrated_scores(y - 0.5, y, method, 1e200), y, atol=1e-9)
    scores = np.r_[-np.inf, np.inf, y[2:] - 0.5]
    assert calibrated_scores(scores, y, method)[:2].tolist() == [0, 1]


@each_method
@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize("inner", [LogisticRegression(), GaussianNB()], ids=repr)
@pytest.mark.filterwarnings("ignore:The samples that calibrate")
def test_a_training_fold_may_lack_a_class(method, ensemble, inner):
    X, y = table(3)
    X += 3 * (y[:, None] == ["a", "b", "c", "d"])
    rows = np.arange(len(y))
    half, other = rows[::2], rows[1::2]
    splits = [(half[y[half] != "a"], other), (other, half), (other, half)]
    model = CalibratedClassifierCV(inner, method=method, cv=splits, ensemble=ensemble).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X, y) > 0.95
    if ensemble:
        first = model.calibrated_classifiers_[0].predict_proba(X)
        assert not first[np.ptp(first, axis=1) > 0, 0].any()
        assert (model.classes_[first.argmax(axis=1)] == y)[y != "a"].mean() > 0.95
        with pytest.raises(ValueError, match="fitted without some classes"):
            to_sklearn(model)


@pytest.mark.parametrize("cv", [LeaveOneOut(), TimeSeriesSplit(3)], ids=["leave-one-out", "time"])
def test_pooled_scores_may_come_from_any_splits(cv):
    X, y = table(n_rows=40)
    model = CalibratedClassifierCV(GaussianNB(), cv=cv, ensemble=False).fit(X, y)
    splits = list(cv.split(X))
    scores = np.vstack([GaussianNB().fit(X[a], y[a]).predict_proba(X[b]) for a, b in splits])[:, 1]
    expected = calibrated_scores(scores, np.concatenate([y[b] for _, b in splits]), "sigmoid")
    (calibrator,) = model.calibrated_classifiers_[0].calibrators
    np.testing.assert_allclose(calibrator.predict(scores), expected)


def test_a_precomputed_kernel():
    X, y = table()
    model = CalibratedClassifierCV(SVC(kernel="precomputed")).fit(X @ X.T, y)
    direct = CalibratedClassifierCV(SVC(kernel="linear"), ensemble=False).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:9] @ X.T), direct.predict_proba(X[:9]), 1e-2)


def test_unlabelled_rows_are_no_class():
    X, y = table()
    labels = np.where(np.arange(len(y)) % 3, y == "a", -1)
    model = CalibratedClassifierCV(LabelSpreading(), cv=2).fit(X, labels)
    assert model.classes_.tolist() == [0, 1]
    assert np.mean(model.predict(X) == (y == "a")) > 0.7


def test_raw_tables_records_and_texts(tmp_path):
    X, y = table()
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 1] > 0.6, "new", None)})
    texts = np.where(X[:, 1] > 0.6, "pay my card", "where is my card").tolist()
    for inner, data, one in (
        (make_pipeline(TableEncoder(), LogisticRegression()), frame, frame.iloc[0].to_dict()),
        (make_pipeline(TfidfVectorizer(), LinearSVC()), texts, texts[:1]),
    ):
        model = CalibratedClassifierCV(inner, cv=2).fit(data, pd.Series(y))
        assert model.score(data, y) > 0.7
        save(model, tmp_path / "model")
        loaded = load(tmp_path / "model")
        np.testing.assert_allclose(loaded.predict_proba(one), model.predict_proba(data)[:1])
        checked_twin(model, data)


def test_records_reach_a_model_of_scikit_learns():
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("x")
    model = CalibratedClassifierCV(their_bayes.GaussianNB()).fit(frame, y)
    expected = model.predict_proba(frame[:3])
    np.testing.assert_allclose(model.predict_proba(frame[:3].to_dict("records")), expected)
    assert model.feature_names_in_.tolist() == list(frame)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_arguments_for_a_step_are_cut_to_the_training_rows():
    X, y = table()
    model = CalibratedClassifierCV(make_pipeline(StandardScaler(), GaussianNB()))
    model.fit(X, y, gaussiannb__sample_weight=np.where(y == "a", 3, 1))
    assert model.calibrated_classifiers_[0].estimator[-1].class_prior_.tolist() == [0.75, 0.25]


X3, Y3 = table(3, 30)
FITTED = GaussianNB().fit(X3, Y3)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"estimator": LinearRegression()}, {}, "no decision_function or predict_proba"),
        ({"estimator": SVC(decision_function_shape="ovo")}, {}, "Set it to 'ovr'"),
        ({"estimator": SVC(kernel="precomputed"), "ensemble": True}, {}, "ensemble=False"),
        ({"cv": 11}, {}, "fewer than 11 samples of 'a', 'b', 'c'"),
        ({"cv": LeaveOneOut()}, {}, "only one class. Set ensemble=False"),
        ({"cv": KFold(2)}, {"y": np.arange(30) < 15}, "training samples .* only one class"),
        ({}, {"y": ["a"] * 30}, "only one class"),
        ({}, {"sample_weight": Y3 == "a"}, "only one class with weight"),
        ({}, {"y": Y3[1:]}, "Inconsistent numbers of samples"),
        ({"estimator": FITTED, "cv": "prefit"}, {"y": np.arange(30) % 3}, "not among the classes"),
        ({"estimator": FITTED, "cv": "prefit"}, {"depth": 3}, "takes no 'depth'"),
        (
            {"estimator": FirstColumn()},
            {"X": X3 * np.nan, "y": Y3 == "a"},
            "decision_function contains NaN",
        ),
    ],
)
def test_bad_input_is_named(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        CalibratedClassifierCV(**settings).fit(**{"X": X3, "y": Y3, **arguments})


def test_prefit_needs_a_fitted_estimator():
    with pytest.raises(NotFittedError, match="GaussianNB is not fitted"):
        CalibratedClassifierCV(GaussianNB(), cv="prefit").fit(X3, Y3)


@pytest.mark.reference
def test_calibration_undoes_class_balancing_on_flights():
    flights = pd.read_csv(reference_file("flights.csv.gz")).dropna(subset="arr_delay")
    X = flights[["month", "day", "sched_dep_time", "carrier", "origin", "dest", "distance"]]
    late = flights["arr_delay"] > 15
    X_train, X_test, y_train, y_test = train_test_split(X, late, random_state=0)
    booster = HistGradientBoostingClassifier(class_weight="balanced", random_state=0)
    model = make_pipeline(TableEncoder(), booster)
    raw = clone(model).fit(X_train, y_train).predict_proba(X_test)[:, 1]
    figures = {"uncalibrated": (raw.mean(), brier_score_loss(y_test, raw))}
    for method in METHODS:
        calibrated = CalibratedClassifierCV(model, method=method).fit(X_train, y_train)
        chances = calibrated.predict_proba(X_test)[:, 1]
        figures[method] = chances.mean(), brier_score_loss(y_test, chances)
    print(f"Late: {y_test.mean():.3f}. Mean probability and Brier score:", figures)
    assert raw.mean() > y_test.mean() + 0.1
    for mean, brier in (figures["sigmoid"], figures["isotonic"]):
        assert mean == pytest.approx(y_test.mean(), abs=0.01)
        assert brier < 0.8 * figures["uncalibrated"][1]


@pytest.mark.reference
@each_method
def test_a_linear_svm_gets_probabilities_for_77_intents(method):
    train, test = (
        pd.read_csv(reference_file(f"banking77-{part}.csv.gz")) for part in ("train", "test")
    )
    inner = make_pipeline(TfidfVectorizer(), LinearSVC())
    model = CalibratedClassifierCV(inner, method=method, ensemble=False)
    chances = model.fit(train["text"], train["category"]).predict_proba(test["text"])
    loss = log_loss(test["category"], chances)
    print(f"Log loss, {method}: {loss:.3f}")
    assert loss < 0.65
    assert chances.max(axis=1).mean() == pytest.approx(
        model.score(test["text"], test["category"]), abs=0.15
    )
