"""Summary statistics against the rows behind them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bestlin as bl

from_z = bl.SufficientStatistics.from_z


def linked(rng, n, p=120):
    """Blocks of ten columns, in which neighbours correlate by 0.95."""
    X = rng.normal(size=(n, p))
    for j in range(p):
        if j % 10:
            X[:, j] = 0.95 * X[:, j - 1] + np.sqrt(1 - 0.95**2) * X[:, j]
    return (X - X.mean(axis=0)) / X.std(axis=0)


def study(seed, n=5000, p=120, effect=0.3):
    rng = np.random.default_rng(seed)
    X = linked(rng, n, p)
    y = effect * (X[:, 4] - X[:, 25]) + rng.normal(size=n)
    y = (y - y.mean()) / y.std()
    r = X.T @ y / n
    return X, y, r * np.sqrt((n - 2) / (1 - r**2)), rng


@pytest.mark.parametrize(("n", "p"), [(5000, 120), (100, 230), (400, 30)])
def test_the_studys_own_matrix_gives_what_the_rows_do(n, p):
    X, y, z, _ = study(0, n, p, 0.8)
    sums = from_z(z, np.corrcoef(X.T), n)
    assert sums.conflicts().size == 0
    assert_allclose(bl.posterior(sums).inclusion, bl.posterior(X, y).inclusion, atol=1e-4)
    model = bl.BestLinearModel(bl.L1Penalty(0.05))
    assert_allclose(model.fit(sums).coef_, model.fit(X, y).coef_, atol=1e-6)


def test_a_few_columns_that_all_matter_are_not_taken_for_a_panel():
    rng = np.random.default_rng(0)
    X = linked(rng, 3000, 30)[:, ::4]
    y = X @ rng.normal(size=8) + 4 * rng.normal(size=3000)
    r = np.corrcoef(X.T, y)[-1, :-1]
    found = bl.inference(bl.BestLinearModel(), from_z(r * np.sqrt(2998 / (1 - r**2)), np.corrcoef(X.T), 3000))
    assert_allclose(found.table["p_value"][1:], bl.inference(bl.BestLinearModel(), X, y).table["p_value"][1:])


@pytest.mark.parametrize(("panel", "p", "declared"), [(300, 120, False), (300, 120, True), (100, 240, False)])
def test_a_panel_makes_no_false_findings(panel, p, declared):
    found, sizes = [], []
    for seed in range(12):
        _, _, z, rng = study(seed, 2000, p, 0.5)
        ld = np.corrcoef(linked(rng, panel, p).T).round(4)
        sums = from_z(z, ld, 2000, reference_size=panel if declared else None)
        found += [np.isin(one, [4, 25]).any() for one in bl.posterior(sums).credible_sets]
        sizes.append(len(bl.BestLinearModelCV(rule="evidence", max_k=10).fit(sums).support_))
    assert len(found) >= 20
    assert np.mean(found) >= 0.92
    assert np.mean(sizes) < 2.3


@pytest.mark.parametrize("is_own", [True, False])
@pytest.mark.parametrize("flipped", [4, 27])
def test_a_flipped_allele_is_found(is_own, flipped):
    X, _, z, rng = study(1)
    z[flipped] *= -1
    with pytest.warns(UserWarning, match=f"wrong sign.*'x{flipped}'"):
        sums = from_z(z, np.corrcoef((X if is_own else linked(rng, 500)).T), 5000)
    assert sums.conflicts().tolist() == [flipped]
    sets = sorted(np.intersect1d(one, [4, 25]).tolist() for one in bl.posterior(sums).credible_sets)
    assert sets == ([[25]] if flipped == 4 else [[4], [25]])


def test_tables_are_matched_by_name():
    X, _, z, rng = study(2, p=30)
    names, order = [f"rs{j}" for j in range(30)], rng.permutation(30)
    ld = pd.DataFrame(X, columns=names).corr().iloc[order, order]
    found = bl.posterior(from_z(pd.Series(z, names), ld.astype(np.float32), 5000))
    assert sorted(terms[0] for terms in found.table["terms"]) == ["rs25", "rs4"]
    with pytest.raises(ValueError, match=r"lacks 1 .* 'rs0'"):
        from_z(pd.Series(z, names), ld.drop(index="rs0", columns="rs0"), 5000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"z": [1, np.nan, 2]}, "missing.*'x1'"),
        ({"z": [1, 2]}, "shape"),
        ({"ld": np.tri(3)}, "not symmetric"),
        ({"ld": 2 * np.eye(3)}, "diagonal"),
        ({"ld": np.where(np.eye(3), 1, np.nan)}, "missing"),
        ({"ld": np.where(np.eye(3), 1, -0.9)}, "semidefinite"),
        ({"n": 2}, "n is 2"),
        ({"reference_size": 0}, "reference_size"),
        ({"names": ["a"]}, "names"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        from_z(**{"z": [1, 2, 3], "ld": np.eye(3), "n": 100} | change)
