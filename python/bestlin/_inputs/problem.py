"""X, y and the weights, checked and ready for the core, whether they are in memory or in Dask arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin import _core
from bestlin._losses import OFFERED_LOSSES, SQUARED, Loss, Outcome, loss_of_classes, shape_of
from bestlin._parameters import Floats, choice, flag, integer

from .encoding import Codes, Encoding, learn_encoding, name_among, names_of
from .frames import column_labels, outcome_names
from .gaps import column_means, filled, has_gaps
from .genotypes import Genotypes
from .levels import UNSEEN
from .matrices import checked_matrix, is_dask, view_of
from .outcomes import read_classes, read_survival
from .pairing import paired
from .recoding import recoded
from .sums import Sums
from .terms import Terms
from .unseen import nesting
from .vectors import checked_lazy_vector, checked_offset, checked_strata, checked_vector, require_rows
from .weights import are_frequencies, mean_weight


@dataclass(frozen=True)
class Problem:
    X: Any
    y: Any  # Of shape (rows,) or (rows, targets). It and the weights are Dask arrays only if X is.
    weights: Any
    terms: Terms
    loss: Loss = SQUARED
    offset: Any = None  # Of shape (rows, targets).
    # For classes: y holds their indicators, and `kinds` each row's number among them.
    classes: NDArray[Any] | None = None
    # For survival: y holds the times, and `kinds` whether each is that of an event.
    kinds: NDArray[Any] | None = None
    strata: NDArray[np.intp] | None = None
    stratum_labels: NDArray[Any] | None = None
    entry: Floats | None = None
    shape: float | None = None  # The value of the loss's option, if it has one.
    target_names: list[str] | None = None
    unfilled: Any = None  # X with its gaps, if means have filled any.
    table: Any = None  # X as it was given, if it has categorical columns.
    codes: Codes = field(default_factory=dict)
    counts_weights: bool = True  # Whether a weight is that many rows. If not, their scale means nothing.

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0])

    @property
    def n_targets(self) -> int:
        return 1 if self.y.ndim == 1 else int(self.y.shape[1])

    def row_weights(self) -> Floats:
        """In memory, and ones if none were given."""
        return np.ones(self.n_rows) if self.weights is None else np.asarray(self.weights, np.float64)

    def with_relative_weights(self) -> "Problem":
        """Weights that are not counts get the mean 1. Equal ones are then counts after all."""
        if self.counts_weights:
            return self
        if isinstance(self.X, Sums):
            return replace(self, X=self.X._with_relative_weights(), counts_weights=self.X._has_equal_weights)
        weights = self.row_weights()
        mean, are_equal = mean_weight(weights)
        return replace(self, weights=weights / mean, counts_weights=are_equal)

    def source(self, with_outcomes: bool = False) -> _core.Source:
        """`with_outcomes` brings a Dask array's y and weights into memory, for the core to draw rows by."""
        if isinstance(self.X, Sums):
            return self.X._source(is_scale_free=with_outcomes and not self.counts_weights)
        y, offset = self.y if self.y.ndim == 2 else self.y[:, None], self.offset
        if is_dask(self.X):
            from . import cluster

            connect = partial(cluster.connect, self.X, y, self.weights, offset, self.terms)
            weights = None if self.weights is None or not with_outcomes else self.row_weights()
            outcomes = np.asarray(y).T if with_outcomes else None
            n_rows, n_columns = self.X.shape
            return _core.remote(connect, n_rows, n_columns, y.shape[1], outcomes, weights)
        offset = None if offset is None else offset.T
        events = self.kinds if self.loss.outcome is Outcome.SURVIVAL else None
        categories = self.terms.categories()
        return _core.local(
            view_of(self.X), y.T, self.weights, [], offset, events, self.strata, categories, self.entry
        )

    def filled_from(self, rows: NDArray[np.intp]) -> "Problem":
        """With the gaps filled by the means of these rows alone."""
        weights = np.bincount(rows, minlength=self.n_rows) * self.row_weights()
        return replace(self, X=filled(self.unfilled, column_means(self.unfilled, weights)))

    def with_levels(self, levels: Mapping[int, list[Any]]) -> "Problem":
        """With these in place of those columns' own. A row of any other level has no indicator."""
        terms, codes = recoded(self.terms, levels), dict(self.codes)
        for j, listed in levels.items():
            places = {level: number for number, level in enumerate(listed)}
            numbers = [places.get(level, UNSEEN) for level in self.terms.encoding.levels[j]]
            codes[j] = np.array([*numbers, UNSEEN])[codes[j]]
        X, means = terms.encoding.matrix(self.table, codes, terms.column_name), terms.encoding.means
        problem = replace(self, X=X, terms=terms, codes=codes)
        return (
            problem
            if means is None or self.unfilled is None
            else replace(problem, X=filled(X, means), unfilled=X)
        )

    def terms_to_predict(self, used: NDArray[np.intp]) -> Terms:
        """With what a missing call stood for, in the variants of the terms that a model uses."""
        if not isinstance(self.X, Genotypes):
            return self.terms
        columns = used if self.terms.degree == 1 else np.array(self.terms.columns_of(used), dtype=np.intp)
        means = self.X._means_of_calls(columns[columns < self.X._n_variants])
        return replace(self.terms, encoding=replace(self.terms.encoding, call_means=means))

    def by_target(self, values: Floats, *leading: int) -> Floats:
        """Flat results in scikit-learn's shapes: with an axis for the targets only if y has one."""
        return values.reshape(*leading, *self.y.shape[1:], -1)


def check_problem(
    X: Any,
    y: Any,
    sample_weight: Any,
    parameters: Mapping[str, Any],
    loss: Any = "squared",
    offset: Any = None,
    strata: Any = None,
    class_weight: Any = None,
    entry: Any = None,
) -> Problem:
    """`parameters` are an estimator's, of which this reads those that say how to read the data."""
    if isinstance(X, Sums):
        X._check_use(
            parameters,
            loss,
            y=y,
            sample_weight=sample_weight,
            offset=offset,
            strata=strata,
            class_weight=class_weight,
            entry=entry,
        )
        are_counts = are_frequencies(parameters.get("weights", "precision")) or not X._has_weights
        return Problem(
            X,
            np.empty((0, *X._target_shape)),
            None,
            X._terms_under(parameters),
            target_names=X._target_names,
            counts_weights=are_counts,
        )
    if y is None:
        raise ValueError("bestlin requires y to be passed, but the target y is None.")
    fills_gaps = choice(parameters.get("missing", "error"), "missing", {"error": False, "mean": True})
    if fills_gaps and is_dask(X):
        raise ValueError('missing="mean" cannot take a Dask array; fill the gaps first, or compute X.')
    kind = choice(loss, "loss", OFFERED_LOSSES)
    if kind.couples_rows and is_dask(X):
        raise ValueError(
            "The Cox loss ties the rows together, so it cannot take a Dask array; compute X, or map it from "
            "a file with numpy.memmap."
        )
    if class_weight is not None and kind.outcome is not Outcome.CLASSES:
        raise ValueError(
            f'class_weight is for the logistic loss alone, and the loss is "{loss}"; leave it out.'
        )
    if strata is not None and kind.outcome is not Outcome.SURVIVAL:
        raise ValueError(f'strata are for the Cox loss alone, and the loss is "{loss}"; leave them out.')
    if entry is not None and kind.outcome is not Outcome.SURVIVAL:
        raise ValueError(f'entry is for the Cox loss alone, and the loss is "{loss}"; leave it out.')
    shape = shape_of(kind, parameters)
    y, sample_weight, offset, strata, entry = paired(
        X, y=y, sample_weight=sample_weight, offset=offset, strata=strata, entry=entry
    )
    table = X
    X, terms, codes = _read_features(X, parameters, kind, fills_gaps)
    check = checked_vector
    if is_dask(X):
        from . import cluster

        X, check = cluster.with_sizes(cluster.with_data_sent(X)), checked_lazy_vector
    n_rows = X.shape[0]
    if sample_weight is not None:
        weights = np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
        sample_weight = check(weights, "sample_weight", n_rows, most_axes=1)
    if kind.outcome is Outcome.CLASSES:
        problem = _with_classes(Problem(X, y, sample_weight, terms, kind), class_weight)
    elif kind.outcome is Outcome.SURVIVAL:
        problem = _with_survival(Problem(X, y, sample_weight, terms, kind), strata, entry)
    else:
        values = check(y, "y", n_rows, most_axes=2)
        problem = Problem(X, values, sample_weight, terms, kind, shape=shape, target_names=outcome_names(y))
    if codes:
        problem = _with_shares(replace(problem, table=table, codes=codes))
    if not are_frequencies(parameters.get("weights", "precision")) and sample_weight is not None:
        problem = replace(problem, counts_weights=False)
    if fills_gaps:
        problem = _with_gaps_filled(problem)
    if offset is None:
        return problem
    return replace(problem, offset=checked_offset(offset, n_rows, problem.n_targets, problem.loss, check))


def _read_features(
    X: Any, parameters: Mapping[str, Any], loss: Loss, fills_gaps: bool
) -> tuple[Any, Terms, Codes]:
    degree = integer(parameters.get("degree", 1), "degree", 1)
    interaction_only = flag(parameters.get("interaction_only", False), "interaction_only")
    names = names_of(X)
    if is_dask(X):
        encoding, rows, codes = Encoding(), checked_rows(X), {}
    else:
        has_intercept = flag(parameters.get("fit_intercept", True), "fit_intercept") or not loss.has_intercept
        name = partial(name_among, names)
        encoding = learn_encoding(X, name, has_intercept, fills_gaps)
        codes = encoding.codes(X, name)
        rows = encoding.matrix(X, codes, name)
    n_columns = (X if encoding.levels else rows).shape[1]
    terms = Terms(n_columns, names, degree, column_labels(X), interaction_only, encoding)
    len(terms)  # Refuses too many terms before anything else is done.
    return rows, terms, codes


def _with_shares(problem: Problem) -> Problem:
    """A level that only rows of weight 0 have is no level."""
    weights, levels = problem.row_weights(), problem.terms.encoding.levels
    if weights.min() < 0 or not weights.any():
        return problem  # These are refused later, with their cause.
    totals = {j: np.bincount(codes, weights / weights.max()) for j, codes in problem.codes.items()}
    if fewer := {j: list(compress(levels[j], total)) for j, total in totals.items() if not total.all()}:
        problem = problem.with_levels(fewer)
    shares = {j: total[total > 0] / total.sum() for j, total in totals.items()}
    parents, parent_levels = nesting(problem.codes, weights)
    encoding = replace(problem.terms.encoding, shares=shares, parents=parents, parent_levels=parent_levels)
    return replace(problem, terms=replace(problem.terms, encoding=encoding, origin=None))


def _with_gaps_filled(problem: Problem) -> Problem:
    X, terms = problem.X, problem.terms
    means = column_means(X, problem.row_weights())
    terms = replace(terms, encoding=replace(terms.encoding, means=means))
    return replace(problem, X=filled(X, means), terms=terms, unfilled=X if has_gaps(X) else None)


def _with_classes(problem: Problem, class_weight: Any) -> Problem:
    given = (
        None
        if problem.weights is None
        else checked_vector(problem.weights, "sample_weight", problem.n_rows, 1)
    )
    classes, numbers, weights = read_classes(problem.y, given, class_weight)
    require_rows(numbers, "y", problem.n_rows, 1)
    y, loss = numbers.astype(np.float64), loss_of_classes(len(classes))
    if loss.couples_targets:
        y = (np.arange(len(classes))[:, None] == numbers).astype(np.float64).T
    return replace(problem, y=y, weights=weights, loss=loss, classes=classes, kinds=numbers)


def _with_survival(problem: Problem, strata: Any, entry: Any) -> Problem:
    times, events = (checked_vector(part, "y", problem.n_rows, 1) for part in read_survival(problem.y))
    labels, numbers = (None, None) if strata is None else checked_strata(strata, problem.n_rows)
    entry = None if entry is None else checked_vector(entry, "entry", problem.n_rows, 1)
    return replace(problem, y=times, kinds=events, strata=numbers, stratum_labels=labels, entry=entry)


def checked_rows(X: Any) -> Any:
    """A `checked_matrix`, or a Dask array with whole rows in each chunk."""
    if not is_dask(X):
        return checked_matrix(X)
    from . import cluster

    return cluster.in_row_chunks(X)
