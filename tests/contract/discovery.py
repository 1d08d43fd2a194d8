"""Finds the public modules, their estimators, and the cases of each."""

import importlib
import pkgutil
from pathlib import Path

import pytest

import brisklearn
from brisklearn.base import BaseEstimator
from contract.case import Case


def _public_modules(package):
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if "._" not in module.name:
            yield module.name
            if module.ispkg:
                yield from _public_modules(importlib.import_module(module.name))


PUBLIC_MODULES = sorted(_public_modules(brisklearn))
_CASE_FILES = {path.stem for path in (Path(__file__).parent / "cases").glob("*.py")}


def cases_of(module_name):
    module = importlib.import_module(module_name)
    package = module_name.split(".")[1]
    exports = [getattr(module, name) for name in module.__all__]
    cases = []
    for name in sorted(_CASE_FILES):
        if name == package or name.startswith(f"{package}_"):
            cases += importlib.import_module(f"contract.cases.{name}").CASES
    # A package's files also hold the cases of its submodules.
    cases = [case for case in cases if type(case.estimator) in exports]
    listed = {type(case.estimator) for case in cases}
    for exported in exports:
        is_ours = isinstance(exported, type) and issubclass(exported, BaseEstimator)
        if is_ours and hasattr(exported, "fit") and exported not in listed:
            cases.append(Case(exported()))
    for case in cases:
        assert case.traits.takes_table or case.data, f"The Case of {case.name} needs `data`."
    return cases


def _all_cases():
    for module_name in PUBLIC_MODULES:
        try:
            yield from cases_of(module_name)
        except Exception:
            # test_every_estimator_has_a_case reports it, and the other packages still run.
            continue


CASES = list(_all_cases())


def for_each_case(applies=lambda case: True):
    """Run a test for the cases that it applies to, with their expected failures marked."""

    def parametrize(test):
        parameters = []
        for case in filter(applies, CASES):
            reason = case.expected_failures.get(test.__name__)
            marks = [pytest.mark.xfail(reason=reason, strict=True)] if reason else []
            parameters.append(pytest.param(case, id=case.name, marks=marks))
        # Fits are kept short on purpose.
        quiet = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")
        return quiet(pytest.mark.parametrize("case", parameters)(test))

    return parametrize


def takes_table(case):
    return case.traits.takes_table and case.data is None


def validates_table(case):
    return takes_table(case) and case.traits.validates_input
