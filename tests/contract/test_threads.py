"""Results do not depend on the thread count, shown on data that really starts threads."""

import joblib
import pytest

from contract.case import assert_same
from contract.discovery import for_each_case
from facilities import HAS_PROC
from runtime.threads import threads_started

# A case whose table starts no thread is tried again with this many times the rows.
GROWTH = 8


def results_of(case, arguments, n_jobs):
    return case.fit_results(*arguments, n_jobs=n_jobs, **case.threaded_settings)


@pytest.fixture
def run(monkeypatch):
    """Gives the results of a fit, and how many threads or workers helped, or None if unknown."""
    workers = []
    dispatch = joblib.Parallel.__call__

    def counting(parallel, tasks):
        workers.append(joblib.effective_n_jobs(parallel.n_jobs) - 1)
        return dispatch(parallel, tasks)

    monkeypatch.setattr(joblib.Parallel, "__call__", counting)

    def run(case, arguments, n_jobs):
        workers.clear()
        if not HAS_PROC:
            return results_of(case, arguments, n_jobs), None
        results = {}
        n_threads = threads_started(lambda: results.update(results_of(case, arguments, n_jobs)))
        return results, max([n_threads, *workers])

    return run


@for_each_case(lambda case: case.has_parameter("n_jobs"))
def test_same_bits_on_any_thread_count(case, run):
    n_rows, n_columns = case.threaded_shape
    for shape in ((n_rows, n_columns), (GROWTH * n_rows, n_columns)):
        arguments = case.arguments(shape, whole=False)
        expected = results_of(case, arguments, n_jobs=1)
        found, n_helpers = run(case, arguments, n_jobs=2)
        if n_helpers != 0 or case.ignores_n_jobs:
            break
    if n_helpers is not None:
        assert bool(n_helpers) != case.ignores_n_jobs, "Give the Case a larger `threaded_shape`."
    assert_same(found, expected, "n_jobs=2")
    # More processes would each take longer to start than this whole test.
    with joblib.parallel_config("threading"):
        assert_same(results_of(case, arguments, n_jobs=5), expected, "n_jobs=5")
