"""The speed-up that each row's serial share and barriers allow on more cores than we have.

The row runs once on one thread, and once divided as it would be among that many, with each task
timed on this thread and booked to the worker who would be free first. It is a ceiling: it knows
nothing of memory bandwidth.
"""

import argparse
import time
import warnings
from functools import partial

import contestants
from brisklearn import _core
from inputs import Size
from measure import BY_NAME
from rows import ROWS

# Gathering sixteen threads takes a few transfers between cores for each; this is on the safe side.
BARRIER_SECONDS = 3e-6


def forecast(row, data, cores):
    """The seconds on one thread, the serial share, the barriers, and the seconds on ``cores``."""
    settings = {**row.settings, **row.task.settings(data)}

    def best_run(threads):
        build = contestants.builder(contestants.OURS, row.api, settings, threads)
        work = partial(row.task.work, row.task.prepare(build, data), data)
        runs = []
        for _ in range(2):
            start = time.thread_time()
            began = time.perf_counter()
            in_loops, shared, barriers = _core.forecast(work)
            seconds, clock = time.thread_time() - start, time.perf_counter() - began
            # Time that other programs took is spread evenly, and taken out.
            serial = seconds * (1 - in_loops / clock)
            runs.append((serial + shared * seconds / clock, serial, barriers))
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
