"""A stand-in for a fitted model, so that many scorers can share one round of predictions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from brisklearn._runtime.interop import tags_from, traits_of
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Estimator, Output

RESPONSE_METHODS = ("predict", "predict_proba", "decision_function")
_Answer: TypeAlias = Array | Callable[[], Output]


def methods_used(scorer: Any) -> tuple[Any, ...]:
    """The methods that a scorer may call, in its order of preference; all, if it does not say."""
    methods = getattr(scorer, "_response_method", RESPONSE_METHODS)
    return (methods,) if isinstance(methods, str) else tuple(methods)


class Replay:
    """Answers for the rows ``X`` alone; ``answers`` maps methods to arrays, or to their makers."""

    def __init__(
        self, traits: Traits, classes: Array | None, X: Data, answers: Mapping[str, _Answer]
    ) -> None:
        self._known_traits, self._X = traits, X
        if classes is not None:
            self.classes_ = classes
        for method, answer in answers.items():
            setattr(self, method, self._method(method, answer))

    @classmethod
    def of(cls, model: Estimator, X: Data, ask: Callable[[str], Output]) -> Replay:
        """Calls ``ask(method)`` for each kind of answer when it is first needed."""
        answers = {
            method: functools.cache(functools.partial(ask, method))
            for method in RESPONSE_METHODS
            if hasattr(model, method)
        }
        return cls(traits_of(model), getattr(model, "classes_", None), X, answers)

    def _method(self, name: str, answer: _Answer) -> Callable[[Data], Output]:
        expected = self._X

        def respond(X: Data) -> Output:
            if X is not expected:
                raise ValueError(f"Here a scorer may call {name} only on the X that it is given.")
            return answer() if callable(answer) else answer

        respond.__name__ = name  # scikit-learn's scorers tell the methods apart by it.
        return respond

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"The scorer asks for {name}, but here it gets only the predictions that the model "
            "can make. cross_validate hands it the model itself."
        )

    def _traits(self) -> Traits:
        return self._known_traits

    def __sklearn_tags__(self) -> Any:
        return tags_from(self._known_traits)
