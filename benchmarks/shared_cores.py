"""Two fits at once against one alone, for each threaded estimator with default settings."""

import argparse
import inspect
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import everyday

BAR = 2.5
# Shorter fits are repeated to fill this time, so that the scheduler's slices average out.
SECONDS = 0.5


def threaded(parts):
    """Wrappers run several fits at once only when asked to, and the rest need other input."""
    others = ("timeseries", "active", "Spectrogram", "Cascade")
    for path in everyday.estimators():
        parameters = inspect.signature(everyday.named("brisklearn", path)).parameters
        is_wanted = any(part in path for part in parts or [""])
        if is_wanted and "n_jobs" in parameters and not any(name in path for name in others):
            yield path


def _begin(barrier):
    global _barrier
    _barrier = barrier
    warnings.simplefilter("ignore")


def _time(library, path, label, is_first):
    """The seconds of the same fits alone, for the first process, and then beside the other."""
    work = everyday.estimator_work(library, path, everyday.SHAPES[label])

    def fit():
        model = work.fit()
        if path.endswith(everyday.LAZY):
            work.predict(model)

    def mean_seconds():
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < SECONDS:
            fit()
            count += 1
        return (time.perf_counter() - start) / count

    fit()
    _barrier.wait()
    alone = mean_seconds() if is_first else None
    _barrier.wait()
    return alone, mean_seconds()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="parts of names such as cluster.KMeans")
    parser.add_argument("--shape", action="append", choices=["small", "medium", "tall", "wide"])
    parser.add_argument("--library", default="brisklearn", choices=["brisklearn", "sklearn"])
    options = parser.parse_args()
    context, ratios = multiprocessing.get_context("spawn"), []
    with ProcessPoolExecutor(2, context, _begin, [context.Barrier(2)]) as pool:
        for path in threaded(options.parts):
            for label in options.shape or ["medium", "tall"]:
                both = [pool.submit(_time, options.library, path, label, i == 0) for i in range(2)]
                (alone, first), (_, second) = (each.result() for each in both)
                ratios.append(max(first, second) / alone)
                verdict = "" if ratios[-1] <= BAR else "  ABOVE THE BAR"
                print(f"{path:50}{label:8}{alone:9.4f} s {ratios[-1]:6.2f}×{verdict}", flush=True)
    print(f"{len(ratios)} fits: from {min(ratios):.2f}× to {max(ratios):.2f}×")


if __name__ == "__main__":
    main()
