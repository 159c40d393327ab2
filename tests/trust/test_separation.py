"""Choosing columns, and standard errors, where the loss has its minimum at infinity."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import bestlin as bl

N = 300
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 40))
U = X[:, 0] - X[:, 1]
CLASSES = U + RNG.logistic(size=N) > 0
COUNTS = RNG.poisson(np.exp(U / 2))
TIMES = RNG.exponential(np.exp(-U / 2))
FIRST = np.arange(N) < 12

no_minimum = pytest.mark.filterwarnings("ignore:The loss has no minimum")


@no_minimum
@pytest.mark.parametrize("rule", ["evidence", "bic", "ebic"])
@pytest.mark.parametrize(
    ("kind", "y", "support"),
    [
        (bl.BestLinearClassifierCV, X[:, 3] > 0.5, [3]),
        (bl.BestLinearClassifierCV, U > 0, [0, 1]),
        (bl.BestLinearClassifierCV, np.digitize(X[:, 3], [-0.5, 0.5]), [3]),
        (bl.BestLinearSurvivalCV, np.c_[np.exp(X[:, 3]), np.arange(N) % 4 > 0], [3]),
    ],
    ids=["one column", "two columns", "three classes", "times"],
)
def test_columns_that_separate_are_chosen(kind, y, support, rule):
    assert kind(rule=rule, max_k=5).fit(X[:80], y[:80]).support_.tolist() == support


def test_columns_that_separate_by_chance_are_not():
    rng = np.random.default_rng(1)
    fits = [
        bl.BestLinearClassifierCV(rule="evidence").fit(rng.normal(size=(24, 300)), np.arange(24) < ones)
        for ones in (2, 3, 5, 12) * 3
    ]
    assert sum(len(fit.support_) for fit in fits) <= 1


def errors_of(model, columns, y, **options):
    return bl.inference(model, columns, y, **options).table["std_error"]


@pytest.mark.parametrize("errors", ["classical", "robust"])
@pytest.mark.parametrize("loss", ["logistic", "poisson"])
@pytest.mark.parametrize("by", ["a dummy", "a threshold", "the first level"])
def test_the_other_terms_have_the_errors_of_the_other_rows(by, loss, errors):
    """Only the terms in `lost` move as the first rows are fitted."""
    is_class = loss == "logistic"
    model = bl.BestLinearClassifier() if is_class else bl.BestLinearModel(loss="poisson")
    y = np.where(FIRST, 0, CLASSES if is_class else COUNTS)
    if by == "a threshold" and is_class:
        y[FIRST] = X[FIRST, 5] > 0.3
    extra, lost = {
        "a dummy": (FIRST, [4]),
        "a threshold": (np.c_[FIRST, FIRST * X[:, 5]], [4, 5]),
        "the first level": (~FIRST, [0, 4]),
    }[by]
    found = bl.inference(model, np.c_[X[:, :3], extra], y, errors=errors)
    peer = (sm.Logit if is_class else sm.Poisson)(y[~FIRST], sm.add_constant(X[~FIRST, :3])).fit(
        disp=0, cov_type="HC0" if errors == "robust" else "nonrobust"
    )
    known = np.setdiff1d(range(4), lost)
    assert np.flatnonzero(np.isnan(found.table["p_value"])).tolist() == lost
    assert_allclose(found.table["std_error"][known], peer.bse[known], rtol=1e-5)
    assert_allclose(found.table["coef"][known], peer.params[known], atol=1e-5)
    assert "separate the outcomes of some rows" in " ".join(str(found).split())


@pytest.mark.parametrize("errors", ["auto", "classical"])
def test_weighted_rates_do_not_count_the_rows_that_are_separated(errors):
    model, weights, is_zero = bl.BestLinearModel(loss="poisson"), 1.0 + np.arange(N) % 5, np.arange(N) < 120
    found = errors_of(
        model, np.c_[X[:, :2], is_zero], COUNTS * ~is_zero, sample_weight=weights, errors=errors
    )
    rest = errors_of(model, X[120:, :2], COUNTS[120:], sample_weight=weights[120:], errors=errors)
    assert_allclose(found, [*rest, np.nan], rtol=1e-5)


@pytest.mark.parametrize("dies_first", [False, True])
def test_cox_beside_a_group_that_never_dies_or_dies_first(dies_first):
    times, events = np.where(FIRST & dies_first, TIMES, TIMES + 1e3), ~FIRST | dies_first
    found = errors_of(bl.BestLinearSurvival(), np.c_[X[:, :2], FIRST], np.c_[times, events])
    rows = ~FIRST | dies_first
    peer = sm.PHReg(times[rows], X[rows, :2], strata=FIRST[rows]).fit()
    assert_allclose(found, [*peer.bse, np.nan], rtol=1e-5)


def test_a_rare_outcome_is_not_taken_for_a_separated_one():
    is_faint = np.arange(N) >= 250
    offset = np.where(is_faint, 0.0, 16.0)
    y = np.where(FIRST, 0, np.where(is_faint, np.arange(N) == 299, np.round(np.exp(offset + U / 10))))
    columns = np.c_[U, is_faint, FIRST]
    found = errors_of(bl.BestLinearModel(loss="poisson"), columns, y, offset=offset, errors="classical")
    assert found[2] == pytest.approx(1, rel=1e-3)
    assert np.isnan(found[3])
