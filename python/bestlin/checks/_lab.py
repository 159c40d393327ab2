"""What every experiment works with: the code under test, random numbers and interval estimates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest, bootstrap

from bestlin.datasets import Dataset

from ._results import Finding

CONFIDENCE = 0.99
_RESAMPLES = 1000

Range = tuple[float, float]


@dataclass(frozen=True)
class Lab:
    model: Callable[..., Any]
    pgd: Callable[..., Any]
    quick: bool
    rng: np.random.Generator

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def fit_error(self, data: Dataset, constraint: Any, rows: tuple[np.ndarray, np.ndarray]) -> float:
        """How far a fit to the rows lands from the best linear model."""
        fitted = self.model(constraint).fit(*rows)
        return float(distance_to_best(data, fitted.coef_, fitted.intercept_))

    def bootstrap(
        self,
        label: str,
        trials: ArrayLike,
        accepted: Range | None = None,
        of_mean: Callable[[np.ndarray], Any] = float,
    ) -> Finding:
        """A function of the mean of independent trials, with a percentile interval."""
        values = np.asarray(trials, dtype=np.float64)
        # A trial may be an array, so SciPy draws their numbers.
        low, high = bootstrap(
            (np.arange(len(values)),),
            lambda chosen: of_mean(values[chosen].mean(axis=0)),
            n_resamples=_RESAMPLES,
            vectorized=False,
            confidence_level=CONFIDENCE,
            method="percentile",
            random_state=self.rng,
        ).confidence_interval
        return Finding(label, float(of_mean(values.mean(axis=0))), (float(low), float(high)), accepted)


def share(label: str, events: ArrayLike, accepted: Range | None = None) -> Finding:
    """How often something happened, with an exact binomial interval."""
    test = binomtest(int(np.sum(events)), np.size(events))
    low, high = test.proportion_ci(CONFIDENCE)
    return Finding(label, float(test.statistic), (float(low), float(high)), accepted)


def never_above_one(label: str, ratios: ArrayLike) -> Finding:
    """The worst trial of an inequality, given as its left side over its right."""
    values = np.asarray(ratios)
    worst = float(values.max())
    return Finding(label, worst, (float(values.min()), worst), (0, 1 + 1e-9))  # room for round-off


def distance_to_best(data: Dataset, coefs: np.ndarray, intercepts: ArrayLike) -> np.ndarray:
    """‖(θ, μ) − (θ*, μ*)‖ for one model or a stack of them."""
    coef_errors = np.linalg.norm(coefs - data.best_coef, axis=-1)
    return np.hypot(coef_errors, np.asarray(intercepts) - data.best_intercept)
