"""`Sparse(k)` on linked int8 genotypes, against OMP on the same values in float64."""

from collections.abc import Iterator
from itertools import product

import numpy as np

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
            rows.append(_compare(job, workloads.dense("linked", settings.seed, order), k, settings))
            yield rows[-1]
    if len(rows) == len(SIZES) * len(workloads.ORDERS):
        yield mean_row("geometric mean", rows, TARGET)
    rows = []
    for k in SIZES:
        if settings.wants(job := f"real linkage, k = {k}"):
            locus = workloads.real(settings.data_file("n3finemapping.npz")).X
            rows.append(
                _compare(job, workloads.tiled(np.random.default_rng(settings.seed), locus), k, settings)
            )
            yield rows[-1]
    if len(rows) == len(SIZES):
        yield mean_row("real linkage, geometric mean", rows, TARGET)


def _compare(job: str, problem: workloads.Problem, k: int, settings: Settings) -> Row:
    ours = measure_fit("bestlin", BestLinearModel(Sparse(k)), problem, settings)
    peers = subset.omp(workloads.standardised(problem), k, settings)
    checks = no_higher_loss(ours, peers) + memory_within(ours, "X", problem.X.nbytes, MEMORY_TARGET)
    return Row(job, ours, peers, checks=checks)
