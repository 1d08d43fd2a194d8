"""The task graph of one pass over the data.

Every task's result depends only on its inputs. So Dask can redo whatever a lost worker held, and
the result does not depend on who ran what.
"""

import operator
import sys
import uuid
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from brisklearn._runtime.relay import Caller
from brisklearn._runtime.threads import limit_openmp_threads
from brisklearn._runtime.types import Array, Output

# Stands for a value that a worker will compute; a task's function gets the value itself.
Node: TypeAlias = Any
_Summary = TypeVar("_Summary")
# How many summaries one task merges, and so holds at once.
_FAN_IN = 8


def _run(caller: Caller, function: Callable[..., Any], *arguments: Any) -> Any:
    # Dask already runs a task on each core. A model's explicit n_jobs still holds.
    with limit_openmp_threads(1), caller.relaying() as caught:
        result = function(*arguments)
    for warning in caught:
        # On a cluster's worker, this gives the warning again in the user's process.
        sys.modules.get("distributed", warnings).warn(warning)
    return result


def _merge(function: Callable[[Any], Any], *summaries: Any) -> Any:
    return function(summaries)


def merged_here(
    merge: Callable[[Sequence[_Summary]], _Summary], parts: Sequence[_Summary]
) -> _Summary:
    """``merge`` of neighbouring summaries, again and again in a fixed order, down to one."""
    while len(parts) > 1:
        parts = [merge(parts[first : first + _FAN_IN]) for first in range(0, len(parts), _FAN_IN)]
    return parts[0]


class Graph:
    """Tasks on top of Dask's collections, all in one layer, which keeps large graphs cheap."""

    def __init__(self, title: str) -> None:
        self._name = f"{title}-{uuid.uuid4().hex}"
        self._caller = Caller()
        self._tasks: dict[Any, Any] = {}
        self._sources: dict[Any, Any] = {}

    def source(self, delayed: Any) -> Node:
        from dask.task_spec import TaskRef

        self._sources[delayed.key] = delayed
        return TaskRef(delayed.key)

    def shared(self, value: Any) -> Node:
        """A value that many tasks need, and that each worker is sent only once."""
        from dask.task_spec import DataNode

        return self._add(DataNode, value)

    def task(self, function: Callable[..., Any], *arguments: Any) -> Node:
        from dask.task_spec import Task

        return self._add(Task, _run, self._caller, function, *arguments)

    def inline(self, function: Callable[..., Any], *arguments: Any) -> Node:
        """A step inside the task that takes it, so that its result is neither stored nor sent."""
        from dask.task_spec import Task

        return Task(None, _run, self._caller, function, *arguments)

    def _add(self, kind: Any, *contents: Any) -> Node:
        from dask.task_spec import TaskRef

        key = (self._name, len(self._tasks))
        self._tasks[key] = kind(key, *contents)
        return TaskRef(key)

    def merged(self, merge: Callable[[Any], Any], nodes: Sequence[Node]) -> Node:
        """``merged_here``, as tasks."""
        return merged_here(lambda group: self.task(_merge, merge, *group), nodes)

    def _layers(self) -> Any:
        from dask.highlevelgraph import HighLevelGraph

        sources = list(self._sources.values())
        return HighLevelGraph.from_collections(self._name, self._tasks, sources)

    def compute(self, node: Node) -> Any:
        from dask.delayed import Delayed

        return Delayed(node.key, self._layers(), layer=self._name).compute()

    def arrays(
        self, nodes: Sequence[Node], sizes: Sequence[float], examples: Sequence[Array]
    ) -> list[Output]:
        """Lazy arrays like ``examples``, given that each node holds a block of rows of each."""
        from dask import array
        from dask.highlevelgraph import HighLevelGraph
        from dask.task_spec import Task

        below, arrays = self._layers(), []
        for place, example in enumerate(examples):
            name, widths = f"rows-{uuid.uuid4().hex}", example.shape[1:]
            keys = [(name, number, *(0 for _ in widths)) for number in range(len(nodes))]
            blocks = {
                key: Task(key, operator.getitem, node, place)
                for key, node in zip(keys, nodes, strict=True)
            }
            graph = HighLevelGraph(
                {**below.layers, name: blocks}, {**below.dependencies, name: {self._name}}
            )
            chunks = (tuple(sizes), *((width,) for width in widths))
            arrays.append(array.Array(graph, name, chunks, meta=example))
        return arrays
