"""Every loss with every constraint and penalty, against optimality conditions and brute force."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso

import bestlin as bl
from outcomes import LOSSES, SETTINGS, Task, estimator, name_of, simulate, task_for, uneven_weights

P = 8
GROUPS = np.arange(P) // 2
CONVEX = {
    "L1Ball": bl.L1Ball(0.8),
    "L2Ball": bl.L2Ball(0.4),
    "GroupBall": bl.GroupBall(0.6, GROUPS),
    "Box": bl.Box(-0.1, 0.3),
    "cone": bl.Box(0, np.inf),
    "Simplex": bl.Simplex(0.5),
    "Projection": bl.Projection(lambda v: np.clip(v, 0.05, 0.3), convex=True),
    "Subspace": bl.Subspace(np.random.default_rng(0).standard_normal((P, 3))),
    "NuclearBall": bl.NuclearBall(0.5),
}


def on_free_columns(task, constraint):
    """The set as it applies to this task's coefficients."""
    if isinstance(constraint, bl.L1Ball) and task.loss == "multinomial":
        return bl.GroupBall(constraint.radius, task.free)
    if isinstance(constraint, bl.GroupBall):
        return bl.GroupBall(constraint.radius, constraint.groups[task.free])
    return bl.Subspace(constraint.basis[task.free]) if isinstance(constraint, bl.Subspace) else constraint


def point_and_slope(task, coef, intercept):
    """In the constraint's units, for a unit of weight. The unconstrained slopes must be zero."""
    _, slope, level = task.at(coef, intercept)
    slope = slope / task.w.sum()
    assert_allclose(level / task.w.sum(), 0, atol=1e-5)
    assert_allclose(np.delete(slope, task.free, axis=1), 0, atol=3e-5)
    return (np.atleast_2d(coef) * task.units)[:, task.free], (slope / task.units)[:, task.free]


def assert_penalised_minimum(task, coef, intercept, alpha, groups, weights=1.0, positive=False):
    point, slope = point_and_slope(task, coef, intercept)
    moved = np.maximum(point - slope, 0) if positive else point - slope
    labels = np.unique(groups[task.free], return_inverse=True)[1]
    norms = np.sqrt(np.bincount(labels, (moved**2).sum(axis=0)))[labels]
    cuts = alpha * np.broadcast_to(weights, len(groups))[task.free]
    assert_allclose(moved * np.maximum(1 - cuts / np.maximum(norms, 1e-300), 0), point, atol=3e-5)


@pytest.mark.parametrize("name", CONVEX)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_projected_step_does_not_move_a_convex_fit(loss, name):
    """tests/differential varies the options."""
    task = task_for(loss, "all")
    constraint = CONVEX[name]
    if name == "NuclearBall" and loss != "multinomial":
        constraint = bl.NuclearBall(0.5, (2, len(task.free) // 2))
    model = task.fit(constraint)
    assert model.report_.status == "optimal"
    assert model.report_.loss == pytest.approx(task.value_of(model), rel=1e-9)
    point, slope = point_and_slope(task, model.coef_, model.intercept_)
    region = on_free_columns(task, constraint)
    assert_allclose(region.project(point), point, atol=1e-9)
    assert_allclose(region.project(point - slope), point, atol=3e-5)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "p"), [(150, P), (420, 4000)], ids=["whole", "working set"])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_proximal_step_does_not_move_a_penalised_fit(loss, n, p, setting):
    task = task_for(loss, setting, n, p)
    singles, pairs, weights = np.arange(p), np.arange(p) // 2, np.r_[0, 0.5, 2, np.ones(p - 3)]
    alpha = 0.02 if p == P else 0.05 if loss in ("logistic", "multinomial") else 0.12
    if (loss, setting, p) == ("huber", "all_no_intercept", 4000):
        alpha = 0.25  # With y's level to explain too, a smaller one would interpolate the rows.
    cases = [
        (bl.L1Penalty(alpha), singles, {}),
        (bl.L1Penalty(alpha, weights=weights), singles, {"weights": weights}),
        (bl.GroupPenalty(alpha, pairs), pairs, {}),
        *(
            []
            if loss == "multinomial"
            else [(bl.L1Penalty(alpha, positive=True), singles, {"positive": True})]
        ),
    ]
    for penalty, groups, more in cases:
        model = task.fit(penalty)
        assert model.report_.status == "optimal"
        assert_penalised_minimum(task, model.coef_, model.intercept_, alpha, groups, **more)
    model = task.fit(cases[0][0])
    norm = np.linalg.norm(np.atleast_2d(model.coef_) * task.units, axis=0)[task.free].sum()
    assert model.report_.loss == pytest.approx(task.value_of(model) + alpha * task.w.sum() * norm, rel=1e-9)


@pytest.mark.parametrize(("n", "p"), [(100, 10), (300, 7000)])
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("alpha", [0.02, 0.3, 100])
def test_the_squared_lasso_equals_scikit_learn(n, p, positive, alpha):
    X, y, _ = simulate("squared", n, p)
    weights = uneven_weights(n)
    model = bl.BestLinearModel(bl.L1Penalty(alpha, positive=positive)).fit(X, y, weights)
    peer = Lasso(alpha, positive=positive, tol=1e-13, max_iter=100_000, warm_start=True)
    peer.coef_ = model.coef_.copy()  # It goes on until its own duality gap closes, wherever it starts.
    peer.fit(X, y, weights)
    assert model.report_.status == "optimal"
    assert_allclose(model.coef_, peer.coef_, atol=1e-6)
    objective = weights @ (y - peer.predict(X)) ** 2 / 2 + alpha * weights.sum() * np.abs(peer.coef_).sum()
    assert model.report_.loss == pytest.approx(objective, rel=1e-8)


@pytest.mark.parametrize("spread", [0, 3])
@pytest.mark.parametrize("alpha", [0, 1e-9, 0.05])
def test_squared_penalties_with_free_columns_equal_cvxpy(spread, alpha):
    cp = pytest.importorskip("cvxpy")
    X, y, _ = simulate("squared", 60, 12, spread=spread)
    weights, groups, sd = np.r_[0, 0, 3, np.ones(9)], np.arange(12) // 3, X.std(axis=0)
    beta, level = cp.Variable(12), cp.Variable()
    for penalty, norm in [
        (bl.L1Penalty(alpha, weights=weights), weights / sd @ cp.abs(beta)),
        (bl.GroupPenalty(alpha, groups), sum(cp.norm((beta / sd)[groups == g]) for g in range(4))),
    ]:
        least = cp.Problem(
            cp.Minimize(cp.sum_squares(X / sd @ beta + level - y) / 2 + 60 * alpha * norm)
        ).solve("CLARABEL")
        report = bl.BestLinearModel(penalty).fit(X, y).report_
        assert report.status == "optimal"
        assert report.loss == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("radius", [0, 0.5, 1e3])
@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("loss", ["squared", *LOSSES])
def test_a_ball_reports_the_alpha_that_gives_its_fit(loss, is_grouped, radius):
    X, y, _ = simulate(loss, 150, P)
    ball, penalty, groups = (
        (bl.GroupBall, bl.GroupPenalty, [GROUPS]) if is_grouped else (bl.L1Ball, bl.L1Penalty, [])
    )
    model = estimator(loss, ball(radius, *groups), ridge=0.01, keep=[0]).fit(X, y)
    alpha = model.report_.alpha
    assert_allclose(
        estimator(loss, penalty(alpha, *groups), ridge=0.01, keep=[0]).fit(X, y).coef_, model.coef_, atol=2e-4
    )
    if radius == 0:
        assert len(estimator(loss, penalty(0.99 * alpha, *groups), keep=[0]).fit(X, y).support_) > 1


@pytest.mark.parametrize("loss", ["squared", *LOSSES])
def test_a_penalty_grid_starts_where_the_first_column_enters(loss):
    X, y, _ = simulate(loss, 320, 5000)
    path = bl.fit_path(X, y, bl.L1Penalty(), loss=name_of(loss), standardize=True)
    assert [coef.any() for coef in path.coefs[:2]] == [False, True]
    assert np.all(np.diff([penalty.alpha for penalty in path.constraints]) < 0)
    assert {report.status for report in path.reports} == {"optimal"}
    for row in [] if loss == "squared" else [20, 60, 99]:
        task = Task(loss, X, y, options={"standardize": True})
        assert_penalised_minimum(
            task, path.coefs[row], path.intercepts[row], path.constraints[row].alpha, np.arange(5000)
        )


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_small_subsets_equal_brute_force(loss, setting):
    task = task_for(loss, setting, n=70, s=5, correlation=0.85)
    model = task.fit(bl.Sparse(2))
    assert model.report_.status == "stationary"
    assert model.report_.loss == pytest.approx(task.value_of(model), rel=1e-9)
    assert model.report_.loss == pytest.approx(
        min(map(task.minimum_on, combinations(task.free, 2))), rel=1e-7
    )
    sets = (task.free[np.isin(GROUPS[task.free], chosen)] for chosen in combinations(range(4), 2))
    assert task.fit(bl.GroupSparse(2, GROUPS)).report_.loss == pytest.approx(
        min(map(task.minimum_on, sets)), rel=1e-7
    )


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "multinomial"])
def test_positive_subsets_equal_brute_force(loss):
    X, y, _ = simulate(loss, 120, P, s=5)
    model = estimator(loss, bl.Sparse(2, positive=True)).fit(X, y)
    losses = [
        estimator(loss, bl.Box(0, np.inf)).fit(X[:, pair], y).report_.loss
        for pair in combinations(range(P), 2)
    ]
    assert model.coef_.min() == 0
    assert model.report_.loss == pytest.approx(min(losses), rel=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
def test_only_all_or_none_of_the_columns_is_called_optimal(loss):
    X, y, _ = simulate(loss, 120, 5)
    path = bl.fit_path(X, y, [bl.Sparse(k) for k in (0, 4, 5, 9)], loss=name_of(loss))
    assert [report.status for report in path.reports] == ["optimal", "stationary", "optimal", "optimal"]
    assert path.losses[0] == pytest.approx(path.reports[0].null_loss)
    assert path.losses[2] == pytest.approx(estimator(loss).fit(X, y).report_.loss)


@pytest.mark.parametrize("search", ["fast", "auto"])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_true_columns_are_found_among_many(loss, search):
    X, y, support = simulate(loss, 900, 3000, s=6)
    model = estimator(loss, bl.Sparse(6), search=search).fit(X, y)
    assert_array_equal(model.support_, support)
    assert model.report_.passes <= 7
    groups = np.arange(3000) // 3
    grouped = estimator(loss, bl.GroupSparse(6, groups), search=search).fit(X, y)
    assert set(support) <= set(grouped.support_)


@pytest.mark.parametrize("size", [30, 1e4, 1e10])
@pytest.mark.parametrize("seed", range(3))
def test_sparse_huber_recovers_the_columns_despite_gross_outliers(size, seed):
    X, y, support = simulate("huber", 200, 500, seed, s=5, strength=1)
    y[:20] += size * np.random.default_rng(seed).uniform(1, 2, 20)
    assert_array_equal(bl.BestLinearModel(bl.Sparse(5), loss="huber").fit(X, y).support_, support)


@pytest.mark.parametrize("loss", LOSSES)
def test_sets_that_are_not_convex_come_near_the_planted_model(loss):
    X, y, support = simulate(loss, 400, 12)
    planted = estimator(loss).fit(X[:, support], y).report_.loss
    if loss == "multinomial":
        model = estimator(loss, bl.LowRank(1)).fit(X, y)
        assert np.linalg.matrix_rank(model.coef_, 1e-9) == 1
        assert estimator(loss, bl.LowRank(2)).fit(X, y).report_.loss == pytest.approx(
            estimator(loss).fit(X, y).report_.loss, rel=1e-6
        )
    else:
        model = estimator(loss, bl.Sparse(3, dictionary=2 * np.eye(12))).fit(X, y)
        assert model.report_.loss == pytest.approx(planted, rel=1e-6)
    assert model.report_.status == "stationary"


@pytest.mark.parametrize("loss", ["squared", *LOSSES])
@pytest.mark.parametrize("constraint", [None, bl.L1Ball(0.7), bl.L1Penalty(0.03), bl.Sparse(3)], ids=repr)
def test_pgd_descends_to_the_fit(loss, constraint):
    X, y, _ = simulate(loss, 300, 6, spread=0, correlation=0)
    trace = bl.pgd(X - X.mean(axis=0), y, constraint, loss=name_of(loss), n_iter=300)
    assert np.all(np.diff(trace.losses) <= 1e-12 * trace.losses[0])
    assert trace.losses[-1] == pytest.approx(estimator(loss, constraint).fit(X, y).report_.loss, rel=1e-6)
