"""Times the programs in scripts/ as whole processes: plain, and under each accelerator.

    python benchmarks/whole_scripts.py DATA_FOLDER [script ...]

A script's scores are its lines "name: 0.1234". Ours must be as good as the plain run's.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

SCRIPTS = sorted((Path(__file__).parent / "scripts").glob("*.py"))
LAUNCHERS = {"plain": [], "intelex": ["-m", "sklearnex"], "brisklearn": ["-m", "brisklearn"]}
SCORE_TOLERANCE = 0.005


def run(script, launcher, data):
    """The seconds and the scores of one process."""
    unforced = {name: value for name, value in os.environ.items() if "OPENBLAS_" not in name}
    command = [sys.executable, *LAUNCHERS[launcher], script, data]
    start = time.perf_counter()
    finished = subprocess.run(command, env=unforced, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if finished.returncode or "a fault in brisklearn" in finished.stderr:
        raise RuntimeError(f"{script.name} failed under {launcher}:\n{finished.stderr[-2000:]}")
    scores = re.findall(r"^(.+): (-?\d+\.\d{4})$", finished.stdout, re.MULTILINE)
    return seconds, {name: float(score) for name, score in scores}


def compare(script, launchers, data, repeats):
    """Each launcher's best time, and its largest difference from a plain score, with the sign."""
    runs = {launcher: [] for launcher in launchers}
    for _ in range(repeats):
        for launcher in launchers:
            runs[launcher].append(run(script, launcher, data))
    plain = runs["plain"][0][1]
    return {
        launcher: (
            min(seconds for seconds, _ in done),
            max((done[0][1][name] - score for name, score in plain.items()), key=abs),
        )
        for launcher, done in runs.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder of the reference data")
    parser.add_argument("names", nargs="*", help="the scripts to run; by default all")
    parser.add_argument("--repeats", type=int, default=1, help="runs of which the best counts")
    options = parser.parse_args()
    launchers = [name for name, flags in LAUNCHERS.items() if not flags or find_spec(flags[1])]
    columns = "".join(f"{name:>12}, s  ratio  scores" for name in launchers)
    print(f"{'script':<20}{columns}")
    unequal, ratios = [], []
    for script in SCRIPTS:
        if options.names and script.stem not in options.names:
            continue
        results = compare(script, launchers, options.data, options.repeats)
        cells = (
            f"{seconds:15.2f}{results['plain'][0] / seconds:7.2f}{gap:+8.4f}"
            for seconds, gap in results.values()
        )
        print(f"{script.stem:<20}{''.join(cells)}", flush=True)
        ratios.append([results["plain"][0] / seconds for seconds, _ in results.values()])
        if abs(results["brisklearn"][1]) > SCORE_TOLERANCE:
            unequal.append(script.stem)
    means = (f"{geometric_mean(column):22.2f}{'':8}" for column in zip(*ratios, strict=True))
    print(f"{'geometric mean':<20}{''.join(means)}".rstrip())
    if unequal:
        sys.exit(f"Scores differ by more than {SCORE_TOLERANCE} in: {', '.join(unequal)}")


if __name__ == "__main__":
    main()
