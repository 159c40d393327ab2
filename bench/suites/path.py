"""A lasso path of 100 radii, against adelie on the penalties that give the same fits."""

from collections.abc import Iterator
from functools import partial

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
    for name in WORKLOADS:
        if orders := [order for order in workloads.ORDERS if settings.wants(f"{name}, {order}")]:
            for row in _compare(name, orders, settings):
                rows.append(row)
                yield row
    if len(rows) == len(WORKLOADS) * len(workloads.ORDERS):
        yield mean_row("geometric mean", rows, MEAN_TARGET)


def _compare(name: str, orders: list[str], settings: Settings) -> Iterator[Row]:
    floats = workloads.in_float64(workloads.dense(name, settings.seed))
    balls = [L1Ball(radius) for radius in _radii(floats)]
    penalties = _penalties(floats, fit_path(floats.X, floats.y, balls, tol=GAP))
    peers = lasso.measure_path(name, orders, penalties, GAP, settings)
    for order in orders:
        problem = workloads.dense(name, settings.seed, order)
        ours, path = measure(
            "bestlin", partial(fit_path, problem.X, problem.y, balls, tol=GAP), settings.repeats
        )
        ours.passes = path.reports[0].passes
        yield Row(
            f"{name}, {order}",
            ours,
            peers.get(order, []),
            on_this_processor(EACH_TARGET),
            checks=[Check("worst gap", accuracy.path_gap(floats, penalties, path.coefs), at_most=GAP)],
            note=f"up to {np.count_nonzero(path.coefs[-1])} nonzeros",
        )


def _penalties(problem: workloads.Problem, path: Path) -> np.ndarray:
    errors = problem.y[:, None] - problem.X @ path.coefs.T - path.intercepts
    return np.abs(problem.X.T @ errors).max(axis=0)


def _radii(problem: workloads.Problem) -> np.ndarray:
    """Their penalties fall by nearly equal ratios, as on a usual path."""
    top = lasso.max_penalty(problem)
    coarse = np.linspace(0, 1, 40) ** 2 * lasso.exact_radius(problem, LEAST_SHARE * top)
    penalties = _penalties(problem, fit_path(problem.X, problem.y, [L1Ball(radius) for radius in coarse]))
    return np.interp(-np.log(top * np.geomspace(1, LEAST_SHARE, POINTS + 1)[1:]), -np.log(penalties), coarse)
