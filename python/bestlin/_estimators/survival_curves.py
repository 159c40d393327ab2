"""Survival as a function of time, from a baseline hazard and a log risk."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from bestlin import _core
from bestlin._parameters import Floats


class Baselines:
    """The log cumulative hazards of all strata, from rows of (stratum, time, value) in the order of time."""

    def __init__(self, hazards: Floats, n_strata: int) -> None:
        self._given = hazards, n_strata
        # A stratum that had no event has only this first step, and its survival stays at 1.
        starts = np.column_stack([np.arange(n_strata), np.tile([0, -np.inf], (n_strata, 1))])
        self._curves = _core.SurvivalCurves(np.vstack([starts, hazards]))

    def survival(self, risks: Floats, strata: NDArray[np.intp], times: Floats) -> Floats:
        """Of shape (rows, times)."""
        return self._curves.at(risks, times, strata).reshape(len(times), -1).T

    def __reduce__(self) -> tuple[Any, ...]:
        return Baselines, self._given


class SurvivalFunction:
    """One row's curve, with the interface of scikit-survival's StepFunction: ``a * y + b`` at the times `x`.

    The rows share their baselines, so many curves take no more memory than their risks.
    """

    a, b = 1.0, 0.0

    def __init__(self, x: Floats, baselines: Baselines, risk: float, stratum: int) -> None:
        self.x, self._baselines, self._risk, self._stratum = x, baselines, risk, stratum

    def _at(self, times: Floats) -> Floats:
        return self._baselines.survival(np.array([self._risk]), np.array([self._stratum]), times)[0]

    @property
    def y(self) -> Floats:
        return self._at(self.x)

    @property
    def domain(self) -> tuple[float, float]:
        """The times that the training rows cover. After them the curve stays level."""
        return 0.0, float(self.x[-1])

    def __call__(self, x: ArrayLike) -> Any:
        values = self._at(checked_times(np.atleast_1d(x)))
        return values[0] if len(values) == 1 else values

    def __repr__(self) -> str:
        return f"SurvivalFunction(x={self.x!r}, y={self.y!r})"


def checked_times(times: Any) -> Floats:
    checked = check_array(times, dtype=np.float64, ensure_2d=False, input_name="times")
    if checked.ndim != 1 or checked.min() < 0:
        raise ValueError("times must be a 1-d array of times, each 0 or more.")
    return checked
