"""Times that differ only by rounding are one time, and no others are."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import bestlin as bl

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
STEPS = np.floor(RNG.exponential(6 * np.exp(-X[:, 0] / 2)))
EVENTS = RNG.random(150) < 0.8
START = RNG.integers(1000, size=150)
RANKS = np.argsort(np.argsort(STEPS + RNG.random(150))).astype(float)

ROUNDED = {
    "tenths": (START + STEPS) / 10 - START / 10,
    "years between dates": (2000 + (START + STEPS) / 365) - (2000 + START / 365),
    "julian dates": (2.46e6 + START / 24 + STEPS / 3) - (2.46e6 + START / 24),
    "near zero": np.abs(START * 0.1 + STEPS - START / 10),
    "epoch tenths": 1.7e9 + START / 10 + STEPS / 10 - START / 10,
    "ten digits": (1 + STEPS) * (1 + 1e-10 * RNG.normal(size=150)),
}
DISTINCT = {
    "epoch seconds": 1.7e9 + RANKS,
    "epoch microseconds": 1.7e18 + 1000 * RANKS,
    "epoch times and a zero": np.where(RANKS == 0, 0, 1.7e18 + 1e4 * RANKS),
    "pairs of seconds, a day apart": 1.7e9 + 86400 * (RANKS // 2) + RANKS % 2,
    "many orders of magnitude": 10 ** (RANKS / 2 - 40),
    "the same from zero": np.where(RANKS == 0, 0, 10 ** (RANKS / 2 - 40)),
}


def outcome(times):
    return np.c_[times, EVENTS]


@pytest.mark.parametrize("unit", [1, 1 / 86400, 1e-12, 3e9])
@pytest.mark.parametrize("name", ROUNDED | DISTINCT)
def test_fit_and_score_are_those_of_the_true_times(name, unit):
    times, true = unit * (ROUNDED | DISTINCT)[name], STEPS if name in ROUNDED else RANKS
    model = bl.BestLinearSurvival().fit(X, outcome(times))
    assert_allclose(model.coef_, sm.PHReg(true + 1, X, EVENTS, ties="efron").fit().params, atol=1e-6)
    assert model.score(X, outcome(times)) == model.score(X, outcome(true))


def test_folds_and_strata_tie_the_same_times():
    rounded, clean = (
        bl.BestLinearSurvivalCV().fit(X, outcome(times), strata=START % 2)
        for times in (ROUNDED["tenths"], STEPS)
    )
    assert_allclose(rounded.cv_results_["mean_loss"], clean.cv_results_["mean_loss"])


@pytest.mark.parametrize("times", [ROUNDED["tenths"], STEPS * 0.1], ids=["either way", "upwards"])
def test_the_curves_step_at_the_true_times(times):
    given = outcome(times)
    rounded, clean = bl.BestLinearSurvival().fit(X, given), bl.BestLinearSurvival().fit(X, outcome(STEPS))
    when = np.arange(40) / 2
    assert_allclose(rounded.predict_survival(X, when / 10), clean.predict_survival(X, when))
    assert_allclose(rounded.unique_times_, np.unique(STEPS) / 10)
    assert_array_equal(given[:, 0], times)


def test_the_curves_tell_close_times_apart():
    close, plain = (bl.BestLinearSurvival().fit(X, outcome(t)) for t in (1.7e18 + 1e4 * RANKS, RANKS))
    assert_allclose(close.predict_survival(X, 1.7e18 + 1e4 * RANKS), plain.predict_survival(X, RANKS))
