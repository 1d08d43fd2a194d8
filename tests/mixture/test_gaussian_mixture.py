"""GaussianMixture against scikit-learn's iterations and SciPy's densities."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn import mixture as theirs

from brisklearn import _core
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.mixture import GaussianMixture

KINDS = ("full", "tied", "diag", "spherical")
STARTS = ("kmeans", "k-means++", "random", "random_from_data")
ARRAYS = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_")

pytestmark = pytest.mark.filterwarnings("ignore:.*did not converge")
for_each_kind = pytest.mark.parametrize("kind", KINDS)


def blobs(n=400, d=3, k=3, spread=3.0, seed=0):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(n, d)) @ (np.eye(d) + rng.normal(size=(d, d)) / (3 * np.sqrt(d)))
    return spread * rng.normal(size=(k, d))[np.arange(n) % k] + noise


def assert_close(actual, expected, within=1e-8):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, 0, within * np.abs(expected).max())


def assert_like_theirs(X, **settings):
    ours, peer = GaussianMixture(**settings).fit(X), theirs.GaussianMixture(**settings).fit(X)
    assert (ours.n_iter_, ours.converged_) == (peer.n_iter_, peer.converged_)
    np.testing.assert_allclose(ours.lower_bounds_, peer.lower_bounds_, 1e-8)
    for name in ARRAYS:
        assert_close(getattr(ours, name), getattr(peer, name))
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_close(getattr(ours, name)(X), getattr(peer, name)(X))


def matrices(model):
    """A full covariance for each component."""
    (k, d), given = model.means_.shape, model.covariances_
    if model.covariance_type in ("full", "tied"):
        return np.broadcast_to(given, (k, d, d))
    return given.reshape(k, -1, 1) * np.eye(d)


def scipys_scores(model, X):
    parts = zip(model.means_, matrices(model), strict=True)
    densities = [multivariate_normal(*part).logpdf(X) for part in parts]
    return np.log(model.weights_) + np.transpose(densities)


@pytest.fixture(params=_core.simd_levels())
def level(request):
    before = _core.simd_level()
    _core.select_simd_level(request.param)
    yield
    _core.select_simd_level(before)


@for_each_kind
@pytest.mark.parametrize("start", STARTS)
def test_a_seed_gives_scikit_learns_fit(kind, start):
    settings = {"covariance_type": kind, "init_params": start, "n_init": 2, "random_state": 1}
    if kind == "tied" and start in ("k-means++", "random_from_data"):
        # Their first covariance there is a moment about the origin.
        settings["precisions_init"] = np.eye(3)
    assert_like_theirs(blobs(k=8, spread=1.5), n_components=5, max_iter=6, **settings)


@for_each_kind
@pytest.mark.parametrize(
    ("d", "spread"), [(1, 3), (2, 2), (7, 1), (12, 9), (21, 0.5), (38, 3), (43, 1), (64, 2)]
)
def test_every_width_at_every_level(kind, d, spread, level):
    X = blobs(437, d, 4, spread)
    precisions = {"full": [np.eye(d)] * 4, "tied": np.eye(d), "diag": np.ones((4, d))}
    assert_like_theirs(
        X,
        n_components=4,
        covariance_type=kind,
        weights_init=[0.1, 0.2, 0.3, 0.4],
        means_init=X[:4],
        precisions_init=np.array(precisions.get(kind, np.ones(4))),
        max_iter=2,
    )


@for_each_kind
def test_densities_are_scipys(kind):
    X = blobs()
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    queries = np.vstack([X[:20], 300 * X[:5]])
    scores = scipys_scores(model, queries)
    densities = logsumexp(scores, axis=1)
    np.testing.assert_allclose(model.score_samples(queries), densities, 1e-11)
    shares = np.exp(scores - densities[:, None])
    np.testing.assert_allclose(model.predict_proba(queries), shares, 1e-8, 1e-290)
    assert model.score_samples(queries[7:8])[0] == model.score_samples(queries)[7]


@pytest.mark.parametrize("spread", [0.3, 1.5, 4, 30])
def test_wide_rows_give_up_only_negligible_components(spread, level):
    X = blobs(300, 70, 6, spread)
    # The first columns, from which the likeliest component is guessed, mislead.
    X[:, :20] = np.roll(X[:, :20], 1, axis=0)
    given = {"means_init": blobs(6, 70, 6, spread), "weights_init": [0, 0.6, 0.1, 0.1, 0.1, 0.1]}
    precisions = np.linspace(0.5, 2, 6)[:, None, None] * (np.eye(70) + 0.01)
    model = GaussianMixture(6, precisions_init=precisions, max_iter=0, **given).fit(X)
    with np.errstate(divide="ignore"):
        scores = scipys_scores(model, X)
    densities = logsumexp(scores, axis=1)
    np.testing.assert_array_equal(model.predict(X), scores.argmax(axis=1))
    np.testing.assert_allclose(model.score_samples(X), densities, 1e-12)
    shares = np.exp(scores - densities[:, None])
    np.testing.assert_allclose(model.predict_proba(X), shares, 1e-7, 1e-290)
    np.testing.assert_array_equal(model.predict_proba(X[5:9]), model.predict_proba(X)[5:9])


@for_each_kind
def test_a_warm_start_goes_on(kind):
    X, settings = blobs(spread=1), {"covariance_type": kind, "tol": 0, "random_state": 0}
    warm = GaussianMixture(3, max_iter=3, warm_start=True, **settings).fit(X).fit(X)
    whole = GaussianMixture(3, max_iter=6, **settings).fit(X)
    np.testing.assert_array_equal(warm.means_, whole.means_)
    assert warm.lower_bounds_ == whole.lower_bounds_[3:]
    with pytest.raises(ValueError, match="warm_start cannot go on from 3"):
        warm.set_params(n_components=4).fit(X)


@for_each_kind
def test_without_iterations_the_start_is_the_result(kind):
    X = blobs()
    fitted = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    given = {f"{name}_init": getattr(fitted, f"{name}_") for name in ("weights", "precisions")}
    model = GaussianMixture(3, covariance_type=kind, means_init=fitted.means_, max_iter=0, **given)
    model.fit(X)
    for name in ARRAYS:
        assert_close(getattr(model, name), getattr(fitted, name), 1e-13)
    assert (model.n_iter_, model.converged_, model.lower_bounds_) == (0, False, [])


@for_each_kind
def test_samples_follow_the_components(kind):
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs())
    rows, labels = model.sample(30_000)
    np.testing.assert_allclose(np.bincount(labels) / len(rows), model.weights_, atol=0.01)
    for index, covariance in enumerate(matrices(model)):
        assert_close(rows[labels == index].mean(axis=0), model.means_[index], 0.05)
        assert_close(np.cov(rows[labels == index].T), covariance, 0.05)


def test_float32_is_fitted_as_its_float64_values():
    X = blobs().astype(np.float32)
    single, double = (GaussianMixture(3, random_state=0).fit(x) for x in (X, X.astype(float)))
    assert_close(single.covariances_, double.covariances_, 1e-13)


@for_each_kind
@pytest.mark.parametrize("start", STARTS)
def test_a_large_offset_gives_the_centred_fit(kind, start):
    moved = blobs() + 1.7e9
    settings = {"covariance_type": kind, "init_params": start, "random_state": 0, "max_iter": 8}
    far, near = (GaussianMixture(3, **settings).fit(X) for X in (moved, moved - 1.7e9))
    assert_close(far.covariances_, near.covariances_, 1e-5)
    assert_close(far.means_ - 1.7e9, near.means_, 1e-5)
    assert_close(far.score_samples(moved), near.score_samples(moved - 1.7e9), 1e-5)


@for_each_kind
@pytest.mark.parametrize("is_start_far", [False, True])
def test_tight_components_far_apart_do_not_cancel(kind, is_start_far):
    rng = np.random.default_rng(0)
    centres = np.array([[1e9, -1e9], [0, 0], [-1e9, -1e9]])
    groups = centres[:, None] + 0.01 * rng.normal(size=(3, 200, 2))
    start = {"means_init": centres + 1e7 * is_start_far, "max_iter": 1, "random_state": 0}
    model = GaussianMixture(3, covariance_type=kind, reg_covar=0, **start)
    model.fit(np.vstack(groups))
    expected = np.array([np.cov(each.T, bias=True) for each in groups - centres[:, None]])
    variances = np.einsum("kii->ki", expected)
    reduced = {"full": expected, "tied": expected.mean(axis=0), "diag": variances}
    assert_close(model.covariances_, reduced.get(kind, variances.mean(axis=1)), 1e-12)
    alone = multivariate_normal(model.means_[1], matrices(model)[1]).logpdf(groups[1])
    assert_close(model.score_samples(groups[1]), alone + np.log(1 / 3), 1e-12)


@for_each_kind
@pytest.mark.parametrize("start", ["kmeans", "k-means++"])
@pytest.mark.parametrize("scale", [1e-9, 1e-140, 1e148])
def test_units_do_not_matter(kind, start, scale):
    X, settings = blobs(), {"covariance_type": kind, "init_params": start, "random_state": 0}
    plain, scaled = (GaussianMixture(3, **settings).fit(rows) for rows in (X, X * scale))
    assert_close(scaled.covariances_ / scale**2, plain.covariances_, 1e-4)
    np.testing.assert_array_equal(scaled.predict(X * scale), plain.predict(X))


def test_only_a_given_floor_swamps_a_tiny_column():
    X = blobs() * [1, 1e-9, 0]
    automatic, given = (GaussianMixture(reg_covar=each).fit(X) for each in ("auto", 1e-6))
    floors = np.array([1e-6, 1e-6 * X[:, 1].var(), 1e-6])
    np.testing.assert_allclose(automatic.covariances_[0].diagonal(), X.var(axis=0) + floors, 1e-12)
    np.testing.assert_allclose(given.covariances_[0].diagonal(), X.var(axis=0) + 1e-6, 1e-12)


def test_a_column_that_varies_only_by_rounding_is_constant():
    shares = np.random.default_rng(0).dirichlet(np.ones(7), 400).sum(axis=1)
    model = GaussianMixture(covariance_type="diag").fit(np.column_stack([blobs(), shares]))
    assert shares.std() > 0
    assert model.covariances_[0, -1] == pytest.approx(1e-6)


@for_each_kind
def test_the_rounding_of_a_zero_is_not_modelled(kind):
    X = blobs()
    residue = (X[:, 0] + X[:, 1]) - X[:, 1] - X[:, 0]
    assert residue.std() > 0
    X, settings = np.column_stack([X, residue]), {"covariance_type": kind, "random_state": 0}
    automatic, usual = (GaussianMixture(3, reg_covar=each, **settings) for each in ("auto", 1e-6))
    np.testing.assert_array_equal(automatic.fit(X).covariances_, usual.fit(X).covariances_)


@for_each_kind
def test_a_mixture_rebuilt_from_its_arrays(kind):
    X, settings = blobs(), {"covariance_type": kind, "random_state": 0}
    fitted = GaussianMixture(3, **settings).fit(X)
    for use in (lambda m: m.predict_proba(X), lambda m: m.bic(X), lambda m: m.sample(9)[0]):
        rebuilt = GaussianMixture(3, **settings)
        for name in ("weights_", "means_", "covariances_", "precisions_cholesky_"):
            setattr(rebuilt, name, getattr(fitted, name))
        np.testing.assert_array_equal(use(rebuilt), use(fitted))


@pytest.mark.parametrize("kind", ["full", "tied"])
def test_repeated_columns_in_large_units(kind):
    X = 1e9 * blobs(spread=6)
    repeated = np.column_stack([X, X[:, 0], X[:, 0] - X[:, 1]])
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(repeated)
    assert model.converged_
    assert len(set(zip(model.predict(repeated), np.arange(len(X)) % 3, strict=True))) == 3


@for_each_kind
def test_too_few_distinct_rows(kind):
    X = np.repeat([[0.0, 1.0], [5.0, 7.0]], 5, axis=0)
    with pytest.warns(ConvergenceWarning, match="2 of the 4 components hold no samples"):
        model = GaussianMixture(4, covariance_type=kind, random_state=0).fit(X)
    np.testing.assert_allclose(model.means_[model.predict(X)], X)
    with pytest.raises(ValueError, match="Raise reg_covar"):
        GaussianMixture(2, covariance_type=kind, reg_covar=0, random_state=0).fit(X)


def test_a_row_beyond_all_range_has_finite_answers():
    model = GaussianMixture(2, random_state=0).fit(1e-100 * blobs())
    far = [[1e150, -1e150, 1e150]]
    assert model.predict_proba(far).sum() == pytest.approx(1)
    assert -np.inf < model.score_samples(far)[0] < -1e300


def test_lower_triangular_factors_can_be_assigned():
    X = blobs()
    model = GaussianMixture(3, random_state=0).fit(X)
    expected = model.score_samples(X)
    model.precisions_cholesky_ = np.linalg.cholesky(model.precisions_)
    assert_close(model.score_samples(X), expected, 1e-12)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("weights_", np.ones(2)),
        ("weights_", np.zeros(3)),
        ("means_", np.zeros((3, 2))),
        ("means_", np.full((3, 3), np.nan)),
        ("precisions_cholesky_", np.zeros((3, 3, 3))),
        ("precisions_cholesky_", np.ones((3, 3, 2))),
        ("precisions_cholesky_", np.ones(3)),
    ],
)
def test_damaged_parameters_are_refused(name, value):
    model = GaussianMixture(3, random_state=0).fit(blobs())
    setattr(model, name, value)
    with pytest.raises(ValueError, match=name):
        model.predict(blobs())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"weights_init": [0.5, 0.6]}, "add up to 1"),
        ({"means_init": [[0, 0, 0]]}, r"means_init must have shape \(2, 3\)"),
        ({"means_init": np.full((2, 3), np.nan)}, "means_init contains NaN"),
        ({"precisions_init": [np.triu(np.ones((3, 3)))] * 2}, "symmetric"),
        ({"precisions_init": [2 - np.eye(3)] * 2}, "positive-definite"),
        ({"precisions_init": [1, 0], "covariance_type": "spherical"}, "must be positive"),
        ({"n_components": 401}, "Lower n_components"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(ValueError, match=words):
        GaussianMixture(**{"n_components": 2} | settings).fit(blobs())


def test_matrices_beyond_memory_are_refused():
    with pytest.raises(MemoryError, match="covariance_type='diag'"):
        GaussianMixture(2).fit(np.ones((2, 1_000_000), np.float32))


def test_a_short_fit_warns_and_shows_progress(capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        GaussianMixture(3, max_iter=1, verbose=True).fit(blobs())
    assert "log_likelihood" in capsys.readouterr().err


def test_waves_of_parts_change_no_bit():
    X = blobs(3000, 130, 6)
    settings = {"max_iter": 1, "init_params": "k-means++", "random_state": 0}
    one, three = (GaussianMixture(6, n_jobs=n, **settings).fit(X) for n in (1, 3))
    np.testing.assert_array_equal(one.covariances_, three.covariances_)
