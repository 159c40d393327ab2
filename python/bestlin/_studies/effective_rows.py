"""Weights of any scale, as the rows that they are worth to the evidence for a column."""

from dataclasses import replace

import numpy as np

from bestlin import _core
from bestlin._constraints import Sparse
from bestlin._inputs.problem import Problem

_SIZES = (*range(17), 20, 24, 32, 48, 64, 96, 128)


def in_rows(problem: Problem, options: _core.Options) -> Problem:
    """With weights that may be counted as rows. Their worth is measured at the likeliest subset."""
    problem = problem.with_relative_weights()
    if problem.counts_weights:
        return problem
    largest = min(int(np.count_nonzero(problem.weights)) // 3, len(problem.terms) - len(options.keep))
    pairs = [(Sparse(k)._compile(), 0.0) for k in _SIZES if k <= largest]
    quick = _core.Options(options)
    quick.search = _core.Search.fast
    row_weight = _core.row_weight(problem.source(), pairs, quick)
    return replace(problem, weights=problem.weights / row_weight, counts_weights=True)
