"""The shorter import of scikit-learn, and the shortcuts in its helpers."""

import ast
import gc
import inspect
import subprocess
import sys
from importlib import import_module
from traceback import extract_tb
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn import clone
from sklearn.base import BaseEstimator
from sklearn.metrics import max_error
from sklearn.svm import NuSVC
from sklearn.utils import _unique, check_array

import brisklearn
from brisklearn._accelerate import startup

PROGRAM = """
import builtins, gc, pickle, sys
from sklearn import ensemble, model_selection, preprocessing, svm
from sklearn.covariance import MinCovDet
from sklearn.linear_model import HuberRegressor
from sklearn.metrics import _ranking
assert gc.isenabled() and _ranking.auc.__builtins__ is _ranking.__builtins__ is vars(builtins)
X, y = [[i, i * i % 7] for i in range(1, 21)], [0, 1] * 10
search = model_selection.GridSearchCV(svm.NuSVC(), {"nu": [0.5, 0.2, 0.5]}, cv=2).fit(X, y)
# Adapters reach the parts through scikit-learn's stand-ins, which keep threads apart.
import brisklearn._accelerate.linear.lbfgs, brisklearn._accelerate.manifold.descent
assert not {"scipy.stats", "scipy.optimize", "scipy.spatial"} & sys.modules.keys()

from scipy import stats
assert pickle.loads(pickle.dumps(_ranking.rankdata)) is stats.rankdata
ranks = stats.rankdata(-search.cv_results_["mean_test_score"], method="min")
assert search.cv_results_["rank_test_score"].tolist() == ranks.tolist()
assert _ranking.auc([0, 1], [0, 1]) == 0.5
for model in MinCovDet(), HuberRegressor(), preprocessing.PowerTransformer():
    model.fit(X, y)
assert b"brisklearn" not in pickle.dumps(preprocessing.SplineTransformer().fit(X))
"""


def test_parts_of_scipy_wait_for_their_first_use():
    subprocess.run([sys.executable, "-m", "brisklearn", "-c", PROGRAM], check=True)


THREADS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from sklearn.metrics import auc
from sklearn.utils import fixes

has_begun, has_met = threading.Event(), threading.Event()

def hold_the_first_import(event, args):
    if event != "import" or not args[0].startswith("scipy."):
        return
    if threading.current_thread() is not threading.main_thread():
        has_met.set()
    elif not has_begun.is_set():
        has_begun.set()
        assert not has_met.wait(0.2), "Two threads import parts of SciPy at once."

def second():
    assert has_begun.wait(60)
    return auc([0, 1], [0, 1])

sys.addaudithook(hold_the_first_import)
with ThreadPoolExecutor() as pool:
    area = pool.submit(second)
    assert fixes._mode([1, 2, 2])[0] == 2
assert area.result() == 0.5
"""

PATCHES = """
from unittest import mock
from sklearn import linear_model, metrics

with mock.patch("sklearn.linear_model._logistic.optimize.minimize", side_effect=KeyError):
    try:
        linear_model.HuberRegressor().fit([[0], [1]], [0, 1])
        raise AssertionError("The patch reached one importer alone.")
    except KeyError:
        pass
linear_model.HuberRegressor().fit([[0], [1]], [0, 1])
with mock.patch("scipy.integrate.trapezoid", return_value=7):
    assert metrics.auc([0, 1], [0, 1]) == 0.5

import scipy
assert metrics._ranking.trapezoid is scipy.integrate.trapezoid
assert linear_model._huber.optimize is scipy.optimize
"""


@pytest.mark.parametrize("program", [THREADS, PATCHES], ids=["threads", "patches"])
def test_programs_do_not_notice_the_wait(program):
    subprocess.run([sys.executable, "-m", "brisklearn", "-c", program], check=True)


def test_importers_only_call_what_is_deferred_or_read_its_attributes():
    for name in startup._IMPORTERS:
        source = inspect.getsource(import_module(name))
        tree = ast.parse(source)
        # Until the first import, a function would keep the built-ins of the module's frame.
        assert isinstance(
            tree.body[ast.get_docstring(tree) is not None], ast.Import | ast.ImportFrom
        )
        late = {
            alias.asname or alias.name
            for node in tree.body
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
            if {node.module, f"{node.module}.{alias.name}"} & startup._DEFERRED
        }
        nodes = list(ast.walk(tree))
        used = {getattr(node, "func", None) for node in nodes if isinstance(node, ast.Call)}
        used |= {node.value for node in nodes if isinstance(node, ast.Attribute)}
        assert {n for n in nodes if isinstance(n, ast.Name) and n.id in late} <= used, name


def test_ranks_are_those_of_scipy():
    scores = np.array([0.5, -np.inf, 0.0, 0.5, -0.0, 0.7])
    ranks = startup._lowest_ranks(scores, method="min")
    np.testing.assert_array_equal(ranks, rankdata(scores, method="min"))
    assert startup._lowest_ranks(scores) is None
    assert startup._lowest_ranks(scores * np.nan, method="min") is None


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_collector_is_left_as_it_was_after_a_failed_import(is_enabled):
    class Failing:
        def exec_module(self, module):
            raise ImportError(gc.isenabled())

    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(ImportError, match="False"):
            startup.execute(Failing(), ModuleType("pandas"))
        assert gc.isenabled() is is_enabled
    finally:
        gc.enable()


class Careless(BaseEstimator):
    def __init__(self, *anything):
        pass


CALLS = {
    "words": lambda: _unique.cached_unique(np.array([["b", "é"], ["B", "b"]], object)),
    "words and a gap": lambda: _unique.cached_unique(np.array(["b", None], object)),
    "no words": lambda: _unique.cached_unique(np.array([], object)),
    "a clone": lambda: clone(NuSVC(nu=0.2)).get_params(),
    "a careless constructor": lambda: Careless().get_params(),
    "a bad argument": lambda: max_error(3, [1]),
    "a missing argument": lambda: max_error([1]),
    "a frame": lambda: check_array(pd.DataFrame({"a": [1, None], "b": True}, dtype="Int8")),
}


@pytest.mark.parametrize("name", CALLS)
def test_shortcuts_change_no_answer(name):
    def outcome():
        try:
            return repr(CALLS[name]())
        except Exception as error:
            return repr(error), [frame.name for frame in extract_tb(error.__traceback__)]

    with brisklearn.accelerate():
        ours = [outcome(), outcome()]
    assert ours == [outcome()] * 2
