"""Stored state that carries its version, and is brought up to date when it is read."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, ClassVar

State = dict[str, Any]
VERSION_KEY = "_state_version"


class Versioned:
    """A class whose pickles and model files outlive changes to its attributes.

    To change what is stored, append to ``_upgrades`` a function that rewrites the state of the
    version before in place. It gets the state of unfitted estimators too.
    """

    __slots__ = ()
    _upgrades: ClassVar[tuple[Callable[[State], None], ...]] = ()

    def __getstate__(self) -> State:
        return {**vars(self), VERSION_KEY: 1 + len(self._upgrades)}

    def __setstate__(self, state: State) -> None:
        vars(self).update(upgraded(type(self), state))


def upgraded(cls: type[Versioned], stored: State) -> State:
    """The attributes that today's ``cls`` has for a stored state."""
    state = dict(stored)
    current = 1 + len(cls._upgrades)
    # A record is stored without a version until its first upgrade. An estimator lacks one only
    # if a user's subclass has its own __getstate__.
    version = state.pop(VERSION_KEY, 1 if is_dataclass(cls) else current)
    if type(version) is not int or not 1 <= version <= current:
        raise ValueError(
            f"This {cls.__name__} was stored in state version {version!r}, and this "
            f"brisklearn reads versions up to {current}; upgrade brisklearn."
        )
    for upgrade in cls._upgrades[version - 1 :]:
        upgrade(state)
    return state
