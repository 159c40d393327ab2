"""Sparse fits, against brute force."""

from itertools import combinations

import numpy as np
import pytest
from references import SETTINGS, Task, regression
from scipy.optimize import nnls
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import OrthogonalMatchingPursuit

import bestlin as bl

HITTERS = {
    1: (36179679.3, "CRBI"),
    2: (30646559.9, "Hits CRBI"),
    3: (29249296.9, "Hits CRBI PutOuts"),
    4: (27970851.8, "Hits CRBI DivisionW PutOuts"),
    5: (27149899.4, "AtBat Hits CRBI DivisionW PutOuts"),
    6: (26194903.9, "AtBat Hits Walks CRBI DivisionW PutOuts"),
    7: (25906547.5, "Hits Walks CAtBat CHits CHmRun DivisionW PutOuts"),
    8: (25136929.9, "AtBat Hits Walks CHmRun CRuns CWalks DivisionW PutOuts"),
}


def chosen(task, model):
    return np.flatnonzero(task.constrained(model.coef_).any(axis=1)).tolist()


def refitted_loss(task, model, k):
    """The loss, once the model is known to be the best on its own k columns."""
    loss = task.checked_loss(model)
    assert len(chosen(task, model)) == k
    assert loss == pytest.approx(task.loss_on(chosen(task, model)), rel=1e-7)
    return loss


def assert_swap_optimal(task, k, search="auto"):
    model = task.fit(bl.Sparse(k), search=search)
    loss = refitted_loss(task, model, k)
    assert task.best_exchange_loss(chosen(task, model)) >= loss * (1 - 1e-6)
    assert model.report_.status in ("swap_optimal", "optimal")
    return loss


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "p", "k"), [(60, 20, 5), (50, 400, 8), (60, 1300, 6)])
def test_swap_optimal_in_every_setting(n, p, k, setting):
    assert_swap_optimal(Task(*regression(n, p, noise=2, correlation=0.9), **SETTINGS[setting]), k)


@pytest.mark.parametrize("setting", ["plain", "all"])
@pytest.mark.parametrize(("n", "p"), [(60, 20), (60, 1300)])
def test_the_fast_search_refits_its_columns(n, p, setting):
    task = Task(*regression(n, p), **SETTINGS[setting])
    loss = refitted_loss(task, task.fit(bl.Sparse(6), search="fast"), 6)
    assert task.fit(bl.Sparse(6)).report_.loss <= loss * (1 + 1e-9)


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_deep_search_finds_the_best_subset_of_a_small_problem(setting):
    task = Task(*regression(30, 12, noise=2, correlation=0.9), **SETTINGS[setting])
    assert assert_swap_optimal(task, 4, "deep") == pytest.approx(task.best_subset_loss(4), rel=1e-8)


def test_ridge_allows_more_columns_than_rows():
    assert_swap_optimal(Task(*regression(15, 300), ridge=0.3), 25)


@pytest.mark.parametrize("k", HITTERS)
def test_the_deep_search_finds_the_exact_subsets_of_hitters(real_data, k):
    data, (rss, names) = real_data("hitters"), HITTERS[k]
    model = bl.BestLinearModel(bl.Sparse(k), search="deep").fit(data["X"], data["y"])
    assert list(data["feature_names"][model.support_]) == names.split()
    assert model.report_.rss == pytest.approx(rss, abs=0.06)


@pytest.mark.parametrize("k", [3, 10])
@pytest.mark.parametrize("name", ["riboflavin", "cookie", "eyedata", "diabetes64", "n3finemapping"])
def test_real_data_is_swap_optimal_and_deep_is_no_worse(real_data, name, k):
    task = Task(real_data(name)["X"], real_data(name)["y"])
    assert assert_swap_optimal(task, k, "deep") <= assert_swap_optimal(task, k) * (1 + 1e-9)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("ridge", [0, 0.1])
@pytest.mark.parametrize(("n", "p"), [(40, 25), (50, 600)])
def test_units_play_no_part(n, p, ridge, standardize):
    X, y = regression(n, p, noise=3, correlation=0.9)
    rng = np.random.default_rng(0)
    units = rng.choice([-1, 1], p) * 10 ** rng.uniform(-8, 8, p)
    model = bl.BestLinearModel(bl.Sparse(8), ridge=ridge, standardize=standardize)
    expected = model.fit(X, y).coef_
    np.testing.assert_allclose(model.fit(X * units, y * -1e-7).coef_ * units / -1e-7, expected, rtol=1e-7)


def positive_loss(task, columns):
    A, B = task.augmented(list(columns))
    return nnls(A, B[:, 0])[1] ** 2 / 2


@pytest.mark.parametrize("setting", SETTINGS)
def test_positive_equals_brute_force(setting):
    task = Task(*regression(40, 11, seed=3), **SETTINGS[setting])
    model = task.fit(bl.Sparse(3, positive=True), search="deep")
    best = min(positive_loss(task, columns) for columns in combinations(range(len(task.free)), 3))
    assert task.constrained(model.coef_).min() >= 0
    assert len(chosen(task, model)) <= 3
    assert task.checked_loss(model) == pytest.approx(best, rel=1e-8)


@pytest.mark.parametrize("setting", ["plain", "all", "all_no_intercept"])
@pytest.mark.parametrize("p", [300, 1200])
def test_no_exchange_improves_a_wide_positive_fit(p, setting):
    task = Task(*regression(40, p, seed=3), **SETTINGS[setting])
    model = task.fit(bl.Sparse(3, positive=True))
    support, loss = chosen(task, model), task.checked_loss(model)
    assert task.constrained(model.coef_).min() >= 0
    assert loss == pytest.approx(positive_loss(task, support), rel=1e-8)
    for rest in combinations(support, 2):
        others = set(range(len(task.free))) - set(support)
        assert min(positive_loss(task, [*rest, j]) for j in others) >= loss * (1 - 1e-6)


@pytest.mark.parametrize("name", ["hitters", "eyedata", "cookie"])
def test_positive_with_room_for_all_is_nonnegative_least_squares(real_data, name):
    task = Task(real_data(name)["X"], real_data(name)["y"])
    model = task.fit(bl.Sparse(1000, positive=True))
    assert model.coef_.min() >= 0
    assert task.checked_loss(model) == pytest.approx(positive_loss(task, task.free), rel=1e-6)


@pytest.mark.parametrize("targets", [None, 3])
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "p"), [(50, 20), (50, 310), (40, 1100)])
def test_no_exchange_of_groups_improves_the_fit(n, p, setting, targets):
    task = Task(*regression(n, p, targets=targets), **SETTINGS[setting])
    groups = np.random.default_rng(0).permutation(p) // 4
    model = task.fit(bl.GroupSparse(2, groups))
    labels, loss = groups[task.free], task.checked_loss(model)
    used = np.unique(labels[chosen(task, model)])
    assert len(used) == 2
    assert loss == pytest.approx(task.loss_on(np.flatnonzero(np.isin(labels, used))), rel=1e-8)
    assert model.report_.status == "swap_optimal"
    pairs = [(stays, new) for stays in used for new in np.unique(labels)]
    assert min(task.loss_on(np.flatnonzero(np.isin(labels, two))) for two in pairs) >= loss * (1 - 1e-6)


@pytest.mark.parametrize("setting", ["plain", "all"])
@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize(("p", "k"), [(12, 0), (12, 1), (12, 12), (12, 20), (300, 0), (300, 1)])
def test_a_size_that_leaves_no_subset_untried_is_optimal(p, k, width, setting):
    task, groups = Task(*regression(40, p), **SETTINGS[setting]), np.arange(p) // width
    constraint = bl.Sparse(k) if width == 1 else bl.GroupSparse(k, groups)
    labels = groups[task.free]
    subsets = combinations(np.unique(labels), min(k, len(np.unique(labels))))
    least = min(task.loss_on(np.flatnonzero(np.isin(labels, subset))) for subset in subsets)
    model = task.fit(constraint)
    assert model.report_.status == "optimal"
    assert task.checked_loss(model) == pytest.approx(least, rel=1e-8)
    assert model.report_.lower_bound == pytest.approx(least, rel=1e-8)


@pytest.mark.parametrize("p", [30, 600])
def test_a_group_whose_columns_differ_too_little_to_score_is_not_ruled_out(p):
    """Only the difference of the first group's columns, a part in 10⁷ of them, explains y."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((80, p)), rng.standard_normal(80)
    X[:, 1] = X[:, 0] + 1e-7 * y
    model = bl.BestLinearModel(bl.GroupSparse(2, np.arange(p) // 2)).fit(X, y + 0.1 * X[:, 5])
    assert model.coef_[0] != 0 or model.report_.status == "stationary"


def test_groups_may_be_named():
    X, y = regression(50, 9)
    by_name = bl.BestLinearModel(bl.GroupSparse(1, list("cabcabcab"))).fit(X, y)
    by_number = bl.BestLinearModel(bl.GroupSparse(1, [7, -1, 3] * 3)).fit(X, y)
    np.testing.assert_array_equal(by_name.coef_, by_number.coef_)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("n", "p"), [(50, 12), (30, 300), (30, 1100)])
def test_a_dictionary_equals_brute_force_over_its_atoms(n, p, setting):
    task = Task(*regression(n, p), **SETTINGS[setting])
    atoms = np.random.default_rng(0).standard_normal((p, 14 if p < 100 else 5))
    model = task.fit(bl.Sparse(2, dictionary=atoms), search="deep")
    A, B = task.augmented()
    on_atoms = A @ (atoms[task.free] * (task.norms / task.units)[:, None])
    pairs = combinations(range(atoms.shape[1]), 2)
    best = min(np.linalg.lstsq(on_atoms[:, pair], B, rcond=None)[1][0] / 2 for pair in pairs)
    assert task.checked_loss(model) == pytest.approx(best, rel=1e-8)
    assert np.count_nonzero(model.atom_weights_) == 2
    theta = task.constrained(model.coef_)[:, 0]
    np.testing.assert_allclose(theta, atoms[task.free] @ model.atom_weights_, atol=1e-10)


def test_size_zero_leaves_the_intercept_and_the_kept_columns():
    task = Task(*regression(40, 10), keep=(2, 5))
    model = task.fit(bl.Sparse(0))
    assert model.support_.tolist() == [2, 5]
    assert task.checked_loss(model) == pytest.approx(np.sum(task.response**2) / 2)


@pytest.mark.parametrize("setting", ["plain", "all"])
@pytest.mark.parametrize("p", [15, 400])
def test_targets_are_fitted_independently(p, setting):
    task = Task(*regression(50, p, targets=3), **SETTINGS[setting])
    model = task.fit(bl.Sparse(4))
    alone = [task.for_target(t).fit(bl.Sparse(4)) for t in range(3)]
    np.testing.assert_allclose(model.coef_, [one.coef_ for one in alone], rtol=1e-8)
    np.testing.assert_allclose(model.predict(task.X).T, [one.predict(task.X) for one in alone], rtol=1e-7)
    assert set(model.support_) == set().union(*(one.support_ for one in alone))


def test_a_column_of_targets_keeps_its_axis():
    X, y = regression(30, 6)
    model = bl.BestLinearModel(bl.Sparse(2)).fit(X, y[:, None])
    assert (model.coef_.shape, model.intercept_.shape, model.predict(X).shape) == ((1, 6), (1,), (30, 1))


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_model_built_in_stages_is_swap_optimal(setting):
    assert_swap_optimal(Task(*regression(200, 500, noise=2), **SETTINGS[setting]), 70)


@pytest.mark.parametrize("search", ["fast", "auto"])
def test_a_large_model_beats_matching_pursuit(search):
    X, y = regression(600, 4000, noise=2, correlation=0, spread=0)
    task = Task(X, y)
    pursuit = OrthogonalMatchingPursuit(n_nonzero_coefs=250).fit(X, y)
    loss = refitted_loss(task, task.fit(bl.Sparse(250), search=search), 250)
    assert loss < task.loss(pursuit.coef_, pursuit.intercept_)


def test_a_model_that_uses_up_the_rows_beats_matching_pursuit():
    ratios = []
    for seed in range(6):
        X, y = regression(100, 3000, seed, noise=2, correlation=0, spread=0)
        task, pursuit = Task(X, y), OrthogonalMatchingPursuit(n_nonzero_coefs=40).fit(X, y)
        loss = refitted_loss(task, task.fit(bl.Sparse(40)), 40)
        ratios.append(loss / task.loss(pursuit.coef_, pursuit.intercept_))
    assert np.prod(ratios) < 1


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_model_that_uses_up_the_rows_is_swap_optimal(setting):
    assert_swap_optimal(Task(*regression(50, 1000, noise=2, correlation=0), **SETTINGS[setting]), 20)


def test_a_limit_that_is_not_reached_changes_nothing():
    X, y = regression(60, 1500, noise=5, correlation=0)
    free = bl.BestLinearModel(bl.Sparse(29)).fit(X, y)
    limited = bl.BestLinearModel(bl.Sparse(29), max_iter=free.n_iter_).fit(X, y)
    np.testing.assert_array_equal(limited.coef_, free.coef_)


def test_stages_end_at_the_iteration_limit():
    X, y = regression(160, 900, noise=2)
    with pytest.warns(ConvergenceWarning):
        model = bl.BestLinearModel(bl.Sparse(141), ridge=1e-3, max_iter=1).fit(X, y)
    assert model.n_iter_ <= 2


@pytest.mark.parametrize("search", ["fast", "auto"])
def test_stages_end_when_the_rows_run_out(search):
    X, y = regression(90, 900)
    model = bl.BestLinearModel(bl.Sparse(200), search=search).fit(X, y)
    assert len(model.support_) < 90
    np.testing.assert_allclose(model.predict(X), y, atol=1e-4 * y.std())


def test_stages_treat_weights_as_repeated_rows():
    X, y = regression(400, 1500, noise=2, correlation=0)
    repeats = np.random.default_rng(0).integers(4, 9, len(y))
    model = bl.BestLinearModel(bl.Sparse(150), search="fast")
    weighted = model.fit(X, y, repeats).coef_.copy()
    np.testing.assert_allclose(model.fit(X.repeat(repeats, 0), y.repeat(repeats)).coef_, weighted, rtol=1e-6)
