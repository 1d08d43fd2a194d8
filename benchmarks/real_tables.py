"""Times the work in table_work.py: a peer, our own estimators, and scikit-learn's accelerated.

    python benchmarks/real_tables.py DATA_FOLDER [row ...]

Each contestant gets its own process. Our scores must be as good as the peer's.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from contestants import environment, is_installed
from table_work import ROWS, Setting

OURS = ("brisklearn", "accelerated")
SCORE_TOLERANCE = 0.005
SECONDS_OF_REPEATS = 2


def measure(name, contestant, folder):
    """The best time of as many runs as start within the limit, and the last one's score."""
    if contestant == "accelerated":
        import brisklearn

        brisklearn.accelerate()
        contestant = "sklearn"
    work, score = ROWS[name][0](Setting(contestant, folder))
    times = []
    while sum(times) < SECONDS_OF_REPEATS and len(times) < 50:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), float(score(result))


def in_own_process(name, contestant, folder):
    command = [sys.executable, __file__, folder, name, "--only", contestant]
    variables = environment(contestant, None)
    return json.loads(subprocess.check_output(command, env=variables).splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the reference data")
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(ROWS)}")
    parser.add_argument("--only", help="print this contestant's seconds and score, and no ratios")
    options = parser.parse_args()
    names = options.names or list(ROWS)
    if options.only:
        for name in names:
            print(json.dumps(measure(name, options.only, options.data)))
        return
    columns = "".join(f"{each:>12}, s  ratio   score" for each in OURS)
    print(f"{'row':<18}{'peer, s':>9}{'bar':>5}{columns}")
    worse = []
    for name in names:
        _, peer, bar = ROWS[name]
        if not is_installed(peer):
            print(f"{name:<18} needs {peer}")
            continue
        their_time, their_score = in_own_process(name, peer, options.data)
        line = f"{name:<18}{their_time:9.4f}{bar:5}"
        for contestant in OURS:
            seconds, score = in_own_process(name, contestant, options.data)
            line += f"{seconds:15.4f}{their_time / seconds:7.1f}{score - their_score:+8.4f}"
            if score < their_score - SCORE_TOLERANCE:
                worse.append(f"{name} ({contestant})")
        print(line, flush=True)
    if worse:
        sys.exit(f"Scores are lower by more than {SCORE_TOLERANCE} in: {', '.join(worse)}")


if __name__ == "__main__":
    main()
