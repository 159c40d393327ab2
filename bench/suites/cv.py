"""Cross-validation on the correlated workload, against OMP-CV, abess and LassoCV."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LassoCV
from threadpoolctl import threadpool_limits

from bench import workloads
from bench.fits import measure_fit
from bench.peers import subset
from bench.results import Row, no_higher_loss
from bench.settings import Settings
from bestlin import BestLinearModelCV, Sparse

MAX_K, FOLDS = 50, 5
SUBSET_TARGET, LASSO_TARGET = 10.0, 5.0


def run(settings: Settings) -> Iterator[Row]:
    for order in workloads.ORDERS:
        if settings.wants(job := f"sizes 1 to {MAX_K}, {order}"):
            yield _every_size(job, workloads.dense("correlated", settings.seed, order), settings)
    if settings.wants(job := "default on correlated"):
        yield _default(job, workloads.dense("correlated", settings.seed), settings)
    alone = replace(settings, peers=False)  # LassoCV would take minutes.
    for order in workloads.ORDERS:
        if settings.wants(job := f"default on wide, {order}"):
            yield _default(job, workloads.dense("wide", settings.seed, order), alone)
        if settings.wants(job := f"default on int8, {order}"):
            rng = np.random.default_rng(settings.seed)
            yield _default(
                job, workloads.plant(rng, workloads.genotypes(rng, 10_000, 50_000, order), 50), alone
            )


def _every_size(job: str, problem: workloads.Problem, settings: Settings) -> Row:
    peers = subset.cross_validated(problem, MAX_K, FOLDS, settings)
    model = BestLinearModelCV([Sparse(k) for k in range(1, MAX_K + 1)], ridge=0.0, cv=FOLDS)
    ours = measure_fit("bestlin", model, problem, settings)
    note = f"chose {len(model.support_)} columns; {problem.k} were planted"
    return Row(job, ours, peers, SUBSET_TARGET, checks=no_higher_loss(ours, peers), note=note)


def _default(job: str, problem: workloads.Problem, settings: Settings) -> Row:
    """Different models, so their training losses are no contest; the prediction suite holds that."""
    model = BestLinearModelCV()
    ours = measure_fit("bestlin", model, problem, settings)
    note = f"chose {len(model.support_)} columns and ridge {model.ridge_:g}"
    peers = []
    if settings.peers:
        lasso = LassoCV(cv=FOLDS, n_jobs=-1)
        with threadpool_limits(1):  # Its folds already fill the cores.
            peers.append(measure_fit("LassoCV", lasso, problem, settings))
        note += f"; LassoCV chose {np.count_nonzero(lasso.coef_)} columns"
    return Row(job, ours, peers, LASSO_TARGET, note=note)
