"""Peers for the other losses: abess, fastsparsegams, adelie and scikit-learn."""

import sys
import warnings
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn.linear_model import LogisticRegression

from bench import outcomes
from bench.isolation import in_fresh_process
from bench.measure import Measurement, measure
from bench.results import SAME_LOSS
from bench.settings import Settings
from bench.workloads import Problem

_ABESS = {"logistic": "LogisticRegression", "poisson": "PoissonRegression", "cox": "CoxPHSurvivalAnalysis"}


def fixed_size(loss: str, problem: Problem, settings: Settings) -> list[Measurement]:
    searches = [("abess", partial(_abess, loss))] + [("fastsparsegams", _fastsparsegams)] * (
        loss == "logistic"
    )
    found = []
    for name, search in searches:
        if settings.has_peer(name):
            import_module(name)  # A slow call is timed once, and must not pay for this.
            measurement, chosen = measure(name, partial(search, problem), settings.repeats)
            found.append(replace(measurement, loss=outcomes.refitted_objective(loss, problem, chosen)))
    return found


def unconstrained(problem: Problem, least: float, settings: Settings) -> list[Measurement]:
    """scikit-learn's solvers, each at the loosest tolerance that reaches this logistic loss."""
    found = []
    for solver in ("lbfgs", "newton-cholesky") if settings.peers else ():
        for tol in (1e-3, 1e-4, 1e-5, 1e-6):
            model = LogisticRegression(C=1e12, solver=solver, tol=tol).fit(problem.X, problem.y)
            loss = outcomes.objective("logistic", problem, model.coef_, model.intercept_)
            if loss <= least * (1 + SAME_LOSS):
                measurement, _ = measure(
                    f"scikit-learn {solver}", partial(model.fit, problem.X, problem.y), settings.repeats
                )
                found.append(replace(measurement, loss=loss))
                break
    return found


def path_objectives(
    problem: Problem, alphas: np.ndarray, coefs: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    losses = [
        outcomes.objective("logistic", problem, *model) for model in zip(coefs, intercepts, strict=True)
    ]
    return losses + alphas * len(problem.y) * np.abs(coefs).sum(axis=1)


def lasso_path(
    problem: Problem, alphas: np.ndarray, least: np.ndarray, settings: Settings
) -> list[Measurement]:
    """adelie, at the loosest tolerance that reaches each of these objectives."""
    return (
        in_fresh_process(_tune_adelie, problem, alphas, least, settings)
        if settings.has_peer("adelie")
        else []
    )


def _tune_adelie(
    problem: Problem, alphas: np.ndarray, least: np.ndarray, settings: Settings
) -> list[Measurement]:
    problem = replace(problem, X=problem.X.copy(order="K"))  # Unpickled memory is not on huge pages.
    import_module("adelie")
    for tol in (1e-7, 1e-8, 1e-9, 1e-10):
        measurement, state = measure("adelie", partial(_adelie, problem, alphas, tol), 1)
        reached = path_objectives(problem, alphas, state.betas.toarray(), state.intercepts)
        if (reached <= least * (1 + SAME_LOSS)).all():
            return [replace(measurement, loss=float(reached.sum()))]
    print("adelie is left out: it does not reach the objectives", file=sys.stderr)
    return []


def _adelie(problem: Problem, alphas: np.ndarray, tol: float) -> Any:
    import adelie

    return adelie.grpnet(
        adelie.matrix.dense(problem.X, n_threads=cpu_count()),
        adelie.glm.binomial(problem.y),
        lmda_path=alphas,
        tol=tol,
        irls_tol=tol,
        early_exit=False,
        n_threads=cpu_count(),
        progress_bar=False,
    )


def _abess(loss: str, problem: Problem) -> np.ndarray:
    import abess

    model = getattr(abess, _ABESS[loss])(support_size=problem.k, thread=cpu_count())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        return np.flatnonzero(model.fit(problem.X, problem.y).coef_)


def _fastsparsegams(problem: Problem) -> np.ndarray:
    import fastsparsegams

    path = fastsparsegams.fit(problem.X, 2 * problem.y - 1, loss="Logistic", max_support_size=problem.k)
    sizes = np.array(path.support_size[0])
    best = np.argmax(np.where(sizes <= problem.k, sizes, -1))
    return np.flatnonzero(path.coeffs[0][:, best].toarray())
