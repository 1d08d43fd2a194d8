import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as theirs
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from brisklearn.base import BaseEstimator, ClassifierMixin
from brisklearn.exceptions import DataWarning, UndefinedMetricWarning
from brisklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    TimeSeriesSplit,
    bias_variance_decomposition,
    compare,
    evaluate,
)
from brisklearn.pipeline import make_pipeline
from brisklearn.tree import DecisionTreeClassifier
from facilities import pl

X, y = make_classification(150, 5, weights=[0.75], flip_y=0.1, random_state=0)
target = X @ np.arange(5) + y
FOLDS = theirs.StratifiedKFold(5, shuffle=True, random_state=0)


class FirstColumn(ClassifierMixin, BaseEstimator):
    """Predicts whether the first column is positive."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0).astype(int)]


class Constant(FirstColumn):
    """Answers the same for any container."""

    def predict(self, X):
        return self.classes_[np.zeros(X.shape[0] if hasattr(X, "shape") else len(X), int)]


def test_means_and_pooled_counts_of_the_worked_example():
    counts = np.array([(5, 10, 2, 3), (3, 12, 4, 1), (8, 11, 0, 1)]).ravel()
    truth, said = (np.tile(cells, 3).repeat(counts) for cells in ([1, 0, 0, 1], [1, 0, 1, 0]))
    report = evaluate(FirstColumn(), np.c_[said, range(60)], truth, cv=KFold(3))
    found = [report.metrics[name] for name in ("precision", "recall", "f1")]
    assert_allclose([metric.mean for metric in found], [0.7143, 0.7546, 0.7178], atol=5e-5)
    assert_allclose([metric.pooled for metric in found], [0.7273, 0.7619, 0.7442], atol=5e-5)
    assert report.confusion_matrix.tolist() == [[33, 6], [5, 16]]


@pytest.mark.filterwarnings("ignore:Precision is ill-defined")
def test_every_figure_matches_scikit_learn():
    report = evaluate(GaussianNB(), X, y)
    actual, trivial = (
        theirs.cross_validate(
            model, X, y, cv=FOLDS, scoring=list(report.metrics), return_train_score=True
        )
        for model in (GaussianNB(), DummyClassifier())
    )
    for name, metric in report.metrics.items():
        scores = actual[f"test_{name}"]
        assert_allclose(metric.folds, scores, rtol=1e-12)
        assert metric.train == pytest.approx(actual[f"train_{name}"].mean())
        assert metric.baseline == pytest.approx(trivial[f"test_{name}"].mean())
        error = scores.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
        expected = np.clip(scipy.stats.t.interval(0.95, 4, scores.mean(), error), 0, 1)
        assert_allclose((metric.lower, metric.upper), expected)
    assert_array_equal(report.predictions, theirs.cross_val_predict(GaussianNB(), X, y, cv=FOLDS))
    pooled = sklearn.metrics.roc_auc_score(y, report.probabilities[:, 1])
    assert report.metrics["roc_auc"].pooled == pytest.approx(pooled)


def test_the_rarer_text_label_is_the_positive_class():
    report = evaluate(GaussianNB(), X, np.array(["well", "ill"])[y])
    assert report.pos_label == "ill"
    for name, metric in evaluate(GaussianNB(), X, y).metrics.items():
        assert_allclose(report.metrics[name].folds, metric.folds)


def test_weighted_regression_on_a_time_series():
    weights = np.linspace(1, 9, len(X))
    report = evaluate(Ridge(), X, target, cv=TimeSeriesSplit(2), sample_weight=weights)
    assert_array_equal(report.rows, range(50, 150))
    error = report.metrics["mean_absolute_error"]
    for model, figure in ((Ridge(), error.mean), (DummyRegressor(), error.baseline)):
        losses = []
        for stop in (50, 100):
            model.fit(X[:stop], target[:stop], weights[:stop])
            misses = abs(model.predict(X) - target)[stop : stop + 50]
            losses.append(np.average(misses, weights=weights[stop : stop + 50]))
        assert figure == pytest.approx(np.mean(losses))


def test_groups_stay_together_within_a_search_too():
    n_shared = []

    class Watcher(FirstColumn):
        def fit(self, X, y):
            self.seen_ = set(X[:, 1])
            return super().fit(X, y)

        def score(self, X, y):
            n_shared.append(len(self.seen_ & set(X[:, 1])))
            return 0

    groups = np.arange(150) % 10
    model = make_pipeline(GridSearchCV(Watcher(), {}, cv=2))
    report = evaluate(model, np.c_[X[:, 0], groups], y, groups=groups, cv=3, scoring="accuracy")
    assert n_shared == [0] * 6
    assert report.best_params == ({}, {}, {})
    assert "nested" in str(report)


ROWS = [[0.0, np.nan], [1.0, 2.0], [3.0, 4.0], [-0.0, np.nan], [1.0, 2.0], [3.0, 5.0]]
MIXED = {"word": ["a", None, "b", "a", None, "b"], "id": [1, 2, 2**60, 1, 2, 2**60 + 1]}


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        np.array(ROWS),
        np.array(ROWS, dtype=object),
        scipy.sparse.csr_array(ROWS),
        pd.DataFrame(MIXED),
        pl.DataFrame(MIXED),
    ],
    ids=lambda table: type(table).__name__,
)
@pytest.mark.filterwarnings("error")
def test_duplicates_across_folds_are_counted_and_can_be_grouped(table):
    data = (Constant(), table, [0, 1, 0, 0, 1, 1])
    with pytest.warns(DataWarning, match="4 of the 6 rows.*duplicate"):
        assert evaluate(*data, cv=KFold(2), scoring="accuracy").n_duplicates == 4
    assert evaluate(*data, cv=2, groups="duplicates", scoring="accuracy").n_duplicates == 0


def test_labels_and_names_stay_text():
    attack = "<img src=x onerror=alert(1)> $x$\x1b[2J"
    labels = np.array(["fine", attack])[y]
    models = {attack: GaussianNB(), "<b>": DummyClassifier()}
    for report in (evaluate(GaussianNB(), X, labels), compare(models, X, labels)):
        page = report._repr_html_()
        assert "&lt;img src=x" in page
        assert not any(markup in page for markup in ("<img", "<b>", "$x$"))
        assert "\x1b" not in str(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": y[1:]}, "X has 150 rows, but y has 149"),
        ({"X": X[:0], "y": y[:0]}, "X is empty"),
        ({"y": y * 0}, "only one class"),
        ({"y": target}, "continuous"),
        ({"groups": y[1:]}, "groups has 149"),
        ({"pos_label": 2}, "not a class of y"),
        ({"groups": "clinic"}, r"such as X\['clinic'\]"),
        ({"y": np.arange(150) % 3, "scoring": "f1"}, "y has 3. Use 'f1_macro'"),
        ({"model": FirstColumn(), "scoring": "log_loss"}, "needs predict_proba, which the model"),
        ({"level": 95}, "level must be in"),
        ({"cv": [(range(100), range(100, 150))]}, "single split"),
        ({"cv": [(range(100), range(90, 150))] * 2}, "also trains on"),
        ({"model": KNeighborsClassifier(), "sample_weight": y + 1}, "sample_weight cannot"),
        ({"model": make_pipeline("passthrough")}, "classifier or a regressor"),
        ({"scoring": lambda model, X, y: model.predict(X[:1])[0]}, "only on the X"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"model": GaussianNB(), "X": X, "y": y, **options})


def test_nan_probabilities_are_named():
    class Unsure(FirstColumn):
        def predict_proba(self, X):
            return np.full((len(X), 2), np.nan)

    with pytest.raises(ValueError, match=r"roc_auc cannot be computed.*NaN"):
        evaluate(Unsure(), X, y)


def test_a_class_with_fewer_rows_than_folds_is_named():
    labels = np.r_[2, y[1:]]
    with pytest.warns(UserWarning, match="only 1 row.*test no row of 2"):
        report = evaluate(GaussianNB(), X, labels, scoring="accuracy")
    assert report.probabilities.shape == (150, 3)
    assert report.probabilities[0, 2] == 0


def test_folds_without_a_positive_row_do_not_count_against_recall():
    truth = np.array([1, 0, 1, 0, 0, 0])
    report = evaluate(FirstColumn(), np.c_[truth, range(6)], truth, cv=KFold(3), scoring="recall")
    assert_array_equal(report.metrics["recall"].folds, [1, 1, np.nan])
    assert (report.metrics["recall"].mean, report.n_incomplete_splits) == (1, 1)
    assert "recall has no value on 1 of the splits" in str(report)


def test_a_doubtful_metric_warns_once_for_all_splits():
    with pytest.warns(UndefinedMetricWarning, match="precision, on 5 of the 5 splits") as caught:
        evaluate(Constant(), X, y)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="score, on 5 of the 5 splits"):
        evaluate(Constant(), X, y, scoring=sklearn.metrics.get_scorer("precision"))


def test_leave_one_out_points_to_the_pooled_figures():
    with pytest.warns(UndefinedMetricWarning, match="r2, on 20 of the 20 splits"):
        report = evaluate(Ridge(), X[:20], target[:20], cv=LeaveOneOut())
    predicted = theirs.cross_val_predict(Ridge(), X[:20], target[:20], cv=20)
    assert f" {sklearn.metrics.r2_score(target[:20], predicted):.3f} " in str(report)
    assert "prefer the pooled figures" in str(report)


def test_only_predictions_that_are_used_are_made():
    n_asked = []

    class Counting(GaussianNB):
        def predict_proba(self, X):
            n_asked.append(len(X))
            return super().predict_proba(X)

    compare({"one": Counting(), "other": Counting()}, X, y)
    evaluate(Counting(), X, y, scoring="accuracy")
    assert n_asked == [30] * 5


def test_a_scorer_that_reads_the_model_is_sent_to_cross_validate():
    with pytest.raises(AttributeError, match=r"asks for coef_.*cross_validate"):
        evaluate(Ridge(), X, target, scoring=lambda model, X, y: model.coef_[0])


def test_compare_pairs_the_folds_and_corrects_the_test():
    models = {"stiff": Ridge(300), "loose": Ridge(1)}
    # Unseeded, so that only splitting once can keep the folds the same.
    same = compare({"a": Ridge(), "b": Ridge()}, X, target, cv=KFold(shuffle=True))
    assert (same.differences["a", "b"].margin, same.differences["a", "b"].p_value) == (0, 1)
    assert "cannot tell 'a' from 'b'" in str(same)

    cv = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    result = compare(models, X, target, cv=cv, scoring="mean_absolute_error")
    stiff, loose = (
        -theirs.cross_val_score(model, X, target, cv=cv, scoring="neg_mean_absolute_error")
        for model in models.values()
    )
    gap = result.differences["stiff", "loose"]
    assert (result.best, list(result.scores)) == ("loose", ["loose", "stiff"])
    assert_allclose(gap.folds, stiff - loose)
    corrected = scipy.stats.ttest_rel(stiff, loose).statistic / np.sqrt(1 + 6 / 2)
    assert gap.p_value == pytest.approx(2 * scipy.stats.t.sf(corrected, 5))


def test_compare_refuses_a_mixture_of_tasks():
    with pytest.raises(ValueError, match="only classifiers or only regressors"):
        compare({"a": Ridge(), "b": GaussianNB()}, X, y)


def test_bias_and_variance_of_the_mean_are_known():
    data = (X[:50], target[:50], X[50:], target[50:])
    parts = bias_variance_decomposition(DummyRegressor(), *data, n_rounds=300, random_state=0)
    assert parts.variance == pytest.approx(target[:50].var() / 50, rel=0.2)
    assert parts.bias == pytest.approx(np.mean((target[50:] - target[:50].mean()) ** 2), rel=0.01)
    assert parts.loss == pytest.approx(parts.bias + parts.variance)


def test_bias_and_variance_are_seeded_by_default():
    data = (DummyRegressor(), X[:50], target[:50], X[50:], target[50:])
    default = bias_variance_decomposition(*data, n_rounds=5)
    assert default == bias_variance_decomposition(*data, n_rounds=5, random_state=0)
    assert default != bias_variance_decomposition(*data, n_rounds=5, random_state=1)


def test_zero_one_parts_follow_the_votes():
    said = []

    class Logged(DecisionTreeClassifier):
        def predict(self, X):
            said.append(super().predict(X))
            return said[-1]

    words = np.array(["no", "yes"])[y]
    data = (X[:90], words[:90], X[90:], words[90:])
    parts = bias_variance_decomposition(Logged(random_state=0), *data, n_rounds=11, random_state=0)
    share = (np.array(said) == "yes").mean(axis=0)
    is_biased, straying = (share > 0.5) != y[90:], np.minimum(share, 1 - share)
    assert parts.bias == pytest.approx(is_biased.mean())
    assert parts.variance == pytest.approx(straying.mean())
    assert parts.net_variance == pytest.approx(np.where(is_biased, -straying, straying).mean())
    assert parts.loss == pytest.approx(parts.bias + parts.net_variance)
