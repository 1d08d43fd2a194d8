"""Every estimator and metric against scikit-learn's, for example: python benchmarks/sweep.py PCA"""

import argparse
import json
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

import contestants
import everyday

# A call is repeated for so many seconds, and the best time counts.
PATIENCE = 0.15
# A held-out score may be this much below scikit-learn's: the two draw different random numbers,
# and a small table has few rows to test on.
TOLERANCE = 0.06


def best_time(call, is_tiny):
    """Its least seconds, and its result. A first call under a second does not count alone."""
    times = []
    while not times or (not is_tiny and sum(times) < (1 if len(times) == 1 else PATIENCE)):
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def _measure_here(library, paths, shapes, is_tiny):
    warnings.simplefilter("ignore")
    for path in paths:
        for label in shapes:
            shape = everyday.SHAPES[label]
            shape = everyday.tiny(shape) if is_tiny else shape
            if path.rsplit(".", 1)[1].islower():
                if call := everyday.metric_call(library, path, shape):
                    yield f"{path} {label} call", best_time(call, is_tiny)[0], None
            elif work := everyday.estimator_work(library, path, shape):
                seconds, model = best_time(work.fit, is_tiny)
                yield f"{path} {label} fit", seconds, work.score and float(work.score(model))
                if work.predict:
                    seconds, _ = best_time(lambda: work.predict(model), is_tiny)  # noqa: B023
                    yield f"{path} {label} predict", seconds, None


def measure(library, paths, shapes, is_tiny=False, threads=None):
    """By call, its seconds and held-out score, from a process of the library's own."""
    printed = subprocess.check_output(
        [sys.executable, __file__, "--here", json.dumps([library, paths, shapes, is_tiny])],
        env=contestants.environment(library, threads),
    )
    return {call: (seconds, score) for call, seconds, score in json.loads(printed)}


def shared_paths(parts=()):
    """What both libraries have, and whose path holds one of the parts if any are given."""
    return [
        path
        for path in everyday.estimators() + everyday.metrics()
        if any(part in path for part in parts or [""]) and everyday.named("sklearn", path)
    ]


def worse_scores(ours, theirs):
    """Leaves out fits where scikit-learn's has diverged, and the perceptron, which ends wherever
    its last few mistakes take it."""
    return [
        f"{call}: {score:.3f} against {peer:.3f}"
        for call, (_, score) in ours.items()
        if score is not None and (peer := theirs[call][1]) > -1 and score < peer - TOLERANCE
        if "Perceptron" not in call
    ]


def report(ours, theirs):
    """A line of ratios for each estimator's method, and a summary."""
    ratios = {call: theirs[call][0] / seconds for call, (seconds, _) in ours.items()}
    lines = {}
    for call, ratio in ratios.items():
        path, label, method = call.split()
        cell = f"{ratio:.3g}× ({1000 * ours[call][0]:.3g})"
        lines.setdefault(f"{path.rsplit('.', 1)[1]} {method}", {})[label] = cell
    yield f"{'Ratio (our milliseconds)':44}" + "".join(f"{label:19}" for label in everyday.SHAPES)
    for name, cells in lines.items():
        yield f"{name:44}" + "".join(f"{cells.get(label, ''):19}" for label in everyday.SHAPES)
    losses = [f"{call} {ratio:.2f}×" for call, ratio in ratios.items() if ratio < 1]
    yield f"{len(ratios)} calls, median {statistics.median(ratios.values()):.1f}×"
    yield f"{len(losses)} under 1×: {', '.join(losses)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="parts of names such as cluster.KMeans")
    parser.add_argument("--shape", action="append", choices=everyday.SHAPES)
    parser.add_argument("--keep", type=Path, help="a file for scikit-learn's times, to reuse them")
    parser.add_argument("--threads", type=int, help="ours; by default, all the cores")
    parser.add_argument("--here", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return print(json.dumps(list(_measure_here(*options.here))))

    paths, shapes = shared_paths(options.parts), options.shape or list(everyday.SHAPES)
    ours = measure(contestants.OURS, paths, shapes, threads=options.threads)
    theirs = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
    if missing := sorted({call.split()[0] for call in ours.keys() - theirs.keys()}):
        theirs |= measure("sklearn", missing, shapes)
        if options.keep:
            options.keep.write_text(json.dumps(theirs))
    print(*report(ours, theirs), sep="\n")
    if worse := worse_scores(ours, theirs):
        sys.exit("Worse than scikit-learn's: " + "; ".join(worse))


if __name__ == "__main__":
    main()
