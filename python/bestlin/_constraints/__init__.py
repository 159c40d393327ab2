"""The sets of coefficients. What a set is like, such as whether it selects columns, is the core's to say."""

from .balls import GroupBall, L1Ball, L2Ball
from .base import Constraint, compile_constraint, group_labels, size_of
from .flat import Box, Polytope, Simplex, Subspace
from .penalties import GroupPenalty, L1Penalty
from .projection import Projection
from .spectral import LowRank, NuclearBall
from .subsets import GroupSparse, Sparse

__all__ = [
    "Box",
    "Constraint",
    "GroupBall",
    "GroupPenalty",
    "GroupSparse",
    "L1Ball",
    "L1Penalty",
    "L2Ball",
    "LowRank",
    "NuclearBall",
    "Polytope",
    "Projection",
    "Simplex",
    "Sparse",
    "Subspace",
    "compile_constraint",
    "group_labels",
    "size_of",
]
