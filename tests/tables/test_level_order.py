"""No prediction depends on the order or the names of the levels."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from samples import all_dummies, dummies, mixed_table

import bestlin as bl

TABLE, y = mixed_table(1, 120, (3, 5, 2), 2)
TEXT = ["c0", "c1", "c2"]
RENAMED = TABLE.assign(**{name: "w" + (9 - TABLE[name].str[1:].astype(int)).astype(str) for name in TEXT})
DUMMIES = dummies(TABLE)
COLUMNS = [name.split("=")[0] for name in DUMMIES]
IS_NUMERIC = np.array([name.startswith("n") for name in DUMMIES])
OUTCOMES = {
    "squared": ("Model", {}, y),
    "targets": ("Model", {}, np.c_[y, y**2]),
    "poisson": ("Model", {"loss": "poisson"}, np.round(np.exp(y / 3))),
    "gamma": ("Model", {"loss": "gamma"}, np.exp(y / 3)),
    "huber": ("Model", {"loss": "huber"}, y),
    "two classes": ("Classifier", {}, y > np.median(y)),
    "three classes": ("Classifier", {}, np.digitize(y, np.quantile(y, [0.3, 0.6]))),
    "survival": ("Survival", {}, np.c_[np.exp(-y), np.arange(len(y)) % 4 > 0]),
}
SETTINGS = {
    "ridge": {"ridge": 0.3},
    "subset": {"constraint": bl.Sparse(3), "ridge": 0.3},
    "groups": {"constraint": bl.GroupSparse(3, COLUMNS), "ridge": 0.3},
    "lasso": {"constraint": bl.L1Penalty(0.01)},
    "standardised": {"constraint": bl.L1Ball(1.5), "standardize": True},
    "weights": {"constraint": bl.L1Penalty(0.01, weights=1.0 - IS_NUMERIC)},
    "group lasso": {"constraint": bl.GroupPenalty(0.01, COLUMNS)},
    "l2": {"constraint": bl.L2Ball(1.0), "keep": ["c0", "n1"]},
    "products": {"ridge": 0.3, "degree": 2, "keep": ["c1"]},
    "interactions": {"constraint": bl.Sparse(3), "ridge": 0.3, "degree": 2, "interaction_only": True},
}


def predictions(model, X):
    if hasattr(model, "predict_survival"):
        return model.predict_survival(X, [0.5, 2])
    return getattr(model, "predict_proba", model.predict)(X)


def assert_alike(kind, target, **settings):
    first, last = (predictions(kind(**settings).fit(X, target), X) for X in (TABLE, RENAMED))
    np.testing.assert_allclose(first, last, atol=1e-5)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("settings", SETTINGS)
def test_shrunk_fits(outcome, settings):
    name, options, target = OUTCOMES[outcome]
    assert_alike(getattr(bl, f"BestLinear{name}"), target, **options, **SETTINGS[settings])


@pytest.mark.parametrize("outcome", ["squared", "two classes", "survival"])
@pytest.mark.parametrize("candidates", [None, bl.L1Penalty()], ids=str)
def test_chosen_fits(outcome, candidates):
    name, options, target = OUTCOMES[outcome]
    assert_alike(getattr(bl, f"BestLinear{name}CV"), target, candidates=candidates, **options)


def test_chosen_products():
    assert_alike(bl.BestLinearModelCV, y * TABLE["n0"], rule="evidence", degree=2, interaction_only=True)


def test_an_unshrunk_choice_is_refitted_as_sparse_is():
    chosen = bl.BestLinearModelCV([bl.Sparse(3)], ridge=[0, 100]).fit(TABLE, y)
    assert chosen.report_ == bl.BestLinearModel(bl.Sparse(3)).fit(TABLE, y).report_


@pytest.mark.parametrize(
    "constraint",
    [
        bl.Box(np.where(IS_NUMERIC, 0, -np.inf), np.inf),
        bl.Polytope(A_eq=[1.0 * IS_NUMERIC], b_eq=[1.0]),
        bl.Sparse(3, groups=IS_NUMERIC, per_group=2),
    ],
    ids=lambda constraint: type(constraint).__name__,
)
def test_a_constraint_on_other_columns_leaves_the_levels_alike(constraint):
    assert_alike(bl.BestLinearModel, y, constraint=constraint, ridge=0.3)


def test_the_lasso_is_that_on_an_indicator_for_every_level():
    X = all_dummies(TABLE).to_numpy()
    coef, intercept = cp.Variable(X.shape[1]), cp.Variable()
    ridge = 0.1 * cp.sum_squares(cp.multiply(np.sqrt(len(y)) * X.std(axis=0), coef))
    loss = (cp.sum_squares(y - X @ coef - intercept) + ridge) / 2 + 0.02 * len(y) * cp.norm1(coef)
    least = cp.Problem(cp.Minimize(loss)).solve()
    model = bl.BestLinearModel(bl.L1Penalty(0.02), ridge=0.1).fit(TABLE, y)
    assert model.report_.loss == pytest.approx(least, rel=1e-6)
    np.testing.assert_allclose(
        DUMMIES @ model.coef_ + model.intercept_, X @ coef.value + intercept.value, atol=1e-4
    )


@pytest.mark.parametrize("interaction_only", [False, True])
def test_products_are_restated_on_the_usual_terms(interaction_only):
    settings = {"ridge": 0.2, "degree": 3, "interaction_only": interaction_only}
    table = TABLE[["n0", "c0", "c2"]]
    every = dummies(table, drop_first=False)
    found, expected = (bl.BestLinearModel(**settings).fit(X, y) for X in (table, every))
    assert found.get_term_names() == bl.BestLinearModel(**settings).fit(dummies(table), y).get_term_names()
    np.testing.assert_allclose(found.predict(table), expected.predict(every), atol=1e-8)


@pytest.mark.parametrize(
    "settings",
    [
        {"constraint": bl.L1Penalty(0.01, weights=np.arange(1.0, 10))},
        {"constraint": bl.L1Ball(1.0, positive=True)},
        {"constraint": bl.GroupBall(1.0, np.arange(9))},
        {"constraint": bl.Box(-0.2, 0.3), "ridge": 0.1},
        {"constraint": bl.Simplex(), "ridge": 0.1},
        {"ridge": 0.1, "keep": ["c0=v0001", "c1=v0002"]},
    ],
    ids=str,
)
def test_a_constraint_that_singles_out_terms_reads_them_as_they_are(settings):
    found, expected = (bl.BestLinearModel(**settings).fit(X, y) for X in (TABLE, DUMMIES))
    np.testing.assert_allclose(found.coef_, expected.coef_, atol=1e-7)


def test_every_study_has_the_estimators_coefficients():
    constraints = [bl.L1Ball(2.0), bl.Box(-0.2, 0.3), bl.L2Ball(1.0)]
    models = [bl.BestLinearModel(constraint).fit(TABLE, y) for constraint in constraints]
    path = bl.fit_path(TABLE, y, constraints)
    for row, model in enumerate(models):
        np.testing.assert_allclose(
            DUMMIES @ path.coefs[row] + path.intercepts[row], model.predict(TABLE), atol=1e-6
        )
    np.testing.assert_allclose(bl.inference(models[0], TABLE, y).table["coef"][1:], models[0].coef_)
    np.testing.assert_array_equal(
        bl.stability(models[0], TABLE, y, n_resamples=2).support, models[0].support_
    )
    trace = bl.pgd(TABLE, y, constraints[2], n_iter=3000, init=np.full(9, 0.1))
    np.testing.assert_allclose(trace.coefs[[0, -1]], [np.full(9, 0.1), models[2].coef_], atol=1e-4)


def test_the_figures_of_the_numeric_columns():
    model = bl.BestLinearModel(bl.L1Penalty(0.05))
    generous = bl.BestLinearModel(bl.L1Penalty(0.01))
    for figure in (
        lambda X: bl.inference(generous, X, y).table["p_value"][1:],
        lambda X: bl.stability(model, X, y, n_resamples=20).frequencies,
        lambda X: bl.posterior(X, y).inclusion,
    ):
        np.testing.assert_allclose(figure(TABLE)[IS_NUMERIC], figure(RENAMED)[IS_NUMERIC], atol=1e-6)


def test_the_posterior_can_find_the_first_level():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "town": list("abcdefgh") * 25})
    target = 2.0 * (X["town"] == "a") + rng.normal(size=200)
    found = bl.posterior(X, target)
    assert found.table["terms"] == [["town=a"]]
    assert "town=a" in str(found)
    np.testing.assert_array_equal(found.credible_sets[0], np.arange(1, 8))
    assert found.inclusion[1:].min() > 0.99
    np.testing.assert_allclose(found.coef[1:], -2, atol=0.4)
    other = X.replace({"a": "z"})
    np.testing.assert_allclose(found.predict(X), bl.posterior(other, target).predict(other), atol=1e-9)
