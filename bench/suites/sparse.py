"""`Sparse(k)` against OMP, abess and L0Learn."""

from collections.abc import Iterator
from itertools import product

from bench import workloads
from bench.fits import measure_fit
from bench.measure import Measurement
from bench.peers import subset
from bench.results import Check, Row, mean_row, memory_within, no_higher_loss
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse

MEAN_TARGETS = {"auto": 12.0, "fast": 18.0}
PAPER_TARGET = 2.0
OMP_TARGET = 3.0
MEMORY_TARGET = 0.2


def run(settings: Settings) -> Iterator[Row]:
    large: dict[str, list[Row]] = {search: [] for search in MEAN_TARGETS}
    l0learn: dict[str, list[Measurement]] = {}  # One timing serves both orders.
    for name, order in product(["paper", *workloads.SHAPES], workloads.ORDERS):
        searches = [search for search in MEAN_TARGETS if settings.wants(f"{name}, {order}, {search}")]
        if not searches:
            continue
        problem = workloads.dense(name, settings.seed, order)
        if name not in l0learn:
            l0learn[name] = subset.l0learn(problem, settings)
        peers = subset.fixed_size(problem, settings) + l0learn[name]
        for search in searches:
            model = BestLinearModel(Sparse(problem.k), search=search)
            ours = measure_fit("bestlin", model, problem, settings)
            row = Row(f"{name}, {order}, {search}", ours, peers, checks=no_higher_loss(ours, peers))
            if name != "paper":
                large[search].append(row)
            if search == "auto" and name == "paper":
                row.target = PAPER_TARGET
            elif search == "auto":
                row.checks += _against_omp(ours, peers)
                row.checks += memory_within(ours, "X", problem.X.nbytes, MEMORY_TARGET)
            yield row

    for search, rows in large.items():
        if len(rows) == len(workloads.SHAPES) * len(workloads.ORDERS):
            yield mean_row(f"geometric mean, {search}", rows, MEAN_TARGETS[search])


def _against_omp(ours: Measurement, peers: list[Measurement]) -> list[Check]:
    omp = [peer for peer in peers if peer.name == "OMP"]
    return [Check("speed / OMP's", peer.seconds / ours.seconds, at_least=OMP_TARGET) for peer in omp]
