"""SGD on hard inputs, and what it says when it cannot learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from brisklearn import load, save
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.export import to_sklearn
from brisklearn.linear_model import Perceptron, SGDClassifier, SGDRegressor

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 5))
VALUES = X @ [1, -2, 3, 0, 0] + RNG.normal(size=400) / 10
CLASSES = np.digitize(VALUES, [-2, 2])
BOTH = pytest.mark.parametrize(("kind", "y"), [(SGDClassifier, CLASSES), (SGDRegressor, VALUES)])


@pytest.mark.parametrize("loss", ["log_loss", "modified_huber"])
def test_probabilities_from_very_negative_scores(loss):
    model = SGDClassifier(loss, random_state=0).fit(X, CLASSES)
    model.coef_, model.intercept_ = np.zeros((3, 5)), np.array([-900.0, -800, -1000])
    assert_allclose(model.predict_proba(X[:1]), [[0, 1, 0]], atol=1e-40)
    expected = [-100, 0, -200] if loss == "log_loss" else [-np.inf, 0, -np.inf]
    assert_allclose(model.predict_log_proba(X[:1]), [expected], atol=1e-40)


def test_only_some_losses_give_probabilities():
    with pytest.raises(AttributeError, match="log_loss"):
        SGDClassifier().predict_proba  # noqa: B018


def test_sparse_rows_learn_a_large_intercept():
    rows = sparse.random_array((2000, 50), density=0.05, rng=0, format="csr")
    y = rows @ np.linspace(-1, 1, 50) + 10
    found, expected = (SGDRegressor(random_state=0).fit(each, y) for each in (rows, rows.toarray()))
    assert found.intercept_ == expected.intercept_ == pytest.approx(10, abs=0.2)


def test_the_intercept_of_an_old_stream_follows_a_change_of_the_common_class():
    rows, is_tenth = sparse.csr_array((5000, 10)), np.arange(5000) % 10 == 0
    model = SGDClassifier("log_loss", learning_rate="constant", random_state=0)
    model.partial_fit(rows, is_tenth, [False, True]).t_ = 1e7
    for _ in range(2):
        model.partial_fit(rows, ~is_tenth)
    assert model.predict_proba(rows[:1])[0, 1] == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("unit", [1e-9, 1e-3, 1e15, 1e150])
def test_targets_of_any_size_are_fitted(unit):
    model = SGDRegressor(random_state=0, tol=1e-3 * max(1, unit) ** 2).fit(X / 2, VALUES * unit)
    assert_allclose(model.coef_ / unit, [2, -4, 6, 0, 0], atol=0.4)


@pytest.mark.parametrize("rows", [X + 1.7e9, X * 1e3], ids=["offset", "large"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (SGDRegressor(), VALUES),
        (SGDRegressor("epsilon_insensitive"), VALUES),
        (SGDRegressor(average=True), VALUES),
        (SGDClassifier("squared_hinge"), CLASSES),
    ],
    ids=["squared", "bounded", "averaged", "squared_hinge"],
)
def test_divergence_names_its_cause_and_the_mend(model, y, rows):
    told = r"has diverged.*too large for features that reach \d.*StandardScaler"
    with pytest.warns(ConvergenceWarning, match=told):
        model.set_params(random_state=0, tol=None, max_iter=5).fit(rows, y)
    with pytest.warns(ConvergenceWarning, match=told):
        model.partial_fit(rows, y)


def test_large_scores_are_pointed_out_only_if_they_do_not_classify():
    y = VALUES > 0
    assert SGDClassifier(random_state=0).fit(X * 1e4, y).score(X * 1e4, y) > 0.9
    with pytest.warns(ConvergenceWarning, match="little better than guessing"):
        SGDClassifier(random_state=0).fit(X + 1.7e9, y)


@BOTH
def test_an_overflow_is_an_error_that_leaves_the_model_intact(kind, y):
    model = kind(random_state=0).fit(X, y)
    before = model.coef_.copy(), model.t_
    with pytest.raises(ValueError, match=r"overflowed in epoch 1.*Scale the features"):
        model.partial_fit(X * 1e200, y)
    assert_array_equal(model.coef_, before[0])
    assert model.t_ == before[1]


@BOTH
def test_rows_of_no_weight_are_absent(kind, y):
    kept = np.arange(len(X)) % 3 > 0
    model, spoilt = kind(random_state=0), np.where(kept[:, None], X, 1e200)
    expected = model.fit(X[kept], y[kept]).coef_, model.t_
    model.fit(spoilt, y, sample_weight=kept).partial_fit(X, y, sample_weight=0 * y)
    assert_array_equal(model.coef_, expected[0])
    assert model.t_ == expected[1]


@pytest.mark.parametrize("kind", [SGDClassifier, SGDRegressor, Perceptron])
def test_early_stopping_never_learns_from_the_groups_that_it_holds_out(kind):
    # Each row has a feature of its own, whose weight moves only if the row is learnt from.
    groups, y = np.arange(200) // 10, np.arange(200) % 2 * 2 - 1
    model = kind(early_stopping=True, validation_fraction=0.2, fit_intercept=False, random_state=0)
    model.fit(np.eye(200), y, groups=groups)
    is_untouched = model.coef_.reshape(20, 10) == 0
    assert is_untouched.all(axis=1).sum() == is_untouched.any(axis=1).sum() == 4
    assert model.n_iter_ == 1 + model.n_iter_no_change


def test_too_few_rows_to_hold_out_get_advice_that_applies():
    with pytest.raises(ValueError, match=r"Change it, or turn early_stopping off\.$"):
        SGDRegressor(early_stopping=True).fit(X[:4], VALUES[:4])


@BOTH
def test_early_stopping_goes_on_while_the_score_rises(kind, y):
    model = kind(early_stopping=True, learning_rate="constant", eta0=3e-4, random_state=0)
    model.set_params(tol=1e-9, max_iter=5000, n_iter_no_change=30)
    backwards = -kind(random_state=0).fit(X, y).coef_ / 10
    assert 40 < model.fit(X, y, backwards).n_iter_ < 5000
    assert model.score(X, y) > 0.7


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (SGDClassifier(alpha=0), "alpha must be > 0"),
        (SGDClassifier("log_loss", learning_rate="pa1"), "only works with loss 'hinge'"),
        (SGDRegressor(learning_rate="pa2"), "only works with loss 'epsilon_insensitive'"),
        (SGDRegressor(penalty="elasticnet", l1_ratio=None), "l1_ratio must be set"),
        (SGDRegressor(early_stopping=True, validation_fraction=1e-3), "Change it, or turn"),
    ],
)
def test_parameters_that_do_not_go_together(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(X, CLASSES)


def test_bad_calls_are_refused():
    with pytest.raises(ValueError, match="early_stopping should be False"):
        SGDRegressor(early_stopping=True).partial_fit(X, VALUES)
    with pytest.raises(ValueError, match=r"coef_init must have shape \(3, 5\), got \(5, 3\)"):
        SGDClassifier().fit(X, CLASSES, coef_init=np.zeros((5, 3)))
    with pytest.raises(ValueError, match="only one class"):
        SGDClassifier().fit(X, 0 * CLASSES)
    with pytest.raises(ValueError, match="class_weight times sample_weight is zero"):
        SGDClassifier(class_weight={0: 0}).fit(X, CLASSES > 0, sample_weight=CLASSES == 0)


@BOTH
def test_sparse_coefficients_predict_and_learn_on(kind, y, tmp_path):
    model = kind(penalty="l1", alpha=0.05, random_state=0).fit(X, y)
    coef, expected = model.coef_, model.predict(X)
    save(model.sparsify(), tmp_path / "model")
    thin = load(tmp_path / "model")
    assert thin.coef_.nnz == np.count_nonzero(coef) < coef.size
    for rows in (X, sparse.csr_array(X)):
        assert_allclose(thin.predict(rows), expected)
    assert_allclose(to_sklearn(thin).predict(X), expected)
    assert_array_equal(model.densify().coef_, coef, strict=True)
    assert_array_equal(thin.partial_fit(X, y).coef_, model.partial_fit(X, y).coef_)


@pytest.mark.parametrize("average", [False, True, 1000])
@pytest.mark.parametrize(
    ("kind", "y"), [(SGDClassifier, CLASSES), (SGDClassifier, CLASSES > 0), (SGDRegressor, VALUES)]
)
def test_a_stored_or_converted_model_learns_on(kind, y, average, tmp_path):
    model = kind(average=average, shuffle=False, tol=None, max_iter=2).fit(X, y)
    save(model, tmp_path / "model")
    twin, loaded = to_sklearn(model), load(tmp_path / "model")
    assert_allclose(twin.predict(X), model.predict(X))
    expected = model.partial_fit(X, y).coef_
    assert_array_equal(loaded.partial_fit(X, y).coef_, expected)
    assert_allclose(twin.partial_fit(X, y).coef_, expected, atol=1e-9)
