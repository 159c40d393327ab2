"""rule="average", against the folds' models fitted one by one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold

import bestlin as bl
from bestlin import BestLinearModel, BestLinearModelCV, L1Penalty

FOLDS = KFold(4, shuffle=True, random_state=0)


def regression(n=80, p=12, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    y = X[:, :3] @ [1, -1, 0.5] + rng.normal(size=n) + 5
    return X * np.geomspace(0.1, 10, p) + 3, y


def average(**options):
    return BestLinearModelCV(rule="average", **options)


def test_it_is_the_weighted_mean_of_the_folds_lassos():
    X, y = regression()
    alphas = [1, 0.1, 0.03, 0.01]
    model = average(candidates=[L1Penalty(alpha) for alpha in alphas], cv=FOLDS).fit(X, y)
    splits = list(FOLDS.split(X))
    fits = [[Lasso(alpha, tol=1e-12, max_iter=10**5).fit(X[a], y[a]) for a, _ in splits] for alpha in alphas]
    errors = [[fit.predict(X[b]) - y[b] for fit, (_, b) in zip(row, splits, strict=True)] for row in fits]
    weights = np.square(errors).sum(axis=(1, 2)) ** (-len(y) / 8)
    weights /= weights.sum()
    np.testing.assert_allclose(model.cv_results_["weight"], weights, atol=1e-5)
    np.testing.assert_allclose(
        model.coef_, weights @ np.mean([[f.coef_ for f in r] for r in fits], 1), atol=1e-4
    )
    assert model.intercept_ == pytest.approx(
        weights @ np.mean([[f.intercept_ for f in r] for r in fits], 1), abs=1e-3
    )
    assert model.constraint_ == L1Penalty(alphas[weights.argmax()])
    assert model.report_.rss == pytest.approx(np.sum((model.predict(X) - y) ** 2))


def outcome_of(loss, u, rng):
    if loss == "classes":
        return (np.c_[u, -u, 0 * u] + rng.gumbel(size=(len(u), 3))).argmax(axis=1)
    if loss == "cox":
        return np.c_[rng.exponential(np.exp(-u)), rng.random(len(u)) < 0.8]
    if loss == "targets":
        return np.c_[u, -u] + rng.normal(size=(len(u), 2))
    return rng.poisson(np.exp(u) * rng.gamma(2, 0.5, len(u))) + 0.5 * (loss == "gamma")


@pytest.mark.parametrize(
    "loss",
    ["targets", "classes", "cox", "poisson", "gamma", "huber", "negative_binomial", "tweedie", "quantile"],
)
def test_every_outcome_averages_its_folds_and_is_stored(loss):
    rng = np.random.default_rng(1)
    X, weights = rng.normal(size=(120, 4)) + 2, rng.uniform(0.5, 2, 120)
    y, ridges = outcome_of(loss, X[:, 0] - X[:, 1], rng), [0.001, 0.03, 1]
    kind = {"classes": "Classifier", "cox": "Survival"}.get(loss, "Model")
    options = {} if loss in ("targets", "classes", "cox") else {"loss": loss}
    one, choosing = getattr(bl, f"BestLinear{kind}"), getattr(bl, f"BestLinear{kind}CV")
    model = choosing([None], ridge=ridges, rule="average", cv=FOLDS, **options).fit(X, y, weights)
    fits = [[one(ridge=r, **options).fit(X[a], y[a], weights[a]) for a, _ in FOLDS.split(X)] for r in ridges]
    for name in ("coef_", "intercept_"):
        means = np.mean([[getattr(fit, name) for fit in row] for row in fits], axis=1)
        np.testing.assert_allclose(
            getattr(model, name), np.tensordot(model.cv_results_["weight"], means, 1), atol=5e-3
        )
    best = one(**options).fit(X, y, weights).report_
    # Those two report another loss than they minimise: with a sharp corner, or at each fit's own dispersion.
    least = best.loss * (0.99 if loss in ("quantile", "negative_binomial") else 1)
    assert least <= model.report_.loss < model.report_.null_loss
    assert model.report_.null_loss == pytest.approx(best.null_loss, rel=0.05 if "binomial" in loss else 1e-6)
    automatic = choosing(rule="average", **options).fit(X, y)
    for restored in (bl.from_json(automatic.to_json()), pickle.loads(pickle.dumps(automatic))):
        assert (restored.predict(X) == automatic.predict(X)).all()
        assert restored.report_.status == "averaged"


def test_the_automatic_grid_has_four_kinds_and_no_units():
    X, y = regression()
    model = average().fit(X, y)
    results = pd.DataFrame(model.cv_results_)
    kinds = {
        (type(c).__name__, ridge > 0) for c, ridge in zip(results.constraint, results.ridge, strict=True)
    }
    assert kinds >= {("Sparse", False), ("L1Penalty", False), ("L1Penalty", True), ("NoneType", True)}
    assert results.weight.sum() == pytest.approx(1)
    assert results.weight[model.best_index_] == pytest.approx(results.weight.max())
    other = 1e3 * X / np.geomspace(0.1, 10, 12) ** 2
    for rows in (other, sparse.csr_array(other)):
        np.testing.assert_allclose(
            average().fit(rows, 1e4 * y).predict(rows), 1e4 * model.predict(X), rtol=1e-5
        )
    assert (average(n_threads=2).fit(X, y).coef_ == average(n_threads=1).fit(X, y).coef_).all()


@pytest.mark.parametrize("true", [4, 200])
def test_it_is_close_to_the_better_of_a_subset_and_a_ridge(true):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(2100, 200))
    y = X[:, :true].sum(axis=1) / np.sqrt(true) + 0.5 * rng.normal(size=2100)
    models = [
        average(max_k=30),
        BestLinearModel(bl.Sparse(4)),
        BestLinearModelCV([None], ridge=[0.01, 0.1, 1, 10]),
    ]
    ours, *others = (np.mean((m.fit(X[:100], y[:100]).predict(X[100:]) - y[100:]) ** 2) for m in models)
    assert ours < 1.1 * min(others)
    assert ours < 0.7 * max(others)


@pytest.mark.parametrize(("n", "counted"), [(80, 80), (400, 200)])
def test_classes_are_weighed_by_their_likelihood(n, counted):
    X, y = regression(n)
    model = bl.BestLinearClassifierCV(rule="average").fit(X, y > 5)
    losses, weights = model.cv_results_["mean_loss"], model.cv_results_["weight"]
    np.testing.assert_allclose(
        weights / weights.max(), np.exp(-counted * (losses - losses.min()) / 4), atol=1e-6
    )
    assert model.report_.loss == pytest.approx(log_loss(y > 5, model.predict_proba(X), normalize=False))


def test_only_frequencies_have_a_scale():
    X, y = regression()
    weights = np.random.default_rng(3).integers(1, 4, len(y))
    first, second = (average(cv=FOLDS).fit(X, y, scale * weights) for scale in (1, 1e-3))
    np.testing.assert_allclose(first.coef_, second.coef_, rtol=1e-4)
    counted = average(cv=FOLDS, weights="frequency").fit(X, y, weights)
    assert counted.cv_results_["weight"].max() > first.cv_results_["weight"].max()


@pytest.mark.filterwarnings("ignore:Column 'name'")
def test_a_table_with_gaps_rare_levels_and_identifiers():
    X, y = regression(120, 4)
    rng = np.random.default_rng(4)
    towns = np.r_[["rare"], rng.choice(list("abc"), 119)]
    table = pd.DataFrame(X).add_prefix("x").assign(town=towns, name=[f"n{i}" for i in range(120)])
    table.loc[::9, "x0"] = np.nan
    y = y + 3 * (towns == "b")
    renamed = table.assign(town=table.town.replace({"a": "z"}))
    model, other = (average(missing="mean", keep=["x3"]).fit(rows, y) for rows in (table, renamed))
    np.testing.assert_allclose(model.predict(table), other.predict(renamed), rtol=1e-6)
    assert "name" not in model.get_feature_names_out()
    assert model.report_.rss == pytest.approx(np.sum((model.predict(table) - y) ** 2))


def test_a_perfect_fit_and_a_constant():
    X, _ = regression()
    exact = average().fit(X, 2 * X[:, 5] + 1)
    np.testing.assert_allclose(exact.coef_, 2 * (np.arange(12) == 5), atol=1e-6)
    for value in (0.0, 7.0):
        np.testing.assert_allclose(average().fit(X, np.full(80, value)).predict(X), value)


def test_it_claims_no_more_than_an_average_can():
    X, y = regression()
    model = average(candidates=[None]).fit(X, y)
    report, text = model.report_, str(model.summary())
    assert report.status == "averaged"
    assert report.gap is report.rank is report.noise_variance is report.lower_bound is None
    assert "std_error" not in model.summary().table
    assert "an average of" in text
    assert "optimal" not in text
    for study in (bl.inference, bl.stability):
        with pytest.raises(ValueError, match='rule="average"'):
            study(model, X, y)
    with pytest.raises(ValueError, match='search="exact"'):
        average(search="exact").fit(X, y)
