"""Measures one contestant on one row, in a process of its own."""

import json
import pickle
import re
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

import contestants
from inputs import Size
from rows import ROWS
from shapes import SHAPES

BY_NAME = {row.name: row for row in ROWS + SHAPES}
# A peer's runs stop once they have taken this many seconds, so a slow one runs once.
PEER_PATIENCE = 8


@dataclass(frozen=True)
class Trial:
    row: str
    contestant: str
    tiny: bool = False
    repeats: int = 3
    threads: int | None = None  # None is all the cores.
    growth: int = 1
    memory: bool = False
    settings: dict = field(default_factory=dict, hash=False)


def measure(trial):
    """The trial's fields, with its "seconds" for each run and the "quality" of its result."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "result.json"
        finished = subprocess.run(
            [sys.executable, __file__, json.dumps(asdict(trial)), path],
            env=contestants.environment(trial.contestant, trial.threads),
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
        if finished.returncode != 0:
            raise RuntimeError(
                f"{trial.contestant} ended with {finished.returncode} on {trial.row}:\n"
                f"{finished.stderr}"
            )
        sys.stderr.write(finished.stderr)
        return {**asdict(trial), **json.loads(path.read_text())}


def _resident_bytes(kind):
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{kind}:\s*(\d+) kB", status)[1])


def _own_bytes(value, inputs):
    """The size of a model or an output, without the parts that are only views of the input."""
    buffers = []
    size = len(pickle.dumps(value, protocol=5, buffer_callback=buffers.append))
    arrays = [np.asarray(buffer.raw()) for buffer in buffers]
    return size + sum(
        array.nbytes
        for array in arrays
        if not any(np.may_share_memory(array, given) for given in inputs)
    )


def _arrays_of(given):
    if isinstance(given, list):
        return [np.frombuffer("".join(given).encode(), np.uint8)]
    return [given] if isinstance(given, np.ndarray) else [given.data, given.indices, given.indptr]


def _working_memory(task, start, data):
    """The peak of a first run beyond its input, output and model. Needs Linux."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets this process's peak.
    before = _resident_bytes("VmRSS")
    model, output = task.work(start, data)
    peak = _resident_bytes("VmHWM")
    inputs = [array for given in task.timed_input(data) for array in _arrays_of(given)]
    kept = _own_bytes((None if model is start else model, output), inputs)
    return {
        "working_bytes": max(0, peak - before - kept),
        "input_bytes": sum(part.nbytes for part in inputs),
    }


def _sgemm_gflops(n):
    square = np.random.default_rng(0).random((n, n), np.float32)
    other, product = square.copy(), np.empty_like(square)
    seconds = min(timeit.repeat(lambda: np.matmul(square, other, out=product), number=1, repeat=8))
    return 2 * n**3 / seconds / 1e9


def _measure_here(trial):
    row = BY_NAME[trial.row]
    data = row.data(Size(trial.tiny, trial.growth))
    overrides = row.overrides.get(trial.contestant, {})
    settings = {**row.settings, **row.task.settings(data), **overrides, **trial.settings}
    build = contestants.builder(trial.contestant, row.api, settings, trial.threads)
    warnings.simplefilter("ignore")  # Fits are cut short on purpose.
    start = row.task.prepare(build, data)
    found = _working_memory(row.task, start, data) if trial.memory else {}

    seconds = []
    for _ in range(trial.repeats):
        result = None  # Freeing the last run's model is not part of this one.
        began = time.perf_counter()
        result = row.task.work(start, data)
        seconds.append(time.perf_counter() - began)
        if trial.contestant != contestants.OURS and sum(seconds) > PEER_PATIENCE:
            break

    if row.operations is not None and trial.contestant == contestants.OURS:
        found["gflops"] = row.operations(data) / min(seconds) / 1e9
        found["sgemm_gflops"] = _sgemm_gflops(256 if trial.tiny else 2048)
    quality = {name: float(value) for name, value in row.task.quality(*result, data).items()}
    return {"seconds": seconds, "quality": quality, **found}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(_measure_here(Trial(**json.loads(sys.argv[1])))))
