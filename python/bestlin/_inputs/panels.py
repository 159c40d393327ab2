"""The labels that put rows together: clusters, and the columns that are absorbed as fixed effects."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bestlin._parameters import one_or_many

from .encoding import name_among
from .frames import column_labels, column_names, decoded, is_frame, table_columns, table_part, table_width
from .genotypes import Genotypes
from .levels import level_key
from .matrices import computed, is_dask
from .pairing import paired
from .terms import warn_of_labels

Labels = list[NDArray[np.int64]]  # For each column, a number for each row's label.


def cluster_labels(X: Any, clusters: Any, n_rows: int) -> Labels:
    if clusters is None:
        return []
    is_listed = isinstance(clusters, list | tuple) and 0 < len(clusters) < n_rows
    if np.isscalar(clusters) or (is_listed and len(clusters) <= 2 and all(map(np.isscalar, clusters))):
        raise ValueError(
            f'clusters is {clusters!r}; give the labels themselves, as in clusters=table["state"].'
        )
    parts = clusters if is_listed and np.ndim(clusters[0]) and len(clusters[0]) == n_rows else [clusters]
    columns = [column for part in parts for column in _columns(computed(paired(X, clusters=part)[0]))]
    if not columns or len(columns) > 2 or len(columns[0]) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows, and clusters has {len(columns[0]) if columns else 0} labels in each of "
            f"{len(columns)} columns; give a label for each row, or two columns of them for two-way clusters."
        )
    return [_numbers(column, "clusters", False) for column in columns]


class Absorbed:
    """X, taken apart into the columns that `absorb` lists and the rest."""

    def __init__(self, X: Any, absorb: Any, takes_gaps: bool) -> None:
        if is_dask(X) or isinstance(X, Genotypes):
            raise ValueError(
                "absorb needs a table or an array in memory, not a Dask array or Genotypes; compute X, or "
                "list the covariate in keep."
            )
        if not is_frame(X):
            X = X.tocsc() if sparse.issparse(X) else np.asanyarray(X)
            if X.ndim != 2:
                raise ValueError(f"X has shape {X.shape}; it must have rows and columns.")
        names = column_names(X)
        every = [name_among(names, j) for j in range(table_width(X) if is_frame(X) else X.shape[1])]
        listed = one_or_many(absorb)
        if len(listed) > len(set(map(str, listed))):  # Labels could pass for positions.
            raise ValueError(
                "absorb repeats an entry; it lists columns of X, so add the labels to X as a column."
            )
        self.columns = [_position(entry, every) for entry in listed]
        warn_of_labels("absorb", listed, column_labels(X))
        self.others = np.setdiff1d(np.arange(len(every)), self.columns).astype(np.int64)
        if not self.others.size:
            raise ValueError("absorb lists every column of X, which leaves no term to test; add those to X.")
        self.names, self.other_names = ([every[j] for j in part] for part in (self.columns, self.others))
        self.labels = [
            _numbers(cells, f"The absorbed column {name!r}", takes_gaps)
            for j, name in zip(self.columns, self.names, strict=True)
            for cells in _columns(_part(X, np.array([j])))
        ]
        self.rest = _part(X, self.others)


def _position(entry: Any, names: Sequence[str]) -> int:
    if isinstance(entry, str) and entry in names:
        return names.index(entry)
    if isinstance(entry, Integral) and not isinstance(entry, bool) and 0 <= int(entry) < len(names):
        return int(entry)
    raise ValueError(
        f"absorb lists {entry!r:.60}, which is no column of X; it takes names, such as {names[-1]!r}, and "
        f"positions from 0 to {len(names) - 1}."
    )


def _part(X: Any, columns: NDArray[np.int64]) -> Any:
    return table_part(X, None, columns) if is_frame(X) else X[:, columns]


def _columns(values: Any) -> list[Any]:
    """Each is a pandas Series or an array."""
    values = decoded(values.toarray() if sparse.issparse(values) else values)
    if hasattr(values, "iloc"):
        return [values] if values.ndim == 1 else [values.iloc[:, j] for j in range(values.shape[1])]
    if is_frame(values):
        return [column.to_numpy() for column in table_columns(values)]
    if np.ma.is_masked(values):
        values = np.where(values.mask, None, values.data)
    # NumPy would spell out a NaN among the words of a list.
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"clusters has shape {array.shape}; give a label for each row, or two columns of them."
        )
    return [array] if array.ndim == 1 else list(array.T)


def _numbers(cells: Any, name: str, takes_gaps: bool) -> NDArray[np.int64]:
    """Labels that would be one level of a categorical column get one number."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biu":
        return np.asarray(cells).astype(np.int64)
    if hasattr(cells, "factorize"):
        places, distinct = cells.factorize(use_na_sentinel=False)
    elif cells.dtype == object:
        seen: dict[Any, int] = {}
        places, distinct = np.array([seen.setdefault(cell, len(seen)) for cell in cells], np.intp), seen
    else:
        distinct, places = np.unique(cells, return_inverse=True)
    keys = list(map(level_key, distinct))
    if None in keys and not takes_gaps:
        raise ValueError(f"{name} has missing labels; drop those rows, or give them labels.")
    numbers: dict[str | None, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)[places]
