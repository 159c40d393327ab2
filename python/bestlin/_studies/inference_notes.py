"""The words that go with `inference`'s figures: what they assume, and why any are missing."""

from dataclasses import dataclass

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
    _core.Obstacle.few_outcomes: ("there are too few rows, or too few of one outcome, to choose controls"),
    _core.Obstacle.few_clusters: "the rows that can be used all lie in one cluster",
    _core.Obstacle.small_levels: (
        "the fixed effects have fewer than ten rows each, which biases a logistic fit away from 0. Use the "
        "squared loss on 0 and 1, or coarser effects"
    ),
}
# In all, and in effect for one term. With fewer, 95% intervals cover clearly less. Errors that leave out each
# cluster in turn hold out longer.
_FEWEST_CLUSTERS, _FEWEST_LEFT_OUT = (50, 12), (10, 5)
_MOST_NAMED = 3


@dataclass(frozen=True)
class Wording:
    found: _core.Inference
    problem: Problem
    options: _core.Options
    errors: _core.Errors
    lags: int | None

    def facts(self) -> dict[str, str]:
        kept, method = self.found.kept, self._method()
        if kept is None or not kept.terms or kept.obstacle != _core.Obstacle.none:
            return {"method": method}
        errors = self._dependent_errors("CR3") or "robust (HC3) errors"
        own = f"double selection of {len(kept.controls):,} controls, {errors}, {_law(kept.freedom)}"
        if kept.complete_rows is not None:
            own += f", on {kept.complete_rows:,} complete rows"
        return {"kept terms": own, "other terms": method}

    def notes(self) -> list[str]:
        found = self.found
        if found.obstacle != _core.Obstacle.none:
            whose = "" if found.kept is None else " for the other terms"
            notes = [f"No figures{whose}: {self._why(found.obstacle)}."]
        else:
            notes = self._of_splits() if found.covariance is None else self._of_wald_tests(found.covariance)
        if found.dropped_rows:
            notes.append(
                f"{found.dropped_rows:,} rows are left out, since the fixed effects fit them exactly, as "
                "where all the outcomes of a level are 0."
            )
        return [*([] if found.kept is None else self._of_kept(found.kept)), *self._of_few_clusters(), *notes]

    def _why(self, obstacle: _core.Obstacle) -> str:
        return _REASONS[obstacle].format(loss=self.problem.loss.name)

    def _method(self) -> str:
        found, covariance, splits = self.found, self.found.covariance, self.found.splits
        if found.obstacle != _core.Obstacle.none:
            return "none"
        if covariance is not None:
            robust = "robust (HC3)" if self.problem.loss.is_least_squares else "robust (sandwich)"
            errors = (
                self._dependent_errors("CR1") or f"{robust if covariance.is_robust else 'classical'} errors"
            )
            return f"{errors}, {_law(covariance.test_freedom)}"
        errors = "robust errors" if splits.robust else "classical errors"
        if 0 < splits.robust < splits.count:
            errors += f" in {splits.robust}"
        errors = self._dependent_errors("CR3") or errors
        return (
            f"{splits.count} splits of the rows, {errors}, adjusted for the selection and for all the terms"
        )

    def _dependent_errors(self, form: str) -> str:
        if counts := self.found.cluster_counts:
            return f"cluster-robust ({form}) errors from {' and '.join(f'{n:,}' for n in counts)} clusters"
        return "" if self.lags is None else f"Newey-West errors with {self.lags:,} lags"

    def _assumption(self, is_robust: bool) -> str:
        if ways := len(self.found.cluster_counts):
            return f"that rows are independent unless they share {'a' if ways == 1 else 'either'} cluster"
        if self.lags is not None:
            return f"rows in time order, which are all but independent when more than {self.lags:,} apart"
        return "independent rows" + ("" if is_robust else " with the variance that the loss implies")

    def _why_robust(self) -> list[str]:
        if (
            self.errors != _core.Errors.auto
            or not self.problem.loss.is_likelihood
            or self._dependent_errors("")
        ):
            return []
        if self.found.counts_rows:
            return ["The errors are robust because the counts vary more than the Poisson loss allows."]
        return [
            "The errors are robust because the weights are unequal. If they count rows, pass "
            'weights="frequency".'
        ]

    def _of_few_clusters(self) -> list[str]:
        fewest, fewest_for_a_term = _FEWEST_CLUSTERS if self.found.kept is None else _FEWEST_LEFT_OUT
        counts, effective = self.found.cluster_counts, self.found.effective_clusters[:-1]
        harm = "so the errors are likely to be too small, and the p-values too"
        if counts and min(counts) < fewest:
            return [f"{min(counts)} clusters are too few, {harm}. About {fewest} are needed."]
        terms = np.flatnonzero((effective < fewest_for_a_term) & ~np.isnan(self.found.std_error[:-1]))
        named = [f"{self.problem.terms.name(j)} ({effective[j]:.0f})" for j in terms[:_MOST_NAMED]]
        more = f" and {len(terms) - _MOST_NAMED:,} more" if len(terms) > _MOST_NAMED else ""
        return [f"In effect, too few clusters carry {', '.join(named)}{more}, {harm}."] if named else []

    def _undetermined(self) -> str:
        ways = len(self.found.cluster_counts)
        return (
            "A term has no figures if the data cannot determine it: other columns add up to it, it is "
            f"constant, or it rests on a single {'cluster' if ways else 'row'}."
            + " With two-way clusters its variance may also come out negative." * (ways > 1)
            + " No term has any if fewer than five rows lie beyond the quantile."
            * self.problem.loss.is_quantile
        )

    def _of_wald_tests(self, covariance: _core.Covariance) -> list[str]:
        notes = [
            f"These assume {self._assumption(covariance.is_robust)}, and columns chosen without looking at "
            "y. Each p-value and interval is for one term alone."
        ]
        if covariance.is_robust and not self.found.cluster_counts:
            notes += [*self._why_robust(), "Robust errors are too small for a term that rests on a few rows."]
        if covariance.is_limit:
            notes.append(
                "Some columns separate the outcomes of some rows. Their terms have no finite estimate and no "
                "figures, and the other terms have those of the remaining rows."
            )
        elif np.isnan(covariance.standard_errors[: -1 if np.isnan(self.found.coef[-1]) else None]).any():
            notes.append(self._undetermined())
        return notes

    def _of_kept(self, kept: _core.Kept) -> list[str]:
        notes = []
        if kept.obstacle != _core.Obstacle.none:
            notes.append(f"No figures for the kept terms, with their controls: {self._why(kept.obstacle)}.")
        elif kept.terms:
            notes.append(
                "The kept terms are refitted with the columns that predict y or them (see .controls). Their "
                f"figures assume {self._assumption(True)}, and that X holds every confounder, of which few "
                "matter. Each is for one term alone."
            )
            if np.isnan(self.found.std_error[kept.terms]).any():
                notes.append(self._undetermined())
        if len(kept.terms) < len(self.options.keep):
            notes.append("A kept column of over 20 levels serves as fixed effects, and has no figures.")
        return notes

    def _of_splits(self) -> list[str]:
        found, splits = self.found, self.found.splits
        notes = [
            f"{'These' if found.kept is None else 'Those of the other terms'} assume "
            f"{self._assumption(splits.robust > 0)}, and that the model, fitted to half of the rows, misses "
            "at most one true column. They hold for all the terms at once.",
            *(self._why_robust() if splits.robust else []),
            "The tests have little power where columns are strongly correlated; use bestlin.posterior there.",
            "Selection leaves no valid standard errors, and no interval for a term that few splits choose."
            if found.kept is None
            else "A chosen term has no valid standard error, and no interval if few splits choose it.",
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
                "The coefficients are the chosen terms' unshrunk fit to the complete rows. Each split tests "
                "on the rows that are complete in its own terms."
            )
        return notes


def _law(freedom: float) -> str:
    return "normal" if np.isinf(freedom) else f"t with {freedom:g} degrees of freedom"
