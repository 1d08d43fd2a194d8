"""Writes docs/api/ from the signatures and docstrings: python docs/make_api.py"""

import importlib
import inspect
import itertools
import pkgutil
import re
import textwrap
from pathlib import Path

import brisklearn
from brisklearn.base import BaseEstimator

FOLDER = Path(__file__).parent / "api"
NOTICE = "<!-- Made from the docstrings by docs/make_api.py. Edit those, and run it again. -->"
LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")
WIDTH = 100


def public_modules():
    found = pkgutil.walk_packages(brisklearn.__path__, "brisklearn.")
    names = sorted(module.name for module in found if "._" not in module.name)
    return [brisklearn, *map(importlib.import_module, names)]


def page_name(module):
    return f"{module.__name__.removeprefix('brisklearn.')}.md"


def inline(text):
    """reStructuredText's code spans as Markdown's, and no other markup by accident."""
    pieces = re.split(r"(`[^`]+`)", text.replace("``", "`"))
    pieces[::2] = [re.sub(r"([*<\\]|(?<!\w)_|_(?!\w))", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces)


def prose(text):
    """Paragraphs. Those with a prompt, or that are indented, are code."""
    blocks = []
    paragraphs = re.split(r"\n\s*\n", text.strip("\n"))
    for start, group in itertools.groupby(paragraphs, lambda p: re.match(r">>>| |", p)[0]):
        joined = "\n\n".join(group)
        if start:
            language = "pycon" if start == ">>>" else "text"
            blocks.append(f"```{language}\n{textwrap.dedent(joined)}\n```")
        else:
            blocks.append(inline(re.sub(r"::$", ":", joined, flags=re.MULTILINE)))
    return "\n\n".join(blocks)


def listing(text):
    """Entries of the form ``name : kind``, each with an indented description, as a list.

    A section that starts like a sentence stays one.
    """
    if re.match(r"An? ", text):
        return prose(text)
    items = []
    for entry in re.split(r"\n+(?=\S)", text.strip()):
        head, _, description = entry.partition("\n")
        names, _, kind = head.partition(" : ")
        if re.fullmatch(r"[*\w]+(, [*\w]+)*,?", names):
            head = f"`{names}`" + (f" ({inline(kind)})" if kind and description else "")
            description = description or kind
        else:
            head = inline(head)
        description = inline(" ".join(description.split()))
        items.append(f"- {head}: {description}" if description else f"- {head}")
    return "\n".join(items)


def markdown(docstring):
    first, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring or "", flags=re.MULTILINE)
    blocks = [prose(first)]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        blocks += [f"**{title}**", (listing if title in LISTS else prose)(body)]
    return "\n\n".join(filter(None, blocks))


class Shown(str):
    def __repr__(self):
        return str(self)


def arguments(function, is_method=False):
    """The signature, without annotations, private arguments or the addresses of defaults."""
    parameters = []
    for parameter in list(inspect.signature(function).parameters.values())[is_method:]:
        default = parameter.default
        if default is not parameter.empty and repr(default).startswith("<"):
            default = Shown(getattr(default, "__name__", "..."))
        if not parameter.name.startswith("_"):
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters))


def call(name, function):
    lines = textwrap.wrap(
        name + arguments(function), WIDTH, subsequent_indent="    ", break_on_hyphens=False
    )
    return "```text\n" + "\n".join(lines) + "\n```"


def members(cls):
    """The public methods and properties, but not those that all estimators share."""
    owners = [base for base in cls.__mro__ if base.__module__.startswith("brisklearn")]
    names = {name for owner in owners for name in vars(owner)}
    for name in sorted(name for name in names if name[0] != "_" or name == "__call__"):
        member = getattr(cls, name)
        is_shared = cls is not BaseEstimator and member is getattr(BaseEstimator, name, None)
        is_property = inspect.isdatadescriptor(member) or hasattr(member, "attrname")
        is_field = name in getattr(cls, "_fields", ())
        if (inspect.isroutine(member) or is_property) and not (is_shared or is_field):
            yield name, member, is_property


def member_docstring(cls, name):
    """Its own, or that of the method that it overrides."""
    found = (getattr(base, name).__doc__ for base in cls.__mro__ if name in vars(base))
    return inspect.cleandoc(next(filter(None, found), ""))


def class_blocks(name, cls):
    has_arguments = inspect.isfunction(cls.__init__) or inspect.isfunction(cls.__new__)
    blocks = [call(name, cls) if has_arguments else "", markdown(inspect.getdoc(cls))]
    for member_name, member, is_property in members(cls):
        is_plain = not isinstance(
            inspect.getattr_static(cls, member_name), (classmethod, staticmethod)
        )
        shown = member_name + ("" if is_property else arguments(member, is_plain))
        blocks += [f"#### `{shown}`", markdown(member_docstring(cls, member_name))]
    return blocks


def exports(module):
    names = sorted((name for name in module.__all__ if name[0] != "_"), key=str.lower)
    return {name: getattr(module, name) for name in names if callable(getattr(module, name))}


def links(module, page=""):
    found, seen = [], set()
    for name in exports(module):
        # Anchors ignore case, so backtest's is numbered after Backtest's.
        anchor = name.lower() + ("-1" if name.lower() in seen else "")
        seen.add(anchor)
        found.append(f"[`{name}`]({page}#{anchor})")
    return ", ".join(found)


def module_page(module):
    blocks = [NOTICE, f"# {module.__name__}", markdown(inspect.getdoc(module)), links(module)]
    for name, exported in exports(module).items():
        blocks.append(f"## {name}")
        if inspect.isclass(exported):
            blocks += class_blocks(name, exported)
        else:
            blocks += [call(name, exported), markdown(inspect.getdoc(exported))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def index_page(modules):
    rows = [f"| [{m.__name__}]({page_name(m)}) | {links(m, page_name(m))} |" for m in modules]
    introduction = (
        "These are all the public names. Every estimator also has the methods of\n"
        "[`BaseEstimator`](base.md#baseestimator), such as `get_params` and `set_params`.\n\n"
        "Unless a page says otherwise, `n_jobs` is the number of threads, and None means all\n"
        "usable cores; `verbose` shows a progress bar; and `random_state` is None, an integer,\n"
        "a `RandomState` or a `Generator`."
    )
    table = "\n".join(["| Module | Names |", "|---|---|", *rows])
    return "\n\n".join([NOTICE, "# API reference", introduction, table]) + "\n"


def pages():
    """The text of each page, by the name of its file."""
    modules = public_modules()
    return {"index.md": index_page(modules), **{page_name(m): module_page(m) for m in modules}}


if __name__ == "__main__":
    made = pages()
    FOLDER.mkdir(exist_ok=True)
    for old in FOLDER.glob("*.md"):
        old.unlink()
    for file_name, text in made.items():
        (FOLDER / file_name).write_text(text, encoding="utf-8")
