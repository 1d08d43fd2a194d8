"""Networks as scikit-learn's."""

import numpy as np
import pandas as pd
import pytest

from brisklearn.export import to_sklearn
from brisklearn.neural_network import Autoencoder, MLPClassifier, MLPRegressor
from export.twins import assert_alike, checked_twin

pytestmark = pytest.mark.filterwarnings("ignore:.*converge")

VALUES = np.random.default_rng(0).normal(size=(60, 4))
X = pd.DataFrame(VALUES, columns=list("abcd"))
WORDS = np.array(["one", "two", "three"])[VALUES[:, :3].argmax(axis=1)]
QUICK = {"max_iter": 3, "random_state": 0}


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (MLPClassifier((6, 5), dropout=0.3, learning_rate="cosine", verbose=None), WORDS),
        (MLPClassifier(6, "tanh", loss="squared_error", solver="lbfgs"), WORDS == "one"),
        (MLPClassifier((), early_stopping=True, class_weight="balanced"), WORDS),
        (MLPClassifier(6, "logistic"), (VALUES[:, :2] > 0).astype(int)),
        (MLPRegressor(solver="sgd"), VALUES[:, 0]),
        (MLPRegressor(l1_alpha=0.1), VALUES[:, :2] * [1e4, 1e-3]),
        (MLPRegressor("poisson"), np.round(50 * VALUES[:, 0] ** 2)),
    ],
)
def test_the_twin_predicts_alike_and_trains_on(model, y):
    twin = checked_twin(model.set_params(**QUICK).fit(X, y), X)
    assert not np.shares_memory(to_sklearn(model).coefs_[0], model.coefs_[0])
    twin.set_params(warm_start=True, solver="adam").fit(X, y)
    assert len(twin.loss_curve_) == len(model.loss_curve_) + 3


def test_parameters_set_after_the_fit_do_not_change_the_twin():
    model = MLPRegressor(**QUICK).fit(X, VALUES[:, 0])
    checked_twin(model.set_params(activation="tanh", hidden_layer_sizes=3, loss="poisson"), X)


@pytest.mark.parametrize(("length", "hidden"), [(1, (5, 3)), (2, ())])
def test_an_autoencoder_maps_both_ways(length, hidden):
    model = Autoencoder(length, hidden, **QUICK).fit(X * 1e4)
    twin, codes = checked_twin(model, X), model.transform(X)
    assert_alike(twin.inverse_transform(codes), model.inverse_transform(codes))
    checked_twin(model.set_output(transform="pandas"), X.set_index(X.index[::-1]))


def test_normalised_sigmoids_are_refused():
    with pytest.raises(ValueError, match="loss='log_loss'"):
        to_sklearn(MLPClassifier(loss="squared_error", **QUICK).fit(X, WORDS))
