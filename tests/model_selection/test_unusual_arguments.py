"""Typed dates, lazy arrays, sizes that cannot be, and the settings that workers inherit."""

import warnings

import numpy as np
import pandas as pd
import pytest

from brisklearn import metrics
from brisklearn import model_selection as selection
from brisklearn.dummy import DummyRegressor
from brisklearn.exceptions import ConvergenceWarning, DataWarning
from brisklearn.inspection import permutation_importance
from brisklearn.linear_model import LogisticRegression, Ridge

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
y = X[:, 0] + rng.normal(size=60)


@pytest.mark.parametrize(
    "form", ["%Y-%m", "%Y/%m/%d", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%b %Y"]
)
def test_rows_sorted_by_typed_dates_are_tested_on_later_rows(form):
    table = pd.DataFrame(
        {"day": pd.date_range("2019-03-02", periods=60, freq="32D").strftime(form)}
    )
    assert selection.evaluate(DummyRegressor(), table, y).rows.tolist() == list(range(10, 60))
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    assert len(selection.evaluate(DummyRegressor(), shuffled, y).rows) == 60


@pytest.mark.parametrize("form", ["10{:02}-01", "1.2.{}", "2019-{:02}", "May {}"])
def test_sorted_codes_are_not_taken_for_dates(form):
    table = pd.DataFrame({"code": [form.format(number + 1) for number in range(60)]})
    assert len(selection.evaluate(DummyRegressor(), table, y).rows) == 60


@pytest.mark.parametrize(
    "call",
    [
        lambda *data: selection.cross_val_predict(Ridge(), *data),
        lambda *data: selection.learning_curve(Ridge(), *data)[2],
        lambda *data: selection.evaluate(Ridge(), *data).predictions,
        lambda *data: selection.GridSearchCV(Ridge(), {"alpha": [1]}).fit(*data).best_score_,
        lambda *data: selection.train_test_split(*data, random_state=0)[1],
    ],
)
def test_dask_arrays_of_unknown_size_are_computed(call):
    dask_array = pytest.importorskip("dask.array")
    features, target = dask_array.from_array(X, chunks=25), dask_array.from_array(y, chunks=25)
    lazy = call(features[target > -1], target[target > -1])
    np.testing.assert_array_equal(lazy, call(X[y > -1], y[y > -1]))


def test_shares_may_come_to_the_whole_but_no_more():
    sizes = {"train_size": 0.75, "test_size": 0.3}
    with pytest.raises(ValueError, match="cannot exceed the whole"):
        next(selection.ShuffleSplit(**sizes).split(X[:10]))
    parts = selection.train_test_split(X[:10], train_size=0.7, test_size=0.3)
    assert list(map(len, parts)) == [7, 3]


@pytest.mark.parametrize("pre_dispatch", [0, -1, "0*n_jobs"])
def test_a_pre_dispatch_that_would_run_nothing_is_refused(pre_dispatch):
    joblib = pytest.importorskip("joblib")
    with joblib.parallel_config("threading"), pytest.raises(ValueError, match="pre_dispatch"):
        selection.cross_val_predict(Ridge(), X, y, n_jobs=2, pre_dispatch=pre_dispatch)


def test_a_warning_that_is_an_error_fails_the_fit_in_a_worker_too():
    model, grid = LogisticRegression(), {"param_name": "max_iter", "param_range": [1, 100]}
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", ConvergenceWarning)
        scores = selection.validation_curve(model, X, y > 0, **grid, cv=2, n_jobs=2)[1]
    assert np.isnan(scores).tolist() == [[True, True], [False, False]]


def test_permutation_importance_keeps_the_names_of_records():
    table = pd.DataFrame(X, columns=["a", "b"])
    model = Ridge().fit(table, y)
    with warnings.catch_warnings(action="error"):
        found, expected = (
            permutation_importance(model, rows, y, random_state=0).importances
            for rows in (table[["a", "b"]].to_dict("records"), table)
        )
    np.testing.assert_array_equal(found, expected)


def test_a_scorer_points_out_a_target_in_another_order():
    table, target = pd.DataFrame(X), pd.Series(y)
    with pytest.warns(DataWarning, match="different orders"):
        metrics.get_scorer("r2")(Ridge().fit(table, target), table, target.sort_values())


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("test_size", lambda: selection.ShuffleSplit(test_size=1.5)),
        ("train_size", lambda: selection.GroupShuffleSplit(train_size=0)),
        ("validation_size", lambda: selection.train_validation_test_split(None, validation_size=0)),
        ("pre_dispatch", lambda: selection.cross_val_score(Ridge(), None, pre_dispatch="many")),
        ("pre_dispatch", lambda: selection.GridSearchCV(Ridge(), {}, pre_dispatch=0).fit(None)),
        ("param_grid", lambda: selection.GridSearchCV(Ridge(), {"alpha": 1}).fit(None)),
        ("n_jobs", lambda: selection.evaluate(Ridge(), None, None, n_jobs=0)),
        ("n_repeats", lambda: permutation_importance(Ridge(), None, None, n_repeats=0)),
    ],
)
def test_a_bad_argument_is_named_before_the_data_is_read(name, call):
    with pytest.raises(ValueError, match=f"^{name}"):
        call()


def test_a_scorer_may_decline_the_weights_of_a_report():
    weights = np.linspace(1, 9, len(y))
    scoring = {
        "weighted": "r2",
        "plain": metrics.get_scorer("r2").set_score_request(sample_weight=False),
    }
    report = selection.evaluate(Ridge(), X, y, sample_weight=weights, scoring=scoring)
    for name, used in (("weighted", weights), ("plain", None)):
        expected = metrics.r2_score(y, report.predictions, sample_weight=used)
        assert report.metrics[name].pooled == pytest.approx(expected)


def test_a_stored_splitter_reads_a_float32_share_as_a_new_one_does():
    share = np.float32(0.2)  # A little over a fifth, so 60 rows give 13.
    new, stored = selection.ShuffleSplit(test_size=share), selection.ShuffleSplit()
    vars(stored)["test_size"] = share  # Unpickling skips the constructor.
    assert [len(next(each.split(range(60)))[1]) for each in (new, stored)] == [13, 13]


def test_any_set_of_scorings_serves_permutation_importance():
    found = permutation_importance(Ridge().fit(X, y), X, y, scoring=frozenset({"r2"}))
    assert list(found) == ["r2"]
