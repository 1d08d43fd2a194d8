import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model as theirs

from brisklearn.exceptions import ConvergenceWarning
from brisklearn.export import to_sklearn
from brisklearn.linear_model import LogisticRegression, LogisticRegressionCV
from brisklearn.metrics import log_loss
from brisklearn.model_selection import StratifiedGroupKFold, cross_val_score

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
SHARED = {"Cs": [1.0, 0.01, 0.1], "cv": 3, "tol": 1e-9, "max_iter": 5000}


def problem(n_classes=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 5))
    codes = (X[:, :n_classes] + rng.normal(size=(90, n_classes))).argmax(axis=1)
    return X, np.array(["a", "b", "c"])[codes]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("is_legacy", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"scoring": "neg_log_loss", "class_weight": "balanced", "refit": False},
        {"scoring": "neg_log_loss", "fit_intercept": False, "l1_ratios": [0.0]},
        {"scoring": "neg_log_loss", "l1_ratios": [0.0, 0.03], "solver": "saga", "random_state": 0},
    ],
    ids=["default", "averaged", "no-intercept", "elastic-net"],
)
def test_every_attribute_is_scikit_learns(n_classes, is_legacy, settings):
    X, y = problem(n_classes)
    settings = SHARED | settings | {"use_legacy_attributes": is_legacy}
    weights = None if "solver" in settings else 1 + np.arange(len(y)) % 3
    ours = LogisticRegressionCV(**settings).fit(X, y, weights)
    peer = theirs.LogisticRegressionCV(**settings).fit(X, y, weights)
    assert ours.n_iter_.shape == peer.n_iter_.shape
    for name in ("l1_ratio_", "l1_ratios_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(peer, name), strict=True)
    for name in ("C_", "Cs_", "coef_", "intercept_", "scores_", "coefs_paths_"):
        found, expected = getattr(ours, name), getattr(peer, name)
        if isinstance(expected, dict):
            assert list(found) == list(expected)
            found, expected = np.array([*found.values()]), np.array([*expected.values()])
        np.testing.assert_allclose(found, expected, atol=1e-5, strict=True, err_msg=name)
    assert ours.score(X, y) == pytest.approx(peer.score(X, y), abs=1e-4)
    twin = to_sklearn(ours)
    np.testing.assert_allclose(twin.predict_proba(X), ours.predict_proba(X))
    assert twin.score(X, y) == pytest.approx(ours.score(X, y))


@pytest.mark.parametrize("Cs", [10, [1, 1, 1, 1], [0.1, 1, 10, np.inf]], ids=str)
def test_a_guess_along_the_path_does_not_change_its_end(Cs):
    X, y = problem()
    train, test = np.arange(60), np.arange(60, 90)
    model = LogisticRegressionCV(Cs=Cs, cv=[(train, test)], use_legacy_attributes=False).fit(X, y)
    for C, found in zip(model.Cs_, model.coefs_paths_[0, 0], strict=True):
        alone = LogisticRegression(C=C, tol=1e-9).fit(X[train], y[train])
        np.testing.assert_allclose(found[:, :-1], alone.coef_, atol=0.01)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["lbfgs", "liblinear"])
def test_the_path_gives_the_scores_of_separate_fits(form, solver):
    X, y = problem(2)
    X, groups = form(np.column_stack([X + 50, np.eye(90)])), np.arange(90) // 6
    model = LogisticRegressionCV(scoring="neg_log_loss", solver=solver, **SHARED)
    model.fit(X, y, groups=groups)
    for C, scores in zip(model.Cs_, model.scores_["b"].T, strict=True):
        single = LogisticRegression(C=C, tol=1e-9, max_iter=5000, solver=solver)
        folds = StratifiedGroupKFold(3)
        expected = cross_val_score(single, X, y, groups=groups, cv=folds, scoring="neg_log_loss")
        np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_a_scorer_of_ones_own_sees_the_labels():
    def scorer(model, X, y):
        assert set(y) == {"a", "b", "c"}
        return -log_loss(y, model.predict_proba(X))

    own, named = (
        LogisticRegressionCV(scoring=each, **SHARED).fit(*problem())
        for each in (scorer, "neg_log_loss")
    )
    np.testing.assert_allclose(own.scores_["a"], named.scores_["a"])


def test_the_second_of_two_words_is_the_positive_class():
    X, y = problem(2)
    words, flags = (LogisticRegressionCV(scoring="f1", **SHARED).fit(X, z) for z in (y, y == "b"))
    np.testing.assert_array_equal(words.scores_["b"], flags.scores_[True])


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning", "ignore::UserWarning")
def test_a_class_may_be_missing_from_a_fold():
    X, y = problem(2)
    y[0] = "c"
    model = LogisticRegressionCV(Cs=3, scoring="neg_log_loss").fit(X, y)
    assert model.coef_.shape == (3, 5)
    assert np.isfinite(model.scores_["c"]).all()


def test_folds_are_made_of_the_rows_that_have_weight_if_need_be():
    X, y = problem()
    weighted = LogisticRegressionCV(**SHARED).fit(X, y, np.arange(90) >= 45)
    alone = LogisticRegressionCV(**SHARED).fit(X[45:], y[45:])
    np.testing.assert_allclose(weighted.scores_["a"], alone.scores_["a"])
    np.testing.assert_allclose(weighted.coef_, alone.coef_, atol=1e-6)


def test_timestamps_need_no_scaler():
    X, y = 1.7e9 + 1000.0 * np.arange(100)[:, np.newaxis], np.arange(100) >= 50
    assert LogisticRegressionCV().fit(X, y).score(X, y) == 1


def test_unfinished_fits_give_one_warning():
    with pytest.warns(ConvergenceWarning, match="max_iter=1") as caught:
        LogisticRegressionCV(max_iter=1, tol=1e-12).fit(*problem())
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"Cs": [1, -1]}, "Cs must"),
        ({"Cs": []}, "Cs must"),
        ({"l1_ratios": [2]}, "l1_ratios must"),
        ({"penalty": "elasticnet"}, "needs l1_ratios"),
        ({"solver": "liblinear"}, "two classes"),
    ],
    ids=["negative", "empty", "ratio", "no-ratios", "liblinear"],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(ValueError, match=words):
        LogisticRegressionCV(**settings).fit(*problem())
