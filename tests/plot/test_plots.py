import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import is_math_text
from matplotlib.text import Text
from sklearn import metrics as theirs
from sklearn.dummy import DummyClassifier

from brisklearn import plot
from brisklearn.exceptions import DataWarning
from brisklearn.linear_model import LinearRegression, LogisticRegression
from brisklearn.model_selection import compare
from facilities import pl

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 2))
SCORES = X[:, 0] + rng.normal(size=80)
WORDS = np.where(X[:, 0] > 0.5, "ill", "well")
FOLDS = rng.random((3, 4))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_roc_curves_share_their_axes_and_one_chance_line():
    ax = plot.roc_curve(WORDS, SCORES, pos_label="ill", name="first")
    assert plot.roc_curve(WORDS, -SCORES, pos_label="ill", ax=ax) is ax
    fpr, tpr, _ = theirs.roc_curve(WORDS, SCORES, pos_label="ill")
    np.testing.assert_allclose(ax.lines[0].get_data(), [fpr, tpr])
    area = theirs.auc(fpr, tpr)
    assert legend_of(ax) == [f"first (AUC {area:.3f})", f"AUC {1 - area:.3f}", "Chance"]


def test_the_area_under_the_drawn_steps_is_the_average_precision():
    weights = rng.random(80)
    ax = plot.precision_recall_curve(WORDS, SCORES, pos_label="ill", sample_weight=weights)
    curve, chance = ax.lines
    recall, precision = curve.get_path().vertices.T
    area = theirs.average_precision_score(WORDS, SCORES, pos_label="ill", sample_weight=weights)
    assert -np.trapezoid(precision, recall) == pytest.approx(area)
    assert chance.get_ydata()[0] == pytest.approx(weights[WORDS == "ill"].sum() / weights.sum())


def test_confusion_matrix_has_true_labels_down_the_side():
    ax = plot.confusion_matrix(["a", "a", "b"], ["b", "b", "b"], labels=["b", "a"])
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (1, 0): "0", (0, 1): "2", (1, 1): "0"}
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    assert ax.get_ylabel() == "True label"


def test_a_large_confusion_matrix_stays_light():
    ax = plot.confusion_matrix(range(300), range(300))
    assert not ax.texts
    assert len(ax.get_xticks()) <= 30


def test_learning_curve_draws_means_and_leaves_gaps():
    failed = np.where([[False], [True], [False]], np.nan, FOLDS)
    with pytest.warns(DataWarning, match="test_scores has failed folds"):
        ax = plot.learning_curve([10, 20, 40], FOLDS, failed)
    np.testing.assert_allclose(ax.lines[0].get_data(), [[10, 20, 40], FOLDS.mean(axis=1)])
    np.testing.assert_allclose(ax.lines[1].get_ydata(), failed.mean(axis=1))


@pytest.mark.parametrize(
    ("values", "scale", "order"),
    [
        ([0.01, 1, 100], "log", [0, 1, 2]),
        ([50, 1, 100], "linear", [1, 0, 2]),
        ([8, 2, None], "linear", [0, 1, 2]),
        ([(8,), (8, 8), (4, 2, 1)], "linear", [0, 1, 2]),
    ],
)
def test_validation_curve_chooses_its_axis(values, scale, order):
    ax = plot.validation_curve(values, FOLDS, FOLDS)
    assert ax.get_xscale() == scale
    np.testing.assert_allclose(ax.lines[1].get_ydata(), FOLDS.mean(axis=1)[order])


@pytest.mark.parametrize("paired", [False, True])
def test_comparison_draws_the_error_bars_of_the_result(paired):
    models = {"$1 $2": DummyClassifier(), "linear": LogisticRegression()}
    result = compare(models, X, WORDS, n_jobs=1)
    ax = plot.comparison(result, paired=paired)
    expected = [result.differences["$1 $2", "linear"]] if paired else result.scores.values()
    bars = [[(each.lower, row), (each.upper, row)] for row, each in enumerate(expected)]
    np.testing.assert_allclose(ax.collections[0].get_segments(), bars)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["linear", r"\$1 \$2"][paired:]


def is_inside_its_figure(ax):
    ax.figure.draw_without_rendering()
    whole, page = ax.get_tightbbox(), ax.figure.bbox.padded(1)
    return page.contains(*whole.p0) and page.contains(*whole.p1) and ax.bbox.width > 200


@pytest.mark.filterwarnings("error")
def test_long_names_are_drawn_whole():
    long = "a name that goes on for much longer than anyone would have thought likely"
    result = compare({long: LogisticRegression(), long[::-1]: DummyClassifier()}, X, WORDS)
    assert is_inside_its_figure(plot.comparison(result, paired=True))
    assert is_inside_its_figure(plot.confusion_matrix([long, "b"], [long, "b"]))


def test_a_weighted_confusion_matrix_says_that_it_holds_weights():
    assert plot.confusion_matrix(WORDS, WORDS).get_title() == ""
    assert "weight" in plot.confusion_matrix(WORDS, WORDS, sample_weight=[2] * 80).get_title()


def test_a_curves_band_stays_within_the_scores():
    ax = plot.learning_curve([10, 20], [[1, 1, 1, 0.2]] * 2, [[1, 1, 1, 0]] * 2)
    assert [band.get_paths()[0].vertices[:, 1].max() for band in ax.collections] == [1, 1]


def test_scatter_colours_match_the_legend():
    ax = plot.scatter(X, WORDS, centers=[[0, 1]])
    points, centers = ax.collections
    colours = {line.get_label(): line.get_color() for line in ax.get_legend().legend_handles}
    np.testing.assert_array_equal(points.get_offsets(), X)
    np.testing.assert_array_equal(points.get_facecolors(), [colours[word] for word in WORDS])
    assert not np.array_equal(colours["ill"], colours["well"])
    assert centers.get_offsets().tolist() == [[0, 1]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "table",
    [
        np.asarray,
        pd.DataFrame,
        lambda values: pd.DataFrame(values, columns=["a", "b"]),
        lambda values: pl.DataFrame(values, schema=["a", "b"]),
    ],
)
def test_regions_have_the_colour_of_the_predicted_class(table):
    data = table(X * [1, 1e-9])
    model = LogisticRegression(C=1e4).fit(data, WORDS)
    ax = plot.decision_boundary(model, data, WORDS, grid_resolution=100)
    left, right, bottom, top = ax.images[0].get_extent()
    assert top - bottom < 1e-8
    pixels = ax.images[0].get_array()[0]
    boundary = -model.intercept_[0] / model.coef_[0, 0]
    colours = [line.get_color()[:3] for line in ax.get_legend().legend_handles]
    centres = left + (np.arange(100) + 0.5) * (right - left) / 100
    expected = np.where((centres > boundary)[:, None], *colours)
    np.testing.assert_allclose(pixels, 1 - 0.3 * (1 - expected))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_contours_follow_the_probabilities(n_classes):
    y = np.digitize(SCORES, [-0.5, 0.5][: n_classes - 1])
    model = LogisticRegression().fit(X, y)
    ax = plot.decision_boundary(model, X, y, response_method="predict_proba", grid_resolution=60)
    lines = next(item for item in ax.collections if getattr(item, "filled", None) is False)
    probabilities = model.predict_proba(np.concatenate(lines.allsegs[0]))
    np.testing.assert_allclose(probabilities.max(axis=1), 0.5, atol=0.02)


def test_users_text_stays_text():
    odd = r"_$\oops{$"
    labels = np.where(WORDS == "ill", odd, "$5 to $9")
    frame = pd.DataFrame(X, columns=[odd, "b"])
    figure, axes = plt.subplots(1, 6)
    model = LogisticRegression().fit(frame, labels)
    drawn = [
        plot.roc_curve(labels, SCORES, pos_label=odd, name=odd, ax=axes[0]),
        plot.precision_recall_curve(labels, SCORES, pos_label=odd, name=odd, ax=axes[1]),
        plot.confusion_matrix(labels, labels, ax=axes[2]),
        plot.scatter(frame, labels, ax=axes[3]),
        plot.decision_boundary(model, frame, response_method="predict_proba", ax=axes[4]),
        plot.validation_curve(
            [odd, 1, 2], FOLDS, FOLDS, param_name=odd, score_name=odd, ax=axes[5]
        ),
    ]
    assert drawn == list(axes)
    figure.canvas.draw()
    for ax in figure.axes:
        texts = [text.get_text() for text in ax.findobj(Text)]
        assert any("oops" in text for text in texts)
        assert not any(is_math_text(text) for text in texts)


@pytest.mark.filterwarnings("ignore:Only one class")
@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.roc_curve([1, 1], [0, 1]), "Only one class"),
        (lambda: plot.precision_recall_curve([0, 0], [0, 1]), "Only one class"),
        (lambda: plot.confusion_matrix([0, 1], [0, 1], display_labels=["a"]), "1 names for 2"),
        (lambda: plot.scatter(np.eye(3)), "2 columns"),
        (lambda: plot.scatter(X, [0, 1]), "labels has 2 rows"),
        (lambda: plot.scatter(X, ax=[1, 2]), "one matplotlib Axes"),
        (lambda: plot.learning_curve([1, 2], FOLDS, FOLDS), "each of the 2 points"),
        (lambda: plot.decision_boundary(LinearRegression(), X), "classifier or clusterer"),
        (lambda: plot.decision_boundary(LogisticRegression(), X), "not fitted"),
        (
            lambda: plot.decision_boundary(LogisticRegression().fit(X, WORDS), X, SCORES > 0),
            "types",
        ),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(draw, message):
    with pytest.raises((ValueError, TypeError), match=message):
        draw()
    assert not plt.get_fignums()


def test_without_matplotlib_the_import_works_and_drawing_names_the_extra():
    script = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "from brisklearn import plot\n"
        "plot.scatter([[0, 1]])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: Plots need matplotlib, of the extra [plot]" in result.stderr
