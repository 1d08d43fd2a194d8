"""Completes an estimator's docstring, so that each parameter and attribute is described once.

Every parameter is listed, with the valid values and the default of its declaration. What a class
does not describe itself, it takes from its bases, or from the descriptions that all share.
"""

import inspect
import re
from typing import Any

from brisklearn._runtime.valid import declarations, is_ours

# For each name, its kind and its indented description.
_Entries = dict[str, tuple[str, str]]
_SHARED = """
n_jobs
    The number of threads. None and -1 mean all usable cores, and -2 all but one.
random_state
    The seed of the random choices. Pass an integer to get the same result every time.
verbose
    Show a progress bar.
n_features_in_ : int
    The number of features (columns) seen by ``fit``.
feature_names_in_ : ndarray of shape (n_features_in_,)
    The names of those features, if ``fit`` was given a DataFrame with named columns.
classes_ : ndarray of shape (n_classes,)
    The class labels, in sorted order.
"""


def _sections(text: str) -> dict[str, str]:
    opening, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(text), flags=re.MULTILINE)
    return {"": opening, **dict(zip(parts[::2], parts[1::2], strict=True))}


def _entries_of(section: str) -> _Entries:
    found = re.findall(r"^(\w+(?:, \w+)*)(?: : (.*))?$((?:\n+ +.*)*)", section, re.MULTILINE)
    return {name: (kind, text) for names, kind, text in found for name in names.split(", ")}


class CompletedDocstring:
    """Stands as a class's ``__doc__``. It does its work when it is read, to keep imports quick."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __get__(self, instance: Any, cls: type) -> str:
        own = _sections(self.text)
        parameters, attributes = _described(cls, "Parameters"), _described(cls, "Attributes")
        listed = {}
        shared, signature = _entries_of(_SHARED), inspect.signature(cls).parameters
        for name in sorted(signature, key=shared.__contains__):
            kind, text = parameters.get(name) or shared.get(name, ("", ""))
            parameter = signature[name]
            default = (
                "" if parameter.default is parameter.empty else f", default={parameter.default!r}"
            )
            listed[name] = f"{kind or declarations(cls).get(name, '')}{default}", text
        sections = {"": "", "Parameters": "", "Attributes": "", **own}
        for title, entries in (("Parameters", listed), ("Attributes", attributes)):
            sections[title] = "\n".join(
                f"{k} : {kind}{text}" for k, (kind, text) in entries.items()
            )
        return "\n\n".join(
            f"{title}\n{'-' * len(title)}\n{body}".strip()
            for title, body in sections.items()
            if body
        )


def _described(cls: type, title: str) -> _Entries:
    """The entries under a title, of the class and then of its bases. A bare name inherits."""
    merged: _Entries = {}
    for base in filter(is_ours, cls.__mro__):
        docstring = vars(base).get("__doc__") or ""
        section = _sections(getattr(docstring, "text", docstring)).get(title, "")
        for name, (kind, text) in _entries_of(section).items():
            earlier_kind, earlier_text = merged.get(name, ("", ""))
            merged[name] = earlier_kind or kind, earlier_text or text
    for name, (kind, text) in _entries_of(_SHARED).items():
        if name in merged:
            merged[name] = merged[name][0] or kind, merged[name][1] or text
    return merged
