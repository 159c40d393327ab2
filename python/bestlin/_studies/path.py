"""A model for every candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bestlin import _core
from bestlin._constraints import Constraint, Sparse
from bestlin._constraints.coding import compile_for, options_on, symmetric_columns, with_indicators
from bestlin._constraints.grids import expand_candidates, listed_candidates
from bestlin._estimators.regression import BestLinearModel
from bestlin._inputs.options import fit_options
from bestlin._inputs.problem import Problem, check_problem
from bestlin._inputs.recoding import in_original_terms
from bestlin._inputs.sums import Sums
from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats, integer
from bestlin._progress import with_progress
from bestlin._reports.report import Report, is_ols, report_of
from bestlin._reports.shortfalls import warn_of_fits


@dataclass(frozen=True, eq=False)
class Path:
    """Models in the order of the candidates, one row each.

    Attributes
    ----------
    constraints : list
    coefs : array of shape (models, features) or (models, targets, features)
    intercepts : array of shape (models,) or (models, targets)
    losses : array of shape (models,)
    reports : list of Report
    feature_names : list of str or None
        The names of X's columns, if it has any. `get_term_names` gives those of the features.
    degree : int
    classes : array or None
        For the logistic loss. With two, the coefficients are those of the second.
    """

    constraints: list[Constraint | None]
    coefs: Floats
    intercepts: Floats
    losses: Floats
    reports: list[Report]
    feature_names: list[str] | None
    degree: int
    classes: NDArray[Any] | None
    _terms: Terms = field(repr=False)
    _term_sd: Floats = field(repr=False)
    _target_names: list[str] | None = field(repr=False)

    def get_term_names(self, terms: Any = None) -> list[str]:
        """The names of the features that `coefs` indexes, as in `BestLinearModel.get_term_names`."""
        return self._terms.requested_names(terms)


def fit_path(
    X: Any,
    y: Any = None,
    candidates: Constraint | Sequence[Constraint | None] | EllipsisType = ...,
    *,
    sample_weight: ArrayLike | None = None,
    max_k: int = 128,
    loss: str = "squared",
    offset: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    entry: ArrayLike | None = None,
    class_weight: Any = None,
    **options: Any,
) -> Path:
    """Fit a model for every candidate. They share their passes over X, and each starts from a smaller one.

    Parameters
    ----------
    X, y, sample_weight, offset
        As in `BestLinearModel.fit`. With `SufficientStatistics`, the candidates follow X.
    candidates : constraint or list of constraints
        One with its size left out, such as ``Sparse()``, stands for an automatic grid.
    max_k : int
        The largest size on an automatic grid of `Sparse` or `GroupSparse`.
    loss : str
        One of `BestLinearModel`'s, "logistic" or "cox". For the last two, y is as in `BestLinearClassifier`
        and `BestLinearSurvival`.
    strata, entry, class_weight
        As in those.
    **options
        Any parameter of `BestLinearModel` but the constraint.
    """
    y, candidates = _after_y(X, y, candidates, "candidates")
    parameters = vars(BestLinearModel(None, **options))
    problem = check_problem(X, y, sample_weight, parameters, loss, offset, strata, class_weight, entry)
    settings = fit_options(parameters, problem, parameters["ridge"])
    max_k, constraints, results = integer(max_k, "max_k", 1), [], []
    runs = groupby(
        listed_candidates(candidates),
        lambda constraint: symmetric_columns(problem.terms, [constraint], settings.ridge > 0, settings),
    )
    for symmetric, run in runs:
        coded = with_indicators(problem, symmetric)
        inside = options_on(coded.terms, settings)
        with coded.terms.naming_errors(), with_progress(inside, parameters["verbose"], "path") as shown:
            listed = expand_candidates(list(run), coded, shown, max_k)
            compiled = [compile_for(constraint, coded.terms) for constraint in listed]
            results += in_original_terms(_core.fit_path(coded.source(), compiled, shown), coded.terms)
        constraints += listed
    return _path_of(problem, constraints, results, settings)


def best_subsets(
    X: Any,
    y: Any = None,
    k: int | EllipsisType = ...,
    *,
    n_best: int = 10,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    **options: Any,
) -> Path:
    """The `n_best` subsets of k columns with the least squared error, the best first, by an exact search.

    A status of "optimal" means that the subset's rank is proved. The path is shorter if there are fewer
    subsets, or if the search is out of reach.

    Parameters
    ----------
    X, y, sample_weight, offset
        As in `BestLinearModel.fit`, with one target. With `SufficientStatistics`, k follows X.
    k, n_best : int
    **options
        Any parameter of `BestLinearModel` but the constraint, such as `ridge`, `keep` and `time_limit`.
    """
    y, k = _after_y(X, y, k, "k")
    parameters = vars(BestLinearModel(None, **options))
    problem = check_problem(X, y, sample_weight, parameters, parameters["loss"], offset)
    settings = fit_options(parameters, problem, parameters["ridge"])
    k, n_best = min(integer(k, "k"), len(problem.terms)), integer(n_best, "n_best", 1)
    with problem.terms.naming_errors(), with_progress(settings, parameters["verbose"], "subsets") as shown:
        results = _core.best_subsets(problem.source(), k, n_best, shown)
    return _path_of(problem, [Sparse(k) for _ in results], results, settings)


def _after_y(X: Any, y: Any, argument: Any, name: str) -> tuple[Any, Any]:
    """y, and the argument after it, which takes its place where X is sums."""
    if argument is not ...:
        return y, argument
    if isinstance(X, Sums) and y is not None:
        return None, y
    raise TypeError(f"The argument {name!r} is missing; give it after X and y.")


def _path_of(
    problem: Problem,
    constraints: list[Constraint | None],
    results: list[_core.Result],
    options: _core.Options,
) -> Path:
    reports = [report_of(result, is_ols(c, options)) for result, c in zip(results, constraints, strict=True)]
    warn_of_fits(constraints, results)
    names = problem.terms.column_names
    return Path(
        constraints=constraints,
        coefs=np.stack([problem.by_target(result.coef) for result in results]),
        intercepts=np.stack([problem.by_target(result.intercept)[..., 0] for result in results]),
        losses=np.array([report.loss for report in reports]),
        reports=reports,
        feature_names=None if names is None else list(names),
        degree=problem.terms.degree,
        classes=problem.classes,
        _terms=problem.terms,
        _term_sd=np.max([result.feature_sd for result in results if result.feature_sd.size], axis=0),
        _target_names=problem.target_names,
    )
