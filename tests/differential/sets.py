"""Each set as bestlin takes it, and as cvxpy states it. `T` is the free columns' coefficients by targets."""

from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import bestlin as bl


@dataclass
class Set:
    name: str
    constraint: object
    conditions: Callable = lambda T: []
    # Moves a point that a solver left just outside into the set. Without it, the point is taken as it is.
    pull_in: Callable = lambda T: T
    penalty: Callable | None = None  # Per unit of weight.
    # The signs in which each free column's coefficient can grow without end or cost, if they tell it all.
    cone: tuple | None = None
    count: int | None = None  # For subsets: the most units. The conditions then hold on the support.
    units: np.ndarray | None = None


def cone_of(problem, down=False, up=False):
    size = len(problem.free)
    return np.broadcast_to(down, size), np.broadcast_to(up, size)


def has_classes(problem):
    return problem.loss == "multinomial"


def size(rng):
    return float(rng.choice([0.05, 0.5, 2, 200]))


def ball(name, constraint, radius, norm, cone, positive=False):
    def pull_in(T):
        T = np.maximum(T, 0) if positive else T
        reached = np.max(norm(cp.Constant(T)).value)
        return T * min(1, radius / reached) if reached > 0 else T

    return Set(name, constraint, lambda T: [norm(T) <= radius] + [T >= 0] * positive, pull_in, cone=cone)


def group_norm(problem, groups):
    own = groups[problem.free]
    return lambda T: sum(cp.norm(T[own == g], "fro") for g in np.unique(own))


def lasso_parts(problem, rng):
    weights = rng.choice([0, 0.5, 1, 3], problem.X.shape[1]) if rng.random() < 0.3 else None
    positive = bool(not has_classes(problem) and rng.random() < 0.25)
    own = np.ones(len(problem.free)) if weights is None else weights[problem.free]
    norm = (lambda T: own @ cp.norm(T, 2, axis=1)) if has_classes(problem) else (lambda T: own @ cp.abs(T))
    cone = cone_of(problem, (own == 0) & (not positive), own == 0)
    return {"weights": weights, "positive": positive}, norm, cone


def unconstrained(problem, rng):
    return Set("free", None, cone=cone_of(problem, True, True))


def l1_ball(problem, rng):
    (options, norm, cone), radius = lasso_parts(problem, rng), size(rng)
    return ball(f"L1Ball({radius})", bl.L1Ball(radius, **options), radius, norm, cone, options["positive"])


def l1_penalty(problem, rng):
    (options, norm, cone), alpha = lasso_parts(problem, rng), float(rng.choice([1e-3, 0.02, 0.2]))
    found = Set(f"L1Penalty({alpha})", bl.L1Penalty(alpha, **options), cone=cone)
    found.penalty = lambda T: alpha * cp.sum(norm(T))
    if options["positive"]:
        found.conditions, found.pull_in = lambda T: [T >= 0], lambda T: np.maximum(T, 0)
    return found


def l2_ball(problem, rng):
    radius = size(rng)
    return ball(
        f"L2Ball({radius})", bl.L2Ball(radius), radius, lambda T: cp.norm(T, 2, axis=0), cone_of(problem)
    )


def group_ball(problem, rng):
    radius, groups = size(rng), np.arange(problem.X.shape[1]) // rng.integers(2, 4)
    constraint = bl.GroupBall(radius, groups)
    return ball(f"GroupBall({radius})", constraint, radius, group_norm(problem, groups), cone_of(problem))


def group_penalty(problem, rng):
    alpha, groups = float(rng.choice([1e-3, 0.02, 0.2])), np.arange(problem.X.shape[1]) // rng.integers(2, 4)
    norm = group_norm(problem, groups)
    constraint = bl.GroupPenalty(alpha, groups)
    return Set(f"GroupPenalty({alpha})", constraint, penalty=lambda T: alpha * norm(T), cone=cone_of(problem))


def nuclear_ball(problem, rng):
    radius, columns = size(rng), len(problem.free)
    name = f"NuclearBall({radius})"
    if problem.y.shape[1] > 1:
        return ball(name, bl.NuclearBall(radius), radius, cp.normNuc, cone_of(problem))
    if columns % 2 or columns > 24:
        return None
    shape = (2, columns // 2)
    norm = lambda T: cp.normNuc(cp.reshape(T, shape, order="C"))  # noqa: E731
    return ball(name, bl.NuclearBall(radius, shape), radius, norm, cone_of(problem))


def bounded(name, constraint, low, high, cone):
    def conditions(T):
        return [low <= T] * bool(np.isfinite(low)) + [high >= T] * bool(np.isfinite(high))

    return Set(f"{name}({low}, {high})", constraint, conditions, lambda T: np.clip(T, low, high), cone=cone)


def box(problem, rng):
    low, high = [(-0.2, 0.3), (0, np.inf), (0, 1), (-200, 200), (0.1, 2), (-np.inf, 0.1)][rng.integers(6)]
    return bounded("Box", bl.Box(low, high), low, high, cone_of(problem, np.isinf(low), np.isinf(high)))


def projection(problem, rng):
    high = size(rng)
    constraint = bl.Projection(lambda point: np.clip(point, -high, high), convex=True)
    return bounded("Projection", constraint, -high, high, cone_of(problem))


def simplex(problem, rng):
    def pull_in(T):
        return np.maximum(T, 0) / np.maximum(T, 0).sum(axis=0)

    return Set(
        "Simplex", bl.Simplex(), lambda T: [T >= 0, cp.sum(T, axis=0) == 1], pull_in, cone=cone_of(problem)
    )


def subspace(problem, rng):
    basis = rng.normal(size=(problem.X.shape[1], 2))
    own = basis[problem.free]
    onto = own @ np.linalg.pinv(own)
    return Set("Subspace", bl.Subspace(basis), lambda T: [onto @ T == T], lambda T: onto @ T)


def polytope(problem, rng):
    rows, limits = rng.normal(size=(3, problem.X.shape[1])), rng.uniform(0.1, 1, 3)
    own, low = rows[:, problem.free], float(rng.choice([0, -1]))

    def pull_in(T):
        T = np.clip(T, low, 3)
        return T / max(1, np.max(own @ T / limits[:, None]))

    constraint = bl.Polytope(rows, limits, lower=low, upper=3)
    conditions = lambda T: [own @ T <= limits[:, None], low <= T, T <= 3]  # noqa: E731
    return Set(f"Polytope({low})", constraint, conditions, pull_in, cone=cone_of(problem))


def subsets(problem, rng):
    k, kind = int(rng.integers(1, 4)), rng.choice(["plain", "plain", "positive", "bounded", "groups"])
    units = np.arange(problem.X.shape[1])
    if kind == "groups":
        units //= 2
        found = Set("GroupSparse", bl.GroupSparse(k, units), cone=cone_of(problem, True, True))
    elif kind == "plain" or has_classes(problem):
        found = Set("Sparse", bl.Sparse(k), cone=cone_of(problem, True, True))
        if problem.loss == "squared" and rng.random() < 0.4:
            problem.options["search"] = "exact"
    elif kind == "positive":
        found = bounded("Sparse", bl.Sparse(k, positive=True), 0, np.inf, cone_of(problem, False, True))
    else:
        found = bounded("Sparse", bl.Sparse(k, lower=-0.3, upper=0.5), -0.3, 0.5, cone_of(problem))
    found.count, found.units = k, units[problem.free]
    return found


SETS = [
    unconstrained,
    unconstrained,
    l1_ball,
    l1_penalty,
    l1_penalty,
    l2_ball,
    group_ball,
    group_penalty,
    nuclear_ball,
    box,
    box,
    projection,
    simplex,
    subspace,
    polytope,
    subsets,
    subsets,
    subsets,
]
