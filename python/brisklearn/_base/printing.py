"""An estimator as the call that makes it: on one line if that fits, else indented on several."""

import reprlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from brisklearn._base.constructor import defaults_of

_Method = TypeVar("_Method", bound=Callable[..., str])
_WIDTH = 80
_INDENT = "    "
# A parameter with more items than this is abbreviated.
_MOST_ITEMS = 20
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", dict: "{}"}


class _Text(NamedTuple):
    """A value on one line and, if it is a call or a container, the pieces to break it into."""

    flat: str
    opening: str = ""
    items: tuple["_Text", ...] = ()
    closing: str = ""

    def after(self, prefix: str) -> "_Text":
        return self._replace(flat=prefix + self.flat, opening=prefix + self.opening)


def lays_out_parameters(method: _Method) -> _Method:
    """Mark the ``__repr__`` that calls ``as_text``, which a subclass may replace."""
    vars(method)["lays_out_parameters"] = True
    return method


def is_laid_out(value: Any) -> bool:
    """Whether it prints as a call with its changed parameters, as scikit-learn's also do."""
    method = type(value).__repr__
    is_theirs = getattr(method, "__module__", None) == "sklearn.base"
    return is_theirs or hasattr(method, "lays_out_parameters")


def _bracketed(opening: str, items: list[_Text], closing: str, comma: str = "") -> _Text:
    flat = f"{opening}{', '.join(item.flat for item in items)}{comma}{closing}"
    return _Text(flat, opening, tuple(items), closing)


def _text_of(value: Any, around: tuple[int, ...]) -> _Text:
    """``around`` holds the ids of what the value is inside, since it may contain itself."""
    kind = type(value)
    if id(value) in around:
        return _Text("...")
    if is_laid_out(value):
        return _call(value, around)
    if kind not in _BRACKETS:
        return _Text(repr(value))
    around = (*around, id(value))
    if kind is dict:
        items = [_text_of(item, around).after(f"{key!r}: ") for key, item in value.items()]
    else:
        items = [_text_of(item, around) for item in value]
    opening, closing = _BRACKETS[kind][0], _BRACKETS[kind][1]
    return _bracketed(opening, items, closing, "," if kind is tuple and len(items) == 1 else "")


def _parameter(value: Any, around: tuple[int, ...]) -> _Text:
    is_collection = isinstance(value, (list, tuple, dict, set, frozenset))
    if is_collection and len(value) > _MOST_ITEMS and not is_list_of_parts(value):
        return _Text(reprlib.repr(value))
    is_array = not isinstance(value, type) and getattr(value, "ndim", 0) > 0
    if is_array and getattr(value, "size", 0) > _MOST_ITEMS:
        return _Text(f"<{type(value).__name__} of shape {value.shape}>")
    return _text_of(value, around)


def is_model(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def is_list_of_parts(value: Any) -> bool:
    """Whether it lists (name, estimator, ...), as a pipeline's steps do."""
    return (
        isinstance(value, (list, tuple))
        and all(isinstance(each, (list, tuple)) and len(each) > 1 for each in value)
        and any(is_model(each[1]) for each in value)
    )


def _parameters(estimator: Any, around: tuple[int, ...]) -> Iterator[tuple[str, _Text, bool]]:
    defaults, around = defaults_of(type(estimator)), (*around, id(estimator))
    for name, value in estimator.get_params(deep=False).items():
        text, default = _parameter(value, around), defaults.get(name)
        yield name, text, value is not default and text.flat != _parameter(default, ()).flat


def _call(estimator: Any, around: tuple[int, ...]) -> _Text:
    parameters = _parameters(estimator, around)
    changed = [text.after(f"{name}=") for name, text, is_changed in parameters if is_changed]
    return _bracketed(f"{type(estimator).__name__}(", changed, ")")


def _lines(text: _Text, width: int, end: str = "") -> list[str]:
    if not text.items or (len(text.flat + end) <= width and "\n" not in text.flat):
        return (text.flat + end).split("\n")
    width -= len(_INDENT)
    # Plain values, such as the names of columns, share lines. Everything else gets its own.
    is_sequence = text.opening[-1] == "[" or not text.opening[-2:-1].isalnum()
    is_packed = text.closing != "}" and is_sequence
    is_packed = is_packed and not any(item.items or "\n" in item.flat for item in text.items)
    inner: list[str] = []
    for item in text.items:
        if is_packed and inner and len(inner[-1]) + len(item.flat) + 2 <= width:
            inner[-1] += f" {item.flat},"
        else:
            inner += _lines(item, width, ",")
    return [text.opening, *(_INDENT + line for line in inner), text.closing + end]


def as_text(estimator: Any) -> str:
    return "\n".join(_lines(_call(estimator, ()), _WIDTH))


def on_one_line(value: Any) -> str:
    """``repr`` for a message, in which no estimator is broken into lines."""
    return _text_of(value, ()).flat


def parameter_texts(estimator: Any) -> Iterator[tuple[str, str, bool]]:
    """Each parameter's name, its value as text, and whether that differs from the default."""
    for name, text, is_changed in _parameters(estimator, ()):
        yield name, "\n".join(_lines(text, _WIDTH)), is_changed
