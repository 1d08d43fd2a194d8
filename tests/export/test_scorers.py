"""A converted LogisticRegressionCV scores as ours does, or says that it will not."""

import numpy as np
import pytest

from brisklearn import load, metrics, save
from brisklearn.export import to_sklearn
from brisklearn.linear_model import LogisticRegressionCV

X = np.random.default_rng(0).normal(size=(60, 2))
Y = (X[:, 0] + X[:, 1] ** 2 > 1).astype(int)


def misses(y_true, y_pred):
    return np.sum(y_true > y_pred)


def fitted(scoring):
    return LogisticRegressionCV(Cs=[1.0], cv=2, scoring=scoring).fit(X, Y)


@pytest.mark.parametrize(
    "scoring",
    [
        "f1_macro",
        metrics.get_scorer("neg_log_loss"),
        metrics.get_scorer("roc_auc"),
        metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label=0),
        metrics.make_scorer(misses, greater_is_better=False),
    ],
    ids=["name", "loss", "area", "arguments", "own"],
)
def test_a_scorer_is_converted(scoring):
    model = fitted(scoring)
    assert to_sklearn(model).score(X, Y) == pytest.approx(model.score(X, Y), rel=1e-12)


@pytest.mark.parametrize("scoring", ["specificity", metrics.get_scorer("specificity")], ids=str)
def test_a_metric_that_they_lack_is_named(scoring):
    with pytest.warns(UserWarning, match="no scorer for .*specificity.* score and a new fit"):
        assert to_sklearn(fitted(scoring)).scoring is None


def test_a_scorer_that_was_left_out_is_named(tmp_path):
    with pytest.warns(UserWarning, match="leaves out"):
        save(fitted(metrics.make_scorer(misses)), tmp_path / "model.brisk")
    with pytest.warns(UserWarning, match="no scorer for .*misses, left out"):
        assert to_sklearn(load(tmp_path / "model.brisk")).scoring is None
