"""Early stopping predicts with its best round, and rare events are not memorised."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn import clone, plot
from brisklearn.ensemble import HistGradientBoostingClassifier as Classifier
from brisklearn.ensemble import HistGradientBoostingRegressor as Regressor
from brisklearn.export import to_sklearn
from brisklearn.metrics import log_loss, roc_auc_score

rng = np.random.default_rng(0)
X, X_VAL = rng.normal(size=(2, 500, 4))
Y, Y_VAL = (np.digitize(rows[:, 0] + rng.normal(size=500), [-0.5, 0.5]) for rows in (X, X_VAL))


@pytest.fixture(scope="module")
def patient():
    return Classifier(n_iter_no_change=30).fit(X, Y, X_val=X_VAL, y_val=Y_VAL)


def test_predictions_are_those_of_the_best_stage(patient):
    stages = list(patient.staged_predict_proba(X_VAL))
    best = np.argmin([log_loss(Y_VAL, shares) for shares in stages]) + 1
    assert patient.best_iteration_ == best == patient.validation_score_.argmax()
    assert patient.n_iter_ == len(stages) == best + 30
    shorter = Classifier(max_iter=best).fit(X, Y)
    assert shorter.best_iteration_ == best
    assert_array_equal(patient.predict_proba(X_VAL), shorter.predict_proba(X_VAL))


def test_scikit_learn_gets_the_rounds_that_predict(patient):
    twin = to_sklearn(patient)
    assert twin.n_iter_ == patient.best_iteration_ == len(twin.validation_score_) - 1
    assert_allclose(twin.predict_proba(X_VAL), patient.predict_proba(X_VAL))


def test_a_warm_start_goes_on_from_the_last_round(patient):
    model = clone(patient).set_params(warm_start=True, max_iter=patient.best_iteration_ + 5)
    model.fit(X, Y, X_val=X_VAL, y_val=Y_VAL)
    model.set_params(max_iter=100).fit(X, Y, X_val=X_VAL, y_val=Y_VAL)
    assert (model.best_iteration_, model.n_iter_) == (patient.best_iteration_, patient.n_iter_)
    assert_allclose(model.validation_score_, patient.validation_score_)


def test_a_model_stored_without_a_best_round_predicts_with_its_last(patient):
    state = {**patient.__getstate__(), "_state_version": 1}
    del state["_best_rounds"]
    older = object.__new__(Classifier)
    older.__setstate__(state)
    assert older.best_iteration_ == patient.n_iter_
    assert_allclose(older.predict_proba(X), list(patient.staged_predict_proba(X))[-1])


def test_the_constant_is_kept_if_every_round_does_harm():
    model = Regressor().fit(X, X[:, 0], X_val=X, y_val=-X[:, 0])
    assert (model.best_iteration_, model.n_iter_) == (0, 10)
    assert_allclose(model.predict(X), X[:, 0].mean())
    assert_allclose(to_sklearn(model).predict(X), X[:, 0].mean())


def test_the_plot_marks_the_best_round(patient):
    training, validation, mark = plot.training_curve(patient, ax=Figure().subplots()).lines
    assert_array_equal(training.get_ydata(), -patient.train_score_)
    rounds, losses = validation.get_data()
    assert mark.get_xdata()[0] == rounds[losses.argmin()] == patient.best_iteration_
    with pytest.raises(ValueError, match="early_stopping=True"):
        plot.training_curve(Classifier(max_iter=1).fit(X, Y))


def rare_events(n_rows, rate, slope):
    """Training rows and their labels, and new rows with their true probabilities."""
    rng = np.random.default_rng(n_rows)
    rows = rng.normal(size=(n_rows + 5000, 6))
    chances = np.minimum(1, rate * np.exp(slope * rows[:, 0] - slope**2 / 2))
    return rows[:n_rows], rng.random(n_rows) < chances[:n_rows], rows[n_rows:], chances[n_rows:]


def expected_loss(chances, predicted):
    return -np.mean(chances * np.log(predicted) + (1 - chances) * np.log1p(-predicted))


@pytest.mark.parametrize(("slope", "most"), [(0, 1.005), (1.5, 1)])
@pytest.mark.parametrize("rate", [0.002, 0.005])
@pytest.mark.parametrize("n_rows", [3000, 9000, 30_000])
def test_a_rare_class_is_predicted_no_worse_than_by_a_constant(n_rows, rate, slope, most):
    rows, y, new, chances = rare_events(n_rows, rate, slope)
    predicted = Classifier(random_state=0).fit(rows, y).predict_proba(new)[:, 1]
    assert expected_loss(chances, predicted) < most * expected_loss(chances, y.mean())


@pytest.mark.parametrize("kind", ["first class", "third class", "counts"])
def test_any_rare_event_is_guarded(kind):
    rows, y, new, chances = rare_events(6000, 0.005, 1.5)
    if kind == "counts":
        predicted = Regressor("poisson").fit(rows, y * 1.0).predict(new)
    else:
        is_third = rows[:, 1] > np.random.default_rng(0).normal(size=len(y))
        labels = np.where(y, 0, 1 + is_third * (kind == "third class"))
        predicted = Classifier().fit(rows, labels).predict_proba(new)[:, 0]
    assert expected_loss(chances, predicted) < expected_loss(chances, y.mean())


@pytest.mark.parametrize(("slope", "most"), [(0, 1.01), (1.5, 1)])
@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]], ids=str)
def test_separable_classes_do_not_memorise_a_rare_one(cuts, slope, most):
    rows, y, new, chances = rare_events(9000, 0.002, slope)
    shares = (
        Classifier().fit(rows, np.where(y, 0, 1 + np.digitize(rows[:, 1], cuts))).predict_proba(new)
    )
    assert expected_loss(chances, shares[:, 0]) < most * expected_loss(chances, y.mean())
    assert np.mean(shares[:, 1:].argmax(axis=1) == np.digitize(new[:, 1], cuts)) > 0.99


def test_a_warm_start_beside_a_rare_class_gives_one_longer_fit():
    rows, y, new, _ = rare_events(3000, 0.005, 1.5)
    labels = np.where(y, 0, 1 + (rows[:, 1] > 0))
    parts = Classifier(max_iter=10, warm_start=True).fit(rows, labels)
    parts.set_params(max_iter=20).fit(rows, labels)
    whole = Classifier(max_iter=20).fit(rows, labels)
    assert_allclose(parts.predict_proba(new), whole.predict_proba(new))


@pytest.mark.parametrize("n_common", [1, 2])
def test_a_clear_rare_class_is_still_learnt_in_full(n_common):
    rows, _, new, _ = rare_events(9000, 0, 0)
    y, y_new = ((part[:, 0] > 1.5) & (part[:, 1] > 1.5) for part in (rows, new))
    labels = np.where(y, 2, (rows[:, 2] > 0) % n_common)
    shares = Classifier().fit(rows, labels).predict_proba(new)[:, -1]
    assert roc_auc_score(y_new, shares) > 0.99
    assert np.median(shares[y_new]) > 0.95
