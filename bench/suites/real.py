"""`Sparse(k)` on small real data, against OMP. Both get standardised columns."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Literal

import numpy as np

from bench import workloads
from bench.fits import measure_fit
from bench.peers import subset
from bench.results import Row, mean_row, no_higher_loss
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse

DATA_SETS = ("cookie", "crime", "diabetes64", "eyedata", "hitters", "n3finemapping", "riboflavin", "yeast")
SIZES = (5, 10)
LAYOUTS: dict[str, Literal["F", "C"]] = {workloads.COLUMN_MAJOR: "F", workloads.ROW_MAJOR: "C"}
TARGET = 1.5


def run(settings: Settings) -> Iterator[Row]:
    rows = []
    for name, k, (order, layout) in product(DATA_SETS, SIZES, LAYOUTS.items()):
        if not settings.wants(job := f"{name}, k = {k}, {order}"):
            continue
        given = workloads.standardised(workloads.real(settings.data_file(f"{name}.npz")))
        problem = replace(given, X=np.asarray(given.X, order=layout))
        ours = measure_fit("bestlin", BestLinearModel(Sparse(k)), problem, settings)
        peers = subset.omp(problem, k, settings)
        rows.append(Row(job, ours, peers, checks=no_higher_loss(ours, peers)))
        yield rows[-1]
    if len(rows) == len(DATA_SETS) * len(SIZES) * len(LAYOUTS):
        yield mean_row("geometric mean", rows, TARGET)
