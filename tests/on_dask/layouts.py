"""Ways to spread a table over blocks, and functions that workers must be able to import."""

import itertools
import os
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from brisklearn.dask import _kept
from brisklearn.dummy import DummyRegressor
from brisklearn.exceptions import DataWarning

da = pytest.importorskip("dask.array")


def uneven_sizes(n):
    """Eleven blocks, so that summaries merge on two levels; the first and the last are empty."""
    cuts = [0, 0, 1, 1, *(n * np.array([0.1, 0.15, 0.5, 0.55, 0.6, 0.7])).astype(int), n, n]
    return tuple(np.diff(np.sort(cuts).clip(max=n)).tolist())


def uneven(X):
    return da.from_array(X, chunks=(uneven_sizes(len(X)), *X.shape[1:]))


def by_columns(X):
    return da.from_array(X, chunks=(uneven_sizes(len(X)), 2))


def unknown(X):
    """What a filter leaves: its first block is empty, and no size is known."""
    padded = np.concatenate([X, X])
    step = len(X) // 2 + 1
    kept = da.from_array(np.arange(len(padded)) >= len(X), chunks=step)
    return da.from_array(padded, chunks=(step, *(2 for _ in X.shape[1:])))[kept]


def whole(X):
    return da.from_array(X, chunks=-1)


LAYOUTS = [uneven, by_columns, unknown, whole]


def blobs(n=400, d=5, k=4, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) + 3 * rng.normal(size=(k, d))[rng.integers(k, size=n)]


def _count_read(folder):
    """Its number among those of all workers. Creating a file is atomic on every system."""
    for number in itertools.count(1):
        with suppress(FileExistsError):
            Path(folder, f"read{number}").touch(exist_ok=False)
            return number


def dying_once(rows, folder, after, parent):
    """The rows; but the worker that is the ``after``-th to read any kills itself."""
    assert os.getpid() != parent
    if _count_read(folder) == after:
        Path(folder, "victim").write_text(str(os.getpid()), "utf-8")
        os._exit(1)
    return rows


def die_at_summary(number):
    """On a worker: it kills itself in place of that summary of a block that it keeps."""
    summary, calls = _kept._Shelf.summary, itertools.count(1)

    def fragile(*arguments):
        if next(calls) == number:
            os._exit(1)
        return summary(*arguments)

    _kept._Shelf.summary = fragile
    return os.getpid()


def count_shelves():
    return len(_kept._SHELVES)


def process_of(model, X, y):
    """A scorer that tells where it ran."""
    return os.getpid()


class Grumbler(DummyRegressor):
    """Warns in ``fit``, and in ``predict`` for several rows."""

    def fit(self, X, y):
        warnings.warn("fit grumbles", DataWarning, stacklevel=1)
        return super().fit(X, y)

    def predict(self, X):
        if len(X) > 1:
            warnings.warn("predict grumbles", DataWarning, stacklevel=1)
        return super().predict(X)
