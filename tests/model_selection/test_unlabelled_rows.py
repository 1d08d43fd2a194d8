"""A semi-supervised model is scored on the rows that have a label."""

import numpy as np
import pytest
import sklearn.semi_supervised
from numpy.testing import assert_allclose

from brisklearn import metrics
from brisklearn import model_selection as ours
from brisklearn.inspection import permutation_importance
from brisklearn.linear_model import LogisticRegression
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from brisklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

pytestmark = pytest.mark.filterwarnings("error")

# Two far clusters, so every score is perfect unless an unlabelled row counts as a miss.
TRUTH = np.arange(80) % 2
X = 20 * TRUTH[:, None] + np.random.default_rng(0).normal(size=(80, 1))
KNOWN = np.arange(80) % 8 < 4
MARKED = {
    "-1": np.where(KNOWN, TRUTH, -1),
    "NaN": np.where(KNOWN, TRUTH, np.nan),
    "None": np.where(KNOWN, np.array(["no", "yes"], object)[TRUTH], None).tolist(),
}
SELF_TRAINING = SelfTrainingClassifier(LogisticRegression())
MODELS = {
    "plain": LabelSpreading(),
    "pipeline": make_pipeline(StandardScaler(), SELF_TRAINING),
    "search": ours.GridSearchCV(SELF_TRAINING, {}, scoring="balanced_accuracy", cv=2),
}


@pytest.mark.parametrize("y", MARKED.values(), ids=MARKED)
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_score_skips_them(model, y):
    scoring = {"f1": "f1_macro", "auc": "roc_auc", "rows": lambda model, X, y: len(y)}
    found = ours.cross_validate(model, X, y, scoring=scoring, cv=2, return_train_score=True)
    assert_allclose([found["test_f1"], found["train_auc"], found["test_rows"] / 20], 1)
    assert ours.cross_val_predict(model, X, y, cv=2, method="predict_proba").shape == (80, 2)
    report = ours.evaluate(model, X, y, cv=2)
    assert [metric.mean for metric in report.metrics.values()] == [1] * 7
    assert report.confusion_matrix.tolist() == [[20, 0], [0, 20]]
    assert (report.rows == np.flatnonzero(KNOWN)).all()
    model.fit(X, y)
    assert model.score(X, y) == metrics.get_scorer("accuracy")(model, X, y, np.arange(80)) == 1


@pytest.mark.parametrize("y", MARKED.values(), ids=MARKED)
def test_the_other_tools_skip_them(y):
    assert_allclose(ours.learning_curve(SELF_TRAINING, X, y, train_sizes=[0.5], cv=2)[1:], 1)
    assert ours.bias_variance_decomposition(SELF_TRAINING, X, y, X, y, n_rounds=2).loss == 0
    tuned = ours.TunedThresholdClassifierCV(SELF_TRAINING, cv=2, thresholds=5).fit(X, y)
    assert tuned.best_score_ == tuned.score(X, y) == 1
    drop = permutation_importance(tuned, X, y, random_state=0, n_repeats=20).importances_mean
    assert drop == pytest.approx(0.5, abs=0.1)


def test_a_supervised_rival_learns_from_the_labelled_rows():
    models = {
        "plain": LogisticRegression(),
        "theirs": sklearn.semi_supervised.LabelSpreading("knn"),
    }
    result = ours.compare(models, X, MARKED["-1"], cv=2)
    assert [score.mean for score in result.scores.values()] == [1, 1]
