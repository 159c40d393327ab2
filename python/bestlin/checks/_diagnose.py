"""A user's data and model, held against the assumptions of the theory."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from bestlin._constraints import (
    Box,
    GroupBall,
    GroupPenalty,
    L1Ball,
    L1Penalty,
    LowRank,
    NuclearBall,
    Polytope,
    Projection,
    Sparse,
    compile_constraint,
)
from bestlin._estimators.base import LinearEstimator
from bestlin._inputs.gaps import filled
from bestlin._inputs.genotypes import Genotypes
from bestlin._inputs.matrices import computed
from bestlin._inputs.pairing import paired
from bestlin._inputs.predictions import rows_like
from bestlin._inputs.terms import Terms
from bestlin._ranges import vector
from bestlin.theory import statistical_dimension

from . import _observations
from ._columns import StandardColumns
from ._diagnosis import Diagnosis

_MOST_UNPACKED = 2**27  # A gigabyte of doubles, which are then copied once.


def diagnose(X: Any, y: ArrayLike, model: Any) -> Diagnosis:
    """Say whether there are enough rows, and whether the data meets the assumptions of the theory.

    The fit is valid either way: it minimises the loss on these rows. The assumptions decide whether it is
    also close to the population's best linear model.

    Parameters
    ----------
    X : array-like, data frame, sparse matrix or Genotypes of shape (n, p)
        It is read as the model reads it, with a column for each level and any gaps filled, and copied.
        Constant columns are passed over. Genotypes are unpacked, and so may have up to 2²⁷ entries.
    y : array-like of shape (n,)
    model : BestLinearModel or BestLinearModelCV
        Fitted, with one target. With ``degree`` above 1, the columns of X are examined, not the monomials.

    Returns
    -------
    Diagnosis
        It prints its `findings` first. It maps these names to an `Observation`, whose value is:

        - "centring": the largest size of a column's mean, in standard deviations.
        - "scale": the largest factor between a column's standard deviation and 1.
        - "whiteness": the top eigenvalue of the correlation matrix, over that of independent columns.
        - "collinearity": the largest correlation between one of the model's 32 strongest columns and another.
        - "column_tails", "residual_tails": the mean kurtosis of the columns; that of the residuals.
        - "rows": n over the statistical dimension at the fitted model, the intercept included.
    """
    _require_least_squares(model)
    coef, factors = np.ravel(model.coef_), replace(model._terms(), degree=1)
    (y,) = paired(X, y=y)
    predictions = np.ravel(computed(model.predict(X)))
    matrix = _as_fitted(X, factors)
    response = vector(column_or_1d(computed(y)), "y", matrix.shape[0])
    columns = StandardColumns(matrix)
    if len(columns.indices) == 0:
        raise ValueError("Every column of X is constant, so there is nothing to diagnose.")
    has_names = factors.column_names is not None or factors.labels or factors.encoding.levels

    def name(position: int) -> str:
        index = columns.indices[position]
        return f"column {str(factors.shown(index))!r}" if has_names else f"column {index}"

    # Monomials have no one column each, so every column counts as used.
    column_coef = coef if model._fit.degree == 1 else np.ones(matrix.shape[1])
    sources = columns.indices if factors.column_groups is None else factors.column_groups[columns.indices]
    dimension = _dimension(model) + model._fit.fit_intercept
    return Diagnosis(
        {
            "centring": _observations.centring(columns, name, model._fit.fit_intercept),
            "scale": _observations.scale(columns, name, _reads_units(model)),
            "whiteness": _observations.whiteness(columns),
            "collinearity": _observations.collinearity(columns, column_coef, sources, name),
            "column_tails": _observations.column_tails(columns, column_coef, name),
            "residual_tails": _observations.residual_tails(response - predictions, response),
            "rows": _observations.rows(len(response), max(dimension, 1.0)),
        }
    )


def _require_least_squares(model: Any) -> None:
    if not isinstance(model, LinearEstimator):
        raise ValueError(
            f"model must be a BestLinearModel or a BestLinearModelCV, got {type(model).__name__}. For a "
            "pipeline, pass its last step and the transformed X."
        )
    check_is_fitted(model)
    if not model._fit.loss.is_least_squares or model._fit.has_offset:
        raise ValueError(
            "diagnose examines least squares; fit the model with the squared loss and no offset."
        )
    if np.ndim(model.coef_) == 2 and len(model.coef_) > 1:
        raise ValueError("diagnose takes one target at a time. Fit the model to a single column of y.")


def _as_fitted(X: Any, terms: Terms) -> Any:
    """The numbers that the fit saw, as an array or a CSC matrix."""
    if isinstance(X, Genotypes) and math.prod(X.shape) > _MOST_UNPACKED:
        raise ValueError(
            f"diagnose unpacks Genotypes, and these have over {_MOST_UNPACKED:,} entries; fit and diagnose a "
            "part of them, such as one region: X[:, variants]."
        )
    # The model knows the means of the variants that it uses, and no others.
    matrix, _ = rows_like(X, replace(terms, encoding=replace(terms.encoding, call_means=None)), coef=0)
    if terms.encoding.means is not None:
        matrix = filled(np.asarray(matrix) if isinstance(matrix, Genotypes) else matrix, terms.encoding.means)
    return check_array(matrix, accept_sparse="csc", dtype=np.float64, ensure_min_samples=3, input_name="X")


def _reads_units(model: LinearEstimator) -> bool:
    return compile_constraint(model._fit.constraint).is_norm and not model.get_params()["standardize"]


def _dimension(model: LinearEstimator) -> float:
    """The statistical dimension at the fitted point, or its upper bound p where there is no formula."""
    constraint, kept = model._fit.constraint, model._fit.keep
    point = np.ravel(model.coef_).copy()
    p = len(point)
    if model.get_params()["standardize"]:
        point[model.support_] *= model._fit.support_sd
    point[kept] = 0.0

    # A Box has dimension p/2 or more, and round-off blurs which bounds are active.
    if isinstance(constraint, Box | Polytope | Projection) or model._fit.rule == "average":
        return p
    if isinstance(constraint, L1Ball | L1Penalty):
        constraint = L1Ball()  # Weights and a sign change the dimension little.
    if isinstance(constraint, GroupPenalty):
        constraint = GroupBall(groups=constraint.groups)
    if isinstance(constraint, Sparse) and constraint.dictionary is not None:
        constraint, point = Sparse(constraint.k), np.ravel(np.asarray(model.atom_weights_))
    elif isinstance(constraint, Sparse) and model._terms().column_groups is not None:
        constraint = Sparse(max(int(np.count_nonzero(point)), 1))  # Its k counts a column's levels once.
    if isinstance(constraint, LowRank | NuclearBall):
        point = np.delete(point, kept)[None]  # a shape covers the constrained features alone
    return min(statistical_dimension(constraint, point) + len(kept), p)
