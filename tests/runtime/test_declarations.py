"""What an annotation lets through, what it turns the value into, and what it says otherwise."""

import pickle
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Literal, get_type_hints

import numpy as np
import pytest
import sklearn.base

from brisklearn._runtime.types import Data, Estimator
from brisklearn._runtime.valid import (
    Count,
    Folds,
    Jobs,
    Seed,
    Share,
    Unsupported,
    Values,
    ascending_pair,
    check_value,
    checked,
)
from brisklearn.base import BaseEstimator, clone
from brisklearn.cluster import KMeans
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.model_selection import KFold
from brisklearn.pipeline import Pipeline
from brisklearn.preprocessing import FunctionTransformer

Criterion = Literal["gini"] | Unsupported[Literal["poisson"]]
Pair = Annotated[Values, ascending_pair(Count)]


@pytest.mark.parametrize(
    ("annotation", "value", "plain"),
    [
        (Count | Share, np.uint8(1), 1),
        (Count | Share, np.float32(1), 1.0),
        (Share, 1, 1.0),
        (Share, Fraction(1, 4), 0.25),
        (bool, np.True_, True),
        (bool, 0, False),
        (bool | Count, 1, 1),
        (bool | Count, True, True),
        (Literal["auto"] | Values, [1], [1]),
        (Unsupported[Values] | None, None, None),
        (Pair, (2, 2), (2, 2)),
    ],
)
def test_valid_values_come_back_as_plain_types(annotation, value, plain):
    found = check_value("x", value, annotation)
    assert (found, type(found)) == (plain, type(plain))


@pytest.mark.parametrize(
    ("annotation", "value", "message"),
    [
        (Count, True, "x must be an integer of at least 1; got True"),
        (Count, 2**70, "at most"),
        (Count | Share, 0, "at least 1"),
        (Count | Share, 1.5, r"in \(0, 1\]"),
        (Share, np.nan, r"in \(0, 1\]"),
        (float, np.inf, "inf"),
        (float, 10**400, "too large"),
        (bool | None, "no", "True, False or None"),
        (Criterion, "gimi", "x must be 'gini'; got 'gimi'"),
        (Criterion, np.array(["gini"]), "x must be 'gini'"),
        (Values, "text", "a list or an array"),
        (Jobs, 0, "must not be 0"),
        (Seed, -1, "at least 0"),
        (Folds, "five", "a splitter"),
        (Folds, KFold, r"Pass an instance: KFold\(\)"),
        (Count, int, r"got <class 'int'>\.$"),
        (Pair, np.array(2), r"\(low, high\)"),
        (Estimator, KMeans, r"Pass an instance: KMeans\(\)"),
        (Pair, (3, 2), "from low to high"),
        (Pair, (0, 2), "Each end of x"),
    ],
)
def test_invalid_values_raise_what_either_handler_catches(annotation, value, message):
    with pytest.raises(ValueError, match=message) as caught:
        check_value("x", value, annotation)
    assert isinstance(caught.value, TypeError)
    assert not isinstance(caught.value, UnsupportedParameterError)


def test_a_value_of_scikit_learns_that_we_lack_has_its_own_error():
    with pytest.raises(UnsupportedParameterError, match=r"x='poisson' is not supported.*'gini'"):
        check_value("x", "poisson", Criterion)


def test_a_function_has_its_arguments_checked_however_they_are_passed():
    @checked
    def given(X: Data, count: Count = 1, *rest: Data, share: Share = 1.0):
        return X, count, rest, share

    assert repr(given(7, np.int8(2), "a", share=1)) == "(7, 2, ('a',), 1.0)"
    for arguments, keywords in [((7, 0), {}), ((7,), {"count": 0}), ((7,), {"share": 2})]:
        with pytest.raises(ValueError, match=r"count|share"):
            given(*arguments, **keywords)


def test_a_users_subclass_keeps_its_own_constructor_and_annotations():
    class Labelled(KMeans):
        label: str = "mine"

    class Fixed(KMeans):
        def __init__(self, size=2):
            super().__init__(size)
            self.size = size

    assert Labelled().get_params() == KMeans().get_params()
    assert Fixed().fit([[0], [1], [5]]).get_params() == {"size": 2}
    with pytest.raises(ValueError, match="n_clusters"):
        Fixed(0).fit([[0]])


def test_tools_can_read_a_constructors_hints_and_errors_name_the_class():
    assert get_type_hints(KMeans.__init__) == {}
    with pytest.raises(TypeError, match=r"KMeans.__init__.*'size'"):
        KMeans(size=2)


def test_a_subclass_with_its_own_new_keeps_its_parameters():
    class Counted(BaseEstimator):
        def __new__(cls, *args, **kwargs):
            return super().__new__(cls)

        def __init__(self, size=1):
            self.size = size

    assert clone(Counted(2)).size == 2


def test_a_parameter_set_during_a_fit_stays_and_the_others_are_as_given():
    def note(X):
        model.set_params(check_inverse=False)
        return X

    model = FunctionTransformer(note, note, validate=np.True_, check_inverse=1)
    model.fit([[1]])
    assert model.check_inverse is False
    assert model.validate is np.True_


def test_a_failed_fit_in_place_leaves_the_parameters_as_given():
    pipeline = Pipeline([("clusters", KMeans(0))], verbose=np.False_)
    with pytest.raises(ValueError, match="n_clusters"):
        pipeline.fit([[1]])
    assert pipeline.verbose is np.False_


class OfBothLibraries(sklearn.base.BaseEstimator, KMeans):
    pass


def test_a_subclass_that_lists_scikit_learns_base_first_is_pickled():
    model = OfBothLibraries(2).fit([[0], [1], [5]])
    assert pickle.loads(pickle.dumps(model)).inertia_ == 0.5


@dataclass
class WithOwnState(BaseEstimator):
    size: int = 1
    _upgrades = (dict.clear,)

    def __getstate__(self):
        return dict(vars(self))


def test_a_dataclass_subclass_with_its_own_state_is_not_taken_for_an_old_record():
    assert pickle.loads(pickle.dumps(WithOwnState(2))).size == 2
