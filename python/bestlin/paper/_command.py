"""The options that the two commands share."""

import argparse
import io
import sys
from importlib.util import find_spec
from pathlib import Path


def command_parser(module: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: %(default)s)")
    return parser


def prepare(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Stop now, not after the experiments, if their results cannot be saved."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # On Windows, a pipe's encoding has no Greek.
    if options.seed < 0:
        parser.error(f"--seed must be at least 0, got {options.seed}.")
    if find_spec("matplotlib") is None:
        parser.error("the plots need matplotlib: pip install matplotlib")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"--out must be a folder that exists or can be created: {error}")
