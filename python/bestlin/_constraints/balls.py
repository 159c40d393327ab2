"""Balls of vector norms."""

from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._parameters import flag, number

from .arguments import group_numbers, weights_of
from .base import Ball


class L1Ball(Ball):
    """``Σ weights |θ|`` is at most `radius`: the lasso, in constrained form.

    Parameters
    ----------
    radius : float, optional
    weights : array of shape (features,), optional
        As for the adaptive lasso. A weight of 0 frees a column.
    positive : bool
        Whether the coefficients must be 0 or more.
    """

    _shrinks = True
    _term_parameters = ("weights",)

    # Balls that were stored without these take them from the class.
    weights: ArrayLike | None = None
    positive = False

    def __init__(
        self, radius: float | None = None, *, weights: ArrayLike | None = None, positive: bool = False
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.positive = positive

    def _compile(self) -> _core.Constraint:
        radius = number(self._size(), "radius")
        return _core.l1_ball(radius, weights_of(self.weights), flag(self.positive, "positive"))


class L2Ball(Ball):
    """The Euclidean norm of the coefficients is at most `radius`: ridge regression, in constrained form."""

    _shrinks = True
    _term_parameters = ()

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

    _shrinks = True
    _term_parameters = ("groups",)

    def __init__(self, radius: float | None = None, groups: ArrayLike | None = None) -> None:
        self.radius = radius
        self.groups = groups

    def _compile(self) -> _core.Constraint:
        return _core.group_ball(number(self._size(), "radius"), group_numbers(self.groups))
