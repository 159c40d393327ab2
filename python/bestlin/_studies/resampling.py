"""What the studies that refit a model to some of the rows share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bestlin import _core
from bestlin._constraints.coding import options_on
from bestlin._estimators.base import LinearEstimator
from bestlin._inputs.options import seed_of
from bestlin._inputs.problem import Problem
from bestlin._inputs.recoding import in_original_terms
from bestlin._inputs.terms import Terms


def resampling(
    coded: Problem, options: _core.Options, reported: Callable[[list[int], Terms], Any], random_state: Any
) -> _core.Resampling:
    """NumPy's draws, and the way back from the terms that are fitted. `reported` takes it for a support."""
    draw, terms = partial(np.random.default_rng(seed_of(random_state)).choice, replace=False), coded.terms
    if terms.origin is None:
        return _core.Resampling(draw, None)
    recoding = _core.Recoding(
        coded.source(),
        options_on(terms, options).keep,
        lambda fit: in_original_terms([fit], terms)[0],
        lambda chosen: reported(chosen, terms),
    )
    return _core.Resampling(draw, recoding)


def require_estimator(model: Any) -> None:
    if not isinstance(model, LinearEstimator):
        raise ValueError(
            f"model is a {type(model).__name__}; pass a BestLinearModel or another bestlin estimator. For a "
            "Pipeline, pass its last step and the transformed X."
        )
