"""With no constraint, `inference` is statsmodels; it gives NaN and a reason for what is not valid."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

import bestlin as bl

N = 150
FIGURES = ("coef", "std_error", "p_value", "lower", "upper")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return rng.normal(size=(N, 4)) * [1, 10, 0.1, 1] + [0, 50, 0, -3]


def signal(X):
    return 0.5 * X[:, 0] + 0.03 * (X[:, 1] - 50)


def assert_equals(found, reference, level=0.95):
    limits = np.asarray(reference.conf_int(1 - level)).T
    for name, values in zip(
        FIGURES, [reference.params, reference.bse, reference.pvalues, *limits], strict=True
    ):
        assert_allclose(found.table[name], values, rtol=1e-6, atol=1e-12, err_msg=name)


def assert_same(found, expected):
    for name in FIGURES:
        assert_allclose(found.table[name], expected.table[name], rtol=1e-6, atol=1e-12, err_msg=name)


def outcome(loss, X, rng):
    u = signal(X)
    if loss == "logistic":
        return bl.BestLinearClassifier(), (rng.random(len(u)) < expit(u)).astype(int)
    if loss == "cox":
        return bl.BestLinearSurvival(), np.c_[rng.exponential(np.exp(-u)).round(1), rng.random(len(u)) < 0.7]
    y = rng.poisson(np.exp(u)) if loss == "poisson" else rng.gamma(2, np.exp(u))
    return bl.BestLinearModel(loss=loss), y


@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("errors", "kind"), [("classical", "nonrobust"), ("robust", "HC3")])
def test_least_squares(X, rng, errors, kind, is_weighted, has_intercept):
    y, weights = signal(X) + rng.normal(size=N), rng.uniform(0.001, 0.01, N) if is_weighted else np.ones(N)
    model = bl.BestLinearModel(fit_intercept=has_intercept)
    found = bl.inference(model, X, y, sample_weight=weights, errors=errors, level=0.9)
    design = sm.add_constant(X) if has_intercept else X
    reference = sm.WLS(y, design, weights).fit(cov_type=kind, use_t=True)
    assert_equals(found, reference, 0.9)
    assert not hasattr(model, "coef_")
    if errors == "classical":
        expected = reference.get_prediction(design[:9], weights=weights[:9]).conf_int(obs=True, alpha=0.1)
        assert_allclose(found.predict_interval(X[:9], weights[:9]), expected)
        usual = reference.scale * reference.df_resid / np.sum(reference.resid**2)
        expected = reference.get_prediction(design[:9], weights=np.full(9, usual)).conf_int(
            obs=True, alpha=0.1
        )
        assert_allclose(pickle.loads(pickle.dumps(found)).predict_interval(X[:9]), expected)


@pytest.mark.parametrize(("errors", "kind"), [("classical", "nonrobust"), ("robust", "HC0")])
@pytest.mark.parametrize("loss", ["logistic", "poisson", "gamma"])
def test_generalised_linear_models(X, rng, loss, errors, kind):
    model, y = outcome(loss, X, rng)
    families = sm.families
    family = {
        "logistic": families.Binomial(),
        "poisson": families.Poisson(),
        "gamma": families.Gamma(families.links.Log()),
    }[loss]
    offset = rng.normal(size=N) / 5
    reference = sm.GLM(y, sm.add_constant(X), family, offset=offset).fit(
        tol=1e-14, tol_criterion="params", cov_type=kind
    )
    assert_equals(bl.inference(model, X, y, errors=errors, offset=offset), reference)


def test_cox(X, rng):
    model, y = outcome("cox", X, rng)
    strata = np.arange(N) % 3
    reference = sm.PHReg(y[:, 0] + 1, X, y[:, 1], strata=strata, ties="efron").fit()
    found = bl.inference(model, X, y, strata=strata)
    assert_equals(found, reference)
    assert found.table["term"] == ["x0", "x1", "x2", "x3"]


def test_the_cox_sandwich_is_the_infinitesimal_jackknife(X, rng):
    X = X[:40]
    model, y = outcome("cox", X, rng)
    model.set_params(tol=1e-14)
    strata, step = np.arange(40) % 2, 1e-3
    fits = [
        [model.fit(X, y, 1 + sign * step * row, strata=strata).coef_ for row in np.eye(40)]
        for sign in (1, -1)
    ]
    expected = np.linalg.norm(np.subtract(*fits) / (2 * step), axis=0)
    # A weight also moves the mean weight of tied events, which score residuals leave out.
    assert_allclose(
        bl.inference(model, X, y, errors="robust", strata=strata).table["std_error"], expected, rtol=0.03
    )


def test_huber_intervals_cover(rng):
    covered = []
    for _ in range(200):
        X = rng.normal(size=(N, 3))
        table = bl.inference(bl.BestLinearModel(loss="huber"), X, X.sum(axis=1) + rng.standard_t(2, N)).table
        covered.append((table["lower"][1:] < 1) & (table["upper"][1:] > 1))
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize("errors", ["classical", "robust"])
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "gamma", "huber"])
def test_frequency_weights_repeat_rows(X, rng, loss, errors):
    model, y = outcome(loss, X, rng)
    counts = np.arange(N) % 4
    expected = bl.inference(model, X.repeat(counts, axis=0), y.repeat(counts), errors=errors)
    X[counts == 0] = 1e9
    assert_same(bl.inference(model, X, y, sample_weight=counts, weights="frequency", errors=errors), expected)


def as_dask(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(50, -1))


@pytest.mark.parametrize("form", [np.asfortranarray, np.int8, sparse.csr_array, pd.DataFrame, as_dask])
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_every_form_of_x(X, rng, loss, form):
    X = (X * [1, 1, 10, 1]).round()
    model, y = outcome(loss, X, rng)
    for options in ({}, {"errors": "robust"}):
        assert_same(bl.inference(model, form(X), y, **options), bl.inference(model, X, y, **options))
    model.set_params(constraint=bl.Sparse(2))
    assert_same(bl.inference(model, form(X), y), bl.inference(model, X, y))


def test_blocks_of_rows_and_powers_of_a_year(rng, monkeypatch):
    year = rng.uniform(1990, 2020, (N, 1))
    y = rng.poisson(np.exp((year[:, 0] - 2005) / 20))
    model = bl.BestLinearModel(degree=3, loss="poisson")
    centred = bl.inference(model, year - 2005, y, errors="robust")
    monkeypatch.setenv("BESTLIN_LOW_THRESHOLDS", "1")
    raw = bl.inference(model, year, y, errors="robust")
    assert raw.table["term"][-1] == "x0^3"
    assert raw.table["std_error"][-1] == pytest.approx(centred.table["std_error"][-1], rel=1e-3)


def test_only_terms_that_the_data_determine_get_figures(X, rng):
    y, levels = signal(X) + rng.normal(size=N), np.eye(3)[np.arange(N) % 3]
    found = bl.inference(bl.BestLinearModel(), np.c_[X, levels], y)
    reference = bl.inference(bl.BestLinearModel(), np.c_[X, levels[:, 1:]], y)
    assert np.isnan(found.table["std_error"][[0, 5, 6, 7]]).all()
    assert_allclose(found.table["std_error"][1:5], reference.table["std_error"][1:5])
    assert_allclose(
        found.predict_interval(np.c_[X, levels]), reference.predict_interval(np.c_[X, levels[:, 1:]])
    )
    with pytest.warns(UserWarning, match="no interval"):
        assert np.isnan(found.predict_interval(np.c_[X, 0 * levels])).all()
    twice = bl.inference(bl.BestLinearModel(), np.c_[X, X[:, 1] * 3], y)
    assert np.flatnonzero(np.isnan(twice.table["p_value"])).tolist() == [2, 5]
    lone = bl.inference(bl.BestLinearModel(), np.c_[X, np.arange(N) == 0], y, errors="robust")
    assert np.flatnonzero(np.isnan(lone.table["p_value"])).tolist() == [5]


@pytest.mark.parametrize(
    ("model", "rows", "noise", "reason"),
    [
        (bl.BestLinearModel(ridge=0.1), N, 1, "shrinks"),
        (bl.BestLinearModel(bl.L2Ball(0.1)), N, 1, "shrinks"),
        (bl.BestLinearModel(activation="softplus"), N, 1, "activation"),
        (bl.BestLinearModel(bl.Sparse(2), loss="huber"), N, 1, "huber loss"),
        (bl.BestLinearModel(), 5, 1, "no more rows"),
        (bl.BestLinearModel(), N, 0, "fits exactly"),
        (bl.BestLinearClassifier(), N, 0, "separate"),
    ],
)
def test_invalid_figures_are_nan_with_a_reason(X, rng, model, rows, noise, reason):
    y = signal(X) + noise * rng.normal(size=N)
    found = bl.inference(model, X[:rows], (y > 0 if isinstance(model, bl.BestLinearClassifier) else y)[:rows])
    assert np.isnan([found.table[name] for name in FIGURES[1:]]).all()
    assert reason in " ".join(str(found).split())
    assert "nan" not in str(found)
    with pytest.raises(ValueError, match="needs ordinary least squares"):
        found.predict_interval(X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": "counts"}, "frequency"),
        ({"errors": "HC3"}, "robust"),
        ({"level": 95}, "level"),
        ({"model": "ols"}, "pass a BestLinearModel"),
        ({"model": bl.BestLinearModelCV()}, "not fitted"),
        ({"model": bl.BestLinearModel(bl.Sparse(1)), "errors": "robust"}, "robust.*Sparse"),
        ({"model": bl.BestLinearClassifier()}, "two classes"),
        ({"sample_weight": np.zeros(N)}, "weight"),
    ],
)
def test_bad_input(X, change, message):
    with pytest.raises(ValueError, match=message):
        bl.inference(**{"model": bl.BestLinearModel(), "X": X, "y": np.arange(N) % 3} | change)


@pytest.mark.parametrize("loss", ["huber", "gamma", "poisson"])
def test_no_sandwich_for_a_term_of_one_row(X, rng, loss):
    model, y = outcome(loss, X, rng)
    found = bl.inference(model, np.c_[X, np.arange(N) == y.argmax()], y, errors="robust")
    assert np.flatnonzero(np.isnan(found.table["p_value"])).tolist() == [5]


def test_counts_that_vary_too_much_get_robust_errors(X, rng):
    for y, is_noted in ((rng.poisson(5, N), False), (rng.negative_binomial(2, 0.1, N), True)):
        assert ("counts vary" in str(bl.inference(bl.BestLinearModel(loss="poisson"), X, y))) == is_noted


def test_a_column_that_the_strata_absorb(X, rng):
    model, y = outcome("cox", X, rng)
    strata = np.arange(N) % 2
    assert model.fit(np.c_[strata, X], y, strata=strata).coef_[0] == 0
    assert np.flatnonzero(
        np.isnan(bl.inference(model, np.c_[strata, X], y, strata=strata).table["p_value"])
    ).tolist() == [0]


def test_no_coefficient_at_all(rng):
    found = bl.inference(bl.BestLinearModel(fit_intercept=False), np.zeros((N, 1)), rng.normal(size=N))
    with pytest.warns(UserWarning, match="no interval"):
        assert np.isnan(found.predict_interval(np.ones((1, 1)))).all()
