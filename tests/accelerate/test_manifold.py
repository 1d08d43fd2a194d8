import pickle
import re

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import clone, manifold

from accelerate.comparing import falling_back, natively

rng = np.random.default_rng(0)
X = 5 * np.eye(3, 6)[np.arange(45) % 3] + rng.normal(size=(45, 6))
PLACES = X[:, :2] + rng.normal(size=(45, 2))


def fitted_both_ways(model, rows):
    with natively("TSNE.fit"):
        found = clone(model).fit(rows)
    return found, clone(model).fit(rows)


@pytest.mark.parametrize(
    ("n_components", "method"),
    [(1, "barnes_hut"), (2, "barnes_hut"), (3, "barnes_hut"), (2, "exact"), (4, "exact")],
)
def test_gentle_steps_follow_scikit_learns(n_components, method):
    """With larger ones any rounding grows into another map."""
    start = 3 * X[:, :n_components] + 100
    settings = {"perplexity": 5, "learning_rate": 0.002, "max_iter": 260, "angle": 0.01}
    model = manifold.TSNE(n_components, method=method, init=start, **settings)
    found, expected = fitted_both_ways(model, X)
    assert found.embedding_.dtype == expected.embedding_.dtype
    moves = [each.embedding_ - each.embedding_.mean(axis=0) for each in (found, expected)]
    moves -= start - start.mean(axis=0)
    assert np.linalg.norm(moves[0] - moves[1]) < 0.02 * np.linalg.norm(moves[1])
    np.testing.assert_allclose(found.embedding_.mean(axis=0), start.mean(axis=0), atol=0.1)
    assert found.kl_divergence_ == pytest.approx(expected.kl_divergence_, rel=2e-3)
    assert found.n_iter_ == expected.n_iter_


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_an_ordinary_model_of_the_same_quality(metric):
    model = manifold.TSNE(perplexity=8, metric=metric, max_iter=500, random_state=0)
    found, expected = fitted_both_ways(model, X)
    assert b"brisklearn" not in pickle.dumps(found)
    assert {k: type(v) for k, v in vars(found).items()} == {
        k: type(v) for k, v in vars(expected).items()
    }
    assert found.embedding_.dtype == np.float32
    ours, theirs = (
        manifold.trustworthiness(X, each.embedding_, metric=metric) for each in (found, expected)
    )
    assert ours == pytest.approx(theirs, abs=0.02)


def test_it_prints_scikit_learns_lines(capsys):
    fitted_both_ways(manifold.TSNE(perplexity=5, verbose=2, min_grad_norm=100), X)
    lines = re.sub(r"\d+\.\d+", "#", capsys.readouterr().out).splitlines()
    assert lines[: len(lines) // 2] == lines[len(lines) // 2 :]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_map_that_diverges_is_left_to_scikit_learn():
    model = manifold.TSNE(perplexity=5, learning_rate=1e30, method="exact", max_iter=250)
    with falling_back("TSNE.fit", "diverges"):
        found = clone(model).fit_transform(X)
    np.testing.assert_array_equal(found, model.fit_transform(X))


@pytest.mark.parametrize(
    ("rows", "metric"),
    [
        (X, "euclidean"),
        (X.tolist(), "cosine"),
        (sparse.csr_array(X), "manhattan"),
        (cdist(X, X), "precomputed"),
    ],
)
def test_trustworthiness(rows, metric):
    expected = manifold.trustworthiness(rows, PLACES, n_neighbors=4, metric=metric)
    with natively("trustworthiness"):
        found = manifold.trustworthiness(rows, PLACES, n_neighbors=4, metric=metric)
    assert type(found) is type(expected)
    assert found == pytest.approx(expected, abs=1e-15)


def test_trustworthiness_falls_back():
    with falling_back("trustworthiness", "correlation"):
        manifold.trustworthiness(X, PLACES, metric="correlation")
    with falling_back("trustworthiness", "too many columns", force=False):
        manifold.trustworthiness(np.tile(X, 100), PLACES)
