"""Attacks every status, on data that is hard in the ways that real data is.

"optimal" must survive any better feasible point that another solver can find, and "swap_optimal" a refit of
every exchange. Set BESTLIN_SEEDS for a longer hunt.
"""

import contextlib
import os
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from references import conditions
from scipy import sparse
from scipy.optimize import nnls

import bestlin as bl

pytestmark = pytest.mark.filterwarnings("ignore")
SEEDS = range(int(os.environ.get("BESTLIN_SEEDS", "2")))
HARDSHIPS = ["offsets", "scales", "powers", "twins", "large_coefficient", "kept", "kept_powers", "no_noise"]


@dataclass
class Case:
    """`A` and `b` are the rows that count, with the intercept and the kept columns solved for."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    keep: list
    truth: np.ndarray

    def __post_init__(self):
        counts = self.weights > 0
        w = self.weights[counts]
        self.free = np.setdiff1d(np.arange(self.X.shape[1]), self.keep)
        table = np.c_[self.X, self.y][counts].astype(np.longdouble)
        table = np.sqrt(w)[:, None] * (table - w @ table / w.sum())
        self.null = float(table[:, -1] @ table[:, -1])
        self.norms = np.linalg.norm(table[:, self.free], axis=0).astype(float)
        # Nearly dependent kept columns make terms far larger than y, and float64 rounds each of them.
        kept = table[:, self.keep].astype(float)
        terms = (
            np.linalg.lstsq(kept, table[:, -1].astype(float), rcond=None)[0] * self.X[counts][:, self.keep]
        )
        self.kept_rounding = 40 * np.finfo(float).eps * np.linalg.norm(terms)
        for j in 2 * self.keep:
            table = left_after(table, table[:, j].copy(), but=j)
        self.A, self.b = table[:, self.free], table[:, -1]

    def fit(self, constraint, form=np.asarray):
        return bl.BestLinearModel(constraint, keep=self.keep).fit(form(self.X), self.y, self.weights)

    def rss(self, coef):
        return float(np.sum((self.b - self.A @ coef) ** 2))

    def assert_no_worse(self, coef, rival_rss):
        rss = self.rss(coef)
        size = np.sqrt(self.null) + np.linalg.norm(self.norms * coef)
        floor = 1e-14 * size * np.sqrt(rss) + 1e-23 * self.null + self.kept_rounding**2
        assert rss <= rival_rss * (1 + 1e-6) + floor


def left_after(table, column, but=None):
    shares = column @ table / (column @ column)
    if but is not None:
        shares[but] = 0
    return table - np.outer(column, shares)


def hard_case(hardship, n, p, seed):
    rng = np.random.default_rng([seed, n, p, HARDSHIPS.index(hardship)])
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1)) * rng.choice([0, 2])
    places = rng.choice(p, 6, replace=False)
    truth = np.bincount(places[:4], rng.uniform(0.5, 1.5, 4) * [1, 1, 1, -1], p)
    y, keep = X @ truth, []
    if hardship == "offsets":
        X, y = X + 10.0 ** rng.uniform(0, 8, p), y + 1e6
    elif hardship == "scales":
        units = 10.0 ** rng.uniform(-3, 3, p)
        X, truth = X * units, truth / units
    elif hardship in ("powers", "kept_powers"):
        degree, years = rng.integers(3, 5), rng.uniform(1950, 2020, n)
        X[:, places[-degree:]] = (years[:, None] / 2000) ** np.arange(1, degree + 1)
        y = X[:, places[:2]] @ truth[places[:2]] + 3 * ((years - 1985) / 35) ** degree
        keep = sorted(places[-degree : -rng.integers(1, 3)]) if hardship == "kept_powers" else []
    elif hardship == "twins":
        X[:, places[4]] = X[:, places[0]]
        X[:, places[5]] = X[:, places[1]] + 10.0 ** rng.uniform(-8, -4) * (hidden := rng.standard_normal(n))
        y = y + 2 * hidden
    elif hardship in ("large_coefficient", "kept"):
        truth[places[4]] = 10.0 ** rng.uniform(4, 9)
        y, keep = X @ truth, [places[4]] * (hardship == "kept")
    y = y + (hardship != "no_noise") * 10.0 ** rng.uniform(-3, 0) * rng.standard_normal(n)
    weights = rng.choice([0.5, 1, 2], n)
    extreme = 10.0 ** rng.uniform(6, 30) * rng.standard_normal((n // 2, p + 1))
    order = rng.permutation(n + n // 2)
    table = np.r_[np.c_[X, y], extreme][order]
    return Case(table[:, :-1], table[:, -1], np.r_[weights, np.zeros(n // 2)][order], list(keep), truth)


def convex_set(family, case, size):
    p, coef = len(case.truth), case.truth[case.free]
    groups, reach = np.arange(p) % (p // 3), size * np.abs(case.truth)
    return {
        "l1": lambda: bl.L1Ball(size * np.abs(coef).sum()),
        "l2": lambda: bl.L2Ball(size * np.linalg.norm(coef)),
        "group": lambda: bl.GroupBall(size * np.abs(coef).sum(), groups),
        "nuclear": lambda: bl.NuclearBall(size * np.linalg.norm(coef), (1, len(coef))),
        "box": lambda: bl.Box(-reach - size / p, reach + size / p),
        "nonnegative": lambda: bl.Box(0, np.inf),
        "simplex": lambda: bl.Simplex(min(size, 2) * np.abs(coef).sum()),
        "projection": lambda: bl.Projection(lambda v: v.clip(-size, None), convex=True),
    }[family]()


def rivals(case, constraint, coef):
    """Feasible points: least squares, and what cvxpy finds around this one at several scales."""
    A, size = (case.A / case.norms).astype(float), np.sqrt(case.rss(coef)) + 1e-300
    residual = (case.b - case.A @ coef).astype(float)
    stated = constraint
    if isinstance(constraint, bl.Projection):
        stated = bl.Box(constraint.function(np.array([-np.inf]))[0], np.inf)
    elif isinstance(constraint, bl.NuclearBall):
        stated = bl.L2Ball(constraint.radius)
    steps = [np.linalg.lstsq(A, residual, rcond=1e-13)[0]]
    _, values, axes = np.linalg.svd(A)
    whitening = axes.T / np.maximum(np.r_[values, np.ones(len(axes) - len(values))], 1e-9)
    for basis in (np.eye(len(axes)), whitening)[: 1 + (len(axes) < 30)]:
        z = cp.Variable((len(coef), 1))
        theta = coef[:, None] + (size * basis / case.norms[:, None]) @ z
        problem = cp.Problem(
            cp.Minimize(cp.sum_squares(residual / size - A @ basis @ z[:, 0])),
            conditions(cp, stated, theta, case.free),
        )
        with contextlib.suppress(cp.SolverError):
            problem.solve(solver="CLARABEL")
        steps += [] if z.value is None else [size * basis @ z.value[:, 0]]
    for step in steps:
        point = coef + step / case.norms
        if hasattr(stated, "groups") or isinstance(stated, bl.Box):
            whole = np.zeros(len(case.truth))
            whole[case.free] = point
            yield stated.project(whole)[case.free]
        else:
            yield stated.project(point)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("n", "p"), [(50, 12), (40, 270)])
@pytest.mark.parametrize(
    "family", ["l1", "l2", "group", "nuclear", "box", "nonnegative", "simplex", "projection"]
)
@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_optimal_means_the_minimum(hardship, family, n, p, seed):
    case = hard_case(hardship, n, p, seed)
    constraint = convex_set(family, case, [1e12, 0.9, 1.0, 3.0][(seed + HARDSHIPS.index(hardship)) % 4])
    model = case.fit(constraint)
    coef, report = model.coef_[case.free], model.report_
    best = min(case.rss(point) for point in rivals(case, constraint, coef))
    assert report.status == "optimal"
    case.assert_no_worse(coef, best)
    if report.gap is not None:
        case.assert_no_worse(coef, best + report.gap * case.null)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("n", "p"), [(50, 12), (40, 270)])
@pytest.mark.parametrize("family", ["none", "subspace", "rank"])
@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_closed_forms_reach_the_minimum(hardship, family, n, p, seed):
    case = hard_case(hardship, n, p, seed)
    used = np.arange(p) if family != "subspace" else np.flatnonzero((case.truth != 0) | (np.arange(p) < 10))
    if family == "rank":
        model = bl.BestLinearModel(bl.LowRank(1), keep=case.keep).fit(
            case.X, np.outer(case.y, [1, 2]), case.weights
        )
    else:
        model = case.fit(None if family == "none" else bl.Subspace(np.eye(p)[:, used]))
    assert model.report_.status == "optimal"
    least = least_rss(case, np.flatnonzero(np.isin(case.free, used)))
    case.assert_no_worse(np.atleast_2d(model.coef_)[0, case.free], least)


def least_rss(case, columns, positive=False):
    if positive:
        A = (case.A[:, columns] / case.norms[columns]).astype(float)
        return float(
            np.sum(
                (case.b - case.A[:, columns] @ (nnls(A, case.b.astype(float))[0] / case.norms[columns])) ** 2
            )
        )
    return float(np.sum(left_by(case, columns)[:, -1] ** 2))


def left_by(case, columns):
    """What a fit on these columns leaves of each column, at unit length, and last of y."""
    table = np.c_[case.A / case.norms, case.b]
    for _ in columns:
        lengths = np.linalg.norm(table[:, columns], axis=0)
        if lengths.max() > 1e-10:
            table = left_after(table, table[:, columns[lengths.argmax()]].copy())
    return table


def least_after_an_addition(case, columns, units):
    """Gram-Schmidt for all the units at once. A unit has one column or two."""
    table, labels = left_by(case, columns), np.unique(units)
    first, second = (table[:, [np.flatnonzero(units == label)[end] for label in labels]] for end in (0, -1))

    def less(values, along):
        squares = np.sum(along**2, axis=0)
        return values - along * np.sum(along * values, axis=0) / np.where(squares > 1e-20, squares, np.inf)

    return float(np.sum(less(less(table[:, -1:], first), less(second, first)) ** 2, axis=0).min())


def least_after_an_exchange(case, chosen, units, k, positive=False):
    stays = [chosen] if len(chosen) < k else [[c for c in chosen if c != out] for out in chosen]
    if positive:
        moved = (np.searchsorted(units, sorted({*rest, new})) for rest in stays for new in units)
        return min(least_rss(case, columns, positive) for columns in moved)
    return min(least_after_an_addition(case, np.flatnonzero(np.isin(units, rest)), units) for rest in stays)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("n", "p"), [(50, 12), (60, 400)])
@pytest.mark.parametrize("family", ["sparse", "positive", "dictionary", "groups"])
@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_no_exchange_helps(hardship, family, n, p, seed):
    case, k = hard_case(hardship, n, p, seed), 3 + (seed + len(hardship)) % 4
    labels = np.arange(p) % (p // 2) if family == "groups" else np.arange(p)
    constraint = {
        "sparse": bl.Sparse(k),
        "positive": bl.Sparse(k, positive=True),
        "dictionary": bl.Sparse(k, dictionary=np.eye(p)),
        "groups": bl.GroupSparse(k, labels),
    }[family]
    model = case.fit(constraint, [np.asarray, sparse.csc_array][seed % 2])
    coef, units = model.coef_[case.free], labels[case.free]
    chosen = np.unique(units[coef != 0]).tolist()
    assert len(chosen) <= k
    assert model.report_.status == "swap_optimal" or family in ("groups", "positive")
    assert model.report_.status in ("swap_optimal", "stationary") or (family == "groups" and k == p // 2)
    if family != "positive" or model.report_.status == "swap_optimal":
        case.assert_no_worse(coef, least_after_an_exchange(case, chosen, units, k, family == "positive"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_group_that_helps_only_beside_the_support_is_found(form, seed):
    """Its columns hardly correlate with y or the residual, so only the check of all exchanges sees it."""
    rng = np.random.default_rng(seed)
    X, hidden = rng.standard_normal((100, 900)), rng.standard_normal(100)
    X[:, 500] = X[:, 30] + 0.01 * hidden
    y = 5 * X[:, 30] + hidden + 0.1 * rng.standard_normal(100)
    model = bl.BestLinearModel(bl.GroupSparse(2, np.arange(900) // 3)).fit(form(X), y)
    assert np.unique(model.support_ // 3).tolist() == [10, 166]


@pytest.mark.parametrize(
    "constraint", [bl.Sparse(2), bl.GroupSparse(1, np.arange(8) // 2), bl.L1Ball(1.0), bl.L1Penalty(0.1)]
)
def test_classes_with_every_column_kept_reach_the_plain_minimum(constraint):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 8))
    y = (X[:, :3] + rng.gumbel(size=(120, 3))).argmax(axis=1)
    report = bl.BestLinearClassifier(constraint, keep=range(8)).fit(X, y).report_
    assert report.status == "optimal"
    assert report.loss == pytest.approx(bl.BestLinearClassifier().fit(X, y).report_.loss)
