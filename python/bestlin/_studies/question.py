"""What `inference` was asked."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from bestlin import _core
from bestlin._inputs.problem import Problem


@dataclass(frozen=True)
class Question:
    problem: Problem  # With relative weights.
    options: _core.Options
    errors: _core.Errors
    level: float

    def on(self, is_used: NDArray[np.bool_]) -> "Question":
        """About these rows alone."""
        problem = replace(self.problem, weights=self.problem.row_weights() * is_used)
        return replace(self, problem=problem)

    def has_outcomes(self, rows: NDArray[np.intp]) -> bool:
        """Whether these rows hold what any fit needs: both classes, an event, or a count above 0."""
        problem = self.problem
        if problem.kinds is not None:
            kinds = problem.kinds[rows]
            return bool(kinds.any() and (problem.classes is None or not kinds.all()))
        if problem.loss.is_nonnegative:
            return bool(np.asarray(problem.y)[rows].any())
        return len(rows) > 0


def critical_value(error: Any, freedom: Any) -> Any:
    return -stdtrit(freedom, error / 2)
