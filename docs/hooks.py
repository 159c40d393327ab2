"""What the site needs beyond mkdocs.yml: the pages in the repository's root, and tidier docstrings."""

from itertools import groupby
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
PLACES = {"README.md": "about.md", "CHANGELOG.md": "CHANGELOG.md", "NOTICE.md": "NOTICE.md"}


def on_files(files, config):
    for name, place in PLACES.items():
        text = (ROOT / name).read_text(encoding="utf-8")
        files.append(File.generated(config, place, content=text.replace("](docs/", "](")))


def on_page_markdown(markdown, **_):
    return markdown.replace("../README.md", PLACES["README.md"])


class Docstrings(griffe.Extension):
    def on_function(self, *, func, **_):
        _tidy_parameters(func)

    def on_class(self, *, cls, **_):
        kinds = {section.kind.value for section in cls.docstring.parsed} if cls.docstring else set()
        if "attributes" in kinds and "parameters" not in kinds:  # A result, whose constructor is private.
            cls.members.pop("__init__", None)
        _tidy_parameters(cls)


def _tidy_parameters(owner):
    """griffe splits an entry such as "X, y", and wrongly gives every name the first's type and default."""
    for section in owner.docstring.parsed if owner.docstring else ():
        if section.kind.value == "parameters":
            runs = groupby(section.value, lambda entry: entry.description or entry.name)
            section.value = [_joined(list(run), owner) for _, run in runs]


def _joined(entries, owner):
    first = entries[0]
    if len(entries) > 1 and first.annotation is owner.parameters[first.name].annotation:
        first.annotation = None
    first.name, first.value = ", ".join(entry.name for entry in entries), None  # The signature has defaults.
    return first
