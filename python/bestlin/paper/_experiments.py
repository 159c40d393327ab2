"""The paper's set-up, run over many trials."""

from dataclasses import fields
from itertools import product
from typing import NamedTuple

import numpy as np

from bestlin._constraints import Sparse
from bestlin._progress import progress_bar
from bestlin._ranges import count
from bestlin._studies.pgd import pgd
from bestlin.datasets import make_single_index

from ._scores import Scores, score_trace

COLUMNS = 800
NONZEROS = 20


class Setting(NamedTuple):
    """One curve of the figures: the number of rows, "relu" or "sign", and whether μ is fitted."""

    n: int
    activation: str
    fit_intercept: bool


def run_experiments(
    *, trials: int = 60, n_iter: int = 100, random_state: int | None = 0, verbose: bool = False
) -> dict[Setting, Scores]:
    """Run hard thresholding with step 1/(5n) on 800 centred exponential columns, 20 of which matter.

    Parameters
    ----------
    trials : int
        The number of data sets for each n (500 and 250) and activation. The runs with and without an
        intercept share them.
    n_iter : int
    random_state : int or None
    verbose : bool
        Whether to show a progress bar.

    Returns
    -------
    dict from Setting to Scores
        Each array has one row per trial.
    """
    rng = np.random.default_rng(random_state)
    runs: dict[Setting, list[Scores]] = {}
    jobs = list(product((500, 250), ("relu", "sign"), range(count(trials, "trials"))))
    for n, activation, _ in progress_bar(jobs, unit="trial", disable=not verbose):
        data = make_single_index(
            n, COLUMNS, NONZEROS, activation=activation, design="exponential", random_state=rng
        )
        test = data.sample()
        for fit_intercept in (True, False):
            trace = pgd(
                data.X, data.y, Sparse(NONZEROS), step=1 / (5 * n), n_iter=n_iter, fit_intercept=fit_intercept
            )
            runs.setdefault(Setting(n, activation, fit_intercept), []).append(score_trace(trace, data, test))
    return {setting: _stack(scores) for setting, scores in runs.items()}


def _stack(scores: list[Scores]) -> Scores:
    return Scores(*(np.array([getattr(one, field.name) for one in scores]) for field in fields(Scores)))
