import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.linear_model import LinearRegression

from brisklearn.ensemble import MixtureOfExpertsClassifier, MixtureOfExpertsRegressor
from brisklearn.exceptions import ConvergenceWarning

SLOPES, INTERCEPTS = np.array([[-2, 1], [0.5, -1], [3, 0]]), np.array([-1, 2, -4])
NOISE = np.array([0.05, 0.1, 0.2])


def regimes(seed, n_rows=600):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (n_rows, 2))
    regime = np.digitize(X[:, 0], [-1, 1])
    y = (X * SLOPES[regime]).sum(axis=1) + INTERCEPTS[regime] + rng.normal(0, NOISE[regime])
    return X, y, regime


def xor(seed, n_rows=300):
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, 2))
    return X, X[:, 0] * X[:, 1] > 0


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(6))
def test_the_penalised_likelihood_never_falls(seed):
    X, y, _ = regimes(seed, 80)
    X = np.column_stack([X, X[:, 0], np.ones(80)])
    settings = {"alpha": 10.0 ** (1 - seed), "n_init": 1, "max_iter": 25, "tol": 0}
    for model, targets in (
        (MixtureOfExpertsRegressor(2 + seed, **settings, random_state=seed), y),
        (MixtureOfExpertsClassifier(2 + seed % 2, **settings, random_state=seed), y // 2 % 3),
    ):
        curve = model.fit(X, targets).objective_curve_
        assert np.diff(curve).min() > -1e-12
        assert curve[-1] > curve[0]


def test_the_objective_and_the_predictions_follow_from_the_public_attributes():
    X, y, _ = regimes(0, 100)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), (y - y.mean()) / y.std()
    model = MixtureOfExpertsRegressor(3, alpha=0.5, n_init=1, random_state=0).fit(X, y)
    gate = softmax(X @ model.gate_coef_.T + model.gate_intercept_, axis=1)
    means = X @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.gate_proba(X), gate)
    np.testing.assert_allclose(model.predict(X), (gate * means).sum(axis=1))
    likelihoods = (gate * norm.pdf(y[:, None], means, model.noise_std_)).sum(axis=1)
    weights = np.c_[model.coef_, model.intercept_, model.gate_coef_, model.gate_intercept_]
    prior = np.log(model.noise_std_) + 1e-3 / (2 * model.noise_std_**2)
    expected = np.log(likelihoods).sum() - 0.25 * (weights**2).sum() - prior.sum()
    assert 100 * model.objective_curve_[-1] == pytest.approx(expected)


@pytest.mark.parametrize(("seed", "scale", "offset"), [(0, 1, 0), (1, 1e-9, 0), (2, 1e3, 1.7e9)])
def test_it_recovers_the_regimes_in_any_units(seed, scale, offset):
    X, y, regime = regimes(seed)
    told = [LinearRegression().fit(X[regime == each], y[regime == each]) for each in range(3)]
    X = X * scale + offset
    model = MixtureOfExpertsRegressor(3, random_state=seed).fit(X, y * scale)
    order = model.coef_[:, 0].argsort()
    assert np.mean(model.gate_proba(X)[:, order].argmax(axis=1) == regime) > 0.98
    np.testing.assert_allclose(model.coef_[order], [line.coef_ for line in told], atol=0.01)
    at_centre = (model.intercept_ + offset * model.coef_.sum(axis=1)) / scale
    np.testing.assert_allclose(at_centre[order], [line.intercept_ for line in told], atol=0.02)
    np.testing.assert_allclose(model.noise_std_[order] / scale, NOISE, rtol=0.2)


def test_one_expert_is_least_squares():
    X, y, _ = regimes(0)
    model = MixtureOfExpertsRegressor(1, alpha=1e-9, n_init=1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), LinearRegression().fit(X, y).predict(X), atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_the_classifier_solves_xor(seed):
    X, y = xor(seed)
    model = MixtureOfExpertsClassifier(random_state=seed).fit(X, y)
    assert model.score(*xor(seed + 10, 2000)) > 0.96
    gate = softmax(X @ model.gate_coef_.T + model.gate_intercept_, axis=1)
    experts = softmax(np.einsum("nd,ecd->nec", X, model.coef_) + model.intercept_, axis=2)
    np.testing.assert_allclose(model.predict_proba(X), np.einsum("ne,nec->nc", gate, experts))


def test_restarts_keep_the_best():
    X, y, _ = regimes(0, 150)
    models = [MixtureOfExpertsRegressor(3, n_init=n, random_state=1) for n in (1, 2, 5)]
    reached = [model.fit(X, y).objective_curve_[-1] for model in models]
    assert reached == sorted(reached)
    assert reached[0] < reached[-1]


def test_constant_targets_and_cut_fits():
    X, y = xor(0, 30)
    assert set(MixtureOfExpertsRegressor().fit(X, np.full(30, 14.62)).predict(X)) == {14.62}
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        MixtureOfExpertsClassifier(max_iter=1).fit(X, y)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_experts", 0), ("n_experts", 31), ("alpha", 0), ("n_init", 0), ("tol", -1)],
)
def test_bad_parameters_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        MixtureOfExpertsClassifier(**{name: value}).fit(*xor(0, 30))


@pytest.mark.parametrize("far", [1e4, 1e12])
def test_one_far_value_does_not_flatten_the_rest(far):
    X, y = xor(0)
    X[0, 0] = far
    assert MixtureOfExpertsClassifier(random_state=0).fit(X, y).score(*xor(1, 2000)) > 0.96
    clean = xor(2)[0]
    for cell, target in ((far, 0), (0, far), (far, far)):
        X[0, 0] = cell
        y = np.append(target, np.abs(X[1:, 0]))
        model = MixtureOfExpertsRegressor(3, random_state=0).fit(X, y)
        assert np.median(np.abs(model.predict(clean) - np.abs(clean[:, 0]))) < 0.01


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")
def test_a_rare_class_does_not_end_the_fit_early():
    X, y = np.random.default_rng(0).normal(size=(3000, 2)), np.arange(3000) < 16
    X[y, 0] += np.tile([2.5, -2.5], 8)
    usual, tight = (
        MixtureOfExpertsClassifier(n_init=1, random_state=0, **settings).fit(X, y)
        for settings in ({}, {"tol": 0, "max_iter": 100})
    )
    assert usual.objective_curve_[-1] == pytest.approx(tight.objective_curve_[-1], rel=0.02)


@pytest.mark.filterwarnings("error")
def test_a_very_rare_class_takes_few_steps():
    X, y = np.random.default_rng(0).normal(size=(8000, 3)), np.arange(8000) < 12
    X[y, 0] += np.tile([2.5, -2.5], 6)
    model = MixtureOfExpertsClassifier(n_init=1, random_state=0).fit(X, y)
    assert model.n_iter_ < 20
    assert (np.diff(model.objective_curve_) >= 0).all()
