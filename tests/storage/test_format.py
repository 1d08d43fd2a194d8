"""Files are as docs/model-files.md describes them. Nothing here uses brisklearn's own reader."""

import json
import re
from pathlib import Path
from zipfile import ZIP_STORED, ZipFile

import numpy as np
import pytest

from brisklearn import save
from brisklearn.ensemble import RandomForestClassifier
from storage.values import VALUES

PAGE = Path(__file__).parents[2] / "docs" / "model-files.md"


def table(heading):
    """For each quoted word in the first column, those in the second."""
    rows = PAGE.read_text(encoding="utf-8").split(f"{heading}\n")[1].split("\n\n")[0]
    cells = [re.sub(r"\(.*?\)", "", row).split("|")[1:3] for row in rows.splitlines()]
    quoted = [[re.findall(r"`(\w+)`", cell) for cell in pair] for pair in cells]
    return {key: set(words) for keys, words in quoted for key in keys}


@pytest.fixture
def archive(tmp_path):
    forest = RandomForestClassifier(2, random_state=0).fit(np.eye(4), list("abab"))
    save([VALUES, forest], tmp_path / "model.brisk")
    with ZipFile(tmp_path / "model.brisk") as opened:
        yield opened


def nodes_in(value):
    """The kind and content of every value that JSON lacks."""
    if isinstance(value, list):
        for item in value:
            yield from nodes_in(item)
    elif isinstance(value, dict):
        ((kind, content),) = value.items()
        yield kind, content
        inner = content["state"] if kind == "object" else content
        yield from nodes_in(list(inner.values()) if isinstance(inner, dict) else inner)


def test_the_entries_and_their_headers(archive):
    manifest = json.loads(archive.read("manifest.json"))
    assert manifest.keys() == table("| Key of the manifest | Value |").keys()
    assert (manifest["format"], manifest["version"]) == ("brisklearn-model", 2)
    names = [f"arrays/{index}.npy" for index in range(len(manifest["arrays"]))]
    assert archive.namelist() == ["manifest.json", *names]
    assert {entry.compress_type for entry in archive.infolist()} == {ZIP_STORED}
    for name, layout in zip(names, manifest["arrays"], strict=True):
        assert layout.keys() == table("| Key of the manifest | Value |")["arrays"]
        dtype, order, shape = layout["dtype"], layout["fortran_order"], tuple(layout["shape"])
        header = f"{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}}}".encode()
        data = archive.read(name)
        start = len(data) - np.dtype(dtype).itemsize * int(np.prod(shape))
        assert dtype[0] in "<|"
        assert data[:8] == b"\x93NUMPY\x01\x00"
        assert data[10:start] == header.ljust(start - 11) + b"\n"
        assert start % 64 == 0
        assert start - 11 - len(header) < 64


def test_the_kinds_and_their_names(archive):
    manifest = json.loads(archive.read("manifest.json"))
    for position, node in enumerate(manifest["objects"]):
        assert all(place < position for kind, place in nodes_in(node) if kind == "shared")
    found = {}
    for kind, content in nodes_in([manifest["model"], manifest["objects"]]):
        found.setdefault(kind, set()).update(content if isinstance(content, dict) else ())
    assert found.pop("object") == {"class", "state"}
    plain = {kind: set() for kind in table("| Kind | Content |") if kind != "object"}
    assert found == plain | table("| Kind | Names |")
