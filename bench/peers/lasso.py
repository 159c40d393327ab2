"""Peers that solve the lasso, loss + penalty ‖coef‖₁, each tuned to just reach a given duality gap."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn.exceptions import ConvergenceWarning

from bench import accuracy
from bench.isolation import in_fresh_process
from bench.measure import Measurement, measure
from bench.settings import Settings
from bench.workloads import Problem

# A solver takes a problem, a penalty and its own kind of tolerance; it gives coefficients and intercept.
Solver = Callable[[Problem, float, float], tuple[np.ndarray, float]]

MAX_DECADES = 6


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
    problem: Problem, penalty: float, gap: float, settings: Settings
) -> list[tuple[Measurement, float]]:
    """The installed peers that reach `gap`, each with the gap that it did reach."""
    candidates: list[tuple[str, str, Solver, float]] = [
        ("adelie", "adelie", partial(_adelie, max_penalty(problem)), gap**2),  # It bounds squared steps.
        ("celer", "celer", partial(solve, "celer"), gap),
        ("skglm", "skglm", partial(solve, "skglm"), gap),
        ("scikit-learn", "sklearn", partial(solve, "sklearn.linear_model"), gap),
    ]
    outcomes = (
        in_fresh_process(_tune_and_measure, name, solver, problem, penalty, gap, guess, settings)
        for name, module, solver, guess in candidates
        if settings.has_peer(module)
    )
    return [outcome for outcome in outcomes if outcome is not None]


def measure_path(
    problem: Problem, penalties: np.ndarray, gap: float, settings: Settings
) -> list[Measurement]:
    """adelie, at the loosest tolerance that gives every point of the path this gap."""
    if not settings.has_peer("adelie"):
        return []
    return in_fresh_process(_tune_and_measure_path, problem, penalties, gap, settings)


def _tune_and_measure_path(
    problem: Problem, penalties: np.ndarray, gap: float, settings: Settings
) -> list[Measurement]:
    problem = replace(problem, X=problem.X.copy(order="K"))
    by_columns = replace(problem, X=np.asfortranarray(problem.X))
    for decade in range(3, -MAX_DECADES, -1):
        tol = gap**2 * 10.0**decade
        if (
            accuracy.path_gap(problem, penalties, _adelie_path(by_columns, penalties, tol).betas.toarray())
            <= gap
        ):
            return [measure("adelie", partial(_adelie_path, problem, penalties, tol), settings.repeats)[0]]
    print(f"adelie is left out: it does not reach a gap of {gap:g}", file=sys.stderr)
    return []


def _tune_and_measure(
    name: str, solver: Solver, problem: Problem, penalty: float, gap: float, guess: float, settings: Settings
) -> tuple[Measurement, float] | None:
    problem = replace(problem, X=problem.X.copy(order="K"))  # Unpickled memory is not on huge pages.
    # The tolerance does not depend on the order, and is found sooner in the one that all peers prefer.
    tol = _loosest_tolerance(solver, replace(problem, X=np.asfortranarray(problem.X)), penalty, gap, guess)
    if tol is None:
        print(f"{name} is left out: it does not reach a gap of {gap:g}", file=sys.stderr)
        return None
    measurement, answer = measure(name, partial(solver, problem, penalty, tol), settings.repeats)
    measurement.loss = accuracy.loss(problem, *answer)
    return measurement, accuracy.lasso_gap(problem, penalty, *answer)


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
