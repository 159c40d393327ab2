"""Cross-validation equals a loop over the folds, and its rules choose as they say."""

import warnings
from math import comb, log

import numpy as np
import pytest
from references import SETTINGS, Task, regression, uneven_weights
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

import bestlin as bl

_rng = np.random.default_rng(0)
SPLITTERS = {
    "k_fold": KFold(3),
    "overlapping": ShuffleSplit(3, test_size=0.3, train_size=0.6, random_state=0),
    "time_series": TimeSeriesSplit(3, gap=2),
    "bootstrap": [(_rng.choice(90, 90), _rng.choice(90, 30)) for _ in range(3)],
}


def convex_candidates(p):
    groups = np.arange(p) % (p // 3)
    balls = [bl.L1Ball(2.0), bl.L2Ball(0.2), bl.L1Ball(0.5), bl.GroupBall(1.0, groups), bl.L2Ball(0.1)]
    return [*balls, bl.Simplex(), bl.Box(-1 / p, 2 / p), bl.Subspace(np.eye(p)[:, :4] + 0.1), None]


def errors_by_loop(X, y, w, rows, folds, **options):
    errors = np.empty((len(rows), len(folds)))
    for i, (constraint, ridge) in enumerate(rows):
        for f, (train, test) in enumerate(folds):
            model = bl.BestLinearModel(constraint, ridge=ridge, **options).fit(X[train], y[train], w[train])
            errors[i, f] = np.average((y[test] - model.predict(X[test])) ** 2, 0, w[test]).mean()
    return errors


def assert_equals_loop(X, y, candidates, cv, weighted=False, ridge=0.0, groups=None, **options):
    w = uneven_weights(len(y)) if weighted else np.ones(len(y))
    model = bl.BestLinearModelCV(candidates, ridge=ridge, cv=cv, tol=1e-12, **options)
    results = model.fit(X, y, w if weighted else None, groups).cv_results_
    folds = cv if isinstance(cv, list) else list(cv.split(X, y, groups))
    rows = [(constraint, value) for constraint in candidates for value in np.atleast_1d(ridge)]
    errors = errors_by_loop(X, y, w, rows, folds, tol=1e-12, **options)
    assert list(zip(results["constraint"], results["ridge"], strict=True)) == rows
    np.testing.assert_allclose([results[f"split{f}_mse"] for f in range(len(folds))], errors.T, rtol=1e-6)
    np.testing.assert_allclose(results["mean_mse"], errors.mean(axis=1), rtol=1e-6)
    np.testing.assert_allclose(results["sem_mse"], errors.std(1, ddof=1) / len(folds) ** 0.5, rtol=1e-4)
    assert (model.constraint_, model.ridge_) == rows[model.best_index_]
    assert errors.mean(axis=1)[model.best_index_] == pytest.approx(errors.mean(axis=1).min(), rel=1e-6)
    refit = bl.BestLinearModel(model.constraint_, ridge=model.ridge_, tol=1e-12, **options).fit(X, y, w)
    np.testing.assert_allclose(model.predict(X), refit.predict(X), atol=1e-6 * y.std())


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("splitter", SPLITTERS)
def test_equals_a_loop(splitter, setting):
    assert_equals_loop(*regression(90, 12), convex_candidates(12), SPLITTERS[splitter], **SETTINGS[setting])


@pytest.mark.parametrize(
    ("p", "splitter", "setting"),
    [
        (300, "k_fold", "plain"),
        (300, "time_series", "all"),
        (300, "bootstrap", "all_no_intercept"),
        (1101, "k_fold", "all"),
        (1101, "overlapping", "plain"),
    ],
)
def test_equals_a_loop_on_wide_data(p, splitter, setting):
    assert_equals_loop(*regression(90, p), convex_candidates(p), SPLITTERS[splitter], **SETTINGS[setting])


def test_ridge_varies_fastest():
    assert_equals_loop(*regression(60, 12), convex_candidates(12), KFold(3), ridge=[0.5, 0.0, 0.01])


def test_groups_reach_the_splitter():
    assert_equals_loop(*regression(60, 12), convex_candidates(12), GroupKFold(4), groups=np.arange(60) % 7)


def test_many_folds():
    assert_equals_loop(*regression(40, 8), [bl.L1Ball(1.0), None, bl.Sparse(1)], LeaveOneOut())


def test_several_targets():
    candidates = [*convex_candidates(12), bl.LowRank(1), bl.LowRank(2), bl.NuclearBall(1.0)]
    assert_equals_loop(*regression(60, 12, targets=3), candidates, KFold(3), weighted=True, standardize=True)


def test_monomials():
    assert_equals_loop(*regression(90, 4), convex_candidates(14), KFold(3), degree=2, standardize=True)


def test_badly_scaled_real_data(real_data):
    data = real_data("hitters")
    assert_equals_loop(
        data["X"], data["y"], [bl.L1Ball(5.0), bl.L1Ball(100.0), bl.L2Ball(9.0), None], KFold(5)
    )


@pytest.mark.parametrize("standardize", [False, True])
def test_a_column_that_varies_only_in_the_test_rows(standardize):
    X, y = regression(60, 9)
    X[20:, 3], X[:40, 4] = 0.1, 1e6 / 3
    assert_equals_loop(X, y, [bl.L1Ball(3.0), bl.Sparse(9), None], KFold(3), standardize=standardize)


def test_test_rows_of_huge_size_do_not_leak_into_training():
    X, y = regression(60, 9)
    X[0, 3] = 1e9
    assert_equals_loop(X, y, [bl.L1Ball(3.0), bl.Sparse(9), None], KFold(3), standardize=True)


@pytest.mark.parametrize("ridge", [0.0, 0.3])
@pytest.mark.parametrize("p", [20, 90])
def test_sparse_folds_exchange_a_column_that_forward_selection_would_keep(p, ridge):
    rng = np.random.default_rng(p)
    X = rng.standard_normal((200, p))
    X[:, 2] = X[:, :2].sum(axis=1) + 1.2 * X[:, 2]
    y = X[:, :2].sum(axis=1) + 0.1 * rng.standard_normal(200)
    assert bl.BestLinearModel(bl.Sparse(1), ridge=ridge).fit(X, y).support_.tolist() == [2]
    scores = bl.BestLinearModelCV([bl.Sparse(2)], ridge=ridge).fit(X, y).cv_results_["mean_mse"]
    on_true_columns = bl.BestLinearModelCV([None], ridge=ridge).fit(X[:, :2], y).cv_results_["mean_mse"]
    np.testing.assert_allclose(scores, on_true_columns, rtol=1e-8)


def strong_signal(n=120, p=300, targets=()):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, (X[:, [3, 10, 17]] @ [3, -2, 2.5] + 0.3 * rng.standard_normal((*targets, n))).T + 1


@pytest.mark.parametrize("setting", ["plain", "all", "all_no_intercept"])
@pytest.mark.parametrize("p", [300, 1200])
def test_sparse_folds_equal_a_loop_where_the_columns_are_plain_to_see(p, setting):
    candidates = [bl.Sparse(3), bl.Sparse(2, positive=True), bl.GroupSparse(3, np.arange(p) // 2)]
    assert_equals_loop(*strong_signal(p=p), candidates, KFold(3), **SETTINGS[setting])


@pytest.mark.parametrize("rule", ["min", "1se", "bic", "ebic"])
def test_every_rule_finds_a_strong_signal(rule):
    model = bl.BestLinearModelCV(rule=rule).fit(*strong_signal(p=30))
    np.testing.assert_allclose(model.coef_, np.bincount([3, 10, 17], [3, -2, 2.5], 30), atol=0.1)
    assert rule in ("min", "bic") or model.support_.tolist() == [3, 10, 17]
    assert model.report_.status == "swap_optimal"


def test_the_default_grid():
    results = bl.BestLinearModelCV().fit(*strong_signal(n=60)).cv_results_
    sizes = [constraint.k for constraint in results["constraint"][::7]]
    assert results["ridge"].tolist() == [0, 0.001, 0.01, 0.1, 0.3, 1, 3] * len(sizes)
    assert (sizes[:10], sizes[-1]) == (list(range(10)), 128)
    assert sizes == sorted(set(sizes))
    assert np.isfinite(results["mean_mse"]).all()


def test_one_standard_error_takes_the_smallest_of_the_best_family():
    X, y = regression(80, 30, noise=2)
    model = bl.BestLinearModelCV([bl.L2Ball(), bl.Sparse(), bl.L1Ball()], rule="1se").fit(X, y)
    results = model.cv_results_
    best = results["mean_mse"].argmin()
    family = np.array([type(c) is type(results["constraint"][best]) for c in results["constraint"]])
    close = family & (results["mean_mse"] <= results["mean_mse"][best] + results["sem_mse"][best])
    assert close[model.best_index_]
    assert results["size"][model.best_index_] == results["size"][close].min() < results["size"][best]


@pytest.mark.parametrize("rule", ["bic", "ebic"])
def test_information_criteria_follow_their_formulas(rule):
    task = Task(*regression(50, 9))
    model = bl.BestLinearModelCV(rule=rule, search="deep").fit(task.X, task.y)
    expected = [
        50 * log(2 * task.best_subset_loss(k) / 50 if k else task.y.var())
        + k * log(50)
        + (rule == "ebic") * 2 * log(comb(9, k))
        for k in range(10)
    ]
    np.testing.assert_allclose(model.cv_results_[rule], expected, atol=1e-7)
    assert (model.constraint_, model.ridge_) == (bl.Sparse(np.argmin(expected)), 0)


@pytest.mark.parametrize("rule", ["bic", "ebic"])
def test_information_criteria_take_the_smallest_exact_fit(rule):
    X = regression(50, 12)[0]
    assert bl.BestLinearModelCV(rule=rule).fit(X, X[:, 2] - X[:, 7] + 4).constraint_ == bl.Sparse(2)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    "family",
    [
        bl.L1Ball(),
        bl.L2Ball(),
        bl.GroupBall(groups=np.arange(20) // 2),
        bl.NuclearBall(shape=(4, 5)),
        bl.GroupSparse(groups=np.arange(20) // 2),
        bl.LowRank(shape=(4, 5)),
        bl.Sparse(dictionary=np.c_[np.eye(20), np.ones(20)]),
    ],
    ids=lambda family: type(family).__name__,
)
@pytest.mark.filterwarnings("ignore:.*large end")
def test_automatic_grids_reach_a_good_model_in_any_units(family, standardize):
    X, y = strong_signal(p=20)
    model = bl.BestLinearModelCV(family, standardize=standardize, cv=3).fit(X * 1e-4, y * 1e5)
    assert (np.diff(model.cv_results_["size"]) >= 0).all()
    assert model.cv_results_["mean_mse"].min() < 2 * (0.3 * 1e5) ** 2
    assert type(model.constraint_) is type(family)


def test_it_warns_only_at_the_large_end_of_an_automatic_grid():
    X, y = strong_signal(p=20)
    with pytest.warns(UserWarning, match="large end.*max_k"):
        bl.BestLinearModelCV(max_k=2).fit(X, y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert bl.BestLinearModelCV([bl.Sparse(1), bl.Sparse(2)]).fit(X, y).constraint_.k == 2
        assert bl.BestLinearModelCV().fit(X[:, [3, 10, 17]], y).constraint_.k == 3


def test_a_fold_that_stops_short_warns():
    with pytest.warns(ConvergenceWarning) as caught:
        bl.BestLinearModelCV(bl.NuclearBall(1.0, (4, 5)), max_iter=1).fit(*regression(40, 20))
    assert "in a fold" in str(caught[0].message)


def test_an_activation_is_applied_in_the_folds():
    X, y = strong_signal(p=20)
    y = np.tanh(y / 8)
    results = (
        bl.BestLinearModelCV([bl.L1Ball(0.5), None], cv=KFold(5), activation="tanh", tol=1e-12)
        .fit(X, y)
        .cv_results_
    )
    rows, folds = [(bl.L1Ball(0.5), 0), (None, 0)], list(KFold(5).split(X))
    errors = errors_by_loop(X, y, np.ones(len(y)), rows, folds, activation="tanh", tol=1e-12)
    np.testing.assert_allclose(results["mean_mse"], errors.mean(axis=1), rtol=1e-5)


def largest(k):
    return bl.Projection(lambda v: np.where(np.abs(v) >= np.sort(np.abs(v))[-k], v, 0))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "candidates", [[bl.LowRank(1, shape=(3, 4)), bl.LowRank(1, shape=(2, 6))], [largest(2), largest(8)]]
)
def test_a_score_does_not_depend_on_unrelated_candidates(candidates):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 12))
    y = X @ rng.normal(size=12) + rng.normal(size=100)

    def scores(listed):
        return bl.BestLinearModelCV(listed, cv=3).fit(X, y).cv_results_["mean_mse"]

    np.testing.assert_allclose(scores(candidates), [scores([one])[0] for one in candidates])


@pytest.mark.parametrize("rule", ["bic", "evidence"])
def test_frequencies_reach_as_many_columns_as_repeated_rows(rule):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16, 10))
    y = X[:, :8] @ np.arange(1, 9) + rng.normal(size=16) / 100
    counted = bl.BestLinearModelCV(rule=rule, weights="frequency").fit(X, y, np.full(16, 50))
    repeated = bl.BestLinearModelCV(rule=rule).fit(X.repeat(50, axis=0), y.repeat(50))
    np.testing.assert_allclose(counted.coef_, repeated.coef_, atol=1e-8)
