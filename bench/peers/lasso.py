"""Peers that solve the lasso, loss + penalty ‖coef‖₁, each tuned to just reach a given duality gap."""

import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count
from sklearn.exceptions import ConvergenceWarning

from bench import accuracy, workloads
from bench.isolation import in_fresh_process
from bench.measure import Measurement, measure
from bench.settings import Settings
from bench.workloads import Problem

# A solver takes a problem, a penalty and its own kind of tolerance; it gives coefficients and intercept.
Solver = Callable[[Problem, float, float], tuple[np.ndarray, float]]

MODULES = {"adelie": "adelie", "celer": "celer", "skglm": "skglm", "scikit-learn": "sklearn.linear_model"}
MAX_DECADES = 6


class Job(NamedTuple):
    penalty: float
    gap: float
    order: str


def max_penalty(problem: Problem) -> float:
    """The smallest penalty at which every coefficient is zero."""
    return float(np.abs(problem.X.T @ (problem.y - problem.y.mean())).max())


def solve(module: str, problem: Problem, penalty: float, tol: float) -> tuple[np.ndarray, float]:
    """Fit the `Lasso` class of a module that follows scikit-learn."""
    model = import_module(module).Lasso(alpha=penalty / len(problem.y), tol=tol, max_iter=10_000)
    model.fit(problem.X, problem.y)
    return model.coef_, float(model.intercept_)


def exact_radius(problem: Problem, penalty: float) -> float:
    """The ℓ1 norm of the lasso's solution, to rounding: the radius with the same minimiser."""
    coef, _ = solve("sklearn.linear_model", problem, penalty, 1e-10)
    chosen = np.flatnonzero(coef)
    columns = problem.X[:, chosen] - problem.X[:, chosen].mean(axis=0)
    right_side = columns.T @ problem.y - penalty * np.sign(coef[chosen])
    return float(np.abs(np.linalg.lstsq(columns.T @ columns, right_side)[0]).sum())


def measure_peers(
    workload: str, jobs: list[Job], settings: Settings
) -> list[list[tuple[Measurement, float]]]:
    """For each job, the installed peers that reach its gap, each with the gap that it did reach."""
    # One process serves all of a peer's jobs, since skglm compiles for longer than it solves.
    by_peer = [
        in_fresh_process(_tune_and_measure, name, workload, jobs, settings)
        for name, module in MODULES.items()
        if settings.has_peer(module)
    ]
    return [[found[job] for found in by_peer if job in found] for job in jobs]


def measure_path(
    workload: str, orders: list[str], penalties: np.ndarray, gap: float, settings: Settings
) -> dict[str, list[Measurement]]:
    """adelie in each order, at the loosest tolerance that gives every point of the path this gap."""
    if not settings.has_peer("adelie"):
        return {}
    return in_fresh_process(_tune_and_measure_path, workload, orders, penalties, gap, settings)


def _tune_and_measure_path(
    workload: str, orders: list[str], penalties: np.ndarray, gap: float, settings: Settings
) -> dict[str, list[Measurement]]:
    by_columns = workloads.in_float64(workloads.dense(workload, settings.seed))
    for decade in range(3, -MAX_DECADES, -1):
        solver = partial(_adelie_path, path=penalties, tol=gap**2 * 10.0**decade)
        if accuracy.path_gap(by_columns, penalties, solver(by_columns).betas.toarray()) <= gap:
            return {
                order: [measure("adelie", partial(solver, problem), settings.repeats)[0]]
                for order in orders
                for problem in [workloads.in_float64(workloads.dense(workload, settings.seed, order))]
            }
    print(f"adelie is left out: it does not reach a gap of {gap:g}", file=sys.stderr)
    return {}


def _tune_and_measure(
    name: str, workload: str, jobs: list[Job], settings: Settings
) -> dict[Job, tuple[Measurement, float]]:
    by_columns = workloads.dense(workload, settings.seed)
    is_adelie = name == "adelie"
    solver: Solver = partial(_adelie, max_penalty(by_columns)) if is_adelie else partial(solve, MODULES[name])

    # The tolerance does not depend on the order, and is found sooner in the one that all peers prefer.
    @cache
    def tolerance(penalty: float, gap: float) -> float | None:
        guess = gap**2 if is_adelie else gap  # adelie bounds squared steps.
        return _loosest_tolerance(solver, by_columns, penalty, gap, guess)

    found = {}
    for job in jobs:
        if (tol := tolerance(job.penalty, job.gap)) is None:
            print(f"{name} is left out: it does not reach a gap of {job.gap:g}", file=sys.stderr)
            continue
        problem = workloads.dense(workload, settings.seed, job.order)
        measurement, answer = measure(name, partial(solver, problem, job.penalty, tol), settings.repeats)
        measurement.loss = accuracy.loss(problem, *answer)
        found[job] = measurement, accuracy.lasso_gap(problem, job.penalty, *answer)
    return found


def _loosest_tolerance(
    solver: Solver, problem: Problem, penalty: float, gap: float, guess: float
) -> float | None:
    def reaches(tol: float) -> bool:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # The gap is the judge.
            return accuracy.lasso_gap(problem, penalty, *solver(problem, penalty, tol)) <= gap

    factors = [10.0**decade for decade in range(1, MAX_DECADES + 1)]
    if not reaches(guess):
        return next((guess / factor for factor in factors if reaches(guess / factor)), None)
    loosest = guess
    for factor in factors:
        if not reaches(guess * factor):
            break
        loosest = guess * factor
    return loosest


def _adelie(top: float, problem: Problem, penalty: float, tol: float) -> tuple[np.ndarray, float]:
    # Its screening works best along a short path: about two points for each halving of the penalty.
    path = np.geomspace(top, penalty, max(2, round(2 * np.log2(top / penalty)) - 1))
    state = _adelie_path(problem, path, tol)
    return state.betas[-1].toarray().ravel(), float(state.intercepts[-1])


def _adelie_path(problem: Problem, path: np.ndarray, tol: float) -> Any:
    import adelie

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*C-contiguous")
        return adelie.grpnet(
            adelie.matrix.dense(problem.X, n_threads=cpu_count()),
            adelie.glm.gaussian(problem.y),
            lmda_path=path / len(problem.y),
            tol=tol,
            early_exit=False,
            n_threads=cpu_count(),
            progress_bar=False,
        )
