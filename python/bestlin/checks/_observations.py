"""One observation for each assumption of the theory, with its advice.

The limits are rules of thumb. Each leaves room for what sampling alone does to whitened data of that size.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bestlin.theory import orlicz_norm

from ._columns import StandardColumns
from ._diagnosis import Observation

# Each column compared costs two passes over X.
_MAX_COMPARED_COLUMNS = 32
# Exponential tails have a kurtosis of 9, and the largest of N entries lies about log N out.
_HEAVY_KURTOSIS, _FAR_BEYOND = 20, 4

Namer = Callable[[int], str]


def centring(columns: StandardColumns, name: Namer, has_intercept: bool) -> Observation:
    offsets = np.abs(columns.standard_mean)
    worst = int(offsets.argmax())
    seen = f"The mean furthest from 0 is {offsets[worst]:.2g} standard deviations away, in {name(worst)}."
    return _judge(
        offsets[worst],
        0.25 + 2 * _sampling_spread(columns),
        seen,
        "Centre X before pgd, or it will be slow."
        if has_intercept
        else "With no intercept, it stands in for one. Use fit_intercept=True, unless y is 0 at x = 0.",
        matters=not has_intercept,
    )


def scale(columns: StandardColumns, name: Namer, reads_units: bool) -> Observation:
    log_factors = np.abs(np.log(columns.deviation))
    worst = int(log_factors.argmax())
    deviation = columns.deviation[worst]
    limit = 1.25 * math.exp(2 * _sampling_spread(columns))
    # A unit that all the columns share only changes the radius.
    matters = reads_units and np.ptp(np.log(columns.deviation)) > 2 * math.log(limit)
    return _judge(
        max(deviation, 1 / deviation),
        limit,
        f"The standard deviation furthest from 1 is {deviation:.3g}, in {name(worst)}.",
        "The columns' units differ, and this model's norm favours the large ones. Use standardize=True."
        if matters
        else "Rescale X before giving pgd a fixed step.",
        matters,
    )


def whiteness(columns: StandardColumns) -> Observation:
    by_chance = (1 + math.sqrt(len(columns.indices) / columns.n)) ** 2  # the Marchenko-Pastur edge
    top = columns.top_eigenvalue()
    return _judge(
        top / by_chance,
        1.5,
        f"The top eigenvalue of the correlations is {top:.3g}; chance alone gives about {by_chance:.3g}.",
        "The columns are correlated, so expect to need more rows than the theory says. Try ridge, and keep "
        'step="auto" in pgd.',
        matters=False,
    )


def collinearity(columns: StandardColumns, coef: np.ndarray, sources: np.ndarray, name: Namer) -> Observation:
    """A few near-copies among many columns barely move the top eigenvalue, yet decide what is selected.

    The levels of one categorical column share a source, and are no rivals.
    """
    effects = np.abs(coef[columns.indices]) * columns.deviation
    chosen = np.argsort(-effects, kind="stable")[: min(np.count_nonzero(effects), _MAX_COMPARED_COLUMNS)]
    if len(chosen) == 0 or np.ptp(sources) == 0:
        return Observation(0.0, True, "There is no pair of columns to compare.")
    correlations = np.abs([columns.correlations(position) for position in chosen])
    correlations[sources[chosen, None] == sources] = -1.0
    row, rival = divmod(int(correlations.argmax()), len(effects))
    closest = correlations[row, rival]
    return _judge(
        closest,
        min(0.7 + _sampling_spread(columns), 0.9),
        f"The model uses {name(chosen[row])}, whose correlation with {name(rival)} has size {closest:.2f}.",
        "One can stand in for the other: the predictions may be sound, but do not read much into their "
        "coefficients.",
    )


def column_tails(columns: StandardColumns, coef: np.ndarray, name: Namer) -> Observation:
    cure = (
        "The theorems do not cover that. Take logarithms of such columns or clip them; merge rare indicators."
    )
    furthest = int(columns.extreme.argmax())
    seen = _tails(columns, f"in {name(furthest)}", cure)
    is_heavy = (columns.kurtosis > _HEAVY_KURTOSIS) | (columns.extreme > _log_entries(columns) + _FAR_BEYOND)
    used = np.flatnonzero(is_heavy & (coef[columns.indices] != 0))
    if seen.ok or len(used) == 0:
        return replace(seen, matters=False)
    worst = int(used[columns.extreme[used].argmax()])
    return replace(seen, advice=f"A few rows set the coefficient of {name(worst)}. {seen.advice}")


def residual_tails(residuals: np.ndarray, y: np.ndarray) -> Observation:
    if np.ptp(residuals) <= 1e-6 * np.ptp(y) + 1e-14 * np.abs(y).max():
        return Observation(0.0, True, "The model fits these rows exactly, so the residuals say nothing.")
    norms = (
        f"Orlicz norms: {orlicz_norm(residuals, 2):.3g} (order 2), {orlicz_norm(residuals, 1):.3g} (order 1)."
    )
    cure = 'A few rows drive the fit. Look at them, and consider a transform of y, or loss="huber".'
    seen = _tails(
        StandardColumns(residuals[:, None]), f"in row {np.abs(residuals - residuals.mean()).argmax()}", cure
    )
    return replace(seen, advice=f"{seen.advice} {norms}")


def rows(n: int, dimension: float) -> Observation:
    seen = f"There are {n:,} rows for about {dimension:,.0f} effective parameters."
    if n <= dimension:
        advice = "That is too few to pin the model down, even without noise."
    else:
        advice = (
            f"Estimation may add about {dimension / (n - dimension):.1%} to the best model's squared error."
        )
    ok = n >= 2 * dimension
    if not ok:
        advice += f" Tighten the constraint, or aim for at least {math.ceil(2 * dimension):,} rows."
    return Observation(n / dimension, ok, f"{seen} {advice}")


def _tails(columns: StandardColumns, where: str, cure: str) -> Observation:
    """Kurtosis sees tails that are heavy throughout; the extreme entry sees a single outlier."""
    kurtosis, extreme = float(columns.kurtosis.mean()), float(columns.extreme.max())
    log_entries = _log_entries(columns)
    seen = (
        f"Kurtosis is {kurtosis:.3g} (Gaussian 3, exponential 9); the most extreme entry is {extreme:.3g} "
        f"standard deviations out, {where}."
    )
    if kurtosis <= 4.5 and extreme <= math.sqrt(2 * log_entries) + 1.5:
        return Observation(kurtosis, True, f"{seen} The tails look sub-Gaussian.")
    if kurtosis <= _HEAVY_KURTOSIS and extreme <= log_entries + _FAR_BEYOND:
        return Observation(kurtosis, True, f"{seen} The tails look sub-exponential.")
    return Observation(kurtosis, False, f"{seen} The tails look heavier than exponential. {cure}")


def _log_entries(columns: StandardColumns) -> float:
    return math.log(columns.n * len(columns.indices))


def _sampling_spread(columns: StandardColumns) -> float:
    """About the largest of p sample means, when each column has mean 0 and variance 1."""
    return math.sqrt(2 * math.log(2 * len(columns.indices)) / columns.n)


def _judge(value: float, limit: float, seen: str, cure: str, matters: bool = True) -> Observation:
    ok = bool(value <= limit)
    return Observation(float(value), ok, seen if ok else f"{seen} {cure}", bool(matters))
