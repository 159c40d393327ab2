"""Two threads against one: they should help, or stay out of the way."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV

from bench import outcomes, workloads
from bench.fits import measure_fit
from bench.measure import Measurement, measure
from bench.results import Row, mean_row, no_higher_loss
from bench.settings import Settings
from bestlin import (
    BestLinearClassifier,
    BestLinearClassifierCV,
    BestLinearModel,
    BestLinearModelCV,
    L1Penalty,
    Sparse,
    fit_path,
)

ARITHMETIC_TARGET = 1.7
MEAN_TARGET, EACH_TARGET = 1.8, 1.6
# "No slower", less the noise between two timings of the same work.
NO_SLOWER = 0.95


def run(settings: Settings) -> Iterator[Row]:
    for job, name, model, target in [
        ("ols, tall", "tall", BestLinearModel(), ARITHMETIC_TARGET),
        ("sparse, wide", "wide", BestLinearModel(Sparse(50)), None),
    ]:
        if settings.wants(job):
            yield _two_against_one(job, model, workloads.dense(name, settings.seed), target, settings)
    yield from _correlated(settings)
    if settings.wants(job := "tiny, 100 × 20"):
        rng = np.random.default_rng(settings.seed)
        problem = workloads.plant(rng, workloads.gaussian(rng, 100, 20), 3)
        yield _two_against_one(job, BestLinearModel(Sparse(3)), problem, NO_SLOWER, settings)
    if settings.wants(job := "GridSearchCV(n_jobs=2)"):
        yield _grid_search(job, workloads.dense("correlated", settings.seed), settings)


def _correlated(settings: Settings) -> Iterator[Row]:
    """With the serial share that Amdahl's law infers, which takes the two cores to be independent."""
    numbers = workloads.dense("correlated", settings.seed)
    classes = outcomes.plant("logistic", numbers.X, settings.seed)

    def fit(model: BaseEstimator, problem: workloads.Problem) -> Callable[[int], object]:
        return lambda threads: clone(model).set_params(n_threads=threads).fit(problem.X, problem.y)

    jobs = {
        "sparse": fit(BestLinearModel(Sparse(numbers.k)), numbers),
        "default cv": fit(BestLinearModelCV(), numbers),
        "lasso path": lambda threads: fit_path(numbers.X, numbers.y, L1Penalty(), n_threads=threads),
        "logistic sparse": fit(BestLinearClassifier(Sparse(classes.k)), classes),
        "logistic cv": fit(BestLinearClassifierCV(), classes),
    }
    rows = []
    for name, call in jobs.items():
        if settings.wants(job := f"{name}, correlated"):
            one, two = (
                measure(label, partial(call, threads), settings.repeats)[0]
                for label, threads in [("one thread", 1), ("bestlin", 2)]
            )
            serial = np.clip(2 * two.seconds / one.seconds - 1, 0, 1)
            rows.append(Row(job, two, [one], EACH_TARGET, note=f"{serial:.0%} serial"))
            yield rows[-1]
    if len(rows) == len(jobs):
        yield mean_row("correlated, geometric mean", rows, MEAN_TARGET)


def _two_against_one(
    job: str, model: BaseEstimator, problem: workloads.Problem, target: float | None, settings: Settings
) -> Row:
    def fit(name: str, n_threads: int) -> Measurement:
        return measure_fit(name, clone(model).set_params(n_threads=n_threads), problem, settings)

    # In turns, since a machine's speed drifts by more than the difference that is sought.
    turns = [(fit("one thread", 1), fit("bestlin", 2)) for _ in range(3)]
    *peers, ours = (min(timings, key=lambda timing: timing.seconds) for timings in zip(*turns, strict=True))
    return Row(job, ours, peers, target, checks=no_higher_loss(ours, peers))


def _grid_search(job: str, problem: workloads.Problem, settings: Settings) -> Row:
    """Oversubscribed, the default thread count would lose to workers held to one thread each."""

    def search(name: str, n_threads: int | None) -> Measurement:
        model = BestLinearModel(Sparse(1), n_threads=n_threads)
        grid = GridSearchCV(model, {"constraint__k": [10, 25]}, cv=4, n_jobs=2, refit=False)
        grid.fit(problem.X, problem.y)  # Starting the workers is so slow that it would be the only timing.
        measurement, _ = measure(name, lambda: grid.fit(problem.X, problem.y), settings.repeats)
        measurement.extra_bytes = None  # The workers' memory is not seen from here.
        return measurement

    peers = [search("n_threads=1", 1)]
    return Row(job, search("bestlin", None), peers, NO_SLOWER)
