"""A lasso path of 100 radii, against adelie on the penalties that give the same fits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from bench import accuracy, workloads
from bench.measure import measure
from bench.peers import lasso
from bench.results import Check, Row, mean_row, on_this_processor
from bench.settings import Settings
from bestlin import L1Ball, Path, fit_path

WORKLOADS = ("wide", "correlated", "linked")
POINTS = 100
LEAST_SHARE = 0.05  # Of the penalty at which every coefficient is zero.
GAP = 1e-8
MEAN_TARGET, EACH_TARGET = 8.0, 4.0


def run(settings: Settings) -> Iterator[Row]:
    rows = []
    for name, order in product(WORKLOADS, workloads.ORDERS):
        if not settings.wants(job := f"{name}, {order}"):
            continue
        problem = workloads.dense(name, settings.seed, order)
        floats = replace(problem, X=problem.X.astype(np.float64, copy=False))
        balls = [L1Ball(radius) for radius in _radii(floats)]
        ours, path = measure(
            "bestlin", partial(fit_path, problem.X, problem.y, balls, tol=GAP), settings.repeats
        )
        ours.passes, penalties = path.reports[0].passes, _penalties(floats, path)
        checks = [Check("worst gap", accuracy.path_gap(floats, penalties, path.coefs), at_most=GAP)]
        peers = lasso.measure_path(floats, penalties, GAP, settings)
        note = f"up to {np.count_nonzero(path.coefs[-1])} nonzeros"
        rows.append(Row(job, ours, peers, on_this_processor(EACH_TARGET), checks=checks, note=note))
        yield rows[-1]
    if len(rows) == len(WORKLOADS) * len(workloads.ORDERS):
        yield mean_row("geometric mean", rows, MEAN_TARGET)


def _penalties(problem: workloads.Problem, path: Path) -> np.ndarray:
    errors = problem.y[:, None] - problem.X @ path.coefs.T - path.intercepts
    return np.abs(problem.X.T @ errors).max(axis=0)


def _radii(problem: workloads.Problem) -> np.ndarray:
    """Their penalties fall by nearly equal ratios, as on a usual path."""
    top = lasso.max_penalty(problem)
    coarse = np.linspace(0, 1, 40) ** 2 * lasso.exact_radius(problem, LEAST_SHARE * top)
    penalties = _penalties(problem, fit_path(problem.X, problem.y, [L1Ball(radius) for radius in coarse]))
    return np.interp(-np.log(top * np.geomspace(1, LEAST_SHARE, POINTS + 1)[1:]), -np.log(penalties), coarse)
