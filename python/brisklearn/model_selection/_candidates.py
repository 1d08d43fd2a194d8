"""The parameter settings that a search tries.

Random numbers are drawn in the order that gives scikit-learn's candidates for the same seed.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import numpy as np

from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.valid import Count, Kind, Seed, check_parameters

# What the dicts hold is checked when they are read.
Spaces = Annotated[Any, Kind("a dict or a list of dicts", np.iterable)]


def _check_spaces(name: str, given: Any, *, sampled: bool) -> list[dict[str, Any]]:
    """A dict of choices, or a list of such, as a list of dicts in alphabetical order."""
    is_list = isinstance(given, Iterable) and not isinstance(given, Mapping)
    spaces = list(given) if is_list else [given]
    if not spaces or not all(isinstance(space, Mapping) for space in spaces):
        raise ParameterError(f"{name} must be a dict, or a list of dicts; got {given!r:.80}.")
    for space in spaces:
        for key, values in space.items():
            if sampled and hasattr(values, "rvs"):
                continue
            is_sequence = isinstance(values, Sequence) and not isinstance(values, str)
            if not (is_sequence or getattr(values, "ndim", 0) == 1) or len(values) == 0:
                raise ParameterError(
                    f"{name}[{key!r}] must be a list of one or more values, got {values!r:.60}. "
                    "Put a single value in a list."
                )
    return [{key: _by_position(space[key]) for key in sorted(space)} for space in spaces]


def _by_position(values: Any) -> Any:
    return values if isinstance(values, Sequence) or hasattr(values, "rvs") else list(values)


def _size(space: dict[str, Any]) -> int:
    return math.prod(map(len, space.values()))


class ParameterGrid:
    """Every combination of some parameters' values, as a sequence of dicts.

    Parameters
    ----------
    param_grid : dict of lists, or a list of such dicts
        The values of each parameter by its name. A list of dicts joins their grids.

    Examples
    --------
    >>> list(ParameterGrid({"depth": [1, 2], "criterion": ["gini"]}))
    [{'criterion': 'gini', 'depth': 1}, {'criterion': 'gini', 'depth': 2}]
    """

    def __init__(self, param_grid: Spaces) -> None:
        self.param_grid = _check_spaces("param_grid", param_grid, sampled=False)

    def __len__(self) -> int:
        return sum(map(_size, self.param_grid))

    def __getitem__(self, index: int) -> dict[str, Any]:
        for space in self.param_grid:
            stride = _size(space)
            if 0 <= index < stride:
                setting = {}
                for name, values in space.items():
                    stride //= len(values)
                    setting[name] = values[index // stride % len(values)]
                return setting
            index -= stride
        raise IndexError("The grid has no setting at that position.")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[index] for index in range(len(self)))


def _distinct_draws(size: int, count: int, source: np.random.RandomState) -> list[int]:
    """``count`` different numbers below ``size``, in memory that does not grow with a vast grid."""
    if count / size <= 0.01:
        drawn: dict[int, None] = {}
        while len(drawn) < count:
            if size < 2**63:
                drawn[int(source.randint(size, dtype=np.int64))] = None
            else:
                drawn[int.from_bytes(source.bytes(size.bit_length())) % size] = None
        return list(drawn)
    if count / size < 0.99:
        return [int(index) for index in source.permutation(size)[:count]]
    kept = list(range(count))
    for late in range(count, size):
        if (seat := source.randint(late + 1)) < count:
            kept[seat] = late
    return kept


@dataclass(frozen=True)
class ParameterSampler:
    """``n_iter`` random settings, from lists of values or distributions with an ``rvs`` method.

    Parameters
    ----------
    param_distributions : dict, or a list of dicts
        A list of values or a distribution from ``scipy.stats`` for each parameter's name. Of a
        list of dicts, one is drawn first. If there are only lists, no setting comes twice.
    n_iter : int
        The number of settings.
    random_state : int, RandomState or Generator, optional
        The seed of the draws. Pass an integer to get the same settings every time.

    Examples
    --------
    >>> len(list(ParameterSampler({"depth": range(1, 50)}, 3, random_state=0)))
    3
    """

    param_distributions: Spaces
    n_iter: Count
    _: KW_ONLY
    random_state: Seed = None

    def _spaces(self) -> tuple[list[dict[str, Any]], int | None]:
        """The checked spaces, and how many settings they hold if they are all lists."""
        check_parameters(self)
        spaces = _check_spaces("param_distributions", self.param_distributions, sampled=True)
        if any(hasattr(values, "rvs") for space in spaces for values in space.values()):
            return spaces, None
        return spaces, sum(map(_size, spaces))

    def __len__(self) -> int:
        return min(self.n_iter, self._spaces()[1] or self.n_iter)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        spaces, size = self._spaces()
        source = random_source(self.random_state)
        if size is not None:
            if size < self.n_iter:
                warn(UserWarning, f"n_iter={self.n_iter}, but there are only {size} settings.")
            grid = ParameterGrid(spaces)
            yield from (grid[index] for index in _distinct_draws(size, len(self), source))
            return
        for _ in range(self.n_iter):
            yield {
                name: values.rvs(random_state=source)
                if hasattr(values, "rvs")
                else values[source.randint(len(values))]
                for name, values in spaces[source.randint(len(spaces))].items()
            }
