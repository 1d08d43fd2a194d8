"""The stages of t-SNE's descent, and when each stops."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from brisklearn import _core
from brisklearn._runtime.types import Progress


class Stage(NamedTuple):
    """The steps from ``begin`` to before ``end``, and the rules that may stop them sooner."""

    begin: int
    end: int
    exaggeration: float
    momentum: float
    rate: float
    patience: int
    min_grad_norm: float
    steps_per_check: int = 50


class Check(NamedTuple):
    step: int
    divergence: float
    gradient_norm: float


def checks_of(descent: _core.MapDescent, stage: Stage, progress: Progress) -> Iterator[Check]:
    """Run a stage from rest, and tell where it stands at each check and at its end."""
    descent.rest()
    done, best = stage.begin, Check(stage.begin, math.inf, math.inf)
    pace = stage.exaggeration, stage.momentum, stage.rate
    while done < stage.end:
        count = min(stage.steps_per_check - done % stage.steps_per_check, stage.end - done)
        done += count
        yield (check := Check(done - 1, *descent.advance(count, *pace, progress)))
        if check.divergence < best.divergence:
            best = check
        elif check.step - best.step > stage.patience:
            return
        if check.gradient_norm <= stage.min_grad_norm:
            return
