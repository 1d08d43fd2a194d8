"""PCA as scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn import decomposition

from brisklearn.decomposition import PCA
from brisklearn.export import to_sklearn
from export.twins import assert_alike, checked_twin

X = pd.DataFrame(np.random.default_rng(0).normal(3, size=(40, 4)), columns=list("abcd"))


@pytest.mark.parametrize("model", [PCA(), PCA(2, copy=False), PCA(0.7, svd_solver="arpack")])
def test_the_twin_maps_and_scores_alike(model):
    twin = checked_twin(model.set_output(transform="pandas").fit(X), X)
    positions = model.transform(X).to_numpy()
    assert_alike(twin.inverse_transform(positions), model.inverse_transform(positions))
    assert twin.fit(X).n_components_ == model.n_components_


def test_whitening_gives_zero_along_an_axis_without_variance():
    model = PCA(whiten=True).fit(X.assign(d=X.a + X.b))
    twin, positions = to_sklearn(model), model.transform(X)
    assert_alike(twin.transform(X), positions)
    assert_alike(twin.inverse_transform(positions), model.inverse_transform(positions))


def test_a_whitened_twin_scores_as_their_own_fit_does():
    """Whitening changes no density, but their ``get_covariance`` squares the variances for it."""
    rows = X * [5, 3, 1, 1]
    model, plain = PCA(whiten=True).fit(rows), decomposition.PCA(whiten=True).fit(rows)
    density = multivariate_normal(rows.mean(), rows.cov()).logpdf(rows)
    assert_alike(model.score_samples(rows), density)
    twin = to_sklearn(model)
    assert_alike(twin.score_samples(rows), plain.score_samples(rows))
    assert_alike(twin.set_params(whiten=False).score_samples(rows), density)


def test_whitening_of_tiny_units_is_refused():
    with pytest.raises(ValueError, match="scale the columns"):
        to_sklearn(PCA(whiten=True).fit(X * 1e-20))
