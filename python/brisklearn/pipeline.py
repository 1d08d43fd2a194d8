"""Chaining transformers and a final model into one estimator."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Self

from brisklearn._base.fitting import fitting
from brisklearn._base.printing import on_one_line
from brisklearn._meta import routing
from brisklearn._meta.handing_on import note_gaps
from brisklearn._meta.named_parts import check_names, is_named_list, names_for
from brisklearn._meta.routing import Arguments
from brisklearn._meta.step_cache import Cache, fit_transform_cached
from brisklearn._meta.wrapper import Delegate, inner_has
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import forget, is_fitted
from brisklearn._runtime.interop import compatible, traits_of
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.requests import Part, chained, is_passthrough
from brisklearn._runtime.stored import publish
from brisklearn._runtime.traits import Traits, available_if
from brisklearn._runtime.types import Data, Estimator, Output
from brisklearn._runtime.valid import Function, Values, Verbose, check_parameters
from brisklearn.exceptions import NotFittedError

__all__ = ["Pipeline", "make_pipeline"]


def _check_steps(_: str, steps: Any) -> None:
    if not (is_named_list(steps, 2) and steps):
        raise ParameterError(
            "steps must be a list of one or more (name, estimator) pairs, got "
            f"{on_one_line(steps):.80}. make_pipeline(a, b) names the steps for you."
        )
    for position, (name, step) in enumerate(steps):
        if is_passthrough(step):
            continue
        if isinstance(step, type):
            raise ParameterError(f"Step {name!r} is a class; write {step.__name__}().")
        for method in ("fit",) if position == len(steps) - 1 else ("fit", "transform"):
            if not hasattr(step, method):
                raise ParameterError(
                    f"Step {name!r} ({on_one_line(step):.60}) has no {method}. Every step needs "
                    "fit, and all but the last need transform."
                )
        if any(step is other for _, other in steps[:position]) and traits_of(step).requires_fit:
            raise ParameterError(
                f"Step {name!r} is the same object as an earlier step, whose fit it would "
                "overwrite. Give each step its own instance."
            )


def _can_transform(pipeline: "Pipeline") -> bool:
    return is_passthrough(pipeline._last) or hasattr(pipeline._last, "transform")


def _transformed(X: Data, steps: list[tuple[str, Any]], shares: dict[str, Arguments]) -> Output:
    for name, step in steps:
        if not is_passthrough(step):
            X = step.transform(X, **shares[name]) if shares else step.transform(X)
    return X


def _carried(sets: Data, steps: list[tuple[str, Any]], shares: dict[str, Arguments]) -> Output:
    """One table, or a tuple of several validation sets, after the steps just fitted."""
    asked = {name: routing.transform_arguments(step, shares[name]) for name, step in steps}
    if isinstance(sets, tuple) and all(len(getattr(X, "shape", ())) == 2 for X in sets):
        return tuple(_transformed(X, steps, asked) for X in sets)
    return _transformed(sets, steps, asked)


class Pipeline(Delegate):
    """Transformers applied in order, and then a final estimator.

    Cross-validating a pipeline fits every step on the training rows alone. The steps are fitted
    in place, and their parameters are named ``step__parameter``. A fit that fails leaves the
    earlier one intact or, if it got as far as a step from another library, leaves it unfitted.

    Parameters
    ----------
    steps : list of (name, estimator)
        All but the last must have ``transform``. "passthrough" or None skips a step.
    transform_input : list of str or None
        Arguments of ``fit`` that, like ``X_val``, go through the steps before their own.
    memory
        A folder or a ``joblib.Memory`` that keeps the fits of all steps but the last, for when
        the same step meets the same data again. Those steps are then replaced by fitted copies.
    verbose
        Show a progress bar over the steps.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_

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

    steps: Annotated[Any, _check_steps]
    _: KW_ONLY
    transform_input: Values | None = None
    memory: Cache | None = None
    verbose: Verbose = False

    _members_parameter = "steps"
    _restores_after_failure = False
    _has_failed = False

    def fit(self, X: Data, y: Data = None, **params: Any) -> Self:
        """Fit each step on the output of the one before.

        ``step__name=value`` goes to that step's ``fit``. ``sample_weight`` goes to the last step,
        which must take it, and to each earlier step that does. ``groups`` goes to each step that
        takes it. ``X_val``, by way of the earlier steps, and ``y_val`` go to the last. A step's
        ``set_fit_request`` declines any of these, or asks for metadata of another name.
        """
        self._fit("fit", X, y, params)
        return self

    @available_if(lambda self: _can_transform(self) or hasattr(self._last, "fit_transform"))
    @fitting
    def fit_transform(self, X: Data, y: Data = None, **params: Any) -> Output:
        """Fit, and return the last step's transformation of the same rows."""
        return self._fit("fit_transform", X, y, params)

    @available_if(inner_has("fit_predict"))
    @fitting
    def fit_predict(self, X: Data, y: Data = None, **params: Any) -> Output:
        """Fit, and return the last step's ``fit_predict``."""
        return self._fit("fit_predict", X, y, params)

    def _is_sound(self) -> bool:
        """Whether ``fit`` would accept the parameters."""
        try:
            check_parameters(self)
            check_names(self, self.steps, "step")
        except (TypeError, ValueError):
            return False
        return True

    def _fit(
        self, method: str, X: Data, y: Data, params: Arguments, fit_step: Function | None = None
    ) -> Output:
        """A search passes a ``fit_step`` that reuses the steps that other candidates fitted."""
        check_names(self, self.steps, "step")
        fit_step = fit_step or functools.partial(self._fit_step, method=method)
        parts = self._routed_parts(method)
        tables = {"X_val", *(self.transform_input or ())}
        shares = routing.share_out(parts, params, {*routing.VALIDATION_SET, *tables})
        with (
            self._all_or_none() as remember,
            progress_bar(self.verbose, len(self), "Pipeline", "step") as bar,
        ):
            for position, (name, step, _, _) in enumerate(parts):
                if not is_passthrough(step):
                    remember(step)
                    own = dict(shares[name])
                    for key, value in own.items():
                        # A nested pipeline then carries the value through its own steps.
                        if value is not None and tables & routing.final_keywords(step, key):
                            own[key] = _carried(value, self.steps[:position], shares)
                    fitted, X = fit_step(position, step, X, y, own)
                    if fitted is not step:
                        self._replace_member(name, fitted)
                bar.update()
        return X

    def _fit_step(
        self, position: int, step: Any, X: Data, y: Data, arguments: Arguments, method: str = "fit"
    ) -> tuple[Estimator, Output]:
        """The fitted step, which from a cache is another object, and its output."""
        if position == len(self) - 1:
            return step, routing.fit_part(step, method, X, y, arguments)
        return fit_transform_cached(self.memory, step, X, y, arguments)

    def _routed_parts(self, method: str) -> list[Part]:
        return chained(self._named_members().items(), method)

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

        steps = self.steps
        try:
            yield remember
        except BaseException:
            self.steps = steps
            for step, state in reversed(earlier):
                if state is not None:
                    # A nested pipeline that could not undo its fit must go on saying so.
                    has_failed = isinstance(step, Pipeline) and step._has_failed
                    step.__dict__ = state | ({"_has_failed": True} if has_failed else {})
            if any(state is None for _, state in earlier):
                self._has_failed = True
            raise
        forget(self, "_has_failed")

    def _shares(self, method: str, params: Arguments) -> dict[str, Arguments]:
        """Each step's arguments for a method of the fitted pipeline; empty if there are none."""
        if self._has_failed:
            raise compatible(NotFittedError)(
                "This Pipeline is not fitted: its last fit failed, and left some steps fitted on "
                "other rows than the rest. Call fit again."
            )
        return routing.share_out(self._routed_parts(method), params, params) if params else {}

    def _ask(self, method: str, X: Data, params: Arguments, *args: Any, **options: Any) -> Output:
        shares = self._shares(method, params)
        name, last = self.steps[-1]
        try:
            rows = _transformed(self._handed_on(X), self.steps[:-1], shares)
            return getattr(last, method)(rows, *args, **shares.get(name, options))
        except ValueError as error:
            note_gaps(error, self, X)
            raise

    @available_if(inner_has("predict_interval"))
    def predict_interval(self, X: Data, *, level: float = 0.95) -> Output:
        """The last step's ``(lower, upper)`` on the transformed rows."""
        return self._ask("predict_interval", X, {}, level=level)

    @available_if(inner_has("score_samples"))
    def score_samples(self, X: Data) -> Output:
        """The last step's ``score_samples`` on the transformed rows."""
        return self._ask("score_samples", X, {})

    @available_if(inner_has("score"))
    def score(self, X: Data, y: Data = None, sample_weight: Data = None, **params: Any) -> float:
        """The last step's ``score`` on the transformed rows."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        return float(self._ask("score", X, params, y))

    @available_if(_can_transform)
    def transform(self, X: Data, **params: Any) -> Output:
        """The rows after every step's ``transform``."""
        try:
            return _transformed(self._handed_on(X), self.steps, self._shares("transform", params))
        except ValueError as error:
            note_gaps(error, self, X)
            raise

    @available_if(lambda self: all(hasattr(step, "inverse_transform") for step in self._active))
    def inverse_transform(self, X: Data, **params: Any) -> Output:
        """Undo every step, from the last to the first."""
        shares = self._shares("inverse_transform", params)
        for name, step in reversed(self.steps):
            if not is_passthrough(step):
                X = step.inverse_transform(X, **shares.get(name, {}))
        return X

    def get_feature_names_out(self, input_features: Data = None) -> Output:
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

    def __getitem__(self, key: int | str | slice) -> Any:
        """A step by position or name, or a pipeline that shares a slice of the steps."""
        if isinstance(key, slice):
            if key.step not in (None, 1):
                raise ValueError("A slice of a Pipeline must be consecutive steps.")
            part = type(self)(**{**self.get_params(deep=False), "steps": self.steps[key]})
            if self._has_failed and len(part) > 1:
                part._has_failed = True
            if "_layout" in vars(self) and part._first_member() is self._first_member():
                vars(part)["_layout"] = vars(self)["_layout"]
            return part
        return self.named_steps[key] if isinstance(key, str) else self.steps[key][1]

    @property
    def named_steps(self) -> Bunch:
        """The steps by name, as keys or as attributes."""
        return Bunch(self._named_members())

    @property
    def _active(self) -> list[Any]:
        return [step for step in self._named_members().values() if not is_passthrough(step)]

    def _inner_or_template(self) -> Any:
        try:
            return self.steps[-1][1]
        except (TypeError, LookupError):
            return None  # A malformed list is fit's to report.

    _last = property(_inner_or_template)

    def _first_member(self) -> Any:
        return next((step for _, step in self.steps if not is_passthrough(step)), None)

    def _inner_attribute(self, name: str) -> Any:
        return getattr(self._last if name == "classes_" else next(iter(self._active), None), name)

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
            positive_only=first.positive_only,
            takes_table=first.takes_table,
        )


def make_pipeline(
    *steps: Estimator | str | None,
    memory: Any = None,
    transform_input: list[str] | None = None,
    verbose: bool = False,
) -> Pipeline:
    """A `Pipeline` whose steps are named after their classes, in lower case.

    Parameters
    ----------
    *steps : estimators
        Transformers, and then the final estimator. "passthrough" skips a step.
    memory, transform_input, verbose
        As in `Pipeline`.

    Examples
    --------
    >>> from brisklearn.preprocessing import StandardScaler
    >>> list(make_pipeline(StandardScaler(), StandardScaler()).named_steps)
    ['standardscaler-1', 'standardscaler-2']
    """
    named = list(zip(names_for(steps), steps, strict=True))
    return Pipeline(named, transform_input=transform_input, memory=memory, verbose=verbose)


publish(__name__)
