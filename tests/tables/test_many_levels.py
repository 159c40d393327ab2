"""Choosing a model charges a column for its levels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bestlin as bl

pytestmark = pytest.mark.filterwarnings("ignore:.*(identifier|never saw|only in case)")


def shops(rows=600):
    """x0 to x3 and the region matter. The postcode goes with x0, and says nothing more."""
    rng = np.random.default_rng(0)
    X, region = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x"), rng.integers(25, size=rows)
    signal = X.iloc[:, :4] @ [0.8, 0.4, 0.4, 0.4] + rng.normal(size=25)[region]
    codes = {
        "region": region,
        "shop": rng.integers(150, size=rows),
        "postcode": (X["x0"] + rng.normal(size=rows)).rank().astype(int) // 8,
        "customer": range(rows),
    }
    return X.assign(**{name: [f"L{c}" for c in values] for name, values in codes.items()}), signal.to_numpy()


TABLE, SIGNAL = shops()
RNG = np.random.default_rng(1)
y = SIGNAL + RNG.normal(size=len(SIGNAL))
OUTCOMES = {
    "squared": (bl.BestLinearModelCV, {}, y),
    "targets": (bl.BestLinearModelCV, {}, np.c_[y, SIGNAL + RNG.normal(size=len(y))]),
    "huber": (bl.BestLinearModelCV, {"loss": "huber"}, y),
    "poisson": (bl.BestLinearModelCV, {"loss": "poisson"}, RNG.poisson(np.exp(SIGNAL / 2 + 1))),
    "classes": (bl.BestLinearClassifierCV, {}, y > 0),
    "survival": (bl.BestLinearSurvivalCV, {}, np.c_[np.exp(-y), np.arange(len(y)) % 4 > 0]),
}


def assert_right(model):
    chosen = set(model.get_feature_names_out())
    assert chosen >= {"x0", "x1", "x2", "x3", "region"}
    assert not chosen & {"shop", "postcode", "customer"}


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("rule", ["min", "evidence"])
def test_only_the_real_column_is_chosen(outcome, rule):
    kind, options, target = OUTCOMES[outcome]
    assert_right(kind(rule=rule, **options).fit(TABLE, target))


@pytest.mark.parametrize(
    "settings",
    [
        {"rule": "1se"},
        {"rule": "bic"},
        {"rule": "ebic"},
        {"keep": ["x1"]},
        {"fit_intercept": False},
        {"candidates": [bl.Sparse(k) for k in range(8)]},
        {"candidates": bl.Sparse(lower=-10)},
    ],
    ids=str,
)
def test_other_settings(settings):
    assert_right(bl.BestLinearModelCV(**settings).fit(TABLE, y))


def test_a_table_of_nothing_else():
    assert not bl.BestLinearModelCV().fit(TABLE[["shop", "customer"]], y).support_.size
    assert list(bl.BestLinearModelCV().fit(TABLE[["shop", "region"]], y).get_feature_names_out()) == [
        "region"
    ]


def test_a_column_that_shows_only_beside_another():
    rng = np.random.default_rng(0)
    first, second = rng.integers(20, size=(2, 400))
    target = 30 * rng.normal(size=20)[first] + rng.normal(size=20)[second] + rng.normal(size=400)
    X = pd.DataFrame({"first": first, "second": second}).astype("category")
    assert bl.BestLinearModelCV().fit(X, target).get_support().all()


@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_hundreds_of_small_levels_are_told_from_noise_among_outliers(loss):
    rng = np.random.default_rng(0)
    real, noise = rng.permutation(2080) % 260, rng.integers(1200, size=2080)
    X = pd.DataFrame({"real": real, "noise": noise}).astype("category").assign(x=rng.normal(size=2080))
    target = 2 * rng.normal(size=260)[real] + 2 * X["x"] + rng.normal(size=2080)
    target[::50] += 1e4
    model = bl.BestLinearModelCV([bl.Sparse(1), bl.Sparse(2), bl.Sparse(3)], loss=loss, ridge=0.01, cv=3)
    assert list(model.fit(X, target).get_feature_names_out()) == ["real", "x"]


def test_sparse_itself_and_keep_charge_nothing():
    table = TABLE[["x1", "shop"]]
    assert list(bl.BestLinearModel(bl.Sparse(1)).fit(table, y).get_feature_names_out()) == ["shop"]
    assert "shop" in bl.BestLinearModelCV(keep=["shop"]).fit(table, y).get_feature_names_out()


def test_the_studies_of_a_chosen_model_leave_the_same_columns_out():
    model = bl.from_json(bl.BestLinearModelCV(rule="1se").fit(TABLE, y).to_json())
    assert "shop, postcode, customer" in " ".join(str(model.summary()).split())
    np.testing.assert_array_equal(bl.stability(model, TABLE, y, n_resamples=2).support, model.support_)
    np.testing.assert_allclose(bl.inference(model, TABLE, y).table["coef"][1:], model.coef_, atol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["guns", "loans"])
def test_raw_tables_are_predicted_as_well_as_by_a_prepared_lasso(data_file, name):
    X = pd.read_csv(data_file(f"{name}.csv.gz"))
    if name == "guns":
        X, target = X.drop(columns=["violent", "murder", "robbery"]), np.log(X["violent"])
    else:
        X, target = X.drop(columns="interest_rate"), X["interest_rate"]
    prepared = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    errors = np.zeros(2)
    for seed in 2, 7:  # In each, the training loans lack a rare sub-grade.
        train, test, known, unknown = train_test_split(X, target, random_state=seed)
        models = bl.BestLinearModelCV(missing="mean"), make_pipeline(prepared, LassoCV())
        errors += [np.mean((unknown - model.fit(train, known).predict(test)) ** 2) for model in models]
    assert errors[0] < 1.03 * errors[1]
