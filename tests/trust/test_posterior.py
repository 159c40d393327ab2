"""The sampler against enumeration, and what its results promise."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import comb, logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning

import bestlin as bl


def problem(seed, n=60, p=12, correlation=0.7, noise=1.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X, 3 + X[:, [1, 5, 9]] @ [1, -0.7, 0.4] + noise * rng.normal(size=n)


def every_subset(X, y, keep=()):
    """The probability, the members and the mean of the free coefficients of each."""
    n, free = len(y), [j for j in range(X.shape[1]) if j not in keep]
    fixed = np.linalg.qr(np.c_[np.ones(n), X[:, list(keep)]])[0]
    X, y = X - fixed @ (fixed.T @ X), y - fixed @ (fixed.T @ y)
    m, g = n - fixed.shape[1], np.exp(np.arange(-12, 60, 0.25))
    scores, members, coefs = [], [], []
    for k in range(min(len(free), m - 2) + 1):
        for subset in map(list, combinations(free, k)):
            coef, _, rank, _ = np.linalg.lstsq(X[:, subset], y, rcond=1e-10)
            if rank < k:
                continue
            u = np.sum((y - X[:, subset] @ coef) ** 2) / (y @ y)
            terms = (m - k) / 2 * np.log1p(g) - m / 2 * np.log1p(g * u) - 1.5 * np.log1p(g / n) + np.log(g)
            scores.append(logsumexp(terms) - np.log(comb(len(free), k) * (1 + k) ** 2))
            members.append(np.isin(np.arange(X.shape[1]), [*subset, *keep]))
            coefs.append(np.zeros(X.shape[1]))
            coefs[-1][subset] = coef * (softmax(terms) @ (g / (1 + g)))
    return softmax(scores), np.array(members), np.array(coefs)


def enumerated(X, y, keep=()):
    chances, members, coefs = every_subset(X, y, keep)
    return chances @ members, chances @ coefs


@pytest.mark.parametrize(
    ("seed", "n", "correlation", "noise", "keep"),
    [
        (0, 60, 0.7, 1.5, ()),
        (1, 30, 0.95, 0.5, ()),
        (2, 200, 0, 4, ()),
        (3, 60, 0.9, 1, (0, 5)),
        (4, 40, 0.5, 1e-7, ()),
    ],
)
def test_agrees_with_enumeration(seed, n, correlation, noise, keep):
    X, y = problem(seed, n, 12, correlation, noise)
    found = bl.posterior(X, y, keep=keep)
    inclusion, coef = enumerated(X, y, keep)
    assert_allclose(found.inclusion, inclusion, atol=0.06)
    assert_allclose(np.delete(found.coef, keep), np.delete(coef, keep), atol=0.06)
    assert_allclose(np.c_[np.ones(n), X[:, list(keep)]].T @ (y - found.predict(X)), 0, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_categorical_column_has_the_probability_that_any_level_counts(seed):
    X, y = problem(seed, 120, 10)
    shop = pd.Series(np.arange(120) % 6, dtype="category")
    y += 0.6 * (shop == 1).to_numpy()
    chances, members, _ = every_subset(np.c_[X[:, [1, 5, 9]], pd.get_dummies(shop)], y)
    found = bl.posterior(pd.DataFrame(X[:, [1, 5, 9]], columns=list("abc")).assign(shop=shop), y)
    place = found.columns["column"].index("shop")
    assert found.columns["inclusion"][place] == pytest.approx(chances @ members[:, 3:].any(axis=1), abs=0.06)


def test_duplicates_share_equally():
    X, y = problem(0, 150, 10, noise=0.5)
    X = np.c_[X, X[:, 1], 7 - 3 * X[:, 1]]
    found = bl.posterior(X, y)
    assert_allclose(found.inclusion, enumerated(X, y)[0], atol=0.06)
    assert_allclose(found.inclusion[[10, 11]], found.inclusion[1], rtol=1e-6)
    assert [1, 10, 11] in [one.tolist() for one in found.credible_sets]
    assert_allclose(found.table["least_correlation"], 1)


def test_noise_gives_no_set():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 300))
    found = [bl.posterior(X, rng.normal(size=100)) for _ in range(20)]
    assert not any(one.credible_sets for one in found)
    assert "No credible set" in str(found[0])


@pytest.mark.parametrize("p", [400, 3000])
def test_a_huge_coefficient_hides_nothing(p):
    X, y = problem(1, 150, p, 0, 0.3)
    found = bl.posterior(X, y + 1e9 * X[:, 20])
    assert sorted(one.tolist() for one in found.credible_sets) == [[1], [5], [9], [20]]
    assert found.inclusion.sum() < 4.5


def test_an_exact_fit_is_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 400))
    found = bl.posterior(X, X[:, :15] @ rng.uniform(0.5, 1.5, 15))
    assert_allclose(found.inclusion, np.arange(400) < 15, atol=1e-3)


def test_wide_x_agrees_with_its_whole_gram_matrix():
    X, y = problem(2, 200, 2500, 0.9)
    whole, wide = bl.posterior(X, y), bl.posterior(np.c_[X, np.zeros(200)], y)
    assert_allclose(wide.inclusion[:-1], whole.inclusion, atol=0.08)
    assert wide.inclusion[-1] == 0


@pytest.mark.parametrize("p", [200, 2600])
def test_threads_change_nothing(p):
    X, y = problem(3, 80, p, 0.9, 1)
    one, several = (bl.posterior(X, y, n_threads=n) for n in (1, 3))
    assert_array_equal(one.inclusion, several.inclusion)
    assert_array_equal(one.coef, several.coef)


def as_dask(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(50, -1))


@pytest.mark.parametrize("p", [40, 2600])
@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.int8, np.float32, sparse.csr_array, sparse.csc_array, pd.DataFrame, as_dask],
)
def test_every_form_of_x(form, p):
    X, y = problem(4, 100, p, 0.5, 0.5)
    X = X.round()
    found, expected = bl.posterior(form(X), y), bl.posterior(X, y)
    assert_allclose(found.inclusion, expected.inclusion, atol=1e-5)
    assert_allclose(np.asarray(found.predict(form(X))), expected.predict(X), atol=1e-5)


def test_weights_count_rows_and_units_do_not_matter():
    X, y = problem(5)
    weights = np.arange(60) % 3
    expected = bl.posterior(X.repeat(weights, axis=0), y.repeat(weights))
    X[weights == 0] = 1e12
    units = np.geomspace(1e-6, 1e6, 12)
    found = bl.posterior((X + 100) * units, 1e5 * y, sample_weight=weights, weights="frequency")
    assert_allclose(found.inclusion, expected.inclusion, atol=1e-5)
    assert_allclose(found.coef * units / 1e5, expected.coef, atol=1e-5)


def test_chains_that_disagree_warn():
    # Two triples give the same y, and every path between them passes through far worse models.
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 300))
    X[:, 7] = X[:, :4].sum(axis=1) - X[:, 4:7].sum(axis=1)
    with pytest.warns(ConvergenceWarning, match="chains disagree"):
        bl.posterior(X, X[:, :4].sum(axis=1) + 0.01 * rng.normal(size=400))


def test_the_table_names_columns_as_text():
    X, y = problem(0, 200, 12, noise=0.5)
    frame = pd.DataFrame(X, columns=[f"<b>{j}" for j in range(12)])
    found = pickle.loads(pickle.dumps(bl.posterior(frame, y, keep="<b>9")))
    assert sorted(pd.DataFrame(found.table)["terms"]) == [["<b>1"], ["<b>5"]]
    assert "&lt;b&gt;5" in found._repr_html_()
    with pytest.raises(ValueError, match="column names"):
        found.predict(frame.iloc[:, ::-1])


def test_nothing_left_to_explain():
    X, _ = problem(0)
    assert not bl.posterior(X, np.full(60, 2.0)).inclusion.any()
    found = bl.posterior(X, 2 * X[:, 3], keep=[3])
    assert_array_equal(found.inclusion, np.arange(12) == 3)
    assert found.coef[3] == pytest.approx(2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"level": 1}, "level"),
        ({"y": np.ones((60, 2))}, "one at a time"),
        ({"sample_weight": np.full(60, 1 / 60), "weights": "frequency"}, "frequencies as their sum"),
        ({"X": np.full((60, 3), np.nan)}, "NaN"),
        ({"keep": [12]}, "keep"),
    ],
)
def test_bad_input(change, message):
    X, y = problem(0)
    with pytest.raises(ValueError, match=message):
        bl.posterior(**{"X": X, "y": y} | change)


@pytest.mark.filterwarnings("ignore:The chains disagree")
def test_sets_cover_on_real_genotypes(real_data):
    X, rng, covered = real_data("n3finemapping")["X"].astype(float), np.random.default_rng(0), []
    for _ in range(100):
        causal = rng.choice(X.shape[1], 3, replace=False)
        mean = X[:, causal] @ rng.normal(size=3)
        found = bl.posterior(X, mean + 1.5 * mean.std() * rng.normal(size=len(X)))
        covered += [np.isin(one, causal).any() for one in found.credible_sets]
    assert len(covered) > 150
    assert np.mean(covered) >= 0.95


def test_every_instruction_set():
    X, y = problem(6, 60, 13)
    expected, before = bl.posterior(X, y), bl.simd_level()
    try:
        for level in bl.simd_levels():
            bl.set_simd_level(level)
            assert_allclose(bl.posterior(X, y).inclusion, expected.inclusion, atol=1e-6)
    finally:
        bl.set_simd_level(before)


@pytest.mark.parametrize("seed", range(4))
def test_columns_that_help_only_together(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 500))
    X[:, 1] = X[:, 0] + 0.05 * rng.normal(size=200)
    found = bl.posterior(X, 20 * (X[:, 0] - X[:, 1]) + X[:, 9] + 0.5 * rng.normal(size=200))
    assert np.flatnonzero(found.inclusion > 0.95).tolist() == [0, 1, 9]


def hide_pair(X, rng, first, gap):
    """Returns their difference, of which neither shows much alone. The second has the other sign."""
    common, difference = X[:, first].copy(), rng.normal(size=len(X))
    X[:, first], X[:, -first] = common + gap * difference / 2, gap * difference / 2 - common
    return difference


@pytest.mark.parametrize(("gap", "factor"), [(1e-4, 0), (0.05, 0), (0.5, 0), (0.1, 5)])
def test_a_pair_among_thousands_of_columns(gap, factor):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 6000)) + factor * rng.normal(size=(150, 1))
    y = hide_pair(X, rng, 7, gap) + 0.4 * rng.normal(size=150)
    assert np.flatnonzero(bl.posterior(X, y).inclusion > 0.9).tolist() == [7, 5993]


@pytest.mark.parametrize("p", [1000, 3000])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_a_weak_pair_beside_a_strong_one_and_a_kept_column(form, p):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(150, p))
    y = 100 * hide_pair(X, rng, 1, 0.02) + hide_pair(X, rng, 2, 0.02) + 0.3 * rng.normal(size=150)
    X[:, 2] += 3 * X[:, 0]
    found = bl.posterior(form(X), y, keep=[0])
    assert np.flatnonzero(found.inclusion > 0.9).tolist() == [0, 1, 2, p - 2, p - 1]


@pytest.mark.parametrize(
    ("signals", "copies", "blur"), [(1, 2550, 0), (1, 12_000, 0), (3, 1000, 0), (1, 4000, 1e-3)]
)
def test_a_set_may_hold_thousands_of_copies(signals, copies, blur):
    rng = np.random.default_rng(2)
    true = rng.normal(size=(60, signals))
    X = np.c_[
        true.repeat(copies, axis=1) + blur * rng.normal(size=(60, signals * copies)), rng.normal(size=(60, 5))
    ]
    found = bl.posterior(X, true.sum(axis=1) + 0.5 * rng.normal(size=60))
    assert sorted(np.unique(columns // copies).tolist() for columns in found.credible_sets) == [
        [i] for i in range(signals)
    ]
    for columns, least in zip(found.credible_sets, found.table["least_correlation"], strict=True):
        assert found.inclusion[columns].sum() >= 0.95
        assert blur > 0 or len(columns) == copies
        assert 0.999 < least <= np.corrcoef(X[:, columns[::20]].T).min() + 1e-12
