"""Sparse matrices and records pass through splitters, searches and pipelines."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from brisklearn import model_selection as ms
from brisklearn._runtime.interop import traits_of
from brisklearn.gaussian_process import GaussianProcessRegressor
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import FunctionTransformer, TableEncoder
from brisklearn.tree import DecisionTreeClassifier
from sparse_forms import sparse_forms

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 8)) * (RNG.random((60, 8)) < 0.6)
y = (X[:, 0] + X[:, 1] > 0).astype(int)
GROUPS = np.arange(60) // 6
FORMS = sparse_forms(X) | {"DOK": sparse.dok_array(X), "DIA": sparse.dia_matrix(X)}
TREE = DecisionTreeClassifier(random_state=0)
MODEL = make_pipeline(FunctionTransformer(), TREE)
NAME, DEPTHS = "decisiontreeclassifier__max_depth", [1, 3]


def dense(rows):
    return rows.toarray() if sparse.issparse(rows) else rows


CALLS = {
    "grid": lambda X: ms.GridSearchCV(MODEL, {NAME: DEPTHS}, cv=2).fit(X, y).predict_proba(X),
    "random": lambda X: (
        ms.RandomizedSearchCV(MODEL, {NAME: DEPTHS}, n_iter=2, cv=2).fit(X, y).score(X, y)
    ),
    "threshold": lambda X: ms.TunedThresholdClassifierCV(MODEL, cv=2).fit(X, y).predict(X),
    "predictions": lambda X: ms.cross_val_predict(MODEL, X, y, groups=GROUPS, cv=2),
    "learning curve": lambda X: ms.learning_curve(MODEL, X, y, train_sizes=[20], cv=2)[2],
    "validation curve": lambda X: ms.validation_curve(
        MODEL, X, y, param_name=NAME, param_range=DEPTHS, cv=2
    ),
    "evaluate": lambda X: ms.evaluate(MODEL, X, y, cv=2, groups="duplicates").predictions,
    "compare": lambda X: ms.compare({"a": MODEL, "b": TREE}, X, y).differences["a", "b"].mean,
    "bias": lambda X: (
        ms.bias_variance_decomposition(TREE, X, y, X, y, n_rounds=3, random_state=0).bias
    ),
    "two parts": lambda X: dense(ms.train_test_split(X, y, random_state=0)[1]),
    "three parts": lambda X: dense(ms.train_validation_test_split(X, y, random_state=0)[2]),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_sparse_form_gives_the_dense_result(name):
    expected = CALLS[name](X)
    for form, matrix in FORMS.items():
        np.testing.assert_array_equal(CALLS[name](matrix), expected, err_msg=form)


@pytest.mark.parametrize("name", CALLS)
def test_indices_beyond_the_matrix_are_refused(name):
    broken = sparse.csc_array(X)
    broken.indices[3] = 10**9
    with pytest.raises(ValueError, match="ind"):
        CALLS[name](broken)


@pytest.mark.parametrize(
    "name", [name for name in ms.__all__ if hasattr(getattr(ms, name), "split")]
)
def test_splitters_count_sparse_rows(name):
    splitter = getattr(ms, name)(
        **{"random_state": 0} if "Shuffle" in name or "Rep" in name else {}
    )
    groups = GROUPS if "Group" in name else None
    expected = list(splitter.split(X, y, groups))
    for matrix in FORMS.values():
        np.testing.assert_equal(list(splitter.split(matrix, y, groups)), expected)
        assert splitter.get_n_splits(matrix, y, groups) == len(expected)


@pytest.mark.parametrize(("last", "expected"), [(TREE, True), (GaussianProcessRegressor(), False)])
def test_wrappers_take_sparse_rows_if_their_parts_do(last, expected):
    model = make_pipeline(FunctionTransformer(), "passthrough", last)
    wrappers = [model, ms.GridSearchCV(model, {}), ms.TunedThresholdClassifierCV(model)]
    assert [traits_of(each).sparse for each in wrappers] == [expected] * 3


def test_records_reach_the_first_step():
    frame = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 1] > 0, "p", "q")})
    records, model = frame.to_dict("records"), make_pipeline(TableEncoder(), TREE)
    search = ms.GridSearchCV(model, {NAME: DEPTHS}, cv=2)
    for each in (model, search, ms.TunedThresholdClassifierCV(model, cv=2)):
        expected = each.fit(frame, y).predict(frame)
        np.testing.assert_array_equal(each.predict(records), expected)
        assert each.predict({"id": 7, **records[5]}).tolist() == [expected[5]]
        assert each.score(records, y) == each.score(frame, y)
        assert each.score(records[5], y[5:6]) == (expected[5] == y[5])
