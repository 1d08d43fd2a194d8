import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import gaussian_process as theirs

from allocations import traced_memory
from brisklearn._runtime.memory import memory_limit
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.gaussian_process import GaussianProcessRegressor, kernels
from brisklearn.gaussian_process._likelihood import Observations
from brisklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from reference_data import reference_file

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
# Multiples of 1/64, which survive an offset of 1.7e9.
X, QUERIES = np.split(rng.integers(0, 320, (75, 2)) / 64, [60])
X[1] = X[0]
Y = np.sin(2 * X[:, 0]) + 0.3 * X[:, 1] ** 2 + rng.normal(0, 0.1, 60)

FORMS = {
    "rbf": lambda k: 2.0 * k.RBF(0.7) + k.WhiteKernel(0.1),
    "per column": lambda k: k.RBF([0.7, 2.0]) * np.float64(3) + k.WhiteKernel(0.1) + 0.5,
    "nested": lambda k: (k.RBF(2.0) + 0.3) * (k.Matern([1.0, 3.0]) + k.WhiteKernel(0.2)),
    "fixed": lambda k: k.ConstantKernel(2.0, "fixed") * k.RBF() + k.WhiteKernel(0.1, "fixed"),
    **{
        f"matern {nu}": lambda k, nu=nu: 1.5 * k.Matern([0.8, 2.0], nu=nu) + k.WhiteKernel(0.1)
        for nu in (0.3, 0.5, 1.0, 1.5, 2.5, 7.0, np.inf)
    },
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
def test_kernels_match_sklearn(form):
    ours, peer = form(kernels), form(theirs.kernels)
    np.testing.assert_allclose(ours(X), peer(X), atol=1e-8)
    np.testing.assert_allclose(ours(QUERIES, X), peer(QUERIES, X), atol=1e-8)
    np.testing.assert_allclose(ours.diag(X), peer.diag(X))
    np.testing.assert_allclose(ours.theta, peer.theta)
    np.testing.assert_array_equal(ours(X + 1.7e9), ours(X))


@each_form
def test_gradient_matches_finite_differences(form):
    model = GaussianProcessRegressor(form(kernels), optimizer=None).fit(X, np.c_[Y, X[:, 0]])
    theta, likelihood = model.kernel_.theta, model.log_marginal_likelihood
    steps = 1e-5 * np.eye(len(theta))
    expected = [(likelihood(theta + step) - likelihood(theta - step)) / 2e-5 for step in steps]
    np.testing.assert_allclose(likelihood(theta, eval_gradient=True)[1], expected, atol=1e-5)


@pytest.mark.parametrize("normalize_y", [False, True])
@pytest.mark.parametrize("y", [Y, Y[:, None], np.c_[Y, 50 * X[:, 0]]], ids=["flat", "one", "two"])
def test_posterior_matches_sklearn(y, normalize_y):
    options = {"optimizer": None, "normalize_y": normalize_y, "alpha": np.linspace(0, 0.2, 60)}
    ours = GaussianProcessRegressor(FORMS["nested"](kernels), **options).fit(X, y)
    peer = theirs.GaussianProcessRegressor(FORMS["nested"](theirs.kernels), **options).fit(X, y)
    assert ours.log_marginal_likelihood() == pytest.approx(peer.log_marginal_likelihood())
    for request in ({"return_std": True}, {"return_cov": True}):
        results = (model.predict(QUERIES, **request) for model in (ours, peer))
        for actual, expected in zip(*results, strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-9, strict=True)
    assert ours.sample_y(QUERIES, 3).shape == peer.sample_y(QUERIES, 3).shape


@pytest.mark.parametrize("name", ["rbf", "per column", "nested", "fixed", "matern 2.5"])
def test_fitted_likelihood_is_no_worse_than_sklearns(name):
    kernel = FORMS[name](kernels)
    ours = GaussianProcessRegressor(kernel).fit(X, Y)
    peer = theirs.GaussianProcessRegressor(FORMS[name](theirs.kernels), normalize_y=True)
    with warnings.catch_warnings(action="ignore"):
        peer.fit(X, Y)
    assert ours.log_marginal_likelihood_value_ >= peer.log_marginal_likelihood_value_ - 1e-3
    assert repr(kernel) == repr(FORMS[name](kernels))


def test_default_learns_the_noise_and_its_ranges_cover():
    rng = np.random.default_rng(1)
    points = rng.uniform(0, 5, (3200, 2))
    heights = 300 + 10 * np.sin(2 * points[:, 0]) * np.cos(points[:, 1]) + rng.normal(0, 2, 3200)
    model = GaussianProcessRegressor().fit(points[:200], heights[:200])
    assert np.sqrt(model.kernel_.k2.noise_level) * heights[:200].std() == pytest.approx(2, rel=0.15)
    lower, upper = model.predict_interval(points[200:], level=0.9)
    assert 0.86 < np.mean((lower < heights[200:]) & (heights[200:] < upper)) < 0.94


def test_a_fine_pattern_is_not_taken_for_noise():
    x = np.linspace(0, 150, 200)[:, None]
    model = GaussianProcessRegressor().fit(x, np.sin(x[:, 0]) + rng.normal(0, 0.05, 200))
    assert model.score(x[:-1] + 0.4, np.sin(x[:-1, 0] + 0.4)) > 0.98


@pytest.mark.parametrize("kernel", [None, 1.0 * RBF([1, 1]) + WhiteKernel()], ids=["none", "own"])
@pytest.mark.parametrize(
    ("offset", "unit", "y_offset", "y_unit"),
    [(1.7e9, 1, 1.7e9, 1), (0, 1e-9, 0, 1e-9), ([1.7e9, 0], [86400, 1e-12], 0, 2.0**600)],
)
def test_offsets_and_units_change_nothing(kernel, offset, unit, y_offset, y_unit):
    expected = GaussianProcessRegressor(kernel).fit(X, Y).predict_interval(QUERIES)
    model = GaussianProcessRegressor(kernel).fit(X * unit + offset, Y * y_unit + y_offset)
    ranges = np.array(model.predict_interval(QUERIES * unit + offset))
    np.testing.assert_allclose((ranges - y_offset) / y_unit, expected, atol=1e-3)


def test_a_known_noise_widens_the_interval_but_not_the_deviation():
    model = GaussianProcessRegressor(RBF(), alpha=0.25, normalize_y=False, optimizer=None).fit(X, Y)
    mean, deviation = model.predict(QUERIES, return_std=True)
    margin = 1.959963985 * np.hypot(deviation, 0.5)
    np.testing.assert_allclose(model.predict_interval(QUERIES), [mean - margin, mean + margin])


def test_draws_have_the_predicted_mean_and_covariance():
    model = GaussianProcessRegressor().fit(X, Y)
    far = [[7, 7], [7.2, 7], [1, 1]]
    mean, covariance = model.predict(far, return_cov=True)
    draws = model.sample_y(far, 40_000)
    np.testing.assert_allclose(draws.mean(axis=1), mean, atol=0.02 * np.sqrt(covariance.max()))
    np.testing.assert_allclose(np.cov(draws), covariance, atol=0.03 * covariance.max())


def test_noiseless_data_is_interpolated():
    x = np.linspace(0, 6, 25)[:, None]
    model = GaussianProcessRegressor(1.0 * RBF()).fit(x, np.sin(x[:, 0]))
    np.testing.assert_allclose(model.predict(x[:-1] + 0.1), np.sin(x[:-1, 0] + 0.1), atol=1e-4)


def test_constant_columns_constant_targets_and_far_queries():
    padded = np.c_[X, np.full(60, 14.62)]
    expected = GaussianProcessRegressor().fit(X, Y).predict(X)
    model = GaussianProcessRegressor().fit(padded, Y)
    np.testing.assert_allclose(model.predict(padded), expected, atol=1e-6)
    assert model.predict([[1e200, 0, 0]]) == pytest.approx(Y.mean())
    assert GaussianProcessRegressor().fit(X, np.full(60, 14.62)).predict(QUERIES[:1]) == 14.62
    assert GaussianProcessRegressor().fit([[1]], [5]).predict([[2]]) == 5


def test_bounds_hold_and_reaching_one_warns():
    kernel = ConstantKernel(1, (0, np.inf)) * RBF(9, (5, 10)) + WhiteKernel()
    model = GaussianProcessRegressor(kernel, n_restarts_optimizer=2, random_state=0)
    with pytest.warns(ConvergenceWarning, match="bounds"):
        model.fit(X, Y)
    assert 5 - 1e-9 <= model.kernel_.k1.k2.length_scale <= 10 + 1e-9


def test_kernels_are_parameters_and_pickle_by_their_public_names():
    model = GaussianProcessRegressor(2 * (RBF() + Matern(nu=0.5)))
    model.set_params(kernel__k2__k1__length_scale=3.0)
    assert repr(model.kernel) == (
        "ConstantKernel(constant_value=2) * (RBF(length_scale=3) + Matern(length_scale=1, nu=0.5))"
    )
    assert b"gaussian_process._" not in pickle.dumps(model.fit(X[1:], Y[1:]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": theirs.kernels.RBF()}, "brisklearn.gaussian_process.kernels"),
        ({"kernel": RBF([1, 2, 3])}, "3 values, but X has 2 columns"),
        ({"kernel": RBF(-1)}, "length_scale must be a positive"),
        ({"kernel": RBF(1, (3, 2))}, "length_scale_bounds"),
        ({"kernel": Matern(nu=0)}, "nu"),
        ({"kernel": RBF(), "alpha": 0}, "add a WhiteKernel"),
        ({"alpha": [1, 2]}, "alpha has 2 rows"),
        ({"alpha": -1}, "alpha"),
        ({"optimizer": min}, "optimizer"),
        ({"n_targets": 2}, "n_targets"),
    ],
)
def test_bad_settings_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        GaussianProcessRegressor(**options).fit(X, Y)


def test_too_many_rows_are_refused_with_a_limit_that_is_true():
    many = np.arange(2_000_000.0)
    with pytest.raises(MemoryError, match="2,000,000 rows") as refusal:
        GaussianProcessRegressor().fit(many[:, None], many)
    limit = int(re.search(r"limit here is ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    GaussianProcessRegressor().fit(X, Y)  # Imports stay out of the count.
    points = np.random.default_rng(2).uniform(size=(300, 3))
    with traced_memory() as memory:
        GaussianProcessRegressor().fit(points[:, :2], points.sum(axis=1))
    assert 0.5 < memory.peak * (limit / 300) ** 2 / memory_limit() < 1


@pytest.mark.parametrize("kernel", [None, 1.0 * RBF() + WhiteKernel()])
def test_copied_rows_do_not_hide_the_noise(kernel):
    places = np.linspace(0, 6, 60)[:, None]
    readings = np.sin(places[:, 0]) + np.random.default_rng(0).normal(0, 0.3, 60)
    rows = np.r_[:60, :60:2]
    model = GaussianProcessRegressor(kernel).fit(places[rows], readings[rows])
    clean = GaussianProcessRegressor(kernel).fit(places, readings)
    noise = model.kernel_.k2.noise_level * readings[rows].var()
    assert noise == pytest.approx(clean.kernel_.k2.noise_level * readings.var(), rel=0.01)
    assert model.score(places + 0.05, np.sin(places[:, 0] + 0.05)) > 0.9


def test_readings_that_are_equal_by_chance_all_count():
    places = np.repeat([0, 1, 2], 50)[:, None]
    answers = np.tile(np.arange(50), 3) < np.repeat([5, 25, 45], 50)
    model = GaussianProcessRegressor().fit(places, answers)
    np.testing.assert_allclose(model.predict([[0], [1], [2]]), [0.1, 0.5, 0.9], atol=0.03)


@pytest.mark.reference
def test_map_of_california_house_values():
    table = pd.read_csv(reference_file("california-housing.csv.gz")).sample(frac=1, random_state=0)
    places, values = table[["longitude", "latitude"]], table["median_house_value"]
    model = GaussianProcessRegressor().fit(places[:1500], values[:1500])
    assert model.score(places[1500:], values[1500:]) >= 0.55
    lower, upper = model.predict_interval(places[1500:], level=0.9)
    assert 0.87 <= values[1500:].between(lower, upper).mean() <= 0.94


@pytest.mark.parametrize("alpha", [np.array(0.25), [0.25]])
def test_one_alpha_in_an_array_counts_for_all_rows(alpha):
    given, plain = (GaussianProcessRegressor(alpha=a, optimizer=None) for a in (alpha, 0.25))
    np.testing.assert_array_equal(
        given.fit(X, Y).predict_interval(X), plain.fit(X, Y).predict_interval(X)
    )


@pytest.mark.parametrize("nu", [1.5, 1.2])
def test_the_information_is_that_of_finite_differences(nu):
    random = np.random.default_rng(0)
    X, targets = random.standard_normal((12, 2)), random.standard_normal((12, 2))
    kernel = 2 * Matern([1, 3], nu=nu) * RBF(2.0) + ConstantKernel(0.3) + WhiteKernel(0.2)
    root = Observations(X, targets, 0.0).survey(kernel, -np.inf).root
    dual, steps = np.linalg.solve(kernel(X), targets), 1e-6 * np.eye(len(kernel.theta))
    above, below = (
        [kernel.clone_with_theta(kernel.theta + s)(X) for s in way] for way in (steps, -steps)
    )
    moves = np.subtract(above, below) / 2e-6 @ dual
    expected = np.einsum("kit,ij,ljt->kl", moves, np.linalg.inv(kernel(X)), moves) / 2
    np.testing.assert_allclose(root.T @ root, expected, rtol=1e-5)


def test_newton_steps_reach_the_peak_that_lbfgs_does(monkeypatch):
    random = np.random.default_rng(0)
    X = random.standard_normal((150, 5))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * random.standard_normal(150)
    X = X * [1e-9, 1, 1e100, 1, 1] + [0, 1.7e9, 0, 0, 0]
    with monkeypatch.context() as patched:
        patched.setattr("scipy.optimize.minimize", None)
        found = GaussianProcessRegressor().fit(X, y).log_marginal_likelihood_value_
    monkeypatch.setattr("brisklearn.gaussian_process._likelihood._FEWEST_ROWS_TO_SCORE", 151)
    plain = GaussianProcessRegressor().fit(X, y).log_marginal_likelihood_value_
    assert found == pytest.approx(plain, abs=1e-3)
