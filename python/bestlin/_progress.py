"""Progress bars for long work."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from bestlin import _core


def progress_bar(*items: Any, disable: bool = False, **settings: Any) -> Any:
    # Importing tqdm.auto warns in a notebook that has no widgets.
    return import_module("tqdm" if disable else "tqdm.auto").tqdm(*items, disable=disable, **settings)


def clock(title: str, verbose: bool) -> Any:
    """For work that has no steps to count."""
    return progress_bar(bar_format=title + ": {elapsed}", miniters=0, disable=not verbose)


@contextmanager
def with_progress(options: _core.Options, verbose: Any, title: str) -> Iterator[_core.Options]:
    """The options, with a progress bar that counts passes over X if `verbose`."""
    if not verbose:
        yield options
        return
    with progress_bar(desc=title, unit=" passes", miniters=0) as bar:
        shown = _core.Options(options)
        # Each fit counts its own passes from 1, and 0 only keeps the clock going.
        shown.progress = lambda passes: bar.update(min(passes, 1))
        shown.on_bound = lambda loss, bound: bar.set_postfix_str(f"gap {1 - bound / loss if loss else 0:.2%}")
        yield shown
