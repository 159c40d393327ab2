"""What a solver established."""

from dataclasses import dataclass
from typing import Any

from bestlin import _core
from bestlin._losses import SQUARED


@dataclass(frozen=True)
class Report:
    """What the solver established about a fit.

    Attributes
    ----------
    status : str
        ``"optimal"``, ``"swap_optimal"``, ``"stationary"`` or ``"stopped"``; or ``"averaged"``, for
        ``rule="average"``. The manual's page on constraints says what each promises.
    loss : float
        The objective, over all targets: for the squared loss half the weighted residual sum of squares.
        It includes the ridge term and any penalty.
    passes : int
        Passes over X.
    gap : float or None
        For convex sets that give one: a bound on ``(loss - minimum) / null_loss``.
    rss : float
        The weighted residual sum of squares; for another loss, the deviance.
    null_loss : float
        The loss of the intercept-only model.
    weight : float
        The sum of the sample weights, or the number of rows.
    rank : int or None
        For ordinary least squares by a factorisation: the rank of X, with the ones column if there is one.
    noise_variance : float or None
        For ordinary least squares: RSS / n, averaged over the targets.
    alpha : float or None
        For `L1Ball` and `GroupBall`: the alpha of the penalty that gives the same fit, if the targets
        share one.
    lower_bound : float or None
        For `Sparse` and `GroupSparse`: no subset has a lower loss. ``search="exact"`` gives one, and so does
        any search that has proved its answer.
    """

    status: str
    loss: float
    passes: int
    gap: float | None
    rss: float
    null_loss: float
    weight: float
    rank: int | None = None
    noise_variance: float | None = None
    alpha: float | None = None
    lower_bound: float | None = None


def is_linear(options: _core.Options) -> bool:
    return options.activation == _core.Activation.identity and options.loss == SQUARED.core


def is_ols(constraint: Any, options: _core.Options) -> bool:
    return constraint is None and options.ridge == 0 and is_linear(options)


def report_of(result: _core.Result, is_ols: bool) -> Report:
    report = result.report
    same = {
        name: getattr(report, name)
        for name in ("loss", "passes", "gap", "rss", "null_loss", "weight", "rank", "alpha", "lower_bound")
    }
    is_ols &= report.status.name != "averaged"
    noise_variance = report.rss / (report.weight * len(result.intercept)) if is_ols else None
    return Report(status=report.status.name, noise_variance=noise_variance, **same)
