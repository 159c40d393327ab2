"""How the time and memory of `Sparse` grow with rows, columns and k."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from bench import workloads
from bench.fits import measure_fit
from bench.measure import Measurement
from bench.peers import subset
from bench.results import Check, Row, no_higher_loss
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse

# Rows, columns and k, before and after. The smallest X takes 128 MB, to be out of cache.
TENFOLD = {
    "rows × 10": ((2_000, 8_000, 20), (20_000, 8_000, 20)),
    "columns × 10": ((2_000, 8_000, 20), (2_000, 80_000, 20)),
    "p = 1,000,000": ((500, 100_000, 10), (500, 1_000_000, 10)),
}
GROWTH_TARGET = 12.0
# Below this, resident memory shows malloc's habits more than the solver's needs.
MEMORY_FLOOR = 2 << 20
# Rows and planted columns, and then k, with 20,000 columns. Most of the k are fitted to noise.
LARGE_K = {"k = 150": (2_000, 50, 150), "k = 500": (2_000, 50, 500), "k = 250 from 500 rows": (500, 25, 250)}


def run(settings: Settings) -> Iterator[Row]:
    for order in workloads.ORDERS:
        for name, (small, large) in TENFOLD.items():
            if settings.wants(job := f"{name}, {order}"):
                before, after = _fit(small, order, settings), _fit(large, order, settings)
                note = f"{large[0]:,} × {large[1]:,} against {small[0]:,} × {small[1]:,}"
                yield Row(job, after, checks=_growth(before, after), note=note)

    for name, (n, planted, k) in LARGE_K.items():
        searches = [search for search in ("auto", "fast") if settings.wants(f"{name}, {search}")]
        if not searches:
            continue
        rng = np.random.default_rng(settings.seed)
        problem = workloads.plant(rng, workloads.gaussian(rng, n, 20_000), planted)
        peers = subset.omp(problem, k, settings)
        for search in searches:
            ours = measure_fit("bestlin", BestLinearModel(Sparse(k), search=search), problem, settings)
            yield Row(f"{name}, {search}", ours, peers, checks=no_higher_loss(ours, peers))


@cache
def _fit(shape: tuple[int, int, int], order: str, settings: Settings) -> Measurement:
    n, p, k = shape
    rng = np.random.default_rng(settings.seed)
    problem = workloads.plant(rng, workloads.gaussian(rng, n, p, order), k)
    return measure_fit("bestlin", BestLinearModel(Sparse(k)), problem, settings)


def _growth(before: Measurement, after: Measurement) -> list[Check]:
    checks = [Check("growth in time", after.seconds / before.seconds, at_most=GROWTH_TARGET)]
    if before.extra_bytes is not None and after.extra_bytes is not None:
        growth = after.extra_bytes / max(before.extra_bytes, MEMORY_FLOOR)
        checks.append(Check("growth in memory", growth, at_most=GROWTH_TARGET))
    return checks
