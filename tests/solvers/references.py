"""Test problems, and answers to them that owe nothing to bestlin's solvers."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pytest

import bestlin as bl

SETTINGS = {
    "plain": {},
    "no_intercept": {"fit_intercept": False},
    "standardize": {"standardize": True},
    "ridge": {"ridge": 0.1},
    "keep": {"keep": (1, 6)},
    "weights": {"weighted": True},
    "all": {"standardize": True, "ridge": 0.03, "keep": (1, 6), "weighted": True},
    "all_no_intercept": {
        "fit_intercept": False,
        "standardize": True,
        "ridge": 0.03,
        "keep": (1, 6),
        "weighted": True,
    },
}


def regression(n, p, seed=0, targets=None, noise=1.0, correlation=0.6, spread=0.5):
    """Correlated columns with unequal means and scales, of which five matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    shape = () if targets is None else (targets,)
    active = rng.choice(p, min(p, 5), replace=False)
    y = X[:, active] @ rng.standard_normal((len(active), *shape)) + noise * rng.standard_normal((n, *shape))
    return (X + rng.uniform(-1, 1, p)) * 10 ** rng.uniform(-spread, spread, p), y + 3


def uneven_weights(n):
    return np.random.default_rng(5).choice([0, 0.3, 1, 2.5], n, p=[0.1, 0.3, 0.3, 0.3])


@dataclass
class Task:
    """The objective, written out. Its `design` and `response` have the intercept and `keep` solved for."""

    X: np.ndarray
    y: np.ndarray
    fit_intercept: bool = True
    standardize: bool = False
    ridge: float = 0.0
    keep: tuple = ()
    weighted: bool = False

    def __post_init__(self):
        n, p = self.X.shape
        self.w = uneven_weights(n) if self.weighted else np.ones(n)
        self.free = np.setdiff1d(np.arange(p), self.keep)
        A, B = (
            np.sqrt(self.w)[:, None] * (M - self.fit_intercept * np.average(M, 0, self.w))
            for M in (self.X, self.y.reshape(n, -1))
        )
        self.null_loss = np.sum(B**2) / 2
        self.norms = np.linalg.norm(A, axis=0)[self.free]
        self.norms[self.norms == 0] = 1
        self.units = self.norms / np.sqrt(self.w.sum()) if self.standardize else np.ones(len(self.free))
        kept = np.linalg.qr(A[:, list(self.keep)])[0]
        A = A[:, self.free] / self.norms
        self.design, self.response = A - kept @ (kept.T @ A), B - kept @ (kept.T @ B)

    def options(self):
        return {name: getattr(self, name) for name in ("fit_intercept", "standardize", "ridge", "keep")}

    def sample_weight(self):
        return self.w if self.weighted else None

    def fit(self, constraint, **options):
        model = bl.BestLinearModel(constraint, **self.options(), **options)
        return model.fit(self.X, self.y, self.sample_weight())

    def for_target(self, target):
        return replace(self, y=self.y[:, target])

    def loss(self, coef, intercept):
        squares = (self.y - self.X @ coef.T - intercept) ** 2
        penalty = self.ridge * np.sum((coef[..., self.free] * self.norms) ** 2)
        return (np.sum(self.w @ squares) + penalty) / 2

    def checked_loss(self, model):
        """The model's loss, once its own account of itself has been confirmed."""
        loss = self.loss(model.coef_, model.intercept_)
        assert model.report_.loss == pytest.approx(loss, abs=1e-8 * self.null_loss)
        assert model.report_.null_loss == pytest.approx(self.null_loss, rel=1e-9)
        assert self.fit_intercept or not np.any(model.intercept_)
        return loss

    def constrained(self, coef):
        """What the constraint reads, as (free features, targets)."""
        return (np.atleast_2d(coef)[:, self.free] * self.units).T

    def augmented(self, columns=slice(None)):
        """A plain least-squares problem with the ridge term as further rows."""
        A = self.design[:, columns]
        if not self.ridge:
            return A, self.response
        zeros = np.zeros((A.shape[1], self.response.shape[1]))
        return np.r_[A, np.sqrt(self.ridge) * np.eye(A.shape[1])], np.r_[self.response, zeros]

    def loss_on(self, columns):
        """The least loss on these of the free columns."""
        return least_loss(*self.augmented(list(columns)))

    def loss_in_span(self, basis):
        A, B = self.augmented()
        return least_loss(A @ (basis * (self.norms / self.units)[:, None]), B)

    def best_subset_loss(self, k):
        return min(self.loss_on(columns) for columns in combinations(range(len(self.free)), k))

    def best_exchange_loss(self, support):
        """The least loss after replacing any one of these columns by any other."""
        A, B = self.augmented()
        best = np.inf
        for leaving in support:
            Q = np.linalg.qr(A[:, [j for j in support if j != leaving]])[0]
            left, residual = A - Q @ (Q.T @ A), B - Q @ (Q.T @ B)
            variance = np.sum(left**2, axis=0)
            usable = variance > 2e-9
            gains = np.sum((left[:, usable].T @ residual) ** 2, axis=1) / variance[usable]
            best = min(best, (np.sum(residual**2) - gains.max()) / 2)
        return best

    def convex_minimum(self, constraint):
        cp = pytest.importorskip("cvxpy")
        size = np.sqrt(2 * self.null_loss)
        beta = cp.Variable((len(self.free), self.response.shape[1]))
        theta = cp.multiply((size * self.units / self.norms)[:, None], beta)
        squares = cp.sum_squares(self.response / size - self.design @ beta)
        squares += self.ridge * cp.sum_squares(beta)
        problem = cp.Problem(cp.Minimize(squares), conditions(cp, constraint, theta, self.free))
        return problem.solve(solver="CLARABEL") * self.null_loss

    def assert_feasible(self, constraint, coef):
        theta = self.constrained(coef)
        if isinstance(constraint, bl.Box):
            lower, upper = _bounds(constraint, self.free)
            slack = 1e-12 * np.abs(theta) * self.standardize
            assert (theta >= lower - slack).all()
            assert (theta <= upper + slack).all()
        elif isinstance(constraint, bl.Simplex):
            assert theta.min() >= 0
            np.testing.assert_allclose(theta.sum(axis=0), constraint.total, rtol=1e-9)
        elif isinstance(constraint, bl.Polytope):
            for A, b, is_equality in _linear_rows(constraint, self.free):
                excess = A @ theta - b
                slack = 1e-9 * (np.abs(A) @ np.abs(theta) + np.abs(b)) + 1e-13
                assert ((np.abs(excess) if is_equality else excess) <= slack).all()
            self.assert_feasible(_box_of(constraint), coef)
        else:
            assert self.norm(constraint, theta) <= constraint.radius * (1 + 1e-9)
            assert not getattr(constraint, "positive", False) or theta.min() >= 0

    def norm(self, ball, theta):
        if isinstance(ball, bl.GroupBall):
            labels = np.asarray(ball.groups)[self.free]
            return sum(np.linalg.norm(theta[labels == label]) for label in np.unique(labels))
        if isinstance(ball, bl.NuclearBall):
            matrices = [theta] if ball.shape is None else theta.T.reshape(-1, *ball.shape)
            return max(np.linalg.norm(matrix, "nuc") for matrix in matrices)
        theta = theta * _weights(ball, self.free)
        return np.linalg.norm(theta, 1 if isinstance(ball, bl.L1Ball) else 2, axis=0).max()


def least_loss(A, B):
    A = A / np.maximum(np.linalg.norm(A, axis=0), 1e-300)
    return np.sum((B - A @ np.linalg.lstsq(A, B, rcond=1e-11)[0]) ** 2) / 2


def _bounds(box, free):
    return (
        np.full((len(free), 1), bound) if np.ndim(bound) == 0 else np.asarray(bound)[free, None]
        for bound in (box.lower, box.upper)
    )


def _weights(ball, free):
    return 1.0 if getattr(ball, "weights", None) is None else np.asarray(ball.weights)[free, None]


def _box_of(polytope):
    return bl.Box(
        *(sign * np.inf if b is None else b for sign, b in ((-1, polytope.lower), (1, polytope.upper)))
    )


def _linear_rows(polytope, free):
    pairs = (polytope.A_ub, polytope.b_ub, False), (polytope.A_eq, polytope.b_eq, True)
    return [(np.asarray(A)[:, free], np.asarray(b)[:, None], is_eq) for A, b, is_eq in pairs if A is not None]


def conditions(cp, constraint, theta, free):
    if isinstance(constraint, bl.Box):
        lower, upper = _bounds(constraint, free)
        low, high = np.isfinite(lower[:, 0]), np.isfinite(upper[:, 0])
        stated = [theta[low] >= lower[low]] if low.any() else []
        return stated + ([theta[high] <= upper[high]] if high.any() else [])
    if isinstance(constraint, bl.Simplex):
        return [theta >= 0, cp.sum(theta, axis=0) == constraint.total]
    if isinstance(constraint, bl.Polytope):
        rows = [A @ theta == b if is_eq else A @ theta <= b for A, b, is_eq in _linear_rows(constraint, free)]
        return rows + conditions(cp, _box_of(constraint), theta, free)
    if isinstance(constraint, bl.L1Ball):
        sizes = cp.sum(cp.multiply(_weights(constraint, free), cp.abs(theta)), axis=0)
        return [sizes / (constraint.radius or 1) <= (constraint.radius > 0)] + [
            theta >= 0
        ] * constraint.positive
    theta = theta / constraint.radius
    if isinstance(constraint, bl.GroupBall):
        labels = np.asarray(constraint.groups)[free]
        return [_sum_of_group_norms(cp, theta, labels) <= 1]
    if isinstance(constraint, bl.NuclearBall):
        if constraint.shape is None:
            return [cp.normNuc(theta) <= 1]
        return [
            cp.normNuc(cp.reshape(theta[:, t], constraint.shape, order="C")) <= 1
            for t in range(theta.shape[1])
        ]
    return [cp.norm(theta[:, t], 2) <= 1 for t in range(theta.shape[1])]


def _sum_of_group_norms(cp, theta, labels):
    """Groups of one size are taken together, since cvxpy is slow over many small terms."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    total = 0
    for size in {len(group) for group in members}:
        rows = np.concatenate([group for group in members if len(group) == size])
        stacked = cp.reshape(theta[rows], (len(rows) // size, size * theta.shape[1]), order="C")
        total += cp.sum(cp.norm(stacked, 2, axis=1))
    return total
