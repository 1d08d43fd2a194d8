"""On two worker processes."""

import contextvars
import os
import warnings
from unittest import mock

import joblib
import numpy as np
import pytest

from brisklearn import cluster, decomposition
from brisklearn.dask import (
    PCA,
    KMeans,
    LinearRegression,
    LogisticRegression,
    NearestNeighbors,
    predict,
)
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection import GridSearchCV, cross_validate, evaluate
from brisklearn.tree import DecisionTreeClassifier
from contract.case import assert_same
from distance_oracle import brute_neighbors
from on_dask.layouts import (
    Grumbler,
    blobs,
    by_columns,
    count_shelves,
    da,
    die_at_summary,
    dying_once,
    process_of,
    uneven,
    unknown,
)

wait = pytest.importorskip("distributed").wait

X = 1.7e9 + blobs().round()
Y = (X[:, 0] > np.median(X[:, 0])) ^ (np.arange(len(X)) % 7 == 0)


def results(table):
    kmeans = KMeans(4, max_iter=3, random_state=0).fit(table)
    pca = PCA(3).fit(table)
    found = NearestNeighbors().fit(table).kneighbors(X[:50])
    coefs = (model.fit(table, Y).coef_ for model in (LinearRegression(), LogisticRegression()))
    return kmeans.cluster_centers_, kmeans.inertia_, pca.components_, *found, *coefs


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
    y = (table[:, 0] ** 2).persist()
    wait([table, y])
    with get_task_stream(client) as stream:
        KMeans(4, max_iter=2, random_state=0).fit(table)
        PCA().fit(table)
        LinearRegression().fit(table, y)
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


def test_a_worker_is_killed_during_a_pass(client, tmp_path):
    held = da.from_array(X, chunks=(100, 5)).map_blocks(np.copy).persist()
    expected = PCA().fit(held).components_
    before = set(client.run(os.getpid).values())
    # With four blocks, this read falls in the second pass.
    fragile = held.map_blocks(dying_once, str(tmp_path), 7, os.getpid(), meta=X[:0])
    assert_same(PCA().fit(fragile).components_, expected)
    victim = int((tmp_path / "victim").read_text("utf-8"))
    assert victim in before - set(client.run(os.getpid).values())


def test_a_worker_is_killed_with_the_blocks_that_it_keeps(client):
    rows = np.random.default_rng(0).normal(size=(400, 2))
    held = da.from_array(rows, chunks=(100, 2)).map_blocks(np.copy).persist()
    model = KMeans(6, init=rows[:6], max_iter=8, tol=0)
    expected = model.fit(held).cluster_centers_
    wait(held)
    (holder, *_), *_ = client.who_has(held).values()
    victim = client.run(die_at_summary, 9, workers=[holder])[holder]
    assert_same(model.fit(held).cluster_centers_, expected)
    assert victim not in client.run(os.getpid).values()


@pytest.mark.parametrize("model", [KMeans(4, random_state=0), LogisticRegression()], ids=repr)
def test_blocks_are_read_once_and_released(client, tmp_path, model):
    table = da.from_array(X, chunks=(100, 5))
    model.fit(table.map_blocks(dying_once, str(tmp_path), 0, os.getpid(), meta=X[:0]), Y)
    assert len(list(tmp_path.glob("read*"))) == 4
    assert not any(client.run(count_shelves).values())


def fit_on_workers(_):
    with joblib.parallel_config(backend="dask"):
        cross_validate(Grumbler(), X, 1.0 * Y, cv=2, error_score="raise")


def predict_on_workers(model):
    predict(model, da.from_array(X, chunks=(250, 5))).compute()


def heard_here():
    """The client warns on a thread of its own, whose warnings free-threaded Python keeps apart."""
    context = contextvars.copy_context()

    def warn(*args, **kwargs):
        context.copy().run(warnings.warn, *args, **kwargs)

    return mock.patch("distributed.client.warnings", mock.Mock(wraps=warnings, warn=warn))


@pytest.mark.parametrize("work", [fit_on_workers, predict_on_workers])
def test_warnings_from_workers_obey_the_users_filters(client, work):
    with pytest.warns(DataWarning):
        model = Grumbler().fit(X, 1.0 * Y)
    for _ in range(2):  # A worker must not keep quiet about what it has said before.
        with pytest.warns(DataWarning, match="grumbles"), heard_here():
            work(model)
    with warnings.catch_warnings(record=True, action="always") as caught, heard_here():
        warnings.filterwarnings("ignore", module="on_dask.layouts")
        work(model)
        assert not [each for each in caught if each.category is DataWarning]
        warnings.filterwarnings("error", ".* grumbles", UserWarning)
        with pytest.raises(DataWarning, match="grumbles"):
            work(model)
