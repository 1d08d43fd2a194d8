import numpy as np
import pytest
from sklearn import calibration as theirs

from brisklearn.calibration import calibration_curve

rng = np.random.default_rng(0)
CHANCES = rng.random(301) ** 2
Y = rng.random(301) < CHANCES
each_strategy = pytest.mark.parametrize("strategy", ["uniform", "quantile"])


@each_strategy
@pytest.mark.parametrize("n_bins", [1, 5, 10, 400])
@pytest.mark.parametrize("digits", [1, 15])
def test_the_curve_is_scikit_learns(strategy, n_bins, digits):
    data = np.where(Y, "late", "on time"), CHANCES.round(digits)
    settings = {"strategy": strategy, "n_bins": n_bins, "pos_label": "late"}
    expected = theirs.calibration_curve(*data, **settings)
    np.testing.assert_allclose(calibration_curve(*data, **settings), expected)


@each_strategy
@pytest.mark.parametrize("scale", [1, 2.0**-40])
def test_weights_count_as_repeated_rows(strategy, scale):
    counts = np.arange(len(Y)) % 4
    expected = calibration_curve(Y.repeat(counts), CHANCES.repeat(counts), strategy=strategy)
    actual = calibration_curve(Y, CHANCES, strategy=strategy, sample_weight=scale * counts)
    np.testing.assert_allclose(actual, expected)


def test_one_class_against_the_rest():
    rates, _ = calibration_curve(
        ["a", "b", "c", "b"], [0.1, 0.9, 0.2, 0.3], pos_label="b", n_bins=2
    )
    assert rates.tolist() == [1 / 3, 1]


@pytest.mark.parametrize(
    ("y", "chances", "settings", "message"),
    [
        ([0, 1], [0.5, 1.5], {}, r"outside \[0, 1\]"),
        ([0, 1], [0.5, np.nan], {}, "y_prob"),
        ([0, 1], np.eye(2), {}, "positive class's column"),
        (["a", "b"], [0, 1], {}, "pos_label"),
        ([0, 1, 2], [0, 1, 1], {}, "pos_label"),
        ([0, 1], [0, 1], {"n_bins": 0}, "n_bins"),
        ([0, 1], [0, 1], {"strategy": "equal"}, "strategy"),
    ],
)
def test_bad_input_is_named(y, chances, settings, message):
    with pytest.raises(ValueError, match=message):
        calibration_curve(y, chances, **settings)
