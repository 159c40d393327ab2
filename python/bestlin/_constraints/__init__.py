"""The sets of coefficients. What a set is like, such as whether it selects columns, is the core's to say."""

from .balls import GroupBall, L1Ball, L2Ball
from .base import Constraint, compile_constraint, size_of
from .flat import Box, Simplex, Subspace
from .projection import Projection
from .spectral import LowRank, NuclearBall
from .subsets import GroupSparse, Sparse

__all__ = [
    "Box",
    "Constraint",
    "GroupBall",
    "GroupSparse",
    "L1Ball",
    "L2Ball",
    "LowRank",
    "NuclearBall",
    "Projection",
    "Simplex",
    "Sparse",
    "Subspace",
    "compile_constraint",
    "size_of",
]
