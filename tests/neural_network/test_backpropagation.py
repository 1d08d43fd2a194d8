"""Gradients against finite differences; optimisers and schedules against a plain loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn import _core, clone
from brisklearn.neural_network import MLPClassifier, MLPRegressor
from brisklearn.neural_network._layers import Architecture
from network_oracle import LOSSES, UNITS, forward, mean_loss, softmax_gradients

pytestmark = pytest.mark.filterwarnings("ignore:.*has not converged")


def flatten(coefs, intercepts):
    return np.concatenate([np.vstack(layer) for layer in zip(coefs, intercepts, strict=True)], None)


def problem(n_rows, n_columns=7, n_classes=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, (X[:, :n_classes] + rng.normal(size=(n_rows, n_classes))).argmax(axis=1)


def weights_of(model):
    return flatten(model.coefs_, model.intercepts_)


@pytest.mark.parametrize("activation", UNITS)
@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_matches_finite_differences(loss, activation, simd_level):
    rng = np.random.default_rng(1)
    X, y = problem(301, 101)
    targets, weights = np.eye(3)[y], rng.uniform(0.1, 3, len(X))
    shape = Architecture((101, 67, 9, 3), (activation, activation, "identity"))
    flat = shape.draw_weights(0) / 2
    given = y.astype(np.int32) if loss == "softmax_entropy" else targets
    trainer = _core.NetworkTrainer(
        shape.sizes, shape.activations, loss, X, given, weights, np.arange(len(X)), 0, 2
    )
    trainer.write("weights", flat)

    def exact(at):
        return mean_loss(*shape.split(at), activation, loss, X, targets, weights)

    assert trainer.evaluate(True) == pytest.approx(exact(flat), rel=1e-12)
    gradient = trainer.read("gradient")
    # A random direction within each block of parameters involves every one of them.
    for block in range(6):
        direction = np.zeros_like(flat)
        part = [view for views in shape.split(direction) for view in views][block]
        part[...] = rng.normal(size=part.shape)
        slope = (exact(flat + 1e-7 * direction) - exact(flat - 1e-7 * direction)) / 2e-7
        assert gradient @ direction == pytest.approx(slope, rel=1e-5, abs=1e-8)


def plain_training(model, X, y):
    """The weights and loss curve that the documented rules give from the model's own start."""
    start = clone(model).set_params(learning_rate_init=1e-300, max_iter=1, solver="sgd").fit(X, y)
    parts = [part.astype(float) for part in (*start.coefs_, *start.intercepts_)]
    n, targets = len(parts) // 2, np.eye(3)[y]
    velocity, second = ([np.zeros_like(part) for part in parts] for _ in range(2))
    rate, step, curve, stalled = model.learning_rate_init, 0, [], 0

    def objective(rows, batch_size):
        penalty = sum(
            model.alpha / 2 * (w**2).sum() + model.l1_alpha * abs(w).sum() for w in parts[:n]
        )
        layers = (parts[:n], parts[n:], model.activation)
        return mean_loss(*layers, "softmax_entropy", X[rows], targets[rows]) + penalty / batch_size

    for epoch in range(model.max_iter):
        if model.learning_rate == "invscaling":
            rate = model.learning_rate_init / (epoch * len(X) + 1) ** model.power_t
        if model.learning_rate == "cosine":
            rate = model.learning_rate_init * np.cos(np.pi / 2 * epoch / model.max_iter) ** 2
        before, loss_before, total = list(parts), objective(slice(None), model.batch_size), 0
        for first in range(0, len(X), model.batch_size):
            rows, step = slice(first, first + model.batch_size), step + 1
            total += objective(rows, len(X[rows])) * len(X[rows])
            layers = (parts[:n], parts[n:], model.activation)
            gradients = softmax_gradients(
                *layers, X[rows], targets[rows], model.alpha, model.l1_alpha
            )
            for i, g in enumerate(gradients):
                if model.solver == "adam":
                    velocity[i] = 0.9 * velocity[i] + 0.1 * g
                    second[i] = 0.999 * second[i] + 0.001 * g * g
                    size = rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
                    change = -size * velocity[i] / (np.sqrt(second[i]) + 1e-8)
                else:
                    change = velocity[i] = model.momentum * velocity[i] - rate * g
                    if model.nesterovs_momentum:
                        change = model.momentum * velocity[i] - rate * g
                parts[i] = parts[i] + change
        loss = total / len(X)
        if model.learning_rate == "bold_driver":
            loss = objective(slice(None), model.batch_size)
            rate *= 1.05 if loss <= loss_before else 0.5
            if loss > loss_before:
                parts, loss, velocity = before, loss_before, [0 * v for v in velocity]
        stalled = stalled + 1 if loss > min(curve, default=np.inf) - model.tol else 0
        if model.learning_rate == "adaptive" and stalled > model.n_iter_no_change:
            rate, stalled = rate / 5, 0
        curve.append(loss)
    return flatten(parts[:n], parts[n:]), curve


PLAIN = {"shuffle": False, "random_state": 0, "alpha": 0.1, "learning_rate_init": 0.01}


@pytest.mark.parametrize("batch_size", [1, 13, 290, 300])
@pytest.mark.parametrize(
    "rule",
    [
        {"solver": "sgd", "nesterovs_momentum": False},
        {"solver": "sgd", "l1_alpha": 0.01},
        {"solver": "adam"},
    ],
    ids=["momentum", "nesterov", "adam"],
)
def test_steps_match_a_plain_loop(rule, batch_size, simd_level):
    X, y = problem(300 if batch_size > 1 else 40)
    model = MLPClassifier((70, 5), "tanh", batch_size=batch_size, max_iter=2, **PLAIN, **rule)
    expected, curve = plain_training(model, X, y)
    assert_allclose(weights_of(model.fit(X, y)), expected, atol=1e-9)
    assert_allclose(model.loss_curve_, curve, rtol=1e-10)
    single = model.fit(X.astype(np.float32), y)
    assert single.coefs_[0].dtype == np.float32
    assert_allclose(weights_of(single), expected, atol=1e-3)


@pytest.mark.parametrize(
    "schedule",
    [
        {"learning_rate": "invscaling", "power_t": 0.2},
        {"learning_rate": "invscaling", "solver": "adam"},
        {"learning_rate": "adaptive", "solver": "adam", "tol": 0.05, "n_iter_no_change": 2},
        {"learning_rate": "cosine"},
        {"learning_rate": "adaptive", "tol": 0.05, "n_iter_no_change": 2},
        {"learning_rate": "bold_driver", "learning_rate_init": 3.0},
    ],
    ids=lambda schedule: schedule["learning_rate"],
)
def test_schedules_match_a_plain_loop(schedule):
    X, y = problem(100)
    settings = PLAIN | {"solver": "sgd"} | schedule
    model = MLPClassifier(6, "tanh", batch_size=20, max_iter=12, **settings)
    expected, curve = plain_training(model, X, y)
    assert_allclose(weights_of(model.fit(X, y)), expected, atol=1e-9)
    assert_allclose(model.loss_curve_, curve, rtol=1e-10)
    constant = clone(model).set_params(learning_rate="constant", power_t=0.5).fit(X, y)
    assert not np.allclose(weights_of(constant), expected, atol=1e-3)
    if model.learning_rate == "bold_driver":
        changes = np.sign(np.diff(model.loss_curve_))
        assert set(changes) == {0, -1}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("settings", [{"dropout": 0.3}, {"solver": "sgd", "batch_size": 700}])
def test_threads_do_not_change_a_bit(settings, dtype):
    X, y = problem(700, 210)
    model = MLPClassifier((150, 70), max_iter=2, random_state=0, **settings)
    fits = [clone(model).set_params(n_jobs=n).fit(X.astype(dtype), y) for n in (1, 2, 5)]
    for other in fits[1:]:
        assert_array_equal(weights_of(other), weights_of(fits[0]))
        assert other.loss_curve_ == fits[0].loss_curve_


@pytest.mark.parametrize("activation", UNITS)
def test_predictions_and_hidden_units_match_plain_products(activation, simd_level):
    X, y = problem(203)
    model = MLPRegressor("squared_error", (70, 3), activation, max_iter=1).fit(X, np.c_[y, -y])
    inputs, sums = forward(model.coefs_, model.intercepts_, activation, X)
    assert_allclose(model.predict(X), sums[-1], atol=1e-13)
    for found, expected in zip(model.hidden_activations(X), inputs[1:], strict=True):
        assert_allclose(found, expected, atol=1e-13)
    assert_array_equal(model.predict(X[5:6]), model.predict(X)[5:6])


@pytest.mark.parametrize("activation", UNITS)
def test_dropout_steps_down_the_gradient_of_the_thinned_network(activation):
    X, y = np.array([[0.5, -1.0]]), [3.0]
    settings = {"solver": "sgd", "momentum": 0, "alpha": 0, "max_iter": 1, "random_state": 0}
    model = MLPRegressor("squared_error", 4000, activation, dropout=0.25, **settings)
    start = clone(model).set_params(learning_rate_init=1e-300).fit(X, y)
    (_, units), (sums, _) = forward(start.coefs_, start.intercepts_, activation, X)
    moved = (model.fit(X, y).coefs_[1] != start.coefs_[1]).ravel()
    assert moved[units[0] != 0].mean() == pytest.approx(0.75, abs=0.03)
    mask = moved / 0.75
    error = (units * mask) @ start.coefs_[1] + start.intercepts_[1] - 3
    slopes = error * start.coefs_[1].T * mask * UNITS[activation][1](sums)
    assert_allclose(model.coefs_[0], start.coefs_[0] - 1e-3 * X.T @ slopes, atol=1e-14)


def test_lbfgs_ends_where_the_penalised_gradient_vanishes():
    X, y = problem(80)
    model = MLPClassifier(
        4, "tanh", solver="lbfgs", alpha=2, tol=1e-7, max_iter=2000, random_state=0
    )
    model.fit(X, y)
    gradients = softmax_gradients(model.coefs_, model.intercepts_, "tanh", X, np.eye(3)[y], 2, 0)
    assert max(abs(gradient).max() for gradient in gradients) < 2e-4


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.int32([0, 3]), "out of range"),
        (np.int32([-1, 0]), "out of range"),
        (np.eye(2, 3), "class"),
    ],
)
def test_softmax_refuses_anything_but_its_classes(y, message):
    with pytest.raises(ValueError, match=message):
        _core.NetworkTrainer(
            (2, 3), ("identity",), "softmax_entropy", np.eye(2), y, None, np.arange(2), 0, 1
        )
