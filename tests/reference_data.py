"""Where the `reference` tests find data that is not in the repository."""

import os
from pathlib import Path

import pytest

_BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"


def reference_file(name):
    path = Path(os.environ.get("BRISKLEARN_REFERENCE_DATA", _BESIDE_CHECKOUT)) / name
    if not path.exists():
        pytest.skip(f"{name} is absent; set BRISKLEARN_REFERENCE_DATA to the folder that holds it")
    return path
