"""Reports as paragraphs and tables, set as plain text or as HTML."""

import html
import textwrap
from typing import TypeAlias

# A paragraph, or a table whose first row is its heading.
Block: TypeAlias = str | list[list[str]]
_WIDTH = 88


def _printable(text: str) -> str:
    """A label may hold line breaks or terminal escapes."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _text_table(table: list[list[str]]) -> str:
    rows = [list(map(_printable, row)) for row in table]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows
    )
    return "\n".join(line.rstrip() for line in lines)


def _html_text(text: str) -> str:
    # Notebooks typeset whatever stands between two dollar signs of one text node.
    return html.escape(text).replace("$", "<span>$</span>")


def _html_table(table: list[list[str]]) -> str:
    def cells(tag: str, texts: list[str], side: str = "right") -> str:
        return "".join(f'<{tag} style="text-align:{side}">{_html_text(t)}</{tag}>' for t in texts)

    heading, *rows = (
        f"<tr>{cells('th', row[:1], 'left')}{cells('td' if number else 'th', row[1:])}</tr>"
        for number, row in enumerate(table)
    )
    return f"<table><thead>{heading}</thead><tbody>{''.join(rows)}</tbody></table>"


class Report:
    """Prints its ``_blocks`` in a terminal, and shows them as HTML in a notebook."""

    def _blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(_printable(block), _WIDTH, break_on_hyphens=False)
            if isinstance(block, str)
            else _text_table(block)
            for block in self._blocks()
        )

    def _repr_html_(self) -> str:
        body = "".join(
            f"<p>{_html_text(block)}</p>" if isinstance(block, str) else _html_table(block)
            for block in self._blocks()
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
