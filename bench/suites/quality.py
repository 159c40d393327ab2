"""The loss of `Sparse` on real data, against the least that OMP, abess and L0Learn were recorded at."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

import numpy as np

from bench import accuracy, workloads
from bench.measure import Measurement, time_once
from bench.results import SAME_LOSS, Check, Row
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse

SEARCHES = ("fast", "auto", "deep")
MEAN_TARGET = 0.915
MAX_LOST_CASES = 0
SWAP_TOLERANCE = 1e-6
EXACT_SIZES = range(1, 9)


@dataclass
class Case:
    """One data set and size. By search: the time, and the loss over the best peer's."""

    k: int
    seconds: dict[str, float]
    ratios: dict[str, float]
    swap_optimal: bool


def run(settings: Settings) -> Iterator[Row]:
    recorded = _best_peer_losses(settings)
    cases: list[Case] = []
    for name in filter(settings.wants, recorded):
        problem = workloads.real(settings.data_file(f"{name}.npz"))
        found = [_solve(problem, k, loss, settings) for k, loss in recorded[name].items()]
        cases += found
        by_size = ", ".join(f"{case.ratios['auto']:.3f} at k = {case.k}" for case in found)
        yield Row(name, _total_time(found, "auto"), note=f"loss / best peer's: {by_size}")
    if cases:
        yield from _summaries(cases, complete=len(cases) == sum(map(len, recorded.values())))
    if settings.wants(job := "hitters, exact subsets, deep"):
        yield _exact_subsets(job, settings)


def _best_peer_losses(settings: Settings) -> dict[str, dict[int, float]]:
    losses: dict[str, dict[int, float]] = {}
    for line in csv.DictReader(settings.data_file("peer_rss.csv").read_text().splitlines()):
        rss = min(float(line[peer]) for peer in ("omp", "abess", "l0learn"))
        losses.setdefault(line["dataset"], {})[int(line["k"])] = rss / 2
    return losses


def _fit(problem: workloads.Problem, k: int, search: str, seed: int) -> tuple[float, BestLinearModel]:
    model = BestLinearModel(Sparse(k), search=search, random_state=seed)
    seconds, _ = time_once(lambda: model.fit(problem.X, problem.y))
    if np.count_nonzero(model.coef_) > k:
        raise RuntimeError(f"Sparse({k}) with search={search!r} chose more than {k} columns")
    return seconds, model


def _solve(problem: workloads.Problem, k: int, peer_loss: float, settings: Settings) -> Case:
    seconds, models = {}, {}
    for search in SEARCHES:
        seconds[search], models[search] = _fit(problem, k, search, settings.seed)
    ratios = {
        search: accuracy.loss(problem, model.coef_, model.intercept_) / peer_loss
        for search, model in models.items()
    }
    gain = accuracy.best_exchange_gain(problem, np.flatnonzero(models["auto"].coef_))
    return Case(k, seconds, ratios, gain <= SWAP_TOLERANCE)


def _total_time(cases: list[Case], search: str) -> Measurement:
    return Measurement("bestlin", sum(case.seconds[search] for case in cases))


def _summaries(cases: list[Case], complete: bool) -> Iterator[Row]:
    for search in SEARCHES:
        mean = geometric_mean(case.ratios[search] for case in cases)
        lost = sum(case.ratios[search] > 1 + SAME_LOSS for case in cases)
        row = Row(f"{len(cases)} cases, {search}", _total_time(cases, search))
        if search == "auto" and complete:
            row.checks.append(Check("loss / best peer's", mean, at_most=MEAN_TARGET))
            row.checks.append(Check("cases lost", lost, at_most=MAX_LOST_CASES))
        else:
            row.note = f"loss / best peer's {mean:.4f}; cases lost {lost}"
        if search == "auto":
            improvable = sum(not case.swap_optimal for case in cases)
            row.checks.append(Check("cases not swap-optimal", improvable, at_most=0))
        if search == "deep":
            worse = sum(case.ratios["deep"] > case.ratios["auto"] * (1 + 1e-9) for case in cases)
            row.checks.append(Check("cases worse than auto", worse, at_most=0))
        yield row


def _exact_subsets(job: str, settings: Settings) -> Row:
    problem = workloads.real(settings.data_file("hitters.npz"))
    total_seconds, found = 0.0, 0
    for k in EXACT_SIZES:
        seconds, model = _fit(problem, k, "deep", settings.seed)
        total_seconds += seconds
        found += np.array_equal(np.flatnonzero(model.coef_), accuracy.exact_subset(problem, k))
    checks = [Check("subsets found", found, at_least=len(EXACT_SIZES))]
    return Row(job, Measurement("bestlin", total_seconds), checks=checks)
