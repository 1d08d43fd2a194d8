"""What an annotation lets through, what it turns the value into, and what it says otherwise."""

from fractions import Fraction
from typing import Annotated, Literal

import numpy as np
import pytest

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
from brisklearn.cluster import KMeans
from brisklearn.exceptions import UnsupportedParameterError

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
