"""What cannot fit on a spread table refuses one that is too large, without gathering it."""

import numpy as np
import pandas as pd
import pytest

from brisklearn import dask, linear_model, model_selection
from brisklearn._input import lazy
from brisklearn.feature_extraction.text import CountVectorizer
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from brisklearn.tree import DecisionTreeRegressor
from contract.discovery import for_each_case
from on_dask.layouts import blobs, da, unknown

X = blobs()
REFUSAL = r"is on Dask\. Gathering it would take at least .* LogisticRegression of brisklearn\.dask"


def unreadable(block):
    raise AssertionError("A block was computed.")


def vast(*width):
    zeros = da.zeros((10**13, *width), chunks=(10**12 * 5, *width))
    return zeros.map_blocks(unreadable, meta=zeros._meta)


@for_each_case()
def test_every_estimator_refuses_before_reading(case):
    rows, *rest = case.arguments()
    if type(case.estimator).__module__.startswith("brisklearn.dask") or not hasattr(rows, "shape"):
        pytest.skip("It fits on Dask, or takes no array.")
    with pytest.raises(MemoryError, match=REFUSAL):
        case.fresh().fit(vast(*rows.shape[1:]), *(vast(*np.shape(each)[1:]) for each in rest))


def test_every_estimator_on_dask_is_named():
    assert all(name in lazy.ON_DASK for name in dask.__all__)


def frame_of(rows):
    return pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(rows), npartitions=4)


@pytest.mark.parametrize("layout", [da.from_array, unknown, frame_of])
@pytest.mark.parametrize(
    "call",
    [
        lambda *data: linear_model.Lasso().fit(*data),
        lambda *data: make_pipeline(StandardScaler(), dask.Ridge()).fit(*data),
        lambda *data: model_selection.cross_val_score(dask.Ridge(), *data),
        lambda *data: model_selection.train_test_split(*data),
        lambda table, y: DecisionTreeRegressor(max_depth=1).fit(X, y).predict(table),
    ],
    ids=["fit", "pipeline", "folds", "split", "predict"],
)
def test_the_limit_decides_for_any_layout(layout, call, monkeypatch):
    monkeypatch.setattr(lazy, "memory_limit", lambda: 2 * X.nbytes - 1)
    with pytest.raises(MemoryError, match=REFUSAL):
        call(layout(X), X[:, 0])
    monkeypatch.setattr(lazy, "memory_limit", lambda: 2 * X.nbytes)
    if layout is frame_of:
        with pytest.raises(TypeError, match=r"compute\(\) first"):
            call(layout(X), X[:, 0])
    else:
        call(layout(X), X[:, 0])


def test_unknown_sizes_are_counted_only_until_they_are_too_many(monkeypatch):
    table = da.concatenate([da.ones((80, 2), chunks=(10, 2)), vast(2)])
    monkeypatch.setattr(lazy, "memory_limit", lambda: 2000)
    with pytest.raises(MemoryError, match=REFUSAL):
        StandardScaler().fit(table[table[:, 0] > 0])


def test_a_series_is_measured_by_its_text(monkeypatch):
    texts = frame_of(["many words " * 100] * 8)[0]
    assert CountVectorizer().fit_transform(texts).shape == (8, 2)
    monkeypatch.setattr(lazy, "memory_limit", lambda: 10_000)
    with pytest.raises(MemoryError, match=REFUSAL):
        CountVectorizer().fit(texts)


def test_models_on_dask_are_not_held_to_the_limit(monkeypatch):
    monkeypatch.setattr(lazy, "memory_limit", lambda: 100)
    pipeline = make_pipeline(dask.PCA(), dask.Ridge(0)).fit(unknown(X), unknown(X[:, 0]))
    assert pipeline.score(unknown(X), unknown(X[:, 0])) == pytest.approx(1)
