"""Rows as text for a terminal, with their targets, and as Markdown for readers, without them."""

import textwrap
from collections.abc import Iterable
from itertools import groupby

from tabulate import tabulate

from bench.measure import Measurement
from bench.results import SAME_LOSS, Check, Row

HEADINGS = ("job", "bestlin", "ratio", "target", "met", "loss", "passes", "memory", "peers")
UNPUBLISHED = ("target", "met")
WIDTHS = (9, 7, 6, 4, 11, 6, 8)
JOB_WIDTH, LINE_WIDTH = 36, 130
LEGEND = (
    "ratio: the fastest peer's time over bestlin's. loss: the objective (in a held-out job, the "
    "test error); a peer's is given where it differs. memory: the peak beyond what was held before the call."
)


def text_heading(suite: str) -> str:
    return "\n" + _aligned((suite.upper(), *HEADINGS[1:]))


def text_row(row: Row) -> str:
    indent = " " * 6
    details = textwrap.wrap(
        _details(map(_judged, row.checks), row.note),
        LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
    )
    return "\n".join([_aligned(_cells(row)), *details])


def verdict(rows: list[Row]) -> str:
    judged = [row for row in rows if row.met is not None]
    missed = [f"\n  missed: {row.suite}: {row.job}" for row in judged if not row.met]
    return f"{len(judged) - len(missed)} of {len(judged)} rows with targets met them." + "".join(missed)


def markdown(rows: list[Row], machine: dict[str, str]) -> str:
    lines = ["# Benchmark results", "", "Written by `python -m bench --out DIR`.", ""]
    lines += [f"- **{name}:** {value}" for name, value in machine.items()] + ["", LEGEND]
    for suite, members in groupby(rows, key=lambda row: row.suite):
        table = [(*HEADINGS, "details"), *((*_cells(row), _published_details(row)) for row in members)]
        used = [cells for cells in zip(*table, strict=True) if any(cells[1:]) and cells[0] not in UNPUBLISHED]
        heading, *body = zip(*used, strict=True)
        lines += [
            "",
            f"## {suite}",
            "",
            tabulate(body, heading, "github", stralign=None, disable_numparse=True),
        ]
    return "\n".join(lines) + "\n"


def times(ratio: float) -> str:
    return f"{_three_digits(ratio)}×"


def _aligned(cells: tuple[str, ...]) -> str:
    job, *figures, peers = cells
    middle = " ".join(cell.rjust(width) for cell, width in zip(figures, WIDTHS, strict=True))
    return f"{job:<{JOB_WIDTH}} {middle}  {peers}".rstrip()


def _cells(row: Row) -> tuple[str, ...]:
    ours = row.ours
    return (
        row.job,
        _duration(ours.seconds) if ours else "",
        "" if row.ratio is None else times(row.ratio),
        "" if row.target is None or row.ratio is None else f"{row.target:g}×",
        {True: "yes", False: "NO", None: ""}[row.met],
        f"{ours.loss:.6g}" if ours and ours.loss is not None else "",
        _three_digits(ours.passes).removesuffix(".00") if ours and ours.passes is not None else "",
        f"{_three_digits(ours.extra_bytes / 1e6, 1)} MB" if ours and ours.extra_bytes is not None else "",
        ", ".join(_peer(peer, ours) for peer in sorted(row.peers, key=lambda peer: peer.seconds)),
    )


def _peer(peer: Measurement, ours: Measurement | None) -> str:
    text = f"{peer.name} {_duration(peer.seconds)}"
    if ours and ours.loss and peer.loss and abs(excess := peer.loss / ours.loss - 1) > SAME_LOSS:
        text += f" (loss {100 * excess:+.3g}%)" if excess < 9 else f" (loss {times(1 + excess)})"
    return text


def _details(figures: Iterable[str], note: str) -> str:
    return "; ".join(filter(None, [*figures, note]))


def _published_details(row: Row) -> str:
    return _details(
        (f"{check.label} {check.value:.4g}" for check in row.checks if check.is_published), row.note
    )


def _judged(check: Check) -> str:
    bound = f"≤ {check.at_most:.4g}" if check.at_least is None else f"≥ {check.at_least:.4g}"
    if check.met:
        return f"{check.label} {check.value:.4g} ({bound})"
    return f"{check.label} {check.value:.7g} (NOT {bound})"


def _duration(seconds: float) -> str:
    return f"{_three_digits(seconds)} s" if seconds >= 1 else f"{_three_digits(1e3 * seconds)} ms"


def _three_digits(value: float, max_decimals: int = 2) -> str:
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{min(decimals, max_decimals)}f}"
