"""Tests after selection hold their error rate, in simulations where refitted p-values do not."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_array_equal
from scipy.special import expit

import bestlin as bl

FAMILIES = {
    "squared": sm.families.Gaussian(),
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
}


def autoregressive(rng, n, p, correlation):
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X


def simulate(X, s, runs, loss="squared", k=10):
    """The shares of runs with a false rejection, a refitted one and a missed interval; and the power."""
    rng, tallies = np.random.default_rng(1), []
    for _ in range(runs):
        truth = np.zeros(X.shape[1])
        truth[rng.choice(len(truth), s, replace=False)] = rng.choice([-1, 1], s) * (
            0.35 if loss == "poisson" else 1
        )
        u = X @ truth
        model = (
            bl.BestLinearClassifier(bl.Sparse(k), ridge=0.01)
            if loss == "logistic"
            else bl.BestLinearModel(bl.Sparse(k), loss=loss)
        )
        if loss == "squared":
            y = u + (u.std() / np.sqrt(2) if s else 1) * rng.normal(size=len(X))
        else:
            y = rng.poisson(np.exp(u)) if loss == "poisson" else (rng.random(len(X)) < expit(u)).astype(int)
        table = bl.inference(model.set_params(search="fast"), X, y).table
        support, is_small = np.flatnonzero(table["coef"][1:]), table["p_value"][1:] < 0.05
        refitted = sm.GLM(y, sm.add_constant(X[:, support]), FAMILIES[loss]).fit().pvalues[1:]
        misses = (table["lower"][1:] > truth) | (table["upper"][1:] < truth)
        naive = (refitted[truth[support] == 0] < 0.05 / k).any()
        tallies.append(
            [is_small[truth == 0].any(), naive, misses.any(), is_small[truth != 0].sum() / max(s, 1)]
        )
    return np.mean(tallies, axis=0)


@pytest.mark.parametrize(("correlation", "s", "least_power"), [(0, 0, 0), (0, 5, 0.8), (0.9, 5, 0)])
def test_least_squares(correlation, s, least_power):
    X = autoregressive(np.random.default_rng(0), 200, 500, correlation)
    false, naive, missed, power = simulate(X, s, 40)
    assert max(false, missed) <= 0.05
    assert naive > 0.5
    assert power >= least_power


def test_real_genotypes(real_data):
    X = real_data("n3finemapping")["X"].astype(float)
    false, naive, missed, _ = simulate((X - X.mean(axis=0)) / X.std(axis=0), 3, 40)
    assert max(false, missed) <= 0.05
    assert naive > 0.5


@pytest.mark.parametrize(("correlation", "s", "least_power"), [(0, 0, 0), (0, 3, 0.8), (0.9, 3, 0)])
@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_other_losses(loss, correlation, s, least_power):
    X = autoregressive(np.random.default_rng(0), 400, 100, correlation)
    false, naive, missed, power = simulate(X, s, 20, loss, k=5)
    assert max(false, missed) <= 0.05
    assert naive > 0.1
    assert power >= least_power


@pytest.mark.parametrize("noise", [0, 0.1])
def test_twins_kept_columns_and_a_model_chosen_by_folds(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 30))
    X[:, 29] = 2 * X[:, 0]
    y = X[:, :3].sum(axis=1) + noise * rng.normal(size=120)
    model = bl.BestLinearModelCV([bl.Sparse(4)], ridge=0.01, keep=[2, 3]).fit(X, y)
    table = bl.inference(model, X, y).table
    others = np.delete(np.arange(31), [3, 4])
    assert_array_equal(table["coef"][others], np.r_[model.intercept_, model.coef_][others])
    assert np.flatnonzero(table["p_value"][1:] < 0.05).tolist() == [1, 2]
    assert np.isnan([table["p_value"][0], table["lower"][1], *table["std_error"][others]]).all()
    assert table["lower"][4] <= 0 <= table["upper"][4]


@pytest.mark.parametrize(
    "constraint", [bl.L1Ball(2.0), bl.L1Penalty(0.2), bl.GroupSparse(2, np.arange(30) // 3)], ids=type
)
def test_other_ways_to_select(constraint):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 30))
    found = bl.inference(bl.BestLinearModel(constraint), X, X[:, 4] - X[:, 20] + rng.normal(size=200))
    assert np.flatnonzero(found.table["p_value"][1:] < 0.05).tolist() == [4, 20]
    assert "bestlin.posterior" in str(found)


def test_a_column_that_separates_leaves_the_others_their_tests():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    y = 2 * X[:, 0] + rng.logistic(size=300) > 0
    X[:, 19] = np.isin(np.arange(300), np.flatnonzero(y)[:2])
    with pytest.warns(Warning, match="no minimum"):
        found = bl.inference(bl.BestLinearClassifier(bl.Sparse(3), keep=[19]), X, y)
    assert np.flatnonzero(found.table["p_value"][1:] < 0.05).tolist() == [0]
    assert "separate the outcomes" in " ".join(str(found).split())
