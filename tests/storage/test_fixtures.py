"""Files from earlier versions load, and predict what they did then. Never regenerate one."""

import importlib
import pickle
from collections import defaultdict

import numpy as np
import pytest

from brisklearn import load
from brisklearn._runtime import stored
from brisklearn._storage.encoding import encode
from brisklearn.base import BaseEstimator
from contract.discovery import PUBLIC_MODULES
from storage.make_fixtures import (
    CURRENT,
    FIXTURES,
    fit_small,
    outputs_of,
    stored_cases,
    write_missing,
)
from storage.values import VALUES, described

BY_NAME = {case.name: case for case in stored_cases()}
FILES = sorted([*FIXTURES.glob("*/*.brisk"), *FIXTURES.glob("*/*.pickle")])
# A model file holds these as kinds of their own, and not as objects.
NOT_RECORDS = {
    "brisklearn.datasets.Bunch",
    "brisklearn.metrics._Scorer",
    "brisklearn.metrics._Scorers",
    "brisklearn.metrics._own_score",
}


def opened(path):
    return load(path) if path.suffix == ".brisk" else pickle.loads(path.read_bytes())


def attributes_by_class(model):
    """The names in the stored state of a model and of every object in it."""
    found = defaultdict(set)
    for node in encode(model)[0]["objects"]:
        if "object" in node:
            found[node["object"]["class"]].update(node["object"]["state"])
    return found


def assert_reproduces(path):
    model = opened(path)
    if path.stem == "values":
        assert described(model) == described({name: VALUES[name] for name in model})
        return
    assert path.stem in BY_NAME, f"Keep the contract case {path.stem}, which uses this file."
    case = BY_NAME[path.stem]
    assert type(model) is type(case.estimator)
    with np.load(path.with_suffix(".npz")) as arrays:
        recorded = dict(arrays)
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


@pytest.mark.parametrize("suffix", [".brisk", ".pickle"])
def test_every_estimator_has_a_fixture(suffix):
    """By class and not by name, since several packages export a KMeans or an AutoRegressor."""
    modules = map(importlib.import_module, PUBLIC_MODULES)
    exports = [getattr(module, name) for module in modules for name in module.__all__]
    classes = [cls for cls in exports if isinstance(cls, type) and issubclass(cls, BaseEstimator)]
    covered = {type(opened(path)) for path in CURRENT.glob(f"*{suffix}")}
    missing = [cls for cls in classes if hasattr(cls, "fit") and cls not in covered]
    assert not missing, "Run `cd tests; python -m storage.make_fixtures`, and commit its files."


def test_every_private_record_is_in_a_fixture():
    covered = set().union(*(attributes_by_class(load(path)) for path in CURRENT.glob("*.brisk")))
    exported = {
        f"{module}.{name}"
        for module in PUBLIC_MODULES
        for name in importlib.import_module(module).__all__
    }
    missing = stored._BY_NAME.keys() - exported - covered - NOT_RECORDS
    assert not missing, "Add a model that holds it to stored_cases, and store its fixture."


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", BY_NAME)
def test_a_stored_model_has_every_attribute_that_a_fit_sets(name):
    loaded = attributes_by_class(load(CURRENT / f"{name}.brisk"))
    fitted = attributes_by_class(fit_small(BY_NAME[name]))
    missing = [f"{cls}.{key}" for cls in loaded for key in fitted[cls] - loaded[cls]]
    assert not missing, "Set it in a function at the end of that class's _upgrades."


def test_fixtures_are_written_once_and_a_changed_output_is_noticed(tmp_path):
    assert write_missing(tmp_path, [BY_NAME["KMeans"]]) == ["KMeans"]
    for name in ("KMeans.brisk", "KMeans.pickle", "values.brisk"):
        assert_reproduces(tmp_path / name)
    with np.load(tmp_path / "KMeans.npz") as arrays:
        recorded = dict(arrays)
    recorded["output.transform"] *= 1.001
    np.savez(tmp_path / "KMeans.npz", **recorded)
    assert write_missing(tmp_path, [BY_NAME["KMeans"]]) == []
    with pytest.raises(AssertionError, match=r"output\.transform"):
        assert_reproduces(tmp_path / "KMeans.brisk")
