"""The indicators that a fit uses inside, and a constraint as it applies to them.

`coef_` measures levels against the first, so shrinking it would pull them all towards that one. A shrunk fit
therefore gives every level an indicator, unless the constraint singles out some of the column's terms.
"""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bestlin import _core
from bestlin._inputs.levels import Placeholder
from bestlin._inputs.problem import Problem
from bestlin._inputs.recoding import sources
from bestlin._inputs.terms import Terms

from .arguments import group_numbers, optional_bounds
from .base import Constraint, compile_constraint

_UNBOUNDED = {"lower": -np.inf, "upper": np.inf}


def compile_for(constraint: Constraint | None, terms: Terms) -> _core.Constraint:
    if terms.origin is not None and constraint is not None and (arrays := _term_arrays(constraint)):
        constraint, places = copy(constraint), sources(terms)
        for name, array in arrays.items():
            setattr(constraint, name, array[..., places])
    return compile_constraint(constraint)


def coded_for(problem: Problem, constraint: Any, options: _core.Options) -> Problem:
    """The problem that this constraint is to be fitted to."""
    return with_indicators(
        problem, symmetric_columns(problem.terms, [constraint], options.ridge > 0, options)
    )


def symmetric_columns(
    terms: Terms, constraints: Sequence[Any], has_ridge: bool, options: _core.Options
) -> list[int]:
    """Those that need an indicator for every level. A proof counts terms, so it takes them as they are."""
    if not terms.encoding.levels or options.search == _core.Search.exact:
        return []
    if not all(follows_terms(one, terms) for one in constraints):
        return []
    if not has_ridge and not any(one is not None and one._shrinks for one in constraints):
        return []
    is_singled_out = np.zeros(len(terms), bool)
    for constraint in filter(None, constraints):
        is_singled_out |= _singled_out(constraint, terms)
    is_singled_out[options.keep] = False  # They are outside the constraint.
    is_kept = np.isin(np.arange(len(terms)), options.keep)
    is_singled_out |= _differs_within_group(is_kept, terms) | (is_kept & (terms.degree == 1))
    addressed = set(terms.columns_of(np.flatnonzero(is_singled_out)))
    return [j for j in order_dependent_columns(terms) if j not in addressed]


def order_dependent_columns(terms: Terms) -> list[int]:
    """Of two levels, the other's indicator only changes a sign, unless there are products."""
    fewest = 3 if terms.degree == 1 else 2
    encoding = terms.encoding
    return [j for j, levels in encoding.levels.items() if encoding.drops_first and len(levels) >= fewest]


def with_indicators(problem: Problem, symmetric: Collection[int], left_out: Collection[int] = ()) -> Problem:
    """A column that is left out becomes one constant term, so that the others keep their numbers."""
    encoding = problem.terms.encoding
    base = [Placeholder.BASE] * encoding.drops_first
    levels = {j: [*base, *_by_first_row(problem, j)] for j in symmetric if j not in left_out}
    levels |= {j: [*base, Placeholder.LEFT_OUT] for j in left_out}
    return problem.with_levels(levels) if levels else problem


def options_on(terms: Terms, options: _core.Options) -> _core.Options:
    """Options for the original terms, as they apply to these."""
    if terms.origin is None:
        return options
    own = _core.Options(options)
    own.keep = np.flatnonzero(np.isin(sources(terms), options.keep)).tolist() if options.keep else []
    return own


def follows_terms(constraint: Any, terms: Terms) -> bool:
    """Whether it can be stated for other indicators. A faulty one cannot, and is refused later."""
    if constraint is None:
        return True
    if not isinstance(constraint, Constraint) or constraint._term_parameters is None:
        return False
    if any(getattr(constraint, name, None) is not None for name in ("dictionary", "total")):
        return False
    compile_constraint(constraint._resized(1) if constraint._size_name else constraint)
    return all(array.shape[-1] == len(terms) for array in _term_arrays(constraint).values())


def _by_first_row(problem: Problem, column: int) -> list[Any]:
    """In this order, ties and random draws do not depend on the levels' names either."""
    first_rows = np.unique(problem.codes[column][problem.row_weights() > 0], return_index=True)[1]
    return [problem.terms.encoding.levels[column][number] for number in np.argsort(first_rows)]


def _term_arrays(constraint: Constraint) -> dict[str, NDArray[Any]]:
    """Its parameters that have a value for each term, along their last axis."""
    arrays = {}
    for name in constraint._term_parameters or ():
        value = getattr(constraint, name)
        if value is None or (name in _UNBOUNDED and np.size(value) == 1):
            continue
        if name in _UNBOUNDED:
            value = optional_bounds(value, name, _UNBOUNDED[name])
        elif name == "groups":
            value = group_numbers(value)
        arrays[name] = value.toarray() if sparse.issparse(value) else np.asarray(value)
    return {name: array for name, array in arrays.items() if array.size}


def _singled_out(constraint: Constraint, terms: Terms) -> NDArray[np.bool_]:
    """The terms that have a bound, or another weight or group than the other levels of their column."""
    found = np.full(len(terms), bool(getattr(constraint, "positive", False)))
    for name, unbounded in _UNBOUNDED.items():
        if (bounds := getattr(constraint, name, None)) is not None:
            found |= optional_bounds(bounds, name, unbounded) != unbounded
    for name, array in _term_arrays(constraint).items():
        if name in ("weights", "groups"):
            found |= _differs_within_group(array, terms)
        elif name not in _UNBOUNDED:
            found |= np.atleast_2d(array).any(axis=0)
    return found


def _differs_within_group(values: NDArray[Any], terms: Terms) -> NDArray[np.bool_]:
    if terms.column_groups is None:
        return np.zeros(len(terms), bool)
    _, firsts, groups = np.unique(terms.column_groups, return_index=True, return_inverse=True)
    return np.asarray(values != values[firsts[groups]])
