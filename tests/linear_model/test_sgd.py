"""The steps of SGDClassifier and SGDRegressor, against a plain loop and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import linear_model as peer

from brisklearn import linear_model
from brisklearn.linear_model import SGDClassifier, SGDRegressor
from sgd_oracle import trail_of
from sparse_forms import sparse_forms

pytestmark = pytest.mark.filterwarnings("ignore:Maximum number of iteration")

RNG = np.random.default_rng(0)
FULL = RNG.normal(size=(90, 23)) / 3
THIN = 2 * FULL * (RNG.random(FULL.shape) < 0.15)
WIDE = RNG.normal(size=(90, 70)) / 6
TABLES = {"full": FULL, "thin": THIN, "wide": WIDE}
VALUES = (FULL + THIN) @ RNG.normal(size=23) + 1
CLASSES = np.digitize(VALUES, np.quantile(VALUES, [0.2, 0.4, 0.6, 0.8]))
WEIGHTS = RNG.integers(0, 4, 90) / 2
IN_ORDER = {"shuffle": False, "tol": None, "max_iter": 2}
REGRESSION_LOSSES = ["squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"]
LOSSES = ["hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron", *REGRESSION_LOSSES]
PENALTIES = [
    {"penalty": None},
    {"penalty": "l2", "alpha": 0.05},
    {"penalty": "l2", "alpha": 4.0},
    {"penalty": "l2", "alpha": 9.0},
    {"penalty": "l1", "alpha": 0.02},
    {"penalty": "elasticnet", "alpha": 0.05, "l1_ratio": 0.4},
    {"penalty": "elasticnet", "alpha": 2.0, "l1_ratio": 0.01},
]


def weights_of(model):
    return np.column_stack([np.atleast_2d(model.coef_), model.intercept_])


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_takes_the_steps_of_a_plain_loop(loss, table, simd_level):
    X, model = TABLES[table], SGDClassifier(loss, learning_rate="invscaling", eta0=0.6, **IN_ORDER)
    found = weights_of(model.fit(X, CLASSES, sample_weight=WEIGHTS))[4]
    alone = weights_of(model.fit(X, CLASSES == 4, sample_weight=WEIGHTS))[0]
    trail = trail_of(model, X, np.where(CLASSES == 4, 1, -1), WEIGHTS)
    expected = trail[-1].copy()
    if table == "thin":
        for t, intercept in enumerate(trail[:, -1], 1):
            expected[-1] += (intercept - expected[-1]) * 20 / (t + 19)
    assert_allclose([found, alone], [expected, expected], atol=1e-11)


@pytest.mark.parametrize("average", [False, True, 70, 10_000])
@pytest.mark.parametrize("table", ["full", "thin"])
@pytest.mark.parametrize("settings", PENALTIES, ids=str)
def test_penalties_and_means_reach_every_weight_at_every_step(settings, table, average):
    X = TABLES[table]
    model = SGDRegressor(eta0=0.4, average=average, **IN_ORDER, **settings)
    model.fit(csr_array(X), VALUES, sample_weight=WEIGHTS)
    trail = trail_of(model, X, VALUES, WEIGHTS)
    expected = trail[average - 1 :].mean(axis=0) if 0 < average <= len(trail) else trail[-1]
    assert_allclose(weights_of(model)[0], expected, atol=1e-10)
    assert_array_equal(model.coef_ == 0, expected[:-1] == 0)


def test_l1_on_thin_rows_holds_over_an_epoch_longer_than_its_history():
    X, y = np.tile(THIN, (14, 1)), np.tile(VALUES, 14)
    model = SGDRegressor(penalty="elasticnet", alpha=0.2, eta0=0.2, average=True, **IN_ORDER)
    expected = trail_of(model.set_params(max_iter=1), X, y, np.ones(len(y))).mean(axis=0)
    assert_allclose(weights_of(model.fit(X, y))[0], expected, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "y", "settings"),
    [
        ("SGDClassifier", CLASSES, {}),
        ("SGDClassifier", CLASSES, {"class_weight": {1: 3}, "fit_intercept": False}),
        ("SGDClassifier", CLASSES, {"loss": "log_loss", "alpha": 0.01}),
        ("SGDClassifier", CLASSES, {"learning_rate": "adaptive", "eta0": 0.5}),
        ("SGDClassifier", CLASSES, {"learning_rate": "pa1", "eta0": 0.5}),
        ("SGDClassifier", CLASSES, {"learning_rate": "pa2", "penalty": None}),
        ("SGDClassifier", CLASSES, {"average": 200, "alpha": 0.01}),
        ("SGDClassifier", CLASSES, {"penalty": "elasticnet", "tol": None, "max_iter": 9}),
        ("SGDClassifier", CLASSES > 0, {"class_weight": "balanced"}),
        ("SGDClassifier", CLASSES > 2, {"loss": "log_loss", "alpha": 0.01}),
        ("SGDRegressor", VALUES, {}),
        ("SGDRegressor", VALUES, {"loss": "huber", "epsilon": 0.5, "power_t": 0.1}),
        ("SGDRegressor", VALUES, {"loss": "epsilon_insensitive", "learning_rate": "pa1"}),
        ("SGDRegressor", VALUES, {"learning_rate": "constant", "average": True}),
    ],
)
def test_a_fit_in_order_is_that_of_scikit_learn(name, y, settings):
    ours, theirs = (
        getattr(library, name)(shuffle=False, **settings).fit(FULL, y)
        for library in (linear_model, peer)
    )
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)
    for attribute in ("coef_", "intercept_"):
        assert_allclose(
            getattr(ours, attribute), getattr(theirs, attribute), atol=1e-9, strict=True
        )
    if hasattr(theirs, "predict_proba"):
        assert_allclose(ours.predict_proba(FULL), theirs.predict_proba(FULL), atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("table", ["full", "thin"])
@pytest.mark.parametrize(
    "settings", [{"loss": "log_loss"}, {"penalty": "elasticnet", "average": True}], ids=str
)
def test_sparse_rows_give_the_dense_bits(settings, table, dtype):
    def fit(rows):
        model = SGDClassifier(random_state=0, max_iter=9, **settings).fit(rows, CLASSES)
        return weights_of(model.partial_fit(rows, CLASSES)).tobytes()

    dense = TABLES[table].astype(dtype)
    expected = fit(dense)
    for form, rows in sparse_forms(dense).items():
        assert fit(rows) == expected, form


@pytest.mark.parametrize("density", [0.1, 1])
@pytest.mark.parametrize("settings", [{}, {"loss": "log_loss"}, {"penalty": "l1"}], ids=str)
def test_classes_give_the_same_bits_however_threads_group_them(settings, density):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(900, 30)) * (rng.random((900, 30)) < density), np.arange(900) % 37
    models = [SGDClassifier(max_iter=12, random_state=0, n_jobs=n, **settings) for n in (1, 2, 7)]
    assert len({weights_of(model.fit(X, y)).tobytes() for model in models}) == 1


@pytest.mark.parametrize("table", ["full", "thin"])
@pytest.mark.parametrize("average", [False, True, 100])
@pytest.mark.parametrize(("kind", "y"), [(SGDClassifier, CLASSES), (SGDRegressor, VALUES)])
def test_batches_add_up_to_a_fit(kind, y, average, table):
    X, stepwise = TABLES[table], kind(average=average, **IN_ORDER)
    classes = {"classes": range(5)} if kind is SGDClassifier else {}
    for rows in 2 * [slice(0, 20), slice(20, 90)]:
        stepwise.partial_fit(X[rows], y[rows], **classes)
    whole = kind(average=average, **IN_ORDER).fit(X, y)
    assert_allclose(weights_of(stepwise), weights_of(whole), atol=1e-10)
    assert stepwise.t_ == whole.t_ == 181


@pytest.mark.parametrize(("kind", "y"), [(SGDClassifier, CLASSES), (SGDRegressor, VALUES)])
def test_a_warm_start_is_a_fit_from_the_last_weights(kind, y):
    model = kind(warm_start=True, **IN_ORDER).fit(THIN, y)
    start = model.coef_, model.intercept_
    before = weights_of(model)
    expected = kind(**IN_ORDER).fit(THIN, y, *start)
    assert_array_equal(weights_of(model.fit(THIN, y)), weights_of(expected))
    assert not np.array_equal(weights_of(model), before)
    assert_array_equal(np.column_stack([np.atleast_2d(start[0]), start[1]]), before)


def test_a_model_that_was_never_fitted_learns_on_from_assigned_weights():
    model, start = SGDClassifier(shuffle=False), (FULL[:1], np.ones(1))
    model.n_features_in_, model.classes_ = 23, np.array([False, True])
    model.coef_, model.intercept_ = start
    expected = SGDClassifier(shuffle=False, max_iter=1).fit(FULL, CLASSES > 1, *start)
    assert_array_equal(weights_of(model.partial_fit(FULL, CLASSES > 1)), weights_of(expected))


def test_shuffling_follows_the_seed_and_visits_each_row_once():
    model = SGDRegressor(penalty=None, learning_rate="constant", fit_intercept=False, max_iter=1)
    assert_allclose(model.fit(np.eye(600), np.ones(600)).coef_, 0.01)
    fits = [model.set_params(random_state=seed).fit(FULL, VALUES).coef_ for seed in (0, 0, 1)]
    assert fits[0].tolist() == fits[1].tolist() != fits[2].tolist()
