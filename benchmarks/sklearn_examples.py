"""Runs the examples of scikit-learn's source distribution, plain and under the accelerator.

    python benchmarks/sklearn_examples.py scikit_learn-1.9.1/examples [part of a path ...]

Those that download data are left out, as are those that fail without the accelerator. It fails if
any other ends with an error under the accelerator, or falls back after a fault of ours.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DOWNLOADS = re.compile(r"\b(fetch_\w+|urlretrieve|urlopen|read_csv|face)\(")


def run(example, launcher):
    """The seconds of one process, and its errors or None."""
    command = [sys.executable, *launcher, example]
    environment = {**os.environ, "MPLBACKEND": "Agg"}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        finished = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        seconds = time.perf_counter() - start
    # The report shows a fault even where the example silences warnings.
    has_failed = finished.returncode or "a fault in brisklearn" in finished.stderr
    return seconds, finished.stderr[-2000:] if has_failed else None


def main(folder, *parts):
    times, failures = [], []
    for example in sorted(Path(folder).resolve().rglob("*.py")):
        name = f"{example.parent.name}/{example.name}"
        is_chosen = not parts or any(part in name for part in parts)
        if not is_chosen or DOWNLOADS.search(example.read_text(encoding="utf-8")):
            continue
        plain, errors = run(example, [])
        if errors is not None:
            print(f"{name} fails without the accelerator: {errors.strip().splitlines()[-1:]}")
            continue
        ours, errors = run(example, ["-m", "brisklearn", "--report"])
        print(f"{plain:7.2f} {ours:7.2f}  {name}", errors or "", flush=True)
        times.append((plain, ours))
        failures += [name] * (errors is not None)
    plain, ours = map(sum, zip(*times, strict=True))
    print(f"{len(times)} examples run offline, in {plain:.0f} s.")
    print(f"{len(times) - len(failures)} of them run under the accelerator, in {ours:.0f} s.")
    return f"These fail: {', '.join(failures)}" if failures else None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
