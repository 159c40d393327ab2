"""Projected gradient descent, step by step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from bestlin import _core
from bestlin._constraints import Constraint
from bestlin._constraints.coding import coded_for, compile_for
from bestlin._inputs.options import model_options, seed_of, set_loss
from bestlin._inputs.problem import Problem, check_problem
from bestlin._inputs.recoding import counterparts, restated
from bestlin._inputs.sums import require_rows_for
from bestlin._parameters import Floats, flag, integer, number
from bestlin._progress import progress_bar

_STEP_RULES = {name: rule for name, rule in _core.StepRule.__members__.items() if name != "fixed"}


@dataclass(frozen=True, eq=False)
class Trace:
    """Every iterate, one row each. Row 0 is the start.

    Attributes
    ----------
    coefs : array of shape (iterations + 1, features) or (iterations + 1, targets, features)
    intercepts : array of shape (iterations + 1,) or (iterations + 1, targets)
    losses : array of shape (iterations + 1,)
        The objective: for the squared loss, half the weighted residual sum of squares.
    """

    coefs: Floats
    intercepts: Floats
    losses: Floats


def pgd(
    X: Any,
    y: ArrayLike,
    constraint: Constraint | None,
    *,
    step: float | str = "auto",
    n_iter: int = 100,
    fit_intercept: bool = True,
    init: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    degree: int = 1,
    activation: str | None = None,
    batch_size: int | None = None,
    callback: Callable[[int, Floats, Any, float], Any] | None = None,
    random_state: Any = 0,
    n_threads: int | None = None,
    loss: str = "squared",
    power: float = 1.5,
    quantile: float = 0.5,
    offset: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    entry: ArrayLike | None = None,
    interaction_only: bool = False,
    missing: str = "error",
    verbose: bool = False,
) -> Trace:
    """Run ``z ← P(z + step · Aᵀ(y − A z))`` on ``A = [X 1]``, with no centring or scaling.

    This is the iteration that the theory describes. To get the best model, use `BestLinearModel`.

    Parameters
    ----------
    X, y, sample_weight, fit_intercept, degree, interaction_only, missing, activation, n_threads
        As in `BestLinearModel`.
    constraint : Constraint or None
        None gives plain gradient descent. With a dictionary the iteration runs on the atoms' weights.
        With a penalty, its proximal map takes the place of P.
    step : float, "auto", "subgaussian" or "subexponential"
        "auto" backtracks, so that with full batches the loss never rises. "subgaussian" is 1/n and
        "subexponential" is 1/((n + p) log³(n + p)), where n is the sum of the weights.
    n_iter : int
        With `batch_size`, each iteration is one epoch: a sweep over the shuffled rows.
    init : array, optional
        The coefficients, or the atoms' weights, to project and start from. By default zero.
    batch_size : int, optional
        Take stochastic steps on this many rows. Their gradient is scaled up to that of all rows, and the
        step decays as (1 − t)², where t runs from 0 to 1 over the whole call.
    callback : callable, optional
        Called as ``callback(iteration, coef, intercept, loss)`` after each iteration. Return True to stop.
    random_state : int, RandomState, Generator or None
        Seeds the batches.
    loss, power, quantile, offset, strata, entry
        As in `fit_path`. The Huber, quantile, negative binomial and Cox losses tie the rows together, and
        take no `batch_size`.
    verbose : bool
        Whether to show a progress bar.

    Raises
    ------
    ValueError
        If the iteration diverges.
    """
    features = {
        "degree": degree,
        "interaction_only": interaction_only,
        "fit_intercept": fit_intercept,
        "missing": missing,
    }
    parameters = dict(features, power=power, quantile=quantile)
    require_rows_for("pgd", X)
    problem = check_problem(X, y, sample_weight, parameters, loss, offset, strata, entry=entry)
    problem = coded_for(problem, constraint, _core.Options())
    options = model_options(_core.PgdOptions, problem.terms, activation, n_threads)
    _set_step(options, step)
    set_loss(options, problem)
    options.fit_intercept = flag(fit_intercept, "fit_intercept")
    options.iterations = integer(n_iter, "n_iter")
    options.batch_size = 0 if batch_size is None else integer(batch_size, "batch_size", 1)
    options.seed = seed_of(random_state)
    if init is not None:
        start = check_array(init, dtype=np.float64, ensure_2d=False, input_name="init")
        if start.ndim == 2 and len(start) != problem.n_targets:
            raise ValueError(
                f"init has shape {start.shape}; it needs a row for each of {problem.n_targets} target(s)."
            )
        options.init = _coded_start(start, problem).ravel().tolist()
    compiled = compile_for(constraint, problem.terms)
    listener = None if callback is None else _in_user_shapes(callback, problem)
    bar = progress_bar(total=options.iterations, desc="pgd", disable=not verbose)

    def count_and_listen(*iterate: Any) -> bool:
        bar.update()
        return listener is not None and bool(listener(*iterate))

    with problem.terms.naming_errors(), bar:
        trace = _core.pgd(problem.source(), compiled, options, count_and_listen if verbose else listener)
    rows = len(trace.losses)
    coefs, intercepts = _as_reported(trace.coefs, trace.intercepts, problem)
    return Trace(problem.by_target(coefs, rows), problem.by_target(intercepts, rows)[..., 0], trace.losses)


def _coded_start(start: Floats, problem: Problem) -> Floats:
    """A first level starts at 0."""
    terms, origin = problem.terms, problem.terms.origin
    if origin is None:
        return start
    if start.size != problem.n_targets * len(origin):
        raise ValueError(f"init has shape {start.shape}; give {len(origin)} coefficients for each target.")
    coded = np.zeros((problem.n_targets, len(terms)))
    coded[:, counterparts(np.arange(len(origin)), origin, terms)] = start.reshape(problem.n_targets, -1)
    return coded


def _as_reported(coefs: Floats, intercepts: Floats, problem: Problem) -> tuple[Floats, Floats]:
    terms = problem.terms
    if terms.origin is None:
        return coefs, intercepts
    coefs, moved = restated(coefs.reshape(len(intercepts), -1), intercepts, terms, terms.origin)
    return coefs, moved if problem.loss.has_intercept else intercepts


def _set_step(options: _core.PgdOptions, step: Any) -> None:
    if not isinstance(step, str):
        options.step_rule, options.step = _core.StepRule.fixed, number(step, "step")
    elif step in _STEP_RULES:
        options.step_rule = _STEP_RULES[step]
    else:
        raise ValueError(
            f"step is {step!r}; it must be a number or one of {', '.join(map(repr, _STEP_RULES))}."
        )


def _in_user_shapes(callback: Any, problem: Problem) -> Callable[[int, Floats, Floats, float], bool]:
    if not callable(callback):
        raise ValueError(f"callback is {callback!r}; it must be callable, or None.")

    def call(iteration: int, coef: Floats, intercept: Floats, loss: float) -> bool:
        coef, intercept = _as_reported(coef, intercept, problem)
        stop = callback(
            iteration, problem.by_target(coef), intercept if problem.y.ndim == 2 else intercept[0], loss
        )
        return isinstance(stop, bool | np.bool_) and bool(stop)

    return call
