"""Lasso paths, their cross-validation and lassos on text, with every tool at its default tolerance."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn.linear_model import LogisticRegression, lasso_path
from sklearn.metrics import log_loss

from bench import outcomes, workloads
from bench.isolation import in_fresh_process
from bench.measure import Measurement, measure
from bench.peers import glm
from bench.results import Row, mean_row, no_higher_loss, on_this_processor
from bench.settings import Settings
from bench.workloads import Problem
from bestlin import BestLinearClassifier, BestLinearModelCV, L1Penalty, fit_path

POINTS, FOLDS = 100, 5
# Each job's data, and the targets for its geometric mean and for each of them.
JOBS = {
    "lasso path": (("wide", "correlated", "tall", "n3finemapping", "riboflavin"), 3.0, 1.3),
    "logistic path": (("correlated", "n3finemapping", "prostate", "spam"), 2.5, 1.3),
    "lasso cv": (("correlated", "n3finemapping", "riboflavin"), 5.0, 2.5),
}
TEXT_C = 0.8


def run(settings: Settings) -> Iterator[Row]:
    for job, (names, mean_target, each_target) in JOBS.items():
        rows = []
        for name in names:
            if settings.wants(f"{job}, {name}"):
                ours, peers = (_cross_validate if job == "lasso cv" else _path)(job, name, settings)
                checks = [] if ours.loss is None else no_higher_loss(ours, peers)
                rows.append(Row(f"{job}, {name}", ours, peers, on_this_processor(each_target), checks=checks))
                yield rows[-1]
        if len(rows) == len(names):
            yield mean_row(f"{job}, geometric mean", rows, mean_target)
    if settings.wants(job := "logistic lasso, text"):
        yield _text(job, settings)


def _problem(job: str, name: str, settings: Settings) -> Problem:
    """On the unit scale and in the column-major order that the peers prefer."""
    is_real = name not in workloads.SHAPES
    given = (
        workloads.real(settings.data_file(f"{name}.npz")) if is_real else workloads.dense(name, settings.seed)
    )
    X, y = np.asfortranarray(workloads.standardised(given).X), given.y
    if job != "logistic path":
        return replace(given, X=X, y=(y - y.mean()) / y.std())
    if not is_real:
        return outcomes.plant("logistic", X, settings.seed)
    return replace(given, X=X, y=(y == y.max() if len(np.unique(y)) == 2 else y > np.median(y)).astype(float))


def _alphas(job: str, problem: Problem) -> np.ndarray:
    n, p = problem.X.shape
    top = np.abs((problem.y - problem.y.mean()) @ problem.X).max() / n
    return top * np.geomspace(1, 1e-3 if n > p and job == "lasso path" else 1e-2, POINTS)


def _objective(job: str, problem: Problem, coefs: np.ndarray, intercepts: np.ndarray) -> float:
    """Summed over the path."""
    alphas = _alphas(job, problem)
    if job == "logistic path":
        return float(glm.path_objectives(problem, alphas, coefs, intercepts).sum())
    errors = problem.y[:, None] - problem.X @ coefs.T - intercepts
    return float(np.sum(errors**2) / 2 + len(problem.y) * alphas @ np.abs(coefs).sum(axis=1))


def _path(job: str, name: str, settings: Settings) -> tuple[Measurement, list[Measurement]]:
    problem = _problem(job, name, settings)
    alphas, loss = _alphas(job, problem), "squared" if job == "lasso path" else "logistic"
    call = partial(fit_path, problem.X, problem.y, [L1Penalty(alpha) for alpha in alphas], loss=loss)
    ours, path = measure("bestlin", call, settings.repeats)
    ours.loss, ours.passes = _objective(job, problem, path.coefs, path.intercepts), path.reports[0].passes
    peers = _adelie(job, name, settings)
    if loss == "squared" and settings.peers:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # At its default it may not converge.
            call = partial(lasso_path, problem.X, problem.y, alphas=alphas)
            peer, (_, coefs, _) = measure("scikit-learn", call, settings.repeats)
        peers.append(replace(peer, loss=_objective(job, problem, coefs.T, np.zeros(POINTS))))
    return ours, peers


def _cross_validate(job: str, name: str, settings: Settings) -> tuple[Measurement, list[Measurement]]:
    problem = _problem(job, name, settings)
    call = partial(BestLinearModelCV(L1Penalty(), cv=FOLDS).fit, problem.X, problem.y)
    return measure("bestlin", call, settings.repeats)[0], _adelie(job, name, settings)


def _adelie(job: str, name: str, settings: Settings) -> list[Measurement]:
    return [in_fresh_process(_measure_adelie, job, name, settings)] if settings.has_peer("adelie") else []


def _measure_adelie(job: str, name: str, settings: Settings) -> Measurement:
    problem, threads = _problem(job, name, settings), cpu_count()
    adelie = import_module("adelie")
    family = adelie.glm.binomial if job == "logistic path" else adelie.glm.gaussian

    def solve(method: Callable[..., Any], **options: Any) -> Any:
        X = adelie.matrix.dense(problem.X, n_threads=threads)
        return method(X, family(problem.y), n_threads=threads, progress_bar=False, **options)

    if job == "lasso cv":
        call = partial(solve, adelie.cv_grpnet, n_folds=FOLDS, seed=settings.seed)
        return measure("adelie", call, settings.repeats)[0]
    call = partial(solve, adelie.grpnet, lmda_path=_alphas(job, problem), early_exit=False)
    peer, state = measure("adelie", call, settings.repeats)
    return replace(peer, loss=_objective(job, problem, state.betas.toarray(), state.intercepts))


def _text(job: str, settings: Settings) -> Row:
    problem = workloads.word_counts(np.random.default_rng(settings.seed))

    def fit(name: str, model: Any) -> Measurement:
        found, _ = measure(name, partial(model.fit, problem.X, problem.y), settings.repeats)
        loss = log_loss(problem.y, model.predict_proba(problem.X), normalize=False)
        return replace(found, loss=loss + np.abs(model.coef_).sum() / TEXT_C)

    ours = fit("bestlin", BestLinearClassifier(L1Penalty(1 / (TEXT_C * len(problem.y)))))
    liblinear = LogisticRegression(C=TEXT_C, l1_ratio=1, solver="liblinear", random_state=settings.seed)
    peers = [fit("liblinear", liblinear)] if settings.peers else []
    return Row(job, ours, peers, 1.0, checks=no_higher_loss(ours, peers))
