"""Lists of candidates, with automatic grids in place of the sizes that were left out."""

from bisect import bisect_left
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from bestlin import _core
from bestlin._inputs.problem import Problem
from bestlin._losses import Loss

from .base import Constraint, compile_constraint, size_of
from .coding import compile_for, on_terms

_GROWTH = 1.12  # Every size up to 17, then steps of about this factor.
_FINER = 8  # Radii then differ by about 0.5% near the top of the grid, where a narrow dip can lie.
_NEARLY_UNPENALISED = 1e-3  # As a share of the alpha that leaves the model empty. LassoCV ends there too.
_FURTHER_ALPHAS = 33  # On wide X the grid ends ten times higher. These span that in LassoCV's steps.


@dataclass(frozen=True)
class Candidate:
    constraint: Constraint | None
    compiled: _core.Constraint
    ends_grid: bool = False  # Whether it is the last of an automatic grid that could have gone further.
    skipped: tuple[int, ...] = ()  # The sizes between it and its neighbours on an automatic grid.
    further: tuple[
        float, ...
    ] = ()  # The radii or alphas to try as well if it is chosen, smaller models first.

    @classmethod
    def of(cls, constraint: Any, ends_grid: bool = False, **others: Any) -> "Candidate":
        return cls(constraint, compile_constraint(constraint), ends_grid, **others)

    def with_skipped(self, previous: "Candidate", following: "Candidate | None") -> list["Candidate"]:
        """This and the sizes that it skipped, less those that these neighbours show to be listed."""
        assert self.constraint is not None
        own = self.constraint._size()
        upper = size_of(following.constraint) if following and self.skipped[-1] > own else np.inf
        sizes = sorted(size for size in (own, *self.skipped) if size_of(previous.constraint) < size < upper)
        return [
            Candidate.of(self.constraint._resized(size), self.ends_grid and size == own) for size in sizes
        ]


def listed_candidates(candidates: Any) -> list[Any]:
    listed = list(candidates) if np.iterable(candidates) and not isinstance(candidates, str) else [candidates]
    if not listed:
        raise ValueError("candidates is empty; give at least one constraint.")
    return listed


def expand_candidates(
    candidates: Any, problem: Problem, options: _core.Options, max_k: int, from_empty: bool = False
) -> list[Candidate]:
    """With `from_empty`, each grid begins with the model that has no columns."""
    listed = listed_candidates(candidates)
    return [
        found for constraint in listed for found in _expand(constraint, problem, options, max_k, from_empty)
    ]


def _expand(
    constraint: Any, problem: Problem, options: _core.Options, max_k: int, from_empty: bool
) -> list[Candidate]:
    name = constraint._size_name if isinstance(constraint, Constraint) else None
    if name is None or getattr(constraint, name) is not None:
        return [Candidate.of(copy(constraint))]
    family = on_terms(constraint._resized(1), problem.terms, options)
    if family.size_kind == _core.Size.total:
        return [Candidate.of(constraint)]  # A total has no grid, so this is refused.
    if family.size_kind == _core.Size.penalty:
        return _on_alphas(constraint, _core.grid(problem.source(), family, options), problem.loss)
    if family.size_kind == _core.Size.radius:
        radii = _core.grid(problem.source(), family, options)
        return _on_radii(constraint, sorted({0.0, *radii}) if from_empty else radii)
    possible = max(family.largest_count(len(problem.terms) - len(options.keep), problem.n_targets), 1)
    allowed = range(0 if from_empty else 1, min(possible, max_k) + 1)

    def why_empty(size: int) -> str:
        compiled = compile_for(constraint._resized(size), problem.terms)
        return compiled.why_empty(len(problem.terms), options.keep, problem.n_targets)

    if reason := why_empty(allowed[-1]):
        raise ValueError(reason + (f" The grid ends at max_k={max_k}." if max_k < possible else ""))
    smallest = allowed[bisect_left(allowed, True, key=lambda k: not why_empty(k))]
    return _on_counts(constraint, _geometric_sizes(smallest, allowed[-1]), max_k < possible)


def _on_counts(constraint: Constraint, sizes: list[int], could_go_on: bool) -> list[Candidate]:
    return [
        Candidate.of(
            constraint._resized(size),
            could_go_on and size == sizes[-1],
            skipped=(*range(below + 1, size), *range(size + 1, above)),
        )
        for below, size, above in _with_neighbours(sizes)
    ]


def _on_radii(constraint: Constraint, radii: list[float]) -> list[Candidate]:
    return [
        Candidate.of(
            constraint._resized(radius),
            radius == radii[-1] and len(radii) > 1,
            further=(*_between(below, radius), *_between(radius, above)) if radius > 0 else (),
        )
        for below, radius, above in _with_neighbours(radii)
    ]


def _on_alphas(constraint: Constraint, alphas: list[float], loss: Loss) -> list[Candidate]:
    least = _NEARLY_UNPENALISED * alphas[0]
    could_go_on = alphas[0] > alphas[-1] > least
    # Other losses may have no minimum without the penalty, and take very long near it.
    goes_on = could_go_on and loss.is_least_squares
    further = np.geomspace(alphas[-1], least, _FURTHER_ALPHAS + 1)[1:].tolist() if goes_on else []
    last = Candidate.of(constraint._resized(alphas[-1]), could_go_on and not goes_on, further=tuple(further))
    return [*(Candidate.of(constraint._resized(alpha)) for alpha in alphas[:-1]), last]


def _with_neighbours(sizes: list[Any]) -> Iterator[tuple[Any, Any, Any]]:
    """At either end, a size stands in for the neighbour that it lacks."""
    return zip([sizes[0], *sizes], sizes, [*sizes[1:], sizes[-1]], strict=False)


def _between(low: float, high: float) -> list[float]:
    return [low + (high - low) * step / _FINER for step in range(1, _FINER)] if low < high else []


def _geometric_sizes(smallest: int, largest: int) -> list[int]:
    sizes = [smallest]
    while sizes[-1] < largest:
        sizes.append(min(max(sizes[-1] + 1, int(sizes[-1] * _GROWTH)), largest))
    return sizes
