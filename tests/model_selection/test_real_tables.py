"""From read_csv to a report."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from brisklearn.datasets import load_penguins
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection import evaluate
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler, TableEncoder
from brisklearn.tree import DecisionTreeClassifier
from facilities import pl
from reference_data import reference_file

ADULT_COLUMNS = (
    *("age", "workclass", "fnlwgt", "education", "education_years", "marital_status"),
    *("occupation", "relationship", "race", "sex", "capital_gain", "capital_loss"),
    *("hours", "country", "income"),
)


def evaluate_in_both_libraries(model, tables, target):
    """Checks that the library and the order of the columns do not matter."""
    reports = []
    for table in tables:
        columns = [name for name in table.columns if name != target]
        X, y = table[columns], table[target]
        reports.append(evaluate(model, X, y))
        model.fit(X, y)
        assert_array_equal(model.predict(table[columns[::-1]]), model.predict(X))
        with pytest.raises(ValueError, match=f"lacks '{columns[0]}'"):
            model.predict(table[columns[1:]])
    first, second = reports
    assert_array_equal(first.predictions, second.predictions)
    assert_array_equal(first.probabilities, second.probabilities)
    assert str(first) == str(second)
    print(first)
    return first


def test_penguins():
    path = load_penguins().path
    model = make_pipeline(TableEncoder(), KNeighborsClassifier())
    report = evaluate_in_both_libraries(model, (pd.read_csv(path), pl.read_csv(path)), "species")
    assert report.metrics["accuracy"].mean > 0.97
    assert report.metrics["accuracy"].baseline == pytest.approx(152 / 344, abs=1e-3)


@pytest.mark.reference
def test_adult():
    path = reference_file("adult-train.csv.gz")
    # polars has no option to skip the space after each comma.
    tight = gzip.decompress(path.read_bytes()).replace(b", ", b",").strip()
    tables = (
        pd.read_csv(path, names=ADULT_COLUMNS, skipinitialspace=True, na_values="?"),
        pl.read_csv(tight, has_header=False, new_columns=ADULT_COLUMNS, null_values="?"),
    )
    model = DecisionTreeClassifier(max_depth=10, random_state=0)
    with pytest.warns(DataWarning, match="duplicate"):
        report = evaluate_in_both_libraries(model, tables, "income")
    assert (report.n_rows, report.pos_label) == (32_561, ">50K")
    # The data set's notes give C4.5 an error of 15.54%.
    assert report.metrics["accuracy"].mean > 1 - 0.1554


@pytest.mark.reference
@pytest.mark.filterwarnings("ignore:.*duplicate")
def test_mammography_shows_the_weak_recall_behind_the_high_accuracy():
    table = pd.read_csv(reference_file("mammography.csv.gz"), header=None, quotechar="'")
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    report = evaluate(model, table.iloc[:, :-1], table.iloc[:, -1])
    print(report)
    accuracy, recall = report.metrics["accuracy"], report.metrics["recall"]
    assert accuracy.mean > 0.98
    assert accuracy.baseline == pytest.approx(1 - 260 / 11_183, abs=1e-4)
    assert recall.upper < 0.7
    assert f"misses {1 - recall.pooled:.0%} of the rows labelled 1" in " ".join(str(report).split())


@pytest.mark.reference
@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.UndefinedMetricWarning")
def test_duplicates_flatter_red_wine():
    table = pd.read_csv(reference_file("winequality-red.csv.gz"), sep=";")
    X, y = table.drop(columns="quality"), table["quality"]
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(25, weights="distance"))
    with pytest.warns(DataWarning, match="duplicate"):
        leaky = evaluate(model, X, y)
    honest = evaluate(model, X, y, groups="duplicates")
    print(leaky.metrics["accuracy"], honest.metrics["accuracy"], leaky.n_duplicates)
    assert 0 < leaky.n_duplicates <= np.sum(X.duplicated(keep=False))
    assert honest.n_duplicates == 0
    assert leaky.metrics["accuracy"].mean > honest.metrics["accuracy"].mean + 0.06
