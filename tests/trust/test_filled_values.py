"""No standard error, interval or p-value takes a filled number as observed."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import bestlin as bl

FIGURES = ("coef", "std_error", "p_value", "lower", "upper")


def confounded(seed=0, n=400, p=3):
    """Columns 0 and 2 matter. Column 1 only follows column 0, which half of the rows lack."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    X[:, 1] = X[:, 0] + 0.5 * X[:, 1]
    u = X[:, 0] + 0.5 * X[:, 2] + 0.5 * rng.normal(size=n)
    X[rng.random(n) < 0.5, 0] = np.nan
    return X, u


CASES = {
    "squared": (bl.BestLinearModel(), lambda u: u),
    "products": (bl.BestLinearModel(degree=2), lambda u: u),
    "huber": (bl.BestLinearModel(loss="huber"), lambda u: u),
    "poisson": (bl.BestLinearModel(loss="poisson"), lambda u: np.exp(u).round()),
    "logistic": (bl.BestLinearClassifier(), lambda u: u > 0),
    "cox": (bl.BestLinearSurvival(), lambda u: np.c_[np.exp(-u), np.arange(len(u)) % 4 > 0]),
}


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_the_figures_are_those_of_the_complete_rows(case, is_weighted):
    (model, outcome), (X, u) = CASES[case], confounded()
    y, rows, weights = outcome(u), ~np.isnan(X[:, 0]), 1.0 + is_weighted * (np.arange(400) % 5)
    found = bl.inference(model.set_params(missing="mean"), X, y, sample_weight=weights)
    expected = bl.inference(model, X[rows], y[rows], sample_weight=weights[rows])
    for name in FIGURES:
        assert_allclose(found.table[name], expected.table[name], rtol=1e-5, atol=1e-12)
    assert f"{rows.sum()} complete rows of 400" in str(found)
    if case == "squared":
        assert_allclose(found.predict_interval(X[rows]), expected.predict_interval(X[rows]))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_gap_in_a_category_is_a_level_and_keeps_its_row(form):
    X, y = confounded()
    table = pd.DataFrame(X).add_prefix("x").assign(kind=["a", "b", None, "b"] * 100)
    found = bl.inference(bl.BestLinearModel(missing="mean"), form(table), y)
    assert f"{table['x0'].count()} complete rows" in str(found)


def test_a_sparse_matrix():
    X, y = confounded()
    model = bl.BestLinearModel(missing="mean")
    assert_allclose(*(bl.inference(model, Z, y).table["std_error"] for Z in (X, sparse.csr_array(X))))


@pytest.mark.parametrize("constraint", [None, bl.Sparse(3)], ids=str)
@pytest.mark.parametrize("case", ["squared", "logistic"])
def test_too_few_complete_rows(case, constraint):
    X, u = confounded()
    X[~np.isnan(X[:, 0]) & ((u < 0) | (case == "squared")), 2] = np.nan
    model = type(CASES[case][0])(constraint, missing="mean")
    found = bl.inference(model, X, CASES[case][1](u))
    assert np.isnan([found.table[name] for name in FIGURES]).all()
    assert "too few rows are complete" in str(found)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_after_selection_a_stand_in_for_a_gapped_column_is_no_finding(k):
    X, y = confounded(p=12)
    X[40:, 9] = np.nan  # Gaps in a column that does not matter cost no rows.
    is_found = (
        bl.inference(bl.BestLinearModel(bl.Sparse(k), missing="mean"), X, y).table["p_value"][1:] < 0.05
    )
    assert np.flatnonzero(is_found).tolist() == {1: [], 2: [2], 4: [0, 2]}[k]


def test_a_summary_has_errors_only_without_gaps():
    X, y = confounded()
    model = bl.BestLinearModel(missing="mean")
    assert "std_error" not in model.fit(X, y).summary().table
    assert "std_error" in model.fit(X[:, 1:], y).summary().table
    assert "std_error" in model.fit(X, y, ~np.isnan(X[:, 0])).summary().table
