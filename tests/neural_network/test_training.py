import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from brisklearn import clone, plot
from brisklearn._meta.early_stopping import hold_out
from brisklearn.datasets import load_digits
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.metrics import log_loss
from brisklearn.neural_network import Autoencoder, MLPClassifier, MLPRegressor, transfer_network
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from network_oracle import forward

pytestmark = pytest.mark.filterwarnings("ignore:.*has not converged")

PIXELS, DIGITS = load_digits(return_X_y=True)
X, y = PIXELS[:500] / 16, DIGITS[:500]
X_new, y_new = PIXELS[500:900] / 16, DIGITS[500:900]
CORNERS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def small(**settings):
    return MLPClassifier(**{"hidden_layer_sizes": 20, "max_iter": 5, "random_state": 0} | settings)


def assert_same_weights(first, second):
    for ours, theirs in zip(first.coefs_, second.coefs_, strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "settings",
    [
        {"dropout": 0.2},
        {"solver": "sgd", "learning_rate": "invscaling", "learning_rate_init": 0.1},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 1, "n_iter_no_change": 2},
        {"learning_rate": "bold_driver", "learning_rate_init": 1.0},
    ],
)
def test_training_carries_on_exactly_where_it_stopped(settings):
    whole = small(max_iter=10, **settings).fit(X, y)
    halves = pickle.loads(pickle.dumps(small(warm_start=True, **settings).fit(X, y))).fit(X, y)
    stepwise = small(**settings)
    for _ in range(10):
        stepwise = pickle.loads(pickle.dumps(stepwise.partial_fit(X, y, classes=range(10))))
    for model in (halves, stepwise):
        assert_same_weights(model, whole)
        assert model.loss_curve_ == whole.loss_curve_


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "lbfgs", "n_init": 5},
        {"solver": "sgd", "learning_rate_init": 2, "nesterovs_momentum": False, "n_init": 5},
    ],
)
def test_the_classic_sigmoid_network_learns_xor(settings):
    classic = {"loss": "squared_error", "alpha": 0, "tol": 1e-9, "max_iter": 1000}
    model = MLPClassifier(3, "logistic", random_state=0, **classic, **settings).fit(CORNERS, XOR)
    assert_allclose(model.predict_proba(CORNERS)[:, 1], XOR, atol=0.1)


def test_restarts_keep_the_best_network():
    losses = [small(solver="lbfgs", n_init=n).fit(X, y).loss_ for n in range(1, 7)]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0]


def test_sigmoid_outputs_are_normalised():
    model = small(loss="squared_error").fit(X, y)
    outputs = expit(forward(model.coefs_, model.intercepts_, "relu", X)[1][-1])
    assert_allclose(model.predict_proba(X), outputs / outputs.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("settings", [{"learning_rate_init": 0.03}, {"solver": "lbfgs"}])
def test_early_stopping_restores_the_best_epoch(settings):
    model = small(max_iter=300, early_stopping=True, **settings)
    model.fit(X, y, X_val=X_new, y_val=y_new)
    kept = model.best_epoch_
    assert kept == np.argmax(model.validation_scores_) + 1 == model.n_iter_ - 11
    assert model.score(X_new, y_new) == model.best_validation_score_
    expected = log_loss(y_new, model.predict_proba(X_new))
    assert model.validation_loss_curve_[kept - 1] == pytest.approx(expected)
    shorter = clone(model).set_params(early_stopping=False, max_iter=kept)
    assert_same_weights(model, shorter.fit(X, y))
    training, validation, mark = plot.training_curve(model).lines
    assert list(training.get_ydata()) == model.loss_curve_
    assert list(validation.get_ydata()) == model.validation_loss_curve_
    assert mark.get_xdata()[0] == kept


def test_validation_rows_pass_through_a_pipeline():
    model = make_pipeline(StandardScaler(), small(early_stopping=True))
    model.fit(X + 50, y, X_val=X_new + 50, y_val=y_new)
    assert model.score(X_new + 50, y_new) == model[-1].best_validation_score_


def test_the_held_out_share_is_stratified_and_leaves_each_class_a_row():
    codes = np.repeat([0, 1, 2, 3], [800, 1, 150, 49])
    kept, held = hold_out(np.arange(1000), codes, 0.2, 0)
    assert sorted([*kept, *held]) == list(range(1000))
    assert_allclose(np.bincount(codes[held]), [160, 0, 30, 10], atol=1)
    assert set(codes[kept]) == {0, 1, 2, 3}


def test_a_callback_sees_a_usable_model_and_can_stop_it():
    scores = []

    def watch(model):
        scores.append(model.score(X, y))
        return len(scores) == 3

    model = small(max_iter=50, callback=watch).fit(X, y)
    assert model.n_iter_ == 3
    assert scores == [small(max_iter=n).fit(X, y).score(X, y) for n in (1, 2, 3)]


def test_the_bar_shows_the_loss(capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        model = small(verbose=True).fit(X, y)
    assert f"loss={model.loss_:.4g}" in capsys.readouterr().err


def test_class_weights_and_repeated_rows_equal_sample_weights():
    weights = 1 + 2 * (y == 3)
    full = small(batch_size=5000, alpha=1.0)
    expected = clone(full).fit(X, y, sample_weight=weights).predict_proba(X)
    assert_allclose(
        clone(full).set_params(class_weight={3: 3}).fit(X, y).predict_proba(X), expected
    )
    assert_allclose(full.fit(X.repeat(weights, 0), y.repeat(weights)).predict_proba(X), expected)


def test_several_labels_and_counts_are_learned():
    labels = np.column_stack([y % 2, y > 4, y == 0])
    assert small(solver="lbfgs", max_iter=100).fit(X, labels).score(X, labels) > 0.98
    x = np.linspace(-1, 1, 2000)[:, None]
    counts = np.random.default_rng(0).poisson(np.exp(1 + 2 * x[:, 0]))
    model = MLPRegressor("poisson", (), solver="lbfgs").fit(x, counts)
    assert_allclose([model.coefs_[0].item(), model.intercepts_[0].item()], [2, 1], atol=0.06)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_divergence_names_the_rate_and_the_scale_and_keeps_the_earlier_fit(dtype):
    model = MLPRegressor(solver="sgd", max_iter=5, random_state=0).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=r"diverged.*learning_rate_init=0.001.*as large as 1e\+04"):
        model.fit((X * 1e4).astype(dtype), y * 1e3)
    assert_array_equal(model.predict(X), before)


def test_replaced_weights_are_used_and_checked():
    model = small().fit(X, y)
    model.predict(X)
    model.intercepts_[1] = 1e3 * (np.arange(10) == 7)
    assert set(model.predict(X)) == {7}
    model.coefs_[0] = model.coefs_[0][:, :5]
    with pytest.raises(ValueError, match="do not match"):
        model.predict(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: small().fit(X, y, X_val=X, y_val=y), "early_stopping=True"),
        (lambda: small(early_stopping=True).fit(X, y, X_val=X), "together"),
        (lambda: small(early_stopping=True).fit(X, y, X_val=X, y_val=y + 1), "y_val.*10"),
        (lambda: small(early_stopping=True).fit(X[:8], y[:8]), "too few rows"),
        (lambda: small().partial_fit(X, y), "classes must be passed"),
        (lambda: small().partial_fit(X, y, classes=[0, 1]), "not among"),
        (lambda: small(solver="lbfgs", dropout=0.5).fit(X, y), "dropout"),
        (lambda: small(hidden_layer_sizes=(5, 0)).fit(X, y), "hidden_layer_sizes"),
        (lambda: small(freeze=1).fit(X, y), "transfer_network"),
        (lambda: small().fit(X, np.c_[y, y]), "only 0 and 1"),
        (
            lambda: small(warm_start=True).fit(X, y).set_params(activation="tanh").fit(X, y),
            "layers",
        ),
        (lambda: transfer_network(small().fit(X, y), freeze=2), "freeze must be at most 1"),
        (lambda: transfer_network(small().fit(X, y)).fit(X[:, :9], y), "layers take 64"),
        (lambda: MLPRegressor("poisson").fit(X, -y), "negative"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_oversized_network_is_refused():
    with pytest.raises(MemoryError, match="hidden_layer_sizes"):
        small(hidden_layer_sizes=(10**7, 10**7)).fit(X, y)


def test_a_linear_autoencoder_finds_the_principal_subspace():
    model = Autoencoder(3, (), solver="lbfgs", alpha=0, max_iter=500, random_state=0).fit(X)
    variances = np.linalg.eigvalsh(np.cov(X.T))
    assert model.score(X) == pytest.approx(variances[-3:].sum() / variances.sum(), abs=1e-4)
    lost = ((model.inverse_transform(model.transform(X)) - X) ** 2).sum()
    assert lost / (len(X) - 1) == pytest.approx(variances[:-3].sum(), rel=1e-3)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_transfer_survives_clone_and_keeps_frozen_layers(solver):
    frame = pd.DataFrame(X).add_prefix("p")
    source = small(hidden_layer_sizes=(20, 12)).fit(frame, y % 2)
    model = clone(transfer_network(source, freeze=1, solver=solver)).fit(frame.iloc[:, ::-1], y)
    assert_array_equal(model.hidden_activations(frame)[0], source.hidden_activations(frame)[0])
    assert not np.array_equal(model.coefs_[1], source.coefs_[1])
    assert model.predict_proba(frame).shape == (len(X), 10)
    unmoved = transfer_network(source, learning_rate_init=1e-300).fit(frame, y)
    assert_array_equal(unmoved.coefs_[1], source.coefs_[1])


def test_an_autoencoder_can_start_a_classifier():
    source = Autoencoder(4, (30,), max_iter=3, random_state=0).fit(X)
    assert_array_equal(transfer_network(source, freeze=1).fit(X, y).coefs_[0], source.coefs_[0])


def test_parameters_that_a_callback_sets_wait_for_the_next_fit():
    meddling = small(callback=lambda model: model.set_params(learning_rate_init=1.0))
    assert meddling.fit(X, y).loss_curve_ == small().fit(X, y).loss_curve_
