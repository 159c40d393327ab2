"""Missing numbers, and the means that fill them. X is a `checked_matrix` throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bestlin import _core
from bestlin._parameters import Floats

from .genotypes import Genotypes
from .matrices import view_of

_ENTRIES_AT_ONCE = 2**21


def has_gaps(X: Any) -> bool:
    if isinstance(X, Genotypes):
        return X.covariates is not None and has_gaps(X.covariates)
    entries = X.data if sparse.issparse(X) else X
    return entries.dtype.kind == "f" and bool(np.isnan(entries.min(initial=0)))


def rows_with_gaps(X: Any, columns: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Marks the rows that lack a number, or a call, in any of these columns."""
    if isinstance(X, Genotypes):
        first = X._n_variants
        marked, others = X._lacks_calls(columns[columns < first]), columns[columns >= first] - first
        return marked | rows_with_gaps(X.covariates, others) if others.size else marked
    marked, step = np.zeros(X.shape[0], dtype=bool), _ENTRIES_AT_ONCE // X.shape[0] + 1
    if sparse.issparse(X):
        entries = X[:, columns].tocoo()
        marked[entries.row[np.isnan(entries.data)]] = True
        return marked
    for first in range(0, len(columns), step):
        marked |= np.isnan(X[:, columns[first : first + step]]).any(axis=1)
    return marked


def column_means(X: Any, weights: Floats) -> Floats:
    """Of the values that are present, in the rows of positive weight. 0 for a column that has none."""
    with np.errstate(all="ignore"):  # The core refuses bad weights and infinities, by name.
        shares = weights / weights.sum()
        means = _core.correlate(view_of(X), shares[:, None]).ravel()
        gapped = np.flatnonzero(np.isnan(means))
        by_columns = X.tocsc() if sparse.issparse(X) and gapped.size else X
        step = _ENTRIES_AT_ONCE // len(weights) + 1
        for first in range(0, len(gapped), step):
            block = by_columns[:, gapped[first : first + step]]
            means[gapped[first : first + step]] = _means_of_present(
                block.toarray() if sparse.issparse(block) else np.asarray(block), shares
            )
    return means


def filled(X: Any, means: Floats) -> Any:
    """A copy, unless X has no gaps."""
    if not has_gaps(X):
        return X
    if isinstance(X, Genotypes):
        return X._with_covariates(filled(X.covariates, means[X._n_variants :]))
    if not sparse.issparse(X):
        copy = np.array(X, order="K")
        np.copyto(copy, means, "same_kind", np.isnan(X))
        return copy
    copy, places = X.copy(), np.flatnonzero(np.isnan(X.data))
    copy.data[places] = means[
        X.indices[places] if X.format == "csr" else np.searchsorted(X.indptr, places, side="right") - 1
    ]
    return copy


def _means_of_present(values: Floats, shares: Floats) -> Floats:
    is_present = ~np.isnan(values) & (shares > 0)[:, None]
    # Measured from one of its values, a constant column stays exactly constant.
    origin = values[is_present.argmax(axis=0), np.arange(values.shape[1])].astype(np.float64)
    means = origin + shares @ np.where(is_present, values - origin, 0) / (shares @ is_present)
    return np.where(is_present.any(axis=0), means, 0.0)
