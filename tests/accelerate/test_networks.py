"""A network must follow the plain fit step by step, and leave the same object."""

import copy
import pickle
import signal
import warnings
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor, _base
from threadpoolctl import threadpool_limits

import brisklearn
from accelerate.comparing import falling_back, natively
from sparse_forms import sparse_forms

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(310, 7))
WIDE = RNG.random((310, 150)) * (RNG.random((310, 150)) < 0.1)
WEIGHTS = RNG.exponential(size=310) * (RNG.random(310) < 0.9)
TASKS = {
    "binary": (MLPClassifier, {}, X[:, 0] * X[:, 1] > 0),
    "classes": (MLPClassifier, {}, np.array(list("abc"))[X[:, :3].argmax(axis=1)]),
    "labels": (MLPClassifier, {}, (X[:, :3] > 0).astype(int)),
    "target": (MLPRegressor, {}, X[:, 0] ** 2),
    "targets": (MLPRegressor, {}, X[:, :3] ** 2),
    "counts": (MLPRegressor, {"loss": "poisson"}, RNG.poisson(1, (310, 2))),
}


def network(task, **parameters):
    kind, own, y = TASKS[task]
    usual = {"hidden_layer_sizes": (37, 5), "max_iter": 4, "alpha": 0.1, "random_state": 0}
    return kind(**usual | own | parameters), y


def assert_same(ours, theirs, tolerance=1e-8):
    assert type(ours) is type(theirs)
    if isinstance(ours, np.random.RandomState):
        assert_same(ours.get_state(), theirs.get_state())
    elif isinstance(ours, (list, tuple)):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, tolerance)
    elif hasattr(ours, "__dict__"):
        assert vars(ours).keys() == vars(theirs).keys()
        for name, value in vars(ours).items():
            assert_same(value, vars(theirs)[name], tolerance)
    elif np.asarray(ours).dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance / 10, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def compare(model, use, tolerance=1e-8):
    plain = copy.deepcopy(model)
    use(plain)
    with natively(f"{type(model).__name__}.fit"):
        use(model)
    assert_same(model, plain, tolerance)
    assert b"brisklearn" not in pickle.dumps(model)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize("task", TASKS)
def test_fit(task, solver, weights):
    model, y = network(task, solver=solver)
    compare(model, lambda it: it.fit(X, y, weights))


@pytest.mark.parametrize(
    "parameters",
    [
        {"activation": "tanh", "batch_size": 300},
        {"activation": "logistic", "shuffle": False},
        {"activation": "identity", "batch_size": 1, "max_iter": 1},
        {"hidden_layer_sizes": (), "beta_1": 0.5, "beta_2": 0.6, "epsilon": 0.1},
        {"solver": "sgd", "nesterovs_momentum": False, "learning_rate": "invscaling"},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 1, "max_iter": 30},
        {"early_stopping": True, "learning_rate_init": 0.2, "max_iter": 30},
    ],
    ids=str,
)
def test_options_and_what_is_printed(parameters, capsys):
    model, y = network("classes", verbose=True, n_iter_no_change=1, **parameters)
    compare(model, lambda it: it.fit(X, y, WEIGHTS + 0.1))
    lines = capsys.readouterr().out.splitlines()
    assert lines[: len(lines) // 2] == lines[len(lines) // 2 :] != []


@pytest.mark.parametrize("task", ["binary", "classes", "target", "counts"])
def test_float32(task):
    model, y = network(task, activation="tanh")
    y = y.astype(np.float32) if task == "target" else y
    compare(model, lambda it: it.fit(X.astype(np.float32), y), 1e-4)


@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS.astype(np.float32)], ids=["64", "32"])
def test_the_type_of_a_weighted_float32_loss(weights):
    model, y = network("target", max_iter=1)
    data = X.astype(np.float32), y.astype(np.float32), weights
    with natively("MLPRegressor.fit"):
        ours = model.fit(*data).loss_
    assert_same(ours, model.fit(*data).loss_, 1e-4)


def test_the_loss_of_a_confident_mistake_is_clipped():
    model, y = network("classes")
    compare(model, lambda it: it.fit(X * 1000, y))


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("options", [{"batch_size": 103}, {"batch_size": 290}, {"solver": "lbfgs"}])
def test_rows_that_are_mostly_zero(form, options):
    model, y = network("classes", max_iter=5, **options)
    compare(model, lambda it: it.fit(form(WIDE), y))


def test_neither_threads_nor_skipped_zeros_change_a_bit():
    coefs = []
    for threads, rows in (1, WIDE), (1, sparse.csr_array(WIDE)), (2, sparse.csr_array(WIDE)):
        model, y = network("classes", hidden_layer_sizes=100, max_iter=2)
        with threadpool_limits(threads, "openmp"), natively("MLPClassifier.fit"):
            coefs.append(model.fit(rows, y).coefs_[0].tobytes())
    assert len(set(coefs)) == 1


@pytest.mark.parametrize(
    "options",
    [{"batch_size": 103}, {"batch_size": 290, "solver": "sgd"}, {"solver": "lbfgs"}],
    ids=str,
)
@pytest.mark.parametrize("rows", [X, sparse.csr_array(np.tile(WIDE, 3))], ids=["dense", "sparse"])
def test_gradients_summed_in_halves_are_the_same_on_any_team(options, rows):
    model, y = network("classes", hidden_layer_sizes=(130, 90), max_iter=2, **options)
    compare(model, lambda it: it.fit(rows, y, WEIGHTS + 0.1))
    for threads in 1, 2, 3:
        with (
            mock.patch("brisklearn._accelerate.networks.objective.thread_count") as thread_count,
            natively("MLPClassifier.fit"),
        ):
            thread_count.return_value = threads
            assert_same(clone(model).fit(rows, y, WEIGHTS + 0.1), model, 0)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_training_goes_on_from_edited_weights_with_and_without_us(solver):
    model, y = network("target", solver=solver, warm_start=True)

    def use(it):
        first = it.partial_fit(X, y).coefs_[0]
        first[0] = 0
        it.intercepts_[1] = np.ones(5)
        it.partial_fit(X[:1], y[:1]).fit(X, y)
        assert it.coefs_[0] is first

    compare(model, use)
    compare(model.partial_fit(X, y), use)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16, bool])
@pytest.mark.parametrize("task", TASKS)
def test_predictions_follow_edited_weights(task, dtype):
    model, y = network(task, max_iter=1)
    model.fit(pd.DataFrame(X.astype(np.float32), columns=list("abcdefg")), y)
    predict = getattr(model, "predict_proba", model.predict)
    rows = pd.DataFrame(X.astype(dtype), columns=list("abcdefg"))
    for _ in range(2):
        with natively(f"{type(model).__name__}.predict"):
            ours = predict(rows)
        assert_same(ours, predict(rows), 1e-4)
        model.coefs_[0][0] += 1


def test_weights_that_are_not_finite_predict_the_same():
    model, y = network("target", max_iter=1)
    model.fit(X, y).coefs_[0][0] = np.nan
    with natively("MLPRegressor.predict"):
        assert np.isnan(model.predict(X)).all()


def test_a_network_put_together_by_hand_predicts():
    model = MLPRegressor()
    model.coefs_, model.intercepts_ = [X[:5].T, X[:5, :1]], [X[0, :5], X[0, :1]]
    model.n_layers_, model.out_activation_ = 3, "identity"
    with natively("MLPRegressor.predict"):
        ours = model.predict(X)
    assert_same(ours, model.predict(X))


def test_negative_counts_fall_back():
    model, y = network("counts")
    with falling_back("MLPRegressor.fit", "negative"):
        assert np.isnan(model.fit(X, y - 1).loss_)


def test_a_custom_activation_falls_back(monkeypatch):
    monkeypatch.setitem(_base.ACTIVATIONS, "relu", lambda units: np.abs(units, out=units))
    model, y = network("target")
    with falling_back("MLPRegressor.fit", "custom"):
        model.fit(X, y)
    with falling_back("MLPRegressor.predict", "custom"):
        model.predict(X)


def test_a_batch_without_weight_fails_as_it_always_did():
    model, y = network("target", batch_size=1)
    with brisklearn.accelerate(), pytest.raises(ZeroDivisionError):
        model.fit(X, y, WEIGHTS)


@pytest.mark.parametrize("stops_early", [False, True])
def test_an_error_leaves_what_a_plain_fit_leaves(stops_early):
    ours, y = network("target", early_stopping=stops_early)
    plain = copy.deepcopy(ours)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(ConvergenceWarning):
            plain.fit(X, y)
        with brisklearn.accelerate(), pytest.raises(ConvergenceWarning):
            ours.fit(X, y)
    assert_same(ours, plain)


def test_ctrl_c_keeps_what_was_learned(monkeypatch):
    def interrupt(line):
        if line.startswith("Iteration 2"):
            signal.default_int_handler(signal.SIGINT, None)

    def use(it):
        with monkeypatch.context() as patch:
            patch.setattr("builtins.print", interrupt)
            with pytest.warns(UserWarning, match="interrupted"):
                it.fit(X, y)

    model, y = network("binary", verbose=True)
    compare(model, use)
    assert model.n_iter_ == 2


@pytest.mark.parametrize("error", [TimeoutError, SystemExit])
def test_a_signal_handler_sees_and_leaves_what_was_learned(error, monkeypatch):
    stored = []

    def handler(*_):
        stored.append(pickle.dumps(model))
        raise error

    previous = signal.signal(signal.SIGTERM, handler)
    monkeypatch.setattr("builtins.print", lambda line: signal.raise_signal(signal.SIGTERM))
    models = []
    try:
        for context in nullcontext, brisklearn.accelerate:
            model, y = network("target", verbose=True)
            with context(), pytest.raises(error):
                model.fit(np.tile(X, (40, 1)), np.tile(y, 40))
            models.append(model)
    finally:
        signal.signal(signal.SIGTERM, previous)
    for other in models[1], *map(pickle.loads, stored):
        assert_same(other, models[0])


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_sparse_rows_are_predicted_natively(dtype):
    model, y = network("classes")
    model.fit(WIDE, y)
    for rows in sparse_forms((4 * (10 * WIDE).round()).astype(dtype)).values():
        with natively("MLPClassifier.predict"):
            found = model.predict_proba(rows)
        assert_same(found, model.predict_proba(rows))
