"""X, y and the weights, checked and ready for the core, whether they are in memory or in Dask arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from bestlin import _core
from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats, integer

from .frames import column_names, integer_labels
from .matrices import checked_matrix, computed, is_dask, refuse_times, unmasked, view_of
from .options import model_options


@dataclass(frozen=True)
class Problem:
    X: Any
    y: Any  # Of shape (rows,) or (rows, targets). It and the weights are Dask arrays only if X is.
    weights: Any
    terms: Terms

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0])

    @property
    def n_targets(self) -> int:
        return 1 if self.y.ndim == 1 else int(self.y.shape[1])

    def source(self, subsets: Sequence[NDArray[np.intp] | None] = ()) -> _core.Source:
        """The rows, with lists of row numbers for the core to sum over. None is what the next list lacks."""
        if is_dask(self.X):
            from . import cluster

            y = self.y if self.y.ndim == 2 else self.y[:, None]
            return cluster.remote_source(self.X, y, self.weights, subsets, self.terms.degree)
        return _core.local(view_of(self.X), self.y.reshape(self.n_rows, -1).T, self.weights, subsets)

    def by_target(self, values: Floats, *leading: int) -> Floats:
        """Flat results in scikit-learn's shapes: with an axis for the targets only if y has one."""
        return values.reshape(*leading, *self.y.shape[1:], -1)


def check_problem(X: Any, y: Any, sample_weight: Any, degree: Any) -> Problem:
    if y is None:
        raise ValueError("bestlin requires y to be passed, but the target y is None.")
    degree = integer(degree, "degree", 1)
    names, labels = column_names(X), integer_labels(X)
    X = checked_rows(X)
    terms = Terms(X.shape[1], names, degree, labels)
    len(terms)  # Refuses too many terms before anything else is done.
    check = checked_vector
    if is_dask(X):
        from . import cluster

        X, check = cluster.with_sizes(cluster.with_data_sent(X)), _checked_lazy_vector
    y = check(y, "y", X.shape[0], most_axes=2)
    if sample_weight is not None:
        weights = np.full(X.shape[0], sample_weight) if np.isscalar(sample_weight) else sample_weight
        sample_weight = check(weights, "sample_weight", X.shape[0], most_axes=1)
    return Problem(X, y, sample_weight, terms)


def checked_rows(X: Any) -> Any:
    """A `checked_matrix`, or a Dask array with whole rows in each chunk."""
    if not is_dask(X):
        return checked_matrix(X)
    from . import cluster

    return cluster.in_row_chunks(X)


def predictions(X: Any, coef: Floats, intercept: Any, terms: Terms, activation: Any, n_threads: Any) -> Any:
    """A model's predictions for `checked_rows`; lazy if they are."""
    if is_dask(X):
        from . import cluster

        settings = {"terms": terms, "activation": activation, "n_threads": cluster.TASK_THREADS}
        return cluster.lazy_predictions(
            X, partial(predictions, coef=coef, intercept=intercept, **settings), np.shape(intercept)
        )
    options = model_options(_core.CommonOptions, terms.degree, activation, n_threads)
    with terms.naming_errors():
        flat = _core.predict(view_of(X), coef, np.atleast_1d(intercept), options)
    return flat.reshape(*np.shape(intercept), -1).T


def checked_vector(values: Any, name: str, n_rows: int, most_axes: int) -> Floats:
    if np.isscalar(values):
        raise ValueError(f"{name} is a single value; give one for each row of X.")
    values = computed(values)
    if (
        type(values) is np.ndarray
        and values.dtype == np.float64
        and values.size
        and np.isfinite(values).all()
    ):
        array = values  # scikit-learn's checks take as long as a small fit.
    else:
        refuse_times(values, name)
        if hasattr(values, "to_numpy"):
            refuse_times(np.asarray(values), name)  # Frames have no one dtype, and polars has its own.
        array = check_array(
            unmasked(values), dtype=np.float64, ensure_2d=False, allow_nd=True, input_name=name
        )
    _require_rows(array, name, n_rows, most_axes)
    return np.require(array, None, "A")


def _checked_lazy_vector(values: Any, name: str, n_rows: int, most_axes: int) -> Any:
    """A Dask array is computed once and stays with the workers, where the core checks its values."""
    if not is_dask(values):
        return checked_vector(values, name, n_rows, most_axes)
    from . import cluster

    values = cluster.with_sizes(cluster.checked_array(values, name).persist())
    _require_rows(values, name, n_rows, most_axes)
    return values


def _require_rows(array: Any, name: str, n_rows: int, most_axes: int) -> None:
    if not 0 < array.ndim <= most_axes or len(array) != n_rows or array.size == 0:
        raise ValueError(
            f"X has {n_rows} rows but {name} has shape {array.shape}; give it one entry for each row."
        )
