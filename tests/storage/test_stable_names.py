"""What is stored does not depend on which file holds a class, nor on today's list of parameters."""

import importlib
import inspect
import io
import pickle
import subprocess
import sys

import pytest

from brisklearn._runtime.stored import blank, stored_name
from brisklearn.cluster import KMeans
from brisklearn.metrics import check_scoring, f1_score, make_scorer
from contract.discovery import PUBLIC_MODULES
from storage.make_fixtures import FIXTURES, stored_cases

PICKLED_NAMES = [
    line.split() for line in (FIXTURES / "pickled_names.txt").read_text("utf-8").splitlines()
]


def private_modules_named_by(value):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(value))).load()
    return {module for module in named if module.startswith("brisklearn") and "._" in module}


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("case", stored_cases(), ids=lambda case: case.name)
def test_a_pickle_names_no_private_module_but_the_registry(case):
    fitted = case.fresh().fit(*case.arguments())
    assert private_modules_named_by(fitted) <= {"brisklearn._runtime.stored"}


def test_scorers_are_pickled_under_stable_names():
    scorers = make_scorer(f1_score), check_scoring(scoring=["f1", "r2"])
    assert private_modules_named_by(scorers) == {"brisklearn._runtime.stored"}


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_exports_have_a_public_name_and_a_source(module_name):
    module = importlib.import_module(module_name)
    for name in module.__all__:
        if callable(exported := getattr(module, name)):
            assert stored_name(exported) == f"{module_name}.{name}"
            assert f" {name}" in inspect.getsource(exported)


def test_every_name_in_an_older_pickle_is_found_in_a_new_process():
    script = "import pickle, sys; print(*(pickle.loads(s.encode()).__name__ for s in sys.argv[1:]))"
    pickles = [f"c{module}\n{name}\n." for module, name in PICKLED_NAMES]
    done = subprocess.run([sys.executable, "-c", script, *pickles], capture_output=True, text=True)
    assert done.stdout.split() == [name for _, name in PICKLED_NAMES], done.stderr


@pytest.mark.parametrize("name", ["brisklearn.svm.Later", "brisklearn.tree.Later", "os.system"])
def test_an_unknown_name_asks_for_a_newer_version(name):
    with pytest.raises(ValueError, match="needs a newer brisklearn"):
        blank(name)


def test_a_parameter_that_an_older_state_lacks_takes_its_default():
    state = KMeans(3, max_iter=7).__getstate__()
    del state["max_iter"]
    restored = object.__new__(KMeans)
    restored.__setstate__(state)
    assert vars(restored) == vars(KMeans(3))
