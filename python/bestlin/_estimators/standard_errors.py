"""What a fit keeps, for its summary, about the standard errors of ordinary least squares."""

from dataclasses import replace
from typing import Any

import numpy as np

from bestlin import _core
from bestlin._inputs.observed import complete_rows
from bestlin._inputs.problem import Problem
from bestlin._inputs.sums import Sums

# Of rows × terms² × targets. Past it the errors would add more than about a tenth of a second to the fit.
_MOST_WORK = 2.5e8
_WORK_OF_A_PASS = 32  # On narrow X the time goes into reading it, as if it had this many terms.


def error_facts(
    problem: Problem, options: _core.Options, result: _core.Result, is_ols: bool
) -> dict[str, Any]:
    """The solver's own standard errors take filled numbers as observed, and weights as frequencies."""
    facts: dict[str, Any] = {"has_gaps": False, "has_weights": False, "scale_free_errors": None}
    if not is_ols:
        return facts
    if isinstance(problem.X, Sums):
        return _facts_of_sums(problem.X, result)
    weights, n_terms = problem.row_weights(), len(problem.terms)
    n_rows = np.count_nonzero(weights)
    facts["has_weights"] = problem.weights is not None and bool((weights[weights != 0] != 1).any())
    if result.report.rank != n_terms + options.fit_intercept or n_rows <= result.report.rank:
        return facts
    facts["has_gaps"] = bool(np.count_nonzero(complete_rows(problem)) < n_rows)
    work = float(n_rows) * n_terms * max(n_terms, _WORK_OF_A_PASS) * problem.n_targets
    if facts["has_weights"] and not facts["has_gaps"] and work <= _MOST_WORK:
        relative = replace(problem, counts_weights=False).with_relative_weights()
        found = [_core.covariance(one.source(with_outcomes=True), options) for one in _each_target(relative)]
        facts["scale_free_errors"] = {
            "values": np.array([one.standard_errors for one in found]),
            "freedom": found[0].freedom,
            "is_robust": found[0].is_robust,
        }
    return facts


def _facts_of_sums(sums: Sums, result: _core.Result) -> dict[str, Any]:
    """Equal weights change only the degrees of freedom. Unequal ones would need the rows."""
    facts: dict[str, Any] = {
        "has_gaps": sums._has_gaps,
        "has_weights": sums._has_weights,
        "scale_free_errors": None,
    }
    rank, errors = result.report.rank or 0, result.standard_errors
    if (
        sums._has_weights
        and sums._has_equal_weights
        and errors.size
        and (freedom := sums.shape[0] - rank) > 0
    ):
        values = errors.reshape(len(result.intercept), -1) * np.sqrt((result.report.weight - rank) / freedom)
        facts["scale_free_errors"] = {"values": values, "freedom": float(freedom), "is_robust": False}
    return facts


def _each_target(problem: Problem) -> list[Problem]:
    if problem.y.ndim == 1:
        return [problem]
    offset = problem.offset
    return [
        replace(problem, y=problem.y[:, t], offset=None if offset is None else offset[:, t : t + 1])
        for t in range(problem.n_targets)
    ]
