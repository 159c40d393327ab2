"""Standard errors, p-values and intervals, in the two cases where they are valid."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from bestlin import _core
from bestlin._constraints import Sparse
from bestlin._constraints.coding import options_on
from bestlin._estimators.standard_errors import covariance, standard_errors
from bestlin._inputs.observed import complete_rows
from bestlin._inputs.problem import Problem
from bestlin._inputs.recoding import whole_columns
from bestlin._parameters import Floats

from .question import Question, critical_value
from .resampling import Sampler
from .split_tests import SplitTest, split_tests

_SPLITS = 50
_NORMAL = 1e15  # Degrees of freedom at which t is the normal distribution.


@dataclass
class Figures:
    """Each array has the intercept first, and then every term. What is not valid stays NaN."""

    coef: Floats
    method: str
    notes: list[str] = field(default_factory=list)
    covariance: _core.Covariance | None = None
    is_complete: NDArray[np.bool_] | None = None  # The rows behind `coef`, if gaps have left out any.

    def __post_init__(self) -> None:
        self.std_error, self.p_value, self.lower, self.upper = np.full((4, len(self.coef)), np.nan)


def coefficients(result: _core.Result) -> Floats:
    return np.r_[result.intercept, result.coef]


def without_selection(question: Question) -> Figures:
    """For a model with no constraint and no ridge."""
    is_complete = _complete_rows(question, None)
    if is_complete is None:
        return _usual_figures(question)
    if refusal := _too_few(question, is_complete, len(question.problem.terms)):
        return refusal
    figures = _usual_figures(question.on(is_complete))
    figures.is_complete = is_complete
    return figures


def _complete_rows(question: Question, terms: Any) -> NDArray[np.bool_] | None:
    """None if that is all of them."""
    is_complete = complete_rows(question.problem, terms)
    return is_complete if is_complete.sum() < np.count_nonzero(question.problem.row_weights()) else None


def _too_few(question: Question, is_complete: NDArray[np.bool_], n_terms: int) -> Figures | None:
    problem, rows = question.problem, np.flatnonzero(is_complete)
    count = problem.row_weights()[rows].sum() if problem.counts_weights else len(rows)
    if count > n_terms + question.options.fit_intercept and question.has_outcomes(rows):
        return None
    note = (
        "No figures: too few rows are complete in the model's columns, and filled gaps are not observations. "
        "Drop the columns with the most gaps."
    )
    return Figures(np.full(len(problem.terms) + 1, np.nan), "none", [note], is_complete=is_complete)


def _usual_figures(question: Question) -> Figures:
    problem = question.problem
    result, found = covariance(problem, question.options, question.errors)
    is_linear, is_robust = problem.loss.is_least_squares, found.is_robust
    if reason := _obstacle(result.report, found):
        return Figures(coefficients(result), "none", [f"No figures: {reason}."])
    errors = ("robust (HC3)" if is_linear else "robust (sandwich)") if is_robust else "classical"
    freedom = found.freedom if is_linear else _NORMAL
    law = f"t with {freedom:g} degrees of freedom" if is_linear else "normal"
    figures = Figures(coefficients(result), f"{errors} errors, {law}", covariance=found)
    error = np.roll(standard_errors(found), 1)
    figures.std_error = np.where(error > 0, error, np.nan)
    figures.p_value = 2 * stdtr(freedom, -np.abs(figures.coef / figures.std_error))
    margin = critical_value(1 - question.level, freedom) * figures.std_error
    figures.lower, figures.upper = figures.coef - margin, figures.coef + margin
    spread = "" if is_robust else " with the variance that the loss implies"
    figures.notes.append(
        f"These assume independent rows{spread}, and columns chosen without looking at y. Each p-value and "
        "interval is for one term alone."
    )
    if is_robust:
        figures.notes += _why_robust(question)
        figures.notes.append("Robust errors are too small for a term that rests on a few rows.")
    if found.is_limit:
        figures.notes.append(
            "Some columns separate the outcomes of some rows. Their terms have no finite estimate and no "
            "figures, and the other terms have those of the remaining rows."
        )
    elif np.isnan(error).any():
        figures.notes.append(
            "A term has no figures if the data cannot determine it: other columns add up to it, it is "
            "constant, or it rests on a single row."
        )
    return figures


def _why_robust(question: Question) -> list[str]:
    if question.errors != _core.Errors.auto or not question.problem.loss.is_likelihood:
        return []
    if question.problem.counts_weights:
        return ["The errors are robust because the counts vary more than the Poisson loss allows."]
    return [
        'The errors are robust because the weights are unequal. If they count rows, pass weights="frequency".'
    ]


def _obstacle(report: _core.Report, found: _core.Covariance) -> str | None:
    if found.freedom <= 0:
        return (
            "there are no more rows than coefficients. Choose columns with Sparse, or, if the weights are "
            'not counts, pass weights="precision"'
        )
    if not report.has_minimum and not found.is_limit:
        return "the columns separate the outcomes, so the coefficients have no finite estimate"
    if report.status == _core.Status.stopped and report.has_minimum:
        return "the solver stopped short of the minimum. Raise max_iter"
    return "the model fits exactly, which leaves no noise to measure" if found.is_exact else None


def after_selection(
    question: Question, coded: Problem, constraint: _core.Constraint, coef: Floats, random_state: Any
) -> Figures:
    """Chooses columns on half of the rows and tests them on the others, many times over."""
    problem, options, weights = question.problem, question.options, question.problem.row_weights()
    support = sorted({*np.flatnonzero(coef[1:]).tolist(), *options.keep})
    if (is_complete := _complete_rows(question, support)) is not None:
        if refusal := _too_few(question, is_complete, len(support)):
            return refusal
        coef = _refitted(question.on(is_complete), support)
    sampler = Sampler(problem, None, 0.5, random_state)
    halves = [sampler.draw() for _ in range(_SPLITS)]
    others = [np.setdiff1d(np.flatnonzero(weights), half, assume_unique=True) for half in halves]
    chosen, _ = _core.choose_on_subsets(
        coded.source(halves), [(constraint, options.ridge)], _SPLITS, options_on(coded.terms, options)
    )
    chosen = [whole_columns(terms, coded.terms) for terms in chosen]
    tests = split_tests(question, others, chosen)

    terms = np.unique(np.concatenate(chosen)).astype(np.intp)
    p_values, lower, upper = (np.full((_SPLITS, len(terms)), filler) for filler in (1.0, -np.inf, np.inf))
    for split, test in enumerate(tests):
        places = np.searchsorted(terms, test.columns)
        p_values[split, places], lower[split, places], upper[split, places] = (
            test.p_values,
            test.lower,
            test.upper,
        )
    n_robust = sum(test.found.is_robust for test in tests)
    errors = (
        "robust errors"
        if n_robust == _SPLITS
        else f"robust errors in {n_robust}"
        if n_robust
        else "classical errors"
    )
    method = f"{_SPLITS} splits of the rows, {errors}, adjusted for the selection and for all the terms"
    figures = Figures(coef, method, _notes_on_splits(question, tests), is_complete=is_complete)
    figures.p_value[1:] = 1
    figures.p_value[1 + terms] = np.minimum(2 * _low_median(p_values), 1)
    figures.lower[1 + terms], figures.upper[1 + terms] = -_low_median(-lower), _low_median(upper)
    if is_complete is not None:
        figures.notes.append(
            "The coefficients are the chosen terms' unshrunk fit to the complete rows. Each split tests on "
            "the rows that are complete in its own terms."
        )
    return figures


def _refitted(question: Question, terms: list[int]) -> Floats:
    options = _core.Options(question.options)
    options.keep = terms
    (result,) = _core.fit(question.problem.source(), [(Sparse(0)._compile(), 0.0)], options, False)
    return coefficients(result)


def _notes_on_splits(question: Question, tests: list[SplitTest]) -> list[str]:
    is_robust = any(test.found.is_robust for test in tests)
    spread = "" if is_robust else " with the variance that the loss implies"
    notes = [
        f"These assume independent rows{spread}, and that the model, fitted to half of the rows, misses at "
        "most one true column. They hold for all the terms at once.",
        *(_why_robust(question) if is_robust else []),
        "The tests have little power where columns are strongly correlated; use bestlin.posterior there.",
        "Selection leaves no valid standard errors, and no interval for a term that few splits choose.",
    ]
    if separated := sum(test.found.separates for test in tests):
        notes.append(
            f"In {separated} splits some columns separate the outcomes. The test has no power for those, so "
            "their large p-values are no sign of a small effect."
        )
    if np.median([test.freedom for test in tests]) < 1:
        notes.append("Half of the rows are too few to test so many columns; use a smaller model.")
    return notes


def _low_median(by_split: Floats) -> Floats:
    values = np.sort(by_split, axis=0)[_SPLITS // 2 - 1]
    return np.where(np.isfinite(values), values, np.nan)
