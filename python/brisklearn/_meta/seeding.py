"""Letting one ``random_state`` reach the estimators inside another."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from brisklearn._runtime.types import Estimator
from brisklearn.base import clone

_Model = TypeVar("_Model", bound=Estimator)


def seeded_clone(estimator: _Model, rng: np.random.Generator, *, reseed: bool = False) -> _Model:
    """An unfitted copy in which every ``random_state`` that was None, at any depth, has a seed.

    With ``reseed`` the others get a new one too, so that copies differ from each other.
    """
    copy = clone(estimator)
    seeds = {
        name: int(rng.integers(2**31))
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and (reseed or value is None)
    }
    return copy.set_params(**seeds) if seeds else copy
