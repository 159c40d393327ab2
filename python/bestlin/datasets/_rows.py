"""Random rows x = L z: independent innovations z, mixed by the AR(1) filter L."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from bestlin._ranges import between

# Five degrees of freedom: the heaviest Student-t whose sample covariance has a finite variance.
_INNOVATIONS: dict[str, Callable[[np.random.Generator, tuple[int, int]], np.ndarray]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "rademacher": lambda rng, shape: 2.0 * rng.integers(2, size=shape) - 1.0,
    "uniform": lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
    "exponential": lambda rng, shape: rng.standard_exponential(shape) - 1.0,
    "laplace": lambda rng, shape: rng.laplace(scale=math.sqrt(0.5), size=shape),
    "student_t": lambda rng, shape: rng.standard_t(5, shape) * math.sqrt(3 / 5),
}


@dataclass(frozen=True)
class Rows:
    """Columns of mean 0 and variance 1; columns i and j have correlation ``correlation ** |i - j|``."""

    design: str
    correlation: float

    def __post_init__(self) -> None:
        if not isinstance(self.design, str) or self.design not in _INNOVATIONS:
            raise ValueError(f"design must be one of {list(_INNOVATIONS)}, got {self.design!r}.")
        between(self.correlation, "correlation", -1, 1)

    @property
    def symmetric(self) -> bool:
        return self.design != "exponential"

    @property
    def _fresh_share(self) -> float:
        return math.sqrt(1 - self.correlation**2)

    def innovations(self, rng: np.random.Generator, n: int, p: int) -> np.ndarray:
        return _INNOVATIONS[self.design](rng, (n, p))

    def draw(self, rng: np.random.Generator, n: int, p: int) -> np.ndarray:
        X = self.innovations(rng, n, p)
        if self.correlation == 0:
            return X
        X[:, 1:] *= self._fresh_share
        return lfilter([1.0], [1.0, -self.correlation], X, axis=1)

    def loadings(self, coef: np.ndarray) -> np.ndarray:
        """Lᵀ coef: the weights that coef·x puts on the innovations."""
        loadings = lfilter([1.0], [1.0, -self.correlation], coef[::-1])[::-1]
        loadings[1:] *= self._fresh_share
        return loadings

    def coef(self, loadings: np.ndarray) -> np.ndarray:
        """The inverse of `loadings`."""
        coef = loadings.copy()
        coef[1:] /= self._fresh_share
        coef[:-1] -= self.correlation * coef[1:]
        return coef
