"""What the candidates of a search have in common, and how they are dealt out to workers."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from brisklearn._meta.likeness import fingerprint
from brisklearn._meta.prefixes import Prefixes
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.requests import is_passthrough

# With fewer, workers would idle at the end; with more, each fold would be prepared more often.
_BATCHES_PER_WORKER = 4
Steps = list[tuple[str, Any]]


@dataclass(frozen=True)
class Candidate:
    """An unfitted model. Those with a stage or a family in common can share that work."""

    number: int
    model: Any
    # A number for its rows, and one for each run of steps from the first to some transformer.
    stages: tuple[int, ...]
    # A number for the last steps that differ only in length, and the greatest of those lengths.
    family: int | None = None
    longest: int = 0


def find_common_work(
    models: list[Any],
    steps_of: Callable[[Any], Steps],
    prefixes_of: Callable[[Any], Prefixes | None],
) -> list[Candidate]:
    """``steps_of`` gives a model's steps; one that is not to be taken apart is its only step."""
    if len(models) == 1:
        return [Candidate(0, models[0], (0,))]
    numbers: dict[Hashable, int] = {}

    def number_of(*key: Any) -> int:
        return numbers.setdefault(object() if None in key else key, len(numbers))

    candidates, lengths = [], defaultdict(list)
    repeats: Counter[Hashable] = Counter()
    for number, model in enumerate(models):
        *leading, (last_name, last) = steps_of(model)
        stages = [number_of(_takes_pairs(model))]
        for name, step in leading:
            if not is_passthrough(step):
                stages.append(number_of(stages[-1], name, fingerprint(step)))
        family = None
        if (prefixes := prefixes_of(last)) is not None:
            common = fingerprint(prefixes.common_state(last))
            # Someone who lists an unseeded candidate twice wants to see two fits.
            repeats[twin := (stages[-1], fingerprint(last))] += 1
            family = number_of(stages[-1], last_name, type(last), common, repeats[twin])
            lengths[family].append(int(getattr(last, prefixes.length)))
        candidates.append(Candidate(number, model, tuple(stages), family))
    longest = {family: max(each) for family, each in lengths.items() if len(each) > 1}
    return [
        replace(each, longest=longest[each.family])
        if each.family in longest
        else replace(each, family=None)
        for each in candidates
    ]


def _takes_pairs(model: Any) -> bool | None:
    try:
        return traits_of(model).pairwise
    except Exception:
        return None  # A malformed candidate fails in its own fits.


def count_uses(candidates: Iterable[Candidate]) -> Counter[int]:
    return Counter(stage for each in candidates for stage in each.stages)


def in_batches(candidates: list[Candidate], n_splits: int, n_workers: int) -> list[list[Candidate]]:
    """The candidates that run together on a fold: as many as still keeps the workers busy."""
    if n_workers == 1:
        return [candidates]
    wanted = math.ceil(_BATCHES_PER_WORKER * n_workers / n_splits)
    families = _grouped(
        candidates, lambda each: ~each.number if each.family is None else each.family
    )
    alike = _grouped(candidates, lambda each: each.stages[-1])
    has_steps = max(len(each.stages) for each in candidates) > 1
    groups = alike if has_steps and len(alike) >= wanted else families
    # Neighbours in a grid cost about the same, so they go to different batches.
    dealt = (groups[first::wanted] for first in range(min(wanted, len(groups))))
    return [[each for group in hand for each in group] for hand in dealt]


def _grouped(candidates: list[Candidate], key: Callable[[Candidate], int]) -> list[list[Candidate]]:
    groups = defaultdict(list)
    for each in candidates:
        groups[key(each)].append(each)
    return list(groups.values())
