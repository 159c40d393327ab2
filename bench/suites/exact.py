"""search="exact" on the cases of optima.csv, against the peer that was recorded as the fastest on each."""

import csv
import warnings
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bench import workloads
from bench.measure import measure
from bench.peers import exact
from bench.results import SAME_LOSS, Check, Row
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse

MOST_SECONDS, MOST_MEAN_SECONDS, TARGET = 10, 0.5, 30.0


def run(settings: Settings) -> Iterator[Row]:
    closed = []
    for case in csv.DictReader(settings.data_file("optima.csv").read_text().splitlines()):
        k, ridge, step = int(case["k"]), float(case["ridge"]), int(case["step"])
        if not settings.wants(
            job := f"{case['dataset']}{f' / {step}' * (step > 1)}, k = {k}, ridge {ridge:g}"
        ):
            continue
        problem = _problem(case["dataset"], step, settings)
        model = BestLinearModel(Sparse(k), ridge=ridge, search="exact")
        if not case["proved_by"]:  # Nobody has closed it, so it would only run to the limit.
            model.set_params(time_limit=MOST_SECONDS)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # The note gives the gap.
            ours, _ = measure("bestlin", partial(model.fit, problem.X, problem.y), settings.repeats)
        report = model.report_
        ours.loss, note = report.loss, "{:,} × {:,}".format(*problem.X.shape)
        if not case["proved_by"]:
            gap, share = 1 - report.lower_bound / report.loss, report.loss / float(case["loss"])
            yield Row(job, ours, note=f"{note}; gap {gap:.1%}; {share:.4f} of the best known loss")
            continue
        peers = (
            exact.measure_peer(case["proved_by"].split("+")[0], problem, k, ridge, settings)
            if case["seconds_of_best_peer"]
            else []
        )
        checks = [
            Check("loss / optimum", report.loss / float(case["loss"]), at_most=1 + SAME_LOSS),
            Check(
                "seconds to prove",
                ours.seconds if report.status == "optimal" else np.inf,
                at_most=MOST_SECONDS,
            ),
        ]
        closed.append(Row(job, ours, peers, 1.0, checks=checks, note=note))
        yield closed[-1]
    if len(closed) > 1:
        seconds = geometric_mean(row.ours.seconds for row in closed if row.ours)
        slow = [row.ratio for row in closed if row.ratio and row.rival and row.rival.seconds > 1]
        yield Row(
            "geometric mean",
            target=TARGET,
            ratio=geometric_mean(slow) if slow else None,
            checks=[Check("seconds", seconds, at_most=MOST_MEAN_SECONDS)],
            note=f"the ratio is of the {len(slow)} cases on which a peer needs over a second",
        )


def _problem(name: str, step: int, settings: Settings) -> workloads.Problem:
    """A name such as ar1_n_p_s_correlation_seed is a recipe."""
    if not name.startswith("ar1"):
        given = workloads.real(settings.data_file(f"{name}.npz"))
        return workloads.Problem(np.ascontiguousarray(given.X[:, ::step]), given.y, given.support)
    n, p, s, correlation, seed = (
        kind(part) for kind, part in zip((int, int, int, float, int), name.split("_")[1:], strict=True)
    )
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((p, n))
    for j in range(1, p):
        columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    coef = rng.choice([-1, 1], s) * rng.uniform(0.5, 1.5, s)
    support = rng.choice(p, s, replace=False)
    signal = coef @ columns[support]
    return workloads.Problem(
        columns.T, signal + 3 + signal.std() / np.sqrt(5) * rng.standard_normal(n), support
    )
