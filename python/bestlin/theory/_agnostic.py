"""Least squares with no model at all: ‖x‖ ≤ 1, |y| ≤ 1 and ‖w‖ ≤ 1."""

import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from bestlin._ranges import between, count, finite_array, non_negative, vector

from ._quantity import Quantity


def agnostic_grid_width(d: int, epsilon: float) -> Quantity:
    """The width ε/(4√d) of the grid behind `agnostic_sample_size`.

    Parameters
    ----------
    d : int
        The number of columns.
    epsilon : float in (0, 1)
        The excess risk allowed.

    Returns
    -------
    Quantity
        Exact: the width at which `rounding_bound` is ε²/64.
    """
    return Quantity(between(epsilon, "epsilon", 1e-100, 1) / (4 * math.sqrt(count(d, "d"))), "exact")


def agnostic_sample_size(d: int, epsilon: float, delta: float) -> int:
    """Rows that suffice for least squares on the unit ball to come within ε of the best model there.

    Parameters
    ----------
    d : int
        The number of columns.
    epsilon : float in (0, 1)
        The excess risk allowed, for data with ‖x‖ ≤ 1 and |y| ≤ 1 (see `rescale`).
    delta : float in (0, 1)
        The probability of failure allowed.

    Returns
    -------
    int
        An upper bound on the rows needed, for any distribution, and usually a very loose one.
    """
    log_grid_size = d * math.log(2 / agnostic_grid_width(d, epsilon))
    return math.ceil(128 / epsilon**2 * (log_grid_size + math.log(4 / between(delta, "delta", 0, 1))))


def rescale(
    X: ArrayLike, y: ArrayLike, coef_norm: float = 0.0
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Scale a sample so that ‖x‖ ≤ 1 and |y| ≤ 1.

    Parameters
    ----------
    X : array-like of shape (n, d)
    y : array-like of shape (n,)
    coef_norm : float
        y is scaled further, if need be, so that coefficients of this norm in the original units land in
        the unit ball. Bounding x and y does not ensure that.

    Returns
    -------
    X_scaled, y_scaled : ndarray
    x_scale, y_scale : float
        The divisors. Scaled coefficients times ``y_scale / x_scale`` are in the original units, and so is
        a scaled risk times ``y_scale**2``. Exact for these rows; future rows may be larger.
    """
    rows = check_array(X, dtype=np.float64, input_name="X")
    response = vector(y, "y", len(rows))
    largest = float(np.abs(rows).max()) or 1.0  # squares of raw entries could overflow
    # The margin keeps rounding from taking a norm above 1.
    x_scale = largest * float(np.linalg.norm(rows / largest, axis=1).max()) * (1 + 1e-14) or 1.0
    y_scale = max(float(np.abs(response).max()), x_scale * non_negative(coef_norm, "coef_norm")) or 1.0
    return rows / x_scale, response / y_scale, x_scale, y_scale


def round_to_grid(coef: ArrayLike, width: float) -> np.ndarray:
    """Round each coefficient to the nearest multiple of `width`.

    Parameters
    ----------
    coef : array-like
    width : float

    Returns
    -------
    ndarray
        It may lie outside the unit ball by up to ``width * sqrt(d) / 2``.
    """
    width = between(width, "width", 0)
    return np.round(finite_array(coef, "coef") / width) * width


def rounding_bound(d: int, width: float) -> Quantity:
    """How far `round_to_grid` can move predictions, in mean square, when ‖x‖ ≤ 1: width² d/4.

    Parameters
    ----------
    d : int
        The number of columns.
    width : float
        The width of the grid.

    Returns
    -------
    Quantity
        An upper bound.
    """
    return Quantity(between(width, "width", 0) ** 2 * count(d, "d") / 4, "upper bound")
