"""A raw table with a column of very many levels, from text to a fitted model."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bench.measure import measure
from bench.results import Check, Row, memory_within
from bench.settings import Settings
from bestlin import BestLinearModel, L1Penalty, Sparse

ROWS, LEVELS, NUMBERS = 100_000, 5_000, 20
JOBS = {"Sparse(5)": Sparse(5), "least squares": None, "lasso": L1Penalty(1e-4)}


def run(settings: Settings) -> Iterator[Row]:
    rng = np.random.default_rng(settings.seed)
    table = pd.DataFrame(rng.standard_normal((ROWS, NUMBERS))).add_prefix("x")
    y = table["x0"] - table["x1"] + 0.5 * table["x2"] + rng.standard_normal(ROWS)
    for name, levels in (("shop", LEVELS), ("weekday", 7)):
        codes = rng.integers(levels, size=ROWS)
        table[name] = np.char.add(name, codes.astype(str))
        y += rng.standard_normal(levels)[codes]
    for name, constraint in JOBS.items():
        if settings.wants(job := f"{name}, {LEVELS:,} levels"):
            ours, model = measure(
                "bestlin", partial(BestLinearModel(constraint).fit, table, y), settings.repeats
            )
            checks = [Check("seconds", ours.seconds, at_most=2), *memory_within(ours, "1 MB", 1e6, 300)]
            yield Row(job, ours, checks=checks, note=f"{ROWS:,} rows; {len(model.support_):,} nonzeros")
