"""Polytope, and L1Ball with weights or a sign, against cvxpy."""

import numpy as np
import pytest
from references import SETTINGS, Task, conditions, regression
from scipy import sparse
from sklearn.isotonic import isotonic_regression
from sklearn.model_selection import KFold, cross_val_score

import bestlin as bl


def rising(p):
    return -np.diff(np.eye(p), axis=0)


def some_free(rng, p):
    return rng.uniform(0.2, 5, p) * (np.arange(p) % 7 != 2)


def around_a_point(rng, p):
    """More rows than columns, with repeats among them."""
    A, point = rng.normal(size=(2 * p, p)), rng.normal(size=p) / 10
    A[:, [1, 6]] = 0
    E = np.r_[A[:3], A[:1] + A[1:2]]
    return bl.Polytope(np.r_[A, A[:5]], np.r_[A @ point + 0.3, A[:5] @ point], E, E @ point, -1, 1)


SETS = {
    "monotone": lambda rng, p: bl.Polytope(rising(p), np.zeros(p - 1)),
    "convex": lambda rng, p: bl.Polytope(-np.diff(np.eye(p), 2, axis=0), np.zeros(p - 2), upper=0.1),
    "shares": lambda rng, p: bl.Polytope(A_eq=np.ones((1, p)), b_eq=[1.0], lower=0, upper=0.3),
    "budgets": lambda rng, p: bl.Polytope(rng.random((4, p)), [1, 0.5, 2, 0.2], lower=0),
    "least budgets": lambda rng, p: bl.Polytope(-np.eye(3)[:, np.arange(p) % 3], [-1, -0.1, -2], lower=0),
    "random": around_a_point,
    "adaptive": lambda rng, p: bl.L1Ball(2.0, weights=10 ** rng.uniform(-2, 2, p)),
    "free columns": lambda rng, p: bl.L1Ball(1.0, weights=some_free(rng, p)),
    "only free columns": lambda rng, p: bl.L1Ball(0.0, weights=some_free(rng, p)),
    "positive": lambda rng, p: bl.L1Ball(1.0, positive=True),
    "positive and free": lambda rng, p: bl.L1Ball(1.0, weights=some_free(rng, p), positive=True),
}


def assert_minimum(task, constraint):
    model = task.fit(constraint)
    task.assert_feasible(constraint, model.coef_)
    assert model.report_.status == "optimal"
    least = task.convex_minimum(constraint)
    assert task.checked_loss(model) == pytest.approx(least, rel=1e-6, abs=1e-8 * task.null_loss)
    return model


@pytest.mark.parametrize("setting", ["plain", "all", "all_no_intercept"])
@pytest.mark.parametrize("shape", [(80, 12), (20, 45)])
@pytest.mark.parametrize("name", SETS)
def test_minimum(name, shape, setting):
    task = Task(*regression(*shape, seed=1), **SETTINGS[setting])
    assert_minimum(task, SETS[name](np.random.default_rng(2), shape[1]))


@pytest.mark.parametrize("name", [name for name in SETS if name not in ("random", "convex")])
def test_minimum_on_a_working_set(name):
    assert_minimum(Task(*regression(70, 330, seed=3)), SETS[name](np.random.default_rng(4), 330))


@pytest.mark.parametrize("name", ["monotone", "shares", "random", "free columns"])
def test_awkward_columns_and_several_targets(name):
    X, y = regression(60, 14, seed=5, targets=2, spread=2)
    X[:, 3], X[:, 9] = X[:, 2], 4.0
    assert_minimum(Task(X, y), SETS[name](np.random.default_rng(6), 14))


@pytest.mark.parametrize("name", SETS)
def test_projection(name):
    cp = pytest.importorskip("cvxpy")
    rng = np.random.default_rng(7)
    constraint, v = SETS[name](rng, 15), rng.normal(size=15)
    theta = cp.Variable((15, 1))
    stated = conditions(cp, constraint, theta, np.arange(15))
    cp.Problem(cp.Minimize(cp.sum_squares(theta[:, 0] - v)), stated).solve(
        "CLARABEL", tol_gap_rel=1e-12, tol_gap_abs=1e-12
    )
    projected = constraint.project(v)
    np.testing.assert_allclose(projected, theta.value[:, 0], atol=1e-6)
    np.testing.assert_allclose(constraint.project(projected), projected, atol=1e-14)


def test_monotone_projection_is_isotonic_regression():
    v = np.random.default_rng(0).normal(size=300) + np.linspace(0, 3, 300)
    steps = sparse.csr_array(rising(300))
    np.testing.assert_allclose(
        bl.Polytope(steps, np.zeros(299)).project(v), isotonic_regression(v), atol=1e-12
    )


@pytest.mark.parametrize("seed", range(6))
def test_rows_that_others_imply_for_a_while_still_hold(seed):
    p = 160
    constraint = bl.Polytope(rising(p), np.zeros(p - 1), lower=0, upper=1)
    rng = np.random.default_rng(seed)
    v, X = rng.normal(size=p), rng.normal(size=(2 * p, p))
    np.testing.assert_allclose(constraint.project(v), isotonic_regression(v).clip(0, 1), atol=1e-12)
    model = bl.BestLinearModel(constraint).fit(X, X @ v + rng.normal(size=2 * p))
    assert model.report_.status == "optimal"
    assert np.diff(model.coef_).min() >= -1e-12


@pytest.mark.parametrize("seed", range(12))
def test_the_tip_of_a_cone(seed):
    """Three rows for each column meet at zero. The nearest point of a cone is orthogonal to the way there."""
    p = 110
    rng = np.random.default_rng(seed)
    A = rng.integers(-1, 2, (3 * p, p)) * (rng.random((3 * p, p)) < 2.5 / p)
    v = rng.normal(size=p)
    nearest = bl.Polytope(A, np.zeros(3 * p)).project(v)
    assert (A @ nearest).max() <= 1e-12
    assert nearest @ (v - nearest) == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("name", ["monotone", "shares", "free columns", "positive"])
def test_cross_validation_scores_true_refits(name):
    X, y = regression(60, 20, seed=8)
    constraint = SETS[name](np.random.default_rng(9), 20)
    results = bl.BestLinearModelCV(constraint, ridge=[0, 0.1], cv=KFold(3)).fit(X, y).cv_results_
    for ridge, found in zip(results["ridge"], results["mean_mse"], strict=True):
        model = bl.BestLinearModel(constraint, ridge=ridge)
        scores = cross_val_score(model, X, y, cv=KFold(3), scoring="neg_mean_squared_error")
        assert found == pytest.approx(-scores.mean(), rel=1e-5)


@pytest.mark.parametrize("radius", [0.0, 0.7])
def test_the_ball_and_the_penalty_agree(radius):
    X, y = regression(50, 300, seed=10)
    options = {"weights": some_free(np.random.default_rng(0), 300) + (np.arange(300) > 30), "positive": True}
    ball = bl.BestLinearModel(bl.L1Ball(radius, **options)).fit(X, y)
    penalty = bl.BestLinearModel(bl.L1Penalty(ball.report_.alpha, **options)).fit(X, y)
    np.testing.assert_allclose(penalty.coef_, ball.coef_, atol=1e-5)


def test_a_grid_of_radii_with_free_columns():
    X, y = regression(80, 30, seed=11)
    weights = some_free(np.random.default_rng(0), 30)
    path = bl.fit_path(X, y, bl.L1Ball(weights=weights))
    used = np.count_nonzero(path.coefs[:, weights > 0], axis=1)
    assert used[0] <= 3
    assert path.losses[-1] == pytest.approx(bl.BestLinearModel().fit(X, y).report_.loss, rel=1e-3)
    assert path.coefs[:, weights == 0].all()


def test_none_is_no_bound():
    X, y = regression(40, 3)
    plain = bl.BestLinearModel().fit(X, y).coef_
    np.testing.assert_allclose(bl.BestLinearModel(bl.Polytope()).fit(X, y).coef_, plain)
    listed = bl.BestLinearModel(bl.Polytope(lower=[None, 5, None])).fit(X, y)
    boxed = bl.BestLinearModel(bl.Box([-np.inf, 5, -np.inf], np.inf)).fit(X, y)
    np.testing.assert_allclose(listed.coef_, boxed.coef_)


@pytest.mark.parametrize(
    ("constraint", "words"),
    [
        (bl.Polytope(A_eq=np.ones((1, 4)), b_eq=[1], lower=0, upper=0.2), "empty"),
        (bl.Polytope([[1, 1, 0, 0], [-1, -1, 0, 0]], [1, -1.000001]), "empty"),
        (bl.Polytope(A_eq=[[1, 1, 0, 0], [2, 2, 0, 0]], b_eq=[1, 3]), "empty"),
        (bl.Polytope(np.zeros((1, 4)), [-1]), "empty"),
        (bl.Polytope(np.ones((1, 4))), "b_ub"),
        (bl.Polytope(np.ones((2, 4)), [1]), "2 rows"),
        (bl.Polytope(np.ones((1, 3)), [1]), "3 columns"),
        (bl.Polytope(np.ones((1, 4)), [np.nan]), "b_ub"),
        (bl.Polytope(A_eq=np.ones((1, 4)), b_eq=[np.inf]), "b_eq"),
        (bl.Polytope(lower=1, upper=0), "lower"),
        (bl.L1Ball(1, weights=[1, 1, 1]), "3 weights"),
        (bl.L1Ball(1, weights=[1, 1, 1, -1]), "weight"),
    ],
)
def test_refusals(constraint, words):
    with pytest.raises(ValueError, match=words):
        bl.BestLinearModel(constraint).fit(*regression(20, 4))


def test_too_large_a_program_is_refused():
    with pytest.raises(ValueError, match="limit of 6000"):
        bl.BestLinearModel(bl.Polytope(np.ones((1, 7000)), [1])).fit(np.eye(3, 7000), [1.0, 2, 3])
