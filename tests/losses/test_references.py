"""Unconstrained fits, against other libraries and against the definitions."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score

import bestlin as bl
from outcomes import LOSSES, SETTINGS, Task, estimator, huber_scale, simulate, task_for, uneven_weights

FAMILIES = {
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize(("n", "p"), [(200, 6), (51_000, 40)], ids=["small", "sampled"])
def test_glms_equal_statsmodels(loss, n, p):
    X, y, _ = simulate(loss, n, p, spread=3)
    weights, offset = uneven_weights(n), np.sin(np.arange(n))
    model = estimator(loss).fit(X, y, weights, offset=offset)
    peer = sm.GLM(y, sm.add_constant(X), FAMILIES[loss], offset=offset, freq_weights=weights).fit(
        tol=1e-10, tol_criterion="params"
    )
    assert_allclose(np.ravel(model.coef_) * X.std(axis=0), peer.params[1:] * X.std(axis=0), atol=1e-6)
    assert_allclose(model.intercept_, peer.params[0], atol=1e-5)
    assert model.report_.status == "optimal"
    assert model.report_.rss == pytest.approx(peer.deviance, rel=1e-9)
    assert 2 * model.report_.null_loss == pytest.approx(peer.null_deviance, rel=1e-7)
    mean = model.predict_proba(X, offset)[:, 1] if loss == "logistic" else model.predict(X, offset)
    assert_allclose(mean, peer.mu, rtol=1e-4)


@pytest.mark.parametrize("is_stratified", [False, True])
def test_cox_equals_statsmodels(is_stratified):
    X, y, _ = simulate("cox", 300, 6)
    strata, offset = (
        np.array(list("abc"))[np.arange(300) % 3] if is_stratified else None,
        np.sin(np.arange(300)),
    )
    model = bl.BestLinearSurvival().fit(X, y, offset=offset, strata=strata)
    peer = sm.PHReg(y[:, 0], X, y[:, 1], strata=strata, offset=offset, ties="efron").fit()
    assert_allclose(model.coef_, peer.params, atol=1e-7)
    assert model.report_.loss == pytest.approx(-peer.llf, rel=1e-10)
    assert model.intercept_ == 0


@pytest.mark.parametrize(("n", "p"), [(200, 6), (51_000, 40)], ids=["small", "sampled"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3}])
def test_multinomial_equals_scikit_learn(n, p, class_weight):
    X, y, _ = simulate("multinomial", n, p)
    labels = np.array(list("cab"))[y]
    model = bl.BestLinearClassifier(class_weight=class_weight).fit(X, labels)
    peer = LogisticRegression(C=1e14, solver="newton-cg", tol=1e-12, class_weight=class_weight).fit(X, labels)
    assert model.classes_.tolist() == list("abc")
    assert_allclose(model.coef_, peer.coef_, atol=1e-5)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-5)
    assert_allclose(model.predict_log_proba(X), peer.predict_log_proba(X), atol=1e-4)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_reported_loss_is_the_objective_and_its_minimum(loss, setting):
    task = task_for(loss, setting)
    model = task.fit()
    assert model.report_.loss == pytest.approx(task.value_of(model), rel=1e-9)
    assert model.report_.loss == pytest.approx(task.minimum_on(task.free), rel=1e-8)
    assert model.report_.null_loss == pytest.approx(
        Task(
            loss, task.X, task.y, task.weights, task.offset, task.strata, task.options | {"keep": ()}
        ).minimum_on([])
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("n", "p"), [(40, 900), (40_000, 60)], ids=["wide", "tall"])
def test_ridge_reaches_a_zero_gradient_on_any_shape(loss, n, p):
    X, y, _ = simulate(loss, n, p)
    if (loss, n) == ("cox", 40_000):  # The reference visits every row for each tied event.
        y[200:, 1] = 0
    task = Task(loss, X, y, options={"ridge": 30 if (loss, n) == ("huber", 40) else 0.1})
    model = task.fit()
    assert model.report_.status == "optimal"
    slope = task.at(model.coef_, model.intercept_)[1]
    assert np.sum(slope**2 / task.shrinkage) / 2 <= 1e-8 * model.report_.loss


@pytest.mark.parametrize("loss", LOSSES)
def test_dependent_columns_get_the_coefficients_of_least_norm(loss):
    X, y, _ = simulate(loss, 200, 4)
    alone, twice = estimator(loss).fit(X, y), estimator(loss).fit(np.c_[X, X[:, 0], np.full(200, 7)], y)
    assert twice.report_.status == "optimal"
    half = alone.coef_[..., :1] / 2
    assert_allclose(
        twice.coef_, np.concatenate([half, alone.coef_[..., 1:], half, 0 * half], axis=-1), atol=1e-5
    )


def test_the_huber_scale_is_the_sd_of_gaussian_noise():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20_000, 3))
    y = X[:, 0] + 4 * rng.standard_normal(20_000)
    model = bl.BestLinearModel(loss="huber").fit(X, y)
    assert model.scale_ == pytest.approx(4, rel=0.02)
    assert model.scale_ == pytest.approx(huber_scale(y - model.predict(X), np.ones(20_000)))


def test_huber_is_exact_where_most_rows_have_no_noise():
    X, _, _ = simulate("huber", 100, 5)
    y = X @ [1, 0, -2, 0, 3] + 4 + 50 * (np.arange(100) < 10)
    model = bl.BestLinearModel(loss="huber").fit(X, y)
    assert_allclose(model.coef_, [1, 0, -2, 0, 3], atol=1e-5)
    assert 0 < model.scale_ < 1e-4


def test_an_offset_for_the_squared_loss_is_taken_from_y():
    X, y, _ = simulate("squared", 80, 10)
    offset = np.sin(np.arange(80))
    model, plain = bl.BestLinearModelCV().fit(X, y, offset=offset), bl.BestLinearModelCV().fit(X, y - offset)
    assert_allclose(model.cv_results_["mean_loss"], plain.cv_results_["mean_mse"] / 2)
    assert_allclose(model.predict(X, offset), plain.predict(X) + offset)
    assert model.score(X, y, offset=offset) == pytest.approx(r2_score(y, plain.predict(X) + offset))


@pytest.mark.parametrize("loss", ["poisson", "gamma", "huber"])
@pytest.mark.parametrize("constraint", [None, bl.Sparse(2), bl.L1Penalty(0.02)], ids=repr)
def test_several_targets_are_fitted_apart(loss, constraint):
    X, y, _ = simulate(loss, 120, 8)
    both = np.c_[y, 5 * y[::-1]]
    model = estimator(loss, constraint, ridge=0.01).fit(X, both)
    apart = [estimator(loss, constraint, ridge=0.01).fit(X, column) for column in both.T]
    assert_allclose(model.coef_, [one.coef_ for one in apart], atol=1e-6)
    assert model.report_.null_loss == pytest.approx(sum(one.report_.null_loss for one in apart))


@pytest.mark.parametrize("level", bl.simd_levels())
@pytest.mark.parametrize("loss", ["logistic", "gamma"])
def test_exponentials_and_logarithms_are_accurate_at_every_level(level, loss):
    X, y, _ = simulate(loss, 203, 3)
    task, before = Task(loss, X, y, offset=np.linspace(-30, 30, 203)), bl.simd_level()
    bl.set_simd_level(level)
    try:
        trace = bl.pgd(X, y, None, loss=loss, offset=task.offset, n_iter=0)
    finally:
        bl.set_simd_level(before)
    assert trace.losses[0] == pytest.approx(task.at(np.zeros(3), 0)[0], rel=1e-13)
