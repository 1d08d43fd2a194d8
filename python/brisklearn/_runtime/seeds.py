"""From a ``random_state`` to random streams."""

from __future__ import annotations

from numbers import Integral

import numpy as np

from brisklearn._runtime.valid import LARGEST_INTEGER, Seed, check_integer, check_value


def random_source(random_state: Seed) -> np.random.RandomState:
    """The stream that scikit-learn draws from for the same ``random_state``."""
    if random_state is None:
        # The global stream, so that np.random.seed keeps a script repeatable.
        return np.random.mtrand._rand
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    seed = check_value("random_state", random_state, Seed)
    return np.random.RandomState(check_integer("random_state", seed, 0, 2**32 - 1))


def draw_seed(random_state: Seed) -> int:
    """The seed of a model's own streams: for native code, or ``np.random.default_rng``."""
    if isinstance(random_state, Integral):
        return check_integer("random_state", random_state, 0)
    return int(random_source(random_state).randint(LARGEST_INTEGER, dtype=np.int64))
