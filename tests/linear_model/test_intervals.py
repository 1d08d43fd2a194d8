"""The coverage of LinearRegression's intervals, by simulation."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from brisklearn import load, save
from brisklearn.linear_model import LinearRegression


def coverage(weights, noise, new_noise, n_fits=200):
    """Of 90% intervals. Each new row is as noisy as a training row drawn by weight, or as given."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(n_fits):
        X, new = rng.normal(size=(len(weights), 2)), rng.normal(size=(50, 2))
        model = LinearRegression().fit(X, X[:, 0] + noise * rng.normal(size=len(X)), weights)
        lower, upper = model.predict_interval(new, level=0.9)
        spread = new_noise or rng.choice(noise, 50, p=weights / weights.sum())
        truth = new[:, 0] + spread * rng.normal(size=50)
        covered.append((lower <= truth) & (truth <= upper))
    return np.mean(covered)


@pytest.mark.parametrize("n_rows", [6, 100])
@pytest.mark.parametrize("heaviest", [1, 1000])
def test_weights_that_are_precisions(n_rows, heaviest):
    weights = np.where(np.arange(n_rows) < 4, heaviest, 1.0)
    assert 0.87 < coverage(weights, weights**-0.5, weights.mean() ** -0.5) < 0.93


@pytest.mark.parametrize("heavy_noise", [1, 10])
@pytest.mark.parametrize(("n_heavy", "weight"), [(2, 1000), (5, 1000), (15, 20)])
def test_heavy_rows_that_are_no_more_precise(n_heavy, weight, heavy_noise):
    is_heavy = np.arange(200) < n_heavy
    found = coverage(np.where(is_heavy, weight, 1.0), np.where(is_heavy, heavy_noise, 1), None)
    assert 0.86 < found < 0.98


def test_wider_bounds_are_stored_and_older_models_keep_theirs(tmp_path):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(100, 2)), rng.normal(size=100)
    model = LinearRegression().fit(X, y, np.where(np.arange(100) < 5, 1000, 1))
    save(model, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_interval(X), model.predict_interval(X))
    older, state = LinearRegression(), {**vars(model), "_state_version": 1}
    del state["_heavy_rows"]
    older.__setstate__(state)
    assert (older.predict_interval(X)[1] < model.predict_interval(X)[1]).all()
