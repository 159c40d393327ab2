"""Sets with flat sides."""

import numpy as np
from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._parameters import number

from .arguments import bounds_of, columns_of, linear_rows, optional_bounds
from .base import Constraint


class Subspace(Constraint):
    """The span of the columns of `basis`, of shape (features, directions). They need not be independent."""

    def __init__(self, basis: ArrayLike) -> None:
        self.basis = basis

    def _compile(self) -> _core.Constraint:
        return _core.subspace(columns_of(self.basis, "basis"))


class Box(Constraint):
    """Bounds on each coefficient: numbers, or arrays of shape (features,). They may be infinite."""

    _term_parameters = ("lower", "upper")

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower = lower
        self.upper = upper

    def _compile(self) -> _core.Constraint:
        return _core.box(bounds_of(self.lower, "lower"), bounds_of(self.upper, "upper"))


class Simplex(Constraint):
    """Nonnegative coefficients that sum to `total`."""

    _size_name = "total"

    def __init__(self, total: float = 1) -> None:
        self.total = total

    def _compile(self) -> _core.Constraint:
        return _core.simplex(number(self.total, "total"))


class Polytope(Constraint):
    """Linear constraints: ``A_ub @ θ <= b_ub``, ``A_eq @ θ == b_eq`` and ``lower <= θ <= upper``.

    Parameters
    ----------
    A_ub, A_eq : array or sparse matrix of shape (constraints, features), optional
        They cover all the features, and the columns of kept ones are ignored.
    b_ub, b_eq : array of shape (constraints,), optional
    lower, upper : float or array of shape (features,), optional
        None is no bound, unlike in SciPy's ``linprog``, whose variables start at 0.
    """

    _term_parameters = ("A_ub", "A_eq", "lower", "upper")

    def __init__(
        self,
        A_ub: ArrayLike | None = None,
        b_ub: ArrayLike | None = None,
        A_eq: ArrayLike | None = None,
        b_eq: ArrayLike | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
    ) -> None:
        self.A_ub = A_ub
        self.b_ub = b_ub
        self.A_eq = A_eq
        self.b_eq = b_eq
        self.lower = lower
        self.upper = upper

    def _compile(self) -> _core.Constraint:
        return _core.polytope(
            *linear_rows(self.A_ub, self.b_ub, "ub"),
            *linear_rows(self.A_eq, self.b_eq, "eq"),
            optional_bounds(self.lower, "lower", -np.inf),
            optional_bounds(self.upper, "upper", np.inf),
        )
