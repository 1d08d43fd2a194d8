"""Sparse rows must give the bits of dense ones."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from brisklearn.base import clone
from brisklearn.neural_network import Autoencoder, MLPClassifier, MLPRegressor, transfer_network
from sparse_forms import sparse_forms

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = np.where(RNG.random((330, 131)) < 0.08, RNG.normal(size=(330, 131)), 0)
X[5] = X[:, 7] = 0
ROWS = sparse.csr_array(X)
WEIGHTS = RNG.exponential(size=len(X)) * (RNG.random(len(X)) < 0.9)
CLASSES = X[:, :30].argmax(axis=1) % 3
USUAL = {"hidden_layer_sizes": (37,), "max_iter": 3, "random_state": 0}
TASKS = {
    "classes": (MLPClassifier, CLASSES),
    "labels": (MLPClassifier, (X[:, :3] > 0).astype(int)),
    "targets": (MLPRegressor, 100 * RNG.random((330, 2))),
    "codes": (Autoencoder, None),
}


def assert_same_weights(model, other):
    for pair in zip(
        model.coefs_ + model.intercepts_, other.coefs_ + other.intercepts_, strict=True
    ):
        assert_array_equal(*pair, strict=True)
    assert model.loss_curve_ == other.loss_curve_


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"solver": "sgd", "batch_size": 1, "max_iter": 1},
        {"solver": "lbfgs"},
        {"dropout": 0.3, "l1_alpha": 0.01, "batch_size": 300},
        {"early_stopping": True, "n_init": 2},
        {"learning_rate": "bold_driver", "hidden_layer_sizes": ()},
    ],
    ids=["adam", "online", "lbfgs", "dropout", "early", "bold"],
)
@pytest.mark.parametrize("task", TASKS)
def test_a_fit_has_the_dense_bits(task, options):
    kind, y = TASKS[task]
    dense = kind(**USUAL | options, n_jobs=1).fit(X, y, WEIGHTS)
    model = kind(**USUAL | options, n_jobs=3).fit(ROWS, y, WEIGHTS)
    assert_same_weights(model, dense)
    assert model.score(ROWS, y, WEIGHTS) == pytest.approx(dense.score(X, y, WEIGHTS), abs=1e-12)
    if model.early_stopping:
        assert_allclose(model.validation_scores_, dense.validation_scores_, atol=1e-12)


@pytest.mark.parametrize("given", [np.float32, np.float64])
@pytest.mark.parametrize("fitted", [np.float32, np.float64])
def test_every_form_predicts_the_dense_bits(fitted, given, simd_level):
    model = MLPClassifier(**USUAL).fit(ROWS.astype(fitted), CLASSES)
    assert_same_weights(model, clone(model).fit(X.astype(fitted), CLASSES))
    dense = X.astype(given)
    for rows in sparse_forms(dense).values():
        assert_array_equal(model.predict_proba(rows), model.predict_proba(dense), strict=True)
        assert_array_equal(model.hidden_activations(rows), model.hidden_activations(dense))
    assert_array_equal(model.predict(sparse.csr_array((2, 131))), model.predict(X[[5, 5]]))


def test_training_carries_on_from_one_kind_to_the_other():
    model, dense = (MLPClassifier(**USUAL, warm_start=True, learning_rate="adaptive") for _ in "ab")
    for rows, weight in (ROWS, 1.0), (X, 0.5), (ROWS, 9.0):
        model.partial_fit(rows, CLASSES, np.full(len(X), weight), classes=[0, 1, 2])
        dense.partial_fit(X, CLASSES, np.full(len(X), weight), classes=[0, 1, 2])
    assert_same_weights(
        model.fit(ROWS, CLASSES).fit(X, CLASSES), dense.fit(X, CLASSES).fit(X, CLASSES)
    )
    assert (
        model._course.problem_checksum == clone(model).fit(ROWS, CLASSES)._course.problem_checksum
    )
    frozen = transfer_network(model, freeze=1, warm_start=False)
    assert_same_weights(clone(frozen).fit(ROWS, CLASSES), frozen.fit(X, CLASSES))


def test_validation_rows_may_be_of_the_other_kind():
    model = MLPClassifier(**USUAL, early_stopping=True)
    curves = [
        model.fit(rows, CLASSES, X_val=held_out[:50], y_val=CLASSES[:50]).validation_loss_curve_
        for rows, held_out in ((X, X), (X, ROWS), (ROWS, X))
    ]
    assert curves[0] == curves[1] == curves[2]


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_an_autoencoder_rescales_sparse_rows(unit):
    dense = (X * unit).astype(np.float32)
    model = Autoencoder(**USUAL).fit(sparse.csr_array(dense))
    assert_same_weights(model, Autoencoder(**USUAL).fit(dense))
    assert_array_equal(model.transform(sparse.csr_array(dense)), model.transform(dense))


def test_an_autoencoder_needs_validation_rows_that_differ():
    with pytest.raises(ValueError, match="all equal"):
        Autoencoder(**USUAL, early_stopping=True).fit(ROWS, X_val=ROWS[[3, 3, 3]])


def test_python_holds_only_the_fitted_arrays_at_once():
    rows = sparse.random_array((40, 20_000), density=0.001, rng=0, format="csr")
    tracemalloc.start()
    model = MLPRegressor(max_iter=2).fit(rows, np.arange(40))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4.5 * model.coefs_[0].nbytes


@pytest.mark.parametrize("task", ["classes", "targets"])
def test_validation_rows_that_use_few_columns_give_the_dense_bits(task):
    kind, y = TASKS[task]
    model = kind(**USUAL, early_stopping=True)
    assert ROWS[:8].nnz < X.shape[1]
    found, expected = (clone(model).fit(x, y, X_val=x[:8], y_val=y[:8]) for x in (ROWS, X))
    assert found.validation_loss_curve_ == expected.validation_loss_curve_
    assert found.validation_scores_ == expected.validation_scores_


def test_a_huge_network_keeps_the_best_weights_and_the_last_moments(monkeypatch):
    model = MLPClassifier(**USUAL | {"max_iter": 8}, early_stopping=True, learning_rate_init=0.1)
    usual = clone(model).fit(ROWS, CLASSES)
    monkeypatch.setattr("brisklearn.neural_network._training._MOST_WEIGHTS_IN_FULL_RECORD", 0)
    assert_same_weights(model.fit(ROWS, CLASSES), usual)
    assert model.best_epoch_ == usual.best_epoch_ < model.n_iter_
    assert model._course.steps * usual.best_epoch_ == usual._course.steps * model.n_iter_
    assert model._course.second_moment.any()
    model.set_params(warm_start=True).fit(ROWS, CLASSES)
    assert model.best_validation_score_ >= usual.best_validation_score_


@pytest.mark.parametrize("n_columns", [1301, 70_001])
def test_the_loss_of_very_many_outputs_is_that_of_all_rows(n_columns):
    rows = sparse.random_array((45, n_columns), density=20 / n_columns, rng=0, format="csr")
    model = Autoencoder(hidden_layer_sizes=(), max_iter=1, early_stopping=True, random_state=0)
    model.fit(rows[:5], X_val=rows, sample_weight_val=WEIGHTS[:45])
    losses = np.square(model.inverse_transform(model.transform(rows)) - rows).sum(axis=1) / 2
    assert_allclose(model.validation_loss_curve_, [np.average(losses, weights=WEIGHTS[:45])])
