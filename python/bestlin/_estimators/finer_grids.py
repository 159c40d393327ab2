"""The candidates that an automatic grid stepped over or stopped short of, put in around its choice."""

import numpy as np

from bestlin._constraints import rank_of
from bestlin._constraints.grids import Candidate
from bestlin._losses import Loss

from .rules import Grid, Results, Rule


def choose_finely(grid: Grid, rule: Rule, loss: Loss) -> tuple[Grid, Results, int]:
    """The grid as it ends, its scores, and the chosen row."""
    results = rule.score(grid)
    best = rule.choose(results)
    # The grid's steps may have skipped the true size, which would force false columns in.
    while (leader := grid[best][0]).skipped and rule.wants_every_size(results, best):
        grid = _with_skipped_sizes(grid, leader)
        results = rule.score(grid)
        best = rule.choose(results)
    # Where the noise is low, the error has a narrow dip near the true norm, and at a small alpha.
    if leader.further and rule.uses_folds:
        grid, results = _with_further_sizes(grid, results, leader, rule, loss)
        best = rule.choose(results)
    return grid, results, best


def _rows_of(leader: Candidate, grid: Grid) -> list[int]:
    """One for each ridge."""
    return [row for row, (candidate, _) in enumerate(grid) if candidate is leader]


def _with_skipped_sizes(grid: Grid, leader: Candidate) -> Grid:
    rows = _rows_of(leader, grid)
    before, after = grid[: rows[0]], grid[rows[-1] + 1 :]
    # A neighbour that led earlier has filled the gap on its side.
    filled = leader.with_skipped(before[-1][0], after[0][0] if after else None)
    return [*before, *((candidate, grid[row][1]) for candidate in filled for row in rows), *after]


def _with_further_sizes(
    grid: Grid, results: Results, leader: Candidate, rule: Rule, loss: Loss
) -> tuple[Grid, Results]:
    """A convex fit does not depend on its neighbours, so only the new sizes need scores."""
    assert leader.constraint is not None
    rows = _rows_of(leader, grid)
    added = [
        (Candidate.of(leader.constraint._resized(size)), grid[row][1])
        for size in leader.further
        for row in rows
    ]
    n_below = sum(rank_of(candidate.constraint) < rank_of(leader.constraint) for candidate, _ in added)
    places = [rows[0]] * n_below + [rows[-1] + 1] * (len(added) - n_below)
    order = np.insert(np.arange(len(grid)), places, len(grid) + np.arange(len(added)))
    both = grid + added
    finer = [both[row] for row in order]
    if loss.parameter is not None:  # The scores share one value of it, which depends on all the candidates.
        return finer, rule.score(finer)
    scores = rule.score(added)
    merged = {
        name: np.concatenate([results[name], scores[name]])[order] for name in results.keys() - {"constraint"}
    }
    return finer, results | merged | {"constraint": [candidate.constraint for candidate, _ in finer]}
