"""Clusters, lags and absorbed effects, against statsmodels and explicit indicators."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from inferred import figures, model_for, words
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import expit

import bestlin as bl

N = 600
RNG = np.random.default_rng(0)
FIRM, YEAR, SHOP = (RNG.integers(levels, size=N) for levels in (60, 12, 5))
X = RNG.normal(size=(N, 3)) + RNG.normal(size=(60, 3))[FIRM]
U = X @ [0.4, -0.3, 0] + 0.5 * RNG.normal(size=60)[FIRM] + 0.3 * RNG.normal(size=12)[YEAR]
WEIGHTS = RNG.integers(1, 5, N).astype(float)
Y = {
    "squared": U + RNG.normal(size=N) * (1 + X[:, 0] ** 2),
    "poisson": RNG.poisson(np.exp(U + 1)),
    "logistic": (RNG.random(N) < expit(U)).astype(int),
    "gamma": RNG.gamma(2, np.exp(U)),
}
TABLE = pd.DataFrame(X, columns=list("abc")).assign(
    firm=[f"f{i}" for i in FIRM], year=[f"y{i}" for i in YEAR], shop=[f"s{i}" for i in SHOP]
)


def reference(loss, weights=None, **covariance):
    if loss == "squared":
        return sm.WLS(Y[loss], sm.add_constant(X), 1.0 if weights is None else weights).fit(**covariance)
    families = sm.families
    family = {"poisson": families.Poisson(), "logistic": families.Binomial()}.get(loss)
    family = family or families.Gamma(families.links.Log())
    return sm.GLM(Y[loss], sm.add_constant(X), family, var_weights=weights).fit(tol=1e-13, **covariance)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("loss", Y)
@pytest.mark.parametrize(
    ("given", "cov_type", "cov_kwds", "freedom"),
    [
        ({"clusters": FIRM}, "cluster", {"groups": FIRM}, 59),
        ({"clusters": np.c_[FIRM, YEAR]}, "cluster", {"groups": np.c_[FIRM, YEAR]}, 11),
        ({"lags": 4}, "HAC", {"maxlags": 4, "use_correction": True}, N - 4),
        ({"lags": 0}, "HAC", {"maxlags": 0, "use_correction": True}, N - 4),
    ],
)
def test_errors_are_those_of_statsmodels(loss, weights, given, cov_type, cov_kwds, freedom):
    table = bl.inference(model_for(loss), X, Y[loss], sample_weight=weights, **given).table
    expected = reference(loss, weights, cov_type=cov_type, cov_kwds=dict(cov_kwds))
    assert_allclose(table["std_error"], expected.bse, rtol=1e-6)
    assert_allclose(table["p_value"], 2 * stats.t.sf(abs(expected.tvalues), freedom), rtol=1e-4)


def test_a_row_that_is_repeated_within_its_cluster_adds_nothing_under_cox():
    model, y = bl.BestLinearSurvival(ridge=0), np.c_[Y["gamma"], Y["logistic"]]
    alone = bl.inference(model, X, y, clusters=np.arange(N)).table["std_error"]
    robust = bl.inference(model, X, y, errors="robust").table["std_error"]
    assert_allclose(alone, robust * np.sqrt(N / (N - 3)), rtol=1e-6)
    twice = np.r_[np.arange(N), np.arange(N)]
    assert_allclose(
        bl.inference(model, X[twice], y[twice], clusters=twice).table["std_error"], alone, rtol=0.01
    )


@pytest.mark.parametrize("given", [{}, {"absorb": "year"}])
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_frequencies_are_repeated_rows(loss, given):
    counts, table = WEIGHTS.astype(int) - 1, TABLE[["a", "b", "year"]]
    rows = np.repeat(np.arange(N), counts)
    found = bl.inference(
        model_for(loss), table, Y[loss], sample_weight=counts, weights="frequency", clusters=FIRM, **given
    )
    expected = bl.inference(model_for(loss), table.iloc[rows], Y[loss][rows], clusters=FIRM[rows], **given)
    assert_allclose(figures(found), figures(expected), rtol=1e-6)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"errors": "robust"},
        {"sample_weight": WEIGHTS},
        {"sample_weight": WEIGHTS, "errors": "classical"},
        {"sample_weight": WEIGHTS, "weights": "frequency", "errors": "robust"},
        {"clusters": np.arange(N) % 50},
        {"lags": 3, "offset": X[:, 2] ** 2 / 9},
    ],
    ids=lambda given: "-".join(given),
)
@pytest.mark.parametrize("absorb", [["firm"], ["year", "firm"], ["shop", "firm", "year"]], ids="-".join)
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_absorbed_effects_are_indicators(loss, absorb, given):
    table = TABLE[["a", "b", "c", *absorb]]
    found = bl.inference(model_for(loss), table, Y[loss], absorb=absorb, **given)
    assert found.table["term"] == ["a", "b", "c"]
    expected = bl.inference(model_for(loss), table, Y[loss], **given)
    assert_allclose(figures(found), figures(expected, slice(1, 4)), rtol=1e-5)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_the_chosen_columns_have_their_coefficients_beside_indicators(loss):
    found = bl.inference(
        model_for(loss, bl.Sparse(2)), TABLE[["a", "b", "c", "year"]], Y[loss], absorb="year"
    )
    expected = bl.inference(model_for(loss), TABLE[["a", "b", "year"]], Y[loss])
    assert_allclose(found.table["coef"], [*expected.table["coef"][1:3], 0], rtol=1e-6)


def test_absorbed_effects_for_classes():
    model, y = model_for("logistic"), Y["logistic"]
    found = bl.inference(model, TABLE[["a", "b", "year", "shop"]], y, absorb=["year", "shop"])
    expected = bl.inference(model, TABLE[["a", "b", "year", "shop"]], y)
    assert_allclose(figures(found), figures(expected, slice(1, 3)), rtol=1e-6)
    biased = bl.inference(model, np.c_[X, np.arange(N) // 3], y, absorb=3)
    assert np.isnan(figures(biased)).all()
    assert "biases a logistic fit" in words(biased)


def test_two_effects_of_thousands_of_levels_in_unconnected_parts():
    rng, n = np.random.default_rng(1), 15_000
    worker = np.arange(n) // 5
    firm = (worker * 5 // 6 + rng.integers(40, size=n)) % 1250 + 1250 * (worker >= 1500)
    x = rng.normal(size=n) + firm / 500
    y = x + np.sin(worker) + np.cos(firm) + rng.normal(size=n)
    levels = sparse.hstack([sparse.csr_array((np.ones(n), (np.arange(n), one))) for one in (worker, firm)])
    gram = (levels.T @ levels).tocsc()
    solve = sparse.linalg.factorized(gram + 1e-9 * sparse.eye_array(gram.shape[0], format="csc"))
    within = np.c_[x, y]
    for _ in range(3):
        within = within - levels @ solve(levels.T @ within)
    (coef,), (rss,) = np.linalg.lstsq(within[:, :1], within[:, 1])[:2]
    freedom = n - 1 - (gram.shape[0] - sparse.csgraph.connected_components(gram)[0])
    error = np.sqrt(rss / freedom) / np.linalg.norm(within[:, 0])
    for errors, closeness in (("classical", 1e-8), ("robust", 0.3)):
        found = bl.inference(bl.BestLinearModel(), np.c_[worker, x, firm], y, absorb=[0, 2], errors=errors)
        assert found.table["term"] == ["x1"]
        assert_allclose(figures(found)[:2, 0], [coef, error], rtol=closeness)


def test_guns_agrees_with_pyfixest(data_file):
    guns = pd.read_csv(data_file("guns.csv.gz"))
    table = guns[["law", "prisoners", "density", "income", "state", "year"]]
    found = bl.inference(
        bl.BestLinearModel(), table, np.log(guns["violent"]), absorb=["state", "year"], clusters=guns["state"]
    )
    # From pyfixest 0.60: feols("log(violent) ~ law + ... | state + year", vcov={"CRV1": "state"}).
    assert_allclose(figures(found, 0)[:3], [0.005912626247, 0.04022588226, 0.8837344505], rtol=1e-6)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_terms_that_the_effects_hold_have_no_figures(loss):
    table = TABLE[["a", "b", "firm", "year"]]
    wider = table.assign(fixed=1e6 + FIRM / 7 + np.sin(YEAR), twin=3 * table["b"] + FIRM / 3)
    found, plain = (
        bl.inference(model_for(loss), one, Y[loss], absorb=["firm", "year"]) for one in (wider, table)
    )
    assert_allclose(figures(found, 0), figures(plain, 0), rtol=1e-6)
    assert np.isnan(found.table["std_error"][1:]).all()
    assert np.isnan(found.table["coef"][2])
    assert "cannot determine" in words(found)


def test_counts_that_are_fitted_exactly_are_left_out():
    table, marker = TABLE[["a", "b", "firm"]], (np.arange(N) % 37 == 0) * 1.0
    y = Y["poisson"] * (FIRM > 2) * (1 - marker)
    found = bl.inference(model_for("poisson"), table.assign(marker=marker), y, absorb="firm", clusters=YEAR)
    rows = (FIRM > 2) & (marker == 0)
    expected = bl.inference(model_for("poisson"), table[rows], y[rows], absorb="firm", clusters=YEAR[rows])
    assert_allclose(figures(found, slice(2)), figures(expected), rtol=1e-6)
    assert np.isnan(found.table["std_error"][2])
    assert f"{N - rows.sum()} rows are left out" in words(found)


def test_gaps_leave_their_rows_out():
    table, rows = TABLE[["a", "b", "firm"]], np.arange(N) % 7 > 0
    gapped = table.assign(a=table["a"].where(rows))
    found = bl.inference(bl.BestLinearModel(missing="mean"), gapped, U, absorb="firm", clusters=YEAR)
    expected = bl.inference(bl.BestLinearModel(), table[rows], U[rows], absorb="firm", clusters=YEAR[rows])
    assert_allclose(figures(found), figures(expected), rtol=1e-8)


def test_few_clusters_are_pointed_out():
    model, y = bl.BestLinearModel(), Y["squared"]
    assert "too few" not in words(bl.inference(model, X, y, clusters=np.arange(N) // 2))
    assert "12 clusters are too few" in words(bl.inference(model, X, y, clusters=YEAR))
    treated = np.c_[X, (FIRM < 3) * (YEAR > 5), (FIRM == 9) * (YEAR > 5), FIRM, YEAR]
    found = bl.inference(model, treated, y, clusters=FIRM, absorb=[5, 6])
    assert "too few clusters carry x3 (3)" in words(found)
    assert np.isnan(found.table["p_value"]).tolist() == [False] * 4 + [True]
    halves = bl.inference(model, (FIRM < 30)[:, None] * 1.0, y, clusters=FIRM < 30)
    assert np.isnan(halves.table["p_value"]).all()


@pytest.mark.parametrize(
    "clusters",
    [
        TABLE[["firm", "year"]],
        TABLE[["firm", "year"]].astype("category").to_numpy(),
        pl.DataFrame({"firm": list(TABLE["firm"]), "year": YEAR}),
        [FIRM * -(2**50), pd.to_datetime(YEAR, unit="D")],
        (FIRM + 0.5, [year if i % 2 else f" {year}" for i, year in enumerate(YEAR)]),
        list(zip(FIRM, TABLE["year"], strict=True)),
    ],
    ids=type,
)
def test_labels_in_any_form(clusters):
    found, expected = (
        bl.inference(bl.BestLinearModel(), X, U, clusters=one) for one in (clusters, np.c_[FIRM, YEAR])
    )
    assert_array_equal(figures(found), figures(expected))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"clusters": FIRM[1:]}, "600 rows, and clusters has 599"),
        ({"clusters": np.c_[FIRM, YEAR, SHOP]}, "two-way"),
        ({"clusters": np.where(FIRM > 0, FIRM, np.nan)}, "missing labels"),
        ({"clusters": [None, *TABLE["firm"][1:]]}, "missing labels"),
        ({"clusters": TABLE["firm"].astype("category").where(YEAR > 0)}, "missing labels"),
        ({"clusters": [None] * 5}, "600 rows, and clusters has 5"),
        ({"absorb": "firm", "sample_weight": np.zeros(N)}, "all zero"),
        ({"clusters": np.zeros(N)}, "one cluster"),
        ({"clusters": FIRM > 0, "sample_weight": FIRM}, "one cluster"),
        ({"clusters": "firm"}, "labels themselves"),
        ({"clusters": FIRM, "lags": 1}, "cannot be combined"),
        ({"clusters": FIRM, "errors": "classical"}, "independent"),
        ({"lags": -1}, "lags"),
        ({"lags": N}, "lags is 600"),
        ({"lags": 1, "sample_weight": WEIGHTS, "weights": "frequency"}, "no place in time"),
        ({"absorb": SHOP}, "add the labels to X"),
        ({"absorb": "town"}, "no column of X"),
        ({"absorb": list(TABLE)}, "no term to test"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(ValueError, match=message):
        bl.inference(bl.BestLinearModel(), TABLE, U, **given)


def test_what_absorb_cannot_do():
    table = TABLE[["a", "b", "firm"]]
    for model, rows, message in (
        (model_for("gamma"), table, "squared, logistic and Poisson"),
        (model_for("poisson", ridge=0.1), table, "chooses columns"),
        (bl.BestLinearModel(bl.Sparse(1), degree=2), table, "degree above 1"),
        (bl.BestLinearModel(), table.assign(firm=table["firm"].where(YEAR > 0)), "'firm' has missing labels"),
        (model_for("poisson"), table.assign(b=table["b"].where(YEAR > 0)), "'b' of X contains NaN"),
    ):
        with pytest.raises(ValueError, match=message):
            bl.inference(model, rows, Y["gamma"], absorb="firm")
    with pytest.raises(ValueError, match="absorb leaves out"):
        bl.inference(bl.BestLinearModel(), table, U, absorb="firm").predict_interval(table)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
@pytest.mark.parametrize(
    "given", [{"clusters": FIRM}, {"absorb": 30}, {"absorb": 30, "clusters": FIRM}], ids="-".join
)
def test_tests_after_selection_are_not_fooled_by_what_firms_share(loss, given):
    rng = np.random.default_rng(2)
    columns = 0.3 * rng.normal(size=(N, 30)) + rng.normal(size=(60, 30))[FIRM]
    u = columns[:, 7] + 0.6 * rng.normal(size=60)[FIRM]
    y = rng.poisson(np.exp(u)) if loss == "poisson" else u + 0.1 * rng.normal(size=N)
    model = model_for(loss, bl.Sparse(6), search="fast")
    table = bl.inference(model, np.c_[columns, FIRM] if "absorb" in given else columns, y, **given).table
    assert np.compress(table["p_value"] < 0.05, table["term"]).tolist() == ["x7"]
    assert table["lower"][-23] < 1 < table["upper"][-23]
    assert (bl.inference(model, columns, y, errors="classical").table["p_value"] < 0.05).sum() > 1


def test_intervals_take_the_two_way_variance_of_the_table():
    rng = np.random.default_rng(0)
    ways = np.indices((20, 20)).reshape(2, -1)
    x, y = (
        rng.normal(size=400) + rng.normal(size=20)[ways[0]] + rng.normal(size=20)[ways[1]] for _ in range(2)
    )
    found = bl.inference(bl.BestLinearModel(), x[:, None], y, clusters=ways.T)
    slope = np.flatnonzero(np.array(found.table["term"]) == "x0")[0]
    width = found.table["upper"][slope] - found.table["lower"][slope]
    assert np.ptp(found.predict_interval([[1e6]])) == pytest.approx(1e6 * width, rel=1e-4)
