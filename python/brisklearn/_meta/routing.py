"""Handing weights, groups, validation sets and other metadata on to the parts of a wrapper.

Metadata goes to each part that takes it, unless that part's request declines it or names other
metadata. A validation set goes to the final model, and to other parts only on request; so do the
arguments of methods that do not fit.
"""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from brisklearn._input.frames import take_rows
from brisklearn._runtime.errors import listing
from brisklearn._runtime.interop import is_routing_enabled
from brisklearn._runtime.requests import (
    GROUPS,
    WEIGHTS,
    Part,
    Requester,
    Requests,
    forwards,
    is_passthrough,
    is_requester,
    keywords_of,
    parts_of,
    requests_of,
)
from brisklearn._runtime.traits import has_parameter
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn._scoring.one_score import is_several

Arguments = dict[str, Any]
VALIDATION_SET = ("X_val", "y_val", "sample_weight_val")
_Model = TypeVar("_Model", bound=Estimator)


def share_out(
    parts: list[Part], given: Arguments, for_final: Collection[str] = VALIDATION_SET
) -> dict[str, Arguments]:
    """The keyword arguments of each part, by its name. ``part__keyword`` goes to that part.

    What no part claims is an error, unless it is in ``for_final``: then a final part gets it.
    """
    given = _without_blanks(given)
    shares: dict[str, Arguments] = {part.name: {} for part in parts}
    unclaimed = dict(given)
    if WEIGHTS in given:
        _require_weights_to_count(parts)
    for part in parts:
        for keyword, name in _routes(part, given).items():
            shares[part.name][keyword] = given[name]
            unclaimed.pop(name, None)
    skipped = {part.name for part in parts if is_passthrough(part.inner)}
    for key, value in unclaimed.items():
        name, _, keyword = key.partition("__")
        if keyword and name in shares:
            takers = [name]
        elif key in for_final:
            keyword = key
            takers = [p.name for p in parts if p.is_final and not _declines(p, key)]
        elif key in (WEIGHTS, GROUPS) and any(p.method.startswith("fit") for p in parts):
            continue
        else:
            raise ValueError(
                f"It is not known which step gets {key!r}: none takes or requests it. Write "
                f"step__argument, where step is one of {listing(shares)}."
            )
        for name in takers:
            if name in skipped and value is not None:
                raise ValueError(f"{key} cannot be applied: step {name!r} is a passthrough.")
            shares[name][keyword] = value
    return shares


def arguments_for(inner: Any, method: str, given: Arguments) -> Arguments:
    """The share of a wrapper's only part, which also gets what it does not know, to refuse it."""
    if not (given and (given := _without_blanks(given))):
        return {}
    part = Part("", inner, method)
    wanted = set(_routes(part, given).values())
    offered = {k: value for k, value in given.items() if k in wanted or not _declines(part, k)}
    return share_out([part], offered, offered)[""]


def _without_blanks(given: Arguments) -> Arguments:
    return {k: each for k, each in given.items() if each is not None or k not in (WEIGHTS, GROUPS)}


def fit_with(estimator: _Model, X: Data, y: Data, params: Arguments, groups: Data = None) -> _Model:
    """Fit in place, and return the estimator. ``groups`` reach the splits that it makes."""
    fit_part(estimator, "fit", X, y, fit_arguments(estimator, params, groups))
    return estimator


def fit_arguments(estimator: Estimator, params: Arguments, groups: Data) -> Arguments:
    return group_arguments(estimator, groups) | arguments_for(estimator, "fit", params)


def for_rows(params: Arguments, rows: Array, n_rows: int) -> Arguments:
    """The arguments, with only these rows of those that have a value for each of ``n_rows``."""
    return {
        name: take_rows(value, rows) if _is_per_row(name, value, n_rows) else value
        for name, value in params.items()
    }


def _is_per_row(name: str, value: Any, n_rows: int) -> bool:
    # A validation set stays whole, even if it happens to be as long as X.
    if name.endswith("_val") or isinstance(value, (str, bytes, dict, set)):
        return False
    if hasattr(value, "shape"):
        return tuple(value.shape[:1]) == (n_rows,)
    if hasattr(value, "__len__"):
        return len(value) == n_rows
    return hasattr(value, "__array__") and np.asarray(value).shape[:1] == (n_rows,)


def fit_weighted(
    estimator: _Model, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
) -> _Model:
    """``fit_with`` for weights and groups alone."""
    return fit_with(estimator, X, y, {WEIGHTS: sample_weight}, groups)


def fit_part(inner: Any, method: str, X: Data, y: Data, arguments: Arguments) -> Output:
    """Call a part's ``fit``, ``fit_predict`` or ``fit_transform`` with its share of arguments."""
    if method != "fit_transform":
        data = (X,) if y is None and not has_parameter(inner.fit, "y") else (X, y)
        return getattr(inner, method)(*data, **arguments)
    if hasattr(inner, method):
        return inner.fit_transform(X, y, **arguments)
    for_fit, later = requests_of(inner, "fit"), transform_arguments(inner, arguments)
    inner.fit(X, y, **{k: each for k, each in arguments.items() if k in for_fit or k not in later})
    return inner.transform(X, **later)


def transform_arguments(step: Any, arguments: Arguments) -> Arguments:
    """What ``transform`` has requested, among a transformer's share of the arguments of a fit."""
    requests = requests_of(step, "transform") if arguments else {}
    return {keyword: value for keyword, value in arguments.items() if requests.get(keyword)}


def weight_arguments(estimator: Estimator, sample_weight: Data) -> Arguments:
    """The keywords that bring weights to ``fit``. Refuses a model that cannot take them."""
    return arguments_for(estimator, "fit", {WEIGHTS: sample_weight})


def group_arguments(estimator: Estimator, groups: Data) -> Arguments:
    """The keywords that bring ``groups`` to every split inside ``fit`` that takes them."""
    return {} if groups is None else share_out([Part("", estimator, "fit")], {GROUPS: groups})[""]


def accepts_weights(estimator: Estimator) -> bool:
    """Whether weights given through ``fit_weighted`` would reach the final model."""
    model = final_estimator(estimator)
    layers = [estimator] if model is estimator or is_passthrough(model) else [estimator, model]
    return all(_routes(Part("", layer, "fit"), [WEIGHTS]) for layer in layers)


def final_estimator(estimator: Any) -> Any:
    """The model at the heart of any pipelines and searches."""
    if hasattr(estimator, "steps"):
        return final_estimator(estimator.steps[-1][1])
    return final_estimator(estimator.estimator) if forwards(estimator) else estimator


def final_keywords(estimator: Any, keyword: str) -> set[str]:
    """The names under which a keyword of ``fit`` arrives at the innermost parts."""
    parts = parts_of(estimator, "fit")
    name, _, rest = keyword.partition("__")
    routes = [(part.inner, key) for part in parts for key in _routes(part, [keyword])]
    routes += [(part.inner, rest) for part in parts if rest and part.name == name]
    names = {name for inner, key in routes for name in final_keywords(inner, key)}
    return names or {keyword.rpartition("__")[2]}


def scoring_parts(estimator: Estimator, scoring: Any) -> list[Part]:
    """Those that ask for the metadata of the scores: scorers, or for None the estimator itself."""
    from brisklearn.metrics import get_scorer

    if isinstance(scoring, Mapping):
        scoring = list(scoring.values())
    return [
        Part("scoring", estimator if each is None else get_scorer(each), "score")
        for each in (scoring if is_several(scoring) else [scoring])
    ]


def divide_metadata(
    estimator: Estimator, cv: Any, scoring: Any, groups: Data, params: Arguments
) -> tuple[Data, Arguments]:
    """The groups to split by, and ``params`` without what only ``cv`` or a scorer asks for."""
    if not params:
        return groups, params
    request = requests_of(cv, "split").get(GROUPS)
    name = request if isinstance(request, str) else GROUPS
    taken = set()
    if request and params.get(name) is not None and (groups is None or name != GROUPS):
        params = params if groups is None else {GROUPS: groups, **params}
        groups, taken = params[name], {name}
    for part in scoring_parts(estimator, scoring):
        for keyword, request in requests_of(part.inner, "score").items():
            # Without scikit-learn's routing, weights that the model cannot take are refused.
            if request and (request is not True or keyword != WEIGHTS or is_routing_enabled()):
                taken.add(keyword if request is True else request)
    taken -= set(_routes(Part("", estimator, "fit"), taken).values())
    return groups, {name: value for name, value in params.items() if name not in taken}


def score_arguments(asker: Any, params: Arguments) -> Arguments:
    """What a scorer, or an estimator's ``score``, has requested of ``params``, besides weights."""
    requests = requests_of(asker, "score") if params else {}
    routes = _routes(Part("", asker, "score"), params)
    return {key: params[name] for key, name in routes.items() if requests[key] and key != WEIGHTS}


def _routes(part: Part, names: Collection[str], *, by_prefix: bool = False) -> dict[str, str]:
    """For each keyword that a part is to get, the name of its metadata among ``names``."""
    _, inner, method, is_final = part
    if not names or is_passthrough(inner):
        return {}
    if is_fit := method.startswith("fit"):
        is_ours = isinstance(inner, Requester)
        is_unrouted = not (is_ours or is_routing_enabled())
        # Given bare weights, a pipeline of ours would insist that its last step takes them.
        by_prefix = is_ours and (by_prefix or not is_final) and not inner._stated_requests("fit")
        if hasattr(inner, "steps") and (is_unrouted or by_prefix):
            return _routes_by_prefix(part, names)
        if is_unrouted and forwards(inner):
            return _routes_through_search(part, names)
    routes = {}
    for keyword, request in _requests_with_implied_weights(part).items():
        name = request if isinstance(request, str) else keyword
        if name in names and request is None:
            _refuse_if_forbidden(part, keyword)
        is_offered = is_final or (is_fit and keyword not in VALIDATION_SET)
        if name in names and (request or (request is None and is_offered)):
            routes[keyword] = name
    return routes


def _requests_with_implied_weights(part: Part) -> Requests:
    """A model's ``**params`` is a promise to take weights, though a transformer's is not."""
    requests = requests_of(part.inner, part.method)
    if WEIGHTS in requests or not (part.is_final and part.method.startswith("fit")):
        return requests
    model = final_estimator(part.inner)
    if is_passthrough(model) and not hasattr(part.inner, "steps"):
        model = part.inner  # A search, whose candidates bring the last step.
    return {**requests, WEIGHTS: None} if keywords_of(getattr(model, "fit", None))[1] else requests


def _routes_by_prefix(pipeline: Part, names: Collection[str]) -> dict[str, str]:
    """As ``step__keyword``, which is all that scikit-learn's pipelines take without routing."""
    if not isinstance(pipeline.inner, Requester):
        # A validation set would not pass through its transformers.
        names = [name for name in names if name not in VALIDATION_SET]
    routes: dict[str, str] = {}
    for step in parts_of(pipeline.inner, "fit"):
        part = step._replace(is_final=step.is_final and pipeline.is_final)
        inner = _routes(part, names, by_prefix=True)
        routes |= {f"{step.name}__{keyword}": name for keyword, name in inner.items()}
    return routes


def _routes_through_search(outer: Part, names: Collection[str]) -> dict[str, str]:
    """Without routing, scikit-learn's searches and the like hand keywords on as they are."""
    search = outer.inner
    # But "groups" goes to a search's splitter, and RFECV takes no other keyword for them.
    is_search = is_sklearn_search(search)
    takes_groups = (is_search and uses_groups(search.cv)) or has_parameter(search.fit, GROUPS)
    hands_groups_on = is_search and not hasattr(search, "step")
    handed = [name for name in names if (hands_groups_on if name == GROUPS else outer.is_final)]
    inner = _routes(Part("", search.estimator, "fit"), handed, by_prefix=True)
    own = {GROUPS: GROUPS} if takes_groups and GROUPS in names else {}
    return own | {keyword: name for keyword, name in inner.items() if keyword != GROUPS}


def _declines(part: Part, name: str) -> bool:
    """Whether a part could take the metadata of this name, but has asked not to."""
    _, inner, method, _ = part
    has_own_say = is_requester(inner) and name in inner._stated_requests("fit")
    if name == WEIGHTS and method.startswith("fit") and not has_own_say:
        # A transformer that declines them does not excuse a model that cannot take them.
        inner = final_estimator(inner)
    requests = requests_of(inner, method)
    return requests.get(name) not in (True, None) and name not in requests.values()


def _require_weights_to_count(parts: list[Part]) -> None:
    """Refuse weights that a final model cannot take, unless requests say where they belong."""
    for part in parts:
        if not (part.is_final and part.method.startswith("fit")) or accepts_weights(part.inner):
            continue
        model = final_estimator(part.inner)
        is_declined = _declines(part, WEIGHTS)
        takers = [each for each in parts if _routes(each, [WEIGHTS])]
        is_requested = any(requests_of(p.inner, p.method).get(WEIGHTS) for p in takers)
        if takers and (is_requested or is_declined or is_passthrough(part.inner)):
            continue
        name = "the last step" if is_passthrough(model) else type(model).__name__
        raise ValueError(
            f"sample_weight cannot be applied: {name} has declined it by set_fit_request, and no "
            "other step takes it."
            if is_declined
            else f"sample_weight cannot be applied: {name} does not take it. Leave the weights "
            "out, or choose a model whose fit has a sample_weight argument."
        )


def _refuse_if_forbidden(part: Part, keyword: str) -> None:
    method = "fit" if part.method.startswith("fit") else part.method
    if is_requester(part.inner) and part.inner._stated_requests(method).get(keyword, True) is None:
        raise ValueError(
            f"{keyword} was passed, but the request of {type(part.inner).__name__}.{method} for it "
            f"is None. Call set_{method}_request({keyword}=True) to use it, or False to ignore it."
        )


def is_sklearn_search(estimator: Estimator) -> bool:
    return any(base.__name__ in ("BaseSearchCV", "RFECV") for base in type(estimator).__mro__)


def uses_groups(cv: Any) -> bool:
    """Whether ``cv`` is a splitter that reads groups, as one that does not say is taken to."""
    if hasattr(cv, "get_metadata_routing"):
        return bool(requests_of(cv, "split").get(GROUPS))
    return hasattr(cv, "split") and not isinstance(cv, str)
