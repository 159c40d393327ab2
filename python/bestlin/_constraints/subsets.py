"""Sets that limit the number of columns or groups."""

from numpy.typing import ArrayLike

from bestlin import _core
from bestlin._parameters import flag, integer

from .arguments import columns_of, group_numbers
from .base import Constraint


class Sparse(Constraint):
    """At most `k` nonzero coefficients.

    Parameters
    ----------
    k : int, optional
        May exceed the number of features. Leave it out for `BestLinearModelCV` to choose.
    positive : bool
        Whether the nonzeros must be positive.
    dictionary : array of shape (features, atoms), optional
        The coefficients are then ``dictionary @ a``, and it is ``a`` that is sparse (and positive).
    """

    _size_name = "k"

    def __init__(
        self, k: int | None = None, positive: bool = False, dictionary: ArrayLike | None = None
    ) -> None:
        self.k = k
        self.positive = positive
        self.dictionary = dictionary

    def _compile(self) -> _core.Constraint:
        atoms = None if self.dictionary is None else columns_of(self.dictionary, "dictionary")
        return _core.sparse(integer(self._size(), "k"), flag(self.positive, "positive"), atoms)


class GroupSparse(Constraint):
    """At most `k` groups with a nonzero coefficient, the same for all targets.

    Parameters
    ----------
    k : int, optional
    groups : array of shape (features,)
        A label for each column. A group's columns need not be next to each other.
    """

    _size_name = "k"

    def __init__(self, k: int | None = None, groups: ArrayLike | None = None) -> None:
        self.k = k
        self.groups = groups

    def _compile(self) -> _core.Constraint:
        return _core.group_sparse(integer(self._size(), "k"), group_numbers(self.groups))
