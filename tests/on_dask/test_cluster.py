"""On two worker processes."""

import os
import warnings

import joblib
import numpy as np
import pytest

from brisklearn import cluster, decomposition
from brisklearn.dask import PCA, KMeans, NearestNeighbors, predict
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection import GridSearchCV, cross_validate, evaluate
from brisklearn.tree import DecisionTreeClassifier
from contract.case import assert_same
from distance_oracle import brute_neighbors
from on_dask.layouts import Grumbler, blobs, by_columns, da, dying_once, process_of, uneven, unknown

X = 1.7e9 + blobs().round()
Y = (X[:, 0] > np.median(X[:, 0])) ^ (np.arange(len(X)) % 7 == 0)


def results(table):
    kmeans = KMeans(4, max_iter=3, random_state=0).fit(table)
    pca = PCA(3).fit(table)
    found = NearestNeighbors().fit(table).kneighbors(X[:50])
    return kmeans.cluster_centers_, kmeans.inertia_, pca.components_, *found


@pytest.mark.parametrize("layout", [by_columns, unknown])
def test_results_match_one_machine(client, layout):
    table = layout(X).persist()
    kmeans, expected = KMeans(4, init=X[:4]).fit(table), cluster.KMeans(4, init=X[:4]).fit(X)
    np.testing.assert_allclose(kmeans.cluster_centers_, expected.cluster_centers_, 1e-15)
    assert_same(kmeans.labels_.compute(), expected.labels_)
    positions = PCA(3).fit_transform(table).compute()
    np.testing.assert_allclose(positions, decomposition.PCA(3).fit_transform(X), atol=1e-5)
    found = NearestNeighbors().fit(table).kneighbors(da.from_array(X, chunks=(250, 5)))
    assert_same(da.compute(*found), brute_neighbors(X, X, 5))
    tree = DecisionTreeClassifier().fit(X, Y)
    assert_same(predict(tree, table).compute(), tree.predict(X))


def test_the_same_bits_on_every_scheduler(client):
    import dask

    table = uneven(blobs())
    on_workers = results(table)
    for scheduler in ("synchronous", "threads"):
        with dask.config.set(scheduler=scheduler):
            assert_same(results(table), on_workers)


def test_only_small_summaries_are_made_or_sent(client):
    from distributed import get_task_stream

    table = da.random.default_rng(0).normal(size=(120_000, 8), chunks=(20_000, 8)).persist()
    table.sum().compute()
    with get_task_stream(client) as stream:
        KMeans(4, max_iter=2, random_state=0).fit(table)
        PCA().fit(table)
        PCA(svd_solver="full").fit(table)
        NearestNeighbors().fit(table).kneighbors(np.zeros((3, 8)))
    assert len({task["worker"] for task in stream.data}) == 2
    assert max(task["nbytes"] for task in stream.data) < table.nbytes / 500


def test_searches_and_cross_validation_run_on_the_workers(client):
    workers = set(client.run(os.getpid).values())
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 3, 4]}
    scoring = {"accuracy": "accuracy", "process": process_of}

    def run():
        search = GridSearchCV(tree, grid, scoring=scoring, refit="accuracy").fit(X, Y)
        folds = cross_validate(tree, X, Y, scoring=scoring)
        processes = [search.cv_results_[f"split{i}_test_process"] for i in range(5)]
        scores = search.cv_results_["mean_test_accuracy"], folds["test_accuracy"]
        report = evaluate(GridSearchCV(tree, grid, cv=2), blobs(), Y, cv=2, random_state=0)
        return set(np.ravel(processes)), set(folds["test_process"]), (*scores, str(report))

    with joblib.parallel_config(backend="dask", client=client):
        of_search, of_folds, scores = run()
    assert of_search | of_folds == workers
    here, _, expected = run()
    assert here == {os.getpid()}
    assert_same(scores, expected)


# With four blocks, these reads fall in the second of Lloyd's steps, and in PCA's second pass.
@pytest.mark.parametrize(
    ("model", "after", "attribute"),
    [
        (KMeans(4, init=X[:4]), 11, "cluster_centers_"),
        (PCA(), 7, "components_"),
    ],
    ids=["kmeans", "pca"],
)
def test_a_worker_is_killed_during_a_fit(client, tmp_path, model, after, attribute):
    held = da.from_array(X, chunks=(100, 5)).map_blocks(np.copy).persist()
    expected = getattr(model.fit(held), attribute)
    before = set(client.run(os.getpid).values())
    fragile = held.map_blocks(dying_once, str(tmp_path), after, os.getpid(), meta=X[:0])
    assert_same(getattr(model.fit(fragile), attribute), expected)
    victim = int((tmp_path / "victim").read_text())
    assert victim in before - set(client.run(os.getpid).values())


def fit_on_workers(_):
    with joblib.parallel_config(backend="dask"):
        cross_validate(Grumbler(), X, 1.0 * Y, cv=2, error_score="raise")


def predict_on_workers(model):
    predict(model, da.from_array(X, chunks=(250, 5))).compute()


@pytest.mark.parametrize("work", [fit_on_workers, predict_on_workers])
def test_warnings_from_workers_obey_the_users_filters(client, work):
    with pytest.warns(DataWarning):
        model = Grumbler().fit(X, 1.0 * Y)
    for _ in range(2):  # A worker must not keep quiet about what it has said before.
        with pytest.warns(DataWarning, match="grumbles"):
            work(model)
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.filterwarnings("ignore", module="on_dask.layouts")
        work(model)
        assert not [each for each in caught if each.category is DataWarning]
        warnings.filterwarnings("error", ".* grumbles", UserWarning)
        with pytest.raises(DataWarning, match="grumbles"):
            work(model)
