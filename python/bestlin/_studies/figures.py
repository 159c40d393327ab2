"""Standard errors, p-values and intervals, in the two cases where they are valid."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from bestlin import _core
from bestlin._constraints.coding import options_on
from bestlin._inputs.problem import Problem
from bestlin._inputs.recoding import whole_columns
from bestlin._parameters import Floats

from .resampling import Sampler

_SPLITS = 50
_BLOCK_ENTRIES = 2**23
_NORMAL = 1e15  # Degrees of freedom at which t is the normal distribution.


@dataclass(frozen=True)
class Question:
    problem: Problem
    options: _core.Options
    is_robust: bool
    counts_weights: bool
    level: float


@dataclass
class Figures:
    """Each array has the intercept first, and then every term. What is not valid stays NaN."""

    coef: Floats
    method: str
    notes: list[str] = field(default_factory=list)
    covariance: _core.Covariance | None = None

    def __post_init__(self) -> None:
        self.std_error, self.p_value, self.lower, self.upper = np.full((4, len(self.coef)), np.nan)


def coefficients(result: _core.Result) -> Floats:
    return np.r_[result.intercept, result.coef]


def critical_value(error: Any, freedom: Any) -> Any:
    return -stdtrit(freedom, error / 2)


def without_selection(question: Question) -> Figures:
    """For a model with no constraint and no ridge."""
    problem, options = question.problem, _core.Options(question.options)
    is_linear = problem.loss == _core.Loss.squared
    # Huber's loss is no likelihood of the data, so it has only the sandwich.
    is_robust = question.is_robust or problem.loss == _core.Loss.huber
    options.keep, options.tol = [], options.tol if is_linear else min(options.tol, 1e-12)
    rows = np.flatnonzero(problem.row_weights())
    n_blocks = min(1 + len(rows) * len(problem.terms) // _BLOCK_ENTRIES, len(rows))
    blocks = [rows] if problem.loss == _core.Loss.cox or n_blocks < 2 else np.array_split(rows, n_blocks)
    source = problem.source(blocks if is_robust or not is_linear else ())
    result, found = _core.covariance(source, is_robust, question.counts_weights, len(blocks), options)
    if reason := _obstacle(result.report, found):
        return Figures(coefficients(result), "none", [f"No figures: {reason}."])
    errors = ("robust (HC3)" if is_linear else "robust (sandwich)") if is_robust else "classical"
    freedom = found.freedom if is_linear else _NORMAL
    law = f"t with {freedom:g} degrees of freedom" if is_linear else "normal"
    figures = Figures(coefficients(result), f"{errors} errors, {law}", covariance=found)
    error = np.roll(np.hypot.reduce(found.root, axis=0, initial=0), 1)
    is_known = ~np.roll(found.unknown.any(axis=0), 1)
    figures.std_error = np.where(is_known & (error > 0), error, np.nan)
    figures.p_value = 2 * stdtr(freedom, -np.abs(figures.coef / figures.std_error))
    margin = critical_value(1 - question.level, freedom) * figures.std_error
    figures.lower, figures.upper = figures.coef - margin, figures.coef + margin
    spread = "" if is_robust else " with the variance that the loss implies"
    figures.notes.append(
        f"These assume independent rows{spread}, and columns chosen without looking at y. Each p-value and "
        "interval is for one term alone."
    )
    if is_robust:
        figures.notes.append("Robust errors are too small for a term that rests on a few rows.")
    elif problem.loss == _core.Loss.poisson and found.pearson > 1.2 + 3 * np.sqrt(2 / found.freedom):
        figures.notes.append(
            f"The counts vary {found.pearson:.3g} times as much as that, so these errors are too small; use "
            'errors="robust".'
        )
    if not is_known.all():
        figures.notes.append(
            "A term has no figures if the data cannot determine it: other columns add up to it, it is "
            "constant, or it rests on a single row."
        )
    return figures


def _obstacle(report: _core.Report, found: _core.Covariance) -> str | None:
    if found.freedom <= 0:
        return (
            "there are no more rows than coefficients. Choose columns with Sparse, or, if the weights are "
            'not counts, pass weights="precision"'
        )
    if not report.has_minimum:
        return "the columns separate the outcomes, so the coefficients have no finite estimate"
    if report.status == _core.Status.stopped:
        return "the solver stopped short of the minimum. Raise max_iter"
    return "the model fits exactly, which leaves no noise to measure" if found.is_exact else None


def after_selection(
    question: Question, coded: Problem, constraint: _core.Constraint, coef: Floats, random_state: Any
) -> Figures:
    """Chooses columns on half of the rows and tests them on the others, many times over."""
    problem, options, weights = question.problem, question.options, question.problem.row_weights()
    sampler = Sampler(problem, None, 0.5, random_state)
    halves = [sampler.draw() for _ in range(_SPLITS)]
    others = [np.setdiff1d(np.flatnonzero(weights), half, assume_unique=True) for half in halves]
    chosen, _ = _core.choose_on_subsets(
        coded.source(halves), [(constraint, options.ridge)], _SPLITS, options_on(coded.terms, options)
    )
    chosen = [whole_columns(terms, coded.terms) for terms in chosen]
    sizes = np.array([max(len(columns), 1) for columns in chosen])
    counts = np.array([weights[rows].sum() if question.counts_weights else len(rows) for rows in others])
    freedom = counts - sizes - options.fit_intercept - 1
    critical = critical_value((1 - question.level) / (2 * sizes), np.maximum(freedom, 1))
    asked = [_core.SplitTest(i + 1, chosen[i], freedom[i], critical[i]) for i in range(_SPLITS)]
    tests = _core.test_on_subsets(problem.source(others), asked, options)

    terms = np.unique(np.concatenate(chosen)).astype(np.intp)
    p_values, lower, upper = (np.full((_SPLITS, len(terms)), filler) for filler in (1.0, -np.inf, np.inf))
    for split, test in enumerate(tests):
        places = np.searchsorted(terms, chosen[split])
        p_values[split, places] = 2 * sizes[split] * stdtr(max(freedom[split], 1), -test.statistic)
        lower[split, places], upper[split, places] = test.lower, test.upper
    figures = Figures(coef, f"{_SPLITS} splits of the rows, adjusted for the selection and for all the terms")
    figures.p_value[1:] = 1
    figures.p_value[1 + terms] = np.minimum(2 * _low_median(p_values), 1)
    figures.lower[1 + terms], figures.upper[1 + terms] = -_low_median(-lower), _low_median(upper)
    figures.notes += [
        "These assume independent rows with the variance that the loss implies, and that the model, fitted "
        "to half of the rows, misses at most one true column. They hold for all the terms at once.",
        "The tests have little power where columns are strongly correlated; use bestlin.posterior there.",
        "Selection leaves no valid standard errors, and no interval for a term that few splits choose.",
    ]
    if separated := sum(test.separates for test in tests):
        figures.notes.append(
            f"In {separated} splits some columns separate the outcomes. The test has no power for those, so "
            "their large p-values are no sign of a small effect."
        )
    if np.median(freedom) < 1:
        figures.notes.append("Half of the rows are too few to test so many columns; use a smaller model.")
    return figures


def _low_median(by_split: Floats) -> Floats:
    values = np.sort(by_split, axis=0)[_SPLITS // 2 - 1]
    return np.where(np.isfinite(values), values, np.nan)
