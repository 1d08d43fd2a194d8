"""Tasks that say how they ran. They import little, since each new worker must import them."""

import os

from brisklearn._accelerate.state import STATE
from brisklearn._accelerate.tally import Timer
from brisklearn._runtime.sharing import SHARING

_noted = []


def mode(_=None):
    """Counts as a call, as a dispatcher's would."""
    if not STATE.is_on:
        return "plain"
    with Timer("probe"):
        return "forced" if STATE.is_forced else "on"


def sharers(_=None):
    return SHARING.processes


def note_mode():
    _noted.append(mode())


def noted_modes():
    return _noted


def send_mode(pipe):
    pipe.send(mode())


def accelerate_for_good():
    import brisklearn

    brisklearn.accelerate()


def fail():
    raise KeyError(os.getpid())


def in_joblib(backend, function):
    from joblib import Parallel, delayed, parallel_config

    with parallel_config(backend):
        return Parallel(2)(delayed(function)() for _ in range(2))


def in_a_pool(function):
    import multiprocessing

    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function)
