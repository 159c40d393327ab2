"""Sums of batches against the rows themselves."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bestlin as bl

from_data = bl.SufficientStatistics.from_data
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(300, 12))
X = NOISE @ (np.eye(12) + 0.3) * np.geomspace(0.1, 10, 12) + 1e5 * RNG.normal(size=12)
Y = NOISE[:, :3] @ [1, -2, 0.5] + RNG.normal(size=300) + 1e6
WEIGHTS = RNG.integers(0, 4, 300)
BATCHES = np.split(np.arange(300), [5, 6, 100, 220])
SUMS = sum(from_data(X[rows], Y[rows]) for rows in BATCHES)


def assert_close(found, expected):
    assert_allclose(found, expected, rtol=1e-8, atol=1e-8 * np.abs(expected).max())


@pytest.mark.parametrize(
    "model",
    [
        bl.BestLinearModel(),
        bl.BestLinearModel(ridge=0.1, keep=[2]),
        bl.BestLinearModel(bl.Sparse(3)),
        bl.BestLinearModel(bl.Sparse(4, positive=True), keep=[0]),
        bl.BestLinearModel(bl.Sparse(4), search="exact"),
        bl.BestLinearModel(bl.GroupSparse(2, groups=np.arange(12) // 3)),
        bl.BestLinearModel(bl.L1Penalty(0.05), standardize=True),
        bl.BestLinearModel(bl.L2Ball(0.5)),
        bl.BestLinearModel(bl.Simplex()),
        *(bl.BestLinearModelCV(rule=rule) for rule in ("evidence", "bic", "ebic")),
    ],
    ids=repr,
)
def test_a_fit_is_that_of_the_rows(model):
    expected = pickle.loads(pickle.dumps(model.fit(X, Y)))
    model.fit(pickle.loads(pickle.dumps(SUMS)))
    assert_close(model.coef_, expected.coef_)
    assert_close(model.predict(X), expected.predict(X))
    assert_close(model.report_.loss, expected.report_.loss)
    assert model.report_.status == expected.report_.status
    assert "300" in str(model.summary())


def test_paths_and_ranked_subsets():
    assert_close(bl.fit_path(SUMS, bl.L1Penalty()).coefs, bl.fit_path(X, Y, bl.L1Penalty()).coefs)
    assert_close(bl.fit_path(SUMS, candidates=bl.Sparse()).losses, bl.fit_path(X, Y, bl.Sparse()).losses)
    assert_close(bl.best_subsets(SUMS, 3).coefs, bl.best_subsets(X, Y, 3).coefs)
    assert_allclose(bl.posterior(SUMS).inclusion, bl.posterior(X, Y).inclusion, atol=1e-5)


@pytest.mark.parametrize(
    ("weights", "settings"),
    [
        (np.ones(300), {}),
        (np.full(300, 0.3), {}),
        (WEIGHTS + 1, {"weights": "frequency"}),
        (WEIGHTS + 0.5, {"errors": "classical"}),
    ],
)
def test_classical_errors(weights, settings):
    sums = sum(from_data(X[rows], Y[rows], weights[rows]) for rows in BATCHES)
    found = bl.inference(bl.BestLinearModel(), sums, **settings)
    expected = bl.inference(bl.BestLinearModel(), X, Y, sample_weight=weights, **settings)
    for name in ("coef", "std_error", "lower"):
        assert_allclose(found.table[name], expected.table[name], rtol=1e-7)
    assert_close(found.predict_interval(X[:5], weights[:5]), expected.predict_interval(X[:5], weights[:5]))


def test_the_summary_of_equal_weights():
    found = bl.BestLinearModel().fit(from_data(NOISE, Y - 1e6, 5)).summary()
    assert (
        str(found).split("term")[1]
        == str(bl.BestLinearModel().fit(NOISE, Y - 1e6, 5).summary()).split("term")[1]
    )


def test_other_forms_targets_and_shapes():
    frame = pd.DataFrame(NOISE, columns=list("abcdefghijkl"))
    targets = pd.DataFrame({"u": Y, "v": NOISE[:, 5]})
    model = bl.BestLinearModel(bl.Sparse(2), keep="l").fit(from_data(frame, targets, WEIGHTS))
    assert_array_equal(model.feature_names_in_, frame.columns)
    assert_close(model.coef_.copy(), model.fit(frame, targets, WEIGHTS).coef_)
    wide = sparse.random_array((30, 200), density=0.3, format="csr", random_state=0)
    model = bl.BestLinearModel(ridge=0.1, fit_intercept=False)
    sums = from_data(wide[:10], Y[:10]) + from_data(wide[10:], Y[10:30])
    assert_close(model.fit(sums).coef_, model.fit(wide, Y[:30]).coef_)
    lazy = pytest.importorskip("dask.array").from_array(X, chunks=(70, -1))
    assert_close(bl.BestLinearModel().fit(from_data(lazy, Y)).coef_, bl.BestLinearModel().fit(X, Y).coef_)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bl.BestLinearModelCV().fit(SUMS), "folds needs the rows"),
        (lambda: bl.BestLinearModel(loss="huber").fit(SUMS), "huber.* needs the rows"),
        (lambda: bl.BestLinearModel(degree=2).fit(SUMS), "degree=2 needs the rows"),
        (lambda: bl.BestLinearModel().fit(SUMS, Y), "leave out y"),
        (lambda: bl.BestLinearModel().fit(X, Y).predict(SUMS), "needs the rows"),
        (lambda: bl.inference(bl.BestLinearModel(), SUMS, errors="robust"), "robust.* need.* the rows"),
        (lambda: bl.inference(bl.BestLinearModel(bl.Sparse(2)), SUMS), "after selection need the rows"),
        (lambda: bl.stability(bl.BestLinearModel(bl.Sparse(2)), SUMS, None), "need.* the rows"),
        (lambda: bl.posterior(SUMS, kinship=np.eye(300)), "kinship needs the rows"),
        (lambda: bl.posterior(from_data(X, Y, WEIGHTS)), "Unequal weights"),
        (lambda: SUMS + from_data(X[:, :3], Y), "12 columns"),
        (lambda: SUMS + from_data(pd.DataFrame(X).add_prefix("c"), Y), "column names differ"),
        (lambda: from_data(pd.DataFrame({"city": ["a", "b"]}), [1, 2]), "'city' is categorical"),
        (lambda: from_data([[1.0], [np.nan]], [1, 2]), "NaN"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_z_and_ld_are_matched_by_labels_that_are_numbers():
    rng = np.random.default_rng(0)
    ld, z = (
        np.corrcoef(rng.normal(size=(8, 300)) + rng.normal(size=300) * rng.random((8, 1))),
        rng.normal(size=8),
    )
    positions = np.arange(101, 109)
    labelled = pd.Series(z, positions), pd.DataFrame(ld, positions, positions).iloc[::-1, ::-1]
    found, expected = (
        bl.BestLinearModel().fit(bl.SufficientStatistics.from_z(*pair, 300)).coef_
        for pair in (labelled, (z, ld))
    )
    assert_allclose(found, expected)
