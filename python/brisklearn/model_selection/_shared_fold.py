"""What the candidates of one fold have fitted so far, kept for as long as others need it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from brisklearn._meta.common_work import Candidate, count_uses
from brisklearn._meta.likeness import fingerprint, size_of
from brisklearn._runtime.prepared import Preparations

# Outputs that wait for later candidates. A grid over one step's parameters has many.
_MOST_BYTES_WAITING = 2**29
# Beside "test" and "train": the training rows as fit_transform gave them, which transform may not.
FIT = "fit"
_CHANGED = b""


@dataclass(eq=False)
class Stage:
    """A fitted step and its outputs; or, without a parent, the fold's rows."""

    number: int
    parent: Stage | None = None
    step: Any = None
    # The names of the arguments of the model's fit.
    keywords: frozenset[str] = frozenset()
    # The step's fingerprint, if code that we do not know may change it.
    mark: bytes | None = None
    outputs: dict[str, Preparations] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    def follows(self, parent: Stage, keywords: frozenset[str]) -> bool:
        return self.parent is parent and self.keywords == keywords

    def is_unchanged(self) -> bool:
        """Never again once it has changed: its outputs may be views of its state."""
        if self.mark and self.mark != fingerprint(self.step):
            self.mark = _CHANGED
        return self.mark != _CHANGED


class SharedFold:
    """``is_inspected`` says that the fitted models go to code that may do more than predict."""

    def __init__(self, candidates: list[Candidate], is_inspected: bool) -> None:
        self.is_inspected = is_inspected
        # The longest model of the family whose turn it is.
        self.longest: Stage | None = None
        # Families whose longest fit failed or had side effects.
        self.unshared: set[int] = set()
        # By the bytes of their rows' positions.
        self.targets: dict[bytes, Any] = {}
        self._candidates = candidates
        self._uses = count_uses(candidates)
        self._stages: dict[int, Stage] = {}

    def turns(self) -> Iterator[Candidate]:
        """The candidates in order, since unseeded ones draw their seeds in turn.

        But once a family's longest model is fitted, its members follow, so only one is held.
        """
        families: dict[int | None, list[Candidate]] = defaultdict(list)
        for each in reversed(self._candidates):
            families[each.family].append(each)
        for each in self._candidates:
            waiting = families[each.family]
            is_due = bool(waiting) and waiting[-1] is each
            while is_due:
                candidate = waiting.pop()
                yield candidate
                self._finish(candidate)
                is_due = bool(waiting) and self.longest is not None
            self.longest = None

    def _finish(self, candidate: Candidate) -> None:
        for number in candidate.stages:
            self._uses[number] -= 1
            if self._uses[number] == 0:
                self._stages.pop(number, None)

    def ready(self, numbers: tuple[int, ...], keywords: frozenset[str]) -> list[Stage]:
        """The rows, and the steps after them that a candidate need not fit."""
        chain = [self._stages.setdefault(numbers[0], Stage(numbers[0]))]
        for stage in map(self._stages.get, numbers[1:]):
            if not (stage and stage.follows(chain[-1], keywords) and stage.is_unchanged()):
                break
            chain.append(stage)
        while len(chain) > 1 and FIT not in chain[-1].outputs:
            chain.pop()
        return chain

    def wants(self, number: int, chain: list[Stage]) -> bool:
        """Whether to keep a stage that would follow ``chain``."""
        if self._uses[number] < 2:
            return False
        others = (stage for stage in self._stages.values() if stage not in chain)
        held = sum(size_of(rows.X) or 0 for stage in others for rows in stage.outputs.values())
        return held <= _MOST_BYTES_WAITING

    def keep(self, stage: Stage, side: str, X: Any, seconds: float) -> Preparations:
        self._stages[stage.number] = stage
        stage.outputs[side], stage.seconds[side] = Preparations(X), seconds
        if stage.parent and self._uses[stage.parent.number] == self._uses[stage.number]:
            stage.parent.outputs.pop(side, None)
        return stage.outputs[side]
