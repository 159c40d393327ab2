"""How sure a model's coefficients are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._constraints import Constraint, on_terms
from bestlin._constraints.coding import options_on
from bestlin._estimators.base import LinearEstimator
from bestlin._inputs.matrices import computed
from bestlin._inputs.options import fit_options
from bestlin._inputs.pairing import paired
from bestlin._inputs.predictions import Predictor
from bestlin._inputs.problem import Problem
from bestlin._inputs.recoding import in_original_terms
from bestlin._inputs.unseen import effect_variances
from bestlin._inputs.vectors import checked_vector, require_offset
from bestlin._inputs.weights import mean_weight
from bestlin._parameters import Floats, choice, probability
from bestlin._reports.shortfalls import warn_of_fits
from bestlin._reports.table import Column, ShownAsTable, Table, one_line
from bestlin._warn import warn

from .figures import Figures, after_selection, coefficients, without_selection
from .question import Question, critical_value
from .resampling import require_estimator

_MOST_ROWS = 30
_FIGURES = ("coef", "std_error", "p_value", "lower", "upper")


@dataclass(frozen=True)
class _Intervals:
    mean: Predictor
    spread: Predictor  # Its squares add up to the variance of the mean.
    unknown: Predictor  # It is 0 for any row whose mean the data determine.
    noise_variance: float  # At weight 1.
    usual_variance: float  # Of a row like those of the fit.
    critical: float
    needs_offset: bool

    def __call__(self, X: Any, sample_weight: Any, offset: Any) -> Floats:
        if self.needs_offset:
            require_offset(offset)
        sample_weight, offset = paired(X, sample_weight=sample_weight, offset=offset)
        model, rows = self.mean.reading(X)
        spread, unknown = self.spread.on(model.terms), self.unknown.on(model.terms)
        mean = computed(model(rows, offset))
        variance = computed((spread(rows) ** 2).sum(axis=1)) + self._noise(sample_weight, len(mean))
        if model is not self.mean:  # A new level's effect is as uncertain as those of the fit are varied.
            doubt = effect_variances(self.mean.coef, model.terms)
            variance += replace(model, coef=doubt, intercept=0.0)(rows)
        margin = self.critical * np.sqrt(variance)
        if (is_unlike := computed((abs(unknown(rows)) > 1e-5).any(axis=1))).any():
            margin[is_unlike] = np.nan
            warn(
                f"{is_unlike.sum():,} rows have no interval, since they depend on terms that the data cannot "
                "determine. Drop the columns that have no figures."
            )
        return np.column_stack([mean - margin, mean + margin])

    def _noise(self, sample_weight: Any, n_rows: int) -> Any:
        if sample_weight is None:
            return self.usual_variance
        weights = checked_vector(sample_weight, "sample_weight", n_rows, 1)
        if not np.all(weights > 0):
            raise ValueError("sample_weight must be positive: a row of weight 0 has no bounds.")
        return self.noise_variance / weights


@dataclass(frozen=True, eq=False, repr=False)
class Inference(ShownAsTable):
    """What `inference` returns. Print it to see what its figures assume, and why any are missing.

    Attributes
    ----------
    table : dict of columns
        Ready for ``pandas.DataFrame``: ``term``, ``coef``, ``std_error``, ``p_value``, and the interval's
        ``lower`` and ``upper``. The intercept comes first, if there is one, and then every term. A figure
        that is not valid is NaN.
    """

    table: dict[str, Any]
    _level: float
    _facts: dict[str, str]
    _notes: list[str]
    _intervals: _Intervals | str  # Or why there are none.

    def predict_interval(
        self, X: Any, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> Floats:
        """Limits that hold a new y with probability `level`, of shape (rows, 2). For ordinary least squares.

        Parameters
        ----------
        X : rows like those of the fit
        sample_weight : array of shape (rows,), optional
            The new rows' precisions, on the scale of the fit's weights. Leave it out for a survey's weights:
            the new rows then vary as those of the fit do on average.
        offset : float or array of shape (rows,), optional
            Needed if the data had one.
        """
        if isinstance(self._intervals, str):
            raise ValueError(self._intervals)
        return self._intervals(X, sample_weight, offset)

    def _shown(self) -> Table:
        table, notes = self.table, list(self._notes)
        rows = np.flatnonzero((table["coef"] != 0) | (table["p_value"] < 1))
        rows = np.sort(rows[np.argsort(table["p_value"][rows], kind="stable")[:_MOST_ROWS]])
        if hidden := len(table["term"]) - len(rows):
            notes.insert(0, f"{hidden:,} more terms are not shown: see .table.")
        headings = ("coef", "std. error", "p-value", f"{100 * self._level:g}% from", "to")
        columns = [Column("term", [table["term"][row] for row in rows], is_text=True)]
        for name, heading in zip(_FIGURES, headings, strict=True):
            digits = 2 if name == "p_value" else 5
            if not np.isnan(values := table[name][rows]).all():
                columns.append(Column(heading, ["" if np.isnan(v) else f"{v:.{digits}g}" for v in values]))
        return Table("Inference", self._facts, columns, notes)


def inference(
    model: LinearEstimator,
    X: Any,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    weights: str | None = None,
    errors: str = "auto",
    level: float = 0.95,
    random_state: Any = 0,
    offset: ArrayLike | None = None,
    strata: ArrayLike | None = None,
) -> Inference:
    """Standard errors, p-values and intervals for a model's coefficients, where they are valid.

    With no constraint they are the usual ones. If the model chooses columns, they come from repeated splits
    of the rows, and allow for that choice. They use only the rows without gaps in the tested columns.

    Parameters
    ----------
    model : a bestlin estimator, for one target or two classes
        It supplies the settings for a fit to these data, and is not changed. A CV estimator must be fitted,
        and keeps its ``constraint_`` and ``ridge_``.
    X, y, sample_weight, offset, strata
        As in the model's `fit`.
    weights : {"precision", "frequency"}, optional
        With "precision", the default unless a CV estimator has the other, only the weights' ratios matter:
        it serves for a survey's weights too. With "frequency" a weight counts as that many rows.
    errors : {"auto", "classical", "robust"}
        Robust errors let the variance differ between rows: HC3 for least squares, and otherwise the
        sandwich. "auto" takes them for unequal weights that are not frequencies, and for counts that vary too
        much. Only a model with no constraint can ask for "robust".
    level : float
        The probability that an interval holds its coefficient.
    random_state : int, RandomState, Generator or None
        Seeds the splits.
    """
    require_estimator(model)
    counts_weights = model._counts_weights(weights)
    kind_of_errors = choice(errors, "errors", _core.Errors.__members__)
    level = probability(level, "level")
    constraint, ridge = model._choice()
    problem = model._problem_like_the_fit(X, y, sample_weight, offset, strata)
    if problem.n_targets > 1:
        raise ValueError(
            f"inference is for one target or two classes, and y has {problem.n_targets}; give one target, or "
            "one class against the rest, at a time."
        )
    if vars(model).get("class_weight") is not None:
        raise ValueError("inference cannot take class_weight, which falsifies the likelihood; leave it out.")
    unit = 1.0 if counts_weights else mean_weight(problem.row_weights())[0]
    problem = replace(problem, counts_weights=counts_weights or sample_weight is None).with_relative_weights()
    question = Question(problem, fit_options(vars(model), problem, ridge), kind_of_errors, level)
    with problem.terms.naming_errors():
        figures = _figures(question, model._coded(problem, question.options), constraint, random_state)
    first = 0 if question.options.fit_intercept and problem.loss.has_intercept else 1
    table: dict[str, Any] = {"term": ["(intercept)", *problem.terms.names(range(len(problem.terms)))][first:]}
    table |= {name: getattr(figures, name)[first:] for name in _FIGURES}
    kind = "no constraint" if constraint is None else one_line(constraint)
    data = f"{problem.n_rows:,} rows"
    if figures.is_complete is not None:
        data = f"{figures.is_complete.sum():,} complete rows of {problem.n_rows:,}"
        question = question.on(figures.is_complete)
    if sample_weight is not None:
        data += ", with frequency weights" if counts_weights else ", with weights whose scale does not matter"
    facts = {
        "model": f"{kind}, {problem.loss.name} loss" + (f", ridge {ridge:g}" if ridge else ""),
        "data": data,
        "method": figures.method,
    }
    return Inference(table, level, facts, figures.notes, _intervals(question, figures, unit))


def _figures(question: Question, coded: Problem, constraint: Constraint | None, random_state: Any) -> Figures:
    problem, options = question.problem, options_on(coded.terms, question.options)
    compiled = on_terms(constraint, coded.terms, options)
    has_activation = options.activation != _core.Activation.identity
    selects = constraint is not None and compiled.selects
    if constraint is None and options.ridge == 0 and not has_activation:
        return without_selection(question)
    if question.errors == _core.Errors.robust and selects:
        raise ValueError(f'errors="robust" is not offered with {type(constraint).__name__}; use "auto".')
    (result,) = in_original_terms(
        _core.fit(coded.source(), [(compiled, options.ridge)], options, False), coded.terms
    )
    warn_of_fits([constraint], [result])
    if has_activation:
        reason = "none are known to hold under an activation"
    elif not selects:
        reason = (
            "this model shrinks or bounds its coefficients, which gives them an unknown bias. Drop the "
            "constraint and the ridge, or choose columns with Sparse"
        )
    elif not problem.loss.is_tested_after_selection:
        reason = f"tests after selection are not known to be valid under the {problem.loss.name} loss"
    else:
        return after_selection(question, coded, compiled, coefficients(result), random_state)
    return Figures(coefficients(result), "none", [f"No figures: {reason}."])


def _intervals(question: Question, figures: Figures, unit: float) -> _Intervals | str:
    """`unit` is the user's weight that the question has as 1."""
    found = figures.covariance
    if np.isnan(figures.coef).all():
        return f"predict_interval has no model. {figures.notes[0]}"
    if found is None or not question.problem.loss.is_least_squares:
        return (
            "predict_interval needs ordinary least squares, with noise to measure and no constraint or "
            "ridge. For other models use conformal prediction, as MAPIE does."
        )
    if question.errors == _core.Errors.robust:
        return 'predict_interval needs the one variance that errors="robust" denies; use "auto".'
    terms = question.problem.terms_to_predict(np.arange(len(question.problem.terms)))
    threads = question.options.threads or None
    mean = Predictor(figures.coef[1:], figures.coef[0], terms, None, "squared", threads)
    zeros = np.zeros((1, len(figures.coef)))  # Either matrix may have no rows.
    spread, unknown = (
        replace(mean, coef=rows[:, :-1], intercept=rows[:, -1])
        for rows in (np.r_[found.root, zeros], np.r_[found.unknown, zeros])
    )
    critical = critical_value(1 - question.level, found.freedom)
    usual = found.dispersion if question.problem.counts_weights else _mean_noise(question, mean, found)
    has_offset = question.problem.offset is not None
    return _Intervals(mean, spread, unknown, found.dispersion * unit, usual, critical, has_offset)


def _mean_noise(question: Question, mean: Predictor, found: _core.Covariance) -> float:
    """Unweighted, so that it is right both for precisions and for a survey's weights."""
    problem = question.problem
    residuals = np.ravel(computed(problem.y)) - computed(mean(problem.X, problem.offset))
    return float(np.sum(residuals[problem.row_weights() > 0] ** 2) / found.freedom)
