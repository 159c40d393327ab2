"""A second, finer grid of radii around the choice.

Where the noise is low, the error has a narrow dip near the true norm, which the first grid steps over.
"""

import numpy as np

from bestlin import _core
from bestlin._constraints import size_of
from bestlin._constraints.grids import Candidate

from .rules import Grid, Results, Rule


def with_finer_radii(
    grid: Grid, results: Results, best: int, rule: Rule, loss: _core.Loss
) -> tuple[Grid, Results]:
    """The grid and its scores, with the radii that lie between row `best` and its neighbours."""
    leader = grid[best][0]
    assert leader.constraint is not None
    rows = [row for row, (candidate, _) in enumerate(grid) if candidate is leader]
    added = [
        (Candidate.of(leader.constraint._resized(radius)), grid[row][1])
        for radius in leader.finer
        for row in rows
    ]
    n_below = sum(size_of(candidate.constraint) < size_of(leader.constraint) for candidate, _ in added)
    places = [rows[0]] * n_below + [rows[-1] + 1] * (len(added) - n_below)
    order = np.insert(np.arange(len(grid)), places, len(grid) + np.arange(len(added)))
    both = grid + added
    finer = [both[row] for row in order]
    if loss == _core.Loss.huber:  # Its scores share one σ, which depends on all the candidates.
        return finer, rule.score(finer)
    scores = rule.score(added)
    merged = {
        name: np.concatenate([results[name], scores[name]])[order] for name in results.keys() - {"constraint"}
    }
    return finer, results | merged | {"constraint": [candidate.constraint for candidate, _ in finer]}
