"""Runs the examples in docstrings, the manual and examples/, and follows the manual's links."""

import doctest
import importlib
import re
import runpy
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from contract.discovery import PUBLIC_MODULES

ROOT = Path(__file__).resolve().parents[1]
ALWAYS_RUN = ("README.md", "quickstart.py")
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
ANY_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LINKED_PAGES = ("README.md", "CONTRIBUTING.md", "benchmarks/README.md", "docs/**/*.md")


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


def prose_of(path):
    return ANY_BLOCK.sub("", path.read_text(encoding="utf-8"))


def anchors_of(path):
    """As GitHub makes them: a heading without its punctuation, and a number if it repeats."""
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}


def broken_links(path):
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(path))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", without_code):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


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


def test_broken_links_are_found(tmp_path):
    (tmp_path / "other.md").write_text(
        "# Fit, `then` go\n## Twice\n## twice\n```\n# Comment\n```\n"
    )
    good = ["other.md", "other.md#fit-then-go", "other.md#twice-1", "#top", "https://example.org"]
    bad = ["gone.md", "other.md#twice-2", "other.md#comment", "#twice"]
    page = tmp_path / "page.md"
    page.write_text("# Top\n`a[0](b)` " + " ".join(f"[`text`]({link})" for link in good + bad))
    assert list(broken_links(page)) == bad


@pytest.mark.parametrize("pattern", LINKED_PAGES)
def test_relative_links_resolve(pattern):
    pages = sorted(ROOT.glob(pattern))
    assert pages
    assert [f"{page.name}: {link}" for page in pages for link in broken_links(page)] == []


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
def test_page(path):
    script = script_of(path.read_text(encoding="utf-8"))
    exec(compile(script, path, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("path", files("examples/*.py"))
def test_example(path, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or any(tmp_path.glob("*.png")), "It showed nothing."
