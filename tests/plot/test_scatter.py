import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import is_math_text
from matplotlib.text import Text

from brisklearn import plot
from facilities import pl

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 2))
CROWD = rng.normal(size=(20_000, 2))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def pixels_of(ax):
    ax.figure.canvas.draw()
    return np.array(ax.figure.canvas.buffer_rgba())[::-1, :, :3].astype(int)


def patches_at(ax, points):
    pixels = pixels_of(ax)
    centres = ax.transData.transform(points).astype(int)
    return [pixels[y - 4 : y + 5, x - 4 : x + 5].reshape(-1, 3) for x, y in centres]


def grid_of_clusters(side):
    labels = np.arange(side * side * 10) // 10
    centres = np.column_stack([labels % side, labels // side])
    return centres + np.random.default_rng(0).normal(0, 0.05, centres.shape), labels


@pytest.mark.parametrize("others", [[1], [0, 1, 2]], ids=str)
def test_a_few_odd_rows_can_be_seen_in_a_crowd(others):
    labels = np.resize(others, len(CROWD))
    labels[:4] = -1
    ax = plot.scatter(CROWD, labels)
    assert legend_of(ax) == ["-1", *map(str, others)]
    for patch in patches_at(ax, CROWD[:4]):
        assert (patch.max(axis=1) < 60).sum() >= 10
    assert ax.get_legend().get_window_extent().x0 >= ax.get_window_extent().x1


def test_no_cluster_is_grey_beside_noise():
    ax = plot.scatter(X, np.arange(80) % 17 - 1)
    colours = np.unique(ax.collections[1].get_facecolors()[:, :3], axis=0)
    assert len(colours) == 16
    assert np.ptp(colours, axis=1).min() > 0.1


@pytest.mark.parametrize("classes", [[-1, 1], [-2, -1, 0], ["-1", "0"]], ids=str)
def test_minus_one_can_be_an_ordinary_class(classes):
    ax = plot.scatter(X, np.resize(classes, 80))
    assert legend_of(ax) == list(map(str, classes))
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), X)


def test_a_common_minus_one_is_drawn_like_any_class():
    labels = np.where(np.arange(80) < 78, -1, 1)
    (points,), (renamed,) = (plot.scatter(X, each).collections for each in (labels, labels + 1))
    np.testing.assert_array_equal(points.get_facecolors(), renamed.get_facecolors())


@pytest.mark.parametrize("classes", [[-1, 1, 1, 1], [-1, 0, 1]], ids=str)
def test_crosses_claim_no_meaning_and_leave_other_classes_their_colours(classes):
    labels = np.resize(classes, 80)
    ax, (renamed,) = plot.scatter(X, labels), plot.scatter(X, labels + 1).collections
    assert legend_of(ax) == list(map(str, np.unique(classes)))
    crosses, points = ax.collections
    np.testing.assert_array_equal(crosses.get_offsets(), X[labels < 0])
    np.testing.assert_array_equal(points.get_facecolors(), renamed.get_facecolors()[labels >= 0])


def test_a_short_legend_does_not_hide_a_class():
    ax = plot.scatter(np.vstack([X, [[9, 9]]]), np.arange(81) == 80)
    ax.figure.canvas.draw()
    assert not ax.get_legend().get_window_extent().contains(*ax.transData.transform([9, 9]))


def test_all_rows_may_be_noise():
    ax = plot.scatter(X, np.full(80, -1))
    assert legend_of(ax) == ["-1"]
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), X)


def test_many_clusters_are_named_and_differ_from_their_neighbours():
    points, labels = grid_of_clusters(7)
    ax = plot.scatter(points, labels)
    assert ax.get_legend() is None
    named = {int(text.get_text()): np.round(text.get_position()).tolist() for text in ax.texts}
    assert named == {label: [label % 7, label // 7] for label in range(49)}
    colours = ax.collections[0].get_facecolors()[::10].reshape(7, 7, 4)
    assert all(np.diff(colours, axis=axis).any(axis=2).all() for axis in (0, 1))


def test_names_do_not_overlap():
    points, labels = grid_of_clusters(36)
    ax = plot.scatter(points, np.char.add("segment ", labels.astype(str)))
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) > 3
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_many_classes_that_mingle_keep_colours_of_their_own():
    ax = plot.scatter(CROWD[:900], np.arange(900) % 30)
    assert not ax.texts
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 30


@pytest.mark.parametrize("ages", [pd.Series(range(80), name="age"), pl.Series("age", range(80))])
def test_values_get_a_colour_bar_with_their_name(ages):
    ax = plot.scatter(X, values=ages)
    (points,) = ax.collections
    assert points.get_array().tolist() == list(range(80))
    assert points.get_clim() == (0, 79)
    assert points.colorbar.ax.get_ylabel() == "age"


def test_labels_with_fractions_are_values():
    (points,) = plot.scatter(X, X[:, 0]).collections
    np.testing.assert_array_equal(points.get_array(), X[:, 0])
    assert points.colorbar is not None


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA], ids=str)
def test_missing_values_are_drawn(gap):
    ax = plot.scatter(X, values=[gap, *range(79)])
    crosses, points = ax.collections
    np.testing.assert_array_equal(crosses.get_offsets(), X[:1])
    np.testing.assert_array_equal(points.get_offsets(), X[1:])
    assert legend_of(points.colorbar.ax) == ["missing"]
    assert legend_of(plot.scatter(X, values=[gap] * 80)) == ["missing"]


def test_extreme_values_stand_out_and_leave_the_others_their_colours():
    values = CROWD[:, 0].copy()
    values[:3] = 1e9, 50, 60
    ax = plot.scatter(CROWD, values=values)
    points, extremes = ax.collections
    assert 2 < points.get_clim()[1] < 3
    assert points.colorbar.extend == "max"
    np.testing.assert_array_equal(extremes.get_offsets()[:3], CROWD[:3])
    for patch in patches_at(ax, CROWD[:3]):
        assert (np.abs(patch - [253, 231, 36]).max(axis=1) < 10).sum() >= 20


@pytest.mark.parametrize("values", [np.full(80, 3), np.arange(80) == 5, 1.7e9 + np.arange(80)])
def test_flat_and_offset_values_are_drawn(values):
    ax = plot.scatter(X, values=values)
    ax.figure.canvas.draw()
    colours = ax.collections[0].get_facecolors()
    assert len(np.unique(colours, axis=0)) == len(np.unique(values))


def test_users_text_stays_text():
    odd = r"_$\oops{$"
    points, labels = grid_of_clusters(5)
    by_name = plot.scatter(points, np.char.add(odd, labels.astype(str)))
    by_value = plot.scatter(X, values=pd.Series(X[:, 0], name=odd))
    for figure in (by_name.figure, by_value.figure):
        figure.canvas.draw()
        texts = [text.get_text() for text in figure.findobj(Text)]
        assert any("oops" in text for text in texts)
        assert not any(map(is_math_text, texts))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": [1, 2]}, "values has 2 rows"),
        ({"values": ["a"] * 80}, "Pass classes as labels"),
        ({"values": np.full(80, np.inf)}, "infinity"),
        ({"values": X[:, 0], "labels": X[:, 0] > 0}, "not both"),
    ],
)
def test_bad_values_are_refused_and_leave_no_figure(options, message):
    with pytest.raises(ValueError, match=message):
        plot.scatter(X, **options)
    assert not plt.get_fignums()
