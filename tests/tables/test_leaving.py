"""A model as a selector, as formulas and as JSON."""

import json
import re

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import dummies, mixed_table
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, PredefinedSplit, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bestlin as bl

TABLE, y = mixed_table(rows=60)
X = np.random.default_rng(0).standard_normal((60, 6)) * [1, 1e6, 1, 1, 1, 1]
exact = 2 + 3e-6 * X[:, 1] - 0.5 * X[:, 4]


def test_a_model_selects_in_a_pipeline():
    pipeline = make_pipeline(bl.BestLinearModel(bl.Sparse(2)), StandardScaler(), LinearRegression()).fit(
        X, exact
    )
    assert pipeline[0].get_support(indices=True).tolist() == [1, 4]
    np.testing.assert_allclose(pipeline.predict(X), exact)
    np.testing.assert_array_equal(pipeline[0].transform(sparse.csr_array(X)).toarray(), X[:, [1, 4]])
    np.testing.assert_array_equal(pipeline[0].transform(da.from_array(X)).compute(), X[:, [1, 4]])


def test_a_monomial_selects_its_columns():
    model = bl.BestLinearModel(bl.Sparse(1), degree=2).fit(X, X[:, 0] * X[:, 5])
    assert list(model.get_feature_names_out()) == ["x0", "x5"]


@pytest.mark.parametrize(("library", "form"), [("pandas", pd.DataFrame), ("polars", pl.from_pandas)])
def test_tables_come_out_as_they_went_in(library, form):
    model = bl.BestLinearModel(bl.Sparse(5)).set_output(transform=library)
    chosen = model.fit_transform(form(TABLE), y)
    assert chosen.equals(form(TABLE[model.get_feature_names_out()]))
    assert chosen.shape[1] == 5
    make_pipeline(StandardScaler(), bl.BestLinearModel()).set_output(transform=library).fit(X, exact)


@pytest.mark.parametrize("form", [pl.from_pandas, pa.Table.from_pandas])
def test_other_tables_come_out_as_pandas_with_their_types(form):
    model = bl.BestLinearModel(bl.Sparse(5)).set_output(transform="pandas")
    pd.testing.assert_frame_equal(model.fit_transform(form(TABLE), y), TABLE[model.get_feature_names_out()])


def test_equations():
    table = pd.DataFrame({"t": [0.0, 1, 2, 3, 5, 8], "wet": list("nynyyn")})
    is_wet = table["wet"] == "y"
    Y = pd.DataFrame({"up": 1 / 3 - 2 * table["t"] ** 2, "down": -7 + 0.25 * table["t"] * is_wet})
    model = bl.BestLinearModel(bl.Sparse(1), degree=2).fit(table, Y)
    assert model.equations(3) == "up = 0.333 - 2 t^2\ndown = -7 + 0.25 t [wet=y]"
    assert bl.BestLinearModel(bl.Sparse(0), fit_intercept=False).fit(X, y).equations() == "y = 0"
    counts = bl.BestLinearModel(bl.Sparse(1), loss="poisson").fit(X, np.exp(X[:, 2] + 1 + y), offset=y)
    assert counts.equations(2) == "log mean(y) = 1 + 1 x2 + offset"
    classes = bl.BestLinearClassifier(bl.Sparse(1), ridge=0.1)
    assert classes.fit(X, np.where(y > 0, "b", "a")).equations().startswith("log odds(b) = ")
    assert len(classes.fit(X, np.arange(60) % 3).equations().splitlines()) == 3


GAPPED = TABLE.assign(c0=TABLE["c0"].mask(TABLE.index < 5), n1=TABLE["n1"].mask(TABLE.index > 50))
TIMES = np.c_[np.exp(-y), np.ones(60)]
STORED = {
    "table": (bl.BestLinearModel(bl.Sparse(4), missing="mean", keep=("c0",), time_limit=np.inf), GAPPED, y),
    "ols": (bl.BestLinearModel(), pd.DataFrame(X, columns=range(1, 7)), np.c_[y, exact]),
    "monomials": (bl.BestLinearModel(bl.Sparse(2), degree=3, activation="softplus"), X[:, 2:], abs(y)),
    "box": (bl.BestLinearModel(bl.Box(-np.inf, np.ones(6)), loss="huber"), X, y),
    "dictionary": (bl.BestLinearModel(bl.Sparse(1, dictionary=sparse.eye(6).tocsr())), X, y),
    "groups": (
        bl.BestLinearModel(
            bl.GroupSparse(1, pd.Series(list("aabbcc"))), random_state=np.random.default_rng(1)
        ),
        X,
        y,
    ),
    "cv": (
        bl.BestLinearModelCV([bl.Sparse(), bl.L1Ball(1.0), None], cv=RepeatedKFold(n_splits=2, n_repeats=2)),
        X,
        y,
    ),
    "folds": (bl.BestLinearModelCV(cv=list(KFold(2).split(X)), random_state=np.random.RandomState(0)), X, y),
    "loo": (bl.BestLinearModelCV([None], cv=LeaveOneOut()), X, y),
    "predefined": (bl.BestLinearModelCV([None], cv=PredefinedSplit(np.arange(60) % 2)), X, y),
    "classes": (bl.BestLinearClassifier(ridge=0.1, class_weight={0: 2.0}), TABLE, np.arange(60) % 3),
    "labels": (bl.BestLinearClassifierCV(rule="bic"), X, pd.Series(np.where(y > 0, "é", "no"))),
    "survival": (bl.BestLinearSurvival(bl.Sparse(2)), TABLE, TIMES),
}


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON.")


@pytest.mark.parametrize("case", STORED)
def test_json_gives_the_model_back_whole(case):
    model, rows, target = STORED[case]
    text = model.fit(rows, target).to_json()
    json.loads(text, parse_constant=refuse)
    restored = bl.from_json(text)
    assert type(restored) is type(model)
    assert restored.to_json() == text
    # A parameter's series or matrix comes back as an array, which prints otherwise.
    assert str(restored.summary()).split("  data  ")[1] == str(model.summary()).split("  data  ")[1]
    np.testing.assert_array_equal(restored.predict(rows), model.predict(rows))
    assert vars(clone(restored).fit(rows, target)).keys() == vars(restored).keys() == vars(model).keys()


def test_json_holds_only_the_nonzeros_of_a_wide_model():
    model = bl.BestLinearModel(bl.Sparse(2), degree=4).fit(dummies(TABLE), y)
    assert model.coef_.size > 3000 > len(model.to_json())


def test_a_users_code_is_refused_by_name():
    class Halves(KFold):
        pass

    with pytest.raises(ValueError, match=r"constraint.*Projection"):
        bl.BestLinearModel(bl.Projection(lambda v: v, convex=True)).fit(X[:, 2:], y).to_json()
    with pytest.raises(ValueError, match=r"cv.*Halves"):
        bl.BestLinearModelCV(cv=Halves(2)).fit(X, y).to_json()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (r"\}$", "", "not a bestlin model"),
        ('"BestLinearModel"', '"Path"', "not a bestlin model"),
        (r'"version": \d+', '"version": 99', "upgrade bestlin"),
        ('"Sparse"', '"fit_path"', "damaged"),
        ('"n_features_in_": 6', '"n_features_in_": 7', "damaged"),
    ],
)
def test_other_text_is_refused(old, new, complaint):
    with pytest.raises(ValueError, match=complaint):
        bl.from_json(re.sub(old, new, bl.BestLinearModel(bl.Sparse(2)).fit(X, y).to_json()))
