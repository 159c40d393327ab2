"""Double selection: the figures of a kept term, where the model's own choice misses its confounders."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from inferred import figures, model_for, words
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.special import expit

import bestlin as bl

N, EFFECT = 400, 0.3
CLUSTERS = np.arange(N) // 8


def confounded(seed, loss="squared", columns=30):
    """The treatment is column 0. Six columns matter much to it and little to y, and three to y alone."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, columns))
    X[:, 0] += 0.6 * X[:, 1:7].sum(axis=1)
    u = X[:, :10] @ np.repeat([EFFECT, 0.2, 0.7], [1, 6, 3])
    if loss == "squared":
        return X, u + rng.normal(size=N)
    return X, rng.poisson(np.exp(u / 2 + EFFECT / 2 * X[:, 0])) if loss == "poisson" else rng.random(
        N
    ) < expit(u)


def refit_columns(found):
    return [0, *(int(name[1:]) for name in found.controls)]


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
def test_the_interval_covers_where_a_refit_does_not(loss):
    intervals = []
    for seed in range(20):
        X, y = confounded(seed, loss)
        model = model_for(loss, bl.Sparse(1), keep=[0], search="fast").fit(X, y)
        ours = bl.inference(model, X, y)
        true, plain = (bl.inference(model_for(loss), X[:, some], y) for some in (range(10), model.support_))
        intervals.append([figures(one, 1)[3:] for one in (ours, true, plain)])
    lower, upper = np.transpose(intervals)
    covered, widths = ((lower < EFFECT) & (upper > EFFECT)).sum(axis=1), np.median(upper - lower, axis=1)
    assert covered[0] >= 17
    assert covered[2] <= 12
    assert widths[0] < 1.3 * widths[1]


def test_the_figures_are_those_of_hc3_with_the_controls_whatever_the_model_chooses():
    X, y = confounded(0)
    found = bl.inference(bl.BestLinearModel(bl.Sparse(3), keep=[0]), X, y)
    assert set(range(10)) <= set(refit_columns(found))
    fit = sm.OLS(y, sm.add_constant(X[:, refit_columns(found)])).fit(cov_type="HC3", use_t=True)
    assert_allclose(figures(found, 1), [fit.params[1], fit.bse[1], fit.pvalues[1], *fit.conf_int()[1]])
    assert np.flatnonzero(found.table["p_value"] < 0.05).tolist() == [1, 8, 9, 10]
    assert "double selection" in words(found)
    for constraint, rows in ((bl.L1Penalty(0.3), X), (bl.Sparse(0), sparse.csr_array(X))):
        other = bl.inference(bl.BestLinearModel(constraint, keep=[0]), rows, y, errors="robust")
        assert_allclose(figures(other, 1), figures(found, 1))


def test_with_clusters_the_error_is_that_of_leaving_each_out():
    X, y = confounded(1)
    found = bl.inference(bl.BestLinearModel(bl.Sparse(3), keep=[0]), X, y, clusters=CLUSTERS)
    rows = sm.add_constant(X[:, refit_columns(found)])
    coef = np.array([np.linalg.lstsq(rows[g != CLUSTERS], y[g != CLUSTERS])[0][1] for g in range(-1, 50)])
    error = np.sqrt(49 / 50 * np.sum((coef[1:] - coef[0]) ** 2))
    assert_allclose(figures(found, 1)[:3], [coef[0], error, 2 * stats.t.sf(coef[0] / error, 49)])


@pytest.mark.filterwarnings("ignore:The loss has no minimum")  # One firm's counts are all 0.
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_kept_column_of_many_levels_is_absorbed(loss):
    X, y = confounded(2, loss)
    table = pd.DataFrame(X).add_prefix("x").assign(firm=pd.Categorical(CLUSTERS))
    model = model_for(loss, bl.Sparse(3), keep=["x0", "firm"], search="fast")
    kept, absorbed = bl.inference(model, table, y), bl.inference(model, table, y, absorb="firm")
    assert_allclose(figures(kept, 1), figures(absorbed, 0))
    assert np.isnan(kept.table["p_value"][31:]).all()
    assert absorbed.table["term"] == list(table)[:30]
    assert set(range(10)) <= set(refit_columns(absorbed))
    weights = 1 + 1e-9 * X[:, 0]  # Unequal ones bring HC3 under any loss.
    explicit = bl.inference(
        model_for(loss), table[["x0", *absorbed.controls, "firm"]], y, sample_weight=weights
    )
    assert_allclose(figures(absorbed, 0)[:2], figures(explicit, 1)[:2], rtol=1e-6)


def test_positions_in_keep_count_the_absorbed_columns():
    X, y = confounded(3)
    first, last = (
        bl.inference(bl.BestLinearModel(bl.Sparse(2), keep=[keep]), rows, y, absorb=absorb)
        for rows, keep, absorb in ((np.c_[CLUSTERS, X], 1, 0), (np.c_[X, CLUSTERS], 0, 30))
    )
    assert first.table["term"][0] == "x1"
    assert_allclose(figures(first), figures(last))


def test_several_kept_terms_in_any_units_and_with_weights():
    X, y = confounded(4)
    X[:, 20] += X[:, 21]
    weights, model = np.random.default_rng(0).uniform(1, 3, N), bl.BestLinearModel(bl.Sparse(2), keep=[0, 20])
    found = bl.inference(model, X, y, sample_weight=weights)
    assert {"x1", "x6", "x21"} <= set(found.controls)
    scaled = bl.inference(model, 1e3 + X * np.geomspace(1e-3, 1e6, 30), y, sample_weight=1e5 * weights)
    assert_allclose(scaled.table["p_value"][[1, 21]], found.table["p_value"][[1, 21]], rtol=1e-4)


def test_a_control_with_gaps_leaves_their_rows_out():
    X, y = confounded(5)
    X[:40, 1] = np.nan
    found = bl.inference(bl.BestLinearModel(bl.Sparse(3), keep=[0], missing="mean"), X, y)
    expected = bl.inference(bl.BestLinearModel(), X[40:, refit_columns(found)], y[40:], errors="robust")
    assert_allclose(figures(found, 1), figures(expected, 1))
    assert "on 360 complete rows" in words(found)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda X: X[:8], "too few rows"),
        (lambda X: np.c_[X, 2 * X[:, 0]], "cannot determine"),
        (lambda X: np.c_[np.ones(N), X], "cannot determine"),
    ],
)
def test_a_kept_term_without_figures_has_a_reason(change, reason):
    X, y = confounded(6)
    X = change(X)
    found = bl.inference(bl.BestLinearModel(bl.Sparse(1), keep=[0]), X, y[: len(X)])
    assert np.isnan(figures(found, 1)[1:]).all()
    assert reason in words(found)
