"""Running many fits through joblib, with the cores shared out among them."""

from __future__ import annotations

import functools
import itertools
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.relay import Caller
from brisklearn._runtime.threads import limit_openmp_threads, single_threaded_blas, thread_count
from brisklearn._runtime.valid import Range, Unsupported, Verbose

_Result = TypeVar("_Result")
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

    def run(
        self,
        function: Callable[..., Any],
        calls: Iterable[tuple[Any, ...]],
        total: int | None,
        digest: Callable[[Any], Any] = lambda output: output,
    ) -> list[Any]:
        """``digest(function(*arguments))`` for each of ``calls``, in their order.

        ``digest`` runs in the calling thread as the outputs arrive, so they need not all be held.
        """
        n_workers = self._count()
        if n_workers == 1:
            outputs: Iterable[Any] = (function(*arguments) for arguments in calls)
        else:
            n_busy = min(n_workers, total or n_workers)
            outputs = self._in_parallel(function, calls, n_workers, n_busy)
        results = []
        # A search inside a cross-validation leaves the one bar to the outer loop.
        is_nested = getattr(_running, "has_bar", False)
        with (
            progress_bar(self.verbose and not is_nested, total, self.title, "fit") as bar,
            _noting("has_bar", is_nested or bool(self.verbose)),
        ):
            for output in outputs:
                results.append(digest(output))
                bar.update()
        return results

    def _count(self) -> int:
        # Without joblib loaded, nobody can have chosen a backend.
        if self.n_jobs is None and "joblib" not in sys.modules:
            return 1
        from joblib import effective_n_jobs

        count = int(effective_n_jobs(self.n_jobs))
        return min(count, getattr(_running, "cores", None) or count)

    def _in_parallel(
        self,
        function: Callable[..., _Result],
        calls: Iterable[tuple[Any, ...]],
        n_workers: int,
        n_busy: int,
    ) -> Iterator[_Result]:
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        sklearn = sys.modules.get("sklearn")
        setting = _Setting(
            cores=max(1, thread_count(None) // n_busy),
            caller=Caller(),
            sklearn_config=sklearn
            and functools.partial(sklearn.config_context, **sklearn.get_config()),
        )
        streams = get_active_backend()[0].supports_return_generator
        parallel = Parallel(
            n_workers, pre_dispatch=self.pre_dispatch, return_as="generator" if streams else "list"
        )
        # The data stays at the top level of each call, where Dask finds it and sends it only once.
        tasks = (delayed(_run_one)(setting, function, *arguments) for arguments in calls)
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


@dataclass(frozen=True)
class _Setting:
    """What a worker must know to behave as the calling thread would."""

    cores: int
    caller: Caller
    sklearn_config: Any


@contextmanager
def _noting(name: str, value: Any) -> Iterator[None]:
    before = getattr(_running, name, None)
    setattr(_running, name, value)
    try:
        yield
    finally:
        setattr(_running, name, before)


def _run_one(
    setting: _Setting, function: Callable[..., _Result], *arguments: Any
) -> tuple[_Result, list[Any]]:
    with ExitStack() as stack:
        stack.enter_context(_noting("cores", setting.cores))
        stack.enter_context(_noting("has_bar", True))
        stack.enter_context(limit_openmp_threads(setting.cores))
        if setting.cores == 1:
            stack.enter_context(single_threaded_blas())
        if setting.sklearn_config is not None:
            stack.enter_context(setting.sklearn_config())
        caught = stack.enter_context(setting.caller.relaying())
        return function(*arguments), caught
