"""How large the tangent cone of a constraint is, and how many rows that calls for."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, ndtr, poch

from bestlin._constraints import (
    Box,
    GroupBall,
    GroupSparse,
    L1Ball,
    L2Ball,
    LowRank,
    NuclearBall,
    Simplex,
    Sparse,
    Subspace,
)
from bestlin._constraints.arguments import group_numbers
from bestlin._ranges import between, count, finite_array, non_negative

from ._quantity import Quantity

# Singular values below this share of the largest are round-off from a projection.
_RANK_TOLERANCE = 1e-10


def statistical_dimension(constraint: Any, coef: ArrayLike) -> Quantity:
    """The effective number of parameters, E sup (v·g)² over the tangent ball at `coef`, for Gaussian g.

    For a convex constraint it lies between ω² and ω² + 1, and noiseless recovery from Gaussian rows starts
    to succeed at this many rows. The intercept is not counted.

    Parameters
    ----------
    constraint : constraint or None
        Any but `Projection`, `Polytope`, `L1Ball` with weights or a sign, and `Sparse` with a dictionary.
        Side conditions of `Sparse` are ignored. The radius of a ball is taken to be the norm of
        `coef`, as the theorems assume. A k or a rank that is left out is taken from `coef` too.
    coef : array-like of shape (p,)
        The point θ*. Only its pattern matters: its support, active groups, rank or active bounds. With
        `LowRank` and `NuclearBall` it may be a matrix.

    Returns
    -------
    Quantity
        Exact for None, `Subspace`, `L2Ball` and `Box`; an estimate for `NuclearBall`; otherwise an upper
        bound, which for `L1Ball` and `GroupBall` is close.
    """
    point = finite_array(coef, "coef")
    if constraint is None:
        return Quantity(point.size, "exact")
    if isinstance(constraint, LowRank):
        return _low_rank(_as_matrix(point, constraint.shape), constraint.rank)
    if isinstance(constraint, NuclearBall):
        return _nuclear_ball(_as_matrix(point, constraint.shape))
    if point.ndim != 1:
        raise ValueError(f"coef must be a vector for {type(constraint).__name__}, got shape {point.shape}.")

    match constraint:
        case Sparse() if constraint.dictionary is not None:
            raise ValueError("With a dictionary, pass Sparse(k) alone and the atoms' weights as coef.")
        case Sparse():
            return _few_groups(np.ones(len(point)), point != 0, constraint.k)
        case GroupSparse():
            return _few_groups(*_sizes_and_activity(point, constraint.groups), constraint.k)
        case L1Ball(weights=None, positive=False):
            return _group_ball(np.ones(len(point)), point != 0)
        case GroupBall():
            return _group_ball(*_sizes_and_activity(point, constraint.groups))
        case L2Ball():
            return Quantity(len(point) - 0.5 if point.any() else 0.0, "exact")  # a half-space
        case Subspace():
            return Quantity(subspace_basis(constraint, len(point)).shape[1], "exact")
        case Box():
            return _box(point, constraint.lower, constraint.upper)
        case Simplex():
            return _simplex(point)
    raise ValueError(
        f"No formula gives the statistical dimension of {constraint!r}. Pass one of bestlin's built-in "
        "constraints, or None for the upper bound p."
    )


def gaussian_width(constraint: Any, coef: ArrayLike) -> Quantity:
    """The Gaussian width ω = E sup v·g of the tangent ball at `coef`.

    Parameters
    ----------
    constraint, coef
        As in `statistical_dimension`.

    Returns
    -------
    Quantity
        Exact for None and `Subspace`. Otherwise the root of the statistical dimension: an upper bound, or
        for `NuclearBall` an estimate.
    """
    dimension = statistical_dimension(constraint, coef)
    if constraint is None or isinstance(constraint, Subspace):
        return Quantity(float(_chi_mean(np.array(dimension))), "exact")
    return Quantity(math.sqrt(dimension), "estimate" if dimension.kind == "estimate" else "upper bound")


def suggested_sample_size(constraint: Any, coef: ArrayLike, *, sigma: float = 0.0, error: float = 0.1) -> int:
    """About how many whitened rows bring ‖θ − θ*‖ down to `error`: δ (1 + σ²/error²) + 1.

    It solves error² = σ² δ/(n − δ − 1), with δ the statistical dimension. That is the exact mean for a
    subspace and Gaussian rows.

    Parameters
    ----------
    constraint, coef
        As in `statistical_dimension`.
    sigma : float
        The standard deviation of the best model's residual. At 0 the answer is where exact recovery begins.
    error : float
        The error aimed for, in the units of y.

    Returns
    -------
    int
        An estimate.
    """
    noise_to_error = non_negative(sigma, "sigma") / between(error, "error", 0)
    return math.ceil(statistical_dimension(constraint, coef) * (1 + noise_to_error**2)) + 1


def subspace_basis(constraint: Any, p: int) -> np.ndarray:
    """Orthonormal columns that span a `Subspace`."""
    basis = finite_array(constraint.basis, "basis")
    if len(basis) != p:
        raise ValueError(f"basis must have one row per coefficient ({p}), got {len(basis)}.")
    basis = basis.reshape(p, -1)
    magnitudes = np.abs(basis).max(axis=0)
    left, values, _ = np.linalg.svd(basis / np.where(magnitudes > 0, magnitudes, 1.0), full_matrices=False)
    return left[:, values > _RANK_TOLERANCE * values[0]]


def _minimum(convex: Callable[[float], Any], low: float, high: float) -> float:
    found = minimize_scalar(convex, bounds=(low, high), method="bounded", options={"xatol": 1e-9})
    return float(min(found.fun, convex(low)))


def _chi_mean(degrees: np.ndarray) -> np.ndarray:
    return math.sqrt(2) * poch(degrees / 2, 0.5)


def _sizes_and_activity(point: np.ndarray, groups: Any) -> tuple[np.ndarray, np.ndarray]:
    if np.shape(groups) != point.shape:
        raise ValueError(
            f"groups must have one label per coefficient ({len(point)}), got {np.shape(groups)}."
        )
    _, members, sizes = np.unique(group_numbers(groups), return_inverse=True, return_counts=True)
    return sizes, np.bincount(members, weights=point != 0) > 0


def _allowed(limit: object, used: int, name: str, what: str) -> int:
    allowed = used if limit is None else count(limit, name, minimum=0)
    if used > allowed:
        raise ValueError(f"coef has {used} {what}, more than {name}={allowed}. Project it first.")
    return allowed


def _few_groups(sizes: np.ndarray, active: np.ndarray, k: int | None) -> Quantity:
    """The cone lies within the active groups and any k others.

    For every t, the k largest of some numbers add up to at most kt plus everybody's excess over t.
    """
    others = _allowed(k, int(active.sum()), "k", "nonzero entries or groups")
    degrees, repeats = np.unique(sizes[~active], return_counts=True)

    def largest_chi_squares(t: float) -> float:
        return others * t + repeats @ (degrees * chdtrc(degrees + 2, t) - t * chdtrc(degrees, t))

    bound = _minimum(largest_chi_squares, 0, 2 * sizes.max() + 100)
    return Quantity(sizes[active].sum() + bound, "upper bound")


def _group_ball(sizes: np.ndarray, active: np.ndarray) -> Quantity:
    """The mean squared distance from g to t times the subdifferential of the norm, at the best t."""
    degrees, repeats = np.unique(sizes[~active], return_counts=True)
    active_size, active_count = sizes[active].sum(), active.sum()

    def squared_distance(t: float) -> float:
        excess = (
            degrees * chdtrc(degrees + 2, t**2)
            - 2 * t * _chi_mean(degrees) * chdtrc(degrees + 1, t**2)
            + t**2 * chdtrc(degrees, t**2)
        )
        return active_size + active_count * t**2 + repeats @ excess

    return Quantity(_minimum(squared_distance, 0, math.sqrt(sizes.max()) + 10), "upper bound")


def _simplex(point: np.ndarray) -> Quantity:
    if point.min() < 0 or not point.any():
        raise ValueError("coef must be non-negative and not all zero to lie in a simplex. Project it first.")
    nonzeros = np.count_nonzero(point)

    def squared_distance(t: float) -> float:
        excess = (1 + t**2) * ndtr(-t) - t * math.exp(-(t**2) / 2) / math.sqrt(2 * math.pi)
        return nonzeros * (1 + t**2) + (len(point) - nonzeros) * excess

    return Quantity(_minimum(squared_distance, 0, 10), "upper bound")


def _box(point: np.ndarray, lower: ArrayLike | None, upper: ArrayLike | None) -> Quantity:
    """Each direction in which a coordinate is free to move counts one half."""
    floor = np.broadcast_to(-np.inf if lower is None else lower, point.shape)
    ceiling = np.broadcast_to(np.inf if upper is None else upper, point.shape)
    if not np.all((floor <= point) & (point <= ceiling)):
        raise ValueError("coef lies outside the box. Project it first.")
    return Quantity((np.sum(point > floor) + np.sum(point < ceiling)) / 2, "exact")


def _as_matrix(point: np.ndarray, shape: tuple[int, int] | None) -> np.ndarray:
    if shape is None and point.ndim == 2:
        return point
    if shape is None or np.shape(shape) != (2,) or math.prod(shape) != point.size:
        raise ValueError(f"Pass coef as a matrix, or a shape with {point.size} entries; got shape={shape!r}.")
    return point.reshape(shape)


def _rank(matrix: np.ndarray) -> int:
    values = np.linalg.svd(matrix, compute_uv=False)
    return int(np.sum(values > _RANK_TOLERANCE * values[0]))


def _low_rank(matrix: np.ndarray, rank: int | None) -> Quantity:
    """Directions have rank at most the sum of the two ranks, and E ‖G‖² ≤ (√d1 + √d2)² + 1."""
    used = _rank(matrix)
    direction_rank = used + _allowed(rank, used, "rank", "nonzero singular values")
    squared_spectral_norm = sum(map(math.sqrt, matrix.shape)) ** 2 + 1
    return Quantity(min(direction_rank * squared_spectral_norm, matrix.size), "upper bound")


def _nuclear_ball(matrix: np.ndarray) -> Quantity:
    """As `_group_ball`, with simulated singular values of the block that θ* does not touch."""
    rank = _rank(matrix)
    height, width = matrix.shape[0] - rank, matrix.shape[1] - rank
    if height * width == 0:
        return Quantity(matrix.size, "estimate")
    draws = math.ceil(100_000 / (height * width))
    blocks = np.random.default_rng(0).standard_normal((draws, height, width))
    values = np.linalg.svd(blocks, compute_uv=False)

    def squared_distance(t: float) -> float:
        return matrix.size - height * width + rank * t**2 + np.sum(np.maximum(values - t, 0) ** 2) / draws

    return Quantity(_minimum(squared_distance, 0, values.max() + 1), "estimate")
