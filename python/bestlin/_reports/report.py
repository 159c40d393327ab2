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
        ``"optimal"``: the minimum, to within `tol`. ``"swap_optimal"``: no exchange of one chosen column
        for another improves the fit. ``"stationary"``: a projected gradient step does not move it.
        ``"stopped"``: feasible, but short of the tolerance; a ConvergenceWarning comes with it.
    loss : float
        Half the weighted residual sum of squares, plus the ridge term, over all targets.
    passes : int
        Passes over X.
    gap : float or None
        For convex sets that give one: a bound on ``(loss - minimum) / null_loss``.
    rss : float
        The weighted residual sum of squares.
    null_loss : float
        The loss of the intercept-only model.
    weight : float
        The sum of the sample weights, or the number of rows.
    rank : int or None
        For ordinary least squares by a factorisation: the rank of X, with the ones column if there is one.
    noise_variance : float or None
        For ordinary least squares: RSS / n, averaged over the targets.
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


def report_of(result: _core.Result, is_ols: bool) -> Report:
    report = result.report
    same = {
        name: getattr(report, name)
        for name in ("loss", "passes", "gap", "rss", "null_loss", "weight", "rank")
    }
    noise_variance = report.rss / (report.weight * len(result.intercept)) if is_ols else None
    return Report(status=report.status.name, noise_variance=noise_variance, **same)


def warn_of_stopped(constraints: Iterable[Any], where: str = "") -> None:
    """Warns if there are any: they are the constraints whose fits stopped short."""
    names = [
        "ordinary least squares" if constraint is None else one_line(constraint) for constraint in constraints
    ]
    if names:
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        warnings.warn(
            f"The solver stopped short of its tolerance for {names[0]}{more}{where}, so the fit may not "
            "be the best. Raise max_iter or tol, set standardize=True, or add a little ridge.",
            ConvergenceWarning,
            stacklevel=4,
        )
