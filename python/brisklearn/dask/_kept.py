"""Many passes over one table, for which the workers keep its blocks and their work on them.

What they keep is only a cache: a summary must be the same without it. A pass is a task graph until
every block is kept somewhere. From then on it is one message to each worker, since scheduling a
graph takes longer than a step of k-means does. If any answer is missing, the graph runs instead.
"""

import math
import os
import pickle
import sys
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from brisklearn._numeric.spread import Block, SpreadTable
from brisklearn._runtime.memory import memory_limit
from brisklearn._runtime.relay import Caller
from brisklearn._runtime.threads import limit_openmp_threads
from brisklearn.dask._blocks import Table, Unchecked
from brisklearn.dask._graph import merged_here

_Summary = TypeVar("_Summary")
# A summary, and for each block in it, by its first row, the worker that keeps it.
_Answer = tuple[Any, dict[int, str]]

# Dask cannot spill what is kept, and starts to spill its own data at 60% of a worker's memory.
_SHARE_OF_MEMORY = 0.25
# Beside its rows and up to as much again for their rounded copy and bounds, a block has labels,
# weights, targets and distances.
_BYTES_PER_ROW = 40
# Larger summaries are merged on the workers, and not sent here one by one.
_MOST_VALUES_SENT = 2_000_000
# After this long without a pass, a worker takes the fit's process for dead.
_IDLE_SECONDS = 600


class _Shelf:
    """The blocks that this process keeps for one fit. A pass takes a block off while it uses it."""

    def __init__(self, fit: str, room: float) -> None:
        self.fit, self.room, self.last_use = fit, room, time.monotonic()
        self.blocks: dict[int, Block] = {}
        self.sizes: dict[int, int] = {}
        self.is_dropped = threading.Event()
        threading.Thread(target=self._expire, daemon=True).start()

    def _expire(self) -> None:
        while not self.is_dropped.wait(_IDLE_SECONDS):
            if time.monotonic() - self.last_use > _IDLE_SECONDS:
                _drop(self.fit)

    def summary(self, block: Block, work: Callable[[Block], Any]) -> Any:
        found = work(block)
        self.blocks[block.start], self.last_use = block, time.monotonic()
        return found


_SHELVES: dict[str, _Shelf] = {}
_LOCK = threading.Lock()


def _drop(fit: str) -> None:
    with _LOCK:
        if shelf := _SHELVES.pop(fit, None):
            shelf.blocks.clear()
            shelf.is_dropped.set()


def _this_worker() -> Any:
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker()
    return None


def _room_on(worker: Any) -> float:
    if worker is None:
        return _SHARE_OF_MEMORY * memory_limit()
    by_threads = memory_limit() * min(worker.state.nthreads / (os.cpu_count() or 1), 1)
    return float(_SHARE_OF_MEMORY * (worker.memory_manager.memory_limit or by_threads))


def _shelf_for(block: Block, fit: str, worker: Any) -> _Shelf | None:
    """None if there is no room for this block, beside those of all fits."""
    size = 2 * block.rows.nbytes + _BYTES_PER_ROW * len(block.rows)
    with _LOCK:
        shelf = _SHELVES.get(fit) or _SHELVES.setdefault(fit, _Shelf(fit, _room_on(worker)))
        if block.start not in shelf.sizes:
            if size + sum(sum(each.sizes.values()) for each in _SHELVES.values()) > shelf.room:
                return None
            shelf.sizes[block.start] = size
        return shelf


@dataclass
class _Keeping:
    """The task that summarises a block, and keeps it."""

    fit: str
    process: int
    summary_of: Callable[..., Any]

    def __call__(self, given: Unchecked, *arguments: Any) -> _Answer:
        worker, shelf = _this_worker(), _SHELVES.get(self.fit)
        block = (shelf and shelf.blocks.pop(given.start, None)) or given.checked()
        # The processes of Dask's own pool last for one pass.
        is_lasting = worker is not None or os.getpid() == self.process
        if not (is_lasting and (shelf := _shelf_for(block, self.fit, worker))):
            return self.summary_of(block, *arguments), {}
        summary = shelf.summary(block, lambda kept: self.summary_of(kept, *arguments))
        return summary, {} if worker is None else {block.start: worker.id}


def _merge_answers(merge: Callable[[Any], Any], parts: Sequence[_Answer]) -> _Answer:
    keepers = {start: keeper for _, own in parts for start, keeper in own.items()}
    return merge([summary for summary, _ in parts]), keepers


async def _answer_directly(
    fit: str,
    keepers: dict[int, str],
    caller: Caller,
    summary_of: Callable[..., Any],
    arguments: tuple[Any, ...],
    dask_worker: Any,
) -> bytes:
    """The summaries of this worker's blocks. One with a warning is left to a task, to report it."""
    import asyncio

    shelf, found = _SHELVES.get(fit), {}
    starts = [start for start, keeper in keepers.items() if keeper == dask_worker.id]

    def work(lane: list[int]) -> None:
        with limit_openmp_threads(1), caller.relaying() as caught:
            for start in lane:
                if shelf and (block := shelf.blocks.pop(start, None)):
                    summary = shelf.summary(block, lambda kept: summary_of(kept, *arguments))
                    if not caught:
                        found[start] = summary

    n_lanes = min(dask_worker.state.nthreads, len(starts))
    await asyncio.gather(*(asyncio.to_thread(work, starts[i::n_lanes]) for i in range(n_lanes)))
    # Dask would serialise each array by itself, which takes far longer.
    return pickle.dumps(found)


class KeptTable(SpreadTable):
    """A ``Table`` whose blocks, and their ``cache``, are kept until the end of a ``with`` block."""

    def __init__(self, table: Table) -> None:
        from dask.base import get_scheduler

        self.table, self._fit = table, uuid.uuid4().hex
        self.n_rows, self.n_columns = table.n_rows, table.n_columns
        self.is_weighted, self.weight_unit = table.is_weighted, table.weight_unit
        self.has_flat_targets = table.has_flat_targets
        owner = getattr(get_scheduler(), "__self__", None)
        self._client: Any = owner if hasattr(owner, "run_on_scheduler") else None
        self._keepers: dict[int, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        _drop(self._fit)
        # If the cluster is out of reach, what it keeps expires.
        with suppress(Exception):
            if self._client is not None:
                self._client.run(_drop, self._fit, on_error="ignore")

    def summarize(
        self,
        title: str,
        summary_of: Callable[..., _Summary],
        merge: Callable[[Sequence[_Summary]], _Summary],
        *arguments: Any,
        n_values: float = math.inf,
    ) -> _Summary:
        """``Table.summarize``, for summaries of about ``n_values`` numbers each."""
        n_blocks = self.table.n_blocks
        is_all_kept = self._client is not None and len(self._keepers) == n_blocks
        if is_all_kept and n_blocks * n_values <= _MOST_VALUES_SENT:
            request = self._fit, self._keepers, Caller(), summary_of, arguments
            answers = self._client.run(_answer_directly, *request, on_error="ignore").values()
            found: dict[int, _Summary]
            found = dict(pair for answer in answers for pair in pickle.loads(answer).items())
            if len(found) == n_blocks:
                return merged_here(merge, [found[start] for start in sorted(found)])
        task = _Keeping(self._fit, os.getpid(), summary_of)
        summary: _Summary
        merge_answers = partial(_merge_answers, merge)
        summary, self._keepers = self.table.summarize(
            title, task, merge_answers, *arguments, checks=False
        )
        return summary
