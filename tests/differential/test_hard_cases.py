"""Hardships that the drawn problems meet too seldom, or only in small sizes."""

import numpy as np
import pytest
import statsmodels.api as sm
from drawn import MORE_LOSSES, Problem, draw, outcomes
from peer import Objective
from sets import Set
from test_differential import judge

import bestlin as bl

pytestmark = pytest.mark.filterwarnings("ignore")
PLAIN = {"fit_intercept": True, "standardize": False, "ridge": 0.0, "keep": []}


def plain_problem(loss, n=80, p=4, targets=1):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(n, p))
    y = outcomes(loss, X[:, :3] @ rng.normal(size=(3, targets)) * 0.6, rng)
    return Problem(loss, X, y, np.ones(n), np.zeros((n, targets)), np.ones(n), tame=X, options=dict(PLAIN))


def roomy(constraint):
    """It does not bind, so the peer can do without it."""
    return Set(type(constraint).__name__, constraint)


def test_a_sample_of_many_matched_pairs_keeps_each_pair_together():
    rng = np.random.default_rng(3)
    first, second = rng.normal(size=(2, 20_000, 40))
    first_fails = (first - second)[:, 1] > rng.logistic(size=20_000)
    y = np.column_stack([np.ones(40_000), np.r_[first_fails, ~first_fails]])
    model = bl.BestLinearSurvival().fit(np.vstack([first, second]), y, strata=np.tile(np.arange(20_000), 2))
    assert model.report_.status == "optimal"
    np.testing.assert_allclose(
        model.coef_, sm.Logit(first_fails, first - second).fit(disp=0).params, atol=1e-4
    )


@pytest.mark.parametrize("constraint", [bl.Box(-50, 50), bl.L2Ball(50), bl.NuclearBall(50, (2, 2))], ids=repr)
@pytest.mark.parametrize("loss", ["logistic", "poisson", "gamma", "cox"])
def test_a_steep_row_without_curvature_does_not_end_the_fit(loss, constraint):
    problem = plain_problem(loss)
    problem.y[1] = max(problem.y[1, 0], 1)
    problem.offset[1] = 45 if loss == "gamma" else -45
    problem.set = roomy(constraint)
    assert judge(problem) == "optimal"


@pytest.mark.parametrize("constraint", [bl.Box(-300, 300), bl.L2Ball(300)], ids=repr)
@pytest.mark.parametrize(("classes", "n", "sentinel"), [(4, 200, 9_999_999), (25, 500, 0)])
def test_many_classes_or_a_sentinel_reach_the_minimum(classes, n, sentinel, constraint):
    problem = plain_problem("multinomial", n, targets=classes)
    problem.X[:2, 1] = sentinel
    problem.set = roomy(constraint)
    assert judge(problem) == "optimal"


@pytest.mark.parametrize("loss", ["logistic", "multinomial", "poisson"])
@pytest.mark.parametrize("level", [-45, 45])
def test_an_offset_that_is_far_for_every_row_moves_only_the_intercept(loss, level):
    problem = plain_problem(loss, targets=3 if loss == "multinomial" else 1)
    problem.set = roomy(None)
    without = problem.fit()
    problem.offset[:, 0] = level
    model = problem.fit()
    assert model.report_.status == "optimal"
    np.testing.assert_allclose(model.coef_, without.coef_, atol=1e-4)


@pytest.mark.parametrize(("scale", "ridge"), [(0, 0.5), (1e4, 0.0)])
def test_gamma_on_a_simplex_with_a_constant_or_a_huge_column(scale, ridge):
    problem = plain_problem("gamma")
    problem.X[:, 3] = 1 + scale * problem.X[:, 3]
    problem.options["ridge"] = ridge
    conditions, pull_in = (lambda T: [T >= 0, sum(T) == 1]), (lambda T: T.clip(0) / T.clip(0).sum())
    problem.set = Set("Simplex", bl.Simplex(), conditions, pull_in)
    assert judge(problem) == "optimal"


@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize("constraint", [bl.Sparse(2), bl.L1Ball(2.5), bl.Box(-1.5, 1.5)], ids=repr)
def test_kept_raw_powers_of_a_year_fit_as_centred_ones_do(constraint, loss):
    rng = np.random.default_rng(2)
    years, others = rng.integers(1995, 2025, (150, 1)).astype(float), rng.normal(size=(150, 6))
    centred = (years - 2010) / 10
    others[:, :1] += 300 * centred
    y = 5 * centred[:, 0] ** 3 + others[:, 0] - others[:, 4] + 0.1 * rng.normal(size=150)
    raw, tame = (
        bl.BestLinearModel(constraint, loss=loss, keep=range(4)).fit(np.c_[t ** np.arange(1, 5), others], y)
        for t in (years, centred)
    )
    assert raw.report_.status != "stopped"
    assert raw.report_.loss == pytest.approx(tame.report_.loss, rel=1e-3)


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie", "negative_binomial"])
@pytest.mark.parametrize("sentinel", [-9999, 9999])
def test_a_sentinel_that_the_sample_of_tall_data_misses(loss, sentinel):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(110_000, 20))
    y = outcomes(loss, X[:, :1] / 2, rng)[:, 0]
    X[[7, 11], 0] = sentinel
    model = bl.BestLinearModel(loss=loss).fit(X, y)
    assert model.report_.status == "optimal"
    means = np.exp(np.clip(X @ model.coef_ + model.intercept_, -300, 300))
    curvature = means ** {"gamma": 0, "tweedie": 0.5}.get(loss, 1)
    curvature /= 1 + vars(model).get("dispersion_", 0) * means
    scores = X.T @ ((y / means - 1) * curvature)
    assert (scores**2 / (curvature @ X**2)).max() < 1e-6 * model.report_.loss


def test_sharp_corners_on_powers_of_a_year_are_optimal_only_at_the_minimum():
    problem = draw(300936, MORE_LOSSES)
    raw = problem.fit().report_
    problem.X = problem.tame
    tame = problem.fit().report_
    assert tame.status == "optimal"
    assert raw.status == "stopped" or raw.loss <= 1.01 * tame.loss


def test_a_sentinel_in_twin_float32_columns_excuses_no_slope():
    problem = draw(500743)
    report = problem.fit().report_
    # cvxpy needs a smaller sentinel, which barely moves the minimum.
    problem.X[np.abs(problem.X) > 1e6] /= 1e3
    least, _ = Objective(problem).minimum(np.ones((problem.X.shape[1], problem.y.shape[1]), bool))
    assert report.status == "optimal"
    assert report.loss == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("max_iter", [1, 2, 3, 5])
def test_a_fit_that_is_cut_off_while_it_leans_on_dependent_powers_is_not_optimal(max_iter):
    rng = np.random.default_rng(1)
    years = rng.integers(1990, 2021, 200).astype(float)[:, None]
    trend, Z = (years - years.mean()) / years.std(), rng.normal(size=(200, 5))
    Z[:, :1] += 1000 * trend
    y = trend[:, 0] ** 3 + Z[:, 0] - Z[:, 1] + 0.1 * rng.normal(size=200)
    least = sm.OLS(y, np.column_stack([trend ** np.arange(6), Z[:, :2]])).fit().ssr / 2
    X = np.column_stack([years ** np.arange(1, 6), Z])
    report = bl.BestLinearModel(bl.L1Ball(3), keep=range(5), max_iter=max_iter).fit(X, y).report_
    assert report.status == "stopped" or report.loss < 1.02 * least
