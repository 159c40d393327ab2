"""How sure a model's coefficients are."""

from collections.abc import Callable
from copy import copy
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
from bestlin._inputs.options import fit_options, seed_of
from bestlin._inputs.pairing import paired
from bestlin._inputs.panels import Absorbed, cluster_labels
from bestlin._inputs.predictions import Predictor
from bestlin._inputs.problem import Problem
from bestlin._inputs.recoding import whole_columns
from bestlin._inputs.sums import Sums
from bestlin._inputs.unseen import effect_variances
from bestlin._inputs.vectors import checked_vector, require_offset
from bestlin._inputs.weights import mean_weight
from bestlin._parameters import Floats, choice, integer, one_or_many, probability
from bestlin._progress import with_progress
from bestlin._reports.shortfalls import warn_of_fits
from bestlin._reports.table import Column, ShownAsTable, Table, one_line
from bestlin._warn import warn

from .inference_notes import Wording
from .resampling import require_estimator, resampling

_MOST_ROWS = 30
_FIGURES = ("coef", "std_error", "p_value", "lower", "upper")


@dataclass(frozen=True)
class _Intervals:
    mean: Predictor
    spread: Predictor  # Its squares add up to the variance of the mean,
    subtracted: Predictor  # less the squares of this, under two-way clusters.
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
        if model is not self.mean and model.terms.degree > 1:
            raise ValueError(
                "predict_interval has no limits for a new level when degree > 1; drop those rows."
            )
        spread, subtracted, unknown = (
            part.on(model.terms) for part in (self.spread, self.subtracted, self.unknown)
        )
        mean = computed(model(rows, offset))
        variance = np.maximum(
            computed((spread(rows) ** 2).sum(axis=1) - (subtracted(rows) ** 2).sum(axis=1)), 0
        )
        variance += self._noise(sample_weight, len(mean))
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
    controls : list of str
        The terms that double selection put beside the kept ones. It is empty for other methods.
    """

    table: dict[str, Any]
    controls: list[str]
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
        has_error = ~np.isnan(table["std_error"])  # After selection, these are the kept terms.
        rows = np.flatnonzero((table["coef"] != 0) | (table["p_value"] < 1))
        rows = np.sort(rows[np.lexsort((table["p_value"][rows], ~has_error[rows]))[:_MOST_ROWS]])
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
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    weights: str | None = None,
    errors: str = "auto",
    level: float = 0.95,
    random_state: Any = 0,
    offset: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    entry: ArrayLike | None = None,
    clusters: Any = None,
    lags: int | None = None,
    absorb: Any = None,
) -> Inference:
    """Standard errors, p-values and intervals for a model's coefficients, where they are valid.

    With no constraint they are the usual ones. If the model chooses columns, they come from repeated splits
    of the rows, and allow for that choice; its kept terms get theirs by double selection. They use only the
    rows without gaps in the tested columns.

    Parameters
    ----------
    model : a bestlin estimator, for one target or two classes
        It supplies the settings for a fit to these data, and is not changed. A CV estimator must be fitted,
        and keeps its ``constraint_`` and ``ridge_``. Its `verbose` shows the progress.
    X, y, sample_weight, offset, strata, entry
        As in the model's `fit`. `SufficientStatistics` give classical errors, with no constraint.
    weights : {"precision", "frequency"}, optional
        With "precision", the default unless a CV estimator has the other, only the weights' ratios matter:
        it serves for a survey's weights too. With "frequency" a weight counts as that many rows.
    errors : {"auto", "classical", "robust"}
        Robust errors let the variance differ between rows: HC3 for least squares, and otherwise the
        sandwich. "auto" takes them for unequal weights that are not frequencies, and for counts that vary too
        much. A model that chooses columns can ask for "robust" only if it keeps some.
    level : float
        The probability that an interval holds its coefficient.
    random_state : int, RandomState, Generator or None
        Seeds the splits and the folds.
    clusters : array of shape (rows,) or (rows, 2), optional
        A label for each row, or two for two-way clusters. Rows of one label may depend on each other.
    lags : int, optional
        For Newey and West's errors: the rows are in time order, and those this far apart may depend on each
        other.
    absorb : name, position or list of them, optional
        Columns of X whose values are levels, whatever their type: fixed effects. They are regressed out, with
        the intercept, and the model sees X without them. For the squared, logistic and Poisson losses.
    """
    require_estimator(model)
    counts_weights = model._counts_weights(weights)
    kind_of_errors = choice(errors, "errors", _core.Errors.__members__)
    level = probability(level, "level")
    constraint, ridge = model._choice()
    lags = None if lags is None else integer(lags, "lags", 0)
    if isinstance(X, Sums):
        X._check_inference(errors, clusters=clusters, lags=lags, absorb=absorb)
    absorbed = None
    if absorb is not None and np.size(absorb):
        absorbed = Absorbed(X, absorb, vars(model)["missing"] == "mean")
        model = _without(absorbed, model, partial(model._problem, X, y, sample_weight, offset, strata, entry))
        X = absorbed.rest
    problem = model._problem_like_the_fit(X, y, sample_weight, offset, strata, entry)
    if absorbed is not None:  # Columns that are named by their positions keep those names.
        problem = replace(problem, terms=replace(problem.terms, column_names=absorbed.other_names))
    if problem.n_targets > 1:
        raise ValueError(
            f"inference is for one target or two classes, and y has {problem.n_targets}; give one target, or "
            "one class against the rest, at a time."
        )
    if vars(model).get("class_weight") is not None:
        raise ValueError("inference cannot take class_weight, which falsifies the likelihood; leave it out.")
    problem, unit = _weighted_as_asked(problem, counts_weights, errors)
    options = fit_options(vars(model), problem, ridge)
    with problem.terms.naming_errors(), with_progress(options, model.verbose, "inference") as shown:
        coded = model._coded(problem, options)
        found = _core.inference(
            problem.source(with_outcomes=True),
            compile_for(constraint, coded.terms),
            shown,
            resampling(coded, options, whole_columns, random_state),
            kind_of_errors,
            level,
            problem.counts_weights,
            partial(_filled_rows, problem) if may_have_gaps(problem) else None,
            cluster_labels(X, clusters, problem.n_rows),
            lags,
            [] if absorbed is None else absorbed.labels,
            seed_of(random_state),
        )
    if found.method != _core.TestMethod.wald and found.fit.coef.size:
        warn_of_fits([constraint], [found.fit])
    first = 0 if options.fit_intercept and problem.loss.has_intercept and absorbed is None else 1
    table: dict[str, Any] = {"term": ["(intercept)", *problem.terms.names(range(len(problem.terms)))][first:]}
    table |= {name: np.roll(getattr(found, name), 1)[first:] for name in _FIGURES}
    kind = "no constraint" if constraint is None else one_line(constraint)
    data = f"{problem.n_rows:,} rows"
    if found.complete_rows is not None:
        data = f"{found.complete_rows:,} complete rows of {problem.n_rows:,}"
    if sample_weight is not None:
        data += ", with frequency weights" if counts_weights else ", with weights whose scale does not matter"
    wording = Wording(found, problem, options, kind_of_errors, lags)
    facts = {
        "model": f"{kind}, {problem.loss.name} loss"
        + (f", {problem.loss.shape} {problem.shape:g}" if problem.loss.shape else "")
        + (f", ridge {ridge:g}" if ridge else ""),
        "data": data,
        **({} if absorbed is None else {"absorbed": ", ".join(absorbed.names)}),
        **wording.facts(),
    }
    notes, intervals = wording.notes(), _intervals(found, problem, options, unit)
    if found.obstacle == _core.Obstacle.gaps:
        intervals = f"predict_interval has no model. {notes[0]}"
    if absorbed is not None:
        intervals = "predict_interval needs the effects that absorb leaves out; call inference without it."
    controls = [] if found.kept is None else problem.terms.names(found.kept.controls)
    return Inference(table, controls, level, facts, notes, intervals)


def _weighted_as_asked(problem: Problem, counts_weights: bool, errors: str) -> tuple[Problem, float]:
    """Also gives the user's weight that the problem then has as 1."""
    if not isinstance(sums := problem.X, Sums):
        unit = 1.0 if counts_weights else mean_weight(problem.row_weights())[0]
        counts_weights = counts_weights or problem.weights is None
        return replace(problem, counts_weights=counts_weights).with_relative_weights(), unit
    problem = replace(problem, counts_weights=counts_weights).with_relative_weights()
    # The classical errors for precisions are those for frequencies of mean 1.
    problem = replace(problem, counts_weights=problem.counts_weights or errors == "classical")
    return problem, sums._core.weight / problem.X._core.weight


def _without(absorbed: Absorbed, model: LinearEstimator, whole: Callable[[], Problem]) -> LinearEstimator:
    """A copy whose settings are for the other columns. The effects hold an intercept."""
    model, keep = copy(model), vars(model)["keep"]
    listed = [] if keep is None else one_or_many(keep)
    if not all(isinstance(entry, str) for entry in listed):  # A position counts the absorbed terms too.
        terms = whole().terms
        listed = terms.names(
            j for j in terms.indices(listed) if set(terms.columns_of([j])).isdisjoint(absorbed.columns)
        )
    model.__dict__.update(keep=[name for name in listed if name not in absorbed.names], fit_intercept=True)
    if model.__sklearn_is_fitted__() and model.n_features_in_ > len(absorbed.others):
        left_out = np.flatnonzero(np.isin(absorbed.others, model._fit.left_out))
        model._fit = replace(model._fit, left_out=left_out.tolist())
    return model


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
    spread, subtracted, unknown = (
        replace(mean, coef=rows[:, :-1], intercept=rows[:, -1])
        for runs in (covariance.root, covariance.subtracted, covariance.undetermined)
        for rows in [np.r_[runs, np.zeros(len(coef))].reshape(-1, len(coef))]  # Any may have no runs.
    )
    variances, has_offset = (covariance.dispersion * unit, noise.variance), problem.offset is not None
    return _Intervals(mean, spread, subtracted, unknown, *variances, noise.critical_value, has_offset)
