"""Chaining transformers and a final model into one estimator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from brisklearn._input.row_order import warn_of_other_order
from brisklearn._meta.routing import fit_weighted, group_arguments, is_passthrough, weight_arguments
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.checks import ParameterError
from brisklearn._runtime.errors import listing
from brisklearn._runtime.fitted import forget, is_fitted
from brisklearn._runtime.interop import compatible, traits_of
from brisklearn._runtime.methods import available_if
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn.base import BaseEstimator
from brisklearn.exceptions import NotFittedError

__all__ = ["Pipeline", "make_pipeline"]

_VALIDATION_ARGUMENTS = ("X_val", "y_val", "sample_weight_val")


def _last_has(method: str) -> Callable[[Pipeline], bool]:
    return lambda pipeline: hasattr(pipeline._last, method)


def _can_transform(pipeline: Pipeline) -> bool:
    return is_passthrough(pipeline._last) or hasattr(pipeline._last, "transform")


def _fit_transform(step: Estimator, X: Data, y: Data, params: dict[str, Any]) -> Data:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, y, **params)
    step.fit(X, y, **params)
    return step.transform(X)


def _transformed(X: Data, steps: list[tuple[str, Estimator]]) -> Data:
    for _, step in steps:
        if not is_passthrough(step):
            X = step.transform(X)
    return X


def _each_transformed(sets: Data, steps: list[tuple[str, Estimator]]) -> Data:
    """One table, or a tuple of several validation sets."""
    if isinstance(sets, tuple) and all(len(getattr(X, "shape", ())) == 2 for X in sets):
        return tuple(_transformed(X, steps) for X in sets)
    return _transformed(sets, steps)


class Pipeline(BaseEstimator):
    """Transformers applied in order, and then a final estimator.

    Cross-validating a pipeline fits every step on the training rows alone. The steps are fitted
    in place, and their parameters are named ``step__parameter``. A fit that fails leaves the
    earlier one intact or, if it got as far as a step from another library, leaves it unfitted.

    Parameters
    ----------
    steps : list of (name, estimator)
        All but the last must have ``transform``. "passthrough" or None skips a step.
    transform_input : list of str, optional
        Arguments of ``fit`` that, like ``X_val``, go through the steps before their own.
    memory : optional
        Accepted for scripts written for scikit-learn; nothing is cached.
    verbose : bool
        Show a progress bar over the steps.

    Examples
    --------
    >>> from brisklearn.dummy import DummyRegressor
    >>> from brisklearn.preprocessing import StandardScaler
    >>> model = Pipeline([("scale", StandardScaler()), ("mean", DummyRegressor())])
    >>> model.fit([[0.0], [4.0]], [1.0, 3.0]).predict([[1.0]])
    array([2.])
    >>> model[:-1].transform([[4.0]])
    array([[1.]])
    """

    _members_parameter = "steps"
    _restores_after_failure = False
    _has_failed = False

    def __init__(
        self,
        steps: list[tuple[str, Estimator]],
        *,
        transform_input: list[str] | None = None,
        memory: Any = None,
        verbose: bool = False,
    ) -> None:
        self.steps = steps
        self.transform_input = transform_input
        self.memory = memory
        self.verbose = verbose

    def fit(self, X: Data, y: Data = None, **params: Any) -> Self:
        """Fit each step on the output of the one before.

        ``step__name=value`` goes to that step's ``fit``. ``sample_weight`` goes to the last step,
        which must take it, and to each earlier step that does. ``groups`` goes to each step that
        takes it. ``X_val``, by way of the earlier steps, and ``y_val`` go to the last.
        """
        self._fit(X, y, params, lambda last, X, own: fit_weighted(last, X, y, **own))
        return self

    @available_if(lambda self: _can_transform(self) or hasattr(self._last, "fit_transform"))
    def fit_transform(self, X: Data, y: Data = None, **params: Any) -> Data:
        """Fit, and return the last step's transformation of the same rows."""
        return self._fit(X, y, params, lambda last, X, own: _fit_transform(last, X, y, own))

    @available_if(_last_has("fit_predict"))
    def fit_predict(self, X: Data, y: Data = None, **params: Any) -> Data:
        """Fit, and return the last step's ``fit_predict``."""
        return self._fit(X, y, params, lambda last, X, own: last.fit_predict(X, y, **own))

    def _fit(
        self,
        X: Data,
        y: Data,
        params: dict[str, Any],
        finish: Callable[[Estimator, Data, dict[str, Any]], Data],
    ) -> Data:
        self._check_steps()
        warn_of_other_order(X, y=y, sample_weight=params.get("sample_weight"))
        by_step = self._route(params)
        carried = {"X_val", *(self.transform_input or ())}
        with (
            self._all_or_none() as remember,
            progress_bar(self.verbose, len(self), "Pipeline", "step") as bar,
        ):
            for position, (name, step) in enumerate(self.steps):
                if not is_passthrough(step):
                    remember(step)
                    own = by_step[name]
                    for key, value in own.items():
                        # A nested pipeline then carries the value through its own steps.
                        if key.rpartition("__")[2] in carried and value is not None:
                            own[key] = _each_transformed(value, self.steps[:position])
                    is_last = position == len(self) - 1
                    X = finish(step, X, own) if is_last else _fit_transform(step, X, y, own)
                bar.update()
        return X

    @contextmanager
    def _all_or_none(self) -> Iterator[Callable[[Estimator], None]]:
        """Undo a failed fit. Gives a function to call with each step before it is fitted."""
        earlier: list[tuple[Estimator, dict[str, Any] | None]] = []

        def remember(step: Estimator) -> None:
            # Another library's step may change its arrays in place, beyond restoring.
            is_ours = type(step).__module__.startswith("brisklearn.")
            earlier.append((step, dict(vars(step)) if is_ours else None))
            for inner in step._active if isinstance(step, Pipeline) else ():
                remember(inner)

        try:
            yield remember
        except BaseException:
            for step, state in reversed(earlier):
                if state is not None:
                    # A nested pipeline that could not undo its fit must go on saying so.
                    has_failed = isinstance(step, Pipeline) and step._has_failed
                    step.__dict__ = state | ({"_has_failed": True} if has_failed else {})
            if any(state is None for _, state in earlier):
                self._has_failed = True
            raise
        forget(self, "_has_failed")

    def _check_whole(self) -> None:
        if self._has_failed:
            raise compatible(NotFittedError)(
                "This Pipeline is not fitted: its last fit failed, and left some steps fitted on "
                "other rows than the rest. Call fit again."
            )

    def _check_steps(self) -> None:
        steps: Any = self.steps
        if not (
            isinstance(steps, (list, tuple))
            and steps
            and all(isinstance(entry, (list, tuple)) and len(entry) == 2 for entry in steps)
            and all(isinstance(name, str) for name, _ in steps)
        ):
            raise ParameterError(
                f"steps must be a list of one or more (name, estimator) pairs, got {steps!r:.80}. "
                "make_pipeline(a, b) names the steps for you."
            )
        if isinstance(self.transform_input, str):
            raise ParameterError("transform_input must be a list of names, not one string.")
        taken = set(self.get_params(deep=False))
        for position, (name, step) in enumerate(steps):
            if name in taken or "__" in name:
                raise ParameterError(
                    f"A step cannot be named {name!r}: names must be unique, free of '__', and "
                    "differ from Pipeline's own parameters."
                )
            taken.add(name)
            if is_passthrough(step):
                continue
            if isinstance(step, type):
                raise ParameterError(f"Step {name!r} is a class; write {step.__name__}().")
            for method in ("fit",) if position == len(steps) - 1 else ("fit", "transform"):
                if not hasattr(step, method):
                    raise ParameterError(
                        f"Step {name!r} ({step!r:.60}) has no {method}. Every step needs fit, and "
                        "all but the last need transform."
                    )
            if any(step is other for _, other in steps[:position]) and traits_of(step).requires_fit:
                raise ParameterError(
                    f"Step {name!r} is the same object as an earlier step, whose fit it would "
                    "overwrite. Give each step its own instance."
                )

    def _route(self, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Each step's share of the arguments of ``fit``."""
        params = dict(params)
        weights, groups = params.pop("sample_weight", None), params.pop("groups", None)
        params = {**weight_arguments(self, weights), **group_arguments(self, groups), **params}
        by_step: dict[str, dict[str, Any]] = {name: {} for name, _ in self.steps}
        for key, value in params.items():
            name, _, inner = key.partition("__")
            if key in (*_VALIDATION_ARGUMENTS, *(self.transform_input or ())):
                name, inner = self.steps[-1][0], key
            if not inner or name not in by_step:
                raise ValueError(
                    f"Pipeline.fit does not know which step gets {key!r}. Write step__argument, "
                    f"where step is one of {listing(by_step)}."
                )
            if is_passthrough(self[name]) and value is not None:
                raise ValueError(f"{key} cannot be applied: step {name!r} is a passthrough.")
            by_step[name][inner] = value
        return by_step

    def _through(self, X: Data, stop: int | None = -1) -> Data:
        self._check_whole()
        return _transformed(X, self.steps[:stop])

    @available_if(_last_has("predict"))
    def predict(self, X: Data, **params: Any) -> Data:
        """The last step's ``predict`` on the transformed rows."""
        return self._last.predict(self._through(X), **params)

    @available_if(_last_has("predict_proba"))
    def predict_proba(self, X: Data, **params: Any) -> Data:
        """The last step's ``predict_proba`` on the transformed rows."""
        return self._last.predict_proba(self._through(X), **params)

    @available_if(_last_has("predict_log_proba"))
    def predict_log_proba(self, X: Data, **params: Any) -> Data:
        """The last step's ``predict_log_proba`` on the transformed rows."""
        return self._last.predict_log_proba(self._through(X), **params)

    @available_if(_last_has("predict_interval"))
    def predict_interval(self, X: Data, *, level: float = 0.95) -> Data:
        """The last step's ``(lower, upper)`` on the transformed rows."""
        return self._last.predict_interval(self._through(X), level=level)

    @available_if(_last_has("decision_function"))
    def decision_function(self, X: Data, **params: Any) -> Data:
        """The last step's ``decision_function`` on the transformed rows."""
        return self._last.decision_function(self._through(X), **params)

    @available_if(_last_has("score_samples"))
    def score_samples(self, X: Data) -> Data:
        """The last step's ``score_samples`` on the transformed rows."""
        return self._last.score_samples(self._through(X))

    @available_if(_last_has("score"))
    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The last step's ``score`` on the transformed rows."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(self._last.score(self._through(X), y, **weights))

    @available_if(_can_transform)
    def transform(self, X: Data) -> Data:
        """The rows after every step's ``transform``."""
        return self._through(X, None)

    @available_if(lambda self: all(hasattr(step, "inverse_transform") for step in self._active))
    def inverse_transform(self, X: Data) -> Data:
        """Undo every step, from the last to the first."""
        self._check_whole()
        for step in reversed(self._active):
            X = step.inverse_transform(X)
        return X

    def get_feature_names_out(self, input_features: Data = None) -> Data:
        """The names of the columns that ``transform`` gives."""
        for step in self._active:
            if not hasattr(step, "get_feature_names_out"):
                raise AttributeError(
                    f"{type(step).__name__} has no get_feature_names_out. For the names that "
                    "reach the last step, call pipeline[:-1].get_feature_names_out()."
                )
            input_features = step.get_feature_names_out(input_features)
        return input_features

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make every transformer return a "pandas" or "polars" DataFrame, or a "default" array."""
        if transform is None:
            return self
        transformers = [step for step in self._active if hasattr(step, "transform")]
        for step in transformers:
            if not hasattr(step, "set_output"):
                raise ValueError(f"{type(step).__name__} has no set_output to configure.")
        for step in transformers:
            step.set_output(transform=transform)
        return self

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, key: int | str | slice) -> Estimator:
        """A step by position or name, or a pipeline that shares a slice of the steps."""
        if isinstance(key, slice):
            if key.step not in (None, 1):
                raise ValueError("A slice of a Pipeline must be consecutive steps.")
            part = type(self)(**{**self.get_params(deep=False), "steps": self.steps[key]})
            if self._has_failed and len(part) > 1:
                part._has_failed = True
            return part
        return self.named_steps[key] if isinstance(key, str) else self.steps[key][1]

    @property
    def named_steps(self) -> Bunch:
        """The steps by name, as keys or as attributes."""
        return Bunch(self._named_members())

    @property
    def classes_(self) -> Array:
        """The classes of the last step."""
        classes: Array = self._last.classes_
        return classes

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the first step was fitted on."""
        return int(self._first.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        """The column names that the first step was fitted on, if ``X`` had any."""
        names: Array = self._first.feature_names_in_
        return names

    @property
    def _active(self) -> list[Estimator]:
        return [step for step in self._named_members().values() if not is_passthrough(step)]

    @property
    def _first(self) -> Estimator:
        return next(iter(self._active), None)

    @property
    def _last(self) -> Estimator:
        return next(reversed(self._named_members().values()), None)

    def __sklearn_is_fitted__(self) -> bool:
        return not self._has_failed and all(is_fitted(step) for step in self._active[-1:])

    def _traits(self) -> Traits:
        steps = [traits_of(step) for step in self._active if not isinstance(step, type)]
        if not steps:
            return Traits(transformer=True, requires_fit=False, validates_input=False)
        first = steps[0]
        return replace(
            Traits(transformer=True) if is_passthrough(self._last) else steps[-1],
            requires_fit=any(step.requires_fit for step in steps),
            requires_y=any(step.requires_y for step in steps),
            validates_input=first.validates_input,
            allow_nan=all(step.allow_nan for step in steps),
            sparse=all(step.sparse for step in steps),
            text=first.text,
            categorical=first.categorical,
            pairwise=first.pairwise,
            takes_table=first.takes_table,
        )


def make_pipeline(
    *steps: Estimator,
    memory: Any = None,
    transform_input: list[str] | None = None,
    verbose: bool = False,
) -> Pipeline:
    """A `Pipeline` whose steps are named after their classes, in lower case.

    Examples
    --------
    >>> from brisklearn.preprocessing import StandardScaler
    >>> list(make_pipeline(StandardScaler(), StandardScaler()).named_steps)
    ['standardscaler-1', 'standardscaler-2']
    """
    kinds = [step if isinstance(step, str) else type(step).__name__.lower() for step in steps]
    counts = Counter(kinds)
    names = [
        kind if counts[kind] == 1 else f"{kind}-{kinds[: position + 1].count(kind)}"
        for position, kind in enumerate(kinds)
    ]
    named = list(zip(names, steps, strict=True))
    return Pipeline(named, transform_input=transform_input, memory=memory, verbose=verbose)
