"""What each method of an estimator, scorer or splitter asks for, beyond X and y.

A request is scikit-learn's: True takes the metadata of an argument's own name, another name (an
alias) takes that metadata, False takes none, and None has not said. A wrapper asks for what its
parts do. ``_meta.routing`` hands metadata on accordingly.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol, Self, TypeVar, cast

from brisklearn._runtime import interop
from brisklearn._runtime.traits import available_if

Request = bool | str | None
Requests = dict[str, Request]
WEIGHTS, GROUPS = "sample_weight", "groups"
_T = TypeVar("_T")


class Part(NamedTuple):
    """An object inside a wrapper, and the method by which the wrapper calls it."""

    name: str
    inner: Any
    method: str
    # A model that answers for the wrapper, as a transformer on the way to it does not.
    is_final: bool = True


def is_passthrough(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


@functools.lru_cache(256)
def _read_keywords(function: Callable[..., Any], n_given: int) -> tuple[tuple[str, ...], bool]:
    parameters = list(inspect.signature(function).parameters.values())
    named = [p for p in parameters[n_given:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    names = tuple(p.name for p in named if p.name not in ("X", "y"))
    return names, any(p.kind is p.VAR_KEYWORD for p in parameters)


def keywords_of(function: Any) -> tuple[tuple[str, ...], bool]:
    """The names of a method's arguments after its data, and whether it takes any others."""
    if inspect.ismethod(function):
        return _read_keywords(function.__func__, 2)
    return _read_keywords.__wrapped__(function, 1) if callable(function) else ((), False)


def forwards(estimator: Any) -> bool:
    """Whether ``fit`` only hands its keywords on to an inner ``estimator``, as a search does."""
    if getattr(estimator, "estimator", None) is None:
        return False
    names, takes_others = keywords_of(getattr(estimator, "fit", None))
    return takes_others and WEIGHTS not in names


def chained(steps: Iterable[tuple[str, Any]], method: str) -> list[Part]:
    """The parts of a pipeline, for a call of one of its methods."""
    steps = list(steps)
    earlier = "fit_transform" if method.startswith("fit") else "transform"
    earlier = method if method == "inverse_transform" else earlier
    return [
        Part(name, step, method) if place == len(steps) else Part(name, step, earlier, False)
        for place, (name, step) in enumerate(steps, 1)
    ]


def parts_of(owner: Any, method: str) -> list[Part]:
    """The parts to which a method hands metadata on, as far as they can be told."""
    if isinstance(owner, Requester):
        return owner._routed_parts(method)
    if hasattr(owner, "steps"):
        return chained(owner.steps, method)
    is_forwarded = method.startswith("fit") and forwards(owner)
    return [Part("estimator", owner.estimator, "fit")] if is_forwarded else []


def requests_of(owner: Any, method: str) -> Requests:
    """The request for each keyword of a method, be its owner ours or another library's."""
    if method in ("fit_transform", "fit_predict"):
        later = requests_of(owner, method.removeprefix("fit_"))
        return {name: each for name, each in later.items() if each} | requests_of(owner, "fit")
    if is_requester(owner):
        return cast(Requests, owner._requests_for(method))
    if isinstance(owner, type):
        return {}
    requests: Requests = dict.fromkeys(keywords_of(getattr(owner, method, None))[0])
    routing = interop.routing_of(owner)
    if routing is not None and not isinstance(routing, Iterable):
        return requests | _read_routing(routing, method)
    if routing is not None and interop.is_routing_enabled():
        requests |= _read_routing(routing, method)
        # Their wrappers raise for what has not been requested, and groups are only offered.
        return {name: each for name, each in requests.items() if each or name != GROUPS}
    return requests | _joined(requests_of(p.inner, p.method) for p in parts_of(owner, method))


def is_requester(owner: Any) -> bool:
    """Whether it holds requests in our way. In a user's subclass, scikit-learn's mixin may win."""
    reporter = getattr(type(owner), "get_metadata_routing", object)
    return hasattr(owner, "_requests_for") and reporter.__module__.startswith("brisklearn.")


def _read_routing(routing: Any, method: str) -> Requests:
    """The requests in one of scikit-learn's ``MetadataRequest`` or ``MetadataRouter`` objects."""
    if not isinstance(routing, Iterable):
        requests = getattr(routing, method).requests.items()
        return {name: False if each == "$WARN$" else each for name, each in requests}
    routes = dict(iter(routing))
    own = routes.pop("$self_request", None)
    inner = _joined(
        _read_routing(route.router, callee)
        for route in routes.values()
        for caller, callee in route.mapping
        if caller == method
    )
    return inner if own is None else inner | _read_routing(own.router, method)


def _joined(parts: Iterable[Requests]) -> Requests:
    """What a wrapper asks for its parts: their aliases by name, and None while one has not said."""
    said: dict[str, set[Request]] = {}
    for requests in parts:
        for name, request in requests.items():
            if isinstance(request, str):
                said.setdefault(request, set()).add(True)
            said.setdefault(name, set()).add(False if isinstance(request, str) else request)
    return {name: None if None in each else True in each for name, each in said.items()}


class _Setter(Protocol):
    def __get__(self, instance: _T, owner: Any = None) -> Callable[..., _T]: ...


def request_setter(method: str) -> _Setter:
    """``set_<method>_request``, which an object has if that method takes metadata."""

    def setter(self: Requester, **requests: Request) -> Requester:
        return self._request(method, requests)

    setter.__name__ = f"set_{method}_request"
    setter.__doc__ = (
        f"Say what pipelines, searches and other wrappers pass to ``{method}``, and return self.\n"
        "\nFor each argument, True takes it, False declines it, another name takes the metadata "
        "of that\nname instead, and None makes passing it an error."
    )
    return cast(_Setter, available_if(lambda self: self._metadata_names(method))(setter))


class Requester:
    """Holds the requests of an estimator or a splitter, and reports them to scikit-learn."""

    __slots__ = ()

    def get_metadata_routing(self) -> Any:
        """What this object and those inside it ask of scikit-learn's metadata routing."""
        by_method = {method: self._requests_for(method) for method in interop.ROUTED_METHODS}
        for method, requests in by_method.items():
            # scikit-learn refuses a name that fit takes and transform declines, though in a
            # wrapper those are different parts.
            if self._routed_parts(method):
                by_method[method] = {k: each for k, each in requests.items() if each is not False}
        return interop.metadata_request(self, by_method)

    def _routed_parts(self, method: str) -> list[Part]:
        """What a wrapper calls in the course of ``method``, and hands metadata on to."""
        return []

    def _default_requests(self, method: str) -> Requests:
        if not hasattr(self, method):
            return {}
        names, takes_others = keywords_of(getattr(self, method))
        parts = [requests_of(part.inner, part.method) for part in self._routed_parts(method)]
        # Groups are asked for, as by a splitter: a fit that went without would split them.
        own: Requests = {name: name == GROUPS or None for name in names}
        if not parts:
            return own
        if not takes_others:
            return {name: each or parts[0].get(name) for name, each in own.items()}
        # Arguments that it names but only hands on are wanted only if some part wants them.
        return _joined([*parts, {name: each for name, each in own.items() if each}])

    def _requests_for(self, method: str) -> Requests:
        requests = self._default_requests(method)
        for base in reversed(type(self).__mro__):
            # The way in which scikit-learn lets a class state its defaults.
            name = f"_{base.__name__.lstrip('_')}__metadata_request__{method}"
            requests.update(vars(base).get(name, {}))
        stated = self._stated_requests(method).items()
        requests.update({name: True if each == name else each for name, each in stated})
        return {name: each for name, each in requests.items() if each != "$UNUSED$"}

    def _stated_requests(self, method: str) -> Requests:
        return cast(Requests, vars(self).get("_metadata_requests", {}).get(method, {}))

    def _metadata_names(self, method: str) -> tuple[str, ...]:
        names, takes_others = keywords_of(getattr(self, method, None))
        return (*names, WEIGHTS) if takes_others and method in ("fit", "score") else names

    def _request(self, method: str, requests: Requests) -> Self:
        known = {*self._metadata_names(method), *self._requests_for(method)}
        if unknown := sorted(set(requests) - known):
            raise TypeError(f"{type(self).__name__}.{method} does not take {', '.join(unknown)}.")
        changed = {name: each for name, each in requests.items() if each != "$UNCHANGED$"}
        for name, each in changed.items():
            is_alias = isinstance(each, str) and each.isidentifier()
            if not (is_alias or isinstance(each, bool | None)):
                raise ValueError(
                    f"The request for {name} must be True, False, None or another name that the "
                    f"metadata goes by; got {each!r}."
                )
        # New dicts, since a copy of this object may share the old ones.
        state = vars(self)
        earlier = state.get("_metadata_requests", {})
        state["_metadata_requests"] = earlier | {method: self._stated_requests(method) | changed}
        return self


class RequestMethods(Requester):
    """By these a user says what metadata an estimator gets inside a wrapper."""

    __slots__ = ()

    set_fit_request = request_setter("fit")
    set_partial_fit_request = request_setter("partial_fit")
    set_predict_request = request_setter("predict")
    set_predict_proba_request = request_setter("predict_proba")
    set_predict_log_proba_request = request_setter("predict_log_proba")
    set_decision_function_request = request_setter("decision_function")
    set_score_request = request_setter("score")
    set_transform_request = request_setter("transform")
    set_inverse_transform_request = request_setter("inverse_transform")
