"""Every metric that scikit-learn has gives its value, with ties, weights and absent classes."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics as theirs

from brisklearn import metrics as ours
from brisklearn._scoring.ranges import is_of_quantities
from brisklearn.exceptions import UnsupportedParameterError

pytestmark = pytest.mark.filterwarnings("ignore")

NAMINGS = [np.arange(5), np.array([-7, -1, 3, 40, 10**9]), np.array(["a", "b", "c", "d", "e"])]
# The checks of scikit-learn take milliseconds a call, which limits the number of examples.
brief = settings(max_examples=20)
seeds = st.integers(0, 2**32 - 1)
zero_divisions = st.sampled_from(["warn", 0, 1, np.nan])


def assert_same(actual, expected):
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        assert_same(tuple(actual.values()), tuple(expected.values()))
    elif isinstance(expected, tuple):
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other)
    elif expected is None:
        assert actual is None
    else:
        assert np.shape(actual) == np.shape(expected)
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12)


def agree(name, *args, **kwargs):
    assert_same(getattr(ours, name)(*args, **kwargs), getattr(theirs, name)(*args, **kwargs))


@st.composite
def samples(draw, least=1):
    """A random stream, a number of rows, and weights: none, whole with zeros, or fractional."""
    rng = np.random.default_rng(draw(seeds))
    n = draw(st.integers(least, 30) | st.just(1500))
    whole = rng.integers(0, 4, n)
    whole[rng.integers(n)] = 2
    return rng, n, draw(st.sampled_from([None, whole, rng.random(n) + 0.01]))


@st.composite
def labelled(draw):
    rng, n, weights = draw(samples())
    names = draw(st.sampled_from(NAMINGS))
    true, predicted = (rng.choice(rng.permutation(names)[: rng.integers(1, 6)], n) for _ in "tp")
    predicted = np.where(rng.random(n) < draw(st.sampled_from([0, 0.6])), true, predicted)
    labels = draw(st.sampled_from([None, rng.permutation(names)[: rng.integers(1, 6)]]))
    return true, predicted, weights, labels


@st.composite
def scored(draw):
    rng, n, weights = draw(samples())
    true = (rng.random(n) < draw(st.sampled_from([0.5, 0.1, 0.9]))).astype(int)
    noisy = rng.normal(true, 1.0)
    scores = [noisy, np.round(noisy), np.abs(np.round(noisy, 1)), -np.abs(noisy), np.zeros(n)]
    dtype = draw(st.sampled_from([np.float64, np.float32, np.int64]))
    return true, draw(st.sampled_from(scores)).astype(dtype), weights


def tied_probabilities(rng, n, n_classes):
    votes = rng.integers(0, 4, (n, n_classes)) + np.eye(n_classes)[rng.integers(n_classes, size=n)]
    return votes / votes.sum(axis=1, keepdims=True)


@brief
@given(labelled(), st.booleans())
def test_overall_agreement(case, flag):
    true, predicted, weights, _ = case
    agree("accuracy_score", true, predicted, sample_weight=weights, normalize=flag)
    agree("balanced_accuracy_score", true, predicted, sample_weight=weights)
    counted = slice(None) if weights is None else weights > 0
    if len(set(true[counted])) > 1:
        agree("balanced_accuracy_score", true, predicted, sample_weight=weights, adjusted=True)
    # With a constant side, scikit-learn's value is a ratio of rounding errors.
    if min(len(set(true[counted])), len(set(predicted[counted]))) > 1:
        agree("matthews_corrcoef", true, predicted, sample_weight=weights)
    else:
        assert ours.matthews_corrcoef(true, predicted, sample_weight=weights) == 0


@brief
@given(labelled(), st.sampled_from([None, "true", "pred", "all"]))
def test_confusion_matrix(case, normalize):
    true, predicted, weights, labels = case
    assume(labels is None or np.isin(true, labels).any())
    options = {"sample_weight": weights, "labels": labels, "normalize": normalize}
    matrix, expected = (m.confusion_matrix(true, predicted, **options) for m in (ours, theirs))
    assert_same(matrix, expected)
    assert matrix.dtype == expected.dtype


@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted"])
@brief
@given(labelled(), zero_divisions, st.sampled_from([0, 0.5, 1, 2, np.inf]))
def test_per_class_scores(average, case, zero_division, beta):
    true, predicted, weights, labels = case
    options = {"sample_weight": weights, "labels": labels, "zero_division": zero_division}
    agree("precision_recall_fscore_support", true, predicted, beta=beta, average=average, **options)


@brief
@given(samples(), st.sampled_from(NAMINGS), st.integers(0, 1), zero_divisions)
def test_binary_scores(sample, names, positive, zero_division):
    rng, n, weights = sample
    true, predicted = rng.choice(names[:2], (2, n))
    options = {"sample_weight": weights, "zero_division": zero_division}
    for name in ("precision_score", "recall_score", "f1_score"):
        agree(name, true, predicted, pos_label=names[positive].item(), **options)
    agree("fbeta_score", true, predicted, beta=3, pos_label=names[positive].item(), **options)
    assert_same(
        ours.specificity_score(true, predicted, pos_label=names[positive], **options),
        theirs.recall_score(true, predicted, pos_label=names[1 - positive].item(), **options),
    )


@brief
@given(labelled())
def test_report(case):
    true, predicted, weights, labels = case
    options = {"sample_weight": weights, "labels": labels, "output_dict": True}
    agree("classification_report", true, predicted, **options)


def test_report_text_starts_with_the_familiar_table():
    true, predicted = np.random.default_rng(0).choice(["cat", "a very long label"], (2, 50))
    assert ours.classification_report(true, predicted, digits=3).startswith(
        theirs.classification_report(true, predicted, digits=3)
    )


@brief
@given(samples(), st.sampled_from([None, "micro", "macro", "weighted", "samples"]), zero_divisions)
def test_multi_label(sample, average, zero_division):
    rng, n, weights = sample
    assume(n < 100)
    true, predicted = rng.integers(0, 2, (2, n, 3))
    options = {"sample_weight": weights, "average": average}
    agree("accuracy_score", true, predicted, sample_weight=weights)
    for labels in (None, [2, 0]):
        chosen = {"labels": labels, "zero_division": zero_division}
        agree("precision_recall_fscore_support", true, predicted, **options, **chosen)
    probabilities = tied_probabilities(rng, n, 3)
    agree("log_loss", true, probabilities, sample_weight=weights)
    agree("roc_auc_score", true, probabilities, **options)
    agree("average_precision_score", true, probabilities, **options)


def test_multi_label_report():
    true, predicted = np.random.default_rng(0).integers(0, 2, (2, 20, 3))
    agree("classification_report", true, predicted, output_dict=True)


@brief
@given(scored(), st.booleans())
def test_curves(case, drop):
    true, scores, weights = case
    agree("precision_recall_curve", true, scores, sample_weight=weights, drop_intermediate=drop)
    agree("roc_curve", true, scores, sample_weight=weights, drop_intermediate=drop)


@brief
@given(scored(), st.sampled_from([0.05, 0.5, 1]))
def test_binary_areas(case, max_fpr):
    true, scores, weights = case
    agree("roc_auc_score", true, scores)
    agree("roc_auc_score", np.array(["no", "yes"])[true], scores, sample_weight=weights)
    if len(set(true if weights is None else true[weights > 0])) == 2:
        agree("roc_auc_score", true, scores, sample_weight=weights, max_fpr=max_fpr)
    agree("average_precision_score", true, scores, sample_weight=weights)
    agree("average_precision_score", true, scores, sample_weight=weights, pos_label=true[0])


@brief
@given(samples(4), st.sampled_from(NAMINGS), st.sampled_from([None, "micro", "macro", "weighted"]))
def test_multi_class(sample, names, average):
    rng, n, weights = sample
    labels = names[:4]
    true, probabilities = rng.choice(labels, n), tied_probabilities(rng, n, 4)
    options = {"sample_weight": weights, "labels": labels}
    agree("log_loss", true, probabilities, normalize=average is None, **options)
    agree("brier_score_loss", true, probabilities, **options)
    agree("roc_auc_score", true, probabilities, multi_class="ovr", average=average, **options)
    true[:4] = labels
    agree("average_precision_score", true, probabilities, average=average, sample_weight=weights)
    if average in ("macro", "weighted"):
        agree("roc_auc_score", true, probabilities, multi_class="ovo", average=average)


@brief
@given(samples(), st.sampled_from(NAMINGS))
def test_binary_probabilities(sample, names):
    rng, n, weights = sample
    true, both = rng.choice(names[:2], n), tied_probabilities(rng, n, 2)
    for probabilities in (both, both[:, 1]):
        agree("log_loss", true, probabilities, sample_weight=weights, labels=names[:2])
    agree("brier_score_loss", true, both, sample_weight=weights, labels=names[:2])
    agree("brier_score_loss", true, both[:, 0], sample_weight=weights, pos_label=names[0])
    if names.dtype.kind == "i":
        agree("brier_score_loss", true, both[:, 1], scale_by_half=False)


@brief
@given(samples(), st.sampled_from([(), (1,), (3,)]), st.integers(0, 2), st.booleans())
def test_regression(sample, outputs, combining, whole):
    rng, n, weights = sample
    true, predicted = np.round(rng.normal(size=(2, n, *outputs)), 0 if whole else 9)
    multioutput = ["uniform_average", "raw_values", [1, 0, 3]][combining % (2 + (outputs == (3,)))]
    options = {"sample_weight": weights, "multioutput": multioutput}
    for error in ("mean_squared", "root_mean_squared", "mean_absolute", "mean_absolute_percentage"):
        agree(f"{error}_error", true, predicted, **options)
    agree("median_absolute_error", true, predicted, **options)
    agree("mean_pinball_loss", true, predicted, alpha=0.9, **options)
    if np.ptp(true if weights is None else true[weights > 0], axis=0).all():
        agree("r2_score", true, predicted, **options)
        agree("r2_score", true, predicted, sample_weight=weights, multioutput="variance_weighted")


@pytest.mark.parametrize("force_finite", [True, False])
@pytest.mark.parametrize("predicted", [[2, 2], [2, 3]])
def test_r2_of_a_constant(predicted, force_finite):
    agree("r2_score", [2, 2], predicted, force_finite=force_finite)


@brief
@given(labelled())
def test_clusterings(case):
    true, predicted, _, _ = case
    agree("adjusted_rand_score", true, predicted)
    agree("mutual_info_score", true, predicted)
    for sparse in (False, True):
        table = theirs.cluster.contingency_matrix(true, predicted, sparse=sparse)
        agree("mutual_info_score", None, None, contingency=table)


@brief
@given(samples(2), st.sampled_from([1, -1]))
def test_auc(sample, direction):
    rng, n, _ = sample
    agree("auc", np.sort(np.round(rng.random(n), 1))[::direction], rng.normal(size=n))


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        (ours.roc_auc_score, {}),
        (ours.roc_auc_score, {"max_fpr": 0.4}),
        (ours.average_precision_score, {}),
        (ours.interpolated_pr_auc_score, {}),
    ],
)
def test_the_average_over_samples_is_that_of_each_row_scored_alone(metric, options):
    rng = np.random.default_rng(0)
    marks = rng.permuted(np.arange(9) < rng.integers(1, 9, (40, 1)), axis=1)
    scores, weights = rng.integers(5, size=marks.shape) / 4, rng.integers(3, size=40)
    alone = [metric(*row, **options) for row in zip(marks, scores, strict=True)]
    together = metric(marks, scores, average="samples", sample_weight=weights, **options)
    assert together == pytest.approx(np.average(alone, weights=weights), rel=1e-13)


@pytest.mark.parametrize("library", [ours, theirs])
def test_regression_metrics_are_told_from_all_others(library):
    for name in library.__all__:
        home = getattr(getattr(theirs, name, None), "__module__", "")
        expected = home.endswith("_regression") or name == "interval_coverage"
        assert is_of_quantities(getattr(library, name)) == expected, name


@pytest.mark.parametrize("options", [{"digits": 18}, {"labels": [1, 1]}])
def test_what_only_scikit_learn_takes_is_called_unsupported(options):
    theirs.classification_report([0, 1], [0, 1], **options)
    with pytest.raises(UnsupportedParameterError, match=next(iter(options))):
        ours.classification_report([0, 1], [0, 1], **options)
