"""Which columns of many levels are worth their coefficients.

A search for k columns counts such a column once, and even noise in it explains much of y. It would be in the
best subset of every size, which leaves a rule no model without it. So each must first win a trial: the rule
scores the chosen columns with it and without.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from bestlin import _core
from bestlin._constraints import Box, GroupSparse, Polytope, Sparse, on_terms
from bestlin._constraints.coding import follows_terms, options_on
from bestlin._constraints.grids import Candidate
from bestlin._inputs.encoding import Encoding
from bestlin._inputs.matrices import checked_matrix
from bestlin._inputs.problem import Problem
from bestlin._inputs.terms import Terms

from .rules import Rule

_MANY_LEVELS = 6  # Noise in fewer explains no more than it often does in one of many numeric columns.
_MOST_LEVELS_PER_ROW = 0.9  # Beyond this, hardly a row has another to be predicted from.
_TRIAL_RIDGES = (0.01, 0.3)  # Under a larger one, noise costs so little that it often wins by chance.

RuleMaker = Callable[[Problem, _core.Options], Rule]


def charged_columns(terms: Terms, constraints: Sequence[Any], options: _core.Options) -> list[int]:
    """Those that need a trial before these candidates may have them."""
    wide = [j for j, levels in terms.encoding.levels.items() if len(levels) >= _MANY_LEVELS]
    counts = [one for one in constraints if isinstance(one, Sparse | GroupSparse)]
    is_a_choice = len(counts) > 1 or any(one.k is None for one in counts)
    if not wide or not is_a_choice or options.search == _core.Search.exact:  # A proof refuses them.
        return []
    if any(isinstance(one, Box | Polytope) or not follows_terms(one, terms) for one in constraints):
        return []
    kept = terms.columns_of(options.keep)
    return [j for j in wide if j not in kept]


class Trials:
    """`problem` has all the columns. `make_rule` gives the rule for a part of it, on the same folds."""

    def __init__(self, problem: Problem, options: _core.Options, make_rule: RuleMaker) -> None:
        self._problem, self._make_rule = problem, make_rule
        self._options = _core.Options(options)
        self._options.search = _core.Search.fast
        self._cost = cache(self._scored)

    def winners(self, waiting: Sequence[int], without: Problem, choice: Candidate, ridge: float) -> list[int]:
        """The waiting columns that improve on the choice made without them, each beside earlier winners."""
        most = _MOST_LEVELS_PER_ROW * np.count_nonzero(self._problem.row_weights())
        waiting = [j for j in waiting if len(self._problem.terms.encoding.indicated(j)) < most]
        if not waiting:
            return []
        base, size = self._chosen(without, choice, ridge)
        base = [j for j in base if j not in waiting]
        gains = {j: self._gain(j, base, size) for j in waiting}
        won: list[int] = []
        for j in sorted((j for j in waiting if gains[j] > 0), key=lambda j: -gains[j]):
            if not won or self._gain(j, [*base, *won], size + len(won)) > 0:
                won.append(j)
        return won

    def _gain(self, column: int, base: Sequence[int], size: int) -> float:
        cost, row_weight = self._cost((*base, column), size + 1, None)
        return self._cost(tuple(base) or (column,), size, row_weight)[0] - cost

    def _chosen(self, problem: Problem, choice: Candidate, ridge: float) -> tuple[list[int], int]:
        """The columns that its fit uses, and its size as Sparse counts it."""
        terms, options = problem.terms, options_on(problem.terms, self._options)
        (fit,) = _core.fit(
            problem.source(), [(on_terms(choice.constraint, terms, options), ridge)], options, False
        )
        used = np.flatnonzero(fit.coef.reshape(problem.n_targets, -1).any(axis=0))
        return terms.columns_of(used), len(used if terms.units is None else np.unique(terms.units[used]))

    def _scored(
        self, columns: Sequence[int], size: int, row_weight: float | None
    ) -> tuple[float, float | None]:
        """The rule's best score for that many of these columns, where lower is better, and its row weight."""
        problem = _on_columns(self._problem, sorted(columns))
        options = _core.Options(self._options)
        options.keep, options.categories = [], problem.terms.categories()
        rule = self._make_rule(problem, options)
        # A search for all the columns is wasted, but a criterion scores only what it can count.
        candidate = Candidate.of(
            None if rule.uses_folds and size == len(columns) and problem.terms.degree == 1 else Sparse(size)
        )
        rule.given_row_weight = row_weight
        ridges = _TRIAL_RIDGES if rule.uses_folds else (0.0,)
        return float(rule.costs(rule.score([(candidate, ridge) for ridge in ridges])).min()), rule.row_weight


def _on_columns(problem: Problem, columns: Sequence[int]) -> Problem:
    whole = problem.terms
    known, starts = whole.encoding, whole.encoding.starts(whole.n_columns)
    factors = np.concatenate([np.arange(starts[j], starts[j + 1]) for j in columns])
    levels, parent_levels = (
        {i: lists[j] for i, j in enumerate(columns) if j in lists}
        for lists in (known.levels, known.parent_levels)
    )
    encoding = Encoding(levels, known.drops_first, parent_levels=parent_levels)
    names = [whole.column_name(j) for j in columns]
    terms = Terms(len(columns), names, whole.degree, None, whole.interaction_only, encoding)
    return replace(problem, X=checked_matrix(problem.X[:, factors]), terms=terms, unfilled=None)
