"""One module for each suite. Its `run(settings)` yields rows of the table as they are measured."""

import traceback
from importlib import import_module

from joblib.externals.loky import get_reusable_executor

from bench import table
from bench.results import SKIPPED, Row, failure
from bench.settings import Settings, Unavailable

# Those that set bestlin against itself come last, so that a run cut short still fills the chart.
NAMES = (
    "sparse",
    "real",
    "quality",
    "exact",
    "cv",
    "prediction",
    "average",
    "genotypes",
    "plink",
    "stability",
    "posterior",
    "genetics",
    "effects",
    "coverage",
    "defaults",
    "l1",
    "path",
    "losses",
    "loss_quality",
    "insurance",
    "ols",
    "structured",
    "conditions",
    "storage",
    "tables",
    "kernels",
    "growth",
    "pgd",
    "float32",
    "threads",
    "dask",
)


def run(suite: str, settings: Settings) -> list[Row]:
    """Print each row as it comes, and return them all."""
    rows = []

    def record(row: Row) -> None:
        row.suite = suite
        rows.append(row)
        print(table.text_row(row), flush=True)

    try:
        for row in import_module(f"bench.suites.{suite}").run(settings):
            record(row)
        if not rows:
            raise Unavailable(f"no job's name matches {' or '.join(settings.filters)}")
    except Unavailable as reason:
        record(Row(SKIPPED, note=str(reason)))
    except Exception as error:  # The rows so far are sound.
        traceback.print_exc()
        record(failure(suite, error))
    finally:
        get_reusable_executor().shutdown()  # The process would wait for joblib's idle workers.
    return rows
