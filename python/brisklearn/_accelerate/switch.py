"""Turning the accelerator on and off."""

import functools
import sys
import threading
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Self

from brisklearn._accelerate.coverage import Target, all_targets
from brisklearn._accelerate.imports import ImportWatcher
from brisklearn._accelerate.state import STATE
from brisklearn._accelerate.tally import TALLY, Counts
from brisklearn._runtime.system import after_fork

# These load inspect and dataclasses, which would double the time that the command takes to start.
if TYPE_CHECKING:
    from brisklearn._accelerate.patches import Patch
    from brisklearn._accelerate.report import AccelerationReport

# The modules that hand work to other processes, and the file here that has PATCHES for each.
_CARRIERS = {
    "concurrent.futures.process": "processes",
    "distributed.client": "clusters",
    "execnet.multi": "processes",
    "joblib.externals.loky.process_executor": "processes",
    "loky.process_executor": "processes",
    "joblib.externals.loky.backend.spawn": "processes",
    "loky.backend.spawn": "processes",
    "multiprocessing.pool": "processes",
    "multiprocessing.process": "processes",
    "multiprocessing.spawn": "processes",
}
# The modules of the helpers that shortcuts.py replaces.
_HELPERS = (
    *("sklearn.base", "sklearn.utils._param_validation", "sklearn.utils._unique"),
    "sklearn.utils.validation",
)


@functools.cache
def _targets_by_module() -> dict[str, list[Target]]:
    grouped: dict[str, list[Target]] = {}
    for target in all_targets():
        grouped.setdefault(target.module, []).append(target)
    return grouped


def _patches_for(name: str, module: ModuleType) -> list["Patch"]:
    from brisklearn._accelerate.patches import patch_for

    if name in _CARRIERS:
        return list(import_module(f"{__package__}.{_CARRIERS[name]}").PATCHES[name](module))
    if name in _HELPERS:
        return list(import_module(f"{__package__}.shortcuts").patches_for(name, module))
    # threadpoolctl limits only the libraries that it knows of when the program asks it to.
    import_module("brisklearn._runtime.thread_limit")
    found = (patch_for(target, module) for target in _targets_by_module()[name])
    return [patch for patch in found if patch is not None]


class _Switch:
    """On while anyone holds it, so blocks may nest, or overlap on several threads."""

    def __init__(self) -> None:
        # Whether each holder forces the native path.
        self._holders: dict[object, bool] = {}
        self._patches: dict[str, list[Patch]] = {}
        self._watcher: ImportWatcher | None = None
        self._renew_lock()
        after_fork(self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def prepare(self) -> None:
        """Put the patches in place. Until there is a holder, they pass calls on."""
        with self._lock:
            if self._watcher is None:
                self._patch_all()

    def add(self, holder: object, is_forced: bool) -> None:
        with self._lock:
            self.prepare()
            self._holders[holder] = is_forced
            self._follow_holders()

    def remove(self, holder: object, keep_patches: bool = False) -> None:
        with self._lock:
            self._holders.pop(holder, None)
            self._follow_holders()
            if not (self._holders or keep_patches):
                self._undo_all()

    def holders(self) -> list[object]:
        with self._lock:
            return list(self._holders)

    def _follow_holders(self) -> None:
        STATE.is_on, STATE.is_forced = bool(self._holders), any(self._holders.values())

    def _patch_all(self) -> None:
        names = dict.fromkeys([*_targets_by_module(), *_CARRIERS, *_HELPERS])
        self._watcher = ImportWatcher(names, self._patch)
        self._watcher.start()
        try:
            for name in names:
                if (module := sys.modules.get(name)) is not None:
                    self._patch(name, module)
        except BaseException:
            self._undo_all()
            raise

    def _undo_all(self) -> None:
        if self._watcher is not None:
            self._watcher.stop()
            self._watcher = None
        while self._patches:
            self._undo(next(reversed(self._patches)))

    def _undo(self, name: str) -> None:
        for patch in reversed(self._patches.pop(name, ())):
            patch.undo()

    def _patch(self, name: str, module: ModuleType) -> None:
        with self._lock:
            if self._watcher is not None:
                self._undo(name)
                self._patches[name] = _patches_for(name, module)
                for patch in self._patches[name]:
                    patch.apply()


SWITCH = _Switch()


class Acceleration:
    """What ``accelerate`` returns."""

    def __init__(self) -> None:
        self._start = TALLY.since({})
        self._final: Counts | None = None

    def undo(self) -> None:
        """Give scikit-learn its own methods back, unless another ``accelerate`` is in force."""
        SWITCH.remove(self)
        if self._final is None:
            self._final = TALLY.since(self._start)

    def report(self) -> "AccelerationReport":
        """The calls from ``accelerate`` until now, or until ``undo``."""
        from brisklearn._accelerate.report import report_of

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
    brisklearn does not support, or would not speed up, runs as it always did. Tasks that go to
    other processes through joblib, Dask, multiprocessing or concurrent.futures are accelerated too.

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
    acceleration = Acceleration()
    SWITCH.add(acceleration, bool(force_native))
    return acceleration
