"""Every claim of a drawn fit, against cvxpy and brute force.

For a longer run: python tests/differential/test_differential.py FIRST_SEED LAST_SEED [LOSS ...]
A "cox" that is named there has delayed entry."""

import itertools
import os
import sys
import warnings
from collections import Counter
from unittest import mock

import numpy as np
import pytest
from drawn import LOSSES, MORE_LOSSES, draw
from peer import Objective


def least_over(objective, supports, target):
    """The least loss of squares among some subsets of the free columns."""
    roots, least = np.sqrt(objective.w)[:, None], np.inf
    X = objective.tame - objective.tame[0] * objective.has_intercept
    y = roots[:, 0] * (objective.y - objective.offset)[:, target]
    fixed = np.column_stack(
        [X[:, objective.problem.options["keep"]], np.full(len(y), objective.has_intercept)]
    )
    for support in map(list, supports):
        A = roots * np.column_stack([X[:, objective.free[support]], fixed])
        shrink = (
            np.eye(len(support), A.shape[1]) * np.sqrt(objective.ridge * objective.squares[support])[:, None]
        )
        A, b = np.vstack([A, shrink]), np.r_[y, np.zeros(len(support))]
        A /= np.maximum(np.linalg.norm(A, axis=0), 1e-300)
        least = min(least, np.sum((b - A @ np.linalg.lstsq(A, b, rcond=1e-11)[0]) ** 2) / 2)
    return least


def best_rival(objective, coef, status):
    """Among the subsets that the status rules out."""
    columns, k, total = range(len(objective.free)), objective.problem.set.count, 0
    for target in range(coef.shape[1]):
        own = set(np.flatnonzero(coef[objective.free, target]))
        if status == "optimal":
            rivals = itertools.combinations(columns, min(k, len(columns)))
        else:
            rivals = [own, *(own - {out} | {new} for out in own for new in columns)]
        total += least_over(objective, rivals, target)
    return total


def fit_and_listen(problem):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        return problem.fit(), not any("no minimum" in str(warning.message) for warning in heard)


def judge(problem):
    """How the fit ended. A false claim raises an AssertionError."""
    with mock.patch.dict(os.environ, {"BESTLIN_LOW_THRESHOLDS": "1"} if problem.has_low_thresholds else {}):
        model, has_minimum = fit_and_listen(problem)
    report, objective, own = model.report_, Objective(problem, vars(model).get("dispersion_", 0)), problem.set
    coef = np.atleast_2d(model.coef_).T
    intercept = np.ravel(model.intercept_)
    if (
        problem.loss in ("huber", "negative_binomial", "quantile")
        and problem.options["ridge"] > 0
        and objective.shrinkage(coef) > 0
    ):
        # Its unit comes from another fit, and has its own tests.
        objective.ridge *= max(report.loss - report.rss / 2 - objective.price(coef), 0) / objective.shrinkage(
            coef
        )
    ours = objective.value(objective.X, coef, intercept)
    # Raw powers cancel, which rounds each row's predictor.
    blur = 1e-15 * np.max(np.abs(objective.X) @ np.abs(coef) + np.abs(intercept)) * np.sqrt(objective.w.sum())
    rounding = blur * (
        blur + 4 * np.sqrt(abs(ours) + (problem.loss == "cox") * objective.w.sum())
    ) + 1e-11 * abs(report.null_loss)
    # Huber's scale has a floor, which the reference lacks.
    is_at_floor = problem.loss == "huber" and model.scale_ < 1e-5 * problem.y.std()
    slack = 1e-6 * abs(ours) + rounding + is_at_floor * model.__dict__.get("scale_", 0) * objective.w.sum()
    assert abs(report.loss - ours) <= slack, f"loss {report.loss} is really {ours}"
    point = objective.as_constrained(coef)
    assert np.abs(own.pull_in(point) - point).max() <= 1e-7 * np.abs(point).max(), "outside the set"
    allowed = np.ones(coef.shape, bool)
    if own.count is not None:
        shares = problem.loss == "multinomial" or own.name == "GroupSparse"
        allowed[objective.free] = point.any(axis=1, keepdims=True) if shares else point != 0
        assert all(len({*own.units[used]}) <= own.count for used in allowed[objective.free].T), "too many"
    separates = objective.separates(allowed) if own.cone is not None else None
    if not has_minimum:
        assert separates is not False, "there is a minimum"
        return "no minimum"
    assert not separates, "there is no minimum"
    least, has_converged = objective.minimum(allowed)
    if problem.loss == "quantile":
        slack += 0.01 * least + 1e-7 * problem.y.std() * objective.w.sum()
    if report.gap is not None:
        assert ours - least <= report.gap * report.null_loss + slack, f"gap {report.gap}: {ours} > {least}"
    if report.status == "stopped":
        assert not has_converged or least > ours + slack, f"stopped at {ours}, and cvxpy reaches {least}"
        return "stopped, and so did cvxpy"
    assert ours <= least + slack, f"{report.status} at {ours}, and cvxpy reaches {least}"
    if own.name == "Sparse" and problem.loss == "squared" and report.status != "stationary":
        rival = best_rival(objective, coef, report.status)
        assert ours <= rival * (1 + 2e-6) + slack, f"{report.status} at {ours}, and a subset has {rival}"
        assert (report.lower_bound or 0) <= rival + slack, "the lower bound is none"
    return report.status


# The seeds that are listed one by one found rare faults.
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("seed", "losses"),
    [
        (seed, LOSSES)
        for seed in (*range(600), 9723, 9769, 10586, 11627, 310329, 313339, 500743, 754377, 754471)
    ]
    + [(seed, MORE_LOSSES) for seed in (*range(120), 302644, 500675)]
    + [(32498, [*MORE_LOSSES, "logistic", "squared"])],
)
def test_no_claim_is_false_and_no_fit_stops_where_cvxpy_converges(seed, losses):
    problem = draw(seed, losses)
    print(problem)
    assert judge(problem) in (
        "optimal",
        "swap_optimal",
        "stationary",
        "no minimum",
        "stopped, and so did cvxpy",
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    endings = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        problem = draw(seed, sys.argv[3:] or LOSSES)
        try:
            endings[judge(problem)] += 1
        except (AssertionError, ValueError) as fault:
            endings["stopped, and cvxpy did not" if str(fault).startswith("stopped") else "fault"] += 1
            print(seed, fault, "|", problem, flush=True)
    print(dict(endings))
