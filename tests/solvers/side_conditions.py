"""Sparse's side conditions written out: which supports they allow, and the best fit on each."""

from itertools import combinations, product

import numpy as np
from sklearn.preprocessing import PolynomialFeatures


def bounds_of(sparse, p):
    lower = np.broadcast_to(-np.inf if sparse.lower is None else sparse.lower, p)
    upper = np.broadcast_to(np.inf if sparse.upper is None else sparse.upper, p)
    return np.maximum(lower, 0) if sparse.positive else lower, upper


def divisors_of(columns, degree, interaction_only=False):
    expansion = PolynomialFeatures(degree, interaction_only=interaction_only, include_bias=False)
    powers = expansion.fit(np.zeros((1, columns))).powers_
    return [set(np.flatnonzero((powers <= own).all(axis=1))) for own in powers]


def is_allowed(sparse, support, divisors=None, keep=()):
    if len(support) > sparse.k:
        return False
    if sparse.groups is not None and len(support):
        counts = np.unique(np.asarray(sparse.groups)[list(support)], return_counts=True)[1]
        if counts.max() > sparse.per_group:
            return False
    return not sparse.hierarchy or all(divisors[j] <= {*support, *keep} for j in support)


def allowed_supports(sparse, free, divisors=None, keep=()):
    every = (support for size in range(sparse.k + 1) for support in combinations(free, size))
    return [list(support) for support in every if is_allowed(sparse, support, divisors, keep)]


def assert_allowed(sparse, theta, divisors=None, keep=()):
    """`theta` has an entry for every feature, and 0 for the kept ones."""
    support = np.flatnonzero(theta)
    lower, upper = bounds_of(sparse, len(theta))
    assert is_allowed(sparse, support, divisors, keep)
    assert (theta[support] >= lower[support] - 1e-12).all()
    assert (theta[support] <= upper[support] + 1e-12).all()
    assert sparse.total is None or abs(theta.sum() - sparse.total) <= 1e-9


def least_on_faces(A, b, lower, upper, total, cutoff=np.inf):
    """The least ‖b − Aθ‖² / 2, from every way to hold some of θ at its bounds.

    If it is above `cutoff` even without the bounds, that lower value is given.
    """
    best = np.inf
    ends = [[np.nan, *(end for end in pair if np.isfinite(end))] for pair in zip(lower, upper, strict=True)]
    for held in product(*ends):
        theta = np.array(held, dtype=float)
        moving = np.flatnonzero(np.isnan(theta))
        theta[moving] = 0
        directions = np.eye(len(theta))[:, moving]
        if total is not None and len(moving):
            theta[moving[0]] = total - theta.sum()
            directions = directions[:, 1:] - directions[:, :1]
        theta += directions @ np.linalg.lstsq(A @ directions, b - A @ theta, rcond=None)[0]
        is_inside = (theta >= lower - 1e-12).all() and (theta <= upper + 1e-12).all()
        is_feasible = is_inside and (total is None or abs(theta.sum() - total) < 1e-12)
        loss = np.sum((b - A @ theta) ** 2) / 2
        if len(moving) == len(theta) and (is_feasible or loss > cutoff):
            return loss
        if is_feasible:
            best = min(best, loss)
    return best
