"""A level that the fit never saw, against the weighted average of the predictions for those that it did."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import mixed_table
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut

import bestlin as bl

pytestmark = pytest.mark.filterwarnings("ignore:.*never saw")

TABLE, y = mixed_table(2, 160, (5, 4), 2)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 3, len(y))
MODELS = {
    "plain": (bl.BestLinearModel(), y),
    "no intercept": (bl.BestLinearModel(fit_intercept=False, ridge=0.1), y),
    "kept": (bl.BestLinearModel(bl.Sparse(1), keep=["c0", "c1"]), y),
    "lasso": (bl.BestLinearModel(bl.L1Penalty(0.01)), y),
    "bounds": (bl.BestLinearModel(bl.Box(0.1, 2)), y),
    "products": (bl.BestLinearModel(degree=2, ridge=0.1), np.c_[y, y**2]),
    "bounded products": (bl.BestLinearModel(bl.Box(0.01, 2), degree=2, ridge=0.1), y),
    "classes": (bl.BestLinearClassifier(ridge=0.1), np.digitize(y, np.quantile(y, [0.3, 0.6]))),
    "survival": (bl.BestLinearSurvival(ridge=0.1), np.c_[np.exp(-y), np.arange(len(y)) % 4 > 0]),
}


def linear(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def averaged(model, rows, columns):
    if not columns:
        return linear(model, rows)
    shares = pd.Series(WEIGHTS).groupby(TABLE[columns[0]]).sum() / WEIGHTS.sum()
    return sum(s * averaged(model, rows.assign(**{columns[0]: v}), columns[1:]) for v, s in shares.items())


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("columns", [["c0"], ["c0", "c1"]], ids=len)
def test_a_new_level_gets_the_average_effect(name, columns):
    model, target = MODELS[name]
    model, rows = clone(model).fit(TABLE, target, WEIGHTS), TABLE[:6]
    mixed = pd.concat([rows.assign(**dict.fromkeys(columns, "new")), rows])
    expected = np.concatenate([averaged(model, rows, columns), linear(model, rows)])
    for copy in model, pickle.loads(pickle.dumps(model)), bl.from_json(model.to_json()):
        np.testing.assert_allclose(linear(copy, mixed), expected, atol=1e-10)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_one_warning_names_the_levels_that_matter(form):
    table = TABLE.assign(clerk=["a", "b"] * 80, n0=TABLE["n0"].mask(TABLE.index == 0))
    model = bl.BestLinearModel(bl.Sparse(0), keep=["n0", "c0", "c1"], missing="mean").fit(table, y, WEIGHTS)
    new = table[:3].assign(c0="Oslo", c1=[None, "Lima", None], clerk="Ann")
    with pytest.warns(UserWarning, match="'Oslo'.*'Lima' and missing values") as caught:
        found = model.predict(form(new))
    assert len(caught) == 1
    assert "Ann" not in str(caught[0].message)
    np.testing.assert_allclose(found, averaged(model, table[:3], ["c0", "c1"]))


def test_a_gap_is_still_refused_unless_the_fit_took_gaps():
    with pytest.raises(ValueError, match=r"'c0' has missing values.*missing=\"mean\""):
        bl.BestLinearModel().fit(TABLE, y).predict(TABLE.assign(c0=None))


@pytest.mark.parametrize("name", ["plain", "kept", "lasso", "products", "classes", "survival"])
@pytest.mark.parametrize("level", ["v0000", "v0002"])
def test_a_level_without_weight_is_one_without_rows(name, level):
    model, target = MODELS[name]
    counts = (TABLE["c0"] != level).to_numpy()
    weighted = clone(model).fit(TABLE, target, WEIGHTS * counts)
    dropped = clone(model).fit(TABLE[counts], target[counts], WEIGHTS[counts])
    np.testing.assert_allclose(linear(weighted, TABLE), linear(dropped, TABLE), atol=1e-6)


@pytest.mark.parametrize("name", ["plain", "no intercept", "kept", "lasso", "products", "classes"])
@pytest.mark.parametrize("level", ["v0000", "v0002"])
def test_a_fold_scores_as_a_refit_does(name, level):
    model, target = MODELS[name]
    is_test = ((TABLE["c0"] == level) | (TABLE["c1"] == level) | (TABLE.index % 9 == 0)).to_numpy()
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    refit = clone(model).fit(TABLE.iloc[train], target[train], WEIGHTS[train])
    settings = model.get_params(deep=False)
    kind = getattr(bl, type(model).__name__ + "CV")
    chosen = kind([settings.pop("constraint")], cv=[(train, test)], **settings).fit(TABLE, target, WEIGHTS)
    if name == "classes":
        expected = log_loss(target[test], refit.predict_proba(TABLE.iloc[test]), sample_weight=WEIGHTS[test])
    else:
        errors = (target[test] - refit.predict(TABLE.iloc[test])) ** 2
        expected = np.average(errors, weights=WEIGHTS[test], axis=0).mean() / 2
    assert chosen.cv_results_["mean_loss"][0] == pytest.approx(expected, rel=1e-5)


def test_leaving_out_the_only_row_of_a_level():
    table = TABLE.assign(c0=["a", *TABLE["c0"][1:-1], "z"])
    scores = bl.BestLinearModelCV([None], cv=LeaveOneOut()).fit(table, y).cv_results_
    for row in 0, len(y) - 1:
        refit = bl.BestLinearModel().fit(table.drop(index=row), np.delete(y, row))
        assert scores[f"split{row}_mse"][0] == pytest.approx((y[row] - refit.predict(table)[row]) ** 2)


def test_hundreds_of_kept_indicators_that_add_up_to_the_intercept():
    shop = np.repeat(np.arange(400), 8)
    target = np.random.default_rng(0).normal(size=len(shop))
    model = bl.BestLinearModel(bl.Sparse(0), keep=range(400)).fit(np.eye(400)[shop], target)
    np.testing.assert_allclose(model.predict(np.eye(400)), target.reshape(400, 8).mean(axis=1), atol=1e-9)


@pytest.mark.parametrize("constraint", [None, bl.Sparse(1)], ids=str)
@pytest.mark.parametrize("absent", [0, 7])
def test_a_new_town_gets_the_average_of_its_county(constraint, absent):
    rng = np.random.default_rng(0)
    town = rng.integers(12, size=300)
    X = pd.DataFrame({"county": [f"C{t // 4}" for t in town], "town": [f"T{t:02d}" for t in town]})
    target = 10.0 * (town // 4) + rng.normal(size=12)[town] + rng.normal(size=300)
    train, test = np.flatnonzero(town != absent), np.flatnonzero(town == absent)
    expected = target[(town != absent) & (town // 4 == absent // 4)].mean()
    model = bl.from_json(bl.BestLinearModel(constraint).fit(X.iloc[train], target[train]).to_json())
    with pytest.warns(UserWarning, match="of the same 'county'"):
        np.testing.assert_allclose(model.predict(X.iloc[test]), expected)
    np.testing.assert_allclose(model.predict(X[:1].assign(county="new", town="new")), target[train].mean())
    scores = bl.BestLinearModelCV([constraint], ridge=0, cv=[(train, test)]).fit(X, target).cv_results_
    assert scores["mean_mse"][0] == pytest.approx(np.mean((target[test] - expected) ** 2))


def test_the_interval_for_a_new_level_allows_for_its_unknown_effect():
    rng = np.random.default_rng(0)
    shop = np.repeat(np.arange(400), 5)
    X = pd.DataFrame({"shop": [f"S{s}" for s in shop]})
    target = 3 * rng.normal(size=400)[shop] + rng.normal(size=2000)
    lower, upper = bl.inference(bl.BestLinearModel(), X[:500], target[:500]).predict_interval(X[500:]).T
    assert 0.9 < np.mean((lower < target[500:]) & (target[500:] < upper)) < 0.99


def test_many_new_rows_of_many_levels_stay_sparse():
    table, target = mixed_table(0, 6000, (2000,), 1)
    model = bl.BestLinearModel(bl.Sparse(2)).fit(table, target)
    new = pd.DataFrame({"n0": np.full(200_000, table["n0"].mean()), "c0": "new"})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        np.testing.assert_allclose(model.predict(new), target.mean())


def test_a_new_level_with_its_own_slope_gets_no_interval():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=90), "site": list("abc") * 30})
    found = bl.inference(bl.BestLinearModel(degree=2), X, X["x"] + rng.normal(size=90))
    with pytest.warns(UserWarning, match="never saw"), pytest.raises(ValueError, match="new level"):
        found.predict_interval(X.assign(site="d"))
