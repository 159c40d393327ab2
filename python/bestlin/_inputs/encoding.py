"""How a fit read the columns of X, so that later rows are read in the same way."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bestlin._parameters import Floats

from .frames import (
    category_columns,
    coded_cells,
    column_names,
    is_frame,
    is_missing,
    numbers_of,
    table_columns,
)
from .genotypes import Genotypes
from .levels import UNSEEN, find_levels, level_numbers
from .matrices import checked_matrix

_MOST_DENSE_LEVELS = 50
_SMALL_MATRIX = 10**7  # Up to this many entries, the dense kernels' speed is worth their zeros.

Namer = Callable[[int], str]
Codes = dict[int, NDArray[np.intp]]  # For each categorical column, the number of each row's level.


@dataclass(frozen=True, eq=False)
class Encoding:
    """Its fields are plain data, which a stored model holds."""

    levels: dict[int, list[Any]] = field(default_factory=dict)  # Of the categorical columns, by position.
    drops_first: bool = True
    means: Floats | None = None  # Of the encoded columns, if they are to fill gaps.
    alleles: NDArray[Any] | None = None  # Of the variants, if the fit was on Genotypes.
    shares: dict[int, Floats] = field(default_factory=dict)  # Each level's part of the training weight.
    call_means: Floats | None = None  # What their missing calls stood for; 0 where the model needs none.
    # For a column that is nested in another: that one, and the number of each level's own level in it.
    parents: dict[int, int] = field(default_factory=dict)
    parent_levels: dict[int, list[int]] = field(default_factory=dict)

    def indicated(self, column: int) -> list[Any]:
        """The levels that have an indicator."""
        return self.levels[column][self.drops_first :]

    def widths(self, n_columns: int) -> NDArray[np.intp]:
        """How many encoded columns each column gives."""
        widths = np.ones(n_columns, dtype=np.intp)
        widths[list(self.levels)] = [len(levels) - self.drops_first for levels in self.levels.values()]
        return widths

    def starts(self, n_columns: int) -> NDArray[np.intp]:
        """Where each column begins among the encoded ones, and where the last ends."""
        return np.concatenate([[0], np.cumsum(self.widths(n_columns))])

    def shares_within(self, column: int, parent_level: int) -> Floats:
        """Among the rows of that level of the column's parent, or among all if it is UNSEEN."""
        shares = self.shares[column]
        if parent_level == UNSEEN:
            return shares
        shares = np.where(np.equal(self.parent_levels[column], parent_level), shares, 0.0)
        return shares / shares.sum()

    def with_levels(self, levels: Mapping[int, list[Any]], n_columns: int) -> "Encoding":
        """With these in place of those columns' own, whose shares and means are then unknown."""
        shares = {j: values for j, values in self.shares.items() if j not in levels}
        parent_levels = dict(self.parent_levels)
        for j in parent_levels.keys() & levels.keys():
            known = dict(zip(self.levels[j], parent_levels[j], strict=True))
            parent_levels[j] = [known.get(level, 0) for level in levels[j]]
        other = replace(self, levels=self.levels | dict(levels), shares=shares, parent_levels=parent_levels)
        if self.means is None:
            return other
        is_same = ~np.isin(np.arange(n_columns), list(levels))
        ours, theirs = (np.repeat(is_same, one.widths(n_columns)) for one in (self, other))
        means = np.zeros(len(theirs))
        means[theirs] = self.means[ours]
        return replace(other, means=means)

    def codes(self, X: Any, name: Namer) -> Codes:
        return {
            j: level_numbers(cells, self.levels[j], name(j))[places]
            for j, cells, places in _coded_cells_of(X, self.levels)
        }

    def matrix(self, X: Any, codes: Codes, name: Namer) -> Any:
        """A `checked_matrix` of X in memory, with any gaps still in it. An unseen level has no indicator."""
        return checked_matrix(self._encoded(X, codes, name))

    def _encoded(self, X: Any, codes: Codes, name: Namer) -> Any:
        if isinstance(X, Genotypes):
            first = X._n_variants
            own = Encoding({j - first: levels for j, levels in self.levels.items()}, self.drops_first)
            own_codes = {j - first: numbers for j, numbers in codes.items()}
            return X._with_covariates(own._encoded(X.covariates, own_codes, lambda j: name(first + j)))
        if is_frame(X):
            worded = category_columns(X)
            if not worded and not self.levels:
                return X
            columns = [
                None if j in codes else column.to_list() if j in worded else numbers_of(column)
                for j, column in enumerate(table_columns(X))
            ]
        elif self.levels:
            columns = X.T.tolist()
        else:
            return X
        return self._joined(
            [
                codes[j] - self.drops_first if j in codes else self._numbers(j, cells, name)
                for j, cells in enumerate(columns)
            ]
        )

    def _numbers(self, column: int, cells: Any, name: Namer) -> NDArray[Any]:
        if isinstance(cells, np.ndarray):
            return cells
        try:
            return np.array([np.nan if is_missing(cell) else float(cell) for cell in cells])
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name(column)!r} held numbers in the fit, and now does not ({error}); convert it."
            ) from None

    def _joined(self, columns: Sequence[NDArray[Any]]) -> Any:
        """A categorical column gives each row's indicator, which is negative for none."""
        n_rows, widths = len(columns[0]), self.widths(len(columns))
        numeric = {values.dtype for j, values in enumerate(columns) if j not in self.levels}
        dtype = np.result_type(np.bool_, *numeric)
        is_mostly_zero = widths.sum() > 8 * len(columns) and n_rows * widths.sum() > _SMALL_MATRIX
        if widths.max() > _MOST_DENSE_LEVELS or is_mostly_zero:
            return self._compressed(columns, widths, dtype)
        by_column = np.empty((widths.sum(), n_rows), dtype)
        for j, end in enumerate(np.cumsum(widths)):
            is_numeric = j not in self.levels
            by_column[end - widths[j] : end] = (
                columns[j] if is_numeric else np.arange(widths[j])[:, None] == columns[j]
            )
        return by_column.T

    def _compressed(self, columns: Sequence[NDArray[Any]], widths: NDArray[np.intp], dtype: Any) -> Any:
        n_rows = len(columns[0])
        index_type = np.int32 if n_rows * len(columns) < 2**31 else np.int64
        every_row, rows, sizes, values = np.arange(n_rows, dtype=index_type), [], [], []
        for j, cells in enumerate(columns):
            if j in self.levels:
                # NumPy sorts narrow integers in linear time. The rows without an indicator come first.
                keys = np.maximum(cells + 1, 0)
                counts = np.bincount(keys, minlength=widths[j] + 1)
                rows.append(keys.astype(np.min_scalar_type(widths[j])).argsort(kind="stable")[counts[0] :])
                sizes.append(counts[1:])
                values.append(np.broadcast_to(True, len(rows[-1])))
            else:
                rows.append(every_row)
                sizes.append(np.array([n_rows]))
                values.append(cells)
        starts = np.concatenate([[0], *sizes]).cumsum(dtype=index_type)
        arrays = np.concatenate(values, dtype=dtype), np.concatenate(rows, dtype=index_type), starts
        return sparse.csc_array(arrays, shape=(n_rows, widths.sum()))


def learn_encoding(X: Any, name: Namer, drops_first: bool, takes_gaps: bool) -> Encoding:
    """Of X in memory. The means and shares come later, since they need the weights."""
    table, first, alleles = (
        (X.covariates, X._n_variants, X.alleles) if isinstance(X, Genotypes) else (X, 0, None)
    )
    columns = category_columns(table) if is_frame(table) else {}
    levels = {first + j: find_levels(column, name(first + j), takes_gaps) for j, column in columns.items()}
    return Encoding(levels, drops_first, alleles=alleles)


def cells_of(X: Any, columns: Collection[int]) -> Iterator[tuple[int, list[Any]]]:
    """The values in each of these columns, which for Genotypes are covariates."""
    for j, cells, places in _coded_cells_of(X, columns):
        yield j, cells if isinstance(places, slice) else [cells[place] for place in places]


def _coded_cells_of(X: Any, columns: Collection[int]) -> Iterator[tuple[int, list[Any], Any]]:
    table, first = (X.covariates, X._n_variants) if isinstance(X, Genotypes) else (X, 0)
    listed = table_columns(table) if columns and is_frame(table) else None
    for j in columns:
        if listed is None:
            yield j, table[:, j - first].tolist(), slice(None)
        else:
            yield j, *coded_cells(listed[j - first])


def names_of(X: Any) -> list[str] | None:
    return X._column_names() if isinstance(X, Genotypes) else column_names(X)


def name_among(names: Sequence[str] | None, column: int) -> str:
    return f"x{column}" if names is None else names[column]
