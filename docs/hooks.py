"""For MkDocs: the site also holds two pages from the repository's root, and their links must follow them."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
PLACES = {"README.md": "index.md", "NOTICE.md": "NOTICE.md"}


def on_files(files, config):
    for name, place in PLACES.items():
        text = (ROOT / name).read_text(encoding="utf-8")
        files.append(File.generated(config, place, content=text.replace("](docs/", "](")))


def on_page_markdown(markdown, **_):
    return markdown.replace("../README.md", PLACES["README.md"])
