"""Block-wise prediction, the kinds of table that are taken, and stored models."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from brisklearn import clone, load, save
from brisklearn.dask import PCA, KMeans, NearestNeighbors, predict
from brisklearn.exceptions import NotFittedError
from brisklearn.gaussian_process import GaussianProcessRegressor
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import OneHotEncoder, TableEncoder
from brisklearn.tree import DecisionTreeClassifier
from contract.case import assert_same
from on_dask.layouts import LAYOUTS, blobs, da, uneven

X = blobs(100)
LABELS = np.array(["no", "perhaps", "yes"])[np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.6]))]
MODELS = [KMeans(3, random_state=0), PCA(2), NearestNeighbors(metric="cosine")]
WITHOUT_DASK = """
import sys
sys.modules["dask"] = None
import brisklearn
print(brisklearn.load(sys.argv[1]).predict([[0.0] * 5])[0])
"""


def output_of(model, rows):
    return model.kneighbors(rows) if hasattr(model, "kneighbors") else model.transform(rows)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predictions_have_the_chunks_of_x_and_the_true_type(layout, method):
    model = DecisionTreeClassifier(max_depth=2).fit(X, LABELS)
    lazy, expected = predict(model, layout(X), method=method), getattr(model, method)(X)
    np.testing.assert_array_equal(lazy.chunks[0], layout(X).chunks[0])
    assert (lazy.dtype, lazy.shape[1:]) == (expected.dtype, expected.shape[1:])
    np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


def test_several_outputs_and_options():
    # Without noise the variance is a difference of near equals, and shows how BLAS rounds a block.
    noise = np.random.default_rng(0).normal(size=30)
    model = GaussianProcessRegressor().fit(X[:30], X[:30, 0] + noise)
    lower, upper = predict(model, uneven(X), method="predict_interval", level=0.5)
    np.testing.assert_allclose(da.compute(lower, upper), model.predict_interval(X, level=0.5))


def test_a_later_fit_does_not_change_lazy_results():
    model = DecisionTreeRegressor().fit(X, X[:, :2])
    lazy = predict(model, uneven(X))
    model.fit(X, -X[:, :2])
    np.testing.assert_array_equal((2 * lazy[10:]).compute(), 2 * X[10:, :2])


@pytest.mark.filterwarnings("error:X does not have valid feature names")
def test_dataframes_are_matched_by_name():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(X, columns=list("abcde"))
    spread = dd.from_pandas(frame, npartitions=3)
    for model in map(clone, MODELS):
        assert model.fit(spread).feature_names_in_.tolist() == list("abcde")
        lazy = output_of(model, spread[list("edcba")])
        assert_same(da.compute(lazy)[0], output_of(model, frame))
    model = KMeans(3, random_state=0).fit(spread, sample_weight=spread["a"].abs())
    assert model.score(spread[list("edcba")], None, abs(X[:, 0])) == pytest.approx(-model.inertia_)

    mixed = frame.assign(word=LABELS)
    pipeline = make_pipeline(TableEncoder(), DecisionTreeClassifier()).fit(mixed, LABELS)
    filtered = dd.from_pandas(mixed.assign(row=range(100)), npartitions=4).query("row >= 40")
    assert predict(pipeline, filtered[list(mixed)]).compute().tolist() == LABELS[40:].tolist()


def test_a_pipeline_of_dask_estimators_stays_lazy():
    pipeline = make_pipeline(PCA(2), KMeans(2, init=[[-1, 0], [1, 0]]))
    labels = clone(pipeline).fit(uneven(X)).predict(uneven(X))
    assert isinstance(labels, da.Array)
    np.testing.assert_array_equal(labels, pipeline.fit(X).predict(X))


def test_predict_refusals():
    model = DecisionTreeClassifier()
    with pytest.raises(NotFittedError):
        predict(model, uneven(X))
    model.fit(X, LABELS)
    for table, options, message in [
        (uneven(X), {"method": "transform"}, "DecisionTreeClassifier lacks"),
        (uneven(X), {"method": "fit", "y": LABELS}, "another model"),
        (uneven(X[:, :3]), {}, "X has 3 features"),
        (uneven(X[:0]), {}, "X is empty"),
        (uneven(X[:, 0]), {}, "2-D"),
    ]:
        with pytest.raises(ValueError, match=message):
            predict(model, table, **options)
    with pytest.raises(TypeError, match="must be a Dask array or DataFrame, got ndarray"):
        predict(model, X)
    with pytest.raises(TypeError, match="sparse output"):
        predict(OneHotEncoder().fit(X), uneven(X), method="transform")
    with pytest.raises(ValueError, match="one result for each row"):
        predict(PCA().fit(X), uneven(X), method="score")


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_failed_fit_names_the_cause_and_keeps_the_earlier_one(model):
    model = clone(model).fit(uneven(X))
    before, gapped = output_of(model, X), X[:, :4].copy()
    gapped[17, 3] = np.nan
    for table, message in [
        (uneven(gapped), r"X\[15:50\] contains NaN .* column 3 \(first at row 2\)"),
        (uneven(X.astype(str)), "holds text"),
        (uneven(X[:0]), "X is empty"),
        (da.from_array(X, chunks=50).map_blocks(lambda rows: rows[1:]), "49 rows, not 50"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(table)
    assert_same(output_of(model, X), before)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_models_are_saved_and_pickled_without_their_graphs(model, tmp_path):
    model = clone(model).fit(uneven(X))
    save(model, tmp_path / "model.brisk")
    pickled = pickle.dumps(model)
    assert b"dask." not in pickled.replace(b"brisklearn.dask", b"")
    for stored in (load(tmp_path / "model.brisk"), pickle.loads(pickled)):
        assert type(stored) is type(model)
        assert_same(output_of(stored, X), output_of(model, X))
        assert_same(da.compute(output_of(stored, uneven(X)))[0], output_of(model, X))


def test_a_saved_model_predicts_where_dask_is_not_installed(tmp_path):
    model = KMeans(3, random_state=0).fit(uneven(X))
    save(model, tmp_path / "model.brisk")
    command = [sys.executable, "-c", WITHOUT_DASK, tmp_path / "model.brisk"]
    assert int(subprocess.check_output(command)) == model.predict([[0.0] * 5])[0]
