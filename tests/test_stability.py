import tracemalloc
from xml.etree import ElementTree

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso

from bestlin import BestLinearModel, BestLinearModelCV, L1Ball, L2Ball, Sparse, stability


@pytest.fixture
def data():
    """Column 0 matters; so does 1, which has a near twin in 2."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 12))
    X[:, 2] = X[:, 1] + 0.02 * rng.normal(size=120)
    return X, 3 * X[:, 0] + X[:, 1] + X[:, 2] + rng.normal(size=120)


def test_twins_share_their_frequency_and_substitute_for_each_other(data):
    result = stability(BestLinearModel(Sparse(2)), *data)
    assert result.frequencies[0] == 1
    assert result.frequencies[1:3].sum() == pytest.approx(1)
    assert result.frequencies[1:3].min() > 0.05
    twin = result.support[1]
    other, cost = result.substitutes[twin][0]
    assert {twin, other} == {1, 2}
    assert 0 <= cost < 1e-3 < result.substitutes[0][0][1]


@pytest.mark.parametrize(("ridge", "keep"), [(0.0, []), (0.3, []), (0.3, [5])])
def test_substitutes_equal_brute_force(data, ridge, keep):
    X, y = data
    weights = 1.0 + np.arange(120) % 3
    model = BestLinearModel(Sparse(3), ridge=ridge, keep=keep)
    result = stability(model, X, y, sample_weight=weights, n_resamples=1)
    A, b = (np.sqrt(weights) * (v - np.average(v, axis=0, weights=weights)).T for v in (X, y))
    gram = A @ A.T + np.diag(ridge * (A**2).sum(axis=1) * ~np.isin(range(12), keep))

    def explained(columns):
        columns = list(columns)
        slope = A[columns] @ b
        return slope @ np.linalg.solve(gram[np.ix_(columns, columns)], slope)

    support = set(result.support)
    total = b @ b
    assert set(result.substitutes) == support - set(keep)
    for column, found in result.substitutes.items():
        others = set(range(12)) - support
        costs = {j: (explained(support) - explained(support - {column} | {j})) / total for j in others}
        expected = sorted(costs.items(), key=lambda item: item[1])[:3]
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_groups_are_drawn_whole_and_weightless_rows_never():
    X = np.random.default_rng(1).normal(size=(90, 3))
    groups = np.repeat([0, 1, 2], 30)
    y = X[np.arange(90), groups]  # Each group follows its own column.
    model = BestLinearModel(Sparse(1))
    result = stability(model, X, y * (1 + 9 * (groups == 1)), groups=groups, sample_weight=groups < 2)
    assert result.frequencies[2] == 0
    np.testing.assert_allclose(result.frequencies[:2], 0.5, atol=0.15)
    assert "1 of 2 groups" in str(result)


@pytest.mark.parametrize(
    "store", [np.asfortranarray, sparse.csr_array, sparse.csc_matrix, pd.DataFrame, da.from_array]
)
def test_storage_does_not_matter(data, store):
    X, y = data
    model = BestLinearModel(Sparse(3))
    dense, other = (stability(model, form, y, n_resamples=4) for form in (X, store(X)))
    np.testing.assert_array_equal(other.frequencies, dense.frequencies)
    np.testing.assert_allclose(list(other.substitutes.values()), list(dense.substitutes.values()), rtol=1e-6)


def test_numpy_makes_no_copy_of_x():
    X = np.random.default_rng(2).normal(size=(1000, 500))
    tracemalloc.start()
    stability(BestLinearModel(Sparse(1)), X, X[:, 0], n_resamples=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


def test_a_cv_model_keeps_its_choice_and_is_not_changed(data):
    model = BestLinearModelCV(rule="1se").fit(*data)
    coef = model.coef_.copy()
    result = stability(model, *data, n_resamples=10)
    fixed = stability(BestLinearModel(model.constraint_, ridge=model.ridge_), *data, n_resamples=10)
    np.testing.assert_array_equal(result.frequencies, fixed.frequencies)
    np.testing.assert_array_equal(result.support, model.support_)
    np.testing.assert_array_equal(model.coef_, coef)


def test_the_seed_sets_the_resamples(data):
    runs = [stability(BestLinearModel(Sparse(5)), *data, n_resamples=10, random_state=s) for s in (1, 1, 2)]
    assert str(runs[0]) == str(runs[1]) != str(runs[2])


def test_other_kinds_of_model(data):
    X, y = data
    two = stability(BestLinearModel(Sparse(1)), X, X[:, [4, 7]], n_resamples=3)
    assert (two.table["term"], two.substitutes) == (["x4", "x7"], {})
    atoms = stability(BestLinearModel(Sparse(1, dictionary=np.tri(12))), X, X[:, 9:].sum(1), n_resamples=3)
    assert atoms.table["term"] == ["atom 9"]
    product = stability(BestLinearModel(Sparse(1), degree=2), X, X[:, 4] * X[:, 7], n_resamples=3)
    assert product.table["term"] == ["x4 x7"]
    lasso = stability(BestLinearModel(L1Ball(0.5)), X, y, n_resamples=3)
    assert list(lasso.substitutes) == [0]
    empty = stability(BestLinearModel(Sparse(0)), X, y, n_resamples=3)
    assert empty.table["term"] == []
    assert "Sparse(k=0)" in str(empty)


def test_names_stay_text(data):
    X, y = data
    frame = pd.DataFrame(X, columns=[f"<i>{j}</i>&" for j in range(12)])
    result = stability(BestLinearModel(Sparse(2)), frame, y, n_resamples=5)
    first = ElementTree.fromstring(result._repr_html_()).find("table[2]/tbody/tr")
    assert [cell.text.strip() for cell in first][:3] == ["<i>0</i>&", "100%", "yes"]
    assert first[3].text.startswith("<i>")
    assert pd.DataFrame(result.table).term[0] == "<i>0</i>&"


def test_the_bar_follows_verbose(data, capsys):
    stability(BestLinearModel(Sparse(1)), *data, n_resamples=3)
    assert capsys.readouterr().err == ""
    stability(BestLinearModel(Sparse(1), verbose=True), *data, n_resamples=3)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (Lasso(), {}, "pass a BestLinearModel"),
        (BestLinearModelCV(), {}, "not fitted"),
        (BestLinearModel(), {}, "does not choose"),
        (BestLinearModel(L2Ball(1)), {}, "does not choose"),
        (BestLinearModel(Sparse(1)), {"n_resamples": 0}, "n_resamples"),
        (BestLinearModel(Sparse(1)), {"n_substitutes": -1}, "n_substitutes"),
        (BestLinearModel(Sparse(1)), {"fraction": 1}, "fraction"),
        (BestLinearModel(Sparse(1)), {"groups": [1, 2]}, "groups has shape"),
        (BestLinearModel(Sparse(1)), {"groups": np.ones(120)}, "2 or more groups"),
        (BestLinearModel(Sparse(1)), {"sample_weight": -np.ones(120)}, "weight"),
    ],
)
def test_bad_calls(data, model, settings, message):
    with pytest.raises(ValueError, match=message):
        stability(model, *data, **settings)


def test_a_resample_without_outcomes_does_not_count():
    X = np.random.default_rng(0).normal(size=(120, 8))
    counts = 5.0 * (np.arange(120) < 3)
    X[:3, 4] += 3
    assert stability(
        BestLinearModel(Sparse(1), loss="poisson", ridge=0.1), X, counts
    ).frequencies.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "form", [np.array, lambda labels: [label if label != label else str(label) for label in labels]]
)
def test_missing_groups_are_refused(form):
    X = np.random.default_rng(0).normal(size=(60, 4))
    groups = form([np.nan if i % 3 else i // 6 for i in range(60)])
    with pytest.raises(ValueError, match="missing labels"):
        stability(BestLinearModel(Sparse(1)), X, X[:, 0], groups=groups)
    with pytest.raises(ValueError, match="missing labels"):
        BestLinearModelCV().fit(X, X[:, 0], groups=groups)
