"""Two threads against one: they should help, or stay out of the way."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV

from bench import workloads
from bench.fits import measure_fit
from bench.measure import Measurement, measure
from bench.results import Row, no_higher_loss
from bench.settings import Settings
from bestlin import BestLinearModel, BestLinearModelCV, Sparse

ARITHMETIC_TARGET = 1.7
# "No slower", less the noise between two timings of the same work.
NO_SLOWER = 0.95


def run(settings: Settings) -> Iterator[Row]:
    # Only the Gram matrix of least squares is bound by arithmetic alone, so only it has a target.
    jobs = [
        ("ols, tall", "tall", BestLinearModel(), ARITHMETIC_TARGET),
        ("sparse, wide", "wide", BestLinearModel(Sparse(50)), None),
        ("default cv, correlated", "correlated", BestLinearModelCV(), None),
    ]
    for job, name, model, target in jobs:
        if settings.wants(job):
            yield _two_against_one(job, model, workloads.dense(name, settings.seed), target, settings)
    if settings.wants(job := "tiny, 100 × 20"):
        rng = np.random.default_rng(settings.seed)
        problem = workloads.plant(rng, workloads.gaussian(rng, 100, 20), 3)
        yield _two_against_one(job, BestLinearModel(Sparse(3)), problem, NO_SLOWER, settings)
    if settings.wants(job := "GridSearchCV(n_jobs=2)"):
        yield _grid_search(job, workloads.dense("correlated", settings.seed), settings)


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
