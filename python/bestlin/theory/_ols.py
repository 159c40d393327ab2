"""The exact law of ordinary least squares on a fixed design with Gaussian noise."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv
from sklearn.utils import check_array

from bestlin._ranges import between, non_negative

from ._quantity import Quantity


def ols_risk(X: ArrayLike, sigma: float, *, fit_intercept: bool = False) -> Quantity:
    """The mean of ‖Xŵ − Xw*‖²/n, which is σ² r/n for a design of rank r.

    Parameters
    ----------
    X : array-like of shape (n, p)
    sigma : float
        The standard deviation of the noise.
    fit_intercept : bool
        Whether r is the rank of [X 1].

    Returns
    -------
    Quantity
        Exact, for any uncorrelated noise of mean 0 and variance σ².
    """
    n, rank = _rows_and_rank(X, fit_intercept)
    return Quantity(non_negative(sigma, "sigma") ** 2 * rank / n, "exact")


def ols_risk_quantile(X: ArrayLike, sigma: float, level: float, *, fit_intercept: bool = False) -> Quantity:
    """A quantile of ‖Xŵ − Xw*‖²/n, whose law is σ² χ²_r / n.

    Parameters
    ----------
    X, sigma, fit_intercept
        As in `ols_risk`.
    level : float in (0, 1)
        The probability that the error is at most the answer.

    Returns
    -------
    Quantity
        Exact, for Gaussian noise.
    """
    level = between(level, "level", 0, 1)
    n, rank = _rows_and_rank(X, fit_intercept)
    chi_square = 2 * gammaincinv(rank / 2, level) if rank else 0.0
    return Quantity(non_negative(sigma, "sigma") ** 2 * chi_square / n, "exact")


def _rows_and_rank(X: ArrayLike, fit_intercept: bool) -> tuple[int, int]:
    design = check_array(X, dtype=np.float64, input_name="X")
    if fit_intercept:
        design = np.column_stack([design, np.ones(len(design))])
    # The rank must not depend on the columns' units.
    magnitudes = np.abs(design).max(axis=0)
    return len(design), int(np.linalg.matrix_rank(design / np.where(magnitudes > 0, magnitudes, 1.0)))
