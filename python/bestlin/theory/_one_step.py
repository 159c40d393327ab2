"""ρ and ν of the one-step inequality ‖h'‖ ≤ κ (ρ ‖h‖ + η ν).

Both are suprema over the tangent ball. Where that is a union of a few subspaces, up to sign, they are
computed exactly. Elsewhere they are approached from below, through directions that the projection yields.
"""

import math
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from bestlin._constraints import Sparse, Subspace
from bestlin._ranges import between, vector

from ._dimension import subspace_basis
from ._quantity import Quantity

# Limits on enumeration: ρ compares every pair of supports, and each support has a dense basis.
_MAX_SUPPORTS_TIMES_SIZE = 3000
_ASCENT_STARTS = 8
_ASCENT_STEPS = 50


def contraction(
    X: ArrayLike, constraint: Any, coef: ArrayLike, step: float, *, fit_intercept: bool = True
) -> Quantity:
    """ρ = sup |uᵀ(I − η AᵀA) v| over the tangent ball at `coef`, where A = [X 1].

    Each step multiplies the error by at most κρ, before noise; κ is 1 for a convex constraint, else 2.

    Parameters
    ----------
    X : array-like of shape (n, p)
    constraint : constraint or None
        With its size given.
    coef : array-like of shape (p,)
        The point θ*, which must satisfy the constraint.
    step : float
        The step η.
    fit_intercept : bool
        Whether A has the column of ones.

    Returns
    -------
    Quantity
        Exact for None, `Subspace`, and `Sparse` when C(p, k) (k + 2) ≤ 3000. Otherwise an estimate that is
        never too high, and so guarantees nothing.
    """
    step = between(step, "step", 0)
    design, point = _design_and_point(X, constraint, coef, fit_intercept)
    bases = _tangent_subspaces(constraint, point, fit_intercept)
    if bases is None:
        return Quantity(_ascend(design, constraint, point, step), "estimate")
    images = bases - step * (design.T @ design) @ bases
    norms = (np.linalg.norm(basis.T @ images[i:], 2, axis=(1, 2)).max() for i, basis in enumerate(bases))
    return Quantity(max(norms), "exact")


def effective_noise(
    X: ArrayLike,
    y: ArrayLike,
    constraint: Any,
    coef: ArrayLike,
    intercept: float = 0.0,
    *,
    fit_intercept: bool = True,
) -> Quantity:
    """ν = sup |vᵀ Aᵀ w| over the tangent ball at `coef`, where w is the residual of (coef, intercept).

    Each step adds at most κην to the error.

    Parameters
    ----------
    X, constraint, coef, fit_intercept
        As in `contraction`.
    y : array-like of shape (n,)
    intercept : float
        The intercept μ*.

    Returns
    -------
    Quantity
        Exact where `contraction` is; otherwise an estimate that is never too high.
    """
    design, point = _design_and_point(X, constraint, coef, fit_intercept)
    fitted = design[:, : len(point)] @ point + between(intercept, "intercept", -math.inf)
    gradient = design.T @ (vector(y, "y", len(design)) - fitted)
    bases = _tangent_subspaces(constraint, point, fit_intercept)
    if bases is None:
        return Quantity(abs(gradient @ _best_direction(constraint, point, gradient)), "estimate")
    return Quantity(np.linalg.norm(gradient @ bases, axis=1).max(), "exact")


def _design_and_point(
    X: ArrayLike, constraint: Any, coef: ArrayLike, fit_intercept: bool
) -> tuple[np.ndarray, np.ndarray]:
    design = check_array(X, dtype=np.float64, input_name="X")
    point = vector(coef, "coef", design.shape[1])
    if constraint is not None:
        if not hasattr(constraint, "project"):
            raise ValueError(f"constraint must be None or one of bestlin's constraints, got {constraint!r}.")
        projected = constraint.project(point)
        if np.linalg.norm(projected - point) > 1e-8 * np.linalg.norm(point):
            raise ValueError("coef does not satisfy the constraint. Pass constraint.project(coef).")
        point = projected
    return (np.column_stack([design, np.ones(len(design))]) if fit_intercept else design), point


def _tangent_subspaces(constraint: Any, point: np.ndarray, fit_intercept: bool) -> np.ndarray | None:
    """A stack of bases, with orthonormal or zero columns, or None if there is no short list of them."""
    p = len(point)
    if constraint is None:
        bases = np.eye(p)[None]
    elif isinstance(constraint, Subspace):
        bases = subspace_basis(constraint, p)[None]
    elif isinstance(constraint, Sparse) and constraint.k is not None and constraint == Sparse(constraint.k):
        k = min(constraint.k, p)
        if math.comb(p, k) * (k + 2) > _MAX_SUPPORTS_TIMES_SIZE:
            return None
        bases = np.stack([_sparse_directions(point, list(support)) for support in combinations(range(p), k)])
    else:
        return None
    # The last column stays zero without an intercept, so that no basis is empty.
    extended = np.zeros((len(bases), p + bool(fit_intercept), bases.shape[2] + 1))
    extended[:, :p, :-1] = bases
    extended[:, p:, -1] = 1.0
    return extended


def _sparse_directions(point: np.ndarray, support: list[int]) -> np.ndarray:
    """Multiples of θ − θ*, for θ on the support, fill the span of its axes and of the rest of θ*."""
    basis = np.zeros((len(point), len(support) + 1))
    basis[support, range(len(support))] = 1.0
    rest = point.copy()
    rest[support] = 0.0
    basis[:, -1] = _unit(rest)
    return basis


def _unit(direction: np.ndarray) -> np.ndarray:
    return direction / (np.linalg.norm(direction) or 1.0)


def _best_direction(constraint: Any, point: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A member v of the extended tangent ball with a large |v·target|.

    A short move, projected back, gives the best one for a convex set. Other sets may need a long move.
    """
    pull, intercept_pull = target[: len(point)], target[len(point) :]
    size = float(np.linalg.norm(point)) or 1.0
    candidates = []
    for length in size * np.array([1e-6, -1e-6, 1.0, -1.0, 1e3, -1e3]):
        move = constraint.project(point + length * _unit(pull)) - point
        # A move that is lost in round-off points nowhere in particular.
        direction = _unit(move) if np.linalg.norm(move) > 1e-10 * size else np.zeros_like(move)
        gain = direction @ pull
        candidates.append(np.concatenate([abs(gain) * direction, math.copysign(1, gain) * intercept_pull]))
    return _unit(max(candidates, key=lambda candidate: abs(candidate @ target)))


def _ascend(design: np.ndarray, constraint: Any, point: np.ndarray, step: float) -> float:
    """Maximise |uᵀ M v| over u and v in turn, from several starts."""
    best = 0.0
    for image in np.random.default_rng(0).standard_normal((_ASCENT_STARTS, design.shape[1])):
        direction = _best_direction(constraint, point, image)
        for _ in range(_ASCENT_STEPS):
            image = direction - step * (design.T @ (design @ direction))
            direction = _best_direction(constraint, point, image)
            best = max(best, abs(float(direction @ image)))
    return best
