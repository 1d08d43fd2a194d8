import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import binomtest

from brisklearn import calibration, plot

rng = np.random.default_rng(0)
CHANCES = rng.random(200)
Y = rng.random(200) < CHANCES


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_reliability_diagrams_share_their_axes_and_one_diagonal():
    ax = plot.calibration_curve(Y, CHANCES, name="_raw")
    assert plot.calibration_curve(Y, CHANCES / 10, ax=ax) is ax
    rates, means = calibration.calibration_curve(Y, CHANCES, n_bins=10, strategy="quantile")
    np.testing.assert_array_equal(ax.lines[0].get_data(), [means, rates])
    first, _, last = (text.get_text() for text in ax.get_legend().get_texts())
    assert first.endswith(f"_raw (Brier {np.mean((CHANCES - Y) ** 2):.3f})")
    assert last == "Perfectly calibrated"


@pytest.mark.parametrize("weight", [None, 1e-9])
def test_each_bin_has_wilsons_interval(weight):
    ax = plot.calibration_curve(Y, CHANCES, n_bins=4, sample_weight=weight)
    for rate, bar in zip(ax.lines[0].get_ydata(), ax.collections[0].get_segments(), strict=True):
        expected = binomtest(round(50 * rate), 50).proportion_ci(method="wilson")
        np.testing.assert_allclose(bar[:, 1], expected)


def test_the_axes_fit_a_rare_event_and_hold_every_curve():
    rare = np.arange(200) % 50 == 0
    assert plot.calibration_curve(rare, CHANCES / 25, n_bins=2).get_xlim()[1] < 0.15
    ax = plot.calibration_curve(rare, CHANCES)
    assert plot.calibration_curve(rare, CHANCES / 25, n_bins=2, ax=ax).get_xlim()[1] > 1


def test_77_long_names_are_all_shown_apart_and_inside_the_figure():
    names = [f"{'a long way to say what happened ' * (code % 3)}{code}" for code in range(77)]
    true = np.arange(77).repeat(40)
    predicted = np.r_[5, true[1:]]
    ax = plot.confusion_matrix(true, predicted, display_labels=names)
    ax.figure.draw_without_rendering()
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        assert len({label.get_text() for label in labels}) == 77
        assert labels[0].get_fontsize() >= 8
        boxes = [label.get_window_extent() for label in labels]
        assert not any(one.overlaps(other) for one, other in itertools.pairwise(boxes))
        assert min(box.min.min() for box in boxes) >= 0
    right, wrong = ax.images
    assert (right.get_clim(), wrong.get_clim()) == ((0, 40), (0, 1))
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert (len(cells), cells[0, 0], cells[5, 0]) == (78, "39", "1")


def test_names_that_differ_only_in_the_middle_stay_whole():
    names = [f"{'x' * 25}{code:02}{'y' * 25}" for code in range(21)]
    ax = plot.confusion_matrix(names, names)
    assert [label.get_text() for label in ax.get_yticklabels()] == names
