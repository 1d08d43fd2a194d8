"""GaussianMixture under the accelerator, against plain scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from accelerate.comparing import falling_back, natively

FIT = "GaussianMixture.fit"
METHODS = ("predict", "predict_proba", "score_samples")
KINDS = ("full", "tied", "diag", "spherical")

pytestmark = pytest.mark.filterwarnings("ignore:Best performing initialization")


def blobs(dtype=np.float64):
    rng = np.random.default_rng(0)
    return (2 * rng.normal(size=(6, 3)).repeat(50, axis=0) + rng.normal(size=(300, 3))).astype(
        dtype
    )


def assert_alike(actual, expected, within):
    assert type(actual) is type(expected)
    assert np.asarray(actual).dtype == np.asarray(expected).dtype
    np.testing.assert_allclose(actual, expected, within, within)


def assert_same_fit(model, plain, within=1e-8):
    assert vars(model).keys() == vars(plain).keys()
    for name, value in vars(plain).items():
        if name.endswith("_"):
            assert_alike(getattr(model, name), value, within)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("start", "dtype"),
    [
        *((start, np.float64) for start in ("kmeans", "k-means++", "random", "random_from_data")),
        ("kmeans", np.float32),
    ],
)
def test_a_seed_gives_the_same_model(kind, start, dtype):
    X, within = blobs(dtype), 1e-7 if dtype == np.float64 else 1e-3
    settings = {"covariance_type": kind, "init_params": start, "max_iter": 5, "n_init": 2}
    plain, model = (
        GaussianMixture(4, random_state=np.random.RandomState(1), **settings) for _ in range(2)
    )
    labels = plain.fit_predict(X)
    with natively(FIT, *(f"GaussianMixture.{name}" for name in METHODS)):
        assert_alike(model.fit_predict(X), labels, 0)
        answers = [getattr(model, name)(X) for name in METHODS]
    assert_same_fit(model, plain, within)
    for name, answer in zip(METHODS, answers, strict=True):
        assert_alike(answer, getattr(plain, name)(X), within)
    assert model.random_state.uniform() == plain.random_state.uniform()
    assert b"brisklearn" not in pickle.dumps(model)


def test_a_warm_start_from_given_means():
    X = blobs()
    settings = {"means_init": X[::100], "warm_start": True, "max_iter": 2, "random_state": 0}
    plain = GaussianMixture(3, **settings).fit(X).fit(X)
    with natively(FIT), pytest.warns(ConvergenceWarning, match="did not converge"):
        model = GaussianMixture(3, **settings).fit(X).fit(X)
    assert_same_fit(model, plain)


def test_diagonal_covariances_at_a_large_offset():
    X, settings = blobs(), {"covariance_type": "diag", "random_state": 0}
    with natively(FIT):
        model = GaussianMixture(3, **settings).fit(X + 1.7e9)
    expected = GaussianMixture(3, **settings).fit(X).covariances_
    np.testing.assert_allclose(model.covariances_, expected, 1e-5)


def test_an_empty_component_is_left_to_scikit_learn_with_its_draws():
    X = blobs()
    settings = {"means_init": [X[0], X[0] + 1e3], "init_params": "random"}
    plain = GaussianMixture(2, random_state=np.random.RandomState(0), **settings).fit(X)
    with falling_back(FIT, "a component without samples"):
        model = GaussianMixture(2, random_state=np.random.RandomState(0), **settings).fit(X)
    assert_same_fit(model, plain, 0)


def test_a_singular_covariance_raises_scikit_learns_error():
    with natively(), pytest.raises(ValueError, match="Fitting the mixture model failed"):
        GaussianMixture(reg_covar=0).fit(np.zeros((5, 2)))


def test_lower_triangular_factors_are_left_to_scikit_learn():
    X = blobs()
    model = GaussianMixture(2, random_state=0).fit(X)
    expected = model.score_samples(X)
    model.precisions_cholesky_ = np.linalg.cholesky(model.precisions_)
    with falling_back("GaussianMixture.score_samples", "of another form"):
        np.testing.assert_allclose(model.score_samples(X), expected)
