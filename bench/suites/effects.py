"""Two absorbed effects with clustered errors, against pyfixest; and a kept term among many columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bench import workloads
from bench.measure import measure
from bench.results import Check, Row, memory_within
from bench.settings import Settings
from bestlin import BestLinearModel, Sparse, inference

ROWS, LEVELS, NUMBERS = 1_000_000, {"firm": 20_000, "week": 500}, 10
MOST_BYTES_A_ROW = 800
WIDE, MOST_SECONDS = (2_000, 5_000), 10


def run(settings: Settings) -> Iterator[Row]:
    for loss in ("squared", "poisson"):
        if settings.wants(job := f"{loss}, 20,000 and 500 levels"):
            yield _panel(job, loss, settings)
    if settings.wants(job := "a kept term, 2,000 × 5,000"):
        rng = np.random.default_rng(settings.seed)
        X = workloads.gaussian(rng, *WIDE)
        X[:, 0] += 0.4 * X[:, 1:9].sum(axis=1)
        y = X[:, :12] @ np.repeat([0.3, 0.1, 0.5], [1, 8, 3]) + rng.standard_normal(len(X))
        ours, found = measure("bestlin", partial(inference, BestLinearModel(Sparse(10), keep=[0]), X, y), 1)
        checks = [Check("seconds", ours.seconds, at_most=MOST_SECONDS)]
        yield Row(job, ours, checks=checks, note=f"{len(found.controls)} controls")


def _panel(job: str, loss: str, settings: Settings) -> Row:
    rng = np.random.default_rng(settings.seed)
    labels = {name: rng.integers(levels, size=ROWS) for name, levels in LEVELS.items()}
    effects = sum(0.5 * rng.standard_normal(LEVELS[name])[codes] for name, codes in labels.items())
    numbers = pd.DataFrame(rng.standard_normal((ROWS, NUMBERS)) + np.c_[effects]).add_prefix("x")
    u = effects + numbers.to_numpy() @ np.linspace(-0.2, 0.2, NUMBERS)
    y = rng.poisson(np.exp(u)) if loss == "poisson" else u + rng.standard_normal(ROWS)
    table = numbers.assign(**labels)
    call = partial(
        inference, BestLinearModel(loss=loss), table, y, absorb=list(LEVELS), clusters=table["firm"]
    )
    ours, found = measure("bestlin", call, settings.repeats)
    checks = memory_within(ours, "the rows", ROWS, MOST_BYTES_A_ROW)
    if not settings.has_peer("pyfixest"):
        return Row(job, ours, checks=checks)
    import pyfixest

    formula = f"y ~ {' + '.join(numbers)} | {' + '.join(LEVELS)}"
    solve = pyfixest.fepois if loss == "poisson" else pyfixest.feols
    fit = partial(solve, formula, vcov={"CRV1": "firm"}, lean=True, copy_data=False, store_data=False)
    whole = table.assign(y=y)
    fit(whole[::10].reset_index())  # It compiles on first use.
    peer, theirs = measure("pyfixest", partial(fit, whole), settings.repeats)
    difference = np.abs(found.table["std_error"] / theirs.se().to_numpy() - 1).max()
    checks.append(Check("errors' difference from pyfixest's", difference, at_most=1e-4))
    return Row(job, ours, [peer], 1.0, checks=checks, note=f"{ROWS:,} rows, clustered by firm")
