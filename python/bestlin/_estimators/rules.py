"""The rules that score candidates and choose one."""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import gammaln

from bestlin import _core
from bestlin._constraints import on_terms, rank_of, size_of
from bestlin._constraints.grids import Candidate
from bestlin._inputs.problem import Problem
from bestlin._parameters import Floats
from bestlin._reports.shortfalls import warn_of_stopped

from .folds import Subsets

Grid = list[tuple[Candidate, float]]
Results = dict[str, Any]

_TIE = 1e-9  # Scores this close are equal.
_EXACT = 1e-24  # So are errors below this share of y's variance: they are rounding.
_SHARP_DROP = 1.25  # A smaller size that scores this much worse lacks a column that plainly matters.
_PLAUSIBLE = np.log(20)


class Rule:
    name: ClassVar[str]
    uses_folds: ClassVar[bool]
    # A criterion's scores compare only if they take the same weight to be worth one row.
    given_row_weight: float | None = None
    row_weight: float | None = None  # That of the last scores.

    def __init__(self, problem: Problem, options: _core.Options, make_folds: Callable[[], Subsets]) -> None:
        self._problem, self._options, self._make_folds = problem, options, make_folds

    def largest_size(self) -> int:
        return sys.maxsize

    def score(self, grid: Grid) -> Results:
        return {
            "constraint": [candidate.constraint for candidate, _ in grid],
            "size": np.array([size_of(candidate.constraint) for candidate, _ in grid]),
            "ridge": np.array([ridge for _, ridge in grid]),
        }

    def _pairs(self, grid: Grid) -> list[tuple[_core.Constraint, float]]:
        return [(on_terms(c.constraint, self._problem.terms, self._options), ridge) for c, ridge in grid]

    def _named(self, summary: dict[str, Floats], **by_fold: Floats) -> Results:
        """The values are twice the losses. Each fold gets one column."""
        if not self._problem.loss.is_least_squares:
            return {f"{name}_loss": values / 2 for name, values in (summary | by_fold).items()}
        losses = {f"{name}_loss": values / 2 for name, values in summary.items()}
        return {f"{name}_mse": values for name, values in (summary | by_fold).items()} | losses

    def costs(self, results: Results) -> Any:
        """The scores, such that lower is better."""
        return results["mean_loss"]

    def choose(self, results: Results) -> int:
        raise NotImplementedError

    def wants_every_size(self, results: Results, best: int) -> bool:
        return True

    # A path can find a subset that a search at its one size misses. These give the final fit that rival,
    # before it runs or after.
    def rival(self, grid: Grid, results: Results, best: int) -> _core.Weighed | None:
        return None

    def second_opinion(self, grid: Grid, results: Results, best: int, error: float) -> _core.Weighed | None:
        return None


class LeastError(Rule):
    name, uses_folds = "min", True

    @cached_property
    def _subsets(self) -> Subsets:
        return self._make_folds()

    @cached_property
    def _source(self) -> _core.Source:
        return self._problem.source(self._subsets)

    def _fold_errors(self, grid: Grid) -> tuple[Floats, Any]:
        """A row of errors for each candidate, and whether all of its fits converged."""
        problem, pairs, subsets = self._problem, self._pairs(grid), self._subsets
        if problem.unfilled is None:
            flat, converged = _core.cross_validate(self._source, pairs, len(subsets) // 2, self._options)
            return flat.reshape(len(grid), -1), converged
        # Each fold fills the gaps with its own means, so they cannot share X.
        scored = []
        for train, test in zip(subsets[::2], subsets[1::2], strict=True):
            rows = np.delete(np.arange(problem.n_rows), np.asarray(test)) if train is None else train
            source = problem.filled_from(rows).source([train, test])
            scored.append(_core.cross_validate(source, pairs, 1, self._options))
        return np.column_stack([errors for errors, _ in scored]), np.all([met for _, met in scored], axis=0)

    def score(self, grid: Grid) -> Results:
        errors, converged = self._fold_errors(grid)
        n_folds = errors.shape[1]
        warn_of_stopped(
            (c.constraint for (c, _), met in zip(grid, converged, strict=True) if not met), " in a fold"
        )
        # Squaring the errors themselves could overflow.
        unit = np.where(errors.any(axis=1), np.abs(errors).max(axis=1), 1.0)
        spread = unit * (errors / unit[:, None]).std(axis=1, ddof=min(n_folds - 1, 1))
        by_fold = {f"split{fold}": errors[:, fold] for fold in range(n_folds)}
        summary = {"mean": errors.mean(axis=1), "sem": spread / np.sqrt(n_folds)}
        return super().score(grid) | self._named(summary, **by_fold)

    def choose(self, results: Results) -> int:
        scores = results["mean_loss"]
        return _smallest(results, scores <= scores.min() + _TIE * abs(scores.min()) + self._rounding / 2)

    def wants_every_size(self, results: Results, best: int) -> bool:
        """Scoring again doubles the time, and gains nothing where the curve is flat."""
        scores, sizes = results["mean_loss"], results["size"]
        smaller = _in_family(results, best) & (sizes < sizes[best] - 1)
        return bool(scores[smaller].min(initial=np.inf) > _SHARP_DROP * scores[best])

    def rival(self, grid: Grid, results: Results, best: int) -> _core.Weighed | None:
        """A proof gets its rival first, since a second fit would spend time_limit again."""
        return self._path_fit(grid, results, best) if self._options.search == _core.Search.exact else None

    def second_opinion(self, grid: Grid, results: Results, best: int, error: float) -> _core.Weighed | None:
        """A training error well above the held-out one shows that the folds found more."""
        if not self._problem.loss.is_least_squares or self._options.search == _core.Search.exact:
            return None
        is_doubtful = error / self._problem.n_targets > 2 * results["mean_mse"][best] + self._rounding
        return self._path_fit(grid, results, best) if is_doubtful else None

    def _path_fit(self, grid: Grid, results: Results, best: int) -> _core.Weighed | None:
        winner, ridge = grid[best]
        if winner.compiled.method != _core.Method.subset:
            return None
        rows = np.flatnonzero(_in_family(results, best) & (results["ridge"] == ridge)).tolist()
        return _core.weigh(self._problem.source(), self._pairs([grid[row] for row in rows]), self._options)[
            rows.index(best)
        ]

    @cached_property
    def _rounding(self) -> float:
        if not self._problem.loss.is_least_squares:
            return 0.0
        y = np.asarray(self._problem.y)[self._problem.row_weights() > 0]
        return float(np.mean(_EXACT * y.var(axis=0) + (4 * np.finfo(float).eps * y.mean(axis=0)) ** 2))


class OneStandardError(LeastError):
    name = "1se"

    def choose(self, results: Results) -> int:
        best, scores = super().choose(results), results["mean_loss"]
        is_close = _in_family(results, best) & (scores <= scores[best] + results["sem_loss"][best])
        return int(
            min(np.flatnonzero(is_close), key=lambda row: (rank_of(results["constraint"][row]), scores[row]))
        )


class Criterion(Rule):
    """Scores the fits to all the rows, and charges for their sizes."""

    uses_folds = False
    prefers_low: ClassVar[bool] = True

    def largest_size(self) -> int:
        """Near one column for each row the RSS vanishes, and with it any penalty's power to choose."""
        return max(int(np.count_nonzero(self._problem.row_weights())) // 3, 1)

    def score(self, grid: Grid) -> Results:
        for candidate, _ in grid:
            if not candidate.compiled.selects:
                raise ValueError(
                    f'rule="{self.name}" counts nonzero coefficients, which does not measure the size of a '
                    f"{type(candidate.constraint).__name__} whose coefficients are dense; "
                    'use rule="min" or "1se".'
                )
        source, counts_weights = self._problem.source(), self._problem.counts_weights
        self._fits = fits = _core.weigh(
            source, self._pairs(grid), self._options, counts_weights, self.given_row_weight
        )
        self.row_weight = fits[0].row_weight
        stopped = [fit.status == _core.Status.stopped for fit in fits]
        warn_of_stopped(c.constraint for (c, _), is_stopped in zip(grid, stopped, strict=True) if is_stopped)
        if self._problem.weights is not None and counts_weights and fits[0].weight < 2:
            raise ValueError(
                f'weights="frequency" takes a weight as that many rows, and these sum to {fits[0].weight:g}; '
                'if they are not counts, use weights="precision".'
            )
        n = fits[0].weight * (1 if self._problem.classes is not None else self._problem.n_targets)
        rss, k = np.array([(2 * fit.loss, fit.nonzeros) for fit in fits]).T
        return super().score(grid) | self._named({"mean": rss / n}) | {self.name: self._criterion(n, rss, k)}

    def costs(self, results: Results) -> Any:
        return results[self.name] * (1 if self.prefers_low else -1)

    def choose(self, results: Results) -> int:
        scores = np.where(self._admitted(), self.costs(results), np.inf)
        return _smallest(results, scores <= scores.min() + _TIE * abs(scores.min()))

    def rival(self, grid: Grid, results: Results, best: int) -> _core.Weighed:
        return self._fits[best]

    def _criterion(self, n: float, rss: Floats, k: Floats) -> Floats:
        raise NotImplementedError

    def _admitted(self) -> Any:
        return True


class Evidence(Criterion):
    name, prefers_low = "evidence", False

    def _criterion(self, n: float, rss: Floats, k: Floats) -> Floats:
        return np.array([fit.evidence for fit in self._fits])


class Bic(Criterion):
    name = "bic"

    def _criterion(self, n: float, rss: Floats, k: Floats) -> Floats:
        fits = self._fits
        if not self._problem.loss.is_least_squares:
            return np.array([fit.misfit for fit in fits]) + k * np.log(max(fits[0].observations, 2))
        floor = max(_EXACT * fits[0].null_loss, np.finfo(float).tiny * max(n, 1))
        rows = n / fits[0].row_weight
        return rows * np.log(np.maximum(rss, floor) / n) + k * np.log(max(rows, 2))


class Ebic(Bic):
    name = "ebic"

    def _criterion(self, n: float, rss: Floats, k: Floats) -> Floats:
        bic = super()._criterion(n, rss, k)
        p, targets = len(self._problem.terms) - len(self._options.keep), self._problem.n_targets
        if self._problem.loss.couples_targets:  # A column enters once for all the classes.
            k = k / (targets - 1)
        else:
            p *= targets
        return bic + 2 * (gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1))

    def _admitted(self) -> Any:
        """At large k a column of noise gains more than the formula charges, so the evidence sets a limit."""
        k, evidence = np.array([(fit.nonzeros, fit.evidence) for fit in self._fits]).T
        return k <= k[evidence >= evidence.max() - _PLAUSIBLE].max()


RULES: dict[str, type[Rule]] = {
    rule.name: rule for rule in (LeastError, OneStandardError, Evidence, Bic, Ebic)
}


def _in_family(results: Results, row: int) -> Any:
    family = type(results["constraint"][row])
    return np.array([type(constraint) is family for constraint in results["constraint"]])


def _smallest(results: Results, is_best: Any) -> int:
    """Of the rows that tie, the smallest in the family of the first."""
    rows = np.flatnonzero(is_best & _in_family(results, int(np.argmax(is_best))))
    return int(min(rows, key=lambda row: rank_of(results["constraint"][row])))
