"""Who takes part, and how each is set up fairly."""

import importlib
import inspect
import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from peers import ADAPTERS

OURS = "brisklearn"
BASELINE = "textbook"  # Shown for scale, and never counted as the fastest peer.
_SAME_API = {OURS: "brisklearn", "sklearn": "sklearn", "intelex": "sklearnex"}
PACKAGES = {**_SAME_API, **{name: name for name in ADAPTERS}, BASELINE: "pyximport"}


def is_installed(contestant):
    return find_spec(PACKAGES[contestant]) is not None


def environment(contestant, threads):
    """The variables of a contestant's process."""
    variables = dict(os.environ)
    # Some machines set these for repeatable results, and they slow OpenBLAS down.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        variables.pop(name, None)
    cpu = Path("/proc/cpuinfo")
    flags = cpu.read_text().split() if cpu.exists() else []
    if contestant == "faiss" and "avx2" in flags:
        # The OpenBLAS in faiss's wheel misreads new CPUs, and then runs four times slower.
        variables["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512f" in flags else "Haswell"
    if threads is not None:
        variables["OMP_NUM_THREADS"] = variables["OPENBLAS_NUM_THREADS"] = str(threads)
    return variables


def builder(contestant, api, settings, threads):
    """The contestant's version of ``api``, such as "cluster.KMeans", with its settings bound."""
    from joblib import cpu_count

    module, name = api.rsplit(".", 1)
    if contestant in _SAME_API:
        found = getattr(importlib.import_module(f"{_SAME_API[contestant]}.{module}"), name)
        if "n_jobs" in inspect.signature(found).parameters:
            settings = {"n_jobs": threads or -1, **settings}
        return partial(found, **settings)
    # Adapters import their library when they run, which must not be part of the timing.
    library = importlib.import_module(PACKAGES[contestant])
    if contestant == BASELINE:
        library.install(build_dir=str(Path(__file__).parents[1] / "build" / "textbook"))
        found = getattr(importlib.import_module("textbook"), name)
    else:
        found = ADAPTERS[contestant][name]
        getattr(found, "warm_up", lambda: None)()
    return partial(found, **{"n_jobs": threads or cpu_count(), **settings})
