"""docs/api/ and the script that writes it."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

from contract.discovery import PUBLIC_MODULES

maker = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_api.py")))


def test_the_committed_pages_are_current():
    stored = {path.name: path.read_text(encoding="utf-8") for path in maker.FOLDER.glob("*.md")}
    made = maker.pages()
    stale = sorted(name for name in {*stored, *made} if stored.get(name) != made.get(name))
    assert not stale, "Run `python docs/make_api.py`, and commit docs/api."


def test_every_module_has_a_page_without_private_names_or_addresses():
    made = maker.pages()
    for module in (*PUBLIC_MODULES, "brisklearn.gaussian_process.kernels"):
        assert f"# {module}\n" in made[module.removeprefix("brisklearn.") + ".md"]
    for name, page in made.items():
        assert not re.findall(r"0x[0-9a-f]{6}|brisklearn[\w.]*\._\w+|[`(#] ?_[a-z]\w*", page), name


def test_signatures():
    def example(X: int, _hidden=0, *, key=len, kind=float, marker=object(), size: int = 3) -> int:  # noqa: B008
        pass

    assert maker.arguments(example) == "(X, *, key=len, kind=float, marker=..., size=3)"


def test_docstrings_become_markdown():
    docstring = (
        "Scales ``X`` by 2*3 < 7.\n\n"
        "Parameters\n----------\nlow, high : int\n    The ends\n    of ``range_``.\nn_jobs\n\n"
        "Returns\n-------\nA table of\nn_rows_ rows.\n\n"
        "Examples\n--------\n>>> 2*3\n6"
    )
    assert maker.markdown(docstring) == (
        "Scales `X` by 2\\*3 \\< 7.\n\n"
        "**Parameters**\n\n- `low, high` (int): The ends of `range_`.\n- `n_jobs`\n\n"
        "**Returns**\n\nA table of\nn_rows\\_ rows.\n\n"
        "**Examples**\n\n```pycon\n>>> 2*3\n6\n```"
    )
