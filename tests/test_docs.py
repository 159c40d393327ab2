"""Every Python block of the README and the docs runs, in order, in one namespace a page.

A text block right after one is what it prints.
"""

import re
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot
from sybil import Sybil
from sybil.parsers.markdown import CodeBlockParser, PythonCodeBlockParser

import bestlin

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_page(page, capsys):
    printed = {}  # By the place where a block that shows it would begin.

    def compare(example):
        if example.start in printed:
            assert printed[example.start] == example.parsed, f"{page.name}, line {example.line}"

    document = Sybil([PythonCodeBlockParser(), CodeBlockParser("text", compare)]).parse(page)
    for example in document.examples():
        example.evaluate()
        if example.region.evaluator is not compare:
            printed[example.end + len("\n\n")] = capsys.readouterr().out
    assert len(printed) == len(re.findall(r"^ *```python\b", document.text, re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch, capsys):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    try:
        run_page(page, capsys)
    finally:
        pyplot.close("all")


def test_a_page_that_shows_another_output_fails(tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(1)\n```\n\n```text\n2\n```\n", encoding="utf-8")
    with pytest.raises(AssertionError, match="line 5"):
        run_page(page, capsys)


def test_every_public_name_is_listed():
    text = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`(?:bestlin\.)?(\w+)", text))
    assert {*bestlin.__all__, *bestlin.plot.__all__} <= named
