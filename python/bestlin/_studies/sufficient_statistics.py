"""Data as sums: of batches of rows, or of a study that gives only z-scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bestlin import _core
from bestlin._inputs.genotypes import Genotypes
from bestlin._inputs.observed import complete_rows
from bestlin._inputs.problem import check_problem
from bestlin._inputs.sums import Sums
from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats, number
from bestlin._progress import clock
from bestlin._threads import thread_count
from bestlin._warn import warn


class SufficientStatistics(Sums):
    """The means and cross-products of X and y. Make them by `from_data` or `from_z`; ``a + b`` joins two.

    They stand in place of X, with y left out, in `BestLinearModel.fit`, the information criteria,
    `fit_path`, `best_subsets`, `posterior` and `inference`, under the squared loss. What needs rows is
    refused.
    """

    @classmethod
    def from_data(
        cls,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> "SufficientStatistics":
        """Sum one batch of rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `BestLinearModel.fit`, with no categorical column and no gap.
        n_threads : int, optional
        verbose : bool
            Whether to show the time so far.
        """
        if isinstance(X, Sums):
            raise ValueError("X is SufficientStatistics already; use it as it is.")
        problem = check_problem(X, y, sample_weight, {})
        if levels := problem.terms.encoding.levels:
            raise ValueError(
                f"Column {problem.terms.column_name(min(levels))!r} is categorical, and its levels could "
                "differ between batches; give each the same indicators, as a fitted OneHotEncoder does."
            )
        with problem.terms.naming_errors(), clock("sums", verbose) as bar:
            sums = _core.sums_of_rows(
                problem.source(sample_weight is not None), thread_count(n_threads), bar.update
            )
        has_gaps = isinstance(X, Genotypes) and np.count_nonzero(complete_rows(problem)) < sums.rows
        terms = problem.terms_to_predict(np.arange(sums.columns))
        return cls(sums, terms, problem.y.shape[1:], problem.target_names, bool(has_gaps))

    @classmethod
    def from_z(
        cls,
        z: ArrayLike,
        ld: ArrayLike,
        n: float,
        *,
        reference_size: float | None = None,
        names: Sequence[str] | None = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> "SufficientStatistics":
        """From a study's summary, in standardised units. It allows for a matrix from other samples.

        Parameters
        ----------
        z : array of shape (columns,)
            The t statistics of one column at a time.
        ld : array of shape (columns, columns)
            The columns' correlations, with their signs, in the study or in a panel of the same population.
            If it is a table and z a Series, and both have names, they are matched by those.
        n : int
            The study's number of samples.
        reference_size : int, optional
            The number of samples behind `ld`, if they are not the study's.
        names : list of str, optional
            Of the columns. By default, those of z or `ld`.
        n_threads : int, optional
        verbose : bool
            Whether to show the time so far, which grows as the cube of the columns.
        """
        ld, labels = _matched(z, ld)
        scores, matrix = _numbers(z, "z"), _numbers(ld, "ld")
        if scores.ndim != 1 or matrix.shape != scores.shape * 2:
            raise ValueError(
                f"z has shape {scores.shape} and ld {matrix.shape}; give a vector of z-scores, and a matrix "
                "with a row and a column for each."
            )
        labels = labels if names is None else [str(name) for name in names]
        if labels is not None and len(labels) != len(scores):
            raise ValueError(
                f"There are {len(labels):,} names for {len(scores):,} z-scores; give one for each."
            )
        terms = Terms(len(scores), labels, 1)
        if (gaps := np.flatnonzero(~np.isfinite(scores))).size:
            raise ValueError(
                f"z is missing or infinite for {gaps.size:,} column(s), such as {terms.name(gaps[0])!r}; "
                "drop them from z and from ld."
            )
        if reference_size is not None and not number(reference_size, "reference_size") >= 2:
            raise ValueError(f"reference_size is {reference_size}; give the number of samples behind ld.")
        matrix = matrix.T if matrix.flags.f_contiguous else matrix  # It is symmetric, so this saves a copy.
        with clock("z-scores", verbose) as bar:
            sums = _core.sums_of_study(
                scores, matrix, number(n, "n"), reference_size or 0, thread_count(n_threads), bar.update
            )
        if sums.conflicts:
            warn(
                f"{len(sums.conflicts):,} z-score(s) have the wrong sign for their neighbours', as after an "
                f"allele flip, and the worst is that of {terms.name(sums.conflicts[0])!r}. They are taken "
                "with the other sign, and no credible set rests on one. Check the alleles of conflicts()."
            )
        return cls(sums, terms)

    def conflicts(self) -> NDArray[np.intp]:
        """The columns whose z-score has the wrong sign for its neighbours', the worst first."""
        return np.array(self._core.conflicts, dtype=np.intp)

    def __add__(self, other: Any) -> "SufficientStatistics":
        if isinstance(other, int) and other == 0:  # The start of sum().
            return self
        if not isinstance(other, SufficientStatistics):
            return NotImplemented
        joined = self._core.join(other._core)
        ours, theirs = self._terms.encoding, other._terms.encoding
        for what, first, second in [
            ("column names", self._terms.column_names, other._terms.column_names),
            ("column labels", self._terms.labels, other._terms.labels),
            ("names of the targets", self._target_names, other._target_names),
            ("alleles", ours.alleles, theirs.alleles),
        ]:
            if not np.array_equal(np.asarray(first, object), np.asarray(second, object)):
                raise ValueError(f"The batches' {what} differ; give all of them the same, in the same order.")
        if ours.call_means is not None and theirs.call_means is not None:
            share = other._core.weight / joined.weight
            ours = replace(ours, call_means=ours.call_means + share * (theirs.call_means - ours.call_means))
        terms = replace(self._terms, encoding=ours)
        return replace(self, _core=joined, _terms=terms, _has_gaps=self._has_gaps or other._has_gaps)

    __radd__ = __add__

    def __repr__(self) -> str:
        return "<SufficientStatistics of {:,} rows × {:,} columns>".format(*self.shape)


def _numbers(values: Any, name: str) -> Floats:
    try:
        return np.ma.filled(
            np.ma.asarray(values.toarray() if sparse.issparse(values) else values, float), np.nan
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers, with no gaps: {error}.") from None


def _names(labels: Any) -> list[str] | None:
    listed = list(labels) if np.iterable(labels) else []
    return listed if listed and all(isinstance(label, str) for label in listed) else None


def _identifiers(labels: Any) -> list[str] | None:
    """Names, or numbers such as base-pair positions, as text."""
    listed = list(labels) if np.iterable(labels) else []
    return None if listed == list(range(len(listed))) else list(map(str, listed))


def _matched(z: Any, ld: Any) -> tuple[Any, list[str] | None]:
    """`ld` in the order of z, and their names."""
    index, columns = getattr(z, "index", None), getattr(ld, "columns", None)
    names, wanted, listed = _names(index) or _names(columns), _identifiers(index), _identifiers(columns)
    if wanted is None or listed is None or wanted == listed or np.shape(ld) != (len(listed),) * 2:
        return ld, names
    is_numbered = listed == list(map(str, range(len(listed))))
    if (is_numbered or set(wanted).isdisjoint(listed)) and not (_names(index) and _names(columns)):
        return ld, names  # Such numbers are the rows that a filter left.
    places = {name: place for place, name in enumerate(listed)}
    if len(places) < len(listed):
        raise ValueError(
            "ld lists a name twice, so it cannot be matched to z; give both in one order, as arrays."
        )
    if absent := [name for name in wanted if name not in places]:
        raise ValueError(
            f"ld lacks {len(absent):,} of the columns of z, such as {absent[0]!r}; drop them from z."
        )
    order = [places[name] for name in wanted]
    return _numbers(ld, "ld")[np.ix_(order, order)], wanted if names else None
