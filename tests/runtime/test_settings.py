"""The choice of SIMD level, and the limits on threads."""

import os
import subprocess
import sys

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import brisklearn
from brisklearn import _core
from runtime.children import count_threads, fit_and_predict, output_of
from runtime.threads import threads_started
from runtime.workloads import ESTIMATORS, SMALL

LEVELS = _core.simd_levels()
counts_threads = pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")


def show_config_with(**variables):
    command = [sys.executable, "-c", "import brisklearn; brisklearn.show_config()"]
    environment = {**os.environ, **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("asked", "level"),
    [*((one, one) for one in LEVELS), (" Baseline", "baseline"), ("", LEVELS[-1])],
)
def test_simd_level_follows_the_environment(asked, level):
    assert f" {level} (available" in show_config_with(BRISKLEARN_SIMD=asked).stdout


@pytest.mark.parametrize("asked", sorted({"avx2", "avx512", "fastest"} - set(LEVELS)))
def test_a_level_that_cannot_run_fails_the_import(asked):
    message = show_config_with(BRISKLEARN_SIMD=asked).stderr.splitlines()[-1]
    assert message.startswith(f"ImportError: BRISKLEARN_SIMD={asked}: ")
    assert ", ".join(LEVELS) in message


def test_show_config(simd_level, capsys):
    with threadpool_limits(1):
        brisklearn.show_config()
    title, *lines = capsys.readouterr().out.splitlines()
    shown = {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}
    assert title == f"brisklearn {brisklearn.__version__}"
    assert shown["SIMD"] == f"{simd_level} (available: {', '.join(LEVELS)})"
    assert (shown["threads"], shown["NumPy"]) == ("1", np.__version__)


def test_default_threads_stay_within_the_usable_cores():
    printed = show_config_with(OMP_NUM_THREADS="999").stdout
    assert f"threads: {joblib.cpu_count()} " in " ".join(printed.split())


@counts_threads
def test_omp_num_threads_limits_the_default():
    assert output_of(count_threads, OMP_NUM_THREADS="1").split() == ["0"] * len(ESTIMATORS)


@counts_threads
@pytest.mark.parametrize("name", ESTIMATORS)
def test_threadpoolctl_limits_the_default_and_n_jobs_overrides_it(name):
    def started(limit, n_jobs):
        def work():
            with threadpool_limits(limit, "openmp"):
                fit_and_predict(name, n_jobs=n_jobs)

        return threads_started(work)

    fit_and_predict(name)
    assert started(limit=1, n_jobs=None) == 0
    assert started(limit=4, n_jobs=1) == 0
    # A perceptron's steps follow one another, and two classes need only one perceptron.
    assert (name != "Perceptron") <= started(limit=1, n_jobs=3) <= 2


@pytest.mark.parametrize("name", ESTIMATORS)
def test_n_jobs_leaves_the_global_counts_alone(name):
    fit_and_predict(name, SMALL)  # It may load libraries.
    before = threadpool_info()
    fit_and_predict(name, n_jobs=3)
    assert threadpool_info() == before


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all", 10**6])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_bad_n_jobs(name, n_jobs):
    with pytest.raises(ValueError, match="n_jobs must"):
        fit_and_predict(name, SMALL, n_jobs=n_jobs)
