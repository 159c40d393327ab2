"""Every Python block of the README and the docs runs, in order, in one namespace a page.

A text block right after one is what it prints.
"""

import re
import textwrap
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import bestlin

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^( *)```python\b[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r"\n\n```text\n(.*?)```", re.DOTALL)
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


def blocks_of(text):
    """Each is padded with blank lines, so that a traceback gives the page's own line numbers."""
    return ["\n" * text.count("\n", 0, m.start(2)) + textwrap.dedent(m[2]) for m in BLOCK.finditer(text)]


def outputs_of(text):
    """What the page shows for each block, or None."""
    return [(shown := OUTPUT.match(text, m.end())) and shown[1] for m in BLOCK.finditer(text)]


def test_outputs_are_the_text_blocks_right_after_code():
    page = "```python\na\n```\n\n```text\nb\n```\n\n```python\nc\n```\n\nWords.\n\n```text\nd\n```\n"
    assert outputs_of(page) == ["b\n", None]


def test_every_public_name_is_listed():
    text = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`(?:bestlin\.)?(\w+)", text))
    assert {*bestlin.__all__, *bestlin.plot.__all__} <= named


def test_blocks_are_found_with_their_line_numbers():
    page = "```python\na = 1\n```\n```text\nb\n```\n- item\n  ```python\n  c = 2\n  ```\n"
    assert blocks_of(page) == ["\na = 1\n", "\n" * 8 + "c = 2\n"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch, capsys):
    text = page.read_text(encoding="utf-8")
    blocks = blocks_of(text)
    assert len(blocks) == len(re.findall(r"^ *```python\b", text, re.MULTILINE))
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    try:
        for block, shown in zip(blocks, outputs_of(text), strict=True):
            exec(compile(block, str(page), "exec"), namespace)
            printed = capsys.readouterr().out
            assert shown is None or printed == shown
    finally:
        pyplot.close("all")
