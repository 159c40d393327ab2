"""What the rows' weights mean for standard errors and evidence. No fit depends on it."""

from typing import Any

import numpy as np

from bestlin._parameters import Floats, choice

_READINGS = {"precision": False, "frequency": True}


def are_frequencies(weights: Any) -> bool:
    """Of the parameter `weights`."""
    return choice(weights, "weights", _READINGS)


def mean_weight(weights: Floats) -> tuple[float, bool]:
    """Over the rows that have any, and whether theirs are all the same."""
    positive = weights[weights != 0]
    if not positive.size or positive.min() < 0:
        return 1.0, True  # The core refuses these, with the cause.
    largest = positive.max()
    return float(largest * np.mean(positive / largest)), bool(positive.min() == largest)
