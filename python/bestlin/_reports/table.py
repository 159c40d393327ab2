"""A titled table with facts above it and notes below, as text and as HTML; and plain ones in Markdown."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from tabulate import tabulate

_NOTE_WIDTH = 88
# Notebooks set cells to the right, and tabulate marks only those that belong there.
_STYLE = "<style>.bestlin th, .bestlin td { text-align: left; white-space: pre }</style>"


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]
    is_text: bool = False  # Text is set to the left, and numbers to the right.


@dataclass(frozen=True)
class Table:
    title: str
    facts: Mapping[str, str]
    columns: Sequence[Column]
    notes: Sequence[str]

    def text(self) -> str:
        facts = textwrap.indent(self._facts("plain"), "  ")
        notes = "\n".join(textwrap.fill(note, _NOTE_WIDTH) for note in self.notes)
        return "\n\n".join(filter(None, [f"{self.title}\n{facts}", self._body("simple"), notes]))

    def html(self) -> str:
        notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes)
        # The other classes stop MathJax from reading a pair of dollar signs as a formula.
        return (
            f'<div class="bestlin tex2jax_ignore mathjax_ignore">{_STYLE}<p><b>{escape(self.title)}</b></p>'
            f"{self._facts('html')}{self._body('html')}{notes}</div>"
        )

    def _facts(self, form: str) -> str:
        return _laid_out(self.facts.items(), form)

    def _body(self, form: str) -> str:
        rows = zip(*(column.cells for column in self.columns), strict=True)
        sides = ["left" if column.is_text else "right" for column in self.columns]
        return _laid_out(rows, form, headers=[column.heading for column in self.columns], colalign=sides)


class ShownAsTable:
    """Prints in a terminal and renders in a notebook."""

    def _shown(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._shown().text()

    def _repr_html_(self) -> str:
        return self._shown().html()


def markdown(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return _laid_out(rows, "github", headers=headings, stralign=None)


def _laid_out(rows: Iterable[Iterable[str]], form: str, **settings: Any) -> str:
    """A cell stays as it is, even if it looks like a number. The form "html" escapes it."""
    cells = [list(map(printable, row)) for row in rows]
    return tabulate(cells, tablefmt=form, disable_numparse=True, preserve_whitespace=True, **settings)


def printable(name: str) -> str:
    """The name on one line, with control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in name)


def one_line(thing: object) -> str:
    """A repr without line breaks, and cut if it holds an array."""
    return textwrap.shorten(repr(thing), 60, placeholder=" ...)")
