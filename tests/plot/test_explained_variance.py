import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from brisklearn import plot
from brisklearn.decomposition import PCA
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler

# Variances in the ratio 6 : 3 : 1.
X = np.vstack([np.eye(3), -np.eye(3)]) * np.sqrt([6, 3, 1])


@pytest.mark.parametrize(("count", "note"), [(3, "80% takes 2"), (1, "80% takes over 1")])
def test_it_draws_the_shares_and_their_total(count, note):
    ax = plot.explained_variance(PCA(count).fit(X), share=0.8)
    assert_allclose(ax.lines[0].get_xydata(), [[1, 0.6], [2, 0.9], [3, 1]][:count])
    assert_allclose(ax.patches[0].get_data().values, [0.6, 0.3, 0.1][:count])
    assert ax.get_legend().get_texts()[-1].get_text() == note
    plt.close(ax.figure)


def test_it_takes_a_pipeline_that_ends_in_a_pca():
    ax = plot.explained_variance(make_pipeline(StandardScaler(), PCA()).fit(X))
    assert_allclose(ax.patches[0].get_data().values, [1 / 3] * 3)
    plt.close(ax.figure)


@pytest.mark.parametrize(
    ("model", "share", "message"),
    [(PCA(), None, "not fitted"), (X, None, "fitted PCA"), (PCA().fit(X), 90, "share must")],
)
def test_refusals_leave_no_figure(model, share, message):
    before = plt.get_fignums()
    with pytest.raises((TypeError, ValueError), match=message):
        plot.explained_variance(model, share=share)
    assert plt.get_fignums() == before
