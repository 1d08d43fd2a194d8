"""The functions that only fitting and scoring call, which a model file may go without."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.stored import State, stored_as

# No estimator may read a function from a parameter of one of these names to predict or transform.
_PARAMETERS = frozenset({"scoring", "refit", "oob_score", "callback"})
# Where a search keeps its candidates: in dicts whose keys are the names of parameters.
_CANDIDATES = frozenset({"param_grid", "param_distributions", "best_params_", "_results"})
_WATCHED = _PARAMETERS | _CANDIDATES
# The deepest is a list of grids, each with a list of dicts of scorers.
_MOST_DEPTH = 5
_Replace = Callable[[str, Any], Any]


@stored_as("base._LeftOut")
@dataclass(frozen=True, repr=False)
class LeftOut:
    """Stands where such a function was, so that no default takes its place unnoticed."""

    name: str

    @classmethod
    def of(cls, function: Any) -> Self:
        # A scorer or a partial function goes by the name of what it calls.
        inner = getattr(function, "_score_func", function)
        inner = getattr(inner, "func", inner)
        return cls(str(getattr(inner, "__name__", type(inner).__name__)))

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.refuse("The scoring function")

    def refuse(self, place: str) -> NoReturn:
        raise ParameterError(
            f"{place} ({self.name}) was left out when this model was saved, since a model file "
            "holds no code. Put it back, or choose another, with set_params."
        )

    def __repr__(self) -> str:
        return f"<{self.name}, left out of the model file>"


def _replaced(value: Any, place: str, replace: _Replace, is_inside: bool, depth: int = 0) -> Any:
    """``is_inside`` tells whether the value is, or is part of, that of one of ``_PARAMETERS``."""
    if callable(value):
        return replace(place, value) if is_inside else value
    if depth == _MOST_DEPTH or type(value) not in (dict, list, tuple):
        return value
    changed = {}
    for key, item in value.items() if type(value) is dict else enumerate(value):
        if callable(item) or type(item) in (dict, list, tuple):
            is_named = isinstance(key, str) and key.rpartition("__")[2] in _PARAMETERS
            # A dict that is another parameter's value has keys of its own meaning.
            if is_inside or is_named or not isinstance(key, str) or key == "params":
                where = f"{place}[{key!r}]"
                changed[key] = _replaced(item, where, replace, is_inside or is_named, depth + 1)
    if type(value) is dict:
        return value | changed
    return type(value)(changed.get(index, item) for index, item in enumerate(value))


def replace_fitting_functions(state: State, replace: _Replace) -> State:
    """An estimator's state, with ``replace(place, function)`` for each such function in it."""
    return state | {
        name: _replaced(state[name], f".{name}", replace, name in _PARAMETERS)
        for name in sorted(_WATCHED.intersection(state))
    }


def refuse_left_out(estimator: Any) -> None:
    """Before a fit, in which a search would take the stand-in's error for a failed candidate."""

    def refuse(place: str, function: Any) -> Any:
        if isinstance(function, LeftOut):
            function.refuse(f"{type(estimator).__name__}{place}")
        return function

    state = vars(estimator)
    if names := _WATCHED.intersection(state):
        # The results of the earlier fit are about to be replaced.
        parameters = {name: state[name] for name in names if name[0] != "_" != name[-1]}
        replace_fitting_functions(parameters, refuse)
