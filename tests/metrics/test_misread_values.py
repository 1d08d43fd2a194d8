"""Indexes, column names, spellings and extreme numbers do not mislead a metric."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from brisklearn import metrics
from brisklearn.exceptions import DataWarning
from facilities import pl

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
INDEX = 100 + rng.permutation(40)
TRUE = pd.Series(rng.integers(2, size=40), INDEX)
GUESS = TRUE ^ (rng.random(40) < 0.2)
SCORE = 0.3 * TRUE + 0.7 * rng.random(40)
WEIGHTS = pd.Series(rng.random(40), INDEX)
CALLS = {
    "accuracy": (metrics.accuracy_score, GUESS),
    "f1": (metrics.f1_score, GUESS),
    "information": (metrics.mutual_info_score, GUESS),
    "roc_auc": (metrics.roc_auc_score, SCORE),
    "log_loss": (metrics.log_loss, SCORE),
    "r2": (metrics.r2_score, SCORE),
    "coverage": (
        lambda y, low, **w: metrics.interval_coverage(y, low - 0.5, low + 0.5, **w),
        SCORE,
    ),
    "interval": (
        lambda *data, **w: (
            metrics.confidence_interval(metrics.r2_score, *data, n_resamples=20, **w).lower
        ),
        SCORE,
    ),
}


@pytest.mark.parametrize(("metric", "said"), CALLS.values(), ids=CALLS)
def test_the_same_index_in_another_order_is_matched(metric, said):
    expected = metric(TRUE.to_numpy(), said.to_numpy(), sample_weight=WEIGHTS.to_numpy())
    assert metric(TRUE, said.sort_index(), sample_weight=WEIGHTS[::-1]) == expected
    # As in y_test beside pd.Series(model.predict(X_test)).
    assert metric(TRUE, said.reset_index(drop=True), sample_weight=WEIGHTS) == expected


@pytest.mark.parametrize(
    ("first", "second"), [([5, 6, 7], [6, 7, 8]), ([2, 0, 1], [0, 1, 2]), ([4, 4, 5], [5, 4, 4])]
)
def test_indexes_that_leave_a_doubt_are_pointed_out(first, second):
    true, predicted = pd.Series([1, 2, 3], first), pd.Series([1, 2, 3], second)
    with pytest.warns(DataWarning, match=r"index.*matched by position.*y_pred.to_numpy"):
        assert metrics.accuracy_score(true, predicted) == 1
    assert metrics.accuracy_score(true, predicted.to_numpy()) == 1


def test_the_advice_on_a_shuffled_index_works_from_either_side():
    plain = pd.Series([1, 2, 3])
    with pytest.warns(DataWarning, match=r"y_pred.sort_index\(\)"):
        metrics.accuracy_score(plain, plain[::-1])
    assert metrics.accuracy_score(plain, plain[::-1].sort_index()) == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(frame):
    true = frame({"a": [1, 0, 1], "b": [0, 1, 1]})
    assert metrics.mean_absolute_error(true, true[["b", "a"]]) == 0
    assert metrics.accuracy_score(true, true[["b", "a"]]) == 1
    chances = frame({"yes": [0.75, 0.25], "no": [0.25, 0.75]})
    assert metrics.log_loss(["yes", "no"], chances) == pytest.approx(-np.log(0.75))


@pytest.mark.parametrize("predicted", [["Yes", "no", "no"], ["yes", "no ", "no"]])
def test_labels_that_differ_in_case_or_spaces_are_pointed_out(predicted):
    with pytest.warns(DataWarning, match="differ only in case or spaces"):
        metrics.accuracy_score(["yes", "no", "no"], predicted)


def test_a_misspelt_positive_is_pointed_out_and_an_alphabet_is_not():
    with pytest.warns(DataWarning, match="'Yes', 'yes' differ only"):
        metrics.roc_curve(["yes", "no", "Yes"], [3, 1, 2], pos_label="yes")
    assert metrics.accuracy_score(list("abcdefABCDEF"), list("abcdefABCDEF")) == 1


def test_large_integer_labels_stay_apart():
    true = 2**60 + np.array([0, 1, 2])
    predicted = (2**60 + np.array([0, 1, 3])).astype(np.uint64)
    assert metrics.confusion_matrix(true, predicted).diagonal().tolist() == [1, 1, 0, 0]
    assert metrics.accuracy_score(true, predicted) == 2 / 3
    with pytest.warns(DataWarning, match=r"beyond 2\*\*53"):
        assert metrics.accuracy_score(true, true.astype(float)) == 1 / 3
    assert metrics.mean_absolute_error([2**70 + 3, 1], [2**70, 1]) == 1.5
    assert metrics.threshold_for([0, 1, 1], true, false_alarm_rate=0) == 2**60 + 1


def exactly(true, predicted, weights):
    true, predicted, weights = (
        np.array([Fraction(value) for value in each.tolist()])
        for each in (true, predicted, weights)
    )
    shares, errors = weights / weights.sum(), true - predicted
    spread = (shares * (true - (shares * true).sum()) ** 2).sum()
    return {
        metrics.mean_absolute_error: (shares * abs(errors)).sum(),
        metrics.mean_pinball_loss: (shares * abs(errors)).sum() / 2,
        metrics.mean_squared_error: (shares * errors**2).sum(),
        metrics.mean_absolute_percentage_error: (shares * abs(errors / true)).sum(),
        metrics.r2_score: 1 - (shares * errors**2).sum() / spread,
    }


@pytest.mark.parametrize("scale", [1, 1e300, 1e-310])
@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        ([1.7e308, -1.7e308, 1e308, 1], [-1.7e308, -1.7e308, 0, 1]),
        ([2e154, 1, 2, 3], [0, 1, 2, 3]),
        (2**62 + np.array([1, 2, 5, 900]), 2**62 + np.array([2, 2, 1, 901], np.uint64)),
        (-(2**62) + np.array([1, 2, 5, 900]), [-(2.0**62)] * 4),
    ],
)
def test_errors_of_the_largest_numbers_are_exact(true, predicted, scale):
    data, weights = (np.array(true), np.array(predicted)), scale * np.array([1.0, 2, 1, 1])
    for metric, expected in exactly(*data, weights).items():
        if expected < 1.79e308:
            found = metric(*data, sample_weight=weights)
            assert found == pytest.approx(float(expected), rel=1e-12, abs=0), metric.__name__


def test_the_median_and_the_root_of_the_largest_errors():
    true, predicted = [1.6e308, 1.6e308], [0, 0]
    for metric in (metrics.median_absolute_error, metrics.root_mean_squared_error):
        assert metric(true, predicted) == pytest.approx(1.6e308)
    assert metrics.interval_coverage([2**60 + 1], [2**60], [2**60]) == 0


def test_a_row_without_weight_cannot_spoil_a_score():
    assert metrics.mean_squared_error([1e300, 1], [0, 3], sample_weight=[0, 1]) == 4


def test_integer_weights_are_added_exactly_in_a_confusion_matrix():
    true = pd.Series([0, 0, 1, 1], index=list("abcd"))
    weights = pd.Series([7, 2**62 + 3, 1, 2**53], index=list("dcba"))
    matrix = metrics.confusion_matrix(true, [0, 0, 1, 0], sample_weight=weights)
    assert matrix.tolist() == [[2**53 + 1, 0], [7, 2**62 + 3]]
    beyond = metrics.confusion_matrix([0, 0], [0, 0], sample_weight=[2**62, 2**62])
    assert beyond.tolist() == [[2.0**63]]


def test_predictions_for_other_rows_than_a_default_index_are_pointed_out():
    with pytest.warns(DataWarning, match="different indexes"):
        metrics.r2_score(pd.Series([1, 2, 4]), pd.Series([2, 4, 8], index=[1, 2, 3]))
