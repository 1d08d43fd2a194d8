"""The public modules, and the suite's own case files."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from contract.discovery import CASES, PUBLIC_MODULES, cases_of

HERE = Path(__file__).parent
IMPORT_EACH = """
import importlib, sys
import numpy

def loaded():
    return {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names

# NumPy's compiled submodules register Cython's shared types as modules.
import numpy.random
# threadpoolctl must hear of our threads before a program asks it to limit them.
allowed = loaded() | {"brisklearn", "threadpoolctl"}
for module in sys.argv[1:]:
    importlib.import_module(module)
    assert loaded() <= allowed, f"{module} loads {sorted(loaded() - allowed)}"
"""


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_every_estimator_has_a_case(module_name):
    """One that cannot be built without arguments needs an entry in cases/<package>.py."""
    names = [case.name for case in cases_of(module_name)]
    assert len(set(names)) == len(names), "Give each further Case of a class a variant name."


def test_importing_loads_no_dependency_but_numpy_and_threadpoolctl():
    command = [sys.executable, "-c", IMPORT_EACH, "brisklearn", *PUBLIC_MODULES]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr


def test_case_files_are_named_after_packages():
    prefixes = tuple(f"{name}_" for name in PUBLIC_MODULES)
    for path in HERE.glob("cases/*.py"):
        assert f"brisklearn.{path.stem}_".startswith(prefixes)


def test_expected_failures_name_a_test_and_give_a_reason():
    source = "".join(path.read_text(encoding="utf-8") for path in HERE.glob("test_*.py"))
    tests = re.findall(r"^def (test_\w+)\(case\b", source, re.MULTILINE)
    for case in CASES:
        for name, reason in case.expected_failures.items():
            assert name.startswith("check_") or name in tests, f"{case.name}: {name}"
            assert reason.strip(), f"{case.name}: {name}"
