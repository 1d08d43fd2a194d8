"""The names of a pipeline's steps, and of the parts of other wrappers that list theirs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.types import Estimator


def is_named_list(entries: Any, length: int) -> bool:
    """Whether each entry has so many items, of which the first is a name."""
    return isinstance(entries, (list, tuple)) and all(
        isinstance(entry, (list, tuple)) and len(entry) == length and isinstance(entry[0], str)
        for entry in entries
    )


def check_names(owner: Estimator, entries: Sequence[Sequence[Any]], noun: str) -> None:
    """Refuse names that ``set_params`` could not tell apart."""
    taken = set(owner.get_params(deep=False))
    for name, *_ in entries:
        if name in taken or "__" in name:
            raise ParameterError(
                f"A {noun} cannot be named {name!r}: names must be unique, free of '__', and "
                f"differ from {type(owner).__name__}'s own parameters."
            )
        taken.add(name)


def names_for(parts: Sequence[Any]) -> list[str]:
    """Their classes' names in lower case, numbered where several are of one class."""
    kinds = [part if isinstance(part, str) else type(part).__name__.lower() for part in parts]
    counts = Counter(kinds)
    return [
        kind if counts[kind] == 1 else f"{kind}-{kinds[: position + 1].count(kind)}"
        for position, kind in enumerate(kinds)
    ]
