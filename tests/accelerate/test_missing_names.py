"""A name that only scikit-learn has gives an error that says so. Everything else is as usual."""

import pickle
import pkgutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

import brisklearn
from brisklearn._runtime.sklearn_names import ONLY_THEIRS

NOT_FOR_USERS = {"tests", "conftest", "externals", "data", "descr", "images"}


def only_theirs(name="sklearn"):
    """Each module that both have, with the public names and modules that ours lacks."""
    theirs, ours = import_module(name), import_module(name.replace("sklearn", "brisklearn"))
    inner = {each.name for each in pkgutil.iter_modules(getattr(theirs, "__path__", []))}
    names = getattr(theirs, "__all__", None) or [
        key for key, value in vars(theirs).items() if getattr(value, "__module__", "") == name
    ]
    public = {each for each in {*inner, *names} - NOT_FOR_USERS if not each.startswith("_")}
    if hasattr(ours, "__path__"):
        for each in sorted(public & inner):
            if find_spec(f"{ours.__name__}.{each}"):
                yield from only_theirs(f"{name}.{each}")
    yield name, {each for each in public if not hasattr(ours, each)}


def test_the_table_has_what_only_scikit_learn_has():
    import_module("sklearn.experimental.enable_halving_search_cv")
    import_module("sklearn.experimental.enable_iterative_imputer")
    expected = {module: names for module, names in only_theirs() if names}
    assert {module: set(names.split()) for module, names in ONLY_THEIRS.items()} == expected


@pytest.mark.parametrize("theirs", ONLY_THEIRS)
def test_every_module_explains(theirs):
    name = ONLY_THEIRS[theirs].split()[0]
    with pytest.raises(ImportError, match=f"scikit-learn's {theirs}.{name}"):
        exec(f"from {theirs.replace('sklearn', 'brisklearn')} import {name}", {})


@pytest.mark.parametrize(
    ("code", "kind", "theirs"),
    [
        ("from brisklearn.ensemble import StackingClassifier", ImportError, "ensemble.Stacking"),
        ("from brisklearn.covariance import OAS", ModuleNotFoundError, "covariance"),
        ("import brisklearn.covariance", ModuleNotFoundError, "covariance"),
        ("from brisklearn import covariance", ImportError, "covariance"),
        ("from brisklearn.metrics.pairwise import rbf_kernel", ModuleNotFoundError, "metrics.pair"),
        ("import_module('brisklearn.utils.validation')", ModuleNotFoundError, "utils"),
        ("brisklearn.metrics.ndcg_score", AttributeError, "metrics.ndcg_score"),
        ("brisklearn.covariance", AttributeError, "covariance"),
    ],
)
def test_the_error_is_of_the_usual_class_and_points_to_both_ways(code, kind, theirs):
    with pytest.raises(kind, match=f"sklearn.{theirs}.*python -m brisklearn") as caught:
        exec(code, dict(globals()))
    assert caught.type is kind


@pytest.mark.parametrize(
    ("code", "kind", "words"),
    [
        ("from brisklearn.tree import Tre", ImportError, r"name 'Tre' from 'brisklearn.tree' \("),
        ("from brisklearn import tre", ImportError, r"name 'tre' from 'brisklearn' \("),
        ("import brisklearn.tre", ModuleNotFoundError, "^No module named 'brisklearn.tre'$"),
        ("brisklearn.tree.Tre", AttributeError, "'brisklearn.tree' has no attribute 'Tre'$"),
        ("import sklearn.tree.plot_tree", ModuleNotFoundError, "'sklearn.tree.plot_tree'$"),
    ],
)
def test_a_typo_gets_the_usual_error(code, kind, words):
    with pytest.raises(kind, match=words):
        exec(code, dict(globals()))


def test_asking_is_no_error():
    assert not hasattr(brisklearn, "covariance")
    assert not hasattr(brisklearn.metrics, "ndcg_score")
    assert find_spec("brisklearn.covariance") is None
    with pytest.raises(AttributeError):
        pickle.loads(b"cbrisklearn.metrics\nndcg_score\n.")


def test_explaining_imports_no_scikit_learn_and_typos_keep_their_hint():
    code = """if True:
        import sys, brisklearn
        try: import brisklearn.covariance
        except ImportError: pass
        assert not {"sklearn", "numpy"} & set(sys.modules)
        brisklearn.exceptions.NotFitedError"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "Did you mean: 'NotFittedError'" in printed
