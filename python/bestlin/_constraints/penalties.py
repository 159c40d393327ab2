"""Penalties, which stand where a constraint does."""

from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._parameters import Floats, flag, number

from .arguments import group_numbers, weights_of
from .base import Constraint


class Penalty(Constraint):
    _size_name = "alpha"
    _shrinks = True

    def project(self, v: ArrayLike) -> Floats:
        """Refused: a penalty is not a set."""
        raise ValueError(f"{type(self).__name__} is not a set, so it has no projection; use a ball.")


class L1Penalty(Penalty):
    """The lasso: it adds ``alpha × Σ sample_weight × Σ weights |θ|`` to the objective.

    With several classes, a column's coefficients count by their Euclidean norm.

    Parameters
    ----------
    alpha : float, optional
        As in scikit-learn's ``Lasso``. Leave it out for a grid, on which a larger alpha is a smaller model.
    weights : array of shape (features,), optional
        A weight of 0 frees a column.
    positive : bool
        Whether the coefficients must be 0 or more.
    """

    _term_parameters = ("weights",)

    def __init__(
        self, alpha: float | None = None, *, weights: ArrayLike | None = None, positive: bool = False
    ) -> None:
        self.alpha = alpha
        self.weights = weights
        self.positive = positive

    def _compile(self) -> _core.Constraint:
        alpha = number(self._size(), "alpha")
        return _core.l1_penalty(alpha, weights_of(self.weights), flag(self.positive, "positive"))


class GroupPenalty(Penalty):
    """The group lasso: it adds ``alpha × Σ sample_weight ×`` the sum of the groups' Euclidean norms.

    Parameters
    ----------
    alpha : float, optional
        Leave it out for a grid.
    groups : array of shape (features,)
        A label for each column. Each group's norm is taken over all targets.
    """

    _term_parameters = ("groups",)

    def __init__(self, alpha: float | None = None, groups: ArrayLike | None = None) -> None:
        self.alpha = alpha
        self.groups = groups

    def _compile(self) -> _core.Constraint:
        return _core.group_penalty(number(self._size(), "alpha"), group_numbers(self.groups))
