"""Fits through an activation are stationary points of their objective."""

import numpy as np
import pytest
from references import SETTINGS, Task, regression
from scipy.special import expit

import bestlin as bl

FUNCTIONS = {
    "relu": lambda z: np.maximum(z, 0),
    "leaky_relu": lambda z: np.maximum(z, 0.01 * z),
    "softplus": lambda z: np.logaddexp(0, z),
    "sigmoid": expit,
    "tanh": np.tanh,
}
COEF = np.array([0.5, 0, 0, 0.25, 0, 0, 1, 0, 0, 0.5, 0, 0])  # As a 4 × 3 matrix it has rank 1.
GROUPS = np.arange(12) % 3
SETS_THAT_HOLD_COEF = [
    None,
    bl.Sparse(4),
    bl.Sparse(4, positive=True),
    bl.Sparse(1, dictionary=np.c_[np.eye(12), COEF]),
    bl.L1Ball(2.25),
    bl.L2Ball(1.25),
    bl.GroupSparse(1, GROUPS),
    bl.GroupBall(1.25, GROUPS),
    bl.LowRank(1, (4, 3)),
    bl.NuclearBall(1.25, (4, 3)),
    bl.Subspace(np.c_[COEF, np.ones(12)]),
    bl.Box(0, 1),
    bl.Simplex(2.25),
    bl.Projection(lambda v: v.clip(0), convex=True),
]


@pytest.mark.parametrize("activation", FUNCTIONS)
@pytest.mark.parametrize("constraint", SETS_THAT_HOLD_COEF, ids=lambda constraint: type(constraint).__name__)
def test_every_constraint_recovers_a_member(constraint, activation):
    X = np.random.default_rng(0).standard_normal((200, 12))
    y = FUNCTIONS[activation](X @ COEF - 0.4)
    model = bl.BestLinearModel(constraint, activation=activation).fit(X, y)
    np.testing.assert_allclose(np.r_[model.coef_, model.intercept_], np.r_[COEF, -0.4], atol=1e-3)
    expected = FUNCTIONS[activation](X @ model.coef_ + model.intercept_)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-12)
    assert model.report_.status == "stationary"


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("p", "constraint"), [(10, None), (10, bl.L2Ball(0.5)), (300, bl.L1Ball(1.0))])
def test_noisy_fits_are_stationary(p, constraint, setting):
    X, y = regression(100, p)
    task = Task(X, expit(y - 3), **SETTINGS[setting])
    model = task.fit(constraint, activation="sigmoid", tol=1e-12)
    fitted, coef = model.predict(X), model.coef_[task.free]
    loss = (task.w @ (task.y - fitted) ** 2 + task.ridge * np.sum((coef * task.norms) ** 2)) / 2
    assert model.report_.loss == pytest.approx(loss, rel=1e-9)
    pull = task.w * (task.y - fitted) * fitted * (1 - fitted)
    unconstrained = np.r_[X[:, list(task.keep)].T @ pull, task.fit_intercept * pull.sum()]
    np.testing.assert_allclose(unconstrained, 0, atol=1e-4)
    descent = (X[:, task.free].T @ pull - task.ridge * task.norms**2 * coef) / task.units
    moved = coef * task.units + descent / 100
    moved = moved if constraint is None else constraint.project(moved)
    np.testing.assert_allclose(moved, coef * task.units, atol=1e-6)


@pytest.mark.parametrize("constraint", [bl.Sparse(4), bl.LowRank(1), bl.GroupSparse(1, GROUPS)], ids=repr)
def test_several_targets(constraint):
    X, coef = np.random.default_rng(0).standard_normal((200, 12)), np.outer([1, -0.5], COEF)
    model = bl.BestLinearModel(constraint, activation="relu").fit(X, np.maximum(X @ coef.T + [0, 1], 0))
    np.testing.assert_allclose(model.coef_, coef, atol=1e-3)


def test_relu_does_not_stall_when_few_rows_are_active():
    X = np.random.default_rng(0).standard_normal((400, 12))
    model = bl.BestLinearModel(bl.Sparse(4), activation="relu").fit(X, np.maximum(X @ COEF - 2, 0))
    np.testing.assert_allclose(model.coef_, COEF, atol=1e-3)


@pytest.mark.parametrize("activation", ["relu", "softplus"])
def test_real_data_fits_no_worse_than_its_linear_start(real_data, activation):
    X, y = (real_data("hitters")[part] for part in "Xy")
    start = FUNCTIONS[activation](bl.BestLinearModel(bl.Sparse(6)).fit(X, y).predict(X))
    model = bl.BestLinearModel(bl.Sparse(6), activation=activation).fit(X, y)
    assert np.sum((y - model.predict(X)) ** 2) <= np.sum((y - start) ** 2) * (1 + 1e-12)


def test_a_path_applies_the_activation():
    X = np.random.default_rng(0).standard_normal((200, 12))
    path = bl.fit_path(X, np.tanh(X @ COEF), bl.Sparse(), max_k=4, activation="tanh")
    assert (np.diff(path.losses) < 0).all()
    np.testing.assert_allclose(path.coefs[-1], COEF, atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_the_loss_never_rises_along_a_noisy_path(activation, seed):
    X, y = regression(40, 30, seed=seed)
    path = bl.fit_path(X, FUNCTIONS[activation](y - 3.5), bl.Sparse(), max_k=6, activation=activation)
    assert (np.diff(path.losses) <= 1e-9 * path.losses[0]).all()


def wide_problem(activation, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 1500))
    coef = np.bincount(rng.choice(1500, 6, replace=False), rng.uniform(0.5, 1, 6), 1500)
    return X, FUNCTIONS[activation](X @ coef - 0.3), coef


@pytest.mark.parametrize("activation", FUNCTIONS)
@pytest.mark.parametrize("family", ["sparse", "positive", "groups", "l1", "group_ball", "simplex"])
def test_a_working_set_reaches_the_true_columns_of_wide_data(family, activation):
    X, y, coef = wide_problem(activation)
    constraint = {
        "sparse": bl.Sparse(6),
        "positive": bl.Sparse(6, positive=True),
        "groups": bl.GroupSparse(6, np.arange(1500) // 3),
        "l1": bl.L1Ball(coef.sum()),
        "group_ball": bl.GroupBall(coef.sum(), np.arange(1500) // 3),
        "simplex": bl.Simplex(coef.sum()),
    }[family]
    np.testing.assert_allclose(
        bl.BestLinearModel(constraint, activation=activation).fit(X, y).coef_, coef, atol=1e-3
    )


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("p", [12, 400])
def test_a_subset_has_no_gradient_on_its_own_columns(p, setting):
    X, y = regression(100, p)
    task = Task(X, expit(y - 3), **SETTINGS[setting])
    model = task.fit(bl.Sparse(3), activation="sigmoid", tol=1e-14)
    fitted, coef = model.predict(X), model.coef_[task.free]
    pull = task.w * (task.y - fitted) * fitted * (1 - fitted)
    descent = X[:, task.free].T @ pull - task.ridge * task.norms**2 * coef
    assert np.count_nonzero(coef) == 3
    free = np.r_[descent[coef != 0], X[:, list(task.keep)].T @ pull, task.fit_intercept * pull.sum()]
    np.testing.assert_allclose(free, 0, atol=1e-4)


def test_the_folds_and_candidates_of_an_activation_share_their_passes(monkeypatch):
    X, y, coef = wide_problem("sigmoid")
    passes, compare = [], bl._core.compare

    def counting(*arguments):
        arguments[-1].progress = passes.append
        return compare(*arguments)

    monkeypatch.setattr(bl._core, "compare", counting)
    model = bl.BestLinearModelCV(activation="sigmoid", max_k=16).fit(X, y)
    np.testing.assert_allclose(model.coef_, coef, atol=1e-3)
    assert 0 < len(passes) + model.report_.passes <= 40
