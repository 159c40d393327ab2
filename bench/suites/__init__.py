"""One module for each suite. Its `run(settings)` yields rows of the table as they are measured."""

from importlib import import_module

from joblib.externals.loky import get_reusable_executor

from bench import table
from bench.results import Row
from bench.settings import Settings, Unavailable

NAMES = (
    "sparse",
    "real",
    "genotypes",
    "plink",
    "cv",
    "stability",
    "posterior",
    "l1",
    "path",
    "losses",
    "ols",
    "pgd",
    "kernels",
    "float32",
    "threads",
    "growth",
    "quality",
    "exact",
    "loss_quality",
    "prediction",
    "structured",
    "conditions",
    "tables",
    "storage",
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
        record(Row("skipped", note=str(reason)))
    finally:
        get_reusable_executor().shutdown()  # The process would wait for joblib's idle workers.
    return rows
