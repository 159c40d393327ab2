"""A sample together with the population it came from."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bestlin._ranges import between, count, vector

from ._best_model import BestModel
from ._populations import Population


class Dataset:
    """A sample that knows its population. The ``make_*`` functions create it.

    Attributes
    ----------
    X : ndarray of shape (n, p)
    y : ndarray of shape (n,)
    beta : ndarray of shape (p,)
        The unit vector that generates y.
    groups : ndarray of shape (p,) or None
        The group of each column, from `make_group_sparse`.
    shape : (int, int) or None
        The shape of `beta` as a row-major matrix, from `make_low_rank`.
    basis : ndarray of shape (p, dimension) or None
        Orthonormal columns whose span holds `beta`, from `make_subspace`.
    """

    def __init__(self, population: Population, n: int, rng: np.random.Generator) -> None:
        self._population = population
        self._rng = rng
        self.X, self.y = population.draw(rng, count(n, "n"))
        self.beta = population.beta.copy()
        self.groups: np.ndarray | None = None
        self.shape: tuple[int, int] | None = None
        self.basis: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"Dataset(n={self.X.shape[0]}, p={self.X.shape[1]})"

    @cached_property
    def _best(self) -> BestModel:
        return self._population.best_model()

    @property
    def best_coef(self) -> np.ndarray:
        """θ*, which with `best_intercept` minimises the expected squared error. Computed on first use."""
        return self._best.coef.copy()

    @property
    def best_intercept(self) -> float:
        """μ*, the intercept of the best linear model."""
        return self._best.intercept

    @property
    def simulation_error(self) -> float:
        """The standard error of the best model's predictions, in root mean square; 0 for a closed form."""
        return self._best.simulation_error

    def sample(self, n: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Draw fresh rows from the same population.

        Parameters
        ----------
        n : int, optional
            The number of rows; by default as many as `X` has.

        Returns
        -------
        X : ndarray of shape (n, p)
        y : ndarray of shape (n,)
            Each call gives new rows; the sequence of calls repeats under the same `random_state`.
        """
        return self._population.draw(self._rng, len(self.X) if n is None else count(n, "n"))

    def excess_risk(self, coef: ArrayLike, intercept: float = 0.0) -> float:
        """The expected squared error of a linear model, less that of the best one. No test rows are drawn.

        Parameters
        ----------
        coef : array-like of shape (p,)
        intercept : float

        Returns
        -------
        float
            Exact, given the best model.
        """
        coef_error = vector(coef, "coef", len(self.beta)) - self._best.coef
        intercept_error = between(intercept, "intercept", -math.inf) - self._best.intercept
        return self._population.mean_square(coef_error, intercept_error)
