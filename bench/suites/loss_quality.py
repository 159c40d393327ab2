"""The other losses on real data: `Sparse` against the peers' recorded objectives, and held-out log loss."""

import csv
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from statistics import geometric_mean

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import outcomes, workloads
from bench.measure import Measurement, time_once
from bench.results import SAME_LOSS, Check, Row
from bench.settings import Settings
from bestlin import BestLinearClassifierCV, Sparse

RIDGE = 0.01  # As recorded.
CASES, MEAN_TARGET, MAX_LOST_CASES = 30, 0.975, 2
CLASSES = ("spam", "prostate", "khan", "dna")
SPLITS, LOG_LOSS_TARGET = 3, 1.05


def run(settings: Settings) -> Iterator[Row]:
    yield from _objectives(settings)
    ratios = []
    for name in CLASSES:
        if settings.peers and settings.wants(job := f"held-out log loss, {name}"):
            ours, peer = _held_out(workloads.real(settings.data_file(f"{name}.npz")), settings.seed)
            assert ours.loss is not None
            assert peer.loss is not None
            ratios.append(ours.loss / peer.loss)
            yield Row(job, ours, [peer])
    if len(ratios) == len(CLASSES):
        check = Check("log loss / the peer's", geometric_mean(ratios), at_most=LOG_LOSS_TARGET)
        yield Row("held-out log loss, geometric mean", checks=[check])


def _objectives(settings: Settings) -> Iterator[Row]:
    lines = csv.DictReader(settings.data_file("peer_loss.csv").read_text().splitlines())
    by_loss: dict[str, list[float]] = {}
    for (name, loss), cases in groupby(lines, lambda line: (line["dataset"], line["loss"])):
        if not settings.wants(job := f"objective, {name}, {loss}"):
            continue
        problem, seconds, ratios = workloads.real(settings.data_file(f"{name}.npz")), 0.0, {}
        for case in cases:
            model = outcomes.estimator(loss, Sparse(int(case["k"])), ridge=RIDGE, random_state=settings.seed)
            seconds += time_once(partial(model.fit, problem.X, problem.y))[0]
            best = min(float(case[peer] or "inf") for peer in ("abess", "l0learn", "greedy"))
            ratios[case["k"]] = outcomes.objective(loss, problem, model.coef_, model.intercept_, RIDGE) / best
        by_loss.setdefault(loss, []).extend(ratios.values())
        note = "objective / best peer's: " + ", ".join(
            f"{ratio:.4f} at k = {k}" for k, ratio in ratios.items()
        )
        yield Row(job, Measurement("bestlin", seconds), note=note)
    if len(every := [ratio for some in by_loss.values() for ratio in some]) == CASES:
        checks = [
            Check("objective / best peer's", geometric_mean(every), at_most=MEAN_TARGET),
            Check("cases lost", sum(ratio > 1 + SAME_LOSS for ratio in every), at_most=MAX_LOST_CASES),
            Check(
                "worst mean of one loss", max(map(geometric_mean, by_loss.values())), at_most=1 + SAME_LOSS
            ),
        ]
        yield Row(f"objective, {CASES} cases", checks=checks)


def _held_out(problem: workloads.Problem, seed: int) -> list[Measurement]:
    X, y = problem.X.astype(np.float64), problem.y
    solver = "liblinear" if len(np.unique(y)) == 2 else "saga"
    lasso = LogisticRegressionCV(
        penalty="l1", solver=solver, scoring="neg_log_loss", n_jobs=-1, random_state=seed
    )
    found = []
    for name, model in (
        ("bestlin", BestLinearClassifierCV()),
        ("LogisticRegressionCV", make_pipeline(StandardScaler(), lasso)),
    ):
        seconds, losses = 0.0, []
        for train, test in StratifiedKFold(SPLITS, shuffle=True, random_state=seed).split(X, y):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The held-out loss is the judge.
                seconds += time_once(partial(model.fit, X[train], y[train]))[0]
            losses.append(log_loss(y[test], model.predict_proba(X[test])))
        found.append(Measurement(name, seconds, float(np.mean(losses))))
    return found
