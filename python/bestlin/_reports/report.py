"""What a solver established."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from bestlin import _core
from bestlin._reports.table import one_line


@dataclass(frozen=True)
class Report:
    """What the solver established about a fit.

    Attributes
    ----------
    status : str
        ``"optimal"``, ``"swap_optimal"``, ``"stationary"`` or ``"stopped"``. The manual's page on constraints
        says what each promises.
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
        For `Sparse`: no subset has a lower loss. ``search="exact"`` gives one, and so does any search that
        has proved its answer.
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
    return options.activation == _core.Activation.identity and options.loss == _core.Loss.squared


def is_ols(constraint: Any, options: _core.Options) -> bool:
    return constraint is None and options.ridge == 0 and is_linear(options)


def report_of(result: _core.Result, is_ols: bool) -> Report:
    report = result.report
    same = {
        name: getattr(report, name)
        for name in ("loss", "passes", "gap", "rss", "null_loss", "weight", "rank", "alpha", "lower_bound")
    }
    noise_variance = report.rss / (report.weight * len(result.intercept)) if is_ols else None
    return Report(status=report.status.name, noise_variance=noise_variance, **same)


def warn_of_fits(constraints: Iterable[Any], results: Iterable[_core.Result]) -> None:
    reports = list(zip(constraints, (result.report for result in results), strict=True))
    _warn_of_open_proofs(reports)
    stopped = [
        c
        for c, report in reports
        if report.status == _core.Status.stopped and report.has_minimum and report.lower_bound is None
    ]
    warn_of_stopped(stopped, stacklevel=5)
    if unbounded := [c for c, report in reports if not report.has_minimum]:
        warnings.warn(
            f"The loss has no minimum for {_listed(unbounded)}: the chosen columns separate the outcomes, in "
            "all the rows or in some, so their coefficients could grow without end, and their sizes mean "
            "nothing. Add a little ridge, such as 0.001, or a penalty; neither shrinks a kept column.",
            ConvergenceWarning,
            stacklevel=4,
        )


def _warn_of_open_proofs(reports: list[tuple[Any, _core.Report]]) -> None:
    gaps = [
        (c, 1 - report.lower_bound / report.loss)
        for c, report in reports
        if report.status != _core.Status.optimal
        and report.lower_bound is not None
        and report.lower_bound < report.loss
    ]
    if not gaps:
        return
    gap = max(gap for _, gap in gaps)
    cure = "Raise time_limit, add a ridge, or take a smaller k."
    if gap >= 1:
        cure = (
            "No bound was reached. Raise time_limit; with more columns than rows, add a ridge, such as 0.3, "
            "or take a smaller k. A proof can weigh at most 10,000 columns against each other."
        )
    warnings.warn(
        f"The proof for {_listed([c for c, _ in gaps])} could not be finished within time_limit. The gap is "
        f"{100 * gap:.3g}%: the best subset's loss may be that much lower. {cure}",
        ConvergenceWarning,
        stacklevel=5,
    )


def warn_of_stopped(constraints: Iterable[Any], where: str = "", stacklevel: int = 4) -> None:
    """Warns if there are any: they are the constraints whose fits stopped short."""
    if stopped := list(constraints):
        warnings.warn(
            f"The solver stopped short of its tolerance for {_listed(stopped)}{where}, so the fit may not "
            "be the best. Raise max_iter or tol, set standardize=True, or add a little ridge.",
            ConvergenceWarning,
            stacklevel=stacklevel,
        )


def _listed(constraints: list[Any]) -> str:
    first = "the unconstrained model" if constraints[0] is None else one_line(constraints[0])
    return first + (f" and {len(constraints) - 1} more" if len(constraints) > 1 else "")
