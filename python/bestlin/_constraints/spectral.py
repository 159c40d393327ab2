"""Sets that are defined by singular values."""

from bestlin import _core
from bestlin._parameters import integer, number

from .arguments import matrix_shape
from .base import Ball, Constraint


class LowRank(Constraint):
    """The coefficients, as a matrix, have at most this `rank`.

    Parameters
    ----------
    rank : int, optional
    shape : (int, int), optional
        Reads each target's coefficients as a row-major matrix. Without it the matrix is ``coef_`` of a
        2-d y, which gives reduced-rank regression.
    """

    _size_name = "rank"

    def __init__(self, rank: int | None = None, shape: tuple[int, int] | None = None) -> None:
        self.rank = rank
        self.shape = shape

    def _compile(self) -> _core.Constraint:
        return _core.low_rank(integer(self._size(), "rank"), matrix_shape(self.shape))


class NuclearBall(Ball):
    """The singular values of the coefficients sum to at most `radius`. `shape` is as in `LowRank`."""

    def __init__(self, radius: float | None = None, shape: tuple[int, int] | None = None) -> None:
        self.radius = radius
        self.shape = shape

    def _compile(self) -> _core.Constraint:
        return _core.nuclear_ball(number(self._size(), "radius"), matrix_shape(self.shape))
