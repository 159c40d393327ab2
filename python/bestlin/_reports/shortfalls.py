"""Warnings of fits that fell short: stopped, without a minimum, or unproved."""

from collections.abc import Iterable
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from bestlin import _core
from bestlin._reports.table import one_line
from bestlin._warn import warn


def warn_of_fits(constraints: Iterable[Any], results: Iterable[_core.Result]) -> None:
    reports = list(zip(constraints, (result.report for result in results), strict=True))
    _warn_of_open_proofs(reports)
    stopped = [
        c
        for c, report in reports
        if report.status == _core.Status.stopped and report.has_minimum and report.lower_bound is None
    ]
    warn_of_stopped(stopped)
    if unbounded := [c for c, report in reports if not report.has_minimum]:
        warn(
            f"The loss has no minimum for {_listed(unbounded)}: the chosen columns separate the outcomes, in "
            "all the rows or in some, so their coefficients could grow without end, and their sizes mean "
            "nothing. Add a little ridge, such as 0.001, or a penalty; neither shrinks a kept column.",
            ConvergenceWarning,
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
    warn(
        f"The proof for {_listed([c for c, _ in gaps])} could not be finished within time_limit. The gap is "
        f"{100 * gap:.3g}%: the best subset's loss may be that much lower. {cure}",
        ConvergenceWarning,
    )


def warn_of_stopped(constraints: Iterable[Any], where: str = "") -> None:
    """Warns if there are any: they are the constraints whose fits stopped short."""
    if stopped := list(constraints):
        warn(
            f"The solver stopped short of its tolerance for {_listed(stopped)}{where}, so the fit may not "
            "be the best. Raise max_iter or tol, set standardize=True, or add a little ridge.",
            ConvergenceWarning,
        )


def _listed(constraints: list[Any]) -> str:
    first = "the unconstrained model" if constraints[0] is None else one_line(constraints[0])
    return first + (f" and {len(constraints) - 1} more" if len(constraints) > 1 else "")
