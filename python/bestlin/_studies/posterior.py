"""Which columns are real: the posterior over sparse linear models."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from bestlin import _core
from bestlin._constraints.coding import options_on, symmetric_columns, with_indicators
from bestlin._inputs.kinship import checked_kinship
from bestlin._inputs.options import model_options, seed_of
from bestlin._inputs.predictions import Predictor
from bestlin._inputs.problem import check_problem
from bestlin._inputs.recoding import in_original_terms, original_chances, original_support
from bestlin._inputs.sums import require_rows_for
from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats, probability
from bestlin._progress import with_progress
from bestlin._reports.scores import write_scores
from bestlin._reports.table import Column, ShownAsTable, Table, printable
from bestlin._warn import warn

_MOST_ROWS = 30
_MOST_NAMES = 6
_NOTABLE = 0.2  # A column outside the sets is printed if its inclusion is at least this.
_LARGEST_ERROR = 0.05


@dataclass(frozen=True, eq=False)
class _Sampled:
    """On the terms that the chains drew, among which a first level has its own."""

    terms: Terms
    inclusion: Floats
    sets: list[NDArray[np.intp]]
    kept: list[int]


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(ShownAsTable):
    """What `posterior` returns. Print it, or leave it as the value of a notebook's cell.

    Attributes
    ----------
    inclusion : array of shape (columns,)
        The probability that each column is in the model. It is 1 for a kept one. A level's term is in if that
        level or the first stands apart from the others.
    credible_sets : list of int arrays
        Each holds a true column with probability `level`. Its columns are too alike to tell apart. Where
        `table` names a first level, the set has the terms of all the others.
    coef, intercept
        Averaged over the models, with the columns' small effects.
    background_ : float
        The share of y's variance that is in many small effects, with those of `kinship`. It is 0 where the
        data do not support any.
    sampling_error : float
        The largest standard error of an inclusion, from the spread between the chains.
    table : dict of columns
        A row for each credible set, ready for ``pandas.DataFrame``: ``terms`` (by name, the likeliest first),
        ``size``, ``probability`` and ``least_correlation`` (between any two, net of the kept columns;
        a lower bound for a set of thousands).
    columns : dict of columns
        A row for each column of X, the likeliest first: ``column``, and its ``inclusion``. A categorical
        column is in if any of its levels stands apart.
    """

    inclusion: Floats
    credible_sets: list[NDArray[np.intp]]
    coef: Floats
    intercept: float
    background_: float
    sampling_error: float
    table: dict[str, Any]
    _predictor: Predictor
    _kept: list[int]
    _sampled: _Sampled
    _facts: dict[str, str]
    _column_inclusion: Floats

    @property
    def columns(self) -> dict[str, Any]:
        order = _likeliest_first(np.arange(len(self._column_inclusion)), self._column_inclusion)
        names = [self._sampled.terms.column_name(column) for column in order]
        return {"column": names, "inclusion": self._column_inclusion[order]}

    def predict(self, X: Any) -> Floats:
        """The mean of y, averaged over the models; lazy if X is."""
        model, rows = self._predictor.reading(X)
        return model(rows)

    def to_scores(self, path: str | os.PathLike[str]) -> None:
        """Write the variants' coefficients for ``plink2 --score``, as `BestLinearModel.to_scores` does."""
        write_scores(path, self.coef, self._predictor.terms)

    def _shown(self) -> Table:
        rows = {name: values[:_MOST_ROWS] for name, values in self.table.items()}
        columns = [
            Column("probability", [f"{value:.3f}" for value in rows["probability"]]),
            Column("size", [f"{size:,}" for size in rows["size"]]),
            Column("least correlation", [f"{value:.3f}" for value in rows["least_correlation"]]),
            Column(
                "terms (inclusion)",
                [self._listed(found) for found in self._sampled.sets[:_MOST_ROWS]],
                is_text=True,
            ),
        ]
        notes = [
            "Each set holds a true column with that probability, if y is linear in a few of the columns"
            + (" and the background." if self.background_ else ".")
        ]
        if not self.credible_sets:
            columns, notes = [], ["No credible set: no group of like columns is probable enough."]
        if (hidden := len(self.credible_sets) - _MOST_ROWS) > 0:
            notes.append(f"{hidden:,} more sets are not shown: see .table.")
        placed = np.concatenate([self._sampled.kept, *self._sampled.sets])
        if (others := np.setdiff1d(np.flatnonzero(self._sampled.inclusion >= _NOTABLE), placed)).size:
            notes.append(printable(f"Outside the sets: {self._listed(others)}."))
        categorical = np.array(list(self._sampled.terms.encoding.levels), dtype=np.intp)
        if shown := _likeliest_first(categorical, self._column_inclusion)[:_MOST_ROWS].tolist():
            name, chances = self._sampled.terms.column_name, self._column_inclusion
            listed = ", ".join(f"{name(j)} ({chances[j]:.2f})" for j in shown)
            notes.append(printable(f"Categorical columns, by any of their levels: {listed}."))
        return Table("Posterior", self._facts, columns, notes)

    def _listed(self, columns: NDArray[np.intp]) -> str:
        name, inclusion = self._sampled.terms.shown, self._sampled.inclusion
        first = _likeliest_first(columns, inclusion)[:_MOST_NAMES]
        rest = f" and {len(columns) - len(first):,} more" if len(first) < len(columns) else ""
        return ", ".join(f"{name(j)} ({inclusion[j]:.2f})" for j in first) + rest


def posterior(
    X: Any,
    y: ArrayLike | None = None,
    *,
    keep: Any = None,
    background: str | bool = "auto",
    kinship: Any = None,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    weights: str = "precision",
    random_state: Any = 0,
    n_threads: int | None = None,
    missing: str = "error",
    verbose: bool = False,
) -> Posterior:
    """How probable each column is, over all sparse linear models with Gaussian noise.

    The prior is that of ``rule="evidence"``, and has nothing to tune. It warns if its chains disagree.

    Parameters
    ----------
    X, y
        As in `BestLinearModel.fit`, with one target. Each level of a categorical column counts as a column.
        X may be `SufficientStatistics`, with no y.
    keep : list of int or str, optional
        Columns that are in every model, such as covariates.
    background : "auto" or False
        Whether the model may also hold many small effects of all the columns, with a variance that is
        estimated. A set then holds an effect that stands out from them. It needs 40 columns or more.
    kinship : array of shape (rows, rows), optional
        How related the rows are, on any scale, for small effects that lie outside X.
    level : float
        The probability that a credible set must reach.
    sample_weight : array of shape (rows,), optional
    weights : {"precision", "frequency"}
        As in `inference`. Weights that are not frequencies count as the rows that they are worth, as under
        ``rule="evidence"``.
    random_state : int, RandomState, Generator or None
    n_threads : int, optional
        It does not change the result.
    missing : {"error", "mean"}
        As in `BestLinearModel`.
    verbose : bool
        Whether to show the time and the passes over X so far.
    """
    level = probability(level, "level")
    if not isinstance(background, bool | np.bool_) and not (
        isinstance(background, str) and background == "auto"
    ):
        raise ValueError(f'background is {background!r}; give "auto" or False.')
    if kinship is not None:
        require_rows_for("kinship", X)
    problem = check_problem(X, y, sample_weight, {"missing": missing, "weights": weights})
    kinship = None if kinship is None else checked_kinship(kinship, X, problem.n_rows)
    terms = problem.terms
    options = model_options(_core.Options, terms, None, n_threads)
    kept_terms = terms.indices(keep)
    options.keep, options.seed = kept_terms, seed_of(random_state)
    sampled = with_indicators(problem, symmetric_columns(terms, [None], True, options))
    coded, options = sampled.terms, options_on(sampled.terms, options)
    with coded.naming_errors(), with_progress(options, verbose, "posterior") as shown:
        source = sampled.with_relative_weights().source(with_outcomes=not problem.counts_weights)
        found = _core.posterior(source, shown, level, problem.counts_weights, bool(background), kinship)
    (average,) = in_original_terms([found.average], coded)
    _warn_of_doubts(found)
    inclusion, coef, intercept = found.inclusion.copy(), average.coef.copy(), float(average.intercept[0])
    sets = [np.array(one.columns, dtype=np.intp) for one in found.sets]
    table = {
        "terms": [coded.names(_likeliest_first(columns, inclusion)) for columns in sets],
        "size": np.array([len(columns) for columns in sets], dtype=np.intp),
        "probability": np.array([one.probability for one in found.sets]),
        "least_correlation": np.array([one.least_correlation for one in found.sets]),
    }
    kept = len(options.keep)
    facts = {
        "data": f"{problem.n_rows:,} rows, {len(terms):,} columns" + (f", {kept:,} kept" if kept else ""),
        "expected size": f"{inclusion.sum() - kept:.1f} columns",
        "credible sets": f"{len(sets):,}, at {100 * level:g}%",
        "sampling": f"{found.sweeps:,} sweeps; standard errors up to {found.sampling_error:.3f}",
    }
    if found.background > 0:
        facts["background"] = f"many small effects, with {100 * found.background:.2g}% of y's variance"
    predictor = Predictor(
        coef, intercept, problem.terms_to_predict(np.flatnonzero(coef)), None, "squared", n_threads
    )
    of_columns = np.r_[inclusion, 0][coded.encoding.starts(coded.n_columns)[:-1]]
    of_columns[list(coded.encoding.levels)] = found.category_inclusion
    return Posterior(
        original_chances(inclusion, coded),
        [original_support(one, coded) for one in sets],
        coef,
        intercept,
        found.background,
        found.sampling_error,
        table,
        predictor,
        kept_terms,
        _Sampled(coded, inclusion, sets, options.keep),
        facts,
        of_columns,
    )


def _likeliest_first(columns: NDArray[np.intp], inclusion: Floats) -> NDArray[np.intp]:
    return columns[np.argsort(-inclusion[columns].round(9), kind="stable")]


def _warn_of_doubts(found: _core.Posterior) -> None:
    if found.sampling_error > _LARGEST_ERROR:
        warn(
            f"The chains disagree: an inclusion has a standard error of {found.sampling_error:.2f}. Quite "
            "different models fit about equally well; trust only what holds under several seeds.",
            ConvergenceWarning,
        )
    if found.share_at_limit > 0.05:
        warn(
            "The models reach the largest size allowed (128 columns, or two fewer than the rows can fit), so "
            "y may not be sparse in X, and the probabilities are too low. Use BestLinearModelCV to predict."
        )
