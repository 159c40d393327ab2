"""Survival as a function of time, from a baseline hazard and a log risk."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from bestlin._parameters import Floats

_CERTAIN_EVENT = 7.0  # Beyond this log hazard the survival is below the least double.


class Baselines:
    """The log cumulative hazards of all strata, from rows of (stratum, time, value) in the order of time.

    NumPy orders complex numbers by their real part and then their imaginary part. So with stratum + i·time as
    the key, one binary search serves any number of strata.
    """

    def __init__(self, hazards: Floats) -> None:
        strata, times, values = hazards[np.argsort(hazards[:, 0], kind="stable")].T
        is_first = np.diff(strata, prepend=-1) != 0
        before = np.where(is_first, times, np.diff(times, prepend=0))
        after = np.where(np.roll(is_first, -1), np.inf, np.roll(before, -1))
        # Slightly early, since the time 0.3 has reached an event that rounding put at 3 * 0.1.
        steps = times - np.minimum(1e-12 * times, 1e-6 * np.minimum(before, after))
        self._keys = np.r_[-1, strata + 1j * steps]  # The first is below every stratum.
        self._values = np.r_[-np.inf, values]

    def survival(self, risks: Floats, strata: NDArray[np.intp], times: Floats) -> Floats:
        """Of shape (rows, times)."""
        distinct, places = np.unique(strata, return_inverse=True)
        last = np.searchsorted(self._keys, distinct[:, None] + 1j * times, side="right") - 1
        values = np.where(self._keys[last].real == distinct[:, None], self._values[last], -np.inf)
        return np.exp(-np.exp(np.minimum(values[places] + risks[:, None], _CERTAIN_EVENT)))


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
