"""What the studies that refit a model to some of the rows share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin._constraints.arguments import group_numbers
from bestlin._estimators.base import LinearEstimator
from bestlin._inputs.options import seed_of
from bestlin._inputs.problem import Problem
from bestlin._parameters import probability


class Sampler:
    """Draws subsets of the rows that have any weight."""

    def __init__(self, problem: Problem, groups: Any, fraction: float, random_state: Any) -> None:
        fraction = probability(fraction, "fraction")
        n_rows = problem.n_rows
        if groups is not None and np.shape(groups) != (n_rows,):
            raise ValueError(
                f"groups has shape {np.shape(groups)}; give one label for each of {n_rows} rows."
            )
        self._noun = "rows" if groups is None else "groups"
        self._unit_of_row = np.arange(n_rows) if groups is None else group_numbers(groups)
        self._units = np.unique(self._unit_of_row[problem.row_weights() != 0])
        if len(self._units) < 2:
            raise ValueError(f"Resampling needs 2 or more {self._noun} of positive weight; give more.")
        kinds = (
            np.zeros(len(self._units))
            if problem.kinds is None or groups is not None
            else problem.kinds[self._units]
        )
        self._pools = [self._units[kinds == kind] for kind in np.unique(kinds)]
        self._sizes = [max(min(round(fraction * len(pool)), len(pool) - 1), 1) for pool in self._pools]
        self._generator = np.random.default_rng(seed_of(random_state))

    def draw(self) -> NDArray[np.intp]:
        is_drawn = np.zeros(self._unit_of_row.max() + 1, dtype=bool)
        for pool, size in zip(self._pools, self._sizes, strict=True):
            is_drawn[self._generator.choice(pool, size, replace=False)] = True
        return np.flatnonzero(is_drawn[self._unit_of_row])

    def __str__(self) -> str:
        return f"{sum(self._sizes):,} of {len(self._units):,} {self._noun}"


def require_estimator(model: Any) -> None:
    if not isinstance(model, LinearEstimator):
        raise ValueError(
            f"model is a {type(model).__name__}; pass a BestLinearModel or another bestlin estimator. For a "
            "Pipeline, pass its last step and the transformed X."
        )
