"""Kept indicators are regressed out without a factorisation. The reference is least squares on them all."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold

from bestlin import BestLinearModel, BestLinearModelCV, L1Penalty, Sparse


def panel(sizes, drops_first, n=900):
    """Seven free columns, then two kept ones of which one is constant within levels, then the indicators."""
    rng = np.random.default_rng(5)
    codes = [rng.permutation(n) % size for size in sizes]
    levels = np.hstack(
        [np.eye(size)[code][:, int(drops_first) :] for size, code in zip(sizes, codes, strict=True)]
    )
    X = rng.normal(size=(n, 9)) + rng.normal(size=(sizes[0], 9))[codes[0]]
    X[:, 8] = rng.normal(size=sizes[0])[codes[0]]
    y = X[:, 1] - X[:, 4] + X[:, 7] + 30 * levels @ rng.normal(size=levels.shape[1]) + rng.normal(size=n)
    return np.hstack([X, levels]), y, rng.uniform(0.5, 2, n)


def partialled_out(X, y, weights, intercept=True):
    kept = np.sqrt(weights)[:, None] * np.c_[X[:, 7:], np.full(len(y), intercept)]
    both = np.sqrt(weights)[:, None] * np.c_[X[:, :7], y]
    left = both - kept @ np.linalg.lstsq(kept, both, rcond=1e-10)[0]
    return left[:, :7], left[:, 7]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("drops_first", [True, False])
@pytest.mark.parametrize("sizes", [[150], [70, 180], [100, 5]], ids=str)
def test_the_best_subset_is_that_of_the_partialled_out_columns(sizes, drops_first, intercept, form):
    X, y, weights = panel(sizes, drops_first)
    Z, left = partialled_out(X, y, weights, intercept)
    rss, best = min(
        (np.linalg.lstsq(Z[:, pair], left)[1][0], pair) for pair in itertools.combinations(range(7), 2)
    )
    model = BestLinearModel(Sparse(2), keep=range(7, X.shape[1]), fit_intercept=intercept, search="exact")
    model.fit(form(X), y, sample_weight=weights)
    assert model.report_.status == "optimal"
    assert tuple(np.flatnonzero(model.coef_[:7])) == best
    assert weights @ (y - model.predict(X)) ** 2 == pytest.approx(rss, rel=1e-9)


@pytest.mark.parametrize("sizes", [[150], [70, 180]], ids=str)
def test_a_lasso_is_that_of_the_partialled_out_columns(sizes):
    X, y, _ = panel(sizes, drops_first=True)
    model = BestLinearModel(L1Penalty(0.03), keep=range(7, X.shape[1])).fit(sparse.csr_array(X), y)
    peer = Lasso(0.03, fit_intercept=False, tol=1e-12).fit(*partialled_out(X, y, np.ones(len(y))))
    assert model.report_.status == "optimal"
    np.testing.assert_allclose(model.coef_[:7], peer.coef_, atol=1e-6)


def test_each_fold_regresses_the_levels_out_of_its_own_rows():
    X, y, _ = panel([70, 90], drops_first=True)
    folds = list(KFold(4, shuffle=True, random_state=0).split(X))
    model = BestLinearModelCV([Sparse(2)], keep=range(7, X.shape[1]), cv=folds).fit(X, y)
    A = np.c_[X[:, [1, 4]], X[:, 7:], np.ones(len(y))]
    errors = [
        y[test] - A[test] @ np.linalg.lstsq(A[train], y[train], rcond=1e-10)[0] for train, test in folds
    ]
    assert model.cv_results_["mean_mse"][0] == pytest.approx(np.mean(np.square(errors)), rel=1e-8)


def test_rare_flags_that_overlap_cost_few_passes():
    rng = np.random.default_rng(0)
    X = np.c_[rng.random((3000, 400)) < 0.003, rng.normal(size=(3000, 3))]
    y = X[:, -1] + rng.normal(size=3000)
    model = BestLinearModel(Sparse(3), keep=range(400)).fit(X, y)
    assert model.report_.passes < 25
    assert model.report_.rss == pytest.approx(np.linalg.lstsq(np.c_[X, np.ones(3000)], y, rcond=None)[1][0])
