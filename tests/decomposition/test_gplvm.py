import time

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from brisklearn.datasets import load_digits
from brisklearn.decomposition import GPLVM
from brisklearn.decomposition._gplvm import _map_loss, _Posterior, _principal_start, _unpack
from brisklearn.exceptions import ConvergenceWarning

RNG = np.random.default_rng(0)
ROWS, PARAMETERS = RNG.normal(size=(12, 5)), np.r_[3, -9, RNG.normal(size=24)]


def arc(angles):
    return np.column_stack([np.cos(angles), np.sin(angles), angles / 2, np.sin(2 * angles) / 4])


ARC = arc(np.linspace(0, 3.5, 40)) + RNG.normal(0, 0.01, (40, 4))


def assert_gradient(loss, at):
    slopes = [(loss(at + step)[0] - loss(at - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(at))]
    np.testing.assert_allclose(loss(at)[1], slopes, rtol=1e-6, atol=1e-7)


def test_gradients_match_finite_differences():
    assert_gradient(lambda parameters: _map_loss(parameters, ROWS), PARAMETERS)
    signal, noise, points = _unpack(PARAMETERS, 12)
    posterior = _Posterior(ROWS, points, signal, noise)
    assert_gradient(lambda point: posterior.loss(point, ROWS[0] + 0.5), np.array([0.3, -0.2]))


def test_the_loss_is_the_negative_log_posterior():
    signal, noise, points = _unpack(PARAMETERS, 12)
    covariance = signal * kernels.RBF()(points) + noise * np.eye(12)
    log_posterior = multivariate_normal(cov=covariance).logpdf(ROWS.T).sum() - (points**2).sum() / 2
    constant = ROWS.size * np.log(2 * np.pi) / 2
    assert _map_loss(PARAMETERS, ROWS)[0] + constant == pytest.approx(-log_posterior)


def test_the_start_is_pca():
    start = _principal_start(ROWS - ROWS.mean(axis=0), 2)
    scores = PCA(2).fit_transform(ROWS)
    np.testing.assert_allclose(np.abs(start), np.abs(scores / scores.std(axis=0)))


def test_inverse_transform_is_the_mean_of_the_process():
    model = GPLVM(1).fit(ARC)
    kernel = model.signal_variance_ * kernels.RBF()
    process = GaussianProcessRegressor(kernel, alpha=model.noise_variance_, optimizer=None)
    process.fit(model.embedding_, ARC - model.mean_)
    points = np.linspace(-3, 3, 1500)[:, None]
    expected = process.predict(points) + model.mean_
    np.testing.assert_allclose(model.inverse_transform(points), expected, atol=1e-7)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e3, 1.7e9)])
def test_a_curve_is_unrolled_in_any_units(scale, offset):
    model = GPLVM(1).fit(ARC * scale + offset)
    new = arc(np.linspace(0.1, 3.4, 15))
    points = model.transform(new * scale + offset)
    assert len(set(np.sign(np.diff(points[:, 0])))) == 1
    np.testing.assert_allclose((model.inverse_transform(points) - offset) / scale, new, atol=0.03)
    np.testing.assert_allclose(model.transform(ARC * scale + offset), model.embedding_, atol=0.02)
    assert np.sqrt(model.noise_variance_) / scale == pytest.approx(0.01, rel=0.4)


def test_constant_data_maps_to_the_origin():
    model = GPLVM().fit(np.full((6, 3), 14.62))
    assert not model.embedding_.any()
    assert model.inverse_transform([[1, 1]]).tolist() == [[14.62] * 3]


def test_limits_are_stated():
    with pytest.raises(ValueError, match="at most 5,000"):
        GPLVM().fit(np.zeros((5001, 3)))
    with pytest.raises(ValueError, match="n_components=5"):
        GPLVM(5).fit(ARC)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = GPLVM(max_iter=2).fit(ARC)
    with pytest.raises(ValueError, match="the map has 2"):
        model.inverse_transform(ARC)


def neighbour_error(points, labels):
    distances = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    return np.mean(labels[distances.argmin(axis=1)] != labels)


@pytest.mark.reference
def test_500_digits_fall_into_their_classes():
    images, digits = (part[:500] for part in load_digits(return_X_y=True))
    began = time.perf_counter()
    model = GPLVM().fit(images)
    seconds = time.perf_counter() - began
    errors = [
        neighbour_error(points, digits) for points in (model.embedding_, model.transform(images))
    ]
    print(f"GPLVM: 1-NN errors {errors}, {model.n_iter_} steps in {seconds:.1f} s")
    assert max(errors) < 0.10
    assert neighbour_error(PCA(2).fit_transform(images), digits) == pytest.approx(0.35, abs=0.01)


def test_a_far_row_that_blurs_the_map_is_pointed_out():
    angles = np.linspace(0, 3, 30)
    arc = np.c_[np.cos(angles), np.sin(angles)]
    model = GPLVM(1).fit(np.r_[arc, [[20, 0]]])
    np.testing.assert_allclose(model.inverse_transform(model.embedding_)[:30], arc, atol=0.02)
    with pytest.warns(ConvergenceWarning, match="Drop the far rows"):
        GPLVM(1).fit(np.r_[arc, [[1e5, 0]]])
