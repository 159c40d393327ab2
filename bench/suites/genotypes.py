"""`Sparse(k)` on linked int8 genotypes, against OMP on the same values in float64."""

from collections.abc import Iterator
from itertools import product

from bench import workloads
from bench.fits import measure_fit
from bench.peers import subset
from bench.results import Row, mean_row, memory_within, no_higher_loss
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse

SIZES = (10, 30)
TARGET = 8.0
MEMORY_TARGET = 0.75  # A copy would be 1.


def run(settings: Settings) -> Iterator[Row]:
    rows = []
    for k, order in product(SIZES, workloads.ORDERS):
        if settings.wants(job := f"k = {k}, {order}"):
            problem = workloads.dense("linked", settings.seed, order)
            ours = measure_fit("bestlin", BestLinearModel(Sparse(k)), problem, settings)
            peers = subset.omp(workloads.standardised(problem), k, settings)
            checks = no_higher_loss(ours, peers) + memory_within(ours, "X", problem.X.nbytes, MEMORY_TARGET)
            rows.append(Row(job, ours, peers, checks=checks))
            yield rows[-1]
    if len(rows) == len(SIZES) * len(workloads.ORDERS):
        yield mean_row("geometric mean", rows, TARGET)
