"""The standard errors that a summary may show, and what it says of them."""

from dataclasses import dataclass

import numpy as np

from bestlin._parameters import Floats

from .record import FitRecord
from .report import Report

_CHOSEN_BLIND = "and columns chosen without looking at y."


@dataclass(frozen=True)
class StandardErrors:
    note: str
    values: Floats | None = None  # Of shape (targets, terms + 1), the intercept's last.
    freedom: float = 0


def errors_of(fit: FitRecord, report: Report, counts_weights: bool) -> StandardErrors:
    if fit.rule == "average":
        return StandardErrors("No standard errors: none are valid for an average of fits.")
    if report.noise_variance is None:
        return StandardErrors(
            "No standard errors here: bestlin.inference gives what is valid for this model."
        )
    if fit.has_gaps:
        return StandardErrors(
            "No standard errors: filled gaps are not observations. bestlin.inference gives them, from the "
            "complete rows."
        )
    classical = f"Standard errors assume independent errors of equal variance, {_CHOSEN_BLIND}"
    too_few = "No standard errors: they need independent columns, and more rows than columns."
    if counts_weights or not fit.has_weights:
        counted = " A weight counts as that many rows." * fit.has_weights
        if fit.standard_errors is None or report.rank is None:
            return StandardErrors(too_few + counted)
        values = np.atleast_2d(fit.standard_errors)
        return StandardErrors(classical + counted, values, report.weight - report.rank)
    found = fit.scale_free_errors
    if found is None:
        return StandardErrors(
            "No standard errors were kept for these weights: bestlin.inference gives what is valid. If the "
            'weights count rows, use summary(weights="frequency").'
        )
    robust = f"Standard errors are robust (HC3). They assume independent rows, {_CHOSEN_BLIND}"
    note = (robust if found["is_robust"] else classical) + " They do not depend on the scale of the weights."
    return StandardErrors(note, found["values"], found["freedom"])
