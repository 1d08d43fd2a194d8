"""An estimator as nested boxes, for a notebook.

The HTML has no script and no style sheet, which notebooks strip. It sets no colour but a
translucent grey, so its text is the theme's on the theme's background.
"""

import html
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

from brisklearn._base.printing import (
    is_laid_out,
    is_list_of_parts,
    is_model,
    on_one_line,
    parameter_texts,
)
from brisklearn._runtime.fitted import is_fitted

_MOST_CHARACTERS = 1000
_BOX = (
    "border:1px solid rgba(128,128,128,.55);border-radius:5px;padding:4px 8px;"
    "background:rgba(128,128,128,.07);min-width:0;overflow-wrap:anywhere"
)
_WHOLE = "display:inline-block;max-width:100%;text-align:left;font:13px/1.5 monospace"
_FAINT = "opacity:.75"
_IN_TURN = "margin:4px 0"
_SIDE_BY_SIDE = "margin:4px 0;display:flex;flex-wrap:wrap;gap:6px;align-items:flex-start"
_ARROW = f'<div style="text-align:center;{_FAINT}">&darr;</div>'


class _Part(NamedTuple):
    name: str
    inner: Any
    columns: str | None = None


class _Inside(NamedTuple):
    """The estimators in another, the parameters that hold them, and whether they run in turn."""

    parts: list[_Part]
    parameters: list[str]
    is_chain: bool


def _inside(estimator: Any) -> _Inside:
    parts, names = [], []
    for name, value in estimator.get_params(deep=False).items():
        if is_model(value):
            best = vars(estimator).get("best_estimator_") if name == "estimator" else None
            parts.append(_Part(name, value) if best is None else _Part("best_estimator_", best))
        elif is_list_of_parts(value):
            parts += [_Part(str(each[0]), each[1], *map(on_one_line, each[2:3])) for each in value]
        else:
            continue
        names.append(name)
    return _Inside(parts, names, names == ["steps"])


def _escaped(text: str) -> str:
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[:_MOST_CHARACTERS]} ..."
    printable = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    # Notebooks typeset whatever stands between two dollar signs of one text node.
    return html.escape(printable).replace("$", "<span>$</span>")


def _row(name: str, text: str, style: str = "") -> str:
    return f'<div style="white-space:pre-wrap;{style}">{_escaped(f"{name}={text}")}</div>'


def _box(part: _Part, around: tuple[int, ...], state: str = "") -> str:
    estimator = part.inner
    label = f'<span style="{_FAINT}">{_escaped(part.name)}:</span> ' if part.name else ""
    columns = "" if part.columns is None else _row("columns", part.columns)
    if id(estimator) in around or not is_laid_out(estimator):
        text = _escaped(on_one_line(estimator))
        return f'<div style="{_BOX}">{label}{text}{columns}</div>'
    inside = _inside(estimator)
    own = [each for each in parameter_texts(estimator) if each[0] not in inside.parameters]
    changed = "".join(_row(name, text) for name, text, is_changed in own if is_changed)
    others = "".join(_row(name, text, _FAINT) for name, text, is_changed in own if not is_changed)
    title = f"{label}<b>{_escaped(type(estimator).__name__)}</b>{state}"
    # A click on the title shows the parameters that have their defaults.
    summary = f'<summary style="cursor:pointer;display:list-item">{title}</summary>'
    head = f"<details>{summary}{others}</details>" if others else f"<div>{title}</div>"
    found = [name for name in ("best_params_", "best_score_") if name in vars(estimator)]
    results = "".join(_row(name, on_one_line(vars(estimator)[name])) for name in found)
    boxes = [_box(each, (*around, id(estimator))) for each in inside.parts]
    is_row = len(boxes) > 1 and not inside.is_chain
    joined = ("" if is_row else _ARROW).join(boxes)
    body = f'<div style="{_SIDE_BY_SIDE if is_row else _IN_TURN}">{joined}</div>' if boxes else ""
    return f'<div style="{_BOX}">{head}{columns}{changed}{results}{body}</div>'


def as_html(estimator: Any) -> str:
    state = ""
    # Malformed parameters are fit's to report, and must still be shown.
    with suppress(AttributeError, TypeError, ValueError):
        words = "fitted" if is_fitted(estimator) else "not fitted"
        state = f' <i style="{_FAINT}">{words}</i>'
    box = _box(_Part("", estimator), (), state)
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_WHOLE}">{box}</div>'


def visual_block(estimator: Any) -> SimpleNamespace:
    """What scikit-learn's diagram asks of a part. It escapes the texts itself."""
    parts, _, is_chain = _inside(estimator)
    block = SimpleNamespace(name_caption=None, doc_link_label=None, dash_wrapped=not is_chain)
    if not parts:
        block.kind, block.estimators = "single", estimator
        block.names, block.name_details = type(estimator).__name__, repr(estimator)
        return block
    block.kind = "serial" if is_chain else "parallel"
    block.estimators = [part.inner for part in parts]
    block.names = [part.name for part in parts]
    block.name_details = [part.columns or repr(part.inner) for part in parts]
    return block
