"""Files from earlier versions load, and predict what they did then. Never regenerate one."""

import pickle

import numpy as np
import pytest

from brisklearn import load
from contract.discovery import CASES
from storage.make_fixtures import CURRENT, FIXTURES, outputs_of, stored_cases, write_missing
from storage.values import VALUES, described

BY_NAME = {case.name: case for case in stored_cases()}
FILES = sorted([*FIXTURES.glob("*/*.brisk"), *FIXTURES.glob("*/*.pickle")])


def assert_reproduces(path):
    model = load(path) if path.suffix == ".brisk" else pickle.loads(path.read_bytes())
    if path.stem == "values":
        assert described(model) == described({name: VALUES[name] for name in model})
        return
    assert path.stem in BY_NAME, f"Keep the contract case {path.stem}, which uses this file."
    case = BY_NAME[path.stem]
    assert type(model) is type(case.estimator)
    with np.load(path.with_suffix(".npz")) as stored:
        recorded = dict(stored)
    found = outputs_of(case, model, recorded.pop("X") if "X" in recorded else case.arguments()[0])
    assert recorded
    for name, expected in recorded.items():
        if expected.dtype.kind != "f":
            np.testing.assert_array_equal(found[name], expected, name, strict=True)
            continue
        # Loose enough for a float32 network on another CPU.
        margin = 1e-5 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(found[name], expected, 0, margin, err_msg=name, strict=True)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_old_files_give_their_recorded_outputs(path):
    assert_reproduces(path)


def test_every_estimator_has_a_fixture():
    stored = {path.stem.partition("-")[0] for path in CURRENT.glob("*.brisk")}
    missing = sorted({"values", *(type(case.estimator).__name__ for case in CASES)} - stored)
    assert not missing, "Run `cd tests; python -m storage.make_fixtures`, and commit its files."
    pickled = {path.stem for path in CURRENT.glob("*.pickle")}
    assert {path.stem for path in CURRENT.glob("*.brisk")} - pickled == {"values"}


def test_fixtures_are_written_once_and_a_changed_output_is_noticed(tmp_path):
    assert write_missing(tmp_path, [BY_NAME["KMeans"]]) == ["KMeans"]
    for name in ("KMeans.brisk", "KMeans.pickle", "values.brisk"):
        assert_reproduces(tmp_path / name)
    with np.load(tmp_path / "KMeans.npz") as stored:
        recorded = dict(stored)
    recorded["output.transform"] *= 1.001
    np.savez(tmp_path / "KMeans.npz", **recorded)
    assert write_missing(tmp_path, [BY_NAME["KMeans"]]) == []
    with pytest.raises(AssertionError, match=r"output\.transform"):
        assert_reproduces(tmp_path / "KMeans.brisk")
