"""A set of the user's own."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._parameters import Floats, flag

from .base import Constraint


class Projection(Constraint):
    """Any set, given by its projection.

    Parameters
    ----------
    function : callable
        Takes one target's coefficients as a 1-d array, which it may change, and returns a nearest point.
    convex : bool
        Whether the set is convex. If so, the fit is its minimum; otherwise a stationary point.
    """

    def __init__(self, function: Callable[[Floats], ArrayLike], convex: bool = False) -> None:
        self.function = function
        self.convex = convex

    def _compile(self) -> _core.Constraint:
        if not callable(self.function):
            raise ValueError(f"function is {self.function!r}; it must be callable.")
        return _core.projection(self._checked_call, flag(self.convex, "convex"))

    def _checked_call(self, point: Floats) -> Floats:
        projected = np.asarray(self.function(point), dtype=np.float64)
        if projected.shape != point.shape:
            raise ValueError(
                f"The projection returned shape {projected.shape}; it must return shape {point.shape}."
            )
        return projected
