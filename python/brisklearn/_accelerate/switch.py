"""Turning the accelerator on and off."""

import functools
import os
import sys
import threading
from importlib import import_module
from types import ModuleType
from typing import Self

from brisklearn._accelerate.coverage import Target, all_targets
from brisklearn._accelerate.imports import ImportWatcher
from brisklearn._accelerate.patches import Patch, patch_for
from brisklearn._accelerate.report import AccelerationReport, report_of
from brisklearn._accelerate.state import STATE
from brisklearn._accelerate.tally import TALLY, Counts


@functools.cache
def _targets_by_module() -> dict[str, list[Target]]:
    grouped: dict[str, list[Target]] = {}
    for target in all_targets():
        grouped.setdefault(target.module, []).append(target)
    return grouped


class _Switch:
    """On while anyone holds it, so blocks may nest, or overlap on several threads."""

    def __init__(self) -> None:
        self._holders: list[Acceleration] = []
        self._patches: dict[ModuleType, list[Patch]] = {}
        self._watcher = ImportWatcher(_targets_by_module(), self._patch)
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def add(self, holder: "Acceleration") -> None:
        with self._lock:
            self._holders.append(holder)
            self._follow_holders()

    def remove(self, holder: "Acceleration") -> None:
        with self._lock:
            self._holders = [other for other in self._holders if other is not holder]
            self._follow_holders()

    def _follow_holders(self) -> None:
        was_on, STATE.is_on = STATE.is_on, bool(self._holders)
        STATE.is_forced = any(holder._is_forced for holder in self._holders)
        if STATE.is_on and not was_on:
            sys.meta_path.insert(0, self._watcher)
            for name in _targets_by_module():
                if (module := sys.modules.get(name)) is not None:
                    self._patch(module)
        elif was_on and not STATE.is_on:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self._watcher]
            while self._patches:
                for patch in self._patches.popitem()[1]:
                    patch.undo()

    def _patch(self, module: ModuleType) -> None:
        # threadpoolctl limits only the OpenMP runtimes that are loaded when the program asks it to.
        import_module("brisklearn._core")
        with self._lock:
            if not STATE.is_on:
                return
            for stale in self._patches.pop(module, ()):
                stale.undo()
            found = [patch_for(target, module) for target in _targets_by_module()[module.__name__]]
            self._patches[module] = [patch for patch in found if patch is not None]
            for patch in self._patches[module]:
                patch.apply()


_SWITCH = _Switch()


class Acceleration:
    """What ``accelerate`` returns."""

    def __init__(self, is_forced: bool) -> None:
        self._is_forced = is_forced
        self._start = TALLY.since({})
        self._final: Counts | None = None

    def undo(self) -> None:
        """Give scikit-learn its own methods back, unless another ``accelerate`` is in force."""
        _SWITCH.remove(self)
        if self._final is None:
            self._final = TALLY.since(self._start)

    def report(self) -> AccelerationReport:
        """The calls from ``accelerate`` until now, or until ``undo``."""
        return report_of(TALLY.since(self._start) if self._final is None else self._final)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        return f"<brisklearn acceleration: {'on' if self._final is None else 'undone'}>"


def accelerate(*, force_native: bool = False) -> Acceleration:
    """Run scikit-learn's estimators and metrics on brisklearn's engines, in the whole process.

    scikit-learn may be imported before or after. Its objects stay its own, and a call that
    brisklearn does not support, or would not speed up, runs as it always did.

    Parameters
    ----------
    force_native : bool, default=False
        Use brisklearn also where scikit-learn would be as fast, as on tiny inputs. For tests.

    Returns
    -------
    Acceleration
        Its ``undo()`` ends the acceleration, as does leaving it as a ``with`` block. Its
        ``report()`` is an ``acceleration_report`` of the calls made meanwhile.

    Examples
    --------
    >>> import brisklearn
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> with brisklearn.accelerate():
    ...     forest = RandomForestClassifier(random_state=0).fit([[0], [1]] * 50, [0, 1] * 50)
    >>> type(forest) is RandomForestClassifier
    True
    """
    acceleration = Acceleration(force_native)
    _SWITCH.add(acceleration)
    return acceleration
