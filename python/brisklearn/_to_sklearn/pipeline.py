"""The converter of ``brisklearn.pipeline``."""

import os
from typing import Any

from sklearn import pipeline

from brisklearn._runtime.requests import is_passthrough
from brisklearn._to_sklearn.conversion import convert_part, counterpart
from brisklearn.pipeline import Pipeline


def _pipeline(model: Pipeline) -> Any:
    steps = [
        (name, step if is_passthrough(step) else convert_part(step, f"step {name!r}"))
        for name, step in model.steps
    ]
    memory = os.fspath(model.memory) if isinstance(model.memory, os.PathLike) else model.memory
    return counterpart(model, pipeline.Pipeline, steps=steps, memory=memory)


CONVERTERS = {Pipeline: _pipeline}
