"""The files of a run: results.json holds everything, and results.md and results.png are drawn from it."""

import json
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench import chart, table
from bench.measure import Measurement
from bench.results import Check, Row


def save(rows: list[Row], machine: dict[str, str], folder: Path) -> None:
    results = json.dumps({"machine": machine, "rows": list(map(asdict, rows))}, indent=1, default=float)
    (folder / "results.json").write_text(results + "\n", encoding="utf-8")
    try:
        (folder / "results.md").write_text(table.markdown(rows, machine), encoding="utf-8")
        chart.draw(rows, machine["processor"], folder / "results.png")
    except Exception:  # The run must go on. Afterwards, --resume draws them again.
        traceback.print_exc()


def load(folder: Path) -> list[Row]:
    return list(map(_row, json.loads((folder / "results.json").read_text(encoding="utf-8"))["rows"]))


def _row(record: dict[str, Any]) -> Row:
    parts = {
        "ours": record["ours"] and Measurement(**record["ours"]),
        "peers": [Measurement(**peer) for peer in record["peers"]],
        "checks": [Check(**check) for check in record["checks"]],
    }
    return Row(**record | parts)
