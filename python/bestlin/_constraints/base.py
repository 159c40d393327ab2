"""What all sets share. Each holds its parameters as given, and checks them when it is used."""

from copy import copy
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from bestlin import _core
from bestlin._parameters import Floats


class Constraint(BaseEstimator):
    """The base of all constraints. For a set of your own, use `Projection`."""

    _size_name: ClassVar[str | None] = None  # The parameter that paths and cross-validation vary.
    _shrinks: ClassVar[bool] = False  # Whether it pulls the coefficients towards 0.
    # Those that may hold a value for each term. None if the set means nothing on other terms.
    _term_parameters: ClassVar[tuple[str, ...] | None] = None

    def project(self, v: ArrayLike) -> Floats:
        """A nearest point of the set, as a new array.

        Parameters
        ----------
        v : array of shape (features,) or (targets, features)
        """
        point = check_array(v, dtype=np.float64, ensure_2d=False, input_name="v")
        is_one_matrix = point.shape == tuple(np.atleast_1d(getattr(self, "shape", ())))
        rows = point.reshape(1, -1) if point.ndim == 1 or is_one_matrix else point
        return self._compile().project(rows).reshape(point.shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Constraint) or type(other) is not type(self):
            return NotImplemented
        theirs = other.get_params(deep=False)
        return all(_are_equal(value, theirs[name]) for name, value in self.get_params(deep=False).items())

    def __hash__(self) -> int:
        return hash(type(self))

    def _compile(self) -> _core.Constraint:
        raise TypeError(f"{type(self).__name__} is not a set that bestlin knows; use Projection(function).")

    def _resized(self, size: float) -> "Constraint":
        twin = copy(self)
        setattr(twin, self._size_name or "", size)
        return twin

    def _size(self) -> Any:
        size = getattr(self, self._size_name or "")
        if size is None:
            raise ValueError(
                f"{type(self).__name__} has no {self._size_name}; give one, or let a CV estimator choose."
            )
        return size


class Ball(Constraint):
    _size_name = "radius"

    def __init__(self, radius: float | None = None) -> None:
        self.radius = radius


def compile_constraint(constraint: Any) -> _core.Constraint:
    if constraint is None:
        return _core.unconstrained()
    if not isinstance(constraint, Constraint):
        raise ValueError(
            f"The constraint is {constraint!r}; it must be None or an object such as Sparse(10)."
        )
    return constraint._compile()


def group_labels(constraint: Constraint | None) -> Any:
    """The user's label for each term's group, if the constraint has groups."""
    groups = getattr(constraint, "groups", None)
    return None if groups is None else np.asarray(groups)


def size_of(constraint: Constraint | None) -> float:
    """k, the rank, the radius, the total or alpha; infinity for a set that has none."""
    if constraint is None or constraint._size_name is None:
        return np.inf
    return float(constraint._size())


def _are_equal(first: Any, second: Any) -> bool:
    if sparse.issparse(first) and sparse.issparse(second):
        return bool(first.shape == second.shape and (first != second).nnz == 0)
    first, second = (value.toarray() if sparse.issparse(value) else value for value in (first, second))
    return first is second or np.array_equal(first, second)
