"""Follows CONTRIBUTING.md's recipe for a new estimator, in a copy of the package and its tests."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import brisklearn
from brisklearn import _core

ROOT = Path(__file__).parents[1]


@pytest.mark.reference
def test_a_file_an_export_and_a_fixture_make_a_complete_estimator(tmp_path):
    package = shutil.copytree(Path(brisklearn.__file__).parent, tmp_path / "brisklearn")
    shutil.copy(_core.__file__, package)
    shutil.copytree(ROOT / "tests", tmp_path / "tests")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)

    def run(*arguments, folder=tmp_path):
        # Without site, an editable install cannot put the original in the copy's place.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
        command = [sys.executable, "-S", "-m", *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    page = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    source = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    (package / "neighbors" / "_nearest_mean.py").write_text(source, encoding="utf-8")
    exports = package / "neighbors" / "__init__.py"
    export = 'from ._nearest_mean import NearestMean\n__all__ = ["NearestMean", '
    exports.write_text(exports.read_text("utf-8").replace("__all__ = [", export), "utf-8")

    assert run("storage.make_fixtures", folder=tmp_path / "tests") == "Written: NearestMean\n"
    report = run("pytest", "tests/contract", "tests/storage", "-k", "NearestMean", "-n0", "-q")
    assert int(re.search(r"(\d+) passed", report)[1]) > 20
