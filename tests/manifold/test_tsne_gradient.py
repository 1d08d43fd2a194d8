"""The probabilities, the forces and the steps, against plain formulas."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import entr, rel_entr

from brisklearn import _core


def affinities_of(n, density=0.1):
    rng = np.random.default_rng(n)
    weights = rng.random((n, n)) ** 4 * (rng.random((n, n)) < density)
    weights[0, 1] = 1
    return weights


def clumps(n, n_axes, scale=20.0):
    rng = np.random.default_rng(n_axes)
    places = rng.normal(size=(7, n_axes))[np.arange(n) % 7] + 0.2 * rng.normal(size=(n, n_axes))
    return scale * (places - places.mean(axis=0))


def plain(affinities, places, is_steep=False):
    """The divergence, its gradient, and the length of the repulsive part."""
    p = affinities + affinities.T
    np.fill_diagonal(p, 0)
    p /= p.sum()
    freedom = max(places.shape[1] - 1, 1)
    t = 1 / (1 + cdist(places, places, "sqeuclidean") / freedom)
    np.fill_diagonal(t, 0)
    w = t ** ((freedom + 1) / 2)
    q = w / w.sum()
    pull, push = (
        (2 + 2 / freedom) * (links.sum(axis=1, keepdims=True) * places - links @ places)
        for links in (each * (w if is_steep else t) for each in (p, q))
    )
    return rel_entr(p, q).sum(), pull - push, np.linalg.norm(push)


def measured(affinities, places, angle=0.0, is_steep=False):
    return _core.MapDescent(affinities, places, angle, 2, is_steep).measure()


@pytest.mark.parametrize("n_axes", [1, 2, 3, 5])
def test_the_gradient_is_the_slope_of_the_divergence(n_axes):
    affinities, places = affinities_of(12, 0.5), clumps(12, n_axes, 2)
    slopes = np.zeros_like(places)
    for index in np.ndindex(places.shape):
        nudge = np.zeros_like(places)
        nudge[index] = 1e-5
        above, below = (plain(affinities, places + sign * nudge)[0] for sign in (1, -1))
        slopes[index] = (above - below) / 2e-5
    np.testing.assert_allclose(measured(affinities, places)[1], slopes, atol=1e-6)


@pytest.mark.parametrize("is_steep", [False, True])
@pytest.mark.parametrize("n_axes", [1, 2, 3, 4, 6])
def test_without_an_angle_both_methods_are_exact(simd_level, n_axes, is_steep):
    for n in (2, 3, 16, 17, 65, 150):
        affinities, places = affinities_of(n), clumps(n, n_axes)
        divergence, gradient, push = plain(affinities, places, is_steep)
        # The sparse form keeps probabilities to 1 part in 4,096.
        forms = [(affinities, 2e-5), (sparse.csr_array(affinities), 1e-3)][: 1 + (n_axes <= 3)]
        for form, margin in forms:
            found = measured(form, places, is_steep=is_steep)
            assert found[0] == pytest.approx(divergence, abs=margin * (1 + divergence))
            assert np.linalg.norm(found[1] - gradient) < margin * (push + np.linalg.norm(gradient))


@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_the_error_of_the_tree_falls_with_the_angle(simd_level, n_axes):
    n = 1105
    none = sparse.csr_array((n, n))
    chain = sparse.eye_array(n, k=1, format="csr")
    for scale in (1e-4, 1.0, 40.0):
        places = clumps(n, n_axes, scale)
        divergence, gradient = measured(chain.toarray(), places)
        push = np.linalg.norm(measured(none, places)[1])
        for angle, margin in ((0.1, 0.002), (0.5, 0.035), (1.0, 0.25)):
            found = measured(chain, places, angle)
            assert found[0] == pytest.approx(divergence, abs=margin)
            assert np.linalg.norm(found[1] - gradient) < margin * push


def test_the_spare_places_of_the_last_leaf_do_no_harm(simd_level):
    # The origin lies at the centre of a wide cell, and far from the last leaf.
    angles = np.linspace(0, 2 * np.pi, 256, endpoint=False)
    ring = 50 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    places = np.vstack([ring, [[2000, 0, 0]]])
    affinities = affinities_of(257)
    found = measured(sparse.csr_array(affinities), places, 0.5)[0]
    assert found == pytest.approx(plain(affinities, places)[0], abs=0.02)


def test_more_points_than_16_bits_can_number():
    n = 66_000
    places = clumps(n, 2)
    others = np.random.default_rng(0).permutation(n)
    graph = sparse.csr_array((np.ones(n), others, np.arange(n + 1)))
    found = measured(graph, places, 1.0)[1] - measured(sparse.csr_array((n, n)), places, 1.0)[1]
    gaps = places - places[others]
    pulls = gaps / (1 + (gaps**2).sum(axis=1, keepdims=True)) * 2 / (others != np.arange(n)).sum()
    expected = pulls.copy()
    expected[others] -= pulls
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_steps_follow_momentum_and_gains(simd_level, form):
    affinities, places = affinities_of(40), clumps(40, 2, 3)
    descent = _core.MapDescent(form(affinities), places, 0.0, 1)
    standing = descent.advance(12, 1.0, 0.5, 2.0, None)
    velocity, gains = np.zeros_like(places), np.ones_like(places)
    for _ in range(12):
        divergence, gradient, _ = plain(affinities, places)
        gains = np.maximum(np.where(velocity * gradient < 0, gains + 0.2, gains * 0.8), 0.01)
        velocity = 0.5 * velocity - 2.0 * gains * gradient
        places = places + velocity
    found = descent.places()
    np.testing.assert_allclose(found - found.mean(axis=0), places - places.mean(axis=0), atol=2e-3)
    assert standing == pytest.approx((divergence, np.linalg.norm(gains * gradient)), rel=2e-3)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1.0, 1e200])
@pytest.mark.parametrize("perplexity", [1.5, 5, 29.5])
def test_probabilities_are_gaussians_of_the_perplexity(simd_level, perplexity, scale):
    distances = 3 + np.random.default_rng(0).random((20, 32))
    distances[:, -2:] = 1e30, np.inf
    chances = _core.conditional_probabilities(distances * scale, perplexity, 1).astype(float)
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_allclose(np.exp(entr(chances).sum(axis=1)), perplexity, rtol=1e-6)
    assert not chances[:, -2:].any()
    for row, p in zip(distances, chances, strict=True):
        squares, logs = row[p > 0] ** 2, np.log(p[p > 0])
        np.testing.assert_allclose(np.polyval(np.polyfit(squares, logs, 1), squares), logs, 0, 1e-5)


def test_a_perplexity_that_no_gaussian_has():
    distances = np.array([[1, 1, 1, 1, 2], [1, 2, np.inf, np.inf, np.inf], [np.inf] * 5])
    expected = [[0.25, 0.25, 0.25, 0.25, 0], [0.5, 0.5, 0, 0, 0], [0] * 5]
    assert _core.conditional_probabilities(distances, 3, 1).tolist() == expected
