"""Survey weights and counts that vary too much give no false findings, whatever the weights' scale."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import bestlin as bl

LOSSES = ["squared", "huber", "gamma", "poisson", "logistic", "cox"]


def survey(seed, loss="squared", n=300, p=5, spread=1.0):
    """Only the first column matters."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    u = 0.8 * X[:, 0]
    y = {
        "gamma": rng.gamma(2, np.exp(u)),
        "poisson": rng.poisson(np.exp(u)),
        "logistic": rng.random(n) < expit(2 * u),
        "cox": np.c_[rng.exponential(np.exp(-u)), rng.random(n) < 0.7],
    }.get(loss, u + rng.normal(size=n))
    return X, y, 800 * rng.lognormal(0, spread, n)


def estimator(loss, *given, suffix="", **settings):
    kind = {"logistic": "Classifier", "cox": "Survival"}.get(loss, "Model")
    return getattr(bl, f"BestLinear{kind}{suffix}")(
        *given, **settings | ({"loss": loss} if kind == "Model" else {})
    )


def wild_counts(seed, n, p):
    """Their variance is μ + μ², and the exposures differ widely."""
    rng = np.random.default_rng(seed)
    X, offset = rng.normal(size=(n, p)), rng.normal(size=n)
    return X, rng.poisson(rng.exponential(np.exp(2 + offset + X[:, 0]))), offset


@pytest.mark.parametrize("errors", ["auto", "classical", "robust"])
@pytest.mark.parametrize("loss", LOSSES)
def test_inference_ignores_the_scale(loss, errors):
    X, y, weights = survey(0, loss)
    for given, like in (weights, weights / 1e7), (np.full(300, 40.0), None):
        found, other = (
            bl.inference(estimator(loss), X, y, sample_weight=w, errors=errors) for w in (given, like)
        )
        assert_allclose(found.table["std_error"], other.table["std_error"], rtol=1e-6)


@pytest.mark.parametrize("rule", ["evidence", "bic", "ebic"])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_rules_ignore_the_scale(loss, rule):
    X, y, weights = survey(0, loss)
    model = estimator(loss, suffix="CV", rule=rule)
    for pair in (weights, weights / 1e7), (np.full(300, 40.0), None):
        assert_allclose(*(model.fit(X, y, w).cv_results_[rule] for w in pair), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("loss", ["squared", "poisson", "logistic"])
def test_frequencies_are_repeated_rows_to_a_rule(loss):
    X, y, _ = survey(0, loss, n=90)
    counts = np.arange(90) % 4
    counted = estimator(loss, suffix="CV", rule="evidence", weights="frequency").fit(X, y, counts)
    repeated = estimator(loss, suffix="CV", rule="evidence").fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(counted.cv_results_["evidence"], repeated.cv_results_["evidence"], atol=1e-5)


def test_a_summary_has_the_errors_of_hc3():
    X, y, weights = survey(0)
    Y = np.c_[y, 3 * y[::-1]]
    model = bl.from_json(bl.BestLinearModel().fit(X, Y, weights).to_json())
    table = pd.DataFrame(model.summary().table).sort_values(["target", "term"])
    fits = [sm.WLS(one, sm.add_constant(X), weights).fit(cov_type="HC3", use_t=True) for one in Y.T]
    assert_allclose(table["std_error"], np.concatenate([fit.bse for fit in fits]))
    assert_allclose(table["lower"], np.concatenate([fit.conf_int()[:, 0] for fit in fits]))


def test_a_summary_leaves_costly_errors_to_inference(monkeypatch):
    monkeypatch.setattr("bestlin._estimators.standard_errors._MOST_WORK", 10)
    model = bl.BestLinearModel().fit(*survey(0))
    assert "std_error" not in model.summary().table
    assert "std_error" in model.summary(weights="frequency").table


@pytest.mark.parametrize("loss", LOSSES)
def test_p_values_keep_their_level_under_very_unequal_weights(loss):
    tables = [
        bl.inference(estimator(loss), X, y, sample_weight=weights).table
        for X, y, weights in (survey(seed, loss, spread=1.5) for seed in range(100))
    ]
    assert 0.02 < np.mean([table["p_value"][-4:] < 0.05 for table in tables]) < 0.09


@pytest.mark.parametrize("is_precision", [False, True])
def test_prediction_intervals_keep_their_level(is_precision):
    X, y, weights = survey(0, n=6000)
    if is_precision:
        y = X[:, 0] + (y - 0.8 * X[:, 0]) / np.sqrt(weights)
    found = bl.inference(bl.BestLinearModel(), X[:3000], y[:3000], sample_weight=weights[:3000])
    assert "robust" in str(found)
    for new_weights in [None, weights[3000:]][: 1 + is_precision]:
        lower, upper = found.predict_interval(X[3000:], new_weights).T
        assert np.mean((lower < y[3000:]) & (y[3000:] < upper)) == pytest.approx(0.95, abs=0.02)


def test_a_marker_of_the_heavy_rows_is_no_finding():
    """Kish's number of rows would count its evidence several times over."""
    supports, sets = [], []
    for seed in range(40):
        X, y, _ = survey(seed, n=1500)
        X[:, 1:] = np.arange(1500)[:, None] // 8 == np.arange(4)
        weights = 1 + 7 * X[:, 1:].sum(axis=1)
        supports.append(bl.BestLinearModelCV(rule="evidence").fit(X, y, weights).support_.tolist())
        sets.append([one.tolist() for one in bl.posterior(X, y, sample_weight=weights).credible_sets])
    assert supports.count([0]) >= 38
    assert sets.count([[0]]) >= 38


def test_regions_that_only_set_the_weights_are_left_out():
    for seed in range(10):
        X, y, weights = survey(seed, n=600)
        region = np.arange(600) % 12
        table = pd.DataFrame(X).add_prefix("x").assign(region=region.astype(str))
        model = bl.BestLinearModelCV(rule="evidence").fit(table, 1e3 * y, weights[region])
        assert model.get_feature_names_out().tolist() == ["x0"]


def test_tests_after_selection_allow_for_weights():
    tables = []
    for seed in range(30):
        X, y, weights = survey(seed, n=500, p=30)
        found = bl.inference(bl.BestLinearModel(bl.Sparse(3)), X, y, sample_weight=weights)
        tables.append(found.table["p_value"][1:] < 0.05)
    assert "robust" in str(found)
    assert_array_equal(np.sum(tables, axis=0), [30] + [0] * 29)


def test_counts_that_vary_too_much():
    false, sizes = [], []
    for seed in range(40):
        X, y, offset = wild_counts(seed, 300, 60)
        table = bl.inference(estimator("poisson"), X[:, :6], y, offset=offset).table
        false.append(table["p_value"][2:] < 0.05)
        model = estimator("poisson", suffix="CV", rule="evidence", max_k=12, search="fast")
        support = model.fit(X, y, offset=offset).support_
        sizes.append([0 in support, np.count_nonzero(support)])
    assert np.mean(false) < 0.09
    found, extra = np.mean(sizes, axis=0)
    assert found > 0.9
    assert extra < 0.2


def test_rates_with_their_exposures_are_counts_with_an_offset():
    rng = np.random.default_rng(0)
    X, days = rng.normal(size=(2000, 6)), 1e4 * rng.lognormal(size=2000)
    counts = rng.poisson(days * np.exp(0.1 * X[:, 0] - 8))
    expected = bl.inference(estimator("poisson"), X, counts, offset=np.log(days)).table["std_error"]
    found = bl.inference(estimator("poisson"), X, counts / days, sample_weight=days, errors="classical")
    assert_allclose(found.table["std_error"], expected, rtol=0.05)
    assert estimator("poisson", suffix="CV", rule="evidence").fit(
        X, counts / days, days
    ).support_.tolist() == [0]


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_lazy_rows_give_the_same(loss):
    X, y, weights = survey(0, loss)
    lazy = pytest.importorskip("dask.array").from_array(X, chunks=(120, -1))
    for study in (
        lambda X: estimator(loss, suffix="CV", rule="evidence").fit(X, y, weights).cv_results_["evidence"],
        lambda X: bl.inference(estimator(loss), X, y, sample_weight=weights).table["std_error"],
    ):
        assert_allclose(study(lazy), study(X), rtol=1e-5, atol=1e-6)
