"""OpenMP's variables and threadpoolctl limit our threads, and our guard limits Apple's BLAS."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from brisklearn import _core
from brisklearn._runtime import system, threads
from brisklearn._runtime.thread_limit import thread_limit

ALL = os.cpu_count()


def printed_by(code, **variables):
    others = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    return subprocess.check_output([sys.executable, "-c", code], env=others | variables, text=True)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ALL),
        ({"OMP_NUM_THREADS": " 7"}, 7),
        ({"OMP_NUM_THREADS": "5,2"}, 5),
        ({"OMP_NUM_THREADS": "7", "OMP_THREAD_LIMIT": "3"}, 3),
        ({"OMP_NUM_THREADS": "0", "OMP_THREAD_LIMIT": "many"}, ALL),
    ],
    ids=["unset", "count", "list", "ceiling", "invalid"],
)
def test_the_environment_sets_the_limit(variables, expected):
    code = "from brisklearn._runtime.thread_limit import thread_limit; print(thread_limit())"
    assert int(printed_by(code, **variables)) == expected


def test_threadpoolctl_knows_the_core_as_soon_as_an_estimator_is_imported():
    code = """if True:
        from brisklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits
        with threadpool_limits(5):
            from brisklearn._runtime.thread_limit import thread_limit
            print(thread_limit())"""
    assert int(printed_by(code)) == 5


def test_threadpoolctl_lists_no_other_core_as_ours():
    import scipy.optimize  # noqa: F401  It loads a _core of its own.

    (ours,) = (one for one in threadpool_info() if one["internal_api"] == "brisklearn")
    assert os.path.samefile(ours["filepath"], _core.__file__)


def test_a_limit_is_the_calling_threads_own_and_ends_with_its_block():
    before = thread_limit()
    with threadpool_limits(before + 5, "openmp"), ThreadPoolExecutor(1) as pool:
        assert thread_limit() == before + 5
        assert pool.submit(thread_limit).result() != before + 5
    assert thread_limit() == before


class AppleBlas:
    """Stands in for Accelerate, whose model 0 is threaded and 1 is not."""

    model = 0

    def BLASGetThreading(self):
        return self.model

    def BLASSetThreading(self, model):
        self.model = model


def test_the_guard_holds_apples_blas_to_one_thread(monkeypatch):
    library = system._apple_blas() or AppleBlas()
    monkeypatch.setattr(system, "_apple_blas", lambda: library)
    with threads.single_threaded_blas():
        with pytest.raises(KeyError), threads.single_threaded_blas():
            raise KeyError
        assert library.BLASGetThreading() == 1
    assert library.BLASGetThreading() == 0
