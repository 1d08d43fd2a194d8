"""The converters of ``brisklearn.ensemble``, which are written in one file for each kind."""

from collections.abc import Callable
from typing import Any

from brisklearn._to_sklearn import boosting, committees, exact_boosting, isolation, voting

CONVERTERS: dict[type, Callable[[Any], Any]] = {
    **boosting.CONVERTERS,
    **committees.CONVERTERS,
    **exact_boosting.CONVERTERS,
    **isolation.CONVERTERS,
    **voting.CONVERTERS,
}
