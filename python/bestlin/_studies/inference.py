"""How sure a model's coefficients are."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bestlin import _core
from bestlin._constraints.coding import compile_for
from bestlin._estimators.base import LinearEstimator
from bestlin._inputs.matrices import computed
from bestlin._inputs.observed import complete_rows, may_have_gaps
from bestlin._inputs.options import fit_options
from bestlin._inputs.pairing import paired
from bestlin._inputs.predictions import Predictor
from bestlin._inputs.problem import Problem
from bestlin._inputs.recoding import whole_columns
from bestlin._inputs.unseen import effect_variances
from bestlin._inputs.vectors import checked_vector, require_offset
from bestlin._inputs.weights import mean_weight
from bestlin._parameters import Floats, choice, probability
from bestlin._reports.shortfalls import warn_of_fits
from bestlin._reports.table import Column, ShownAsTable, Table, one_line
from bestlin._warn import warn

from .inference_notes import method_and_notes
from .resampling import require_estimator, resampling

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
    options = fit_options(vars(model), problem, ridge)
    with problem.terms.naming_errors():
        coded = model._coded(problem, options)
        found = _core.inference(
            problem.source(with_outcomes=True),
            compile_for(constraint, coded.terms),
            options,
            resampling(coded, options, whole_columns, random_state),
            kind_of_errors,
            level,
            problem.counts_weights,
            partial(_filled_rows, problem) if may_have_gaps(problem) else None,
        )
    if found.method != _core.TestMethod.wald:
        warn_of_fits([constraint], [found.fit])
    first = 0 if options.fit_intercept and problem.loss.has_intercept else 1
    table: dict[str, Any] = {"term": ["(intercept)", *problem.terms.names(range(len(problem.terms)))][first:]}
    table |= {name: np.roll(getattr(found, name), 1)[first:] for name in _FIGURES}
    kind = "no constraint" if constraint is None else one_line(constraint)
    data = f"{problem.n_rows:,} rows"
    if found.complete_rows is not None:
        data = f"{found.complete_rows:,} complete rows of {problem.n_rows:,}"
    if sample_weight is not None:
        data += ", with frequency weights" if counts_weights else ", with weights whose scale does not matter"
    method, notes = method_and_notes(found, problem, kind_of_errors)
    facts = {
        "model": f"{kind}, {problem.loss.name} loss" + (f", ridge {ridge:g}" if ridge else ""),
        "data": data,
        "method": method,
    }
    if found.obstacle == _core.Obstacle.gaps:
        return Inference(table, level, facts, notes, f"predict_interval has no model. {notes[0]}")
    return Inference(table, level, facts, notes, _intervals(found, problem, options, unit))


def _filled_rows(problem: Problem, terms: list[int]) -> NDArray[np.intp]:
    return np.flatnonzero(~complete_rows(problem, None if len(terms) == len(problem.terms) else terms))


def _intervals(
    found: _core.Inference, problem: Problem, options: _core.Options, unit: float
) -> _Intervals | str:
    """`unit` is the user's weight that the problem has as 1."""
    covariance, noise, coef = found.covariance, found.noise, found.coef.copy()
    if covariance is None or not problem.loss.is_least_squares:
        return (
            "predict_interval needs ordinary least squares, with noise to measure and no constraint or "
            "ridge. For other models use conformal prediction, as MAPIE does."
        )
    if noise is None:
        return 'predict_interval needs the one variance that errors="robust" denies; use "auto".'
    terms = problem.terms_to_predict(np.arange(len(problem.terms)))
    mean = Predictor(coef[:-1], coef[-1], terms, None, "squared", options.threads or None)
    spread, unknown = (
        replace(mean, coef=rows[:, :-1], intercept=rows[:, -1])
        for runs in (covariance.root, covariance.undetermined)
        for rows in [np.r_[runs, np.zeros(len(coef))].reshape(-1, len(coef))]  # Either may have no runs.
    )
    variances, has_offset = (covariance.dispersion * unit, noise.variance), problem.offset is not None
    return _Intervals(mean, spread, unknown, *variances, noise.critical_value, has_offset)
