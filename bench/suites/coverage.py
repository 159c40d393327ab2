"""How often a kept term's 95% interval holds its true effect, among confounders that are easy to miss."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from bench import confounding, workloads
from bench.measure import Measurement, time_once
from bench.results import Check, Row
from bench.settings import Settings

RUNS, LEAST_COVERAGE, MOST_WIDTH = 200, 0.92, 1.3
DESIGNS = {
    "weak in y": ("y", False),
    "weak in both": ("both", False),
    "60 clusters": ("y", True),
    "crime": ("y", False),
}
REAL_ROWS = 600


def run(settings: Settings) -> Iterator[Row]:
    for (name, kind), loss in product(DESIGNS.items(), ("squared", "logistic", "poisson")):
        if not settings.wants(job := f"{loss}, {name}"):
            continue
        columns = None
        if name == "crime":
            columns = workloads.standardised(workloads.real(settings.data_file("crime.npz"))).X[:REAL_ROWS]
        design = confounding.Design(loss, *kind, columns)
        seconds, found = time_once(partial(confounding.coverage, design, RUNS, settings.seed))
        checks = [
            Check("coverage", found["ours"], at_least=LEAST_COVERAGE),
            Check("width / that with the true controls", found["width"], at_most=MOST_WIDTH),
        ]
        note = f"{RUNS} runs; with the true controls {found['true controls']:.2f}"
        note += f", and with those of Sparse(3) {found['plain']:.2f}"
        yield Row(job, Measurement("bestlin", seconds / RUNS), checks=checks, note=note)
