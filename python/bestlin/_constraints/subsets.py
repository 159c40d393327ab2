"""Sets that limit the number of columns or groups."""

import numpy as np
from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._parameters import flag, integer, number

from .arguments import columns_of, group_numbers, optional_bounds
from .base import Constraint


class Sparse(Constraint):
    """At most `k` nonzero coefficients.

    Parameters
    ----------
    k : int, optional
        May exceed the number of features. Leave it out for `BestLinearModelCV` to choose. A categorical
        column counts once, whatever its levels.
    positive : bool
        Whether the nonzeros must be positive.
    dictionary : array of shape (features, atoms), optional
        The coefficients are then ``dictionary @ a``, and it is ``a`` that is sparse (and positive).
    lower, upper : float or array of shape (features,), optional
        Bounds on the chosen coefficients. The others are 0, so a positive `lower` is a minimum size.
    total : float, optional
        The sum of the coefficients, without the kept ones.
    groups : array of shape (features,), optional
        A label for each column.
    per_group : int, optional
        The most columns from any one group.
    hierarchy : bool
        With `degree`: a monomial enters only with every monomial that divides it. All count towards k.
    """

    _term_parameters = ("lower", "upper", "groups")
    _size_name = "k"
    # Sets that were stored without these take them from the class.
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    total: float | None = None
    groups: ArrayLike | None = None
    per_group: int | None = None
    hierarchy = False

    def __init__(
        self,
        k: int | None = None,
        positive: bool = False,
        dictionary: ArrayLike | None = None,
        *,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        total: float | None = None,
        groups: ArrayLike | None = None,
        per_group: int | None = None,
        hierarchy: bool = False,
    ) -> None:
        self.k = k
        self.positive = positive
        self.dictionary = dictionary
        self.lower = lower
        self.upper = upper
        self.total = total
        self.groups = groups
        self.per_group = per_group
        self.hierarchy = hierarchy

    def _conditions(self) -> list[str]:
        """The names of the side conditions that are set."""
        names = ("lower", "upper", "total", "groups", "per_group")
        given = [name for name in names if getattr(self, name) is not None]
        return given + ["hierarchy"] * flag(self.hierarchy, "hierarchy")

    def _compile(self) -> _core.Constraint:
        k, positive, conditions = (
            integer(self._size(), "k"),
            flag(self.positive, "positive"),
            self._conditions(),
        )
        if not conditions:
            atoms = None if self.dictionary is None else columns_of(self.dictionary, "dictionary")
            return _core.sparse(k, positive, atoms)
        if self.dictionary is not None:
            raise ValueError(
                f"Sparse cannot take both a dictionary and {conditions[0]}; fit X times the dictionary."
            )
        if (self.groups is None) != (self.per_group is None):
            raise ValueError(
                "Sparse takes groups and per_group together, to limit the columns from each group. To choose "
                "whole groups, use GroupSparse."
            )
        lower = optional_bounds(self.lower, "lower", -np.inf)
        return _core.conditioned(
            k,
            np.maximum(lower if lower.size else [0.0], 0.0) if positive else lower,
            optional_bounds(self.upper, "upper", np.inf),
            None if self.total is None else number(self.total, "total"),
            np.empty(0, np.int64) if self.groups is None else group_numbers(self.groups),
            1 if self.per_group is None else integer(self.per_group, "per_group", 1),
            bool(self.hierarchy),
        )


class GroupSparse(Constraint):
    """At most `k` groups with a nonzero coefficient, the same for all targets.

    Parameters
    ----------
    k : int, optional
    groups : array of shape (features,)
        A label for each column. A group's columns need not be next to each other.
    """

    _term_parameters = ("groups",)
    _size_name = "k"

    def __init__(self, k: int | None = None, groups: ArrayLike | None = None) -> None:
        self.k = k
        self.groups = groups

    def _compile(self) -> _core.Constraint:
        return _core.group_sparse(integer(self._size(), "k"), group_numbers(self.groups))
