import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_expit

from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model import BayesianLinearClassifier
from brisklearn.linear_model._boundary_sampler import HardPosterior, effective_share, sample_chains

pytestmark = pytest.mark.filterwarnings("error")
each_likelihood = pytest.mark.parametrize("likelihood", ["logistic", "hard"])

X = np.array([[1, 3], [2, 5], [2.5, 2], [0, 1], [4, 1], [6, 4], [5, 7], [7, 6.5], [8, 2.0]])
Y = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1])
QUERIES = np.stack(np.meshgrid(np.arange(-2, 11, 2.5), np.arange(-3, 11, 3)), -1).reshape(-1, 2)


def fit(X=X, y=Y, **options):
    return BayesianLinearClassifier(**{"random_state": 0, **options}).fit(X, y)


def standardised(rows, X):
    return np.c_[(rows - X.mean(axis=0)) / X.std(axis=0), np.ones(len(rows))]


def standard_samples(model, X):
    slopes = model.coef_samples_
    return np.c_[slopes * X.std(axis=0), model.intercept_samples_ + slopes @ X.mean(axis=0)]


def integrated(likelihood):
    """The predictions at QUERIES, by quadrature over all three parameters."""
    sides = standardised(X, X) * (2 * Y - 1)[:, None]
    if likelihood == "hard":
        # Only the direction matters: a Fibonacci lattice on the sphere.
        place = np.arange(400_000)
        height, turn = 1 - (2 * place + 1) / len(place), np.pi * (3 - np.sqrt(5)) * place
        nodes = np.c_[np.sqrt(1 - height**2)[:, None] * np.c_[np.cos(turn), np.sin(turn)], height]
        nodes = nodes[(nodes @ sides.T > 0).all(axis=1)]
        return (standardised(QUERIES, X) @ nodes.T > 0).mean(axis=1)
    nodes = np.stack(np.meshgrid(*[np.linspace(-12, 12, 49)] * 3), -1).reshape(-1, 3)
    mass = np.exp(log_expit(nodes @ sides.T).sum(axis=1) - (nodes**2).sum(axis=1) / (2 * 2.5**2))
    return expit(standardised(QUERIES, X) @ nodes.T) @ mass / mass.sum()


@each_likelihood
@pytest.mark.parametrize(("sampler", "n_draws"), [("mcmc", 30_000), ("prior", 600_000)])
def test_predictions_agree_with_numerical_integration(likelihood, sampler, n_draws):
    model = fit(likelihood=likelihood, sampler=sampler, n_draws=n_draws)
    expected = integrated(likelihood)
    assert ((expected > 0.1) & (expected < 0.9)).sum() >= 5
    np.testing.assert_allclose(model.predict_proba(QUERIES)[:, 1], expected, atol=0.01)


def test_a_cone_of_prior_probability_1e_minus_65_in_50_dimensions():
    """Where v₁ < v₂ < ... < v₅₀, the posterior is that of sorted normal numbers."""
    rng = np.random.default_rng(0)
    draws, effective = sample_chains(HardPosterior(np.diff(np.eye(50), axis=0)), 16_000, rng, 0)
    exact = np.sort(rng.normal(size=(40_000, 50)))
    assert effective > 4000
    for measure in (np.asarray, np.diff):
        ours, theirs = measure(draws), measure(exact)
        errors = (ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)
        assert np.abs(errors).max() < 4 / np.sqrt(effective)
        # Gaps are near exponential: their deviation has a relative error of √(2 / effective).
        np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.1)


def drawn_from_the_model(likelihood, seed, n_rows=200):
    rng = np.random.default_rng(seed)
    X, truth = rng.normal(size=(n_rows, 50)), rng.normal(0, 2.5, 51)
    noise = rng.logistic(size=n_rows) * (likelihood == "logistic")
    return X, standardised(X, X) @ truth + noise > 0, truth


def test_logistic_draws_in_50_dimensions_obey_integration_by_parts():
    """Under a density exp(−U), the mean of ∇U is 0 and that of (v − mean) ∇Uᵀ the identity."""
    X, y, _ = drawn_from_the_model("logistic", 0)
    model = fit(X, y, n_draws=16_000)
    draws, sides = standard_samples(model, X), standardised(X, X) * (2 * y - 1)[:, None]
    slopes = draws / 2.5**2 - expit(-draws @ sides.T) @ sides
    assert model.effective_sample_size_ > 2000
    assert np.abs(slopes.mean(axis=0) / slopes.std(axis=0)).max() < 0.05
    products = (draws - draws.mean(axis=0)).T @ slopes / len(draws)
    np.testing.assert_allclose(products, np.eye(51), atol=0.15)
    assert products.diagonal().mean() == pytest.approx(1, abs=0.015)


@pytest.mark.reference
@each_likelihood
def test_the_truth_ranks_uniformly_among_the_draws_in_50_dimensions(likelihood):
    ranks = []
    for seed in range(30):
        X, y, truth = drawn_from_the_model(likelihood, seed)
        draws = standard_samples(fit(X, y, likelihood=likelihood, n_draws=2000), X)
        axes = np.linalg.eigh(np.cov(draws[:1000].T))[1]
        ranks.append(((draws[1000:] - truth) @ axes < 0).mean(axis=0))
    assert stats.kstest(np.ravel(ranks), "uniform").pvalue > 0.01
    assert np.mean(np.abs(np.array(ranks) - 0.5) < 0.45) == pytest.approx(0.9, abs=0.025)


def test_in_50_dimensions_the_chains_work_where_draws_from_the_prior_fail():
    X, y, _ = drawn_from_the_model("hard", 0)
    model = fit(X, y, likelihood="hard", n_draws=1000)
    assert model.effective_sample_size_ > 250
    assert ((X @ model.coef_samples_.T + model.intercept_samples_ > 0) == y[:, None]).all()
    np.testing.assert_array_equal(model.predict_proba(X)[:, 1], y)
    with pytest.raises(ValueError, match=r"none of 20,000.*sampler='mcmc'"):
        fit(X, y, likelihood="hard", sampler="prior", n_draws=20_000)
    with pytest.warns(ConvergenceWarning, match=r"worth only \d independent.*sampler='mcmc'"):
        fit(X, y, sampler="prior", n_draws=20_000)


def test_effective_share_of_chains_with_known_correlation():
    history = np.random.default_rng(0).normal(size=(2000, 32, 2))
    assert effective_share(history) > 0.9
    assert effective_share(history + 3 * np.arange(32)[:, None]) < 1e-3
    for move in range(1, 2000):
        history[move, :, 0] += 0.8 * history[move - 1, :, 0]
    # The slow direction is hidden in both coordinates behind a wide, fast one.
    mixed = history @ [[1, -1], [1000, 1000]]
    assert effective_share(mixed) == pytest.approx(0.2 / 1.8, rel=0.15)


def test_too_few_draws_warn():
    with pytest.warns(ConvergenceWarning, match="Raise n_draws"):
        assert fit(n_draws=50).coef_samples_.shape == (50, 2)


@pytest.mark.parametrize("sampler", ["mcmc", "prior"])
def test_the_exposed_samples_give_the_predictions(sampler):
    model = fit(sampler=sampler)
    margins = QUERIES @ model.coef_samples_.T + model.intercept_samples_
    weights = model.posterior_weights_
    np.testing.assert_allclose(model.predict_proba(QUERIES)[:, 1], expit(margins) @ weights)
    np.testing.assert_allclose(QUERIES @ model.coef_[0] + model.intercept_, margins @ weights)


@each_likelihood
def test_offsets_units_and_constant_columns_change_nothing(likelihood):
    def moved(rows, constant):
        return np.c_[rows[:, 0] + 1.7e9, np.full(len(rows), constant), rows[:, 1] * 1e-9]

    options = {"likelihood": likelihood, "n_draws": 16_000}
    actual = fit(moved(X, 14.62), **options).predict_proba(moved(QUERIES, -5))
    np.testing.assert_allclose(actual, fit(**options).predict_proba(QUERIES), atol=0.025)


def test_a_hairline_gap_is_found_and_filled_evenly():
    model = fit([[0], [1], [1 + 1e-10], [3]], [0, 0, 1, 1], likelihood="hard")
    shares = np.array([0.1, 0.5, 0.8])
    chances = model.predict_proba(1 + 1e-10 * shares[:, None])[:, 1]
    np.testing.assert_allclose(chances, shares, atol=0.04)


@pytest.mark.parametrize("sampler", ["mcmc", "prior"])
@pytest.mark.parametrize(
    "rows",
    [[[0, 0], [1, 1], [0, 1], [1, 0]], [[0], [1], [1], [2]], [[7]] * 4],
    ids=["exclusive or", "touching", "constant"],
)
def test_inseparable_classes_are_sent_to_the_soft_likelihood(rows, sampler):
    with pytest.raises(ValueError, match="Use likelihood='logistic'"):
        fit(rows, [0, 0, 1, 1], likelihood="hard", sampler=sampler)
    assert np.isfinite(fit(rows, [0, 0, 1, 1], sampler=sampler).predict_proba(rows)).all()


@pytest.mark.parametrize(
    "options", [{"likelihood": "soft"}, {"sampler": "gibbs"}, {"prior_scale": 0}, {"n_draws": 0}]
)
def test_bad_settings_are_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit(**options)


def test_more_draws_than_memory_holds_are_refused():
    with pytest.raises(MemoryError, match="Lower n_draws"):
        fit(n_draws=10**13)


def test_one_huge_cell_does_not_silence_its_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X @ [2, 1] + rng.logistic(size=200) > 0
    model = BayesianLinearClassifier(n_draws=1000, random_state=0)
    expected = model.fit(X[1:], y[1:]).coef_
    X[0, 0], y[0] = 1e9, True
    np.testing.assert_allclose(model.fit(X, y).coef_, expected, 0, 0.08)
    with pytest.raises(ValueError, match="overflow"):
        model.predict([[1.7e308, -1.7e308]])
