"""The rows in which nothing was filled in."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .gaps import rows_with_gaps
from .genotypes import Genotypes
from .problem import Problem


def may_have_gaps(problem: Problem) -> bool:
    return problem.unfilled is not None or isinstance(problem.X, Genotypes)


def complete_rows(problem: Problem, terms: Iterable[int] | None = None) -> NDArray[np.bool_]:
    """Marks the rows that have weight, and every number that these terms read. None is all the terms."""
    has_weight = problem.row_weights() != 0
    if not may_have_gaps(problem):
        return has_weight
    X = problem.X if problem.unfilled is None else problem.unfilled
    factors = np.arange(X.shape[1]) if terms is None else np.array(problem.terms.factors_of(terms), np.intp)
    return has_weight & ~rows_with_gaps(X, factors)
