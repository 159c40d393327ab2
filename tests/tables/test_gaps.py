"""missing="mean", against scikit-learn's imputer."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import dummies, mixed_table
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import bestlin as bl

rng = np.random.default_rng(0)
FULL = rng.standard_normal((60, 5)) * (rng.random((60, 5)) < 0.7) + np.arange(60)[:, None] / 20 * [
    0,
    1,
    0,
    0,
    0,
]
y = FULL @ [1, -2, 0, 0.5, 0] + 0.1 * rng.standard_normal(60)
X = np.where(rng.random(FULL.shape) < [0.2, 0.3, 0, 0.1, 0], np.nan, FULL)
FORMS = {
    "array": np.array,
    "columns": np.asfortranarray,
    "masked": np.ma.masked_invalid,
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
    "nullable": lambda X: pd.DataFrame(X).astype("Float64"),
    "polars": lambda X: pl.DataFrame(X).fill_nan(None),
}


@pytest.mark.parametrize("form", FORMS)
def test_gaps_take_the_training_means(form):
    given = FORMS[form](X[:40])
    model = bl.BestLinearModel(bl.Sparse(3), missing="mean").fit(given, y[:40])
    expected = make_pipeline(SimpleImputer(), bl.BestLinearModel(bl.Sparse(3))).fit(X[:40], y[:40])
    np.testing.assert_allclose(model.predict(FORMS[form](X[40:])), expected.predict(X[40:]))
    with pytest.raises(ValueError, match=r'Column.*missing="mean"'):
        bl.BestLinearModel().fit(given, y[:40])  # Which also shows that its gaps are still there.


def test_a_column_without_gaps_in_the_fit_may_have_them_later():
    model = bl.BestLinearModel(missing="mean").fit(FULL, y)
    expected = model.predict(np.where(np.isnan(X), FULL.mean(axis=0), X))
    np.testing.assert_allclose(model.predict(X), expected)
    np.testing.assert_allclose(model.predict(da.from_array(X, chunks=20)).compute(), expected)


def test_a_weight_is_a_repeated_row():
    weights, model = np.arange(60) % 3, bl.BestLinearModel(missing="mean")
    expected = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict(X)
    np.testing.assert_allclose(model.fit(X, y, weights).predict(X), expected)


def test_each_fold_learns_its_own_means():
    results = bl.BestLinearModelCV([None], missing="mean", cv=KFold(3)).fit(X, y).cv_results_
    pipeline = make_pipeline(SimpleImputer(), bl.BestLinearModel())
    expected = -cross_val_score(pipeline, X, y, cv=KFold(3), scoring="neg_mean_squared_error")
    np.testing.assert_allclose([results[f"split{fold}_mse"][0] for fold in range(3)], expected)


def test_empty_and_constant_columns_stay_out():
    gapped = np.c_[X, np.full(60, np.nan), np.where(y > 0, np.nan, 0.1)]
    assert bl.BestLinearModel(missing="mean").fit(gapped, y).support_.max() == 4


def test_infinity_is_no_gap():
    with pytest.raises(ValueError, match=r"Column 1 .*infinity"):
        bl.BestLinearModel(missing="mean").fit(np.c_[X[:, 0], np.where(y > 0, np.inf, X[:, 1])], y)


@pytest.mark.parametrize("form", [lambda table: table, pl.from_pandas], ids=["pandas", "polars"])
def test_a_missing_category_is_a_level(form):
    table, target = mixed_table()
    gapped = table.assign(
        c1=table["c1"].mask(table.index % 7 == 0), n0=table["n0"].mask(table.index % 5 == 0)
    )
    model = bl.BestLinearModel(missing="mean").fit(form(gapped), target)
    assert "c1=(missing)" in model.get_term_names()
    by_hand = dummies(gapped.fillna({"c1": "z", "n0": gapped["n0"].mean()}))
    np.testing.assert_allclose(model.coef_, bl.BestLinearModel().fit(by_hand, target).coef_)
    with pytest.raises(ValueError, match=r"'c1' has missing values.*missing=\"mean\""):
        bl.BestLinearModel().fit(form(gapped), target)
    with pytest.warns(UserWarning, match="'c0' has missing values, which the fit never saw"):
        model.predict(form(gapped.assign(c0=gapped["c0"].mask(table.index == 3))))


def test_the_other_estimators_and_studies_fill_gaps():
    by_hand, times = SimpleImputer().fit_transform(X), np.c_[np.exp(-y), np.ones(60)]
    for kind, target in ((bl.BestLinearClassifier, y > 0), (bl.BestLinearSurvival, times)):
        expected = kind(ridge=0.1).fit(by_hand, target).coef_
        np.testing.assert_allclose(kind(ridge=0.1, missing="mean").fit(X, target).coef_, expected, atol=1e-7)
    for call in (
        lambda X, **more: bl.fit_path(X, y, bl.Sparse(), **more).coefs,
        lambda X, **more: bl.posterior(X, y, **more).predict(X),
        lambda X, **more: bl.pgd(X, y, None, n_iter=3, **more).coefs,
    ):
        np.testing.assert_allclose(call(X, missing="mean"), call(by_hand), atol=1e-9)


def test_dask_is_refused_by_name():
    with pytest.raises(ValueError, match=r"missing.*Dask"):
        bl.BestLinearModel(missing="mean").fit(da.from_array(X), y)
