"""The metrics give scikit-learn's very bits, types, warnings and errors."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

from accelerate.comparing import falling_back, natively
from accelerate.outcomes import same_outcome
from facilities import pl

N = 300  # Enough for the frame libraries' own hashing.
RANDOM = np.random.default_rng(0)
WORDS = np.array(["no", "yes", "perhaps not", "é"])
FORMS = {
    "integers": lambda codes: codes,
    "narrow": lambda codes: (3 * codes - 2).astype(np.int8),
    "floats": lambda codes: np.repeat(codes.astype(float), 2)[::2],
    "list": lambda codes: WORDS[codes].tolist(),
    "objects": lambda codes: WORDS[codes].astype(object),
    "str": lambda codes: pd.Series(WORDS[codes], index=RANDOM.permutation(len(codes))),
    "category": lambda codes: pd.Series(pd.Categorical(WORDS[codes], WORDS)),
    "nullable": lambda codes: pd.Series(codes, dtype="Int64"),
    "polars": lambda codes: pl.Series(WORDS[codes]),
}
WEIGHTS = [None, RANDOM.random(N) * (RANDOM.random(N) < 0.9), RANDOM.integers(4, size=N).tolist()]
OF_LABELS = [
    metrics.accuracy_score,
    partial(metrics.accuracy_score, normalize=False),
    metrics.hamming_loss,
    metrics.confusion_matrix,
    partial(metrics.confusion_matrix, normalize="pred"),
    metrics.multilabel_confusion_matrix,
    metrics.matthews_corrcoef,
    metrics.balanced_accuracy_score,
    metrics.cohen_kappa_score,
    metrics.precision_recall_fscore_support,
    partial(metrics.f1_score, average="weighted"),
    partial(metrics.fbeta_score, beta=2, average="micro"),
    partial(metrics.precision_score, average="macro", zero_division=np.nan),
    partial(metrics.jaccard_score, average="macro"),
]


def cases():
    return [(form, WEIGHTS[index % 3]) for index, form in enumerate(FORMS.values())]


def probabilities(n_classes):
    found = RANDOM.integers(1, 9, (N, n_classes))  # with ties
    return found / found.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("form", "weights"), cases(), ids=FORMS)
def test_metrics_of_labels(form, weights):
    true, predicted = form(RANDOM.integers(4, size=N)), form(RANDOM.integers(3, size=N))
    for metric in [*OF_LABELS, metrics.classification_report]:
        assert same_outcome(partial(metric, true, predicted, sample_weight=weights))


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        ([0, 1, 1], [1, 0, 0]),
        ([1, 1], [1, 1]),
        ([0, 0], [0, 0]),
        ([True, False, True], [1, 0, 0]),
        ([0.0, 1.0, 1.0], [-0.0, 0.0, 1.0]),
        ([0, 1], [0.5, 1]),
        ([0, 1], [np.nan, 1]),
        ([0, 1], ["0", "1"]),
        ([0, 1], [0, 1, 1]),
        (np.array([0, 1], object), [0, 1]),
        (pd.Series(["a", None]), ["a", "b"]),
        ([[0, 1], [1, 1]], [[0, 1], [1, 0]]),
        ([], []),
    ],
)
def test_odd_labels(true, predicted):
    for metric in [*OF_LABELS[:10], metrics.recall_score, metrics.classification_report]:
        same_outcome(partial(metric, true, predicted))


@pytest.mark.parametrize("labels", [["yes", "no"], ["é", "absent", "no"], ["absent"], [0, 1], []])
def test_chosen_labels(labels):
    true, predicted = WORDS[RANDOM.integers(4, size=(2, N))]
    report = partial(metrics.classification_report, output_dict=True)
    for metric in [*OF_LABELS[3:6], *OF_LABELS[8:], report]:
        same_outcome(partial(metric, true, predicted, labels=labels))


@pytest.mark.parametrize(("form", "weights"), cases(), ids=FORMS)
def test_metrics_of_two_classes(form, weights):
    true, positive = form(RANDOM.integers(2, size=N)), form(np.array([1]))[0]
    for scores in probabilities(2)[:, 0], RANDOM.random(N, np.float32):
        for metric in (
            metrics.roc_auc_score,
            partial(metrics.roc_auc_score, max_fpr=0.3),
            metrics.log_loss,
            partial(metrics.brier_score_loss, pos_label=positive),
            partial(metrics.average_precision_score, pos_label=positive),
            partial(metrics.roc_curve, pos_label=positive),
            partial(metrics.precision_recall_curve, pos_label=positive, drop_intermediate=True),
            partial(metrics.confusion_matrix_at_thresholds, pos_label=positive),
        ):
            assert same_outcome(partial(metric, true, scores, sample_weight=weights))
    assert same_outcome(partial(metrics.f1_score, true, true[::-1], pos_label=positive))


@pytest.mark.parametrize(("form", "weights"), cases()[2:5], ids=list(FORMS)[2:5])
def test_metrics_of_many_classes(form, weights):
    true, scores = form(RANDOM.integers(4, size=N)), probabilities(4)
    for metric in (
        *(
            partial(metrics.roc_auc_score, multi_class="ovr", average=average)
            for average in ("macro", "micro", "weighted", None)
        ),
        metrics.average_precision_score,
        metrics.log_loss,
        metrics.brier_score_loss,
        metrics.top_k_accuracy_score,
    ):
        assert same_outcome(partial(metric, true, scores, sample_weight=weights))
    assert same_outcome(partial(metrics.roc_auc_score, true, scores, multi_class="ovo"))


@pytest.mark.parametrize(
    ("true", "scores"),
    [
        ([1, 1], [0.2, 0.4]),
        ([0, 0], [0.2, 0.4]),
        ([1, 2, 1], [0.0, 1.0, 1.0]),
        ([0, 1, 1], [True, False, True]),
        ([0, 1, 1], np.array([3, 1, 200], np.uint8)),
        (["a", "b"], [0.2, 0.4]),
        ([0, 1], [np.inf, 0.4]),
        ([0, 1, 2], [0.1, 0.2, 0.3]),
        ([0, 1], [[0.5, 0.6], [0.5, 0.5]]),
        ([0, 1], [0.5]),
    ],
)
def test_odd_scores(true, scores):
    for name in """roc_auc_score roc_curve precision_recall_curve det_curve log_loss
        average_precision_score brier_score_loss top_k_accuracy_score""".split():  # noqa: SIM905
        same_outcome(partial(getattr(metrics, name), true, scores))


@pytest.mark.parametrize("weights", WEIGHTS, ids=["none", "floats", "list"])
def test_regression(weights):
    wide, narrow = RANDOM.normal(size=(N, 3)), RANDOM.random(N, np.float32)
    pairs = [(wide, wide[::-1]), (pd.Series(np.arange(N)), narrow), (np.ones(N), wide[:, :1])]
    for name in "neg_root_mean_squared_error", "neg_mean_absolute_error", "explained_variance":
        metric = metrics.get_scorer(name)._score_func
        for pair in pairs:
            assert same_outcome(partial(metric, *pair, sample_weight=weights))
    for metric in metrics.r2_score, metrics.mean_absolute_percentage_error:
        for pair in [*pairs, ([1.0], [2.0]), ([1, 2], [1, np.nan])]:
            same_outcome(partial(metric, *pair, sample_weight=weights, multioutput="raw_values"))


def test_scorers_and_score_reach_the_adapters():
    X, y = np.zeros((6, 1)), np.array([0, 1] * 3)
    classifier = DummyClassifier().fit(X, y)
    scorers = [metrics.get_scorer(name) for name in ("roc_auc", "f1", "neg_log_loss")]
    with natively("roc_auc_score", "f1_score", "log_loss", "accuracy_score", "r2_score"):
        assert [scorer(classifier, X, y) for scorer in scorers] == [0.5, 0, np.log(0.5)]
        assert classifier.score(X, y) == 0.5
        assert DummyRegressor().fit(X, y).score(X, y) == 0


def test_float32_is_clipped_as_such_after_a_pickle():
    chances = pickle.loads(pickle.dumps(np.float32([0, 0.5, 1])))
    assert same_outcome(partial(metrics.log_loss, [1, 0, 1], chances))


def test_weights_that_add_up_to_nearly_nothing():
    options = {"average": "weighted", "sample_weight": np.full(N, 1e-14)}
    same_outcome(
        partial(metrics.average_precision_score, np.arange(N) % 3, probabilities(3), **options)
    )


def test_indicators_fall_back():
    with falling_back("accuracy_score", "not one-dimensional"):
        assert metrics.accuracy_score(np.eye(3), np.eye(3)) == 1
