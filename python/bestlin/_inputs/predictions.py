"""A model's predictions, for X in memory or in a Dask array."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_array

from bestlin import _core
from bestlin._losses import LOSSES, SQUARED
from bestlin._parameters import Floats

from .frames import column_labels, column_names, is_frame, table_width
from .gaps import filled
from .genotypes import Genotypes
from .matrices import is_dask, view_of
from .options import model_options
from .other_cohorts import like_the_fit
from .problem import checked_rows
from .recoding import restated
from .terms import Terms
from .unseen import with_unseen_levels
from .vectors import checked_offset


@dataclass(frozen=True)
class Predictor:
    coef: Floats
    intercept: Any
    terms: Terms
    activation: str | None
    loss: str
    n_threads: Any
    is_linear: bool = False  # Whether to stop at x·θ + μ + offset.

    def reading(self, X: Any, explain: Callable[[Any], object] | None = None) -> tuple["Predictor", Any]:
        """The rows of X, after the predictor to call on them."""
        rows, terms = rows_like(X, self.terms, self.coef, explain)
        return self.on(terms), rows

    def on(self, terms: Terms) -> "Predictor":
        if terms is self.terms:
            return self
        coef, intercept = restated(self.coef, self.intercept, self.terms, terms)
        return replace(self, coef=coef, intercept=intercept, terms=terms)

    def __call__(self, X: Any, offset: Any = None) -> Any:
        """For `rows_like` the terms; lazy if they are."""
        loss, targets = LOSSES[self.loss], np.shape(self.intercept)
        if is_dask(X):
            from . import cluster

            X = X if offset is None else cluster.with_sizes(X)
        if offset is not None:
            offset = checked_offset(offset, X.shape[0], np.size(self.intercept), loss)
        if is_dask(X):
            # Dask would look inside a dataclass, but not inside its method.
            on_worker = replace(self, n_threads=cluster.TASK_THREADS).__call__
            return cluster.lazy_predictions(X, on_worker, targets, offset)
        if self.terms.encoding.means is not None:
            X = filled(X, self.terms.encoding.means)
        options = model_options(_core.CommonOptions, self.terms, self.activation, self.n_threads)
        options.loss = (SQUARED if self.is_linear else loss).core
        with self.terms.naming_errors():
            flat = _core.predict(
                view_of(X),
                self.coef,
                np.atleast_1d(self.intercept),
                options,
                None if offset is None else offset.T,
            )
        return flat.reshape(*targets, -1).T


def rows_like(
    X: Any, terms: Terms, coef: Any, explain: Callable[[Any], object] | None = None
) -> tuple[Any, Terms]:
    """The rows of X, read as the fit read its own, and their terms. Any gaps are still in them."""
    shaped = with_columns_of(X, terms, coef, explain)
    if not is_dask(shaped):
        codes = terms.encoding.codes(shaped, terms.column_name)
        terms, codes = with_unseen_levels(shaped, terms, codes, coef)
        return terms.encoding.matrix(shaped, codes, terms.column_name), terms
    if terms.encoding.levels:
        raise ValueError("This model has categorical columns, which Dask data cannot give it; compute X.")
    return shaped, terms


def with_columns_of(X: Any, terms: Terms, coef: Any, explain: Callable[[Any], object] | None = None) -> Any:
    """X as a table, or else as rows. Where its columns differ from the fit's, `explain` may warn or raise."""
    names, fitted = column_names(X), None if terms.column_names is None else list(terms.column_names)
    if isinstance(X, Genotypes) and fitted is not None:
        X = like_the_fit(X, terms, np.flatnonzero(np.atleast_2d(coef).any(axis=0)))
        if terms.encoding.alleles is not None or not terms.encoding.levels:
            return X
    is_table = is_frame(X) and not is_dask(X)
    if terms.encoding.levels and not is_table and not is_dask(X):
        X = check_array(np.asarray(X, dtype=object), dtype=None, ensure_all_finite=False, input_name="X")
    elif not is_table:
        X = checked_rows(X)
    width = table_width(X) if is_table else X.shape[1]
    if explain is not None and (names != fitted or width != terms.n_columns):
        explain(X)
    if width != terms.n_columns:
        raise ValueError(f"X has {width} columns; give it the {terms.n_columns} of the fit.")
    if names and fitted and names != fitted:
        raise ValueError("The column names of X differ from the fit's; give the same ones in the same order.")
    if is_table and not names and not fitted and _are_other_labels(column_labels(X), terms):
        raise ValueError(
            "The column labels of X differ from the fit's; give the same ones in the same order, or pass "
            ".to_numpy() to go by position."
        )
    return X


def _are_other_labels(labels: list[int | str] | None, terms: Terms) -> bool:
    """Mere positions agree with any labels but the same ones in another order."""
    given, fitted = (list(each or range(terms.n_columns)) for each in (labels, terms.labels))
    return given != fitted and (bool(labels and terms.labels) or set(given) == set(fitted))
