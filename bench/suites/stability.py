"""`stability` on the correlated workload, against OMP on as many halves of the rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import OrthogonalMatchingPursuit

from bench import workloads
from bench.measure import measure
from bench.results import Row, mean_row
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse, stability

RESAMPLES = 100
TARGET = 12.0


def run(settings: Settings) -> Iterator[Row]:
    rows = []
    for order in filter(settings.wants, workloads.ORDERS):
        problem = workloads.dense("correlated", settings.seed, order)
        call = partial(
            stability, BestLinearModel(Sparse(problem.k)), problem.X, problem.y, n_resamples=RESAMPLES
        )
        ours, found = measure("bestlin", call, settings.repeats)
        note = f"planted columns' mean frequency {found.frequencies[problem.support].mean():.2f}"
        peers = []
        if settings.peers:
            omp, frequencies = measure("OMP", partial(_omp_on_halves, problem), 1)
            peers, note = [omp], f"{note}; OMP's {frequencies[problem.support].mean():.2f}"
        rows.append(Row(order, ours, peers, note=note))
        yield rows[-1]
    if len(rows) == len(workloads.ORDERS):
        yield mean_row("geometric mean", rows, TARGET)


def _omp_on_halves(problem: workloads.Problem) -> np.ndarray:
    rng, n = np.random.default_rng(0), len(problem.y)
    model = OrthogonalMatchingPursuit(n_nonzero_coefs=problem.k, precompute=False)
    halves = (np.sort(rng.choice(n, n // 2, replace=False)) for _ in range(RESAMPLES))
    return np.mean([model.fit(problem.X[half], problem.y[half]).coef_ != 0 for half in halves], axis=0)
