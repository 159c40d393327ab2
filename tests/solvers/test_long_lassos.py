"""Long lasso paths and large sparse fits, against their optimality conditions and scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from threadpoolctl import threadpool_limits

import bestlin as bl


def linked(n, p, seed=0):
    """Correlated columns, one in ten of them an exact copy of its neighbour."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = X[:, j - 1] if j % 10 == 0 else 0.8 * X[:, j - 1] + 0.6 * X[:, j]
    signal = X[:, rng.choice(p, 12, replace=False)] @ rng.normal(size=12)
    return X + 3, signal + 2 * rng.normal(size=n)


def words(n, p, seed=0):
    rng = np.random.default_rng(seed)
    odds = 1 / (np.arange(p) + 10)
    cells = np.repeat(np.arange(n), 25), rng.choice(p, 25 * n, p=odds / odds.sum())
    X = sparse.csr_array((np.ones(25 * n), np.array(cells, dtype=np.int32)), shape=(n, p))
    signal = X @ (rng.normal(size=p) * (rng.random(p) < 0.2))
    return X, signal - np.median(signal) + rng.logistic(size=n)


def alphas_of(X, y, least, points):
    return np.abs((y - y.mean()) @ X).max() / len(y) * np.geomspace(0.99, least, points)


def assert_optimal(X, residuals, coef, alpha, within):
    pulls = residuals @ X / len(residuals) / alpha
    assert abs(residuals.mean()) < within * alpha
    assert np.abs(pulls).max() < 1 + within
    np.testing.assert_allclose(pulls[coef != 0], np.sign(coef[coef != 0]), atol=within)


@pytest.mark.parametrize("screen", ["on", "off"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("points", [9, 80])
def test_a_deep_path_meets_its_conditions_at_every_penalty(points, order, screen, monkeypatch):
    monkeypatch.setenv("BESTLIN_SCREEN", screen)
    X, y = linked(220, 1500)
    alphas = alphas_of(X, y, 0.005, points)
    path = bl.fit_path(np.asarray(X, order=order), y, [bl.L1Penalty(alpha) for alpha in alphas])
    assert {report.status for report in path.reports} == {"optimal"}
    assert np.count_nonzero(path.coefs[-1]) > 180
    for alpha, coef, intercept in zip(alphas, path.coefs, path.intercepts, strict=True):
        assert_optimal(X, y - X @ coef - intercept, coef, alpha, 1e-7)


def test_balls_give_the_penalties_fits_and_go_on_past_interpolation():
    X, y = linked(60, 700)
    alphas = alphas_of(X, y, 0.01, 20)
    priced = bl.fit_path(X, y, [bl.L1Penalty(alpha) for alpha in alphas])
    radii = np.abs(priced.coefs).sum(axis=1)
    bounded = bl.fit_path(X, y, [bl.L1Ball(radius) for radius in [0, *radii, 10 * radii[-1]]])
    assert {report.status for report in bounded.reports} == {"optimal"}
    np.testing.assert_allclose(bounded.losses[1:-1], priced.losses - len(y) * alphas * radii, rtol=1e-7)
    np.testing.assert_allclose([report.alpha for report in bounded.reports[1:-1]], alphas, rtol=1e-6)
    assert bounded.losses[-1] < 1e-12 * bounded.losses[0]


def test_a_path_does_not_depend_on_the_threads():
    X, y = linked(400, 2500)
    penalties = [bl.L1Penalty(alpha) for alpha in alphas_of(X, y, 0.01, 30)]
    one, three = (bl.fit_path(X, y, penalties, n_threads=threads).coefs for threads in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("make", [linked, words])
def test_folds_score_as_scikit_learns_fits_do(make):
    """No verifier stands behind the folds."""
    X, y = make(150, 900) if make is linked else make(900, 6000)
    alphas = alphas_of(X, y, 0.05 if make is linked else 0.01, 10 if make is linked else 2)
    folds = KFold(3)
    ours = bl.BestLinearModelCV([bl.L1Penalty(alpha) for alpha in alphas], cv=folds).fit(X, y)
    peer = Lasso(alphas[-1], tol=1e-10, max_iter=100_000)
    scores = cross_val_score(peer, X, y, cv=folds, scoring="neg_mean_squared_error")
    assert ours.cv_results_["mean_mse"][-1] == pytest.approx(
        -scores.mean(), rel=1e-5 if make is linked else 1e-2
    )


def test_a_logistic_path_with_twins_meets_its_conditions():
    X, y = linked(200, 800)
    y = (y > np.median(y)).astype(float)
    alphas = alphas_of(X, y, 0.02, 60)
    path = bl.fit_path(X, y, [bl.L1Penalty(alpha) for alpha in alphas], loss="logistic")
    assert {report.status for report in path.reports} == {"optimal"}
    for alpha, coef, intercept in zip(alphas, path.coefs, path.intercepts, strict=True):
        assert_optimal(X, y - expit(X @ coef + intercept), coef, alpha, 2e-3)


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_a_logistic_lasso_on_text_meets_its_conditions(form):
    X, y = words(3000, 8000)
    model = bl.BestLinearClassifier(bl.L1Penalty(2e-4)).fit(X.asformat(form), y > 0)
    assert model.report_.status == "optimal"
    assert np.count_nonzero(model.coef_) > 700
    assert_optimal(X, (y > 0) - model.predict_proba(X)[:, 1], model.coef_.ravel(), 2e-4, 1e-4)


def test_a_sparse_lasso_may_have_more_nonzeros_than_a_gram_matrix_could():
    rng = np.random.default_rng(0)
    X = sparse.random_array((90_000, 30_000), density=2e-4, format="csr", rng=rng)
    y = X @ rng.normal(size=30_000) + 0.1 * rng.normal(size=90_000)
    model = bl.BestLinearModel(bl.L1Penalty(3e-6)).fit(X, y)
    assert model.report_.status == "optimal"
    assert np.count_nonzero(model.coef_) > 21_000
    assert_optimal(X, y - model.predict(X), model.coef_, 3e-6, 1e-4)


def test_a_ridge_for_many_classes_on_text_is_scikit_learns():
    X, y = words(1500, 1200)
    X = X[:, np.flatnonzero(X.sum(axis=0))]
    X = X @ sparse.diags_array((X.power(2).mean(axis=0) - X.mean(axis=0) ** 2) ** -0.5)
    y = np.digitize(y, np.quantile(y, [0.25, 0.5, 0.75]))
    ours = bl.BestLinearClassifier(ridge=0.1).fit(X, y)
    with threadpool_limits(1):
        peer = LogisticRegression(C=1 / (0.1 * 0.25 * 0.75 * len(y)), tol=1e-10, max_iter=5000).fit(X, y)
    assert ours.report_.status == "optimal"
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-3)
