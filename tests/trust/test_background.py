"""The posterior where y is not sparse and Gaussian: many small effects, relatives, and rare columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bestlin as bl


def families(seed, size=10, n=300, p=400):
    """Relatives share half of each column. Column 0 has a large effect, and all the others small ones."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n // size, p)).repeat(size, axis=0) + rng.normal(size=(n, p))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return X, 0.6 * X[:, 0] + X @ rng.normal(size=p) / np.sqrt(p) + np.sqrt(0.6) * rng.normal(size=n)


def mixed_model(K, fixed, y):
    """By restricted maximum likelihood: the background's variance, the fixed effects, and its own fit."""
    values, vectors = np.linalg.eigh(K)
    fits = []
    for ratio in np.geomspace(0.02, 19, 200):
        roots = np.sqrt(1 + ratio * values)
        design, target = vectors.T @ fixed / roots[:, None], vectors.T @ y / roots
        coef, (rss,), *_ = np.linalg.lstsq(design, target, rcond=None)
        freedom = len(y) - fixed.shape[1]
        misfit = 2 * np.log(roots).sum() + freedom * np.log(rss) + np.linalg.slogdet(design.T @ design)[1]
        fitted = vectors @ (ratio * values * (target - design @ coef) / roots)
        fits.append((misfit, ratio * rss / freedom, coef, fitted))
    return min(fits, key=lambda fit: fit[0])[1:]


@pytest.mark.parametrize(("size", "p"), [(10, 100), (10, 400), (2, 400), (10, 2600)])
def test_agrees_with_a_mixed_model(size, p):
    X, y = families(0, size, 400, p)
    found = bl.posterior(X, y)
    variance, coef, small = mixed_model(X @ X.T / p, np.c_[np.ones(400), X[:, 0]], y)
    assert [one.tolist() for one in found.credible_sets] == [[0]]
    assert found.background_ == pytest.approx(variance / y.var(), rel=0.15)
    assert np.std(found.predict(X) - coef[0] - coef[1] * X[:, 0] - small) < 0.12 * small.std()
    assert "background" in str(found)


@pytest.mark.filterwarnings("ignore:The chains disagree")
def test_relatives_give_no_false_sets():
    sets = [one.tolist() for seed in range(8) for one in bl.posterior(*families(seed, 30)).credible_sets]
    assert sets == [[0]] * 8


def test_a_sparse_truth_is_left_alone():
    X, _ = families(1)
    y = X[:, 0] - X[:, 5] + np.random.default_rng(1).normal(size=len(X))
    found, plain = bl.posterior(X, y), bl.posterior(X, y, background=False)
    assert found.background_ == plain.background_ == 0
    assert_array_equal(found.coef, plain.coef)


def test_effects_that_each_show_plainly_are_no_background():
    rng = np.random.default_rng(0)
    X, effects = rng.normal(size=(3000, 45)), rng.normal(size=45)
    found = bl.posterior(X, X @ effects + rng.normal(size=3000))
    assert set(np.flatnonzero(abs(effects) > 0.4)) <= set(np.concatenate(found.credible_sets))


def test_the_background_is_net_of_kept_columns_and_counts_weights():
    X, y = families(2, p=100)
    weights = 1 + np.arange(300) % 2
    expected = bl.posterior(X.repeat(weights, axis=0), y.repeat(weights), keep=[3, 4])
    X = 1e3 * X + 1e5
    found = bl.posterior(X, y + 50 * X[:, 3], keep=[3, 4], sample_weight=weights, weights="frequency")
    assert expected.background_ > 0.3
    assert_allclose(found.inclusion, expected.inclusion, atol=1e-5)
    assert_allclose(1e3 * (found.coef - 50 * (np.arange(100) == 3)), expected.coef, atol=1e-3)


def test_the_background_in_other_forms_of_x():
    X, y = families(3, p=100)
    X, y = np.c_[X, X[:, 0], np.ones(300)], y + X[:, 0]
    expected = bl.posterior(X, y, n_threads=1)
    assert [one.tolist() for one in expected.credible_sets] == [[0, 100]]
    assert_array_equal(bl.posterior(X, y, n_threads=3).coef, expected.coef)
    for found in (
        bl.posterior(sparse.csr_array(X), y),
        bl.posterior(bl.SufficientStatistics.from_data(X, y)),
    ):
        assert found.background_ == pytest.approx(expected.background_)
        assert_allclose(found.coef, expected.coef, atol=0.02)


@pytest.mark.parametrize("is_large", [False, True])
def test_kinship_accounts_for_what_lies_outside_x(is_large, monkeypatch):
    if is_large:
        monkeypatch.setenv("BESTLIN_LOW_THRESHOLDS", "1")
    X, y = families(4, size=30)
    K, near = X[:, 30:] @ X[:, 30:].T / 370, X[:, :30]
    found = bl.posterior(near, y, kinship=7 * K, keep=[1])
    variance, coef, _ = mixed_model(K, np.c_[np.ones(300), near[:, :2]], y)
    assert [one.tolist() for one in found.credible_sets] == [[0]]
    assert found.background_ == pytest.approx(variance / y.var(), rel=0.15)
    assert found.coef[0] == pytest.approx(coef[1], abs=0.03)
    assert bl.posterior(near, y, kinship=sparse.eye_array(300)).background_ == 0


def test_kinship_ignores_rows_of_no_weight():
    X, y = families(5)
    K, weights = X @ X.T, np.arange(300) < 250
    found = bl.posterior(X[:, :60], y, kinship=pd.DataFrame(K), sample_weight=weights)
    expected = bl.posterior(X[:250, :60], y[:250], kinship=K[:250, :250])
    assert found.background_ == pytest.approx(expected.background_)
    assert_allclose(found.inclusion, expected.inclusion, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kinship": np.eye(299)}, "shape"),
        ({"kinship": np.tri(300)}, "not symmetric"),
        ({"kinship": np.full((300, 300), np.nan)}, "NaN"),
        ({"kinship": 1 - np.eye(300)}, "diagonal"),
        ({"kinship": np.eye(300) + 3 * np.eye(300)[::-1]}, "semidefinite"),
        ({"background": "yes"}, "background"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        bl.posterior(*families(0, p=20), **change)


@pytest.mark.parametrize("kind", ["cases", "lognormal"])
def test_rare_columns_give_no_set_but_true_ones_do(kind):
    rng = np.random.default_rng(0)
    X = rng.binomial(2, np.r_[0.3, rng.uniform(0.002, 0.01, 150)], (1200, 151)).astype(float)
    sets, unchecked = [], 0
    for _ in range(12):
        noise = rng.normal(size=1200)
        y = (noise > 1.88) * 1.0 if kind == "cases" else np.exp(noise)
        sets += bl.posterior(X, y).credible_sets
        unchecked += len(bl.posterior(bl.SufficientStatistics.from_data(X, y)).credible_sets)
    assert not sets
    assert unchecked > 0  # Sums cannot show the skew.
    liability = noise + X[:, 0] + 4 * X[:, X[:, 1:].sum(axis=0).argmax() + 1]
    found = bl.posterior(X, (liability > 2.6) * 1.0 if kind == "cases" else np.exp(liability / 3))
    assert len(found.credible_sets) == 2
