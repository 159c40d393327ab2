"""The words that go with `inference`'s figures: what they assume, and why any are missing."""

import numpy as np

from bestlin import _core
from bestlin._inputs.problem import Problem

_REASONS = {
    _core.Obstacle.gaps: (
        "too few rows are complete in the model's columns, and filled gaps are not observations. Drop the "
        "columns with the most gaps"
    ),
    _core.Obstacle.few_rows: (
        "there are no more rows than coefficients. Choose columns with Sparse, or, if the weights are not "
        'counts, pass weights="precision"'
    ),
    _core.Obstacle.separation: (
        "the columns separate the outcomes, so the coefficients have no finite estimate"
    ),
    _core.Obstacle.stopped: "the solver stopped short of the minimum. Raise max_iter",
    _core.Obstacle.exact_fit: "the model fits exactly, which leaves no noise to measure",
    _core.Obstacle.activation: "none are known to hold under an activation",
    _core.Obstacle.shrinkage: (
        "this model shrinks or bounds its coefficients, which gives them an unknown bias. Drop the "
        "constraint and the ridge, or choose columns with Sparse"
    ),
    _core.Obstacle.loss: "tests after selection are not known to be valid under the {loss} loss",
}


def method_and_notes(found: _core.Inference, problem: Problem, errors: _core.Errors) -> tuple[str, list[str]]:
    if found.obstacle != _core.Obstacle.none:
        return "none", [f"No figures: {_REASONS[found.obstacle].format(loss=problem.loss.name)}."]
    why_robust = _why_robust(found) if errors == _core.Errors.auto and problem.loss.is_likelihood else []
    if found.covariance is None:
        return _of_splits(found, why_robust)
    return _of_wald_tests(found.covariance, problem.loss.is_least_squares, why_robust)


def _why_robust(found: _core.Inference) -> list[str]:
    if found.counts_rows:
        return ["The errors are robust because the counts vary more than the Poisson loss allows."]
    return [
        'The errors are robust because the weights are unequal. If they count rows, pass weights="frequency".'
    ]


def _independent_rows(is_robust: bool) -> str:
    return "These assume independent rows" + ("" if is_robust else " with the variance that the loss implies")


def _of_wald_tests(
    covariance: _core.Covariance, is_linear: bool, why_robust: list[str]
) -> tuple[str, list[str]]:
    is_robust = covariance.is_robust
    errors = ("robust (HC3)" if is_linear else "robust (sandwich)") if is_robust else "classical"
    law = f"t with {covariance.freedom:g} degrees of freedom" if is_linear else "normal"
    notes = [
        f"{_independent_rows(is_robust)}, and columns chosen without looking at y. Each p-value and interval "
        "is for one term alone."
    ]
    if is_robust:
        notes += [*why_robust, "Robust errors are too small for a term that rests on a few rows."]
    if covariance.is_limit:
        notes.append(
            "Some columns separate the outcomes of some rows. Their terms have no finite estimate and no "
            "figures, and the other terms have those of the remaining rows."
        )
    elif np.isnan(covariance.standard_errors).any():
        notes.append(
            "A term has no figures if the data cannot determine it: other columns add up to it, it is "
            "constant, or it rests on a single row."
        )
    return f"{errors} errors, {law}", notes


def _of_splits(found: _core.Inference, why_robust: list[str]) -> tuple[str, list[str]]:
    splits = found.splits
    errors = "robust errors" if splits.robust else "classical errors"
    if 0 < splits.robust < splits.count:
        errors += f" in {splits.robust}"
    notes = [
        f"{_independent_rows(splits.robust > 0)}, and that the model, fitted to half of the rows, misses at "
        "most one true column. They hold for all the terms at once.",
        *(why_robust if splits.robust else []),
        "The tests have little power where columns are strongly correlated; use bestlin.posterior there.",
        "Selection leaves no valid standard errors, and no interval for a term that few splits choose.",
    ]
    if splits.separated:
        notes.append(
            f"In {splits.separated} splits some columns separate the outcomes. The test has no power for "
            "those, so their large p-values are no sign of a small effect."
        )
    if splits.too_small:
        notes.append("Half of the rows are too few to test so many columns; use a smaller model.")
    if found.complete_rows is not None:
        notes.append(
            "The coefficients are the chosen terms' unshrunk fit to the complete rows. Each split tests on "
            "the rows that are complete in its own terms."
        )
    method = f"{splits.count} splits of the rows, {errors}, adjusted for the selection and for all the terms"
    return method, notes
