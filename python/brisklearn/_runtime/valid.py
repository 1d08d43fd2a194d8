"""The words in which parameters declare their valid values, and the checks that read them.

A declaration is an annotation: None, ``bool``, ``int``, ``float``, a ``Literal``, a ``Callable``,
a class, an alias from here, or a union of those. ``Annotated`` adds further checks, such as a
``Range``, or any function of ``(name, value)`` that raises.
"""

import functools
import inspect
import math
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin

import numpy as np

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.types import Data, Estimator
from brisklearn.exceptions import UnsupportedParameterError

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])
LARGEST_INTEGER = 2**62


def check_integer(name: str, value: Any, low: int | None = None, high: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise ParameterError(f"{name} must be an integer, got {value!r}.")
    number = int(value)
    if low is not None and number < low:
        raise ParameterError(f"{name} must be at least {low}, got {number}.")
    high = LARGEST_INTEGER if high is None else high
    if number > high:
        raise ParameterError(f"{name} must be at most {high}, got {number}.")
    return number


def check_real(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, ends: str = "[)"
) -> float:
    """A number in an interval whose ``ends`` are written as in mathematics: "[)", "(]", ..."""
    if isinstance(value, bool) or not isinstance(value, (float, Real)):
        raise ParameterError(f"{name} must be a number, got {value!r}.")
    number = float(value)
    above = number >= low if ends[0] == "[" and low > -math.inf else number > low
    below = number <= high if ends[1] == "]" else number < high
    if not (above and below):
        raise ParameterError(f"{name} must be in {ends[0]}{low}, {high}{ends[1]}, got {value!r}.")
    return number


def check_choice(name: str, value: _T, choices: Collection[Any]) -> _T:
    if not (value is None or isinstance(value, str)) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ParameterError(f"{name} must be one of {listed}; got {value!r}.")
    return value


@dataclass(frozen=True)
class Range:
    """Bounds on a number. Integers include theirs; a float's ``ends`` are as in mathematics."""

    low: float
    high: float = math.inf
    ends: Literal["[)", "[]", "(]", "()"] = "[)"

    def __call__(self, name: str, value: float) -> None:
        if isinstance(value, int):
            check_integer(name, value, int(self.low), int(min(self.high, LARGEST_INTEGER)))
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
    return not isinstance(value, (str, type)) and (hasattr(value, "split") or np.iterable(value))


def check_jobs(name: str, count: int) -> int:
    # Each thread gets scratch memory of its own.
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
Verbose = bool | int | None
# Quoted, since NumPy loads its random module only on first use.
_Stream = Annotated[
    "np.random.RandomState | np.random.Generator", Kind("a RandomState or a Generator", _is_stream)
]
Seed = Natural | _Stream | None
Folds = (
    TwoOrMore | Annotated[Any, Kind("a splitter or a list of (train, test)", _is_splitting)] | None
)
ClassWeight = Literal["balanced"] | dict[Any, float] | None


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _is_flag(value: Any) -> bool:
    return isinstance(value, (int, np.integer, np.bool_)) and value in (0, 1)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


@dataclass(frozen=True)
class _Option:
    """One member of a union."""

    kind: Kind
    plain: type | None = None
    checks: tuple[Callable[[str, Any], object], ...] = ()
    is_supported: bool = True

    def words(self) -> str:
        ranges = [each.words(self.plain is int) for each in self.checks if isinstance(each, Range)]
        return " ".join([self.kind.words, *ranges[-1:]])


_ANYTHING = _Option(Kind("anything", lambda value: True))
_BASIC: dict[Any, _Option] = {
    NoneType: _Option(Kind("None", lambda value: value is None)),
    bool: _Option(Kind("True or False", _is_flag), bool),
    int: _Option(Kind("an integer", lambda value: _is_number(value, Integral)), int),
    float: _Option(Kind("a number", lambda value: _is_number(value, Real)), float),
    str: _Option(Kind("a string", lambda value: isinstance(value, str))),
    dict: _Option(Kind("a dict", lambda value: isinstance(value, Mapping))),
    Callable: _Option(Kind("a function", callable)),
}


def _constant(constant: Any) -> _Option:
    kind = _BASIC[type(constant)].kind
    return _Option(Kind(repr(constant), lambda value: kind.includes(value) and value == constant))


def _options(annotation: Any) -> Iterator[_Option]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    cls = origin or (NoneType if annotation is None else annotation)
    if annotation == Data:  # The input door checks it.
        yield _ANYTHING
    elif origin in (Union, UnionType):
        for member in arguments:
            yield from _options(member)
    elif origin is Literal:
        yield from map(_constant, arguments)
    elif origin is Annotated:
        inner, *notes = arguments
        kinds = [_Option(note) for note in notes if isinstance(note, Kind)]
        for option in kinds[-1:] or _options(inner):
            yield replace(
                option,
                checks=(*option.checks, *filter(callable, notes)),
                is_supported=option.is_supported and NOT_SUPPORTED not in notes,
            )
    elif cls in _BASIC:
        yield _BASIC[cls]
    elif cls is Any or not isinstance(cls, type):
        yield _ANYTHING
    elif Estimator in cls.__mro__:
        yield _Option(Kind("an estimator, with fit and get_params", _is_estimator))
    else:
        article = "an" if cls.__name__[0] in "AEIOaeio" else "a"
        yield _Option(Kind(f"{article} {cls.__name__}", lambda value: isinstance(value, cls)))


def _place_in_a_list(option: _Option) -> tuple[bool, bool, bool, str]:
    """Constants, then integers, other numbers and other kinds, and None last."""
    words = option.words()
    is_other_kind = option.plain is None and words[0].islower()
    return words == "None", is_other_kind, option.plain is float, words


class Declaration:
    """The valid values of one parameter."""

    def __init__(self, annotation: Any) -> None:
        # typing takes unions in any order for the same, so their order depends on what came first.
        options = sorted(_options(annotation), key=_place_in_a_list)
        self.is_open = _ANYTHING in options
        self._supported = [option for option in options if option.is_supported]
        # An integer is judged as one wherever integers are valid: 1 is not 1.0, nor True.
        self._options = sorted(
            options, key=lambda option: (not option.is_supported, option.plain in (bool, float))
        )
        self._remembered = functools.lru_cache(256, typed=True)(self._checked)

    def __str__(self) -> str:
        *others, last = (word for each in self._supported for word in each.words().split(" or "))
        return f"{', '.join(others)} or {last}" if others else last

    def check(self, name: str, value: Any) -> Any:
        """The value, with a number or flag as the plain Python type that is declared."""
        # Most values were seen before, in a default or in the last of many fits.
        return (self._remembered if type(value) in _IMMUTABLE else self._checked)(name, value)

    def _checked(self, name: str, value: Any) -> Any:
        option = next((each for each in self._options if each.kind.includes(value)), None)
        if option is None:
            is_class = isinstance(value, type) and value.__module__ not in ("builtins", "numpy")
            mend = f" Pass an instance: {value.__name__}()." if is_class else ""
            raise ParameterError(f"{name} must be {self}; got {value!r:.100}.{mend}")
        try:
            value = value if option.plain is None else option.plain(value)
        except OverflowError:
            raise ParameterError(f"{name} is too large for float64.") from None
        for check in option.checks or _FINITE.get(option.plain, ()):
            check(name, value)
        if not option.is_supported:
            raise UnsupportedParameterError(
                f"{name}={value!r:.60} is not supported by brisklearn; {name} must be {self}."
            )
        return value


_FINITE: dict[Any, Any] = {int: [check_integer], float: [check_real]}
_IMMUTABLE = frozenset({NoneType, bool, int, float, str})
_declaration = functools.cache(Declaration)


def check_value(name: str, value: Any, annotation: Any) -> Any:
    """``value`` as a plain type, if it is one of those that ``annotation`` declares."""
    return _declaration(annotation).check(name, value)


def ascending_pair(end: Any, *, strict: bool = False) -> Callable[[str, Any], None]:
    """A check that a value is (low, high), with each end as declared."""

    def check(name: str, pair: Any) -> None:
        if getattr(pair, "ndim", 1) != 1 or len(pair) != 2:
            raise ParameterError(f"{name} must be (low, high); got {pair!r:.100}.")
        low, high = (check_value(f"Each end of {name}", each, end) for each in pair)
        if low > high or (strict and low == high):
            raise ParameterError(f"{name} must go from low to high; got {pair!r}.")

    return check


def is_ours(cls: type) -> bool:
    """Whether a class is brisklearn's own. A user's subclass writes its constructor by hand."""
    return cls.__module__.startswith("brisklearn.")


class Field(NamedTuple):
    owner: type  # the last class to declare it
    annotation: Any
    is_keyword: bool


def fields_of(cls: type) -> dict[str, Field]:
    """The parameters that a class and its bases declare. A ``ClassVar`` takes one away."""
    fields: dict[str, Field] = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        is_keyword = False
        for name, annotation in inspect.get_annotations(base).items():
            is_keyword |= name == "_"
            if "ClassVar" in str(annotation):
                fields.pop(name, None)
            elif name[0] != "_" != name[-1]:
                fields[name] = Field(base, annotation, is_keyword)
    return fields


def _evaluated(annotation: Any, scope: dict[str, Any]) -> Declaration:
    return _declaration(eval(annotation, scope) if isinstance(annotation, str) else annotation)


def _read_declarations(cls: type) -> dict[str, Declaration]:
    """The parameters of an estimator or a splitter. Nothing is evaluated until they are needed."""
    return {
        name: _evaluated(field.annotation, vars(sys.modules[field.owner.__module__]))
        for name, field in fields_of(cls).items()
    }


declarations: Callable[[type], dict[str, Declaration]] = functools.cache(_read_declarations)


def parameter(owner: Any, name: str) -> Any:
    """One parameter, checked, for a method that reads it after ``set_params`` may have set it."""
    return declarations(type(owner))[name].check(name, getattr(owner, name))


def check_parameters(owner: Any) -> dict[str, Any]:
    """Every declared parameter of an estimator or a splitter, checked and as a plain type."""
    declared = declarations(type(owner)).items()
    return {name: each.check(name, getattr(owner, name)) for name, each in declared}


def checked(function: _Function) -> _Function:
    """Check a public function's arguments against its annotations, and pass on plain types."""
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @functools.cache
    def declared() -> dict[str, Declaration]:
        annotations = inspect.get_annotations(function).items()
        found = {
            name: _evaluated(a, function.__globals__) for name, a in annotations if name in named
        }
        return {name: each for name, each in found.items() if not each.is_open}

    @functools.wraps(function)
    def checking(*args: Any, **kwargs: Any) -> Any:
        known, given = declared(), list(args)
        for place, name in enumerate(positional[: len(args)]):
            if name in known:
                given[place] = known[name].check(name, args[place])
        for name, value in kwargs.items():
            if name in known:
                kwargs[name] = known[name].check(name, value)
        return function(*given, **kwargs)

    return cast(_Function, checking)
