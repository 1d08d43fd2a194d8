"""Native code as a guest in a Python process: signals, fork, memory and the caller's threads."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from brisklearn import _core
from facilities import needs_fork, needs_known_blas, needs_proc
from runtime import children
from runtime.workloads import ESTIMATORS, LONG_CALLS, OVERSIZED, THREADED, table

# The promise is half a second. This allows for a busy machine, and the calls take far longer.
SECONDS_TO_STOP = 3


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_ends_a_long_call_and_leaves_the_earlier_fit(name):
    assert float(children.output_of(children.interrupt, name)) < SECONDS_TO_STOP


@pytest.mark.parametrize("n_jobs", ["1", "2"])
def test_the_interpreter_exits_cleanly_while_daemon_threads_fit(n_jobs):
    children.output_of(children.exit_during_fits, n_jobs)


@needs_fork
@pytest.mark.parametrize("name", ESTIMATORS)
def test_forked_children_finish_with_the_same_results(name):
    children.output_of(children.fork, name)


@needs_proc
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="It holds freed memory.")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_memory_levels_off_over_refits(name):
    # Keeping each fit's rows would come to 10 MB.
    assert int(children.output_of(children.refit, name)) < 1e6


@pytest.mark.parametrize("name", ESTIMATORS)
def test_eight_threads_predict_on_one_new_model(name):
    """They start together, so they also race to build its native cache."""
    X, y = table(*THREADED)
    batches = [X[start : start + 2**start] for start in range(8)]
    reference, model = (ESTIMATORS[name]().fit(X, y) for _ in range(2))
    start = threading.Barrier(8)

    def predict(batch):
        start.wait(children.PATIENCE)
        return [model.predict(batch) for _ in range(10)]

    with ThreadPoolExecutor(8) as pool:
        for batch, found in zip(batches, pool.map(predict, batches), strict=True):
            np.testing.assert_array_equal(found, [reference.predict(batch)] * 10)


@pytest.mark.parametrize("name", OVERSIZED)
def test_an_output_that_cannot_fit_is_refused_before_any_work(name):
    with pytest.raises(MemoryError, match=r"would take [\d,.]+ GB"):
        OVERSIZED[name](np.zeros((3_000_000, 1), np.float32))


@needs_known_blas
def test_blas_is_held_to_one_thread_from_any_thread_and_then_restored():
    assert children.output_of(children.blas_threads_held).split() == ["1", "1", "3"]


@needs_proc
def test_a_fork_ends_the_helpers_and_both_processes_start_their_own():
    assert children.output_of(children.helpers_around_a_fork).split() == ["2", "0", "2", "0", "2"]


def test_a_signal_handler_may_call_the_core_during_a_loop():
    children.output_of(children.fit_in_a_signal_handler)


def test_a_forecast_shares_out_the_time_of_loops_and_changes_no_result():
    X, y = table(*THREADED)
    model = ESTIMATORS["RandomForestClassifier"]().set_params(n_jobs=4)
    expected = model.fit(X, y).predict_proba(X)
    alone, shared, barriers = _core.forecast(lambda: model.fit(X, y))
    assert 0 < shared < alone
    assert barriers > 0
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    assert _core.forecast(lambda: model.set_params(n_jobs=1).fit(X, y)) == (0, 0, 0)
