"""Constraints together: a capped index tracker, and monotone coefficients."""

import warnings
from collections.abc import Iterator
from functools import partial
from importlib import import_module

import numpy as np
from scipy import sparse

from bench import accuracy, workloads
from bench.fits import measure_fit
from bench.measure import Measurement, measure, time_once
from bench.results import Check, Row, no_higher_loss
from bench.settings import Settings
from bench.workloads import Problem
from bestlin import BestLinearModel, Polytope, Sparse

CAP, SECTORS, SCIP_SECONDS = 0.1, 10, 60
MONOTONE_TARGET = 5.0


def run(settings: Settings) -> Iterator[Row]:
    if settings.wants(job := "20 of 500 capped assets"):
        yield _tracker(job, settings)
    for n in (3_000, 500):
        if settings.wants(job := f"1,000 monotone coefficients, {n:,} rows"):
            yield _monotone(job, n, settings)


def _tracker(job: str, settings: Settings, days: int = 750, assets: int = 500, k: int = 20) -> Row:
    """Daily returns in per cent, from a market, sectors and noise; the index weighs all assets, unevenly."""
    rng = np.random.default_rng(settings.seed)
    market = rng.standard_normal((days, 1)) * rng.uniform(0.5, 1.5, assets)
    sectors = 0.7 * rng.standard_normal((days, SECTORS))[:, rng.integers(SECTORS, size=assets)]
    X = market + sectors + rng.standard_normal((days, assets)) * rng.uniform(0.8, 2.5, assets)
    sizes = rng.lognormal(size=assets)
    problem = Problem(X, X @ sizes / sizes.sum(), np.arange(assets))
    model = BestLinearModel(Sparse(k, lower=0, upper=CAP, total=1))
    ours = measure_fit("bestlin", model, problem, settings)
    peers = [_scip(problem, k)] if settings.has_peer("cvxpy") and settings.has_peer("pyscipopt") else []
    checks = [Check("seconds", ours.seconds, at_most=1), *no_higher_loss(ours, peers)]
    return Row(job, ours, peers, checks=checks, note=f"{days} simulated days; SCIP stops at {SCIP_SECONDS} s")


def _scip(problem: Problem, k: int) -> Measurement:
    import cvxpy

    X, y = problem.X, problem.y
    # The triangular factor has the same loss in fewer, sparser rows.
    factor = np.linalg.qr(np.c_[X - X.mean(axis=0), y - y.mean()], mode="r")
    weights, is_held = cvxpy.Variable(X.shape[1], nonneg=True), cvxpy.Variable(X.shape[1], boolean=True)
    program = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.norm(factor[:, :-1] @ weights - factor[:, -1])),
        [weights <= CAP * is_held, cvxpy.sum(weights) == 1, cvxpy.sum(is_held) <= k],
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That it stopped at the limit.
        try:
            seconds, _ = time_once(
                lambda: program.solve(cvxpy.SCIP, scip_params={"limits/time": SCIP_SECONDS})
            )
        except cvxpy.SolverError:  # It found no portfolio at all.
            return Measurement("SCIP", SCIP_SECONDS, np.inf)
    coef = np.asarray(weights.value)
    return Measurement("SCIP", seconds, accuracy.loss(problem, coef, float(np.mean(y - X @ coef))))


def _monotone(job: str, n: int, settings: Settings, p: int = 1_000) -> Row:
    rng = np.random.default_rng(settings.seed)
    X = workloads.gaussian(rng, n, p)
    planted = np.sort(rng.standard_normal(p)) / np.sqrt(p)
    problem = Problem(X, workloads.respond(rng, X @ planted), np.arange(p))
    falls = sparse.csr_array(-np.diff(np.eye(p), axis=0))
    ours = measure_fit("bestlin", BestLinearModel(Polytope(falls, np.zeros(p - 1))), problem, settings)
    peers = []
    for solver in ("CLARABEL", "OSQP") if settings.has_peer("cvxpy") else ():
        import_module("cvxpy")  # A slow call is timed once, and must not pay for this.
        peer, coef = measure(f"cvxpy ({solver})", partial(_cvxpy, problem, solver), settings.repeats)
        coef = np.maximum.accumulate(coef)  # It may stop just outside the set, where the loss is lower.
        peer.loss = accuracy.loss(problem, coef, float(np.mean(problem.y - X @ coef)))
        peers.append(peer)
    return Row(job, ours, peers, MONOTONE_TARGET, checks=no_higher_loss(ours, peers))


def _cvxpy(problem: Problem, solver: str) -> np.ndarray:
    """On the Gram matrix. With sum_squares on 3,000 rows, cvxpy takes tens of times as long."""
    import cvxpy

    X, y = problem.X - problem.X.mean(axis=0), problem.y - problem.y.mean()
    coef = cvxpy.Variable(X.shape[1])
    loss = cvxpy.quad_form(coef, X.T @ X / len(y), assume_PSD=True) - 2 * (y @ X / len(y)) @ coef
    accurate = {"eps_abs": 1e-8, "eps_rel": 1e-8} if solver == "OSQP" else {}
    cvxpy.Problem(cvxpy.Minimize(loss), [cvxpy.diff(coef) >= 0]).solve(solver, **accurate)
    return np.asarray(coef.value)
