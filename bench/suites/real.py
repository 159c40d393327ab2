"""`Sparse(k)` on small real data, against OMP. Both get standardised columns."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from bench import workloads
from bench.fits import measure_fit
from bench.peers import subset
from bench.results import Row, mean_row, no_higher_loss
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse

DATA_SETS = ("cookie", "crime", "diabetes64", "eyedata", "hitters", "n3finemapping", "riboflavin", "yeast")
SIZES = (5, 10)
TARGET = 1.5


def run(settings: Settings) -> Iterator[Row]:
    rows = []
    for name, k in product(DATA_SETS, SIZES):
        if not settings.wants(job := f"{name}, k = {k}"):
            continue
        given = workloads.standardised(workloads.real(settings.data_file(f"{name}.npz")))
        pair = []
        for layout in (np.asfortranarray, np.ascontiguousarray):
            problem = replace(given, X=layout(given.X))
            ours = measure_fit("bestlin", BestLinearModel(Sparse(k)), problem, settings)
            peers = subset.omp(problem, k, settings)
            pair.append(Row(job, ours, peers, checks=no_higher_loss(ours, peers)))
        rows += pair
        yield pair[0]
    if len(rows) == 2 * len(DATA_SETS) * len(SIZES):
        yield replace(
            mean_row("geometric mean", rows, TARGET), note="both orders; those above are column-major"
        )
