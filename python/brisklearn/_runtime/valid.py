"""The words in which parameters declare their valid values. ``declared`` does the checking.

A declaration is an annotation: None, ``bool``, ``int``, ``float``, a ``Literal``, a ``Callable``,
a class, an alias from here, or a union of those. ``Annotated`` adds further checks, such as a
``Range``, or any function of ``(name, value)`` that raises.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import numpy as np

from brisklearn._runtime.checks import ParameterError, check_integer, check_real

_T = TypeVar("_T")


@dataclass(frozen=True)
class Range:
    """Bounds on a number. Integers include theirs; a float's ``ends`` are as in mathematics."""

    low: float
    high: float = math.inf
    ends: Literal["[)", "[]", "(]", "()"] = "[)"

    def __call__(self, name: str, value: float) -> None:
        if isinstance(value, int):
            check_integer(name, value, int(self.low), int(min(self.high, 2**62)))
        else:
            check_real(name, value, self.low, self.high, self.ends)

    def words(self, is_integer: bool) -> str:
        if self.high == math.inf and self.ends[1] == ")":
            return f"{'of at least' if self.ends[0] == '[' else 'above'} {self.low}"
        if is_integer:
            return f"from {self.low} to {self.high}"
        return f"in {self.ends[0]}{self.low}, {self.high}{self.ends[1]}"


@dataclass(frozen=True)
class Kind:
    """Tells the values of a type that ``isinstance`` cannot, and names them in messages."""

    words: str
    includes: Callable[[Any], object]


def _is_sequence(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") or hasattr(value, "__array__")
    return is_sized and not isinstance(value, (str, bytes, type, np.generic))


def _is_stream(value: Any) -> bool:
    return isinstance(value, (np.random.RandomState, np.random.Generator))


def _is_splitting(value: Any) -> bool:
    return not isinstance(value, str) and (hasattr(value, "split") or np.iterable(value))


def check_jobs(name: str, count: int) -> int:
    # OpenMP ends the process when the system refuses it a thread.
    if (count := check_integer(name, count, high=1024)) == 0:
        raise ParameterError(f"{name} must not be 0; use None for all usable cores.")
    return count


NOT_SUPPORTED = object()
# Values that are valid in scikit-learn, such as Unsupported[Literal["poisson"]].
Unsupported = Annotated[_T, NOT_SUPPORTED]

Count = Annotated[int, Range(1)]
TwoOrMore = Annotated[int, Range(2)]
Natural = Annotated[int, Range(0)]
Positive = Annotated[float, Range(0, ends="()")]
NonNegative = Annotated[float, Range(0)]
Probability = Annotated[float, Range(0, 1, "[]")]
Share = Annotated[float, Range(0, 1, "(]")]
ProperShare = Annotated[float, Range(0, 1, "()")]
# What they hold, and its shape, is checked where they meet the data.
Values = Annotated[Any, Kind("a list or an array", _is_sequence)]
Function = Callable[..., Any]

Jobs = Annotated[int, check_jobs] | None
Verbose = bool | int
# Quoted, since NumPy loads its random module only on first use.
_Stream = Annotated[
    "np.random.RandomState | np.random.Generator", Kind("a RandomState or a Generator", _is_stream)
]
Seed = Natural | _Stream | None
Folds = (
    TwoOrMore | Annotated[Any, Kind("a splitter or a list of (train, test)", _is_splitting)] | None
)
ClassWeight = Literal["balanced"] | dict[Any, float] | None
