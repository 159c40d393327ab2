"""Survival as a function of time, from a baseline hazard and a log risk."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from bestlin._parameters import Floats

_CERTAIN_EVENT = 7.0  # Beyond this log hazard the survival is below the least double.


@dataclass(frozen=True, eq=False)
class Baseline:
    """The log cumulative hazard of one stratum, before its first event and after each."""

    event_times: Floats
    log_hazards: Floats

    @cached_property
    def _steps(self) -> Floats:
        """Slightly early, since the time 0.3 has reached an event that rounding put at 3 * 0.1."""
        gaps = np.diff(self.event_times, prepend=0, append=np.inf)
        return self.event_times - np.minimum(1e-12 * self.event_times, 1e-6 * np.minimum(gaps[:-1], gaps[1:]))

    def survival(self, risk: Any, times: Floats) -> Floats:
        log_hazards = self.log_hazards[np.searchsorted(self._steps, times, side="right")]
        return np.exp(-np.exp(np.minimum(log_hazards + risk, _CERTAIN_EVENT)))


class SurvivalFunction:
    """One row's curve, with the interface of scikit-survival's StepFunction: ``a * y + b`` at the times `x`.

    The rows share their baseline, so many curves take no more memory than their risks.
    """

    a, b = 1.0, 0.0

    def __init__(self, x: Floats, baseline: Baseline, risk: float) -> None:
        self.x, self._baseline, self._risk = x, baseline, risk

    @property
    def y(self) -> Floats:
        return self._baseline.survival(self._risk, self.x)

    @property
    def domain(self) -> tuple[float, float]:
        """The times that the training rows cover. After them the curve stays level."""
        return 0.0, float(self.x[-1])

    def __call__(self, x: ArrayLike) -> Any:
        values = self._baseline.survival(self._risk, checked_times(np.atleast_1d(x)))
        return values[0] if len(values) == 1 else values

    def __repr__(self) -> str:
        return f"SurvivalFunction(x={self.x!r}, y={self.y!r})"


def checked_times(times: Any) -> Floats:
    checked = check_array(times, dtype=np.float64, ensure_2d=False, input_name="times")
    if checked.ndim != 1 or checked.min() < 0:
        raise ValueError("times must be a 1-d array of times, each 0 or more.")
    return checked
