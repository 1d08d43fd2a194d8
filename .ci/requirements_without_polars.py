"""Prints what the tests need on free-threaded Python, a requirement to a line."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
extras = project["project"]["optional-dependencies"]
for name in ("plot", "dask", "onnx", "test"):
    print(*(one for one in extras[name] if not one.startswith(("polars", "brisklearn"))), sep="\n")
