"""The speed of logistic, Poisson and Cox fits. X is column-major, the order that the peers prefer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench import outcomes, workloads
from bench.measure import Measurement, measure
from bench.peers import glm
from bench.results import SAME_LOSS, Check, Row, mean_row, memory_within, no_higher_loss
from bench.settings import Settings
from bench.workloads import Problem
from bestlin import L1Penalty, Sparse, fit_path

COX_SHAPES = ((800, 4_000), (1_500, 500))
TARGETS = {"logistic": 8.0, "poisson": 5.0, "cox": 50.0, "path": 2.0, "unconstrained": 2.0}
MEMORY_TARGET = 0.15
POINTS, LEAST_SHARE = 100, 0.05  # Of the alpha at which every coefficient is zero.
GROWTH_ROWS, GROWTH_COLUMNS, GROWTH_TARGET = (20_000, 200_000), 200, 12


def run(settings: Settings) -> Iterator[Row]:
    logistic = []
    for name in ("wide", "correlated", "tall"):
        planted = partial(_planted, name=name, seed=settings.seed)
        if settings.wants(job := f"Sparse, logistic, {name}"):
            logistic.append(_sparse(job, "logistic", planted("logistic"), None, settings))
            yield logistic[-1]
        if name != "tall" and settings.wants(job := f"Sparse, poisson, {name}"):
            yield _sparse(job, "poisson", planted("poisson"), TARGETS["poisson"], settings)
        if name != "tall" and settings.wants(job := f"lasso path, logistic, {name}"):
            yield _path(job, planted("logistic"), settings)
        if name == "tall" and settings.wants(job := "unconstrained, logistic, tall"):
            yield _unconstrained(job, planted("logistic"), settings)
    if len(logistic) == 3:
        yield mean_row("Sparse, logistic, geometric mean", logistic, TARGETS["logistic"])
    for n, p in COX_SHAPES:
        if settings.wants(job := f"Sparse, cox, {n:,} × {p:,}"):
            yield _sparse(job, "cox", _gaussian("cox", n, p, settings.seed), TARGETS["cox"], settings)
    for loss in outcomes.SIGNAL_SD:
        if settings.wants(job := f"ten times the rows, {loss}"):
            model = outcomes.estimator(loss, Sparse(outcomes.PLANTED))
            few, many = (
                _fit(loss, model, _gaussian(loss, n, GROWTH_COLUMNS, settings.seed), settings)
                for n in GROWTH_ROWS
            )
            yield Row(
                job, many, checks=[Check("times the time", many.seconds / few.seconds, at_most=GROWTH_TARGET)]
            )


def _planted(loss: str, name: str, seed: int) -> Problem:
    return outcomes.plant(loss, workloads.dense(name, seed).X, seed)


def _gaussian(loss: str, n: int, p: int, seed: int) -> Problem:
    return outcomes.plant(loss, workloads.gaussian(np.random.default_rng(seed), n, p), seed)


def _fit(loss: str, model: Any, problem: Problem, settings: Settings) -> Measurement:
    ours, _ = measure("bestlin", partial(model.fit, problem.X, problem.y), settings.repeats)
    ours.loss, ours.passes = (
        outcomes.objective(loss, problem, model.coef_, model.intercept_),
        model.report_.passes,
    )
    return ours


def _sparse(job: str, loss: str, problem: Problem, target: float | None, settings: Settings) -> Row:
    ours = _fit(loss, outcomes.estimator(loss, Sparse(problem.k)), problem, settings)
    peers = glm.fixed_size(loss, problem, settings)
    checks = no_higher_loss(ours, peers)
    if job.endswith("wide"):
        checks += memory_within(ours, "X", problem.X.nbytes, MEMORY_TARGET)
    return Row(job, ours, peers, target, checks=checks)


def _unconstrained(job: str, problem: Problem, settings: Settings) -> Row:
    # The peers stop once they are this near the minimum too.
    ours = _fit("logistic", outcomes.estimator("logistic", None, tol=SAME_LOSS), problem, settings)
    assert ours.loss is not None
    peers = glm.unconstrained(problem, ours.loss, settings)
    return Row(job, ours, peers, TARGETS["unconstrained"], checks=no_higher_loss(ours, peers))


def _path(job: str, problem: Problem, settings: Settings) -> Row:
    top = np.abs(problem.X.T @ (problem.y - problem.y.mean())).max() / len(problem.y)
    alphas = top * np.geomspace(1, LEAST_SHARE, POINTS)
    penalties = [L1Penalty(alpha) for alpha in alphas]
    ours, path = measure(
        "bestlin",
        partial(fit_path, problem.X, problem.y, penalties, loss="logistic", tol=SAME_LOSS),
        settings.repeats,
    )
    reached = glm.path_objectives(problem, alphas, path.coefs, path.intercepts)
    ours.loss, ours.passes = float(reached.sum()), path.reports[0].passes
    peers = glm.lasso_path(problem, alphas, reached, settings)
    note = f"up to {np.count_nonzero(path.coefs[-1])} nonzeros; the loss is the path's sum"
    return Row(job, ours, peers, TARGETS["path"], checks=no_higher_loss(ours, peers), note=note)
