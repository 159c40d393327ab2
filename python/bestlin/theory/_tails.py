"""Orlicz norms, and the error rates that they scale."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from bestlin._ranges import between, count, finite_array, non_negative

from ._quantity import Quantity


def orlicz_norm(values: ArrayLike, order: float = 2) -> Quantity:
    """The Orlicz norm sup_{q ≥ 1} q^(−1/order) (E|Z|^q)^(1/q) of a sample.

    Parameters
    ----------
    values : array-like
        Draws of Z; they are not centred, and a matrix is flattened.
    order : float
        2 for the sub-Gaussian norm, 1 for the sub-exponential norm.

    Returns
    -------
    Quantity
        An estimate of the population's norm. It is finite for every sample, so a heavy tail shows only as
        growth with the sample size.
    """
    order = between(order, "order", 0)
    magnitudes = np.abs(finite_array(values, "values")).ravel()
    largest = magnitudes.max()
    if largest == 0:
        return Quantity(0.0, "estimate")
    relative = magnitudes / largest

    def scaled_moment(q: float) -> float:
        return float(np.mean(relative**q)) ** (1 / q) * q ** (-1 / order)

    # Beyond order · log n the moments grow more slowly than the factor in front of them falls.
    powers = np.geomspace(1, max(order * math.log(len(relative)), 2), 25)
    moments = [scaled_moment(q) for q in powers]
    peak = int(np.argmax(moments))
    around = powers[max(peak - 1, 0)], powers[min(peak + 1, len(powers) - 1)]
    refined = minimize_scalar(lambda q: -scaled_moment(q), bounds=around, method="bounded")
    return Quantity(largest * max(moments[peak], -refined.fun), "estimate")


def error_rate(n: int, width: float, sigma: float, tails: str = "subgaussian") -> Quantity:
    """The floor to which the error ‖(θ, μ) − (θ*, μ*)‖ of projected gradient descent falls.

    Parameters
    ----------
    n : int
        The number of rows, at least 2. The theorems ask for n of at least a multiple of ``width**2``.
    width : float
        The Gaussian width ω. For sub-exponential rows it stands in for the perturbed width, which has the
        same order for sparse, ℓ1, subspace and rank constraints once n ≥ ω².
    sigma : float
        The Orlicz norm of the best model's residual, of order 2 or 1 to match `tails`.
    tails : {"subgaussian", "subexponential"}

    Returns
    -------
    Quantity
        The rate σ ω √(log n / n), or σ ω log n / √n. The constant in front is unknown and taken as 1.
    """
    if tails not in ("subgaussian", "subexponential"):
        raise ValueError(f"tails must be 'subgaussian' or 'subexponential', got {tails!r}.")
    log_n = math.log(count(n, "n", minimum=2))
    factor = math.sqrt(log_n) if tails == "subgaussian" else log_n
    return Quantity(
        non_negative(sigma, "sigma") * non_negative(width, "width") * factor / math.sqrt(n), "rate"
    )
