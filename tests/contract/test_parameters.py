"""Every parameter is declared, checked before any work, and judged as scikit-learn judges it."""

import importlib
from numbers import Real

import numpy as np
import pytest
from sklearn.utils._param_validation import Options

from brisklearn._runtime.stored import stored_name
from brisklearn._runtime.valid import declarations
from brisklearn.exceptions import UnsupportedParameterError
from contract.case import assert_same
from contract.discovery import for_each_case


class Untouchable:
    """Stands for data that fit must not have read yet, and for a value that nothing takes."""


def namesake(cls):
    module, _, name = stored_name(cls).replace("brisklearn", "sklearn").rpartition(".")
    is_there = importlib.util.find_spec(module) is not None
    return getattr(importlib.import_module(module), name, None) if is_there else None


@for_each_case()
def test_a_bad_parameter_is_named_before_the_data_is_read(case):
    names = case.estimator.get_params(deep=False)
    assert set(declarations(type(case.estimator))) == set(names)
    data = [Untouchable()] * (2 if case.fit_takes("X") and case.fit_takes("y") else 1)
    for name in names:
        # These stand for a label, a category or a cell, which may be anything.
        if name not in ("missing_values", "fill_value", "constant", "pos_label"):
            with pytest.raises(ValueError, match=rf"\b{name}\b") as caught:
                case.fresh().set_params(**{name: Untouchable()}).fit(*data)
            assert not isinstance(caught.value, UnsupportedParameterError)


@for_each_case(lambda case: namesake(type(case.estimator)) is not None)
def test_scikit_learns_choices_are_taken_or_refused_as_unsupported(case):
    cls = type(case.estimator)
    theirs = getattr(namesake(cls), "_parameter_constraints", {})
    invalid = []
    for name, declaration in declarations(cls).items():
        constraints = theirs.get(name, ())
        choices = [c for each in constraints if isinstance(each, Options) for c in each.options]
        choices += [None] * (None in list(constraints)) + [True, False] * ("boolean" in constraints)
        for choice in choices:
            try:
                declaration.check(name, choice)
            except UnsupportedParameterError:
                continue
            except ValueError:
                invalid.append(f"{name}={choice!r}")
    assert not invalid


@for_each_case()
def test_numpy_numbers_serve_as_parameters_and_stay_as_given(case):
    def narrowed(value):
        return np.min_scalar_type(value).type(value) if type(value) is int else np.array(value)[()]

    usual = case.fresh()
    numbers = {k: v for k, v in usual.get_params(deep=False).items() if isinstance(v, Real)}
    given = {name: narrowed(value) for name, value in numbers.items()}
    X, *rest = case.arguments()
    fitted = case.fresh().set_params(**given).fit(X, *rest)
    assert all(getattr(fitted, name) is value for name, value in given.items())
    assert_same(case.results(fitted, X), case.results(usual.fit(*case.arguments()), X))
