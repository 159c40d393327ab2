"""Run bestlin beside its installed peers and print a table of speed, memory and quality."""

import argparse
import os
import shutil
import sys
import time
import traceback
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from bench import machine, publish, suites, table
from bench.isolation import in_fresh_process
from bench.results import FAILED, SKIPPED, Row, failure
from bench.settings import Settings

ROOT = Path(__file__).resolve().parents[1]
EPILOG = f"""suites: {", ".join(suites.NAMES)}

A filter keeps the jobs whose names hold each of its comma-separated parts:
  python -m bench sparse:wide,fast l1:heavy --no-peers

The exit status is 1 if a suite raised an error. A missed target is reported, and is no error."""


def main() -> int:
    arguments = _parse_arguments()
    settings = Settings(
        filters=("",),
        seed=arguments.seed,
        repeats=arguments.repeats,
        peers=not arguments.no_peers,
        l0learn_python=arguments.l0learn_python,
        data_dir=arguments.data_dir,
        build_dir=arguments.build_dir,
        exact_python=arguments.exact_python,
    )
    description = machine.describe(settings)
    if arguments.resume:
        description["method"] += "; the run was resumed"
    print("\n".join(f"{name}: {value}" for name, value in description.items()))

    requested = _filters_by_suite(arguments.suites)
    rows = publish.load(arguments.out) if arguments.resume else []
    unfinished = {row.suite for row in rows if row.job in (FAILED, SKIPPED)} & requested.keys()
    rows = [row for row in rows if row.suite not in unfinished]
    start = time.perf_counter()
    for suite, filters in requested.items():
        if all(row.suite != suite for row in rows):
            rows += _run_suite(suite, replace(settings, filters=tuple(filters)))
            rows.sort(key=lambda row: suites.NAMES.index(row.suite))
        if arguments.out:  # After each suite, so that an interrupted run keeps what it has measured.
            publish.save(rows, description, arguments.out)

    print(f"\n{table.LEGEND}\nTook {time.perf_counter() - start:.0f} s. {table.verdict(rows)}")
    if arguments.out:
        print(f"The results are in {arguments.out}")
    if failed := [row.suite for row in rows if row.job == FAILED]:
        print(f"Suites that raised an error: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


def _run_suite(suite: str, settings: Settings) -> list[Row]:
    print(table.text_heading(suite), flush=True)
    start = time.perf_counter()
    try:
        return in_fresh_process(suites.run, suite, settings)
    except Exception as error:  # Its process died, which should not cost the other suites' results.
        traceback.print_exc()
        return [failure(suite, error)]
    finally:
        print(f"({suite} took {time.perf_counter() - start:.0f} s)", flush=True)


def _filters_by_suite(requests: list[str]) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = {}
    for request in requests or suites.NAMES:
        suite, _, text = request.partition(":")
        filters.setdefault(suite, []).append(text)
    return filters


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench", description=__doc__, epilog=EPILOG, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE[:FILTER]", help="what to run (default: every suite)")
    add("--seed", type=int, default=0, metavar="S", help="seed of the data and the splits (default: 0)")
    add("--no-peers", action="store_true", help="run no other library")
    add("--repeats", type=int, default=5, metavar="R", help="most timings of each call (default: 5)")
    add("--out", type=Path, metavar="DIR", help="write results.json, results.md and results.png here")
    add("--resume", action="store_true", help="keep the suites that are complete in --out, and run the rest")
    add("--l0learn-python", metavar="PATH", help="an interpreter that has L0Learn, if this one has not")
    add("--exact-python", metavar="PATH", help="an interpreter that has OKRidge and El0ps")
    add("--data-dir", type=Path, default=ROOT.parent / "shared" / "data", metavar="DIR", help="real data")
    add("--build-dir", type=Path, default=ROOT / "build", metavar="DIR", help="CMake's build folder")
    arguments = parser.parse_intermixed_args()

    for suite in _filters_by_suite(arguments.suites):
        if suite not in suites.NAMES:
            parser.error(f"there is no suite {suite!r}; choose from {', '.join(suites.NAMES)}")
    if arguments.repeats < 1 or arguments.seed < 0:
        parser.error("--repeats must be at least 1, and --seed at least 0")
    if arguments.l0learn_python:
        if (found := shutil.which(arguments.l0learn_python)) is None:
            parser.error(f"--l0learn-python: there is no program {arguments.l0learn_python}")
        # Resolving the link would leave its virtual environment.
        arguments.l0learn_python = os.path.abspath(found)
    elif find_spec("l0learn"):
        arguments.l0learn_python = sys.executable
    if arguments.exact_python and shutil.which(arguments.exact_python) is None:
        parser.error(f"--exact-python: there is no program {arguments.exact_python}")
    if arguments.resume and not (arguments.out and (arguments.out / "results.json").exists()):
        parser.error("--resume needs --out, with the results.json of the run to finish")
    if arguments.out:
        # Better to learn of either problem now than after the run.
        if find_spec("matplotlib") is None:
            parser.error("--out needs matplotlib; install bench/requirements.txt")
        arguments.out.mkdir(parents=True, exist_ok=True)
    return arguments


if __name__ == "__main__":
    sys.exit(main())
