"""A titled table with facts above it and notes below, as text and as HTML."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

_NOTE_WIDTH = 88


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
        width = max(map(len, self.facts))
        facts = [f"  {name:<{width}}  {value}" for name, value in self.facts.items()]
        rows = ["  ".join(cells).rstrip() for cells in zip(*map(_padded, self.columns), strict=True)]
        notes = [textwrap.fill(note, _NOTE_WIDTH) for note in self.notes]
        return "\n\n".join("\n".join(part) for part in ([self.title, *facts], rows, notes) if part)

    def html(self) -> str:
        facts = [[_cell("th", name, True), _cell("td", value, True)] for name, value in self.facts.items()]
        head = [[_cell("th", column.heading, column.is_text) for column in self.columns]]
        body = [[_cell("td", cell, column.is_text) for cell in column.cells] for column in self.columns]
        notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes)
        # The classes stop MathJax from reading a pair of dollar signs as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.title)}</b></p>'
            f"<table>{_rows(facts)}</table><table><thead>{_rows(head)}</thead>"
            f"<tbody>{_rows(list(zip(*body, strict=True)))}</tbody></table>{notes}</div>"
        )


class ShownAsTable:
    """Prints in a terminal and renders in a notebook."""

    def _shown(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._shown().text()

    def _repr_html_(self) -> str:
        return self._shown().html()


def printable(name: str) -> str:
    """The name on one line, with control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in name)


def one_line(thing: object) -> str:
    """A repr without line breaks, and cut if it holds an array."""
    return textwrap.shorten(repr(thing), 60, placeholder=" ...)")


def _padded(column: Column) -> list[str]:
    cells = [column.heading, *map(printable, column.cells)]
    width = max(map(len, cells))
    cells.insert(1, "-" * width)
    return [cell.ljust(width) if column.is_text else cell.rjust(width) for cell in cells]


def _cell(tag: str, text: str, is_text: bool) -> str:
    return f'<{tag} style="text-align: {"left" if is_text else "right"}">{escape(printable(text))}</{tag}>'


def _rows(rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
