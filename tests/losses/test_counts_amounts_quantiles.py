"""The negative binomial, Tweedie and quantile losses, against statsmodels and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.linear_model import QuantileRegressor, TweedieRegressor
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance
from sklearn.model_selection import KFold

import bestlin as bl
from outcomes import MORE_LOSSES, estimator, simulate, uneven_weights

SHAPES = {"negative_binomial": {}, "tweedie": {"power": 1.3}, "quantile": {"quantile": 0.8}}


def counts(alpha, level, n=400):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4))
    return X, rng.poisson(level * np.exp(X @ [0.5, 0, -0.3, 0.1]) * rng.gamma(1 / alpha, alpha, n))


def log_likelihood(y, means, alpha):
    return stats.nbinom.logpmf(y, 1 / alpha, 1 / (1 + alpha * means)).sum()


@pytest.mark.parametrize(("alpha", "level"), [(0.5, 3), (10, 3), (2, 0.2), (0.01, 100), (0.3, 1e6)])
def test_negative_binomial_equals_statsmodels(alpha, level):
    X, y = counts(alpha, level)
    offset, design = np.sin(np.arange(400)) * min(alpha, 0.3), sm.add_constant(X)
    model = estimator("negative_binomial").fit(X, y, offset=offset)
    start = np.r_[model.intercept_, model.coef_, model.dispersion_] * 1.001
    peer = sm.NegativeBinomial(y, design, offset=offset).fit(start, "newton", disp=0)
    assert_allclose([model.intercept_, *model.coef_, model.dispersion_], peer.params, rtol=1e-5, atol=1e-6)
    fixed = sm.GLM(y, design, sm.families.NegativeBinomial(alpha=model.dispersion_), offset=offset).fit()
    assert model.report_.status == "optimal"
    assert model.report_.loss == pytest.approx(fixed.deviance / 2, rel=1e-7)
    assert model.report_.null_loss == pytest.approx(fixed.null_deviance / 2, rel=1e-6)
    table = bl.inference(model, X, y, offset=offset).table
    assert_allclose(table["std_error"], fixed.bse, rtol=1e-4)


@pytest.mark.parametrize("constraint", [None, bl.Sparse(2), bl.L1Penalty(0.1)], ids=repr)
def test_counts_that_vary_less_than_poissons_give_that_fit(constraint):
    X, _ = counts(1, 1)
    y = np.random.default_rng(0).binomial(8, stats.logistic.cdf(X[:, 0] / 2))
    model, poisson = (
        estimator(loss, constraint, ridge=0.01).fit(X, y) for loss in ("negative_binomial", "poisson")
    )
    assert model.dispersion_ == 0
    assert_allclose(model.coef_, poisson.coef_, atol=1e-7)
    assert model.report_.loss == pytest.approx(poisson.report_.loss)
    assert not hasattr(model.set_params(loss="poisson").fit(X, y), "dispersion_")


def test_a_huge_count_that_is_fitted_exactly_does_not_hide_the_dispersion():
    X, y = counts(1, 2)
    X, y = np.c_[X, np.arange(400) == 0], np.r_[1e6, y[1:]]
    model = estimator("negative_binomial").fit(X, y)
    likelihoods = [
        log_likelihood(y, model.predict(X), a) for a in [model.dispersion_, *np.geomspace(1e-8, 9)]
    ]
    assert np.argmax(likelihoods) == 0


@pytest.mark.parametrize("power", [1.01, 1.5, 1.95])
@pytest.mark.parametrize(("n", "p"), [(200, 6), (51_000, 40)], ids=["small", "sampled"])
def test_tweedie_equals_scikit_learn(power, n, p):
    X, y, _ = simulate("tweedie", n, p)
    weights = uneven_weights(n)
    model = estimator("tweedie", power=power).fit(X, y, weights)
    peer = TweedieRegressor(power=power, alpha=0, solver="newton-cholesky", tol=1e-10).fit(X, y, weights)
    assert_allclose([model.intercept_, *model.coef_], [peer.intercept_, *peer.coef_], atol=1e-5)
    deviance = mean_tweedie_deviance(y, peer.predict(X), sample_weight=weights, power=power)
    assert model.report_.loss == pytest.approx(deviance * weights.sum() / 2)


def test_tweedie_errors_equal_statsmodels():
    X, y, _ = simulate("tweedie", 300, 4)
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Tweedie(var_power=1.3)).fit(tol=1e-12)
    assert_allclose(
        bl.inference(estimator("tweedie", power=1.3), X, y).table["std_error"], peer.bse, rtol=1e-5
    )


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.99])
@pytest.mark.parametrize("alpha", [0, 0.02])
@pytest.mark.parametrize("kind", ["plain", "crowded", "exact", "ties"])
def test_the_quantile_fit_is_within_a_hundredth_of_the_least_loss(kind, alpha, quantile):
    X, y, _ = simulate("quantile", 200, 50 if kind == "crowded" else 6)
    y = {"exact": X[:, 0] + 1e-4 * y, "ties": np.maximum(np.round(y - 4), 0)}.get(kind, y)
    weights = uneven_weights(200)
    model = estimator("quantile", bl.L1Penalty(alpha) if alpha else None, quantile=quantile).fit(
        X, y, weights
    )
    # scikit-learn multiplies its penalty by the sum of the weights too.
    peer = QuantileRegressor(quantile=quantile, alpha=alpha).fit(X, y, weights)
    ours, least = (
        mean_pinball_loss(y, fit.predict(X), sample_weight=weights, alpha=quantile)
        + alpha * np.abs(fit.coef_).sum()
        for fit in (model, peer)
    )
    assert model.report_.status == "optimal"
    assert ours <= 1.01 * least
    assert model.report_.loss == pytest.approx(ours * weights.sum())


def test_a_wide_lasso_that_passes_through_its_rows_is_still_solved():
    X, y, _ = simulate("quantile", 50, 1100)
    model = estimator("quantile", bl.L1Penalty(0.02)).fit(X, y)
    peer = QuantileRegressor(alpha=0.02).fit(X, y)
    least = mean_pinball_loss(y, peer.predict(X)) + 0.02 * np.abs(peer.coef_).sum()
    assert model.report_.status == "optimal"
    assert model.report_.loss <= 1.01 * 50 * least


def test_a_quantiles_intervals_cover_or_are_withheld():
    rng, model, hits = np.random.default_rng(0), estimator("quantile", quantile=0.9), []
    for _ in range(50):
        table = bl.inference(model, rng.normal(size=(200, 5)), rng.normal(size=200)).table
        hits.append((table["lower"][1:] < 0) & (table["upper"][1:] > 0))
    assert np.mean(hits) > 0.93
    few = bl.inference(model, rng.normal(size=(40, 2)), rng.normal(size=40))
    assert np.isnan(few.table["p_value"]).all()
    assert "beyond" in str(few)


@pytest.mark.parametrize("options", [{}, {"ridge": 0.01, "keep": [0]}, {"fit_intercept": False}], ids=str)
@pytest.mark.parametrize("form", [sparse.csc_array, sparse.csr_array])
@pytest.mark.parametrize("loss", ["negative_binomial", "tweedie", "logistic"])
def test_tall_sparse_rows_give_the_dense_fit(loss, form, options, monkeypatch):
    X, y, _ = simulate(loss, 600, 3)
    X = np.c_[X, np.eye(16)[np.arange(600) % 16, 1:]]
    extras = {"sample_weight": uneven_weights(600), "offset": np.sin(np.arange(600)) / 3}
    expected = estimator(loss, **options).fit(X, y, **extras)
    monkeypatch.setenv("BESTLIN_LOW_THRESHOLDS", "1")
    model = estimator(loss, **options).fit(form(X), y, **extras)
    assert model.report_.status == "optimal"
    assert_allclose(model.coef_, expected.coef_, atol=1e-5)


def test_gross_outliers_move_a_quantile_by_far_less_than_its_error():
    X, y, _ = simulate("quantile", 500, 4)
    near, far = (estimator("quantile").fit(X, y + size * (np.arange(500) < 25)) for size in (1e2, 1e9))
    errors = bl.inference(near, X, y).table["std_error"][1:]
    assert (np.abs(far.coef_ - near.coef_) < errors / 3).all()


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_a_quantiles_errors_are_those_of_theory(quantile):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 3)), rng.normal(size=20_000)
    errors = bl.inference(estimator("quantile", quantile=quantile), X, y).table["std_error"]
    expected = np.sqrt(quantile * (1 - quantile) / 20_000) / stats.norm.pdf(stats.norm.ppf(quantile))
    assert_allclose(errors, expected, rtol=0.15)


@pytest.mark.parametrize("constraint", [None, bl.Sparse(3), bl.L1Penalty(0.02), bl.L2Ball(0.5)], ids=repr)
@pytest.mark.parametrize("loss", MORE_LOSSES)
def test_forms_of_x_threads_weights_and_targets(loss, constraint):
    da = pytest.importorskip("dask.array")
    X, y, _ = simulate(loss, 120, 6)
    weights = np.arange(120) % 3
    model = estimator(loss, constraint, ridge=0.01, **SHAPES[loss])
    expected = model.set_params(n_threads=1).fit(X, y, weights).coef_
    assert_array_equal(model.set_params(n_threads=3).fit(X, y, weights).coef_, expected)
    assert_allclose(model.fit(X.repeat(weights, 0), y.repeat(weights)).coef_, expected, atol=1e-5)
    for form in (sparse.csr_array(X), da.from_array(X, 70)):
        assert_allclose(model.fit(form, y, weights).coef_, expected, atol=1e-5)
    assert_allclose(model.fit(X, np.c_[y[::-1], y], weights).coef_[1], expected, atol=1e-5)


@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_the_units_of_y_change_nothing(factor):
    for loss, scale in (("tweedie", 1), ("quantile", factor)):
        X, y, _ = simulate(loss, 200, 6)
        model, expected = (estimator(loss, bl.Sparse(3), ridge=0.01).fit(X, y * by) for by in (factor, 1))
        assert_allclose(model.coef_ / scale, expected.coef_, atol=1e-5)


@pytest.mark.parametrize("loss", ["tweedie", "quantile"])
def test_fold_scores_equal_separate_fits(loss):
    X, y, _ = simulate(loss, 150, 6)
    model = estimator(loss, [bl.L1Penalty(0.03)], choosing=True, cv=KFold(3), **SHAPES[loss]).fit(X, y)
    for fold, (train, test) in enumerate(KFold(3).split(X)):
        found = estimator(loss, bl.L1Penalty(0.03), **SHAPES[loss]).fit(X[train], y[train]).predict(X[test])
        expected = (
            mean_tweedie_deviance(y[test], found, power=1.3) / 2
            if loss == "tweedie"
            else mean_pinball_loss(y[test], found, alpha=0.8)
        )
        assert model.cv_results_[f"split{fold}_loss"][0] == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize("loss", MORE_LOSSES)
def test_choosing_stability_and_storage(loss):
    X, y, support = simulate(loss, 500, 20)
    model = estimator(loss, choosing=True, ridge=0, max_k=6, **SHAPES[loss])
    assert set(support) <= set(model.fit(X, y).support_)
    assert_array_equal(model.set_params(rule="evidence").fit(X, y).support_, support)
    assert bl.stability(model, X, y, n_resamples=8).frequencies[support].min() > 0.7
    stored = bl.from_json(model.to_json())
    assert_array_equal(stored.predict(X), model.predict(X))
    assert str(stored.summary()) == str(model.summary())
    assert all(f"{name} {value}" in str(stored.summary()) for name, value in SHAPES[loss].items())
    assert bl.pgd(X, y, None, loss=loss, n_iter=3, **SHAPES[loss]).losses.argmin() == 3


def test_the_evidence_is_not_fooled_by_zeros_or_by_a_far_quantile():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    claims = rng.gamma(rng.poisson(0.03, 2000), 1e3)
    for model, y in [
        ({"loss": "tweedie"}, claims),
        ({"loss": "quantile", "quantile": 0.98}, rng.normal(size=2000)),
    ]:
        assert not bl.BestLinearModelCV(rule="evidence", max_k=3, **model).fit(X, y).support_.size


@pytest.mark.parametrize(
    ("options", "y", "cause"),
    [
        ({"loss": "tweedie"}, [1, -2, 0, 3], "negative value -2"),
        ({"loss": "negative_binomial"}, [1, -2e18, 0, 3], "negative value"),
        ({"loss": "negative_binomial"}, [0, 0, 0, 0], "0 in every row"),
        ({"loss": "tweedie"}, [0, 0, 0, 0], "0 in every row"),
        ({"loss": "tweedie", "power": 2}, [1, 2, 0, 3], "between 1 and 2"),
        ({"loss": "tweedie", "power": np.nan}, [1, 2, 0, 3], "between 1 and 2"),
        ({"loss": "quantile", "quantile": 90}, [1, 2, 0, 3], "between 0 and 1"),
        ({"loss": "quantile", "quantile": [0.1, 0.9]}, [1, 2, 0, 3], "must be a number"),
        ({"quantile": 0.9}, [1, 2, 0, 3], 'for loss="quantile" alone'),
    ],
)
def test_refusals(options, y, cause):
    with pytest.raises(ValueError, match=cause):
        bl.BestLinearModel(**options).fit(np.arange(4.0)[:, None], y)
