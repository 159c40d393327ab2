"""Sparse with bounds, a total, limits for groups and hierarchy, against enumeration."""

import pickle

import numpy as np
import pytest
from references import SETTINGS, Task, regression
from scipy import sparse
from side_conditions import (
    allowed_supports,
    assert_allowed,
    bounds_of,
    divisors_of,
    is_allowed,
    least_on_faces,
)
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import PolynomialFeatures

import bestlin as bl

CONDITIONS = {
    "box": lambda rng, p: {"lower": -0.3, "upper": 0.5},
    "own bounds": lambda rng, p: {"lower": -rng.random(p), "upper": rng.random(p)},
    "least holding": lambda rng, p: {"lower": 0.3},
    "sum": lambda rng, p: {"total": 1.0},
    "contrast": lambda rng, p: {"total": 0.0},
    "simplex": lambda rng, p: {"positive": True, "total": 1.0},
    "caps": lambda rng, p: {"lower": 0, "upper": 0.4, "total": 1.0},
    "full caps": lambda rng, p: {"lower": 0, "upper": 1 / 3, "total": 1.0},
    "holdings": lambda rng, p: {"lower": 0.2, "upper": 0.7, "total": 1.0},
    "own holdings": lambda rng, p: {
        "lower": (low := rng.uniform(0.1, 0.5, p)),
        "upper": low + 0.1,
        "total": 1,
    },
    "groups": lambda rng, p: {"groups": np.arange(p) // 3, "per_group": 1},
    "sectors": lambda rng, p: {
        "groups": np.arange(p) % 2,
        "per_group": 2,
        "lower": 0,
        "upper": 0.4,
        "total": 1,
    },
}


def loss_on(task, constraint, support, cutoff=np.inf):
    positions = np.searchsorted(task.free, support)
    A, B = task.augmented(positions)
    lower, upper = (ends[support] for ends in bounds_of(constraint, task.X.shape[1]))
    return least_on_faces(
        A * (task.norms / task.units)[positions], B[:, 0], lower, upper, constraint.total, cutoff
    )


def as_constrained(task, coef):
    theta = np.zeros(task.X.shape[1])
    theta[task.free] = task.constrained(coef)[:, 0]
    return theta


def assert_swap_optimal(task, constraint, model, divisors=None):
    theta, loss = as_constrained(task, model.coef_), task.checked_loss(model)
    assert_allowed(constraint, theta, divisors, task.keep)
    assert model.report_.status == "swap_optimal"
    support = set(np.flatnonzero(theta))
    for leaving in [None, *support]:
        for entering in [None, *task.free]:
            moved = sorted((support - {leaving} | {entering}) - {None})
            if is_allowed(constraint, moved, divisors, task.keep):
                assert loss_on(task, constraint, moved, loss) >= loss * (1 - 1e-6)
    return loss


@pytest.mark.parametrize("name", CONDITIONS)
def test_against_enumeration(name):
    ratios = []
    for seed, setting in enumerate(SETTINGS.values()):
        task = Task(*regression(25, 9, seed, correlation=0.8), **setting)
        constraint = bl.Sparse(3, **CONDITIONS[name](np.random.default_rng(seed), 9))
        loss = assert_swap_optimal(task, constraint, task.fit(constraint))
        ratios.append(
            loss
            / min(loss_on(task, constraint, s, 1.1 * loss) for s in allowed_supports(constraint, task.free))
        )
    assert min(ratios) > 1 - 1e-9
    assert np.exp(np.log(ratios).mean()) < 1.01


@pytest.mark.parametrize("name", ["box", "contrast", "caps", "holdings", "groups"])
def test_no_exchange_helps_beyond_the_working_set(name):
    task = Task(*regression(30, 700, seed=1, correlation=0.9), ridge=0.01, keep=(1,))
    constraint = bl.Sparse(3, **CONDITIONS[name](None, 700))
    assert_swap_optimal(task, constraint, task.fit(constraint))


def interactions(n, columns, seed, degree=2, interaction_only=False):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    terms = PolynomialFeatures(degree, interaction_only=interaction_only, include_bias=False).fit_transform(X)
    return (
        X,
        terms,
        terms[:, rng.choice(terms.shape[1], 3, replace=False)] @ rng.normal(size=3) + rng.normal(size=n),
    )


@pytest.mark.parametrize(
    ("columns", "degree", "interaction_only", "more"),
    [
        (5, 2, False, {}),
        (3, 3, False, {}),
        (5, 2, True, {"lower": -1, "upper": 1}),
        (5, 2, False, {"groups": np.arange(20) % 4, "per_group": 2}),
    ],
)
def test_hierarchy_against_enumeration(columns, degree, interaction_only, more):
    ratios, divisors = [], divisors_of(columns, degree, interaction_only)
    for seed in range(6):
        X, terms, y = interactions(40, columns, seed, degree, interaction_only)
        task, constraint = Task(terms, y, keep=(1,) * (seed % 2)), bl.Sparse(4, hierarchy=True, **more)
        model = bl.BestLinearModel(
            constraint, keep=task.keep, degree=degree, interaction_only=interaction_only
        )
        loss = assert_swap_optimal(task, constraint, model.fit(X, y), divisors)
        supports = allowed_supports(constraint, task.free, divisors, task.keep)
        ratios.append(loss / min(loss_on(task, constraint, support, 1.1 * loss) for support in supports))
    assert np.exp(np.log(ratios).mean()) < 1.01


@pytest.mark.parametrize("search", ["fast", "auto"])
def test_a_pure_interaction_brings_its_factors(search):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 60))
    y = X[:, 7] * X[:, 41] + X[:, 3] + 0.3 * rng.normal(size=300)
    model = bl.BestLinearModel(bl.Sparse(4, hierarchy=True), degree=2, search=search).fit(X, y)
    assert model.get_term_names(model.support_) == ["x3", "x7", "x41", "x7 x41"]
    chosen = bl.BestLinearModelCV(bl.Sparse(hierarchy=True), degree=2, max_k=10, rule="1se").fit(X, y)
    assert chosen.support_.tolist() == model.support_.tolist()


@pytest.mark.parametrize("degree", [2, 3, 6])
def test_interaction_only_is_scikit_learns(degree):
    X, terms, y = interactions(80, 5, 0, degree, True)
    model = bl.BestLinearModel(degree=degree, interaction_only=True, keep="x1 x3").fit(X, y)
    stored = bl.BestLinearModel().fit(terms, y)
    np.testing.assert_allclose(model.coef_, stored.coef_, atol=1e-9)
    np.testing.assert_allclose(model.predict(X), stored.predict(terms), atol=1e-9)
    expansion = PolynomialFeatures(degree, interaction_only=True, include_bias=False).fit(X)
    assert model.get_term_names() == list(expansion.get_feature_names_out())
    with pytest.raises(ValueError, match="no feature's name"):
        model.set_params(keep="x1^2").fit(X, y)


@pytest.mark.parametrize("name", CONDITIONS)
def test_projection_is_the_nearest_point(name):
    rng = np.random.default_rng(3)
    constraint = bl.Sparse(3, **CONDITIONS[name](rng, 7))
    if name == "own holdings":
        with pytest.raises(ValueError, match="no exact projection"):
            constraint.project(np.ones(7))
        return
    lower, upper = bounds_of(constraint, 7)
    for v in rng.normal(size=(5, 7)):
        projected = constraint.project(v)
        assert_allowed(constraint, projected)
        nearest = min(
            least_on_faces(np.eye(7)[:, s], v, lower[s], upper[s], constraint.total)
            for s in allowed_supports(constraint, range(7))
        )
        assert np.sum((projected - v) ** 2) / 2 == pytest.approx(nearest)
        np.testing.assert_allclose(constraint.project(projected), projected, atol=1e-15)


def portfolio(n=120, p=800, seed=0):
    rng = np.random.default_rng(seed)
    X = 0.01 * (rng.normal(size=(n, 1)) + rng.normal(size=(n, p)))
    return X, X[:, 100:700:100] @ [0.2, 0.2, 0.2, 0.15, 0.15, 0.1] + 1e-4 * rng.normal(size=n)


def test_a_grid_skips_the_empty_sizes():
    X, y = portfolio()
    family = bl.Sparse(lower=0, upper=0.2, total=1)
    path = bl.fit_path(X, y, family, max_k=12)
    assert [c.k for c in path.constraints] == list(range(5, 13))
    assert (np.diff(path.losses) <= 0).all()
    for constraint, coef in zip(path.constraints, path.coefs, strict=True):
        assert_allowed(constraint, coef)
    model = bl.BestLinearModelCV(family, max_k=12, rule="1se").fit(X, y)
    assert model.support_.tolist() == list(range(100, 700, 100))
    with pytest.raises(ValueError, match=r"at most 0\.8.*max_k=4"):
        bl.fit_path(X, y, family, max_k=4)


def test_folds_score_true_refits():
    X, y = portfolio()
    constraint = bl.Sparse(6, lower=0, upper=0.2, total=1)
    found = bl.BestLinearModelCV(constraint, ridge=0, cv=KFold(3)).fit(X, y).cv_results_["mean_mse"][0]
    scores = cross_val_score(
        bl.BestLinearModel(constraint), X, y, cv=KFold(3), scoring="neg_mean_squared_error"
    )
    assert found == pytest.approx(-scores.mean(), rel=1e-6)
    assert (
        bl.stability(bl.BestLinearModel(constraint), X, y, n_resamples=4).frequencies[100:600:100] == 1
    ).all()


@pytest.mark.parametrize("form", ["columns", "csr", "csc", "int8", "dask", "one thread"])
@pytest.mark.parametrize(
    "constraint",
    [bl.Sparse(4, lower=0, upper=0.4, total=1), bl.Polytope(A_eq=np.ones((1, 650)), b_eq=[1], lower=0)],
)
def test_every_form_of_x(form, constraint):
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.2, size=(90, 650)).astype(float)
    y = X[:, [5, 300, 640]] @ [0.5, 0.3, 0.2] + 0.1 * rng.normal(size=90)
    convert = {
        "columns": np.asfortranarray,
        "csr": sparse.csr_array,
        "csc": sparse.csc_array,
        "int8": np.int8,
        "dask": lambda X: pytest.importorskip("dask.array").from_array(X, chunks=(40, 650)),
    }.get(form, np.asarray)
    model = bl.BestLinearModel(constraint, n_threads=1 if form == "one thread" else None).fit(convert(X), y)
    np.testing.assert_allclose(model.coef_, bl.BestLinearModel(constraint).fit(X, y).coef_, atol=1e-8)


def test_an_exact_mixture_among_twins_and_cash():
    X, _ = portfolio(p=800)
    X[:, 1], X[:, 2] = X[:, 100], 0.001
    y = X[:, [2, 100, 200]] @ [0.2, 0.5, 0.3]
    model = bl.BestLinearModel(bl.Sparse(3, lower=0, total=1)).fit(X, y)
    np.testing.assert_allclose(np.sort(model.coef_)[-3:], [0.2, 0.3, 0.5], atol=1e-12)
    assert model.report_.status == "swap_optimal"


def test_bounds_that_leave_one_choice():
    sizes = np.array([0.55, 0.5, 0.35, 0.3, 0.26, 0.24, 0.13])
    model = bl.BestLinearModel(bl.Sparse(3, lower=sizes, upper=sizes, total=1)).fit(*regression(30, 7))
    assert model.support_.tolist() == [1, 4, 5]


@pytest.mark.parametrize(
    ("constraint", "options", "words"),
    [
        (bl.Sparse(4, lower=0, upper=0.2, total=1), {}, r"empty.*at most 0\.8"),
        (bl.Sparse(6, upper=0.2, total=1), {"keep": [0, 1]}, r"empty.*at most 0\.8"),
        (bl.Sparse(6, upper=0.4, total=1, groups=[0, 0, 0, 1, 1, 1], per_group=1), {}, "empty"),
        (bl.Sparse(3, lower=0.4, upper=0.45, total=1), {}, "empty"),
        (bl.Sparse(3, positive=True, total=-1), {}, "empty.*at least 0"),
        (bl.Sparse(0, total=1), {}, "empty"),
        (bl.Sparse(3, lower=1, upper=0), {}, "lower"),
        (bl.Sparse(3, lower=[0, 0]), {}, "2 bounds"),
        (bl.Sparse(3, total=np.nan), {}, "total"),
        (bl.Sparse(3, groups=np.arange(6)), {}, "per_group"),
        (bl.Sparse(3, per_group=1), {}, "groups"),
        (bl.Sparse(3, groups=[0, 1], per_group=1), {}, "2 labels"),
        (bl.Sparse(3, dictionary=np.eye(6), total=1), {}, "dictionary and total"),
        (bl.Sparse(3, hierarchy=True, total=1), {}, "hierarchy and total"),
        (bl.Sparse(3, positive=True, hierarchy=True), {}, "hierarchy with positive"),
        (bl.Sparse(3, total=1), {"search": "exact"}, "exact.*total"),
    ],
)
def test_refusals(constraint, options, words):
    with pytest.raises(ValueError, match=words):
        bl.BestLinearModel(constraint, **options).fit(*regression(20, 6))


def test_conditions_are_stored():
    X, _, y = interactions(40, 4, 0)
    model = bl.BestLinearModel(bl.Sparse(3, hierarchy=True), degree=2, interaction_only=True).fit(X, y)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.get_params() == model.get_params()
    np.testing.assert_array_equal(twin.predict(X), model.predict(X))


def test_a_total_of_zero_is_met_where_no_pair_can_meet_it():
    X = np.random.default_rng(0).normal(size=(120, 8))
    truth = [1.5, 1.5, 0, 0, 0, 0, 0, -3]
    constraint = bl.Sparse(3, total=0, lower=[1] * 7 + [-4], upper=[2] * 7 + [-3])
    np.testing.assert_allclose(bl.BestLinearModel(constraint).fit(X, X @ truth).coef_, truth, atol=1e-8)


def test_a_total_of_zero_is_met_where_the_steepest_columns_share_a_group():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 32))
    y = X[:, :15].sum(axis=1) - X[:, 15:30].sum(axis=1)
    constraint = bl.Sparse(2, total=0, groups=[0] * 30 + [1, 2], per_group=1)
    assert np.count_nonzero(bl.BestLinearModel(constraint).fit(X, y).coef_) == 2
