"""Models whose fit holds that of every shorter one, as a forest of 200 trees holds one of 50."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from brisklearn._meta.likeness import is_plain
from brisklearn._runtime.valid import check_parameters


@dataclass(frozen=True)
class Prefixes:
    """How a class's shorter models come from its longest."""

    # The parameter that gives the length.
    length: str
    # applies(model, is_inspected): whether ``cut`` gives this unfitted model exactly. Unless it is
    # inspected, only its predictions count.
    applies: Callable[[Any, bool], bool]
    # cut(model, longest) shortens a model that has been given the attributes of the longest, which
    # it must replace and never change. It returns the model's share of the time of that fit.
    cut: Callable[[Any, Any], float]
    # Other parameters in which the models may differ, since fit does not read them.
    free: tuple[str, ...] = ()

    def common_state(self, model: Any) -> dict[str, Any]:
        own = (self.length, *self.free)
        return {name: value for name, value in vars(model).items() if name not in own}

    def fit_from(self, longest: Any, model: Any) -> float:
        vars(model).update(self.common_state(longest))
        return self.cut(model, longest)


# By exact class: a subclass may fit or predict in its own way.
_BY_CLASS: dict[type, Prefixes] = {}


def declare_prefixes(prefixes: Prefixes, *classes: type) -> None:
    _BY_CLASS.update(dict.fromkeys(classes, prefixes))


def prefixes_of(model: Any, is_inspected: bool) -> Prefixes | None:
    """How this unfitted model can come from a longer one, if it can."""
    prefixes = _BY_CLASS.get(type(model))
    if prefixes is None or not is_plain(model):
        return None
    try:
        check_parameters(model)
    except (TypeError, ValueError):
        return None  # Its own fit will say what is wrong.
    return prefixes if prefixes.applies(model, is_inspected) else None
