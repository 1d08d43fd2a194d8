"""Warm starts, callbacks and transfer, when the rows or the settings change on the way."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn import load, save
from brisklearn.neural_network import Autoencoder, MLPClassifier, MLPRegressor, transfer_network

pytestmark = pytest.mark.filterwarnings("ignore:.*has not converged")

X = np.random.default_rng(0).normal(size=(200, 4))
y = (X[:, 0] > 0).astype(int)
PLAIN_SGD = {"solver": "sgd", "momentum": 0, "shuffle": False, "learning_rate_init": 0.3}


def small(**settings):
    return MLPClassifier(**{"hidden_layer_sizes": 8, "max_iter": 5, "random_state": 0} | settings)


@pytest.mark.parametrize("settings", [{}, {"solver": "sgd", "learning_rate": "adaptive"}])
def test_a_warm_start_on_a_new_task_is_not_held_to_the_old_record(settings):
    model = small(warm_start=True, max_iter=2000, learning_rate_init=0.02, tol=1e-3, **settings)
    assert model.fit(X, y).n_iter_ < 2000
    assert model.fit(X, 1 - y).score(X, 1 - y) > 0.95


def test_a_warm_start_under_a_heavier_penalty_runs_until_it_settles():
    model = small(warm_start=True, max_iter=2000, learning_rate_init=0.02).fit(X, y)
    model.set_params(alpha=5).fit(X, y)
    assert model.loss_curve_[-6] - model.loss_curve_[-1] < 5 * model.tol


def test_a_constant_rate_forgets_what_an_earlier_schedule_made_of_it():
    bold = small(learning_rate="bold_driver", **PLAIN_SGD).fit(X, y)
    other = small(**PLAIN_SGD).fit(X, y)
    other.coefs_, other.intercepts_ = [part.tolist() for part in bold.coefs_], bold.intercepts_
    bold.set_params(learning_rate="constant")
    assert_array_equal(bold.partial_fit(X, y).coefs_[0], other.partial_fit(X, y).coefs_[0])


def test_a_warm_start_begins_the_cosine_at_its_top():
    model = small(warm_start=True, **PLAIN_SGD).fit(X, y)
    by_hand = copy.deepcopy(model)
    for share in (1, 0.75, 0.25):
        by_hand.set_params(learning_rate_init=0.3 * share).partial_fit(X, y)
    model.set_params(learning_rate="cosine", max_iter=3).fit(X, y)
    assert_allclose(model.coefs_[0], by_hand.coefs_[0])


def test_the_curves_stay_aligned_when_early_stopping_is_switched():
    model = small(warm_start=True, max_iter=2)
    for stops in (False, True, False):
        model.set_params(early_stopping=stops).fit(X, y)
    assert np.isnan(model.validation_scores_).tolist() == [True, True, False, False, True, True]


def test_a_checkpoint_saved_by_a_callback_carries_on_exactly(tmp_path):
    copies = []
    whole = small(max_iter=6, dropout=0.1, callback=lambda m: copies.append(copy.copy(m))).fit(X, y)
    save(copies[1].set_params(callback=None), tmp_path / "checkpoint")
    resumed = load(tmp_path / "checkpoint").set_params(warm_start=True, max_iter=4).fit(X, y)
    assert resumed.loss_curve_ == whole.loss_curve_
    assert_array_equal(resumed.coefs_[0], whole.coefs_[0])


def test_a_checkpoint_of_partial_fit_can_be_fitted_to_other_classes():
    copies = []
    small(callback=lambda m: copies.append(copy.copy(m))).partial_fit(X, y, classes=[0, 1, 2])
    assert copies[0].set_params(callback=None).fit(X, y).classes_.tolist() == [0, 1]


def test_partial_fit_takes_several_labels():
    labels = np.c_[y, X[:, 1] > 0]
    model = small().partial_fit(X, labels, classes=[0, 1]).partial_fit(X, labels)
    assert_array_equal(model.predict_proba(X), small(max_iter=2).fit(X, labels).predict_proba(X))


def test_a_callback_ends_the_restarts_too():
    calls = []
    small(n_init=3, callback=lambda model: calls.append(model.n_iter_) or True).fit(X, y)
    assert calls == [1]


@pytest.mark.parametrize("labels", [list("abcd"), [3, 1, 2, 0]], ids=["named", "numbered"])
def test_a_transferred_network_knows_its_sources_columns(labels):
    frame = pd.DataFrame(X, columns=labels)
    source, turned = small().fit(frame, y), frame.iloc[:, ::-1]
    for rows in (turned, X):
        model = transfer_network(source, freeze=1).fit(rows, y)
        for queries in (turned, X):
            assert_array_equal(
                model.hidden_activations(queries)[0], source.hidden_activations(X)[0]
            )


@pytest.mark.parametrize(
    ("model", "validation"),
    [
        (MLPRegressor(), {"X_val": X[:5], "y_val": np.ones(5)}),
        (MLPRegressor(), {"X_val": X[:2], "y_val": [0, 1], "sample_weight_val": [1, 0]}),
        (Autoencoder(), {"X_val": X[[0, 0]]}),
    ],
)
def test_validation_rows_that_cannot_rank_the_epochs_are_refused(model, validation):
    with pytest.raises(ValueError, match="R², which is undefined"):
        model.set_params(early_stopping=True).fit(X, X[:, 0], **validation)


def test_a_fault_in_the_validation_rows_names_them():
    with pytest.raises(ValueError, match=r"X_val.*3 features"):
        small(early_stopping=True).fit(X, y, X_val=X[:, :3], y_val=y)


@pytest.mark.parametrize("sizes", [range(2, 4), np.array([2, 3], np.uint8), pd.Series([2, 3])])
def test_layer_sizes_may_be_any_array_like(sizes):
    model = MLPClassifier(sizes, max_iter=1).fit(X, y)
    assert [len(biases) for biases in model.intercepts_[:-1]] == [2, 3]


def test_layer_sizes_that_one_fit_would_use_up_are_refused():
    with pytest.raises(ValueError, match="hidden_layer_sizes must be an integer, a list or"):
        MLPClassifier(size for size in (2, 3)).fit(X, y)
