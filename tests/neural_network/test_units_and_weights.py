"""Networks under extreme units, weights and class balance, and settings that must take effect."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from allocations import traced_memory
from brisklearn import clone, load, save
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.metrics import r2_score
from brisklearn.neural_network import Autoencoder, MLPClassifier, MLPRegressor, transfer_network

pytestmark = pytest.mark.filterwarnings("ignore:.*has not converged")

X = np.random.default_rng(0).normal(size=(400, 3))
Y = np.sin(X[:, 0]) + X[:, 1]
SMALL = {"hidden_layer_sizes": (10,), "random_state": 0}
QUICK = {"learning_rate_init": 0.01, **SMALL}
WAYS = [QUICK, {"early_stopping": True, **QUICK}, {"solver": "lbfgs", **SMALL}]


def weights_of(model):
    return np.concatenate(model.coefs_ + model.intercepts_, axis=None)


@pytest.mark.parametrize("settings", WAYS)
@pytest.mark.parametrize("unit", [1e-200, 1e-4, 1e5, 1e200])
@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_targets_may_have_any_unit(loss, unit, settings):
    y = np.exp(Y / 3)
    model = MLPRegressor(loss, **settings).fit(X, y * unit)
    assert r2_score(y, model.predict(X) / unit) > 0.95


def test_each_output_has_its_own_unit_and_offset():
    units, offsets = np.array([1e-6, 1e6, 1]), np.array([0, 0, 1e9])
    model = MLPRegressor(**QUICK).fit(X, Y[:, None] * units + offsets)
    assert all(r2_score(Y, found) > 0.97 for found in ((model.predict(X) - offsets) / units).T)


@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_losses_are_in_the_users_units(unit):
    y = Y * unit
    model = MLPRegressor(solver="lbfgs", alpha=0, early_stopping=True, **SMALL)
    model.fit(X, y, X_val=X, y_val=y)
    expected = np.mean((model.predict(X) - y) ** 2) / 2
    found = model.loss_, model.validation_loss_curve_[model.best_epoch_ - 1]
    assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_an_autoencoder_reproduces_rows_of_any_unit(unit):
    model = Autoencoder(3, **QUICK).fit(X * unit)
    assert r2_score(X, model.inverse_transform(model.transform(X * unit)) / unit) > 0.95


def test_targets_beyond_float32_are_named():
    with pytest.raises(ValueError, match=r"y has values of about.*float32"):
        MLPRegressor().fit(X.astype(np.float32), Y * 1e40)


def test_a_stored_network_carries_on_in_its_units(tmp_path):
    y, weights = 1e4 * Y + 1e6, np.full(400, 3e-5)
    whole = MLPRegressor(max_iter=4, **QUICK).fit(X, y, weights)
    save(clone(whole).set_params(max_iter=3).fit(X, y, weights), tmp_path / "model")
    resumed = load(tmp_path / "model").partial_fit(X, y, weights)
    assert_array_equal(weights_of(resumed), weights_of(whole))


@pytest.mark.parametrize("settings", WAYS)
@pytest.mark.parametrize("weight", [1e-320, 1e-9, 1e305])
def test_weights_may_have_any_unit(weight, settings):
    assert MLPRegressor(**settings).fit(X, Y, np.full(400, weight)).score(X, Y) > 0.97


def test_aggregated_counts_give_their_rates():
    model = MLPClassifier(solver="lbfgs", **SMALL)
    model.fit([[0], [0], [1], [1]], [0, 1, 0, 1], [1e7, 30, 1e7, 500])
    assert_allclose(model.predict_proba([[0], [1]])[:, 1] * 1e7, [30, 500], rtol=0.02)


@pytest.mark.parametrize("stops_early", [False, True])
def test_a_rare_class_is_learned_before_training_ends(stops_early):
    rows = np.random.default_rng(0).normal(size=(10_000, 2))
    y = np.arange(10_000) < 20
    rows[y, 0] += 7
    model = MLPClassifier(early_stopping=stops_early, **SMALL).fit(rows, y)
    assert model.predict(rows[y]).mean() > 0.6


def test_a_stall_above_a_constants_loss_is_not_called_convergence():
    with pytest.warns(ConvergenceWarning, match="higher loss than a constant"):
        MLPRegressor(learning_rate_init=1e-12, **SMALL).fit(100 * X, Y)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("n_before", [0, 300])
def test_a_heavier_row_moves_the_network_further(solver, n_before):
    model = MLPRegressor(solver=solver, **SMALL)
    if n_before:
        start = weights_of(model.partial_fit(X[:n_before], Y[:n_before]))
    else:
        start = weights_of(clone(model).set_params(learning_rate_init=1e-300).partial_fit(X, Y))
    moves = [
        np.linalg.norm(weights_of(copy.deepcopy(model).partial_fit(X[:1], [5], [weight])) - start)
        for weight in (1e-3, 1, 1e3)
    ]
    assert moves[0] < moves[1] / 100
    assert moves[2] > moves[1] * 5


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_stream_of_single_rows_settles_at_the_weighted_mean(solver, unit):
    model = MLPRegressor(solver=solver, learning_rate_init=0.005, alpha=0, **SMALL)
    for i in range(600):
        model.partial_fit([[1.0]], [i % 3 == 0], [unit * (8 if i % 3 == 0 else 1)])
    assert model.predict([[1.0]])[0] == pytest.approx(0.8, abs=0.04)


def test_class_weights_count_in_a_stream_and_weightless_rows_do_not():
    model = MLPClassifier(class_weight={1: 3}, **QUICK)
    for i in range(500):
        model.partial_fit([[1.0]], [i % 2], classes=[0, 1])
    shares = model.predict_proba([[1.0]])
    assert shares[0, 1] == pytest.approx(0.75, abs=0.03)
    assert_array_equal(model.partial_fit([[1.0]], [0], [0]).predict_proba([[1.0]]), shares)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor, Autoencoder])
def test_groups_keep_copies_of_a_row_out_of_validation(kind):
    rng = np.random.default_rng(0)
    person = rng.permutation(800) % 40
    rows, y = rng.normal(size=(40, 30))[person], rng.integers(2, size=40)[person]
    model = kind(early_stopping=True, validation_fraction=0.4, learning_rate_init=0.01)
    model.set_params(random_state=0, max_iter=60)
    leaked = model.fit(rows, y).best_validation_score_
    assert model.fit(rows, y, groups=person).best_validation_score_ < leaked - 0.2


@pytest.mark.parametrize("n_positive", [1, 3])
def test_targets_that_are_nearly_all_zero_can_stop_early(n_positive):
    y = 1.0 * (np.arange(400) < n_positive)
    model = MLPRegressor(early_stopping=True, **QUICK).fit(np.c_[X, 5 * y], y)
    assert model.best_epoch_ > 5
    assert np.isnan(model.best_validation_score_) == (n_positive == 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"momentum": 0.5},
        {"power_t": 0.1},
        {"solver": "sgd", "beta_1": 0.5},
        {"solver": "lbfgs", "batch_size": 10},
        {"solver": "lbfgs", "learning_rate": "adaptive"},
    ],
)
def test_a_setting_without_effect_is_named(settings):
    with pytest.warns(UserWarning, match=f"no use for {list(settings)[-1]}"):
        MLPRegressor(max_iter=1, **settings).fit(X, Y)


def test_a_nearly_weightless_target_does_not_set_the_unit():
    wild, weights = np.r_[1e8, Y[1:]], np.r_[1e-18, np.ones(len(Y) - 1)]
    scores = [MLPRegressor(**QUICK).fit(X, y, weights).score(X, Y) for y in (wild, Y)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


def test_a_rate_that_fell_before_anything_was_learned_is_named():
    model = MLPClassifier(learning_rate="invscaling", power_t=1, **SMALL)
    with pytest.warns(ConvergenceWarning, match="'invscaling' lowered the rate"):
        model.fit(X, Y > 0)
    assert model.set_params(learning_rate_init=0.1, power_t=0.1).fit(X, Y > 0).score(X, Y > 0) > 0.9


def test_lbfgs_follows_no_schedule_and_inherits_none():
    source = MLPRegressor(learning_rate="cosine", max_iter=1, **QUICK).fit(X, Y)
    moved = transfer_network(source, solver="lbfgs")
    assert (moved.learning_rate, moved.learning_rate_init) == ("constant", 1e-3)
    plain = MLPRegressor(solver="lbfgs", early_stopping=True, n_iter_no_change=1, **SMALL)
    expected = weights_of(plain.fit(X, Y))
    with pytest.warns(UserWarning, match="no use for learning_rate"):
        assert_array_equal(
            weights_of(plain.set_params(learning_rate="adaptive").fit(X, Y)), expected
        )


def test_a_network_of_version_1_keeps_its_constant_rate():
    model = MLPRegressor(max_iter=2, **QUICK).fit(X, Y)
    state = model.__getstate__() | {"_state_version": 1, "learning_rate": "invscaling"}
    del state["_scales"]
    old = MLPRegressor.__new__(MLPRegressor)
    old.__setstate__(pickle.loads(pickle.dumps(state)))
    assert_array_equal(weights_of(old.partial_fit(X, Y)), weights_of(model.partial_fit(X, Y)))


def test_labels_are_predicted_without_all_the_scores():
    model = MLPClassifier(max_iter=1, **SMALL).fit(X, np.arange(400) // 2)
    rows = np.tile(X, (100, 1))
    with traced_memory() as memory:
        labels = model.predict(rows)
    assert memory.peak < 8 * len(rows) * 200 / 3
    assert_array_equal(labels, np.tile(model.predict_proba(X).argmax(axis=1), 100))


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_an_autoencoder_validates_in_the_units_that_it_trains_in(unit):
    rows = np.random.default_rng(0).uniform(0, 2, (100, 3))
    model = Autoencoder(1, 4, "tanh", early_stopping=True, max_iter=5, random_state=0)
    usual, scaled = clone(model).fit(rows), clone(model).fit(rows * unit)
    assert scaled.validation_scores_ == pytest.approx(usual.validation_scores_)
    assert np.divide(scaled.validation_loss_curve_, unit**2) == pytest.approx(
        usual.validation_loss_curve_
    )
