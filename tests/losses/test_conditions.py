"""Side conditions and linear constraints under the other losses."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize

import bestlin as bl
from outcomes import LOSSES, estimator, simulate, task_for

ONE_TARGET = [loss for loss in LOSSES if loss != "multinomial"]


def minimum_under(task, columns, bounds=(None, None), conditions=()):
    """By SLSQP. Each condition is its type, and a function of the coefficients of `columns`."""
    every = [*task.options.get("keep", ()), *columns]
    first = 1 + len(every) - len(columns)

    def objective(flat):
        coef = np.zeros((1, task.X.shape[1]))
        coef[0, every] = flat[1:] / task.units[every]
        value, slope, level = task.at(coef, flat[:1] * task.has_intercept - coef @ task.means)
        return value / 100, np.r_[level, slope[0, every] / task.units[every]] / 100

    found = minimize(
        objective,
        np.r_[np.zeros(first), np.full(len(columns), 0.1)],
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * first + [bounds] * len(columns),
        constraints=[{"type": kind, "fun": lambda flat, f=f: f(flat[first:])} for kind, f in conditions],
        options={"ftol": 1e-13, "maxiter": 500},
    )
    return 100 * found.fun


@pytest.mark.parametrize("setting", ["plain", "all"])
@pytest.mark.parametrize("loss", ONE_TARGET)
def test_capped_weights_against_enumeration(loss, setting):
    task = task_for(loss, setting, n=60, p=7)
    model = task.fit(bl.Sparse(2, lower=0, upper=0.7, total=1))
    theta = (np.ravel(model.coef_) * task.units)[task.free]
    assert (np.count_nonzero(theta), theta.min() >= 0, theta.max() <= 0.7 + 1e-12) == (2, True, True)
    assert theta.sum() == pytest.approx(1, abs=1e-9)
    sums_to_one = [("eq", lambda theta: theta.sum() - 1)]
    best = min(minimum_under(task, pair, (0, 0.7), sums_to_one) for pair in combinations(task.free, 2))
    assert task.value_of(model) == pytest.approx(best, rel=1e-6)
    assert model.report_.loss == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_one_from_each_group_against_enumeration(loss):
    task, groups = task_for(loss, "plain", n=70, p=8, correlation=0.8), np.arange(8) // 4
    model = task.fit(bl.Sparse(2, groups=groups, per_group=1))
    assert groups[model.support_].tolist() == [0, 1]
    best = min(task.minimum_on((first, second)) for first in range(4) for second in range(4, 8))
    assert task.value_of(model) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_hierarchy_among_many_terms(loss):
    rng = np.random.default_rng(0)
    product, y, _ = simulate(loss, 600, 1, s=1, strength=1.0, spread=0)
    X = rng.normal(size=(600, 80))
    X[:, 9] = rng.choice([-1.0, 1.0], 600)
    X[:, 50] = (product[:, 0] - product.mean()) * X[:, 9]
    options = {"degree": 2, "interaction_only": True}
    model = estimator(loss, bl.Sparse(3, hierarchy=True), **options).fit(X, y)
    assert model.get_term_names(model.support_) == ["x9", "x50", "x9 x50"]
    chosen = estimator(
        loss, bl.Sparse(hierarchy=True), True, max_k=6, ridge=1e-3, rule="1se", cv=3, **options
    )
    assert chosen.fit(X, y).support_.tolist() == model.support_.tolist()


@pytest.mark.parametrize("setting", ["plain", "all"])
@pytest.mark.parametrize("loss", ONE_TARGET)
def test_monotone_coefficients(loss, setting):
    task = task_for(loss, setting, n=80)
    steps = np.diff(np.eye(8)[task.free], axis=0)
    model = task.fit(bl.Polytope(-steps, np.zeros(len(steps)), upper=0.3))
    assert (steps @ (np.ravel(model.coef_) * task.units)).min() > -1e-9
    assert model.report_.status == "optimal"
    best = minimum_under(task, task.free, (None, 0.3), [("ineq", np.diff)])
    assert task.value_of(model) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("radius", [0.0, 0.8])
@pytest.mark.parametrize("p", [8, 2500])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_weighted_ball_is_its_penalty(loss, p, radius):
    X, y, support = simulate(loss, 700, p)
    X[:, support[:2]] *= -1  # So that both signs occur.
    weights = np.random.default_rng(0).uniform(0.5, 2, p) * ~np.isin(np.arange(p), [2, 5])
    options = {"weights": weights, "positive": loss in ("logistic", "gamma")}
    ball = estimator(loss, bl.L1Ball(radius, **options)).fit(X, y)
    penalty = estimator(loss, bl.L1Penalty(ball.report_.alpha, **options)).fit(X, y)
    assert ball.report_.status == "optimal"
    assert np.linalg.norm(np.atleast_2d(ball.coef_), axis=0) @ weights == pytest.approx(radius, abs=1e-9)
    np.testing.assert_allclose(ball.coef_, penalty.coef_, atol=1e-3)


def test_an_activation_keeps_to_the_conditions():
    X = np.random.default_rng(0).normal(size=(200, 30))
    y = np.tanh(X[:, [3, 8, 20]] @ [0.5, 0.3, 0.2])
    model = bl.BestLinearModel(bl.Sparse(3, lower=0, total=1), activation="tanh").fit(X, y)
    np.testing.assert_allclose(model.coef_[[3, 8, 20]], [0.5, 0.3, 0.2], atol=1e-6)


def test_bounds_are_refused_for_three_classes():
    X, y, _ = simulate("multinomial", 60, 5)
    with pytest.raises(ValueError, match="total with three or more classes"):
        bl.BestLinearClassifier(bl.Sparse(2, total=1)).fit(X, y)


def test_classes_with_every_column_kept():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 4)), rng.integers(0, 3, 90)
    constraint = bl.Sparse(2, groups=[0, 0, 1, 1], per_group=1)
    model = bl.BestLinearClassifier(constraint, keep=range(4)).fit(X, y)
    np.testing.assert_allclose(model.coef_, bl.BestLinearClassifier().fit(X, y).coef_, atol=1e-6)


def test_a_total_that_rounding_hides_is_kept_or_refused():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 4)) * [1e9, 1e-9, 1, 1e-12], rng.normal(size=90)
    model = bl.BestLinearModel(bl.Sparse(2, total=1, lower=0, upper=0.6), loss="huber")
    try:
        outcome = model.fit(X, y).coef_.sum() == pytest.approx(1)
    except ValueError as error:
        outcome = "scales are too far apart" in str(error)
    assert outcome
