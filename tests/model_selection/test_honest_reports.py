"""What `evaluate` and `compare` say holds, on dated rows, tied folds and many models."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from allocations import traced_memory
from brisklearn import metrics
from brisklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from brisklearn.dummy import DummyClassifier, DummyRegressor
from brisklearn.exceptions import DataWarning
from brisklearn.linear_model import LogisticRegression, Ridge
from brisklearn.model_selection import (
    KFold,
    LeaveOneOut,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    compare,
    evaluate,
    learning_curve,
)
from facilities import pl


def text_of(report):
    return " ".join(str(report).split())


class Clock(RegressorMixin, BaseEstimator):
    """Its targets are times, and it predicts the latest that it has seen."""

    def fit(self, X, y):
        self.latest_ = max(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.latest_)


class Echo(ClassifierMixin, BaseEstimator):
    """Predicts one column of X."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.column].astype(int)


def dated(kind, days):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    row = np.arange(len(days))
    makers = {
        "pandas": lambda: pd.DataFrame({"row": row, "job": "a", 0: dates}),
        "zoned": lambda: pd.DataFrame({"row": row, "t": dates.tz_localize("Asia/Tokyo")}),
        "objects": lambda: pd.DataFrame({"row": row, "t": dates.date}),
        "text": lambda: pd.DataFrame({"row": row, "t": dates.strftime("%Y-%m-%d")}),
        "periods": lambda: pd.DataFrame({"row": row, "t": dates.to_period("D")}),
        "index": lambda: pd.DataFrame({"row": row}, dates.tz_localize("UTC")),
        "period index": lambda: pd.DataFrame({"row": row}, dates.to_period("D")),
        "level": lambda: pd.DataFrame({"row": row}, pd.MultiIndex.from_arrays([row, dates])),
        "polars": lambda: pl.DataFrame({"row": row, "t": list(dates.date)}),
        "arrow": lambda: pa.table({"row": row, "t": dates}),
        "array": lambda: np.column_stack([row, dates.date]),
    }
    return makers[kind]()


KINDS = ["pandas", "zoned", "objects", "text", "periods", "index", "period index", "level"]
DAYS = np.arange(60) // 7


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("kind", [*KINDS, "polars", "arrow", "array"])
def test_rows_sorted_by_date_are_tested_after_every_training_day(kind, step):
    days = DAYS[::step]
    report = evaluate(Clock(), dated(kind, days), days, scoring="mean_absolute_error")
    assert report.n_splits == 5
    assert (report.predictions < days[report.rows]).all()
    assert "TimeSeriesSplit" in str(report)


def test_distinct_dates_give_the_splits_of_time_series_split():
    X, y = dated("index", np.arange(64)), np.arange(64) ** 2
    models = {"mean": DummyRegressor(), "clock": Clock()}
    found, expected = (compare(models, X, y, cv=cv) for cv in (None, TimeSeriesSplit()))
    assert_array_equal(found.scores["mean"].folds, expected.scores["mean"].folds)
    assert "TimeSeriesSplit" in str(found)


@pytest.mark.parametrize(
    ("days", "cv"), [(DAYS, 5), (np.roll(DAYS, 1), None), (DAYS * 0, None), (DAYS // 5, None)]
)
def test_other_rows_and_a_given_cv_get_shuffled_folds(days, cv):
    assert len(evaluate(Clock(), dated("pandas", days), DAYS, cv=cv).rows) == 60


def test_missing_dates_and_one_crowded_day_do_not_hide_the_order():
    dates = [datetime.date(2020, 1, day) for day in [1, 2, 3] + [4] * 55] + [None] * 2
    X = pl.DataFrame({"t": dates, "row": range(60)})
    report = evaluate(Clock(), X, np.arange(60), scoring="mean_absolute_error")
    assert np.unique(report.predictions).tolist() == [0, 1, 2]


def test_dated_groups_stay_apart_too():
    X, y, visits = dated("index", np.arange(60)), np.arange(60), np.arange(60) // 4
    report = evaluate(Clock(), X, y, groups=visits)
    assert (report.predictions // 4 < visits[report.rows]).all()
    with pytest.warns(DataWarning, match="groups span.*leave groups out"):
        assert len(evaluate(Clock(), X, y, groups=y % 6).rows) == 60


Y = np.arange(100) % 2
ROWS = np.arange(100)


def test_a_perfect_score_has_the_bar_of_a_binomial_share():
    found = evaluate(Echo(), np.c_[Y, ROWS], Y).metrics
    for name, count in (("accuracy", 100), ("recall", 50), ("precision", 50)):
        expected = stats.binomtest(count, count).proportion_ci(method="wilson")
        assert_allclose((found[name].lower, found[name].upper), expected)
    assert all(0.9 < each.lower < each.upper == 1 for each in found.values())
    assert str(found["accuracy"]) == "1.000 (0.963 to 1.000)"


def test_tied_folds_of_few_groups_or_few_heavy_rows_say_little():
    data = (Echo(), np.c_[Y, ROWS], Y)
    for options in ({"groups": ROWS // 10}, {"sample_weight": 1 + 1e6 * (ROWS % 10 == 0)}):
        lower = evaluate(*data, scoring="accuracy", **options).metrics["accuracy"].lower
        assert lower == pytest.approx(10 / (10 + 1.96**2), rel=1e-3)


def test_tied_folds_of_any_metric_have_the_bar_of_their_rows():
    y, zero = ROWS % 4, DummyRegressor(strategy="constant", constant=0)
    scoring = {"known": "mean_absolute_error", "own": lambda model, X, y: y.mean()}
    for metric in evaluate(zero, ROWS[:, None], y, cv=KFold(), scoring=scoring).metrics.values():
        assert metric.margin == pytest.approx(1.96 * stats.sem(y), rel=0.35)
    own = metrics.make_scorer(lambda true, said: np.mean(true == said))
    perfect = evaluate(Echo(), np.c_[Y, ROWS], Y, scoring=own).metrics["score"]
    assert 0.95 < perfect.lower < perfect.upper == 1


def test_the_bar_of_a_loss_stays_in_its_range():
    y = np.where(ROWS == 0, 1000.0, Y)
    scoring = ["mean_squared_error", "neg_mean_squared_error", "r2"]
    loss, negated, r2 = evaluate(Ridge(), np.c_[ROWS], y, scoring=scoring).metrics.values()
    assert (loss.lower, negated.upper, negated.lower, r2.upper) == (0, 0, -loss.upper, 1)


def test_bars_cover_a_share_near_its_end():
    rng = np.random.default_rng(0)
    samples = (np.c_[Y ^ (rng.random(100) < 0.01), ROWS] for _ in range(100))
    bars = [evaluate(Echo(), X, Y, scoring="recall").metrics["recall"] for X in samples]
    assert np.mean([bar.lower <= 0.99 <= bar.upper for bar in bars]) >= 0.93


def test_a_lead_of_one_row_in_every_fold_is_not_certain():
    X = np.c_[Y, Y ^ (ROWS % 20 == 0), ROWS]
    gap = compare({"a": Echo(0), "b": Echo(1)}, X, Y, cv=KFold()).differences["a", "b"]
    assert gap.p_value == pytest.approx(stats.binomtest(5, 5).pvalue, rel=0.1)
    assert gap.lower < 0


def test_compare_allows_for_the_number_of_pairs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    y = X[:, 0] + rng.normal(size=100)
    models = {str(alpha): Ridge(alpha) for alpha in (1, 300, 1000, 3000)}
    two = compare(dict(list(models.items())[:2]), X, y).differences["1", "300"]
    result = compare(models, X, y)
    four = result.differences["1", "300"]
    assert four.p_value == pytest.approx(6 * two.p_value)
    widening = stats.t.ppf(1 - 0.025 / 6, 4) / stats.t.ppf(0.975, 4)
    assert four.margin == pytest.approx(widening * two.margin)
    assert "all 6 pairs" in str(result)


def test_compare_knows_a_loss_from_a_score():
    models = {"poor": DummyRegressor(), "good": Ridge()}
    loss = metrics.make_scorer(metrics.mean_absolute_error)
    assert compare(models, ROWS[:, None], ROWS, scoring=loss).best == "good"


@pytest.mark.filterwarnings("ignore:The least populated")
def test_a_mean_says_how_many_folds_it_leaves_out():
    y = (ROWS < 3).astype(int)
    data = (np.c_[y, y * 0, ROWS], y)
    for name in ("precision", "recall", "f1", "balanced_accuracy"):
        metric = evaluate(Echo(), *data, scoring=name).metrics[name]
        assert metric.mean == 1
        assert "2 of 5 folds left out" in str(metric)
    result = compare({"a": Echo(0), "b": Echo(1)}, *data, scoring="recall")
    assert "'a' has no value on 2 of the splits" in str(result)


def test_compare_ranks_by_pooled_figures_if_no_fold_has_one():
    X = np.c_[1 - Y, Y, ROWS][:10]
    result = compare({"a": Echo(0), "b": Echo(1)}, X, Y[:10], cv=LeaveOneOut(), scoring="f1")
    assert result.best == "b"
    assert "pooled: 0 for 'a', 1 for 'b'" in text_of(result)


def test_a_fold_without_weight_is_left_out():
    with pytest.warns(DataWarning, match="leaves out 1 more split"):
        report = evaluate(Ridge(), ROWS[:, None], ROWS, cv=KFold(), sample_weight=ROWS >= 20)
    assert (report.n_splits, report.rows[0]) == (4, 20)


def test_training_rows_of_one_class_predict_that_class():
    X, y = ROWS[:60, None], Y[:60] * (ROWS[:60] >= 20)
    with pytest.warns(DataWarning, match="1 fit.*single class"):
        report = evaluate(LogisticRegression(), X, y, cv=TimeSeriesSplit(2), scoring="roc_auc")
    assert report.metrics["roc_auc"].folds[0] == 0.5
    assert not report.predictions[:20].any()


def test_the_report_and_its_scorers_agree_on_the_positive_class():
    X = np.c_[Y * (ROWS < 50), ROWS]
    for options, expected in (
        ({"scoring": metrics.make_scorer(metrics.recall_score), "pos_label": 0}, (0, 1)),
        ({"scoring": metrics.make_scorer(metrics.recall_score, pos_label=0)}, (0, 1)),
        ({"scoring": metrics.make_scorer(metrics.recall_score)}, (1, 0.5)),
    ):
        report = evaluate(Echo(), X, Y, **options)
        assert (report.pos_label, report.metrics["score"].pooled) == expected


def test_a_weighted_report_speaks_of_weight():
    report = evaluate(
        DummyClassifier(), ROWS[:, None], Y, sample_weight=1 + 8 * Y, scoring="accuracy"
    )
    assert "share of weight" in str(report)
    assert "100% of the weight of the rows labelled 0" in text_of(report)


@pytest.mark.parametrize(
    ("options", "would_help"),
    [({}, True), ({"cv": KFold()}, False), ({"groups": ROWS // 2}, False)],
)
def test_grouping_duplicates_is_advised_only_where_it_works(options, would_help):
    data = (Echo(), np.c_[Y, ROWS % 50], Y)
    with pytest.warns(DataWarning, match="duplicate"):
        report = evaluate(*data, **options)
    assert ("groups='duplicates'" in str(report)) == would_help
    if would_help:
        assert evaluate(*data, groups="duplicates").n_duplicates == 0


def peak_bytes(call):
    call()  # Imports are not to count.
    with traced_memory() as memory:
        call()
    return memory.peak


class Singly:
    """Leave-one-out, for the first hundred rows."""

    def split(self, X, y=None, groups=None):
        return (split for split, _ in zip(LeaveOneOut().split(X), range(100), strict=False))


@pytest.mark.parametrize(
    "run",
    [
        lambda *data, **options: evaluate(DummyRegressor(), *data, **options),
        lambda *data, **options: compare(
            {"a": DummyRegressor(), "b": DummyRegressor()}, *data, **options
        ),
        lambda *data, **options: learning_curve(
            DummyRegressor(), *data, train_sizes=[1.0], shuffle=True, **options
        ),
    ],
    ids=["evaluate", "compare", "learning_curve"],
)
def test_the_training_rows_of_all_splits_are_never_held(run):
    X = np.arange(10_000.0)[:, None]
    peak = peak_bytes(lambda: run(X, X[:, 0], cv=Singly(), scoring="neg_mean_absolute_error"))
    assert peak < 100 * X.nbytes / 3


def test_stratifying_groups_needs_no_table_of_groups_by_classes():
    rows = np.arange(2000)
    peak = peak_bytes(lambda: next(StratifiedGroupKFold(2).split(rows, rows // 2, rows)))
    assert peak < 2000 * 1000 * 8 / 3
