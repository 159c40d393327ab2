"""Sets with flat sides."""

from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._parameters import number

from .arguments import bounds_of, columns_of
from .base import Constraint


class Subspace(Constraint):
    """The span of the columns of `basis`, of shape (features, directions). They need not be independent."""

    def __init__(self, basis: ArrayLike) -> None:
        self.basis = basis

    def _compile(self) -> _core.Constraint:
        return _core.subspace(columns_of(self.basis, "basis"))


class Box(Constraint):
    """Bounds on each coefficient: numbers, or arrays of shape (features,). They may be infinite."""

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
