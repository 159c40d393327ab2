"""The constraint and the shrinkage, chosen from the data. The core chooses, and this reports."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bestlin import _core
from bestlin._constraints import Constraint, GroupSparse, L1Penalty, Sparse, size_of
from bestlin._constraints.coding import options_on, symmetric_columns, with_indicators
from bestlin._constraints.grids import at_size, compile_family, has_grid, listed_candidates
from bestlin._inputs.options import fit_options
from bestlin._inputs.pairing import paired
from bestlin._inputs.problem import Problem
from bestlin._parameters import choice, integer, number, one_or_many
from bestlin._progress import with_progress
from bestlin._reports.shortfalls import warn_of_stopped
from bestlin._warn import warn

from .base import LinearEstimator
from .folds import Subsets, fold_subsets

_RULES = {
    "min": _core.Rule.least_error,
    "1se": _core.Rule.one_standard_error,
    "average": _core.Rule.average,
    "evidence": _core.Rule.evidence,
    "bic": _core.Rule.bic,
    "ebic": _core.Rule.ebic,
}
_WITH_FOLDS = (_core.Rule.least_error, _core.Rule.one_standard_error, _core.Rule.average)


class ChoosingEstimator(LinearEstimator):
    candidates: Any
    ridge: Any
    cv: Any
    rule: str
    max_k: int

    # As for LassoCV, the splitter gets `groups` without the user's asking.
    def __init_subclass__(cls, **settings: Any) -> None:
        setattr(cls, f"_{cls.__name__}__metadata_request__fit", {"groups": True})
        super().__init_subclass__(**settings)

    def _choice(self) -> tuple[Constraint | None, Any]:
        check_is_fitted(self)
        if self._fit.rule == "average":
            raise ValueError(
                'A model of rule="average" is a blend of many fits, so it has no one choice of columns to '
                'test or to resample. Fit rule="evidence" or "min" for that, and keep the average to predict.'
            )
        return self.constraint_, self.ridge_

    def _uses_folds(self) -> bool:
        return choice(self.rule, "rule", _RULES) in _WITH_FOLDS

    def _choose_and_fit(self, problem: Problem, X: Any, groups: Any) -> None:
        uses_folds = self._uses_folds()
        if not uses_folds and vars(self).get("class_weight") is not None:
            raise ValueError(
                f'rule="{self.rule}" cannot take class_weight, which falsifies the likelihood; use "min".'
            )
        if not uses_folds and groups is not None:
            warn(
                f'The groups parameter is ignored by rule="{self.rule}", which takes the rows to be '
                'independent. To keep each group on one side of every split, use rule="min" or "1se".',
            )
        (groups,) = paired(X, groups=groups)
        options = fit_options(vars(self), problem)
        listed, is_average = self._listed(), self.rule == "average"
        ridges = self._ridges()
        has_ridge = any(ridges) if ridges else uses_folds and _has_subsets(listed)
        coded = with_indicators(problem, _symmetric(problem, listed, has_ridge, options))
        folds = fold_subsets(self.cv, X, problem, groups, options.seed) if uses_folds else []
        comparison = self._compare(coded, listed, ridges, folds, options)
        results, best = self._results(comparison, listed, problem), comparison.best
        winner, options.ridge = results["constraint"][best], float(results["ridge"][best])
        # With nothing to shrink, an indicator for every level would only weaken the status.
        is_plain = (
            uses_folds and not is_average and not _symmetric(problem, [winner], options.ridge > 0, options)
        )
        self._solve(problem, problem if is_plain else coded, winner, options, "refit", comparison)
        self.constraint_, self.ridge_ = winner, options.ridge
        self.cv_results_, self.best_index_ = results, best
        categorical = list(problem.terms.encoding.levels)
        left_out = [categorical[place] for place in comparison.left_out]
        self._fit = replace(self._fit, rule=self.rule, left_out=left_out)
        if comparison.is_at_grid_end:
            limit = "" if uses_folds else " This rule's grid also ends at a third of the rows."
            warn(
                f"The choice, {self.constraint_!r}, is at the large end of its automatic grid, so a "
                f"larger model may predict better. Raise max_k, or list larger candidates.{limit}",
            )

    def _listed(self) -> list[Any]:
        if self.candidates is not None:
            return listed_candidates(self.candidates)
        return [Sparse(), L1Penalty(), None] if self.rule == "average" else [Sparse()]  # The core's own.

    def _compare(
        self, coded: Problem, listed: list[Any], ridges: list[float], folds: Subsets, options: _core.Options
    ) -> _core.Comparison:
        families = [(compile_family(candidate, coded.terms), has_grid(candidate)) for candidate in listed]
        for candidate, (compiled, _) in zip(listed, families, strict=True):
            if not compiled.selects and not self._uses_folds():
                raise ValueError(
                    f'rule="{self.rule}" counts nonzero coefficients, which does not measure the size of a '
                    f"{type(candidate).__name__} whose coefficients are dense; "
                    'use rule="min" or "1se".'
                )
        inside = options_on(coded.terms, options)
        with coded.terms.naming_errors(), with_progress(inside, self.verbose, "choose") as shown:
            return _core.compare(
                coded.source(with_outcomes=True),
                [] if self.candidates is None else families,
                _RULES[self.rule],
                ridges,
                integer(self.max_k, "max_k", 1),
                coded.counts_weights,
                folds,
                _filling_each_fold(coded, folds),
                shown,
            )

    def _results(self, comparison: _core.Comparison, listed: list[Any], problem: Problem) -> dict[str, Any]:
        """`cv_results_`. It warns of the fits that stopped short."""
        scores, uses_folds = comparison.scores, self._uses_folds()
        member = cache(lambda family, size: at_size(listed[family], size))
        constraints = [member(score.family, score.size) for score in scores]
        stopped = (one for one, score in zip(constraints, scores, strict=True) if not score.converged)
        warn_of_stopped(stopped, " in a fold" * uses_folds)
        results: dict[str, Any] = {
            "constraint": constraints,
            "size": np.array([size_of(constraint) for constraint in constraints]),
            "ridge": np.array([score.ridge for score in scores]),
        }
        summary, by_fold = {"mean": np.array([score.mean_loss for score in scores])}, {}
        if uses_folds:
            summary["sem"] = np.array([score.sem_loss for score in scores])
            columns = np.column_stack([score.fold_losses for score in scores])
            by_fold = {f"split{fold}": losses for fold, losses in enumerate(columns)}
        if problem.loss.is_least_squares:
            results |= {f"{name}_mse": 2 * losses for name, losses in (summary | by_fold).items()}
            by_fold = {}
        results |= {f"{name}_loss": losses for name, losses in (summary | by_fold).items()}
        if not uses_folds:
            results[self.rule] = np.array([score.criterion for score in scores])
        if self.rule == "average":
            results["weight"] = np.array([score.weight for score in scores])
        return results

    def _coded(self, problem: Problem, options: _core.Options) -> Problem:
        symmetric = _symmetric(problem, [self.constraint_], self.ridge_ > 0, options)
        return with_indicators(problem, symmetric, [j for j in self._fit.left_out if j in problem.codes])

    def _ridges(self) -> list[float]:
        """Empty for the automatic ones."""
        if isinstance(self.ridge, str) and self.ridge == "auto":
            return []
        ridges = [number(ridge, "ridge") for ridge in one_or_many(self.ridge)]
        if not ridges:
            raise ValueError('ridge is empty; give "auto", a number or a list of numbers.')
        if any(ridges) and not self._uses_folds():
            raise ValueError(f'rule="{self.rule}" uses no ridge; leave ridge at "auto", or use rule="min".')
        return ridges


def _filling_each_fold(problem: Problem, folds: Subsets) -> Callable[[int], _core.Source] | None:
    """Each fold fills any gaps with the means of its own training rows."""

    def filled(fold: int) -> _core.Source:
        train, test = folds[2 * fold : 2 * fold + 2]
        rows = np.delete(np.arange(problem.n_rows), np.asarray(test)) if train is None else train
        return problem.filled_from(rows).source()

    return None if problem.unfilled is None else filled


def _has_subsets(constraints: list[Any]) -> bool:
    return any(isinstance(constraint, Sparse | GroupSparse) for constraint in constraints)


def _symmetric(
    problem: Problem, constraints: list[Any], has_ridge: bool, options: _core.Options
) -> list[int]:
    """A product that is chosen without its factors would treat the first level apart, even unshrunk."""
    has_products = problem.terms.degree > 1 and _has_subsets(constraints)
    return symmetric_columns(problem.terms, constraints, has_ridge or has_products, options)
