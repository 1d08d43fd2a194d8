"""Running many fits through joblib, with the cores shared out among them."""

import functools
import itertools
import re
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Annotated, Any

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.relay import Caller
from brisklearn._runtime.threads import limit_openmp_threads, single_threaded_blas, thread_count
from brisklearn._runtime.valid import Function, Range, Unsupported, Verbose

_Calls = Iterable[tuple[Any, ...]]
# Its `cores` is set while this thread runs one of several parallel fits.
_running = threading.local()
# Calls go to joblib in rounds, which bounds the splits and results that wait in memory.
_CALLS_PER_WORKER = 128


def _check_not_zero(name: str, count: int) -> None:
    if count == 0:
        raise ParameterError(f"{name} must not be 0; use -1 for one fit on each core.")


def _check_expression(name: str, text: str) -> None:
    if not re.fullmatch(r"all|(n_jobs|[-+*/%(). \d])+", text):
        raise ParameterError(
            f"{name} must be 'all', a number, or arithmetic such as '2*n_jobs'; got {text!r:.60}."
        )


# Unlike the number of threads, this has no upper limit: a cluster may run thousands of fits.
ParallelFits = Annotated[int, _check_not_zero] | None
PreDispatch = Annotated[float, Range(1)] | Annotated[str, _check_expression] | Unsupported[None]


@dataclass(frozen=True)
class Workers:
    """The arguments ``n_jobs``, ``verbose`` and ``pre_dispatch``, and the progress bar's title."""

    title: str
    n_jobs: ParallelFits = None
    verbose: Verbose = 0
    pre_dispatch: PreDispatch = "2*n_jobs"

    def run(self, function: Function, calls: _Calls, total: int | None) -> list[Any]:
        """``function(*arguments)`` for each of ``calls``, in their order."""
        return self.run_batches(functools.partial(_alone, function), calls, total, total)

    def run_batches(
        self,
        function: Function,
        calls: _Calls,
        n_calls: int | None,
        total: int | None,
        digest: Function | None = None,
    ) -> list[Any]:
        """Each of the ``total`` outputs that the calls of ``function`` yield, or its ``digest``.

        ``digest`` runs in the calling thread as the outputs arrive, so they need not all be held.
        """
        n_workers = self.count()
        if n_workers == 1:
            batches: Iterable[Any] = (function(*arguments) for arguments in calls)
        else:
            cores = max(1, thread_count(None) // min(n_workers, n_calls or n_workers))
            listed = _as_the_caller(functools.partial(_listed, function), cores)
            batches = self._in_parallel(listed, calls, n_workers)
        results = []
        # A search inside a cross-validation leaves the one bar to the outer loop.
        is_nested = getattr(_running, "has_bar", False)
        with (
            progress_bar(self.verbose and not is_nested, total, self.title, "fit") as bar,
            _noting("has_bar", is_nested or bool(self.verbose)),
        ):
            for output in itertools.chain.from_iterable(batches):
                results.append(output if digest is None else digest(output))
                bar.update()
        return results

    def count(self) -> int:
        """How many calls run at once."""
        # Without joblib loaded, nobody can have chosen a backend.
        if self.n_jobs is None and "joblib" not in sys.modules:
            return 1
        from joblib import effective_n_jobs

        count = int(effective_n_jobs(self.n_jobs))
        return min(count, getattr(_running, "cores", None) or count)

    def _in_parallel(self, function: Function, calls: _Calls, n_workers: int) -> Iterator[Any]:
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        streams = get_active_backend()[0].supports_return_generator
        parallel = Parallel(
            n_workers, pre_dispatch=self.pre_dispatch, return_as="generator" if streams else "list"
        )
        # The data stays at the top level of each call, where Dask finds it and sends it only once.
        tasks = (delayed(function)(*arguments) for arguments in calls)
        for first in tasks:
            others = itertools.islice(tasks, _CALLS_PER_WORKER * n_workers - 1)
            has_run = False
            for result, caught in parallel(itertools.chain([first], others)):
                has_run = True
                for warning in caught:
                    warnings.warn(warning, stacklevel=2)
                yield result
            if not has_run:
                raise ParameterError(f"pre_dispatch={self.pre_dispatch!r} must come to 1 or more.")


def _alone(function: Function, *arguments: Any) -> list[Any]:
    return [function(*arguments)]


def _listed(function: Function, *arguments: Any) -> list[Any]:
    return list(function(*arguments))


@contextmanager
def _noting(name: str, value: Any) -> Iterator[None]:
    before = getattr(_running, name, None)
    setattr(_running, name, value)
    try:
        yield
    finally:
        setattr(_running, name, before)


def _as_the_caller(function: Function, cores: int) -> Function:
    """``function`` for a worker, under the warning filters and settings of the calling thread."""
    sklearn = sys.modules.get("sklearn")
    settings = sklearn and functools.partial(sklearn.config_context, **sklearn.get_config())
    return functools.partial(_run_one, function, cores, Caller(), settings or nullcontext)


def _run_one(
    function: Function, cores: int, caller: Caller, settings: Function, *arguments: Any
) -> tuple[Any, list[Warning]]:
    with (
        _noting("cores", cores),
        _noting("has_bar", True),
        limit_openmp_threads(cores),
        single_threaded_blas() if cores == 1 else nullcontext(),
        settings(),
        caller.relaying() as caught,
    ):
        return function(*arguments), caught
