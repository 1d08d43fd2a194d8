import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from brisklearn import metrics
from brisklearn.exceptions import DataWarning, UndefinedMetricWarning
from facilities import pl

ON_LABELS = [
    metrics.accuracy_score,
    metrics.balanced_accuracy_score,
    metrics.classification_report,
    metrics.confusion_matrix,
    metrics.matthews_corrcoef,
    metrics.precision_recall_fscore_support,
]
ON_SCORES = [
    metrics.average_precision_score,
    metrics.brier_score_loss,
    metrics.interpolated_pr_auc_score,
    metrics.log_loss,
    metrics.precision_recall_curve,
    metrics.roc_auc_score,
    metrics.roc_curve,
]
OTHERS = [
    metrics.adjusted_rand_score,
    metrics.f1_score,
    metrics.mean_pinball_loss,
    metrics.mean_squared_error,
    metrics.median_absolute_error,
    metrics.mutual_info_score,
    metrics.r2_score,
    metrics.specificity_score,
]


@pytest.mark.parametrize("metric", ON_LABELS + ON_SCORES + OTHERS)
def test_lengths_gaps_and_emptiness_are_named(metric):
    with pytest.raises(ValueError, match="has 2 rows, not 3"):
        metric([0, 1, 1], [0, 1])
    with pytest.raises(ValueError, match=r"(_pred|y_score|y_proba) contains NaN.*row 1"):
        metric([0, 1, 1], [0, np.nan, 1])
    with pytest.raises(ValueError, match=r"_true contains NaN.*row 2"):
        metric([0, 1, None], [0, 1, 1])
    with pytest.raises(ValueError, match="empty"):
        metric([], [])


@pytest.mark.parametrize("metric", ON_LABELS)
def test_labels_that_never_match(metric):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        metric(["yes.", "no."], ["yes", "no"])
    assert issubclass(caught[0].category, DataWarning)
    assert "y_true holds 'no.', 'yes.'; y_pred holds 'no', 'yes'" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_binary_scores_also_warn_of_labels_that_never_match():
    with pytest.warns(DataWarning, match="'yes.'"), pytest.raises(ValueError, match="multiclass"):
        metrics.f1_score(["yes.", "no."], ["yes", "no"], pos_label="yes")


@pytest.mark.filterwarnings("error")
def test_one_wrong_row_is_no_mismatch_unless_it_is_one_of_spelling():
    assert metrics.accuracy_score(["yes"], ["no"]) == 0
    with pytest.warns(DataWarning):
        metrics.accuracy_score(["yes."], ["yes"])


@pytest.mark.parametrize("metric", ON_SCORES)
def test_one_class_is_named(metric):
    if metric is metrics.log_loss:
        with pytest.raises(ValueError, match=r"only one class.*labels="):
            metric([0, 0], [0.2, 0.4])
    elif metric is metrics.brier_score_loss:
        assert metric([0, 0], [0.2, 0.4]) == pytest.approx(0.1)
    else:
        with pytest.warns(UndefinedMetricWarning, match="Only one class is present"):
            metric([0, 0], [0.2, 0.4])


THIRDS = np.full((3, 3), 1 / 3)


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "message"),
    [
        ("accuracy_score", ([0, 1], ["0", "1"]), {}, "different types"),
        ("accuracy_score", ([0, 1], [0.2, 0.9]), {}, "apply a threshold"),
        ("accuracy_score", ([0, 1], np.eye(2)), {}, "both be multi-label"),
        ("accuracy_score", ([[0, 2]], [[0, 2]]), {}, "multi-output"),
        ("accuracy_score", ([0, 1], [0, 1]), {"sample_weight": [1, -1]}, "negative"),
        ("confusion_matrix", (np.eye(2), np.eye(2)), {}, "multi-label"),
        ("confusion_matrix", ([0, 1], [0, 1]), {"labels": [5]}, "None of labels"),
        ("confusion_matrix", ([0, 1], [0, 1]), {"labels": [1, 1]}, "repeat"),
        ("confusion_matrix", (range(30_000), range(30_000)), {}, "limited to 20,000"),
        ("f1_score", (["a", "b"], ["a", "b"]), {}, "pos_label=1 .* 'a', 'b'"),
        ("f1_score", (["a"], ["a"]), {}, "pos_label=1"),
        ("f1_score", ([0, 1, 2], [0, 1, 2]), {}, "Set average"),
        ("f1_score", ([0, 1], [0, 1]), {"average": "samples"}, "needs multi-label"),
        ("f1_score", ([0, 1], [0, 1]), {"average": None, "labels": ["0"]}, "labels lists"),
        ("f1_score", ([0, 1], [0, 1]), {"zero_division": 2}, "zero_division"),
        ("classification_report", ([0, 1], [0, 1]), {"target_names": ["a"]}, "1 names for 2"),
        ("classification_report", (["accuracy"], ["accuracy"]), {"output_dict": True}, "same name"),
        ("roc_curve", (["a", "b"], [0, 1]), {}, "Name it with pos_label"),
        ("roc_curve", ([0, 1], [0, np.inf]), {}, "infinity"),
        ("roc_auc_score", ([0, 1], ["a", "b"]), {}, "predict_proba"),
        ("roc_auc_score", ([0, 1], np.eye(2)), {}, r"\[:, 1\]"),
        ("roc_auc_score", ([0, 1, 2], [0, 1, 2]), {}, "a column for each"),
        ("roc_auc_score", ([0, 1, 2], THIRDS), {}, "set multi_class"),
        ("roc_auc_score", ([0, 1, 2], THIRDS * 2), {"multi_class": "ovr"}, "sum to 1"),
        ("roc_auc_score", ([0, 1, 1], THIRDS), {"multi_class": "ovr"}, "labels=model.classes_"),
        ("roc_auc_score", ([0, 1, 2], THIRDS), {"multi_class": "ovo", "sample_weight": 1}, "ovr"),
        ("log_loss", ([0, 1], [0.5, 1.5]), {}, "must hold probabilities"),
        ("log_loss", ([0, 7], [0.5, 0.5]), {"labels": [0, 1]}, "holds 7"),
        ("threshold_for", ([0, 1], [0, 1]), {}, "State a limit"),
        ("threshold_for", ([1, 1], [0, 1]), {"precision": 0.5}, "Only one class"),
        ("threshold_for", ([1, 0], [0, 1]), {"precision": 0.9}, "the best is 0.5"),
        ("auc", ([0, 2, 1], [0, 1, 1]), {}, "neither increasing"),
        ("r2_score", ([0, 1], np.eye(2)), {}, "1 output"),
        ("interval_coverage", ([0, 1], [0, 2], [1, 1]), {}, "above upper.*row 1"),
        ("interval_coverage", ([0, 1], [0, np.nan], [1, 1]), {}, "lower contains NaN"),
        ("interval_coverage", ([0, 1], [0, 0], [1]), {}, "upper has 1 rows, not 2"),
    ],
)
def test_bad_input_names_its_cause(name, args, kwargs, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(*args, **kwargs)


def test_a_zero_denominator_names_the_label():
    with pytest.warns(UndefinedMetricWarning, match="Precision.*'b'.*no predicted"):
        metrics.precision_score(["a", "b"], ["a", "a"], average="macro")


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        pd.Series,
        pl.Series,
        pa.array,
        lambda values: pd.Series(values, index=[3, 1, 0, 2]).convert_dtypes(),
        lambda values: pd.Series(values, dtype="category"),
        lambda values: pd.DataFrame({"y": values}),
        lambda values: pl.DataFrame({"y": values}),
        lambda values: np.repeat(values, 2)[::2],
    ],
)
@pytest.mark.filterwarnings("error")
def test_containers_give_the_same_results(container):
    true, predicted = ["b", "a", "b", "a"], ["b", "a", "a", "a"]
    scores = container([0.9, 0.25, 0.5, 0.75])
    assert metrics.recall_score(container(true), predicted, pos_label="b") == 0.5
    assert metrics.accuracy_score(true, container(predicted)) == 0.75
    assert metrics.accuracy_score(container([True, False, True, True]), [1.0, 0, 1, 0]) == 0.75
    assert metrics.roc_auc_score(container(true), scores) == 0.75
    assert metrics.mean_absolute_error(scores, [0.9, 0.25, 0.5, 1.75]) == 0.25


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint64, bool, np.float32])
def test_narrow_labels_do_not_wrap_around(dtype):
    ends = (0, 1) if dtype is bool else (-128, 127) if dtype is np.int8 else (0, 255)
    labels = np.tile(np.array(ends, dtype), 600)
    assert metrics.confusion_matrix(labels, labels[::-1]).tolist() == [[0, 600], [600, 0]]
    assert metrics.mean_absolute_error(labels, labels[::-1]) == ends[1] - ends[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_roc_auc_orders_every_float(dtype):
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, 1, 1 + limits.eps, 2, limits.max], dtype)
    rng = np.random.default_rng(0)
    scores, true = rng.choice(np.append(sizes, -sizes), 300), rng.random(300) < 0.4
    of_positives, of_negatives = scores[true, None], scores[~true]
    pairs = (of_positives > of_negatives) + 0.5 * (of_positives == of_negatives)
    untouched = scores.copy()
    assert metrics.roc_auc_score(true, scores) == pairs.mean()
    assert scores.tobytes() == untouched.tobytes()


def test_large_integer_scores_do_not_tie():
    assert metrics.roc_auc_score([0, 1], [2**60, 2**60 + 1]) == 1


@pytest.mark.parametrize("scale", [2.0**600, 2.0**-600])
def test_regression_scores_at_extreme_scales(scale):
    true, predicted = np.random.default_rng(0).normal(size=(2, 20))
    assert metrics.r2_score(true * scale, predicted * scale) == metrics.r2_score(true, predicted)
    error = metrics.root_mean_squared_error(true, predicted)
    assert metrics.root_mean_squared_error(true * scale, predicted * scale) == error * scale


def test_r2_sees_that_a_target_is_constant():
    assert metrics.r2_score([14.62] * 1000, [14.63] * 1000) == 0


def test_clusterings_of_many_small_groups():
    rows = np.arange(200_000)
    assert metrics.adjusted_rand_score(rows // 2, -(rows // 2)) == 1
    assert metrics.mutual_info_score(rows, rows[::-1]) == pytest.approx(np.log(len(rows)))


@pytest.mark.parametrize("weighted", [False, pytest.param(True, marks=pytest.mark.reference)])
def test_counting_past_the_range_of_float32(weighted):
    # Negatives and positives at a low score, then at a high one.
    sizes = [2**24 + 1001, 3, 1001, 5]
    true = np.repeat(np.array([0, 1, 0, 1], np.int8), sizes)
    scores = np.repeat(np.array([0.25, 0.25, 0.5, 0.5], np.float32), sizes)
    options = {"sample_weight": np.ones(len(true), np.float32) if weighted else None}
    rate = sizes[2] / (sizes[0] + sizes[2])
    area = metrics.roc_auc_score(true, scores, **options)
    assert area == pytest.approx((1 + 5 / 8 - rate) / 2, rel=1e-15)
    assert metrics.roc_curve(true, scores, **options)[0].tolist() == [0, rate, 1]
    if weighted:
        average_precision = (5 * 5 / 1006 + 3 * 8 / len(true)) / 8
        brier = np.dot(sizes, [1 / 16, 9 / 16, 1 / 4, 1 / 4]) / len(true)
        for metric, expected in [
            (metrics.average_precision_score, average_precision),
            (metrics.brier_score_loss, brier),
        ]:
            assert metric(true, scores, **options) == pytest.approx(expected, rel=1e-14)
        assert metrics.confusion_matrix(true, scores > 0.3, **options).T.ravel().tolist() == sizes


@pytest.mark.parametrize("name", ["log_loss", "roc_auc_score"])
def test_scores_without_columns_are_refused_by_shape(name):
    with pytest.raises(ValueError, match=r"got shape \(2, 0\)"):
        getattr(metrics, name)([0, 1], np.empty((2, 0)))
