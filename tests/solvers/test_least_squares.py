"""Fits with closed forms: ordinary least squares, ridge and reduced-rank regression."""

import json

import numpy as np
import pytest
from references import SETTINGS, Task, least_loss, regression

import bestlin as bl

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{i}" for i in range(1, 6))]


def pseudoinverse_fit(task):
    mean, y_mean = (task.fit_intercept * np.average(M, 0, task.w) for M in (task.X, task.y))
    root = np.sqrt(task.w)
    coef = (np.linalg.pinv(root[:, None] * (task.X - mean), 1e-12) * root @ (task.y - y_mean)).T
    return coef, y_mean - coef @ mean


def assert_equals_pseudoinverse(task):
    model, (coef, intercept) = task.fit(None), pseudoinverse_fit(task)
    np.testing.assert_allclose(model.coef_, coef, rtol=0, atol=1e-8 * np.abs(coef).max())
    np.testing.assert_allclose(model.intercept_, intercept, rtol=1e-7)
    task.checked_loss(model)
    return model


@pytest.mark.parametrize("implicit_powers", [False, True])
@pytest.mark.parametrize("name", NIST)
def test_certified_digits(data_file, name, implicit_powers):
    case = json.loads(data_file("nist_strd.json").read_text("utf-8"))["datasets"][name]
    X, degree = np.array(case["x"], float), case["degree"]
    if not implicit_powers:
        X, degree = np.hstack([X**power for power in range(1, degree + 1)]), 1
    model = bl.BestLinearModel(fit_intercept=case["intercept"], degree=degree).fit(X, case["y"])
    found = np.r_[model.intercept_, model.coef_] if case["intercept"] else model.coef_
    digits = 6 if name in ("Filip", "Wampler5") else 8
    np.testing.assert_allclose(found, case["certified"]["coef"], rtol=10.0**-digits)


@pytest.mark.parametrize("targets", [None, 2])
@pytest.mark.parametrize("setting", ["plain", "no_intercept", "standardize", "keep", "weights"])
@pytest.mark.parametrize(("n", "p"), [(80, 12), (30, 29), (30, 30), (30, 300), (30, 1200), (400, 300)])
def test_equals_the_pseudoinverse(n, p, setting, targets):
    task = Task(*regression(n, p, targets=targets), **SETTINGS[setting])
    report = assert_equals_pseudoinverse(task).report_
    assert report.status == "optimal"
    assert report.rank == min(np.count_nonzero(task.w), p + task.fit_intercept)


@pytest.mark.parametrize("name", ["cookie", "eyedata", "hitters", "riboflavin", "diabetes64"])
def test_equals_the_pseudoinverse_on_real_data(real_data, name):
    assert_equals_pseudoinverse(Task(real_data(name)["X"], real_data(name)["y"]))


def test_dependent_columns_get_the_least_norm():
    X, y = regression(60, 6)
    dummies = np.eye(3)[np.arange(60) % 3]
    model = assert_equals_pseudoinverse(Task(np.c_[X, 3 * X[:, 0], X[:, 1] - X[:, 2], dummies], y))
    assert model.report_.rank == 9


def test_keep_costs_no_digits_on_nearly_dependent_columns():
    x = np.linspace(1, 3, 200)[:, None]
    y = np.sin(6 * x[:, 0])
    plain, kept = (bl.BestLinearModel(degree=12, keep=keep).fit(x, y) for keep in (None, range(10)))
    np.testing.assert_allclose(kept.predict(x), plain.predict(x), atol=1e-5)


def test_the_reported_loss_is_the_models_when_kept_columns_are_nearly_dependent():
    rng = np.random.default_rng(0)
    x = np.linspace(1, 3, 200)
    X, y = np.c_[x[:, None] ** np.arange(1, 8), rng.standard_normal((200, 5))], np.sin(3 * x)
    model = bl.BestLinearModel(bl.Sparse(1), keep=range(7)).fit(X, y)
    assert model.report_.rss == pytest.approx(np.sum((y - model.predict(X)) ** 2), rel=1e-6)


def test_noise_variance_is_the_mean_squared_residual():
    X, y = regression(60, 6)
    model = bl.BestLinearModel().fit(X, y)
    assert model.report_.noise_variance == pytest.approx(np.mean((y - model.predict(X)) ** 2))


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "p"), [(80, 12), (30, 300), (30, 1200)])
def test_ridge_equals_its_closed_form(n, p, setting):
    task = Task(*regression(n, p, targets=2), **SETTINGS[setting] | {"ridge": 0.2})
    model, A = task.fit(None), task.design
    beta = A.T @ np.linalg.solve(A @ A.T + 0.2 * np.eye(n), task.response)
    np.testing.assert_allclose(model.coef_[:, task.free] * task.norms, beta.T, atol=1e-8)
    minimum = (np.sum((task.response - A @ beta) ** 2) + 0.2 * np.sum(beta**2)) / 2
    assert task.checked_loss(model) == pytest.approx(minimum, rel=1e-8)


def assert_is_reduced_rank_regression(task, rank):
    A, B = task.augmented()
    beta = np.linalg.lstsq(A, B, rcond=1e-11)[0]
    directions = np.linalg.svd(A @ beta, full_matrices=False)[2][:rank]
    beta = beta @ directions.T @ directions
    model = task.fit(bl.LowRank(rank))
    found = (model.coef_[:, task.free] * task.norms).T
    np.testing.assert_allclose(A @ found, A @ beta, rtol=0, atol=1e-7 * np.abs(A @ beta).max())
    assert np.linalg.matrix_rank(found, 1e-9 * np.linalg.norm(found)) == rank
    assert task.checked_loss(model) == pytest.approx(np.sum((B - A @ beta) ** 2) / 2, rel=1e-7)
    return found, beta


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "p"), [(80, 12), (30, 300)])
def test_reduced_rank_regression(n, p, setting):
    assert_is_reduced_rank_regression(Task(*regression(n, p, targets=5), **SETTINGS[setting]), 2)


@pytest.mark.parametrize("rank", [1, 4])
def test_reduced_rank_regression_on_yeast(real_data, rank):
    data = real_data("yeast")
    found, expected = assert_is_reduced_rank_regression(Task(data["X"], data["Y"]), rank)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "shape"), [(80, (4, 5)), (150, (15, 20))])
def test_a_low_rank_matrix_cannot_be_improved_through_either_factor(n, shape, setting):
    p = shape[0] * shape[1] + len(SETTINGS[setting].get("keep", ()))
    task = Task(*regression(n, p), **SETTINGS[setting])
    model = task.fit(bl.LowRank(1, shape))
    left, values, right = np.linalg.svd(task.constrained(model.coef_).reshape(shape))
    assert values[1] <= 1e-10 * values[0]
    spans = np.kron(left[:, :1], np.eye(shape[1])), np.kron(np.eye(shape[0]), right[:1].T)
    assert task.checked_loss(model) <= min(map(task.loss_in_span, spans)) + 1e-6 * task.null_loss


@pytest.mark.parametrize(
    "constraint", [bl.Sparse(99), bl.L1Ball(1e9), bl.L2Ball(1e9), bl.Box(-np.inf, np.inf)], ids=repr
)
def test_a_constraint_that_does_not_bind_gives_least_squares(real_data, constraint):
    task = Task(real_data("hitters")["X"], real_data("hitters")["y"])
    assert task.checked_loss(task.fit(constraint)) == pytest.approx(least_loss(*task.augmented()), rel=1e-7)


@pytest.mark.parametrize("size", [10, 1000])
def test_float32_columns_that_only_begin_with_whole_numbers_have_their_rounding(size):
    rng = np.random.default_rng(0)
    parts = size * rng.normal(size=(200, 2))
    parts[:8] = parts[:8].round()
    X, y = np.c_[parts, parts.sum(axis=1)].astype(np.float32), parts[:, 0] + rng.normal(size=200)
    first, second = (bl.BestLinearModel().fit(X[::step], y[::step]) for step in (1, -1))
    assert first.report_.rank == second.report_.rank == 3
    np.testing.assert_allclose(first.coef_, second.coef_, rtol=1e-5)


@pytest.mark.parametrize("order", [np.sort, np.random.default_rng(0).permutation])
def test_whole_numbers_in_float32_are_exact(order):
    X = order(np.arange(200, 221).repeat(20))[:, None].astype(np.float32)
    y = ((X[:, 0].astype(float) - 210) / 10) ** 4
    assert bl.BestLinearModel(degree=4).fit(X, y).score(X, y) > 0.9999
