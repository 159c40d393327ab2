"""Classes, counts and survival times for the benchmark's X, and their losses in plain NumPy."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logsumexp, xlogy

from bench import workloads
from bench.workloads import Problem
from bestlin import BestLinearClassifier, BestLinearModel, BestLinearSurvival

PLANTED = 20
SIGNAL_SD = {"logistic": 3.0, "poisson": 1.0, "cox": 2.0}


def estimator(loss: str, constraint: Any, **options: Any) -> Any:
    if loss in ("logistic", "multinomial"):
        return BestLinearClassifier(constraint, **options)
    if loss == "cox":
        return BestLinearSurvival(constraint, **options)
    return BestLinearModel(constraint, loss=loss, **options)


def plant(loss: str, X: np.ndarray, seed: int) -> Problem:
    """About a third of the survival times are censored."""
    rng = np.random.default_rng([seed, 1])
    support = rng.choice(X.shape[1], PLANTED, replace=False)
    signal = X[:, support] @ workloads.coefficients(rng, PLANTED)
    signal *= SIGNAL_SD[loss] / signal.std()
    if loss == "logistic":
        return Problem(X, (rng.random(len(X)) < expit(signal)).astype(np.float64), support)
    if loss == "poisson":
        return Problem(X, rng.poisson(np.exp(signal + 1)).astype(np.float64), support)
    times, ends = rng.exponential(np.exp(-signal)), rng.exponential(3, len(X))
    return Problem(X, np.c_[np.minimum(times, ends), times <= ends], support)


def objective(loss: str, problem: Problem, coef: np.ndarray, intercept: Any, ridge: float = 0.0) -> float:
    coef, y = np.atleast_2d(coef), problem.y
    chosen = np.flatnonzero(coef.any(axis=0))
    X, coef = problem.X[:, chosen].astype(np.float64), coef[:, chosen]
    scores = X @ coef.T + intercept
    u = scores[:, 0]
    if loss in ("logistic", "multinomial"):
        shares = np.bincount(y.astype(int)) / len(y)
        curvature = np.mean(shares * (1 - shares))
        scores = np.c_[0 * u, u] if loss == "logistic" else scores
        value = np.sum(logsumexp(scores, axis=1) - scores[np.arange(len(y)), y.astype(int)])
    elif loss == "poisson":
        value, curvature = np.sum(xlogy(y, y) - y * u - y + np.exp(u)), y.mean()
    elif loss == "gamma":
        value, curvature = np.sum(u - np.log(y) + y * np.exp(-u) - 1), 1.0
    else:
        value, curvature = _efron(u - u.max(), *y.T), y[:, 1].mean()
    return float(value + ridge / 2 * curvature * np.sum(len(y) * X.var(axis=0) * coef**2))


def refitted_objective(loss: str, problem: Problem, chosen: np.ndarray) -> float:
    """A peer is judged by its columns, whatever it does to their coefficients."""
    narrow = replace(problem, X=problem.X[:, chosen])
    model = estimator(loss, None).fit(narrow.X, narrow.y)
    return objective(loss, narrow, model.coef_, model.intercept_)


def _efron(u: np.ndarray, times: np.ndarray, events: np.ndarray) -> float:
    place = np.unique(times, return_inverse=True)[1]
    at_risk = np.bincount(place, np.exp(u))[::-1].cumsum()[::-1]
    tied, counts = np.bincount(place, events * np.exp(u)), np.bincount(place, events).astype(int)
    time = np.repeat(np.arange(len(counts)), counts)
    gone = np.arange(len(time)) - (counts.cumsum() - counts)[time]
    return float(np.log(at_risk[time] - gone / counts[time] * tied[time]).sum() - events @ u)
