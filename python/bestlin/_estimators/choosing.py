"""The constraint and the shrinkage, chosen from the data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bestlin import _core
from bestlin._constraints import Constraint, GroupSparse, Sparse
from bestlin._constraints.coding import options_on, symmetric_columns, with_indicators
from bestlin._constraints.grids import Candidate, expand_candidates, listed_candidates
from bestlin._inputs.options import fit_options, with_progress
from bestlin._inputs.pairing import paired
from bestlin._inputs.problem import Problem
from bestlin._parameters import choice, integer, number
from bestlin._warn import warn

from .base import LinearEstimator
from .finer_grids import choose_finely
from .folds import fold_subsets
from .many_levels import RuleMaker, Trials, charged_columns
from .rules import RULES, Grid, Results, Rule

_Choice = tuple[Rule, Grid, Results, int]  # The last is the chosen row.

_UNSHRUNK_METHODS = (
    _core.Method.subset,
    _core.Method.groups,
    _core.Method.conditioned,
    _core.Method.dictionary,
)


class ChoosingEstimator(LinearEstimator):
    candidates: Any
    ridge: Any
    cv: Any
    rule: str
    max_k: int
    _automatic_ridges: tuple[float, ...] = (0.0, 0.001, 0.01, 0.1, 0.3, 1.0, 3.0)

    # As for LassoCV, the splitter gets `groups` without the user's asking.
    def __init_subclass__(cls, **settings: Any) -> None:
        setattr(cls, f"_{cls.__name__}__metadata_request__fit", {"groups": True})
        super().__init_subclass__(**settings)

    def _choice(self) -> tuple[Constraint | None, Any]:
        check_is_fitted(self)
        return self.constraint_, self.ridge_

    def _choose_and_fit(self, problem: Problem, X: Any, groups: Any) -> None:
        rule_class = choice(self.rule, "rule", RULES)
        if not rule_class.uses_folds and vars(self).get("class_weight") is not None:
            raise ValueError(
                f'rule="{self.rule}" cannot take class_weight, which falsifies the likelihood; use "min".'
            )
        if not rule_class.uses_folds and groups is not None:
            warn(
                f'The groups parameter is ignored by rule="{self.rule}", which takes the rows to be '
                'independent. To keep each group on one side of every split, use rule="min" or "1se".',
            )
        (groups,) = paired(X, groups=groups)
        options = fit_options(vars(self), problem)
        folds = cache(lambda: fold_subsets(self.cv, X, problem, groups, options.seed))
        coded, left_out, (rule, grid, results, best) = self._choose_charging_levels(
            problem, options, lambda problem, options: rule_class(problem, options, folds)
        )
        winner, options.ridge = grid[best]
        rival = rule.rival(grid, results, best)
        # With nothing to shrink, an indicator for every level would only weaken the status.
        is_plain = rival is None and not _symmetric(problem, [winner.constraint], options.ridge > 0, options)
        final = with_indicators(problem, [], left_out) if is_plain else coded
        self._solve(problem, final, winner.constraint, options, "refit", rival)
        if (
            rival := rule.second_opinion(grid, results, best, self.report_.rss / self.report_.weight)
        ) is not None:
            self._solve(problem, coded, winner.constraint, options, "refit", rival)
        self.constraint_, self.ridge_ = winner.constraint, options.ridge
        self.cv_results_, self.best_index_ = results, best
        self._fit = replace(self._fit, rule=self.rule, left_out=left_out)
        if winner.ends_grid:
            warn(
                f"The choice, {self.constraint_!r}, is at the large end of its automatic grid, so a "
                "larger model may predict better. Raise max_k, or list larger candidates.",
            )

    def _choose_charging_levels(
        self, problem: Problem, options: _core.Options, make_rule: RuleMaker
    ) -> tuple[Problem, list[int], _Choice]:
        """The problem as the choice saw it, the columns that it left out, and the choice."""
        listed = listed_candidates(Sparse() if self.candidates is None else self.candidates)
        symmetric = _symmetric(problem, listed, self._has_ridges(listed), options)
        waiting = charged_columns(problem.terms, listed, options)
        trials = Trials(with_indicators(problem, symmetric), options, make_rule) if waiting else None
        while True:
            coded = with_indicators(problem, symmetric, waiting)
            inside = options_on(coded.terms, options)
            with coded.terms.naming_errors(), with_progress(inside, self.verbose, "choose") as shown:
                rule = make_rule(coded, shown)
                max_k = min(integer(self.max_k, "max_k", 1), rule.largest_size())
                candidates = expand_candidates(listed, coded, inside, max_k, from_empty=True)
                grid, results, best = choose_finely(self._grid(candidates, rule), rule, problem.loss)
                won = trials.winners(waiting, coded, *grid[best]) if trials and waiting else []
            if not won:
                return coded, waiting, (rule, grid, results, best)
            waiting = [j for j in waiting if j not in won]

    def _coded(self, problem: Problem, options: _core.Options) -> Problem:
        symmetric = _symmetric(problem, [self.constraint_], self.ridge_ > 0, options)
        return with_indicators(problem, symmetric, [j for j in self._fit.left_out if j in problem.codes])

    def _has_ridges(self, constraints: list[Any]) -> bool:
        if isinstance(self.ridge, str):
            return RULES[self.rule].uses_folds and _has_subsets(constraints)
        return bool(np.any(np.asarray(self.ridge, dtype=object) != 0))

    def _grid(self, candidates: list[Candidate], rule: Rule) -> Grid:
        return [(candidate, ridge) for candidate in candidates for ridge in self._ridges(candidate, rule)]

    def _ridges(self, candidate: Candidate, rule: Rule) -> Sequence[float]:
        if isinstance(self.ridge, str) and self.ridge == "auto":
            is_unshrunk = rule.uses_folds and candidate.compiled.method in _UNSHRUNK_METHODS
            return self._automatic_ridges if is_unshrunk else [0.0]
        given: Any = (
            self.ridge if np.iterable(self.ridge) and not isinstance(self.ridge, str) else [self.ridge]
        )
        ridges = [number(ridge, "ridge") for ridge in given]
        if not ridges:
            raise ValueError('ridge is empty; give "auto", a number or a list of numbers.')
        if not rule.uses_folds and any(ridges):
            raise ValueError(f'rule="{self.rule}" uses no ridge; leave ridge at "auto", or use rule="min".')
        return ridges


def _has_subsets(constraints: list[Any]) -> bool:
    return any(isinstance(constraint, Sparse | GroupSparse) for constraint in constraints)


def _symmetric(
    problem: Problem, constraints: list[Any], has_ridge: bool, options: _core.Options
) -> list[int]:
    """A product that is chosen without its factors would treat the first level apart, even unshrunk."""
    has_products = problem.terms.degree > 1 and _has_subsets(constraints)
    return symmetric_columns(problem.terms, constraints, has_ridge or has_products, options)
