"""Balls of vector norms."""

from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._parameters import number

from .arguments import group_numbers
from .base import Ball


class L1Ball(Ball):
    """The absolute values of the coefficients sum to at most `radius`: the lasso, in constrained form."""

    def _compile(self) -> _core.Constraint:
        return _core.l1_ball(number(self._size(), "radius"))


class L2Ball(Ball):
    """The Euclidean norm of the coefficients is at most `radius`: ridge regression, in constrained form."""

    def _compile(self) -> _core.Constraint:
        return _core.l2_ball(number(self._size(), "radius"))


class GroupBall(Ball):
    """The groups' Euclidean norms, each over all targets, sum to at most `radius`: the group lasso.

    Parameters
    ----------
    radius : float, optional
    groups : array of shape (features,)
        A label for each column.
    """

    def __init__(self, radius: float | None = None, groups: ArrayLike | None = None) -> None:
        self.radius = radius
        self.groups = groups

    def _compile(self) -> _core.Constraint:
        return _core.group_ball(number(self._size(), "radius"), group_numbers(self.groups))
