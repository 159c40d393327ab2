"""A model's predictions, for X in memory or in a Dask array."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bestlin import _core
from bestlin._parameters import Floats

from .frames import column_names
from .matrices import is_dask, view_of
from .options import model_options
from .problem import checked_rows, checked_vector, shaped_offset
from .terms import Terms


@dataclass(frozen=True)
class Predictor:
    coef: Floats
    intercept: Any
    terms: Terms
    activation: str | None
    loss: str
    n_threads: Any
    is_linear: bool = False  # Whether to stop at x·θ + μ + offset.

    def __call__(self, X: Any, offset: Any = None) -> Any:
        """For `checked_rows`; lazy if they are."""
        loss, targets = _core.Loss.__members__[self.loss], np.shape(self.intercept)
        if is_dask(X):
            from . import cluster

            X = X if offset is None else cluster.with_sizes(X)
        if offset is not None:
            offset = shaped_offset(
                checked_vector(offset, "offset", X.shape[0], 2), np.size(self.intercept), loss
            )
        if is_dask(X):
            # Dask would look inside a dataclass, but not inside its method.
            on_worker = replace(self, n_threads=cluster.TASK_THREADS).__call__
            return cluster.lazy_predictions(X, on_worker, targets, offset)
        options = model_options(_core.CommonOptions, self.terms, self.activation, self.n_threads)
        options.loss = _core.Loss.squared if self.is_linear else loss
        with self.terms.naming_errors():
            flat = _core.predict(
                view_of(X),
                self.coef,
                np.atleast_1d(self.intercept),
                options,
                None if offset is None else offset.T,
            )
        return flat.reshape(*targets, -1).T


def rows_like(X: Any, terms: Terms) -> Any:
    """`checked_rows`, which must have the columns of these terms."""
    names, rows = column_names(X), checked_rows(X)
    if rows.shape[1] != terms.n_columns:
        raise ValueError(f"X has {rows.shape[1]} columns; give it the {terms.n_columns} of the fit.")
    if names and terms.column_names and list(names) != list(terms.column_names):
        raise ValueError("The column names of X differ from the fit's; give the same ones in the same order.")
    return rows
