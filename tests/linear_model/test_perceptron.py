import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn import linear_model as peer

from brisklearn import load, save
from brisklearn.datasets import load_digits
from brisklearn.exceptions import DataWarning
from brisklearn.linear_model import Perceptron
from sparse_forms import sparse_forms

X, y = (part[:400] for part in load_digits(return_X_y=True))
IN_ORDER = {"shuffle": False, "tol": None, "max_iter": 3}


def test_it_learns_and_but_not_xor():
    corners, model = [[0, 0], [0, 1], [1, 0], [1, 1]], Perceptron(tol=None)
    assert model.fit(corners, [0, 0, 0, 1]).score(corners, [0, 0, 0, 1]) == 1
    assert model.fit(corners, [0, 1, 1, 0]).score(corners, [0, 1, 1, 0]) <= 0.75


@pytest.mark.parametrize("labels", [y, y > 4], ids=["ten", "two"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"penalty": "l2", "eta0": 0.3}, {"fit_intercept": False}, {"class_weight": {1: 4}}],
)
def test_steps_match_scikit_learn(settings, labels):
    weights = np.arange(len(X)) % 3 + 1
    ours = Perceptron(**IN_ORDER, **settings).fit(X, labels, sample_weight=weights)
    theirs = peer.Perceptron(**IN_ORDER, **settings).fit(X, labels, sample_weight=weights)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-6)


def test_the_average_is_that_of_the_weights_after_every_step():
    rows, signs = np.c_[X, np.ones(len(X))], np.where(y > 4, 1, -1)
    trail = [np.zeros(65)]
    for row, sign in 3 * list(zip(rows, signs, strict=True)):
        trail.append(trail[-1] + sign * row * (sign * row @ trail[-1] <= 0))
    whole = Perceptron(average=True, **IN_ORDER).fit(X, signs)
    stepwise = Perceptron(average=True, shuffle=False)
    for _ in range(3):
        stepwise.partial_fit(X, signs, classes=[-1, 1])
    for model in (whole, stepwise):
        assert_allclose(np.r_[model.coef_[0], model.intercept_], np.mean(trail[1:], axis=0))


def test_l1_zeroes_weights_and_given_weights_are_the_start():
    plain, sparse = Perceptron().fit(X, y), Perceptron(penalty="l1", alpha=0.1).fit(X, y)
    assert np.count_nonzero(sparse.coef_) < np.count_nonzero(plain.coef_)
    unmoved = Perceptron(eta0=1e-30).fit(X, y, plain.coef_, plain.intercept_)
    assert_allclose(unmoved.coef_, plain.coef_, atol=1e-12)


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_training_carries_on_from_assigned_weights(method, average):
    settings = {**IN_ORDER, "max_iter": 1, "average": average}
    model = Perceptron(warm_start=True, **settings).fit(X, y)
    model.coef_, model.intercept_ = coef, intercept = -model.coef_, np.arange(10.0)
    expected = Perceptron(**settings).fit(X, y, coef, intercept)
    assert_allclose(getattr(model, method)(X, y).coef_, expected.coef_)


def test_a_warm_start_begins_a_new_average():
    model = Perceptron(average=True, warm_start=True, **IN_ORDER).fit(X, y > 4)
    expected = Perceptron(average=True, **IN_ORDER).fit(X, y <= 4, model.coef_, model.intercept_)
    assert_allclose(model.fit(X, y <= 4).coef_, expected.coef_)


@pytest.mark.parametrize("labels", [y, y > 4], ids=["ten", "two"])
def test_rows_of_no_weight_do_not_count_in_balanced_classes(labels):
    model, kept = Perceptron(class_weight="balanced", **IN_ORDER), np.arange(len(X)) % 3 > 0
    expected = model.fit(X[kept], labels[kept]).coef_
    assert_allclose(model.fit(X, labels, sample_weight=kept).coef_, expected)


def test_the_average_survives_a_model_file(tmp_path):
    model = Perceptron(average=True).partial_fit(X, y, range(10))
    save(model, tmp_path / "model")
    assert_allclose(load(tmp_path / "model").partial_fit(X, y).coef_, model.partial_fit(X, y).coef_)


@pytest.mark.parametrize(
    ("unit", "weight", "eta0"), [(2**-20, 1, 1), (1, 2**-30, 1), (1, 1, 2**-30)]
)
def test_a_loss_that_is_small_only_in_its_units_does_not_end_training(unit, weight, eta0):
    model = Perceptron(fit_intercept=False, eta0=eta0)
    model.fit(X * unit, y == 8, sample_weight=np.full(len(X), weight))
    assert model.n_iter_ >= Perceptron(fit_intercept=False).fit(X, y == 8).n_iter_ > 6


def test_one_row_counts_by_its_weight():
    model = Perceptron(class_weight={1: 2}).partial_fit([[1, 2]], [1], [0, 1], sample_weight=[5])
    assert model.coef_.tolist() == [[10, 20]]
    with pytest.raises(ValueError, match="give a dict"):
        Perceptron(class_weight="balanced").partial_fit([[1, 2]], [1], [0, 1])


@pytest.mark.filterwarnings("error")
def test_a_class_for_every_row_is_pointed_out_but_a_long_list_of_classes_is_not():
    with pytest.warns(DataWarning, match="unique classes"):
        Perceptron(**IN_ORDER).fit(X[:100], np.arange(100))
    assert len(Perceptron().partial_fit(X, y, classes=range(100)).coef_) == 100


THIN = np.c_[X, X[:, :3]] * (np.random.default_rng(0).random((len(X), 67)) < 0.3) / 7
PENALTIES = [
    {},
    {"penalty": "l2", "alpha": 0.2},
    {"penalty": "l2", "alpha": 1.0},
    {"penalty": "l1", "alpha": 0.02},
    {"penalty": "elasticnet", "alpha": 0.05, "eta0": 0.7},
]


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("settings", PENALTIES, ids=str)
def test_penalties_act_on_every_weight_at_every_step(settings, average):
    model, signs = Perceptron(**IN_ORDER, **settings, average=average), np.where(y > 4, 1, -1)
    l1_share = {"l1": 1, "elasticnet": model.l1_ratio}.get(model.penalty, 0)
    strength = model.eta0 * model.alpha * bool(model.penalty)
    coef, intercept, trail = np.zeros(67), 0.1, []
    for row, sign in 3 * list(zip(THIN + np.pi * (THIN > 0), signs, strict=True)):
        step = model.eta0 * sign * (sign * (row @ coef + intercept) <= 0)
        coef, intercept = coef * (1 - strength * (1 - l1_share)) + step * row, intercept + step
        coef -= coef.clip(-strength * l1_share, strength * l1_share)
        trail.append(np.r_[coef, intercept])
    model.fit(csr_array(THIN + np.pi * (THIN > 0)), signs, intercept_init=[0.1])
    expected = np.mean(trail, axis=0) if average else trail[-1]
    assert_allclose(np.r_[model.coef_[0], model.intercept_], expected, atol=1e-10)


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("settings", PENALTIES, ids=str)
def test_sparse_rows_give_the_dense_bits(settings, average):
    weights, dense = np.arange(len(X)) % 3, THIN.astype(np.float32 if average else np.float64)

    def fit(rows):
        model = Perceptron(**settings, average=average).fit(rows, y, sample_weight=weights)
        n_iter = model.n_iter_
        return n_iter, model.partial_fit(rows, y).coef_.tobytes(), model.intercept_.tobytes()

    expected = fit(dense)
    for form, rows in sparse_forms(dense).items():
        assert fit(rows) == expected, form
