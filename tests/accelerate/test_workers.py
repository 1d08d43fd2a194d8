"""Other processes and threads: accelerated as their caller is, reported, and sharing the cores."""

import asyncio
import multiprocessing
import sys
import threading
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

import numpy as np
import pytest
from joblib import Parallel, delayed, parallel_config

import brisklearn
from accelerate import probes
from brisklearn._accelerate.tally import Timer
from brisklearn._runtime import threads

# joblib adds its own, which Python lists from 3.14 on.
METHODS = sorted({*multiprocessing.get_all_start_methods(), "loky"})
# A cluster takes seconds to start, as does a worker that imports scikit-learn.
slow = pytest.mark.reference
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork")


def count(acceleration, name="probe"):
    return sum(calls.count for calls in acceleration.report().native if calls.name == name)


def check_follows_the_caller(run_three):
    """``run_three()`` gives the modes of three tasks, in workers that it reuses."""
    with brisklearn.accelerate() as acceleration:
        assert run_three() == ["on"] * 3
        with brisklearn.accelerate(force_native=True):
            assert run_three() == ["forced"] * 3
        assert run_three() == ["on"] * 3
    assert count(acceleration) == 9
    assert run_three() == ["plain"] * 3


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_joblib(backend):
    with Parallel(2, backend=backend) as parallel:
        check_follows_the_caller(lambda: parallel(delayed(probes.mode)() for _ in range(3)))


def test_joblib_as_a_generator():
    parallel = Parallel(2, return_as="generator_unordered")
    check_follows_the_caller(lambda: list(parallel(delayed(probes.mode)() for _ in range(3))))


@pytest.mark.parametrize("method", METHODS)
def test_a_pool_that_was_started_under_the_accelerator(method):
    with brisklearn.accelerate():
        probes.mode()  # A forked worker has this call too, and must not send it back.
        pool = multiprocessing.get_context(method).Pool(1, probes.note_mode)
    with pool:
        assert pool.apply(probes.noted_modes) == ["on"]
        assert pool.apply(probes.mode) == "plain"
        with brisklearn.accelerate() as first:
            pool.apply(func=probes.mode)
        assert count(first) == 2  # One is the initializer's.
        check_follows_the_caller(lambda: pool.map(probes.mode, range(3)))
        check_follows_the_caller(lambda: list(pool.imap_unordered(probes.mode, range(3))))


@pytest.mark.parametrize("method", METHODS)
def test_an_executor(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        check_follows_the_caller(lambda: list(pool.map(probes.mode, range(3))))


def test_a_pool_of_threads_gets_bare_results():
    with ThreadPool(2) as pool:
        check_follows_the_caller(lambda: pool.map(probes.mode, range(3)))


@pytest.mark.parametrize("method", METHODS)
def test_a_single_process(method):
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    with brisklearn.accelerate(force_native=True):
        process = context.Process(target=probes.send_mode, args=[theirs])
        process.start()
    process.join()
    assert ours.poll()
    assert ours.recv() == "forced"


def test_a_worker_keeps_what_its_own_initializer_turned_on():
    with brisklearn.accelerate():
        pool = multiprocessing.Pool(1, probes.accelerate_for_good)
    with pool:
        assert pool.apply(probes.mode) == "on"


def test_workers_of_workers():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with brisklearn.accelerate(force_native=True) as acceleration:
            assert pool.submit(probes.in_a_pool, probes.mode).result() == "forced"
        assert count(acceleration) == 1
        assert pool.submit(probes.in_a_pool, probes.mode).result() == "plain"


def test_a_workers_error_shows_none_of_our_frames_and_leaves_it_plain():
    with ProcessPoolExecutor(1) as pool:
        with brisklearn.accelerate(), pytest.raises(KeyError) as caught:
            pool.submit(probes.fail).result()
        assert pool.submit(probes.mode).result() == "plain"
    shown = "".join(traceback.format_exception(caught.value))
    assert "in fail" in shown
    assert "_accelerate" not in shown
    assert "<brisklearn" not in shown


def test_a_pools_processes_share_the_cores(monkeypatch):
    with brisklearn.accelerate():
        assert probes.in_joblib("loky", probes.sharers) == [2, 2]
        with ProcessPoolExecutor(2) as pool:
            assert pool.submit(probes.in_joblib, "multiprocessing", probes.sharers).result() == [
                4,
                4,
            ]
    monkeypatch.setattr(threads, "_usable_cores", lambda: 12)
    monkeypatch.setattr(threads.SHARING, "processes", 4)
    with threads.limit_openmp_threads(12):
        assert [threads.thread_count(n_jobs) for n_jobs in (None, -1, 5)] == [3, 3, 5]


def test_threads_share_the_cores_while_they_are_in_calls(monkeypatch):
    monkeypatch.setattr(threads, "_usable_cores", lambda: 12)

    def call(everyone):
        with threads.limit_openmp_threads(12), Timer("outer"), Timer("inner"):
            everyone.wait()
            share = threads.thread_count(None)
            everyone.wait()
        return share

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(call, [threading.Barrier(3)] * 3)) == [4, 4, 4]
    assert call(threading.Barrier(1)) == 12


@slow
@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_a_cross_validation_fits_the_same_models_in_workers(backend, request):
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import cross_val_predict

    if backend == "dask":
        request.getfixturevalue("client")
    X = np.random.default_rng(0).normal(size=(90, 6))
    forest = RandomForestRegressor(3, max_features=2, random_state=0)
    with brisklearn.accelerate(force_native=True) as acceleration:
        expected = cross_val_predict(forest, X, X[:, 0], cv=3)
        with parallel_config(backend):
            found = cross_val_predict(forest, X, X[:, 0], cv=3, n_jobs=2)
    np.testing.assert_array_equal(found, expected)
    assert count(acceleration, "RandomForestRegressor.fit") == 6


LOCAL = {
    "n_workers": 1,
    "threads_per_worker": 2,
    "protocol": "tcp",
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with brisklearn.accelerate():
        started = distributed.LocalCluster(**LOCAL)
    with started:
        yield started


@pytest.fixture
def client(cluster):
    with cluster.get_client() as client:
        yield client


@slow
def test_dasks_futures(client):
    check_follows_the_caller(lambda: client.gather(client.map(probes.mode, range(3), pure=False)))


@slow
@pytest.mark.parametrize("scheduler", ["distributed", "processes", "threads"])
def test_dasks_delayed(client, scheduler):
    import dask

    def run_three():
        tasks = [dask.delayed(probes.mode)() for _ in range(3)]
        return list(dask.compute(*tasks, scheduler=scheduler, num_workers=1))

    check_follows_the_caller(run_three)


@slow
def test_joblibs_dask_backend_also_within_a_task(client):
    def nested():
        with parallel_config("dask"):
            return Parallel(2)([delayed(probes.in_joblib)("dask", probes.mode)])[0]

    check_follows_the_caller(lambda: [*nested(), client.submit(probes.mode, pure=False).result()])


@slow
def test_a_dask_worker_is_plain_after_an_error(client):
    with brisklearn.accelerate(), pytest.raises(KeyError):
        client.submit(probes.fail).result()
    assert client.submit(probes.mode, pure=False).result() == "plain"


@slow
def test_the_first_task_of_an_asynchronous_client():
    distributed = pytest.importorskip("distributed")

    async def run():
        async with distributed.Client(asynchronous=True, **LOCAL) as client:
            with brisklearn.accelerate() as acceleration:
                return await client.submit(probes.mode), count(acceleration)

    assert asyncio.run(run()) == ("on", 1)


@slow
def test_dask_workers_in_this_process_count_once():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, **LOCAL) as client:
        check_follows_the_caller(
            lambda: client.gather(client.map(probes.mode, range(3), pure=False))
        )


@slow
def test_a_dask_worker_without_brisklearn_runs_plainly_and_says_so_once():
    distributed = pytest.importorskip("distributed")

    def lose_brisklearn():
        assert "brisklearn" not in sys.modules
        sys.modules.update(brisklearn=None, sklearn=sys)

    with distributed.Client(**LOCAL) as client, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        client.run(lose_brisklearn)
        with brisklearn.accelerate():
            assert client.gather(client.map(abs, [-1, -2])) == [1, 2]
    assert sum("cannot import brisklearn" in str(each.message) for each in caught) == 1
