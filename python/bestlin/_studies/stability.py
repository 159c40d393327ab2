"""How firm a model's choice of terms is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bestlin import _core
from bestlin._constraints import Constraint, compile_constraint, group_labels
from bestlin._constraints.arguments import group_numbers
from bestlin._constraints.coding import compile_for
from bestlin._estimators.base import LinearEstimator
from bestlin._inputs.matrices import computed
from bestlin._inputs.options import fit_options
from bestlin._inputs.pairing import paired
from bestlin._inputs.recoding import original_support
from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats, integer, number, probability
from bestlin._progress import progress_bar
from bestlin._reports.columns import Line, has_levels, on_all_columns, outline
from bestlin._reports.shortfalls import warn_of_stopped
from bestlin._reports.table import Column, ShownAsTable, Table, one_line

from .resampling import require_estimator, resampling

_MOST_ROWS = 30
_NOTABLE_FREQUENCY = 0.2  # A term outside the model is printed if it is chosen at least this often.

Substitutes = dict[int, list[tuple[int, float]]]


@dataclass(frozen=True, eq=False, repr=False)
class Stability(ShownAsTable):
    """What `stability` returns. Print it, or leave it as the value of a notebook's cell.

    With a dictionary, read "atom" for "feature".

    Attributes
    ----------
    frequencies : array of shape (features,)
        The share of the resamples in which each feature is nonzero, for any target.
    support : array of int
        The features chosen on all the rows.
    substitutes : dict
        For each feature of `support` but the kept ones, a list of ``(feature, cost)``, cheapest first. The
        cost is the rise in the loss when that feature takes its place and the columns are refitted by least
        squares (with the model's ridge), as a share of the intercept-only model's loss. Without ridge that
        is the R² lost. It can be negative where the fit is not swap-optimal, as on an `L1Ball`. The dict is
        empty unless the model is `Sparse` or a lasso, by least squares on one target, with no dictionary,
        and `Sparse` has no categorical column of several levels to choose.
    table : dict of columns
        Every feature that was ever chosen, most frequent first, ready for ``pandas.DataFrame``: ``term``,
        ``frequency``, ``in_model`` and ``substitutes`` (by name); and ``group`` if the constraint has groups.
    columns : dict of columns
        The same for the columns of X, of which a categorical one counts as chosen if any of its levels is:
        ``column``, ``frequency`` and ``in_model``.
    """

    frequencies: Floats
    support: NDArray[np.intp]
    substitutes: Substitutes
    _terms: Terms
    _facts: dict[str, str]
    _column_frequencies: Floats
    _groups: Any = None

    @property
    def table(self) -> dict[str, Any]:
        return self._columns(self._ranked())

    @property
    def columns(self) -> dict[str, Any]:
        used = np.isin(np.arange(self._terms.n_columns), self._terms.columns_of(self.support))
        columns = np.flatnonzero(used | (self._column_frequencies > 0))
        columns = columns[np.argsort(-self._column_frequencies[columns], kind="stable")]
        names = [self._terms.column_name(column) for column in columns.tolist()]
        return {"column": names, "frequency": self._column_frequencies[columns], "in_model": used[columns]}

    def _ranked(self) -> NDArray[np.intp]:
        terms = np.union1d(np.flatnonzero(self.frequencies), self.support)
        return terms[np.argsort(-self.frequencies[terms], kind="stable")]

    def _notable(self, limit: int) -> list[tuple[Line, float, bool]]:
        """The model's terms and the others that are often chosen, each with its frequency and whether it is
        in the model. A column may be chosen often though no one of its levels is."""
        terms, of_columns = self._ranked(), self._column_frequencies
        is_notable = np.isin(terms, self.support) | (self.frequencies[terms] >= _NOTABLE_FREQUENCY)
        if has_levels(self._terms):
            is_notable |= of_columns[[self._terms.column_of(term) for term in terms]] >= _NOTABLE_FREQUENCY
        used = self._terms.columns_of(self.support)
        return [
            (line, of_columns[line.column], line.column in used)
            if line.is_heading
            else (line, self.frequencies[line.term], line.term in self.support)
            for line in outline(self._terms, terms[is_notable], of_columns, limit)
        ]

    def _columns(self, terms: NDArray[np.intp]) -> dict[str, Any]:
        name = self._terms.name
        return {
            "term": self._terms.names(terms),
            **({} if self._groups is None else {"group": self._groups[terms]}),
            "frequency": self.frequencies[terms],
            "in_model": np.isin(terms, self.support),
            "substitutes": [[(name(j), cost) for j, cost in self.substitutes.get(int(t), [])] for t in terms],
        }

    def _shown(self) -> Table:
        rows = self._notable(_MOST_ROWS)
        lines = [line for line, _, _ in rows]
        values = self._columns(np.array([line.term for line in lines], dtype=np.intp))
        for name in values.keys() & {"group", "substitutes"}:
            values[name] = [
                "" if line.is_heading else cell for line, cell in zip(lines, values[name], strict=True)
            ]
        columns = [
            Column("term", [line.name(self._terms) for line in lines], is_text=True),
            *([Column("group", list(map(str, values["group"])), is_text=True)] if "group" in values else []),
            Column("chosen", [f"{frequency:.0%}" for _, frequency, _ in rows]),
            Column("in model", ["yes" if is_in else "no" for _, _, is_in in rows], is_text=True),
        ]
        notes = []
        if hidden := len(self._ranked()) - sum(not line.is_heading for line in lines):
            notes.append(f"{hidden:,} more terms were chosen at least once: see .table.")
        if any(values["substitutes"]):
            cells = [", ".join(f"{name} ({cost:.1%})" for name, cost in row) for row in values["substitutes"]]
            columns.append(Column("substitutes (cost)", cells, is_text=True))
            notes.append("cost = the share of y's variation that is lost by the exchange, after a refit.")
        return Table("Stability", self._facts, columns, notes)


def stability(
    model: LinearEstimator,
    X: Any,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    n_resamples: int = 100,
    fraction: float = 0.5,
    n_substitutes: int = 3,
    random_state: Any = 0,
    verbose: bool | None = None,
    offset: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    entry: ArrayLike | None = None,
) -> Stability:
    """How often each column is chosen on random subsets of the rows, and what could replace each chosen one.

    The resamples share their passes over X, and none copies it. A frequency is not a p-value: it says
    how much the choice depends on which of these rows are used.

    Parameters
    ----------
    model : a bestlin estimator
        It supplies the settings and is not changed. A CV estimator must be fitted, and keeps its
        ``constraint_`` and ``ridge_``; they are not chosen again.
    X, y, sample_weight, offset, strata, entry
        As in the model's `fit`.
    groups : array of shape (rows,), optional
        Rows with the same label, such as one patient's, are drawn together. Without groups, each resample
        draws its share of each class, or of the events.
    n_resamples : int
    fraction : float
        The share of the rows, or of the groups, that each resample draws, without replacement.
    n_substitutes : int
        How many to find for each chosen column.
    random_state : int, RandomState, Generator or None
        Seeds the resamples.
    verbose : bool, optional
        Show a progress bar. By default, as the model does.
    """
    constraint, ridge = _choice_of(model)
    n_resamples = integer(n_resamples, "n_resamples", 1)
    n_substitutes = integer(n_substitutes, "n_substitutes")
    problem = model._problem_like_the_fit(X, y, sample_weight, offset, strata, entry)
    options = fit_options(vars(model), problem, ridge)
    (groups,) = paired(X, groups=groups)
    labels, fraction = _row_groups(computed(groups), problem.n_rows), probability(fraction, "fraction")
    coded = model._coded(problem, options)
    compiled, is_verbose = compile_for(constraint, coded.terms), model.verbose if verbose is None else verbose
    with (
        coded.terms.naming_errors(),
        progress_bar(total=n_resamples, desc="stability", unit=" fits", disable=not is_verbose) as bar,
    ):
        found = _core.stability(
            problem.source(with_outcomes=True),
            compiled,
            options,
            resampling(coded, options, original_support, random_state),
            n_resamples,
            fraction,
            labels,
            min(n_substitutes, len(problem.terms)),
            lambda done: bar.update(done - bar.n),
        )
    warn_of_stopped([] if found.converged else [constraint], " in a resample")
    substitutes = {
        term: [(other.column, other.loss_increase) for other in others]
        for term, others in zip(found.support, found.substitutes, strict=False)
        if term not in options.keep
    }
    noun = "rows" if groups is None else "groups"
    facts = {
        "model": one_line(constraint) + (f", ridge {ridge:g}" if ridge else ""),
        "resamples": f"{n_resamples:,}, each {found.drawn:,} of {found.available:,} {noun}",
    }
    frequencies, support, terms = found.frequencies.copy(), np.array(found.support, np.intp), problem.terms
    if compiled.has_atoms:
        terms = Terms(len(frequencies), [f"atom {j}" for j in range(len(frequencies))], 1)
    of_columns = frequencies if compiled.has_atoms else on_all_columns(found.column_frequencies, terms)
    return Stability(frequencies, support, substitutes, terms, facts, of_columns, group_labels(constraint))


def _choice_of(model: Any) -> tuple[Constraint, float]:
    require_estimator(model)
    constraint, ridge = model._choice()
    compiled = compile_constraint(constraint)
    if constraint is None or not (compiled.selects or compiled.has_atoms):
        name = "A model with no constraint" if constraint is None else type(constraint).__name__
        raise ValueError(f"{name} does not choose among columns; use a constraint such as Sparse or L1Ball.")
    return constraint, number(ridge, "ridge")


def _row_groups(groups: Any, n_rows: int) -> NDArray[Any]:
    if groups is None:
        return np.empty(0, np.intp)
    if np.shape(groups) != (n_rows,):
        raise ValueError(f"groups has shape {np.shape(groups)}; give one label for each of {n_rows} rows.")
    return group_numbers(groups)
