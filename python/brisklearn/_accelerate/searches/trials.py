"""One call of scikit-learn's ``_fit_and_score``, on a model that finds some of its work done.

The model is a clone that only known scorers see. Its pipeline gets a ``memory`` that hands out
fitted steps, and an ensemble gets a ``fit`` that cuts a longer one short.
"""

import functools
import pickle
import time
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from joblib import Memory
from scipy.sparse import issparse
from sklearn import clone
from sklearn.model_selection import _validation

from brisklearn._accelerate.borrowing import Function, original
from brisklearn._accelerate.frames import drop_unseen, unseen
from brisklearn._accelerate.searches import rules
from brisklearn._meta.common_work import Candidate
from brisklearn._meta.likeness import private_copy, size_of
from brisklearn._meta.side_effects import SideEffects
from brisklearn._runtime.memory import memory_limit

# One process goes through all folds for each candidate, so it keeps the work of as many as fit.
_SHARE_OF_MEMORY = 1 / 8
_FIT, _TRAIN, _TEST = "fit", "train", "test"


@dataclass(frozen=True)
class Job:
    candidate: Candidate
    n_known_steps: int
    is_known: bool
    split: int
    options: dict[str, Any]

    @property
    def keys(self) -> list[tuple[int, int]]:
        family = self.candidate.family
        numbers = [*self.candidate.stages, *([] if family is None else [family])]
        return [(self.split, number) for number in numbers]


class Store:
    """What was done for a stage or a family on a split, until its last job has run."""

    def __init__(self, jobs: list[Job], n_workers: int) -> None:
        self._uses = Counter(key for job in jobs for key in job.keys)
        self._room = int(memory_limit() * _SHARE_OF_MEMORY / n_workers)
        self._kept: dict[tuple[int, int], dict[str, tuple[Any, float, int]]] = {}
        # Families whose longest fit failed, had side effects or was too large.
        self.unshared: set[int] = set()

    def find(self, key: tuple[int, int], side: str) -> tuple[Any, float, int] | None:
        return self._kept.get(key, {}).get(side)

    def wants(self, key: tuple[int, int]) -> bool:
        return self._uses[key] > 1

    def keep(
        self, key: tuple[int, int], side: str, work: Any, seconds: float, size: int | None
    ) -> bool:
        if size is None or size > self._room or not self.wants(key):
            return False
        self._kept.setdefault(key, {})[side] = work, seconds, size
        self._room -= size
        return True

    def finish(self, job: Job) -> None:
        for key in job.keys:
            self._uses[key] -= 1
            if self._uses[key] == 0:
                self._room += sum(size for *_, size in self._kept.pop(key, {}).values())


@unseen
def run_trial(store: Store, job: Job, template: Any, X: Any, y: Any) -> Any:
    trial = _Trial(store, job)
    try:
        body = original(_validation._fit_and_score, _safe_split=trial.split)
        result = body(clone(template), X, y, **job.options)
    except BaseException as error:
        drop_unseen(error)
        raise
    finally:
        store.finish(job)
        trial.rows.clear()
    result["fit_time"] += trial.spared[_FIT]
    result["score_time"] += trial.spared[_TEST]
    return result


def _in_passing(method: Function) -> Function:
    """For code between scikit-learn's, which its tracebacks and warnings must not show."""

    @unseen
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return method(*args, **kwargs)
        except BaseException as error:
            drop_unseen(error)
            raise

    unseen(method)
    return call


class _Trial:
    # As a pipeline's memory: without a location, the steps are not cloned.
    location = None

    def __init__(self, store: Store, job: Job) -> None:
        self._store, self._job, self._keys = store, job, job.keys
        self.spared = dict.fromkeys((_FIT, _TRAIN, _TEST), 0.0)
        # By side and depth, the rows that the next step is expected to get.
        self.rows: dict[tuple[str, int], Any] = {}
        self._n_fitted = self._n_shared = 0

    def _found(self, depth: int, side: str, spent_on: str | None = None) -> Any:
        if (found := self._store.find(self._keys[depth], side)) is None:
            return None
        self.spared[spent_on or side] += found[1]
        return found[0]

    @_in_passing
    def split(self, model: Any, X: Any, y: Any, rows: Any, train: Any = None) -> tuple[Any, Any]:
        side = _TRAIN if train is None else _TEST
        if side == _TRAIN:
            self._attach(model)
        may_share = self._job.is_known and not issparse(X)
        parts = self._found(0, side, _FIT) if may_share else None
        if parts is None:
            start = time.perf_counter()
            parts = _validation._safe_split(model, X, y, rows, train)
            if may_share:
                seconds = time.perf_counter() - start
                self._store.keep(self._keys[0], side, parts, seconds, size_of(parts[0]))
        self.rows[side, 0] = parts[0]
        return parts[0], parts[1]

    def _attach(self, model: Any) -> None:
        if self._job.candidate.family is not None:
            last = rules.steps_of(model)[-1][1]
            last.fit = functools.partial(self._fit_last, last)
        if self._job.n_known_steps:
            model.memory = self

    def cache(self, fit_transform: Function, **options: Any) -> Function:
        # A pipeline without a memory has this frame in its tracebacks too.
        return functools.partial(self._fit_step, Memory(None).cache(fit_transform, **options))

    @_in_passing
    def _fit_step(self, fit_transform: Function, step: Any, X: Any, *args: Any, **kw: Any) -> Any:
        self._n_fitted = depth = self._n_fitted + 1
        if depth > self._job.n_known_steps or depth > self._n_shared + 1:
            return fit_transform(step, X, *args, **kw)
        if (found := self._found(depth, _FIT)) is None:
            start = time.perf_counter()
            with SideEffects() as effects:
                found = fit_transform(step, X, *args, **kw)
            seconds, size = time.perf_counter() - start, _size_if_own(found[0], X, effects)
            if not self._store.keep(self._keys[depth], _FIT, found, seconds, size):
                return found
        self._n_shared, (output, fitted) = depth, found
        stand_in = object.__new__(type(fitted))
        transform = functools.partial(self._transform, fitted, depth)
        vars(stand_in).update(vars(fitted), transform=transform)
        return private_copy(output), stand_in

    @_in_passing
    def _transform(self, step: Any, depth: int, X: Any) -> Any:
        side = next((s for s in (_TEST, _TRAIN) if self.rows.get((s, depth - 1)) is X), None)
        if side is None:
            return step.transform(X)
        if (output := self._found(depth, side)) is None:
            start = time.perf_counter()
            with SideEffects() as effects:
                output = step.transform(X)
            seconds, size = time.perf_counter() - start, _size_if_own(output, X, effects)
            if not self._store.keep(self._keys[depth], side, output, seconds, size):
                return output
        self.rows[side, depth] = private_copy(output)
        return self.rows[side, depth]

    @_in_passing
    def _fit_last(self, model: Any, *args: Any, **kwargs: Any) -> Any:
        del model.fit
        candidate, store, key = self._job.candidate, self._store, self._keys[-1]
        prefixes = rules.prefixes_of(model)
        if prefixes is None or self._n_shared < len(candidate.stages) - 1:
            return model.fit(*args, **kwargs)
        found = store.find(key, _FIT)
        if found is None and store.wants(key) and key[1] not in store.unshared:
            longest = clone(model).set_params(**{prefixes.length: candidate.longest})
            found = self._fit_longest(longest, args, kwargs)
        if found is None:
            return model.fit(*args, **kwargs)
        self.spared[_FIT] += found[1] * prefixes.fit_from(found[0], model)
        return model

    def _fit_longest(
        self, longest: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, float, int] | None:
        key, start = self._keys[-1], time.perf_counter()
        with SideEffects(is_tentative=True) as effects:
            longest.fit(*args, **kwargs)
        seconds = time.perf_counter() - start
        self.spared[_FIT] -= seconds
        size = 0 if effects.occurred else _pickled_size(longest)
        if effects.occurred or not self._store.keep(key, _FIT, longest, seconds, size):
            self._store.unshared.add(key[1])
        return None if effects.occurred else (longest, seconds, size)


def _size_if_own(output: Any, X: Any, effects: SideEffects) -> int | None:
    """None for an output that cannot be kept. Writing to a view of ``X`` would have changed it."""
    are_arrays = isinstance(output, np.ndarray) and isinstance(X, np.ndarray)
    is_view = output is X or (are_arrays and np.may_share_memory(output, X))
    return None if is_view or effects.occurred else size_of(output)


def _pickled_size(model: Any) -> int:
    sizes: list[int] = []
    counter = SimpleNamespace(write=lambda data: sizes.append(memoryview(data).nbytes))
    pickle.Pickler(counter, protocol=5).dump(model)
    return sum(sizes)
