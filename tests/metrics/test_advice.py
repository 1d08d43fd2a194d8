"""What a message says to do works."""

import re

import numpy as np
import pytest

from brisklearn import metrics
from brisklearn.linear_model import LogisticRegression

X, Y = np.arange(30.0)[:, None], np.arange(30) // 10


@pytest.mark.parametrize(
    ("metric", "name"),
    [
        (metrics.mean_squared_error, "neg_mean_squared_error"),
        (metrics.log_loss, "neg_log_loss"),
        (metrics.roc_auc_score, "roc_auc"),
    ],
)
def test_the_scorer_advised_for_a_metric_prefers_the_better_model(metric, name):
    with pytest.raises(ValueError, match="not a scorer") as caught:
        metrics.check_scoring(scoring=metric)
    advised = eval(re.search(r"make_scorer\(.*\)", str(caught.value))[0], vars(metrics))
    y = (Y == 1).astype(int)
    model = LogisticRegression().fit(X, y)
    assert advised(model, X, y) == metrics.get_scorer(name)(model, X, y)


@pytest.mark.parametrize(
    ("name", "y", "advice"),
    [
        ("f1", np.where(Y, "a", "b"), r"make_scorer\(f1_score, pos_label="),
        ("f1", Y, "'f1_macro'"),
        ("roc_auc", Y, "'roc_auc_ovr'"),
    ],
)
def test_a_named_scoring_says_where_a_metrics_argument_goes(name, y, advice):
    with pytest.raises(ValueError, match=advice):
        metrics.get_scorer(name)(LogisticRegression().fit(X, y), X, y)


@pytest.mark.filterwarnings("error")
def test_listing_the_positive_label_ends_the_warning():
    with pytest.warns(UserWarning, match=r"labels=\[pos_label\]"):
        metrics.recall_score(Y, Y % 2, pos_label=2, average="macro")
    assert metrics.recall_score(Y, Y % 2, pos_label=2, average="macro", labels=[2]) == 0
