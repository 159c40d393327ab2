"""Convex fits are feasible, and as good as cvxpy's."""

import numpy as np
import pytest
from references import SETTINGS, Task, regression

import bestlin as bl

SHAPES = {"tall": (80, 14), "wide": (30, 302), "very_wide": (20, 1102)}
FAMILIES = ["l1", "l2", "group", "box", "bounds", "nonnegative", "simplex"]


def convex_set(family, p, size=1.0):
    rng = np.random.default_rng(1)
    return {
        "l1": bl.L1Ball(2 * size),
        "l2": bl.L2Ball(size / p**0.35),
        "group": bl.GroupBall(size, rng.permutation(p) // 3),
        "box": bl.Box(-size / p, 2 * size / p),
        "bounds": bl.Box(rng.uniform(-2, 0.2, p) * size / p, rng.uniform(0.2, 2, p) * size / p),
        "nonnegative": bl.Box(0, np.inf),
        "simplex": bl.Simplex(size),
    }[family]


def assert_optimal(task, constraint):
    model = task.fit(constraint)
    task.assert_feasible(constraint, model.coef_)
    excess = (task.checked_loss(model) - task.convex_minimum(constraint)) / task.null_loss
    assert abs(excess) <= 1e-6
    assert model.report_.status == "optimal"
    assert model.report_.gap is None or model.report_.gap <= 1e-8 * task.response.shape[1]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_setting(family, setting):
    """tests/differential has the narrow problems."""
    n, p = SHAPES["wide"]
    assert_optimal(Task(*regression(n, p), **SETTINGS[setting]), convex_set(family, p))


@pytest.mark.parametrize("setting", ["plain", "all", "all_no_intercept"])
@pytest.mark.parametrize("family", FAMILIES)
def test_too_wide_for_a_gram_matrix(family, setting):
    n, p = SHAPES["very_wide"]
    assert_optimal(Task(*regression(n, p), **SETTINGS[setting]), convex_set(family, p))


@pytest.mark.parametrize("size", [1e-3, 100])
@pytest.mark.parametrize("family", ["l1", "l2", "group", "box", "simplex"])
@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_tiny_sets_and_sets_that_hardly_bind(shape, family, size):
    n, p = SHAPES[shape]
    assert_optimal(Task(*regression(n, p, seed=1)), convex_set(family, p, size))


@pytest.mark.parametrize("setting", ["plain", "all"])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n", "p"), [(60, 12), (20, 150)])
def test_several_targets(n, p, family, setting):
    assert_optimal(Task(*regression(n, p, targets=3), **SETTINGS[setting]), convex_set(family, p))


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "shape"), [(80, (3, 4)), (30, (7, 8))])
def test_nuclear_ball_of_one_target(n, shape, setting):
    p = shape[0] * shape[1] + len(SETTINGS[setting].get("keep", ()))
    assert_optimal(Task(*regression(n, p), **SETTINGS[setting]), bl.NuclearBall(1.0, shape))


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "p"), [(60, 9), (12, 20)])
def test_nuclear_ball_of_several_targets(n, p, setting):
    assert_optimal(Task(*regression(n, p, targets=3), **SETTINGS[setting]), bl.NuclearBall(1.5))


@pytest.mark.parametrize("setting", ["plain", "all"])
def test_nuclear_ball_too_wide_for_a_gram_matrix(setting):
    """Too large for cvxpy, so the Frank-Wolfe gap bounds the distance from the minimum."""
    task = Task(*regression(100, 1089 + 2 * (setting == "all")), **SETTINGS[setting])
    ball = bl.NuclearBall(1.0, (33, 33))
    model = task.fit(ball)
    task.assert_feasible(ball, model.coef_)
    theta, scale = task.constrained(model.coef_), (task.norms / task.units)[:, None]
    descent = scale * (task.design.T @ (task.response - task.design @ (scale * theta)))
    descent -= task.ridge * scale**2 * theta
    gap = ball.radius * np.linalg.norm(descent.reshape(33, 33), 2) - np.sum(descent * theta)
    assert gap <= 1e-6 * task.null_loss
    task.checked_loss(model)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("size", [0.3, 10])
@pytest.mark.parametrize("family", ["l1", "l2", "group", "box", "simplex"])
@pytest.mark.parametrize("name", ["cookie", "eyedata", "hitters"])
def test_real_data(real_data, name, family, size, standardize):
    X, y = (real_data(name)[part] for part in "Xy")
    natural = y.std() / (1 if standardize else np.median(X.std(axis=0)))
    assert_optimal(Task(X, y, standardize=standardize), convex_set(family, X.shape[1], size * natural))


@pytest.mark.parametrize("name", ["cookie", "eyedata", "hitters"])
def test_nonnegative_least_squares_on_real_data(real_data, name):
    assert_optimal(Task(real_data(name)["X"], real_data(name)["y"]), bl.Box(0, np.inf))


def test_nuclear_ball_on_columns_of_very_different_scales(real_data):
    data = real_data("hitters")
    assert_optimal(Task(data["X"][:, :18], data["y"]), bl.NuclearBall(30.0, (3, 6)))


@pytest.mark.parametrize("setting", [name for name in SETTINGS if "keep" not in SETTINGS[name]])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_users_convex_projection_reaches_the_minimum(shape, setting):
    n, p = SHAPES[shape]
    task, box = Task(*regression(n, p), **SETTINGS[setting]), convex_set("box", p)
    model = task.fit(bl.Projection(lambda v: v.clip(box.lower, box.upper), convex=True))
    assert abs(task.checked_loss(model) - task.convex_minimum(box)) <= 1e-6 * task.null_loss


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("shape", SHAPES)
def test_subspace_equals_its_closed_form(shape, setting):
    n, p = SHAPES[shape]
    task = Task(*regression(n, p, targets=2), **SETTINGS[setting])
    basis = np.random.default_rng(2).standard_normal((p, 5))
    model = task.fit(bl.Subspace(np.c_[basis, basis[:, 0] - basis[:, 1]]))
    assert task.checked_loss(model) == pytest.approx(task.loss_in_span(basis[task.free]), rel=1e-8)
    theta, span = task.constrained(model.coef_), np.linalg.qr(basis[task.free])[0]
    np.testing.assert_allclose(span @ (span.T @ theta), theta, atol=1e-9 * np.abs(theta).max())


def test_a_subspace_of_nearly_dependent_powers_reaches_the_minimum():
    x = np.linspace(1, 3, 200)
    y = np.sin(6 * x)
    model = bl.BestLinearModel(bl.Subspace(np.eye(12)), degree=12).fit(x[:, None], y)
    assert model.report_.status == "optimal"
    assert model.report_.rss == pytest.approx(
        np.sum((np.polynomial.Chebyshev.fit(x, y, 12)(x) - y) ** 2), rel=1e-3
    )


def test_bounds_bind_nothing_when_every_column_is_kept():
    X, y = regression(40, 4)
    model = bl.BestLinearModel(bl.Box(np.zeros(4), np.ones(4)), keep=range(4)).fit(X, y)
    np.testing.assert_allclose(model.coef_, bl.BestLinearModel().fit(X, y).coef_, rtol=1e-8)


@pytest.mark.parametrize("ball", [bl.L1Ball(0), bl.L2Ball(0), bl.Simplex(0), bl.Box(0, 0)], ids=repr)
def test_a_set_of_one_point_leaves_the_intercept(ball):
    X, y = regression(40, 8)
    model = bl.BestLinearModel(ball).fit(X, y)
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(y.mean())


@pytest.mark.parametrize("size", [1e5, 1e9])
@pytest.mark.parametrize("family", ["l1", "l2", "group", "box"])
@pytest.mark.parametrize(
    ("n", "p", "correlation", "options"),
    [(150, 300, 0, {}), (8, 30, 0.9999, {"keep": (1, 6)}), (25, 1100, 0.9, {"ridge": 0.1})],
    ids=["independent", "collinear", "ridge"],
)
def test_a_set_far_too_large_to_bind_gives_the_unconstrained_loss(n, p, correlation, options, family, size):
    task = Task(*regression(n, p, correlation=correlation, spread=0), **options)
    model = task.fit(convex_set(family, p, size))
    assert task.checked_loss(model) <= task.fit(None).report_.loss + 1e-6 * task.null_loss


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_simplex_stays_feasible_on_scales_far_apart():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = np.outer(rng.standard_normal(4), [1e-20, 1e20, 1])
        coef = bl.BestLinearModel(bl.Simplex(1e-6)).fit(X, [1e-3, 0, 0, 0], [1, 3, 0, 0.5]).coef_
        assert coef.min() >= 0
        assert coef.sum() == pytest.approx(1e-6, rel=1e-9)
