"""The folders of cpp/ are layers: each includes only from itself and from those before it."""

import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "cpp"
# Folders of one layer do not include each other.
LAYERS = [
    ["runtime"],
    ["simd"],
    ["loss"],
    ["table"],
    ["text"],
    ["distance", "tree", "network", "linear"],
    ["svm", "density", "manifold"],
    ["bindings"],
]
RANKS = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}

pytestmark = pytest.mark.skipif(not SOURCES.is_dir(), reason="needs the C++ sources")


def includes(folder):
    """Each (file, header) of a folder."""
    for path in (SOURCES / folder).rglob("*.[ch]pp"):
        for header in re.findall(r"^\s*#\s*include\s*(\S+)", path.read_text("utf-8"), re.MULTILINE):
            yield path.name, header


def test_every_folder_has_a_layer():
    assert {path.name for path in SOURCES.iterdir() if path.is_dir()} == set(RANKS)


@pytest.mark.parametrize("folder", RANKS)
def test_a_folder_includes_only_lower_layers(folder):
    allowed = (f'"{folder}/', *(f'"{other}/' for other in RANKS if RANKS[other] < RANKS[folder]))
    own = [(name, header) for name, header in includes(folder) if header.startswith('"')]
    assert own
    assert [(name, header) for name, header in own if not header.startswith(allowed)] == []


def test_only_the_bindings_know_python():
    knowing = {
        folder
        for folder in RANKS
        for _, header in includes(folder)
        if header.startswith(("<pybind11", "<Python"))
    }
    assert knowing == {"bindings"}
