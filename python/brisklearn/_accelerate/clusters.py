"""Carrying the accelerator to the workers of a Dask cluster, joblib's dask backend included.

Tasks are annotated as they are submitted, and a plug-in on each worker holds the accelerator while
such a task runs. The plug-in stays on the cluster, and does nothing for other tasks.
"""

import asyncio
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any
from weakref import WeakSet

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.frames import unseen, warn_user
from brisklearn._accelerate.patches import around
from brisklearn._accelerate.state import STATE
from brisklearn._accelerate.tally import TALLY
from brisklearn._accelerate.tasks import Hold

# Process numbers alone repeat from one machine to the next.
_IMPORT_TOKEN = os.urandom(8).hex()
_prepared_clients: WeakSet[Any] = WeakSet()


def _this_process() -> str:
    return f"{_IMPORT_TOKEN}-{os.getpid()}"


def _topic(client: Any) -> str:
    return f"brisklearn-{client.id}"


def begin_task(terms: dict[str, Any]) -> Hold | None:
    """The plug-in imports this and ``end_task`` by name, perhaps from another release."""
    return None if terms["process"] == _this_process() else Hold(terms["is_forced"], 1)


def end_task(hold: Hold | None) -> list[Any]:
    if hold is None:
        return []
    hold.release()
    return [(*key, *figures) for key, figures in TALLY.unsent().items()]


def _plugin() -> Any:
    # A local class is pickled whole. It must open without brisklearn, so it names nothing of ours.
    class Accelerator(sys.modules["distributed"].WorkerPlugin):  # type: ignore[misc]
        def setup(self, worker: Any) -> None:
            self.worker = worker
            self.home: Any = None
            self.running: dict[Any, tuple[str, Any]] = {}
            self.told: set[str] = set()

        def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
            if key in self.running:
                if finish not in ("executing", "long-running", "cancelled", "resumed"):
                    self.end(*self.running.pop(key))
            elif finish == "executing":
                annotations = self.worker.state.tasks[key].annotations or {}
                if (terms := annotations.get("brisklearn")) is not None:
                    self.running[key] = terms["topic"], self.begin(terms)

        def begin(self, terms: dict[str, Any]) -> Any:
            try:
                self.home = import_module(module_name)
            except ImportError:
                return None
            return self.home.begin_task(terms)

        def end(self, topic: str, hold: Any) -> None:
            # The event is sent before the task's end, so it has arrived when the result does.
            if self.home is not None:
                if calls := self.home.end_task(hold):
                    self.worker.log_event(topic, {"calls": calls})
            elif "sklearn" in sys.modules and topic not in self.told:
                self.told.add(topic)
                self.worker.log_event(topic, {"lacks_brisklearn": True})

    module_name = __name__
    return Accelerator()


def _receive(event: tuple[float, dict[str, Any]]) -> None:
    _, message = event
    TALLY.add({(name, why): (n, seconds) for name, why, n, seconds in message.get("calls", ())})
    if message.get("lacks_brisklearn"):
        # Raised as an error, it would only end the client's listening.
        with suppress(RuntimeWarning):
            warn_user(
                "A Dask worker cannot import brisklearn's accelerator, so its tasks run plain "
                "scikit-learn, which may give another model for the same seed. Install this "
                "version of brisklearn on every worker."
            )


def _prepare(client: Any) -> Any:
    """Register the plug-in. An event loop cannot wait for that, so its messages do instead."""
    send = client._send_to_scheduler_safe
    backlog: list[Any] | None = []

    async def register() -> None:
        nonlocal backlog
        try:
            await client
            # If one worker dies meanwhile, the others still get it.
            with suppress(OSError):
                await client._register_worker_plugin(_plugin(), "brisklearn", idempotent=True)
        finally:
            waiting, backlog = backlog, None
            del client._send_to_scheduler_safe
            for message in waiting or ():
                send(message)

    client.subscribe_topic(_topic(client), _receive)
    client._send_to_scheduler_safe = lambda m: send(m) if backlog is None else backlog.append(m)
    return asyncio.run_coroutine_threadsafe(register(), client.loop.asyncio_loop)


@unseen
def _submit_graph(submit: Function, client: Any, /, *args: Any, **kwargs: Any) -> Any:
    with client._refcount_lock:
        registration = None if client in _prepared_clients else _prepare(client)
        _prepared_clients.add(client)
    # A program may close the client right after it has submitted.
    if registration is not None and not client.asynchronous:
        registration.result()
    terms = {"process": _this_process(), "topic": _topic(client), "is_forced": STATE.is_forced}
    with sys.modules["dask"].annotate(brisklearn=terms):
        return submit(client, *args, **kwargs)


PATCHES = {
    "distributed.client": lambda module: around(module, "Client._graph_to_futures", _submit_graph)
}
