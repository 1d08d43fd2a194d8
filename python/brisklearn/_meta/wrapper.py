"""The bases of estimators that answer through another one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, cast

from brisklearn._meta.handing_on import for_member, note_table
from brisklearn._meta.routing import Arguments, arguments_for
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.requests import Part
from brisklearn._runtime.traits import Traits, available_if
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn.base import BaseEstimator

_NO_PROBABILITIES = (
    "The model inside it gives no probabilities. If that is a classifier, wrap it in "
    "calibration.CalibratedClassifierCV."
)


def inner_has(method: str) -> Callable[[Any], bool]:
    return lambda wrapper: hasattr(wrapper._inner_or_template(), method)


class Delegate(BaseEstimator):
    """Has the methods and fitted attributes of a model inside it."""

    def _inner_or_template(self) -> Any:
        """The model whose methods this one has, fitted or not."""
        raise NotImplementedError

    def _inner_attribute(self, name: str) -> Any:
        raise NotImplementedError

    def _first_member(self) -> Any:
        """The one that is given ``X``."""
        return self._inner_or_template()

    def _after_fit(self, X: Data) -> None:
        note_table(self, self._first_member(), X)

    def _handed_on(self, X: Data) -> Output:
        return for_member(self, self._first_member(), X)

    def _ask(self, method: str, X: Data, params: Arguments) -> Output:
        raise NotImplementedError

    @available_if(inner_has("predict"))
    def predict(self, X: Data, **params: Any) -> Output:
        """The final model's ``predict``."""
        return self._ask("predict", X, params)

    @available_if(inner_has("predict_proba"), _NO_PROBABILITIES)
    def predict_proba(self, X: Data, **params: Any) -> Output:
        """The final model's ``predict_proba``."""
        return self._ask("predict_proba", X, params)

    @available_if(inner_has("predict_log_proba"))
    def predict_log_proba(self, X: Data, **params: Any) -> Output:
        """The final model's ``predict_log_proba``."""
        return self._ask("predict_log_proba", X, params)

    @available_if(inner_has("decision_function"))
    def decision_function(self, X: Data, **params: Any) -> Output:
        """The final model's ``decision_function``."""
        return self._ask("decision_function", X, params)

    @property
    def classes_(self) -> Array:
        """The classes of the final model."""
        return cast(Array, self._inner_attribute("classes_"))

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        """The number of columns that ``fit`` saw."""
        return int(self._inner_attribute("n_features_in_"))

    @property
    def feature_names_in_(self) -> Array:  # type: ignore[override]
        """The column names that ``fit`` saw, if ``X`` had any."""
        return cast(Array, self._inner_attribute("feature_names_in_"))


class Wrapper(Delegate):
    """Tunes or trains a copy of one estimator."""

    estimator: Estimator
    # The attribute that holds the fitted inner model.
    _inner_name: ClassVar[str]

    def _inner_or_template(self) -> Any:
        return vars(self).get(self._inner_name, self.estimator)

    @property
    def _inner(self) -> Any:
        check_fitted(self)
        return getattr(self, self._inner_name)

    def _inner_attribute(self, name: str) -> Any:
        return getattr(self._inner, name)

    def _routed_parts(self, method: str) -> list[Part]:
        inner = self.estimator if method == "fit" else self._inner_or_template()
        return [Part("estimator", inner, method)]

    def _ask(self, method: str, X: Data, params: Arguments) -> Output:
        inner = self._inner
        return getattr(inner, method)(self._handed_on(X), **arguments_for(inner, method, params))

    def _traits(self) -> Traits:
        return replace(traits_of(self.estimator), requires_fit=True)
