"""The sampling covariance of a model with no constraint, and what a fit keeps of it for its summary."""

from dataclasses import replace
from typing import Any

import numpy as np

from bestlin import _core
from bestlin._inputs.observed import complete_rows
from bestlin._inputs.problem import Problem
from bestlin._parameters import Floats

_BLOCK_ENTRIES = 2**23
# Of rows × terms² × targets. Past it the errors would add more than about a tenth of a second to the fit.
_MOST_WORK = 2.5e8
_WORK_OF_A_PASS = 32  # On narrow X the time goes into reading it, as if it had this many terms.


def covariance(
    problem: Problem, options: _core.Options, errors: _core.Errors
) -> tuple[_core.Result, _core.Covariance]:
    """The fit and its covariance, for one target."""
    options, is_linear = _core.Options(options), problem.loss.is_least_squares
    options.keep, options.tol = [], options.tol if is_linear else min(options.tol, 1e-12)
    rows = np.flatnonzero(problem.row_weights())
    n_blocks = min(1 + len(rows) * len(problem.terms) // _BLOCK_ENTRIES, len(rows))
    blocks = [rows] if problem.loss.couples_rows or n_blocks < 2 else np.array_split(rows, n_blocks)
    needs_rows = not is_linear or errors == _core.Errors.robust or not problem.counts_weights
    source = problem.source(blocks if needs_rows else ())
    return _core.covariance(source, errors, problem.counts_weights, len(blocks), options)


def standard_errors(found: _core.Covariance) -> Floats:
    """The intercept's is last. That of a term which the data cannot determine is NaN."""
    return np.where(found.unknown.any(axis=0), np.nan, np.hypot.reduce(found.root, axis=0, initial=0))


def error_facts(
    problem: Problem, options: _core.Options, result: _core.Result, is_ols: bool
) -> dict[str, Any]:
    """The solver's own standard errors take filled numbers as observed, and weights as frequencies."""
    facts: dict[str, Any] = {"has_gaps": False, "has_weights": False, "scale_free_errors": None}
    if not is_ols:
        return facts
    weights, n_terms = problem.row_weights(), len(problem.terms)
    n_rows = np.count_nonzero(weights)
    facts["has_weights"] = problem.weights is not None and bool((weights[weights != 0] != 1).any())
    if result.report.rank != n_terms + options.fit_intercept or n_rows <= result.report.rank:
        return facts
    facts["has_gaps"] = bool(np.count_nonzero(complete_rows(problem)) < n_rows)
    work = float(n_rows) * n_terms * max(n_terms, _WORK_OF_A_PASS) * problem.n_targets
    if facts["has_weights"] and not facts["has_gaps"] and work <= _MOST_WORK:
        relative = replace(problem, counts_weights=False).with_relative_weights()
        found = [covariance(one, options, _core.Errors.auto)[1] for one in _each_target(relative)]
        facts["scale_free_errors"] = {
            "values": np.array([standard_errors(one) for one in found]),
            "freedom": found[0].freedom,
            "is_robust": found[0].is_robust,
        }
    return facts


def _each_target(problem: Problem) -> list[Problem]:
    if problem.y.ndim == 1:
        return [problem]
    offset = problem.offset
    return [
        replace(problem, y=problem.y[:, t], offset=None if offset is None else offset[:, t : t + 1])
        for t in range(problem.n_targets)
    ]
