"""Runs scikit-learn's own tests, from its installed package, with the native path forced.

    python tests/accelerate/sklearn_suite/run.py                  # every covered module
    python tests/accelerate/sklearn_suite/run.py --sample         # a few minutes' worth
    python tests/accelerate/sklearn_suite/run.py sklearn.tree.tests.test_tree -k weight -n 0

A test function fails if any of its cases does, or falls back after a fault of ours. Each one that
fails must be listed in known/, on a line "module.function: reason".
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
LEAST_SHARE = 0.98
# Their other estimators are tested too, since many of those use a covered one inside.
COVERED = """cluster decomposition ensemble linear_model metrics neighbors neural_network
    preprocessing impute tree inspection model_selection compose svm mixture manifold
    feature_extraction tests.test_naive_bayes tests.test_common
    tests.test_pipeline tests.test_metaestimators_metadata_routing"""
SAMPLE = """cluster.tests.test_k_means decomposition.tests.test_pca ensemble.tests.test_forest
    ensemble.tests.test_weight_boosting linear_model.tests.test_base metrics.tests.test_ranking
    metrics.cluster.tests.test_unsupervised neural_network.tests.test_mlp tree.tests.test_tree
    preprocessing.tests.test_encoders"""


def lines_of(files):
    return [line for file in files for line in file.read_text("utf-8").splitlines()]


def known_failures():
    lines = lines_of(HERE.glob("known/*.txt"))
    return dict(line.split(": ", 1) for line in lines if line and not line.startswith("#"))


def run_pytest(arguments):
    with tempfile.TemporaryDirectory() as folder:
        records = Path(folder, "records")
        records.mkdir()
        environment = {
            "OMP_WAIT_POLICY": "passive",
            **os.environ,
            "SKLEARN_SUITE_RECORDS": str(records),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(HERE), os.getenv("PYTHONPATH")])),
        }
        options = "-p recorder -p no:benchmark -q --tb=short --disable-warnings -n auto --pyargs"
        command = [sys.executable, "-m", "pytest", *options.split(), *arguments]
        status = subprocess.run(command, cwd=folder, env=environment, check=False).returncode
        if status not in (0, 1):
            sys.exit(f"pytest ended with status {status}.")
        return [json.loads(line) for line in lines_of(records.iterdir())]


def judge(records, is_whole):
    def functions(condition):
        return {record["function"] for record in records if condition(record)}

    ran = functions(lambda record: record["outcome"] != "skipped")
    failed = functions(lambda record: record["outcome"] == "failed")
    reached = failed | (ran & functions(lambda record: record["native"]))
    only_fell_back = (ran & functions(lambda record: record["fell_back"])) - reached
    share = len(reached - failed) / max(len(reached), 1)
    print(
        f"\nOf {len(ran)} test functions, {len(reached)} reach brisklearn's engines and "
        f"{len(only_fell_back)} only fall back. Of those that reach them, "
        f"{len(reached - failed)} pass: {share:.2%}."
    )
    known = known_failures().keys()
    for name in sorted(known & (ran - failed)):
        print("Listed, but passes here:", name)
    for name in sorted(failed - known):
        print("Fails, and is not listed:", name)
    return bool(reached) and failed <= known and (share >= LEAST_SHARE or not is_whole)


if __name__ == "__main__":
    given = sys.argv[1:]
    preset = COVERED if not given else SAMPLE if given == ["--sample"] else ""
    arguments = [f"sklearn.{name}" for name in preset.split()] or given
    sys.exit(not judge(run_pytest(arguments), is_whole=not given))
