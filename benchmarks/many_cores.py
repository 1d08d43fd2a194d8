"""The speed-up that each row's serial share and barriers allow on more cores than we have.

The row runs once on one thread, and once divided as it would be among that many, with each task
timed on this thread and booked to the worker who would be free first. It is a ceiling: it knows
nothing of memory bandwidth.
"""

import argparse
import time
import warnings
from contextlib import contextmanager
from functools import partial
from unittest import mock

from threadpoolctl import threadpool_limits

import contestants
from brisklearn import _core
from brisklearn._runtime import threads
from inputs import Size
from measure import BY_NAME
from rows import ROWS

# Gathering sixteen threads takes a few transfers between cores for each; this is on the safe side.
BARRIER_SECONDS = 3e-6


@contextmanager
def as_if_on(cores):
    """Also reaches functions without ``n_jobs``. Idle BLAS threads would add to the CPU time."""
    with (
        mock.patch.object(threads, "_usable_cores", return_value=cores),
        threadpool_limits({"openmp": cores, "blas": 1}),
    ):
        yield


def forecast(row, data, cores):
    """The seconds on one thread, the serial share, the barriers, and the seconds on ``cores``."""
    settings = {**row.settings, **row.task.settings(data)}

    def best_run(count):
        build = contestants.builder(contestants.OURS, row.api, settings, count)
        work = partial(row.task.work, row.task.prepare(build, data), data)
        runs = []
        for _ in range(2):
            with as_if_on(count):
                start = time.process_time()
                in_loops, shared, barriers = _core.forecast(work)
                serial = time.process_time() - start - in_loops
            runs.append((serial + shared, serial, barriers))
        return min(runs)

    alone, (seconds, serial, barriers) = best_run(1)[0], best_run(cores)
    return alone, serial / alone, barriers, seconds + barriers * BARRIER_SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[row.name for row in ROWS])
    parser.add_argument("--cores", type=int, default=16)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| Row | One thread, s | Serial | Barriers | On {options.cores} cores |")
    print("|---|---|---|---|---|")
    for row in map(BY_NAME.get, options.rows):
        alone, serial, barriers, seconds = forecast(row, row.data(Size()), options.cores)
        cells = f"{alone:.3g} | {serial:.1%} | {barriers:,} | {alone / seconds:.1f}×"
        print(f"| `{row.name}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
