import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import is_math_text
from scipy.cluster import hierarchy
from sklearn import cluster as theirs

from brisklearn import plot
from brisklearn.cluster import AgglomerativeClustering, KMeans
from brisklearn.exceptions import NotFittedError
from linkage_oracle import blobs


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def leaves(ax):
    return [
        label.get_text()
        for _, label in sorted(zip(ax.get_yticks(), ax.get_yticklabels(), strict=True))
    ]


def heights(ax):
    return np.unique([branch[-1, 0] for branch in ax.collections[0].get_segments()])


@pytest.mark.parametrize(
    "model",
    [AgglomerativeClustering(3), theirs.AgglomerativeClustering(3, compute_distances=True)],
    ids=["ours", "theirs"],
)
def test_leaves_and_heights_are_scipys(model):
    X = blobs(20, 3)
    table, ax = hierarchy.ward(X), plot.dendrogram(model.fit(X))
    assert leaves(ax) == [f"row {row}" for row in hierarchy.leaves_list(table)]
    np.testing.assert_allclose(heights(ax), table[:, 2])
    assert table[-3, 2] < ax.lines[0].get_xdata()[0] < table[-2, 2]

    keys = [line.get_color() for line in ax.get_legend().legend_handles]
    row_at = dict(enumerate(hierarchy.leaves_list(table)))
    branches = ax.collections[0]
    for branch, colour in zip(branches.get_segments(), branches.get_colors(), strict=True):
        if branch[0, 0] == 0:
            np.testing.assert_array_equal(colour, keys[model.labels_[row_at[branch[0, 1]]]])


def test_many_rows_are_summed_up():
    ax = plot.dendrogram(AgglomerativeClustering(5).fit(blobs(3000, 2)))
    assert len(leaves(ax)) == 30
    assert sum(int(text.split()[0].replace(",", "")) for text in leaves(ax)) == 3000


def test_a_chain_needs_no_recursion():
    model = AgglomerativeClustering(linkage="single").fit(np.arange(3000.0)[:, None] ** 2)
    assert leaves(plot.dendrogram(model, max_leaves=3)) == ["2,998 rows", "row 2998", "row 2999"]
    assert len(heights(plot.dendrogram(model, max_leaves=3000))) == 2999


def test_without_distances_merges_are_in_order():
    ax = plot.dendrogram(theirs.AgglomerativeClustering().fit(blobs(6, 2)))
    assert heights(ax).tolist() == [1, 2, 3, 4, 5]
    assert "compute_distances=True" in ax.get_xlabel()


def test_names_stay_text():
    names = pd.Series(["$1 to $5", r"$\broken{$", "two\nlines"], index=[7, 8, 9])
    model = AgglomerativeClustering().fit([[0], [1], [5]])
    ax = plot.dendrogram(model, names=names)
    ax.figure.canvas.draw()
    assert not any(map(is_math_text, leaves(ax)))
    short = leaves(plot.dendrogram(model, names=names, max_leaves=2))
    assert short == ["two lines", r"\$1 to \$5 and 1 more"]


def test_bad_input_leaves_no_figure():
    X = blobs(9, 2)
    with pytest.raises(NotFittedError):
        plot.dendrogram(AgglomerativeClustering())
    with pytest.raises(TypeError, match="got KMeans"):
        plot.dendrogram(KMeans(2).fit(X))
    model = AgglomerativeClustering().fit(X)
    with pytest.raises(ValueError, match="each of the 9 rows"):
        plot.dendrogram(model, names=["a"])
    model.children_ = model.children_[::-1]
    with pytest.raises(ValueError, match="not a tree"):
        plot.dendrogram(model)
    model.set_params(connectivity=np.eye(9, k=1), compute_full_tree=False).fit(X)
    with pytest.raises(ValueError, match="compute_full_tree=True"):
        plot.dendrogram(model)
    assert not plt.get_fignums()
