"""Lists of candidates, of which one that lacks its size stands for the core's automatic grid."""

from copy import copy
from typing import Any

from bestlin import _core
from bestlin._inputs.problem import Problem
from bestlin._inputs.terms import Terms
from bestlin._parameters import one_or_many

from .base import Constraint
from .coding import compile_for


def listed_candidates(candidates: Any) -> list[Any]:
    listed = one_or_many(candidates)
    if not listed:
        raise ValueError("candidates is empty; give at least one constraint.")
    return listed


def has_grid(candidate: Any) -> bool:
    """A total has none, so leaving that out is refused."""
    name = candidate._size_name if isinstance(candidate, Constraint) else None
    return name is not None and name != "total" and getattr(candidate, name) is None


def compile_family(candidate: Any, terms: Terms) -> _core.Constraint:
    """At some size, if it has a grid."""
    return compile_for(candidate._resized(1) if has_grid(candidate) else candidate, terms)


def at_size(candidate: Any, size: float) -> Constraint | None:
    """A new object, with this size if it had none."""
    if not has_grid(candidate):
        return copy(candidate)
    return candidate._resized(int(size) if candidate._size_name in ("k", "rank") else size)


def expand_candidates(
    listed: list[Any], problem: Problem, options: _core.Options, max_k: int
) -> list[Constraint | None]:
    expanded: list[Constraint | None] = []
    for candidate in listed:
        if has_grid(candidate):
            sizes = _core.size_grid(
                problem.source(), compile_family(candidate, problem.terms), max_k, options
            )
            expanded += [at_size(candidate, size) for size in sizes]
        else:
            expanded.append(copy(candidate))
    return expanded
