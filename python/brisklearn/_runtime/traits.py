"""What an estimator is and what it accepts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast


@dataclass(frozen=True)
class Traits:
    kind: str | None = None  # "classifier", "regressor" or "clusterer"
    transformer: bool = False
    preserves_dtypes: tuple[str, ...] = ("float64",)
    requires_fit: bool = True
    requires_y: bool = False
    validates_input: bool = True
    allow_nan: bool = False
    sparse: bool = False
    text: bool = False
    categorical: bool = False
    pairwise: bool = False  # X holds distances to the training rows
    takes_table: bool = True  # False if X is a series, or recordings, or just labels
    multi_output: bool = False
    multi_label: bool = False
    multi_class: bool = True
    poor_score: bool = False


class _ChangedTraits:
    def __init__(self, changes: dict[str, Any]) -> None:
        self._changes = changes

    def __set_name__(self, owner: Any, name: str) -> None:
        def traits(estimator: Any) -> Traits:
            inherited = getattr(super(owner, estimator), name, Traits)
            return replace(inherited(), **self._changes)

        setattr(owner, name, traits)


def with_traits(**changes: Any) -> Callable[[Any], Traits]:
    """A class's ``_traits`` method, where its traits do not depend on its parameters."""
    return cast(Any, _ChangedTraits(changes))  # type: ignore[no-any-return]
