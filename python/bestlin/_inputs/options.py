"""Users' parameters, as the core's options."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import check_random_state

from bestlin import _core
from bestlin._parameters import choice, flag, integer, number
from bestlin._threads import thread_count

from .problem import Problem
from .terms import Terms

Kind = TypeVar("Kind", bound=_core.CommonOptions)

_ACTIVATIONS = {
    None if name == "identity" else name: value for name, value in _core.Activation.__members__.items()
}
_SEARCHES = _core.Search.__members__


def model_options(kind: type[Kind], terms: Terms, activation: Any, n_threads: Any) -> Kind:
    """Options with what `predict` needs filled in."""
    options = kind()
    options.degree, options.interaction_only = terms.degree, terms.interaction_only
    options.activation = choice(activation, "activation", _ACTIVATIONS)
    options.threads = thread_count(n_threads)
    return options


def set_loss(options: _core.CommonOptions, problem: Problem) -> None:
    options.loss = problem.loss.core
    if problem.loss.shape is not None:
        setattr(options, problem.loss.shape, problem.shape)


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state) % 2**64
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def fit_options(parameters: Mapping[str, Any], problem: Problem, ridge: Any = 0.0) -> _core.Options:
    """All of an estimator's parameters but the constraint."""
    terms = problem.terms
    options = model_options(_core.Options, terms, parameters.get("activation"), parameters["n_threads"])
    set_loss(options, problem)
    options.fit_intercept = (
        flag(parameters["fit_intercept"], "fit_intercept") or not problem.loss.has_intercept
    )
    options.standardize = flag(parameters["standardize"], "standardize")
    options.ridge = number(ridge, "ridge")
    options.keep = terms.indices(parameters["keep"])
    options.search = choice(parameters["search"], "search", _SEARCHES)
    options.tol = number(parameters["tol"], "tol")
    options.max_iter = 0 if parameters["max_iter"] is None else integer(parameters["max_iter"], "max_iter", 1)
    time_limit = parameters.get("time_limit", options.time_limit)
    if not isinstance(time_limit, Real) or not float(time_limit) > 0:
        raise ValueError(f"time_limit is {time_limit!r}; give a positive number of seconds, or infinity.")
    options.time_limit = float(time_limit)
    options.seed = seed_of(parameters["random_state"])
    return options
