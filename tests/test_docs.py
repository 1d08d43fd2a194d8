"""Runs the examples in docstrings, the manual and examples/."""

import doctest
import importlib
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from contract.discovery import PUBLIC_MODULES

ROOT = Path(__file__).resolve().parents[1]
ALWAYS_RUN = ("README.md", "quickstart.py")
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PICTURE = re.compile(r"\]\(pictures/([\w-]+\.png)\)")


def files(*patterns):
    paths = [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]
    slow = pytest.mark.reference
    return [pytest.param(p, id=p.name, marks=() if p.name in ALWAYS_RUN else slow) for p in paths]


def script_of(page):
    """The page's Python blocks, on their own line numbers, so that tracebacks point at them."""
    script = ""
    for block in PYTHON_BLOCK.finditer(page):
        script += "\n" * (page.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.fixture(autouse=True)
def _leave_no_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with np.printoptions():
        yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def test_only_python_blocks_are_taken_from_a_page():
    page = "Text\n```python\na = 1\n```\n```sh\nls\n```\n```python\nb = 2\n```\n"
    assert script_of(page).splitlines() == ["", "", "a = 1", "", "", "", "", "", "b = 2"]


def test_the_api_reference_lists_every_public_module():
    listed = re.findall(r"^   (brisklearn\S*)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert sorted(listed) == ["brisklearn", *PUBLIC_MODULES]


@pytest.mark.parametrize("module_name", ["brisklearn", *PUBLIC_MODULES])
def test_docstring_examples(module_name):
    """Each starts with only its own module's public names in scope."""
    if module_name == "brisklearn.dask":
        pytest.importorskip("dask.array")
    module = importlib.import_module(module_name)
    public = {name: getattr(module, name) for name in module.__all__}
    examples = doctest.DocTestFinder(recurse=False).find(module, globs=public)
    for name, exported in public.items():
        if callable(exported):
            assert exported.__doc__, f"{module_name}.{name} has no docstring."
            found = doctest.DocTestFinder().find(exported, name, module=False, globs=public)
            # The default of a dtype is a class of NumPy's, with its own examples.
            examples += [example for example in found if ".dtype" not in example.name]
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
    report = []
    for example in examples:
        runner.run(example, out=report.append)
    if runner.failures:
        pytest.fail("".join(report), pytrace=False)


@pytest.mark.parametrize("path", files("README.md", "docs/*.md"))
def test_page(path, pytestconfig):
    """A page shows only pictures that its own code saves."""
    page = path.read_text(encoding="utf-8")
    exec(compile(script_of(page), path, "exec"), {"__name__": "__main__"})
    for name in PICTURE.findall(page):
        assert Path(name).exists(), f"No code of the page saves {name}."
        if pytestconfig.getoption("renew_pictures"):
            from PIL import Image

            # A palette makes the file a third of the size.
            picture = Image.open(name).convert("RGB").quantize(dither=Image.Dither.NONE)
            picture.save(ROOT / "docs" / "pictures" / name, optimize=True)


@pytest.mark.parametrize("path", files("examples/*.py"))
def test_example(path, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or any(tmp_path.glob("*.png")), "It showed nothing."
