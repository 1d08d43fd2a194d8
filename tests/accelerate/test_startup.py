"""The shorter import of scikit-learn, and the shortcuts in its helpers."""

import gc
from traceback import extract_tb
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from sklearn import clone
from sklearn.base import BaseEstimator
from sklearn.metrics import max_error
from sklearn.svm import NuSVC
from sklearn.utils import _unique, check_array

import brisklearn
from brisklearn._accelerate import startup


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
