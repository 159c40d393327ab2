"""Checks of ranges and shapes, for the arguments that never reach the core."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array


def count(value: object, name: str, minimum: int = 1, maximum: float = math.inf) -> int:
    """Return an integer that lies in [minimum, maximum]."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        allowed = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise ValueError(f"{name} must be an integer {allowed}, got {value!r}.")
    return int(value)


def between(value: object, name: str, low: float, high: float = math.inf) -> float:
    """Return a number that lies strictly between low and high."""
    if not isinstance(value, Real) or not low < float(value) < high:
        allowed = f"above {low:g}" if high == math.inf else f"strictly between {low:g} and {high:g}"
        raise ValueError(f"{name} must be a finite number {allowed}, got {value!r}.")
    return float(value)


def non_negative(value: object, name: str) -> float:
    """Return a finite number that is zero or more."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, got {value!r}.")
    return float(value)


def finite_array(values: ArrayLike, name: str) -> np.ndarray:
    """Return a finite, non-empty vector or matrix of doubles."""
    if np.ndim(values) == 0:
        raise ValueError(f"{name} must be a dense array, got {type(values).__name__}.")
    return check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)


def vector(values: ArrayLike, name: str, length: int) -> np.ndarray:
    """Return a finite vector of the given length."""
    array = finite_array(values, name)
    if array.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},), got {array.shape}.")
    return array
