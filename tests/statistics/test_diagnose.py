import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.linear_model import Lasso

import bestlin
from bestlin import BestLinearModel, BestLinearModelCV, Sparse
from bestlin.checks import diagnose
from bestlin.datasets import make_single_index


def doubts(X, y, constraint=None, **options):
    diagnosis = diagnose(X, y, BestLinearModel(constraint or Sparse(3), **options).fit(X, y))
    assert all(np.isfinite(observation.value) for observation in diagnosis.values())
    return {name for name, observation in diagnosis.items() if not observation.ok}


@pytest.fixture
def data():
    return make_single_index(400, 12, 3, noise=0.5, random_state=0)


@pytest.mark.parametrize("design", ["gaussian", "rademacher", "uniform", "exponential", "laplace"])
@pytest.mark.parametrize("shape", [(100, 500), (2000, 10)])
def test_data_that_meets_the_assumptions_passes(design, shape):
    data = make_single_index(*shape, 2, activation="relu", design=design, noise=0.2, random_state=0)
    diagnosis = diagnose(data.X, data.y, BestLinearModel(Sparse(2)).fit(data.X, data.y))
    assert diagnosis.ok, diagnosis
    tails = "sub-exponential" if design in ("exponential", "laplace") else "sub-Gaussian"
    assert tails in diagnosis["column_tails"].advice


def test_each_violation_is_named(data):
    X, y, last = data.X, data.y, np.eye(12)[-1]
    assert doubts(X, y) == set()
    assert doubts(X + 3 * last, y) == {"centring"}
    assert doubts(X * (1 + 9 * last), y) == {"scale"}
    assert doubts(X, y + 50 * np.eye(400)[7]) == {"residual_tails"}
    assert doubts(np.column_stack([X, stats.zscore(np.eye(400)[7])]), y) == {"column_tails"}
    assert doubts(X[:20], y[:20], Sparse(6)) == {"rows"}
    correlated = make_single_index(400, 12, 3, correlation=0.6, noise=0.5, random_state=0)
    assert doubts(correlated.X, correlated.y) == {"whiteness"}
    wide = make_single_index(200, 600, 3, noise=0.5, random_state=0)
    assert doubts(np.column_stack([wide.X, wide.X[:, np.abs(wide.beta).argmax()]]), wide.y) == {
        "collinearity"
    }


def test_only_doubts_that_bear_on_the_model_are_findings(data):
    def findings(X, constraint, **options):
        return diagnose(X, data.y, BestLinearModel(constraint, **options).fit(X, data.y)).findings

    X, last, ball = data.X, np.eye(12)[-1], bestlin.L1Ball(1.0)
    assert findings(X + 3 * last, Sparse(3)) == []
    assert findings(X + 3 * last, Sparse(3), fit_intercept=False) == ["centring"]
    assert findings(X * (1 + 9 * last), ball) == ["scale"]
    assert findings(X * (1 + 9 * last), ball, standardize=True) == []
    assert findings(X * (1 + 9 * last), Sparse(3)) == findings(X * 10, ball) == []
    spiked = np.column_stack([X, stats.zscore(np.eye(400)[7])])
    assert findings(spiked, Sparse(3)) == []
    assert findings(spiked, Sparse(3), keep=[12]) == ["column_tails"]


def test_the_report_leads_with_the_gravest_finding(data):
    X, y = data.X[:24] + 5, data.y[:24]
    X = np.column_stack([X, X[:, np.abs(data.beta).argmax()]])
    diagnosis = diagnose(X, y, BestLinearModel().fit(X, y))
    first, second, passed = str(diagnosis).split("\n\n")
    assert re.findall(r"CHECK (\w+)", first) == diagnosis.findings == ["rows", "collinearity"]
    assert re.findall(r"CHECK (\w+)", second) == ["centring"]
    assert passed == "ok    scale, whiteness, column_tails, residual_tails"


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array, sparse.csc_matrix])
def test_values_match_direct_computation(storage):
    data = make_single_index(300, 8, 3, correlation=0.8, noise=0.5, random_state=0)
    varying = np.where(data.X > 0, data.X, 0) * np.arange(1, 9)
    dense = np.column_stack([np.full(300, 0.1), varying])
    X = storage(dense)
    model = BestLinearModel().fit(X, data.y)
    values = {name: observation.value for name, observation in diagnose(X, data.y, model).items()}
    correlations = np.corrcoef(varying.T)
    assert values == pytest.approx(
        {
            "centring": np.max(varying.mean(axis=0) / varying.std(axis=0)),
            "scale": varying.std(axis=0).max(),
            "whiteness": np.linalg.eigvalsh(correlations)[-1] / (1 + np.sqrt(8 / 300)) ** 2,
            "collinearity": np.triu(correlations, 1).max(),
            "column_tails": stats.kurtosis(varying, fisher=False).mean(),
            "residual_tails": stats.kurtosis(data.y - model.predict(X), fisher=False),
            "rows": 300 / 10,
        }
    )
    assert_array_equal(sparse.csr_array(X).toarray(), dense)


def test_columns_are_named_and_cross_validated_models_are_read(data):
    frame = pd.DataFrame(data.X + 5 * np.eye(12)[2], columns=[f"x{j}" for j in range(12)])
    model = BestLinearModelCV([Sparse(1)], ridge=0.0).fit(frame, data.y)
    diagnosis = diagnose(frame, data.y, model)
    assert "column 'x2'" in diagnosis["centring"].advice
    assert "CHECK centring" in str(diagnosis)
    dimension = bestlin.theory.statistical_dimension(Sparse(1), model.coef_)
    assert diagnosis["rows"].value == pytest.approx(400 / (dimension + 1))


def values_of(X, y, model):
    return {name: observation.value for name, observation in diagnose(X, y, model.fit(X, y)).items()}


def test_a_raw_table_is_read_as_its_encoded_and_filled_twin(data):
    towns = np.resize(["a", "b", "c", "d"], 400)
    table = pd.DataFrame(data.X).add_prefix("x").assign(town=towns)
    table.loc[::7, "x2"] = np.nan
    table["twin"] = table["x0"] + 0.1 * table["x1"]
    y = data.y + table["x0"] + np.resize([0, 3, 6, 9], 400)
    encoded = pd.get_dummies(table, drop_first=True, dtype=float)
    encoded = encoded.fillna(encoded.mean())
    model = BestLinearModel(Sparse(5), missing="mean")
    raw = values_of(table, y, model)
    assert raw == pytest.approx(values_of(encoded, y, BestLinearModel(Sparse(7))), rel=1e-3)
    assert "column 'town=" in diagnose(table, y, model)["centring"].advice


def test_a_columns_levels_are_no_rivals_but_a_rare_one_is_named(data):
    table = pd.DataFrame({"x": data.X[:, 0], "town": ["a"] * 9 + ["b", "c"] * 195 + ["rare"]})
    diagnosis = diagnose(table, data.y, BestLinearModel().fit(table, data.y))
    assert diagnosis.findings == ["column_tails"]
    assert "coefficient of column 'town=rare'" in str(diagnosis)


def test_genotypes_are_read_as_their_counts(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    counts, ages = rng.integers(3, size=(200, 6)), rng.normal(size=200)
    codes = np.array([3, 2, 0])[counts.T].reshape(6, 50, 4) @ [1, 4, 16, 64]
    (tmp_path / "g.bed").write_bytes(b"\x6c\x1b\x01" + codes.astype(np.uint8).tobytes())
    (tmp_path / "g.fam").write_text("".join(f"0 s{i} 0 0 0 -9\n" for i in range(200)))
    (tmp_path / "g.bim").write_text("".join(f"1 rs{j} 0 {j + 1} A G\n" for j in range(6)))
    X, y = bestlin.read_plink(tmp_path / "g", covariates=ages), counts[:, 1] + rng.normal(size=200)
    model = BestLinearModel(Sparse(2))
    expected = values_of(np.c_[counts, ages], y, model)
    assert values_of(X, y, model) == pytest.approx(expected)
    monkeypatch.setattr("bestlin.checks._diagnose._MOST_UNPACKED", 1000)
    with pytest.raises(ValueError, match=r"diagnose unpacks Genotypes.*one region"):
        diagnose(X, y, model)


@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"keep": [0, 5]}], ids=str)
@pytest.mark.parametrize(
    "constraint",
    [
        Sparse(2),
        Sparse(2, lower=0, total=1),
        bestlin.L1Penalty(0.1),
        bestlin.GroupPenalty(0.1, np.arange(12) // 3),
        Sparse(1, dictionary=np.tril(np.ones((12, 12)))),
        bestlin.L1Ball(0.5),
        bestlin.L2Ball(0.5),
        bestlin.GroupSparse(1, np.arange(12) // 3),
        bestlin.GroupBall(0.5, np.arange(12) // 3),
        bestlin.LowRank(1, (3, 4)),
        bestlin.NuclearBall(0.5, (3, 4)),
        bestlin.Subspace(np.eye(12)[:, :3]),
        bestlin.Box(-0.1, 0.1),
        bestlin.Simplex(),
        bestlin.Projection(lambda v: np.maximum(v, 0), convex=True),
    ],
    ids=lambda constraint: type(constraint).__name__,
)
def test_every_constraint_has_a_dimension(data, constraint, options):
    if "keep" in options and hasattr(constraint, "shape"):
        constraint = clone(constraint).set_params(shape=(2, 5))
    model = BestLinearModel(constraint, **options).fit(data.X, data.y)
    assert 2 <= 400 / diagnose(data.X, data.y, model)["rows"].value <= 13 + 1e-9


def test_degenerate_fits_give_finite_values(data):
    assert doubts(data.X, data.X @ data.beta) == set()
    assert doubts(data.X, np.full(400, 0.1)) == set()
    assert doubts(data.X[:, :1], data.y) == set()
    assert doubts(data.X * 1e100, data.y) == {"scale"}
    assert doubts(data.X, data.y, degree=2, keep=[20]) == set()


def test_bad_arguments(data):
    X, y = data.X, data.y
    fitted = BestLinearModel().fit(X, y)
    for arguments, message in [
        ((X, y, Lasso().fit(X, y)), "must be a BestLinearModel"),
        ((X, y, BestLinearModel()), "not fitted"),
        ((X, y, BestLinearModel().fit(X, X[:, :2])), "one target"),
        ((X, y[:-1], fitted), "y must have shape"),
        ((X[:, :-1], y, fitted), "features"),
        ((X * np.nan, y, fitted), "NaN"),
        ((0 * X, y, fitted), "constant"),
    ]:
        with pytest.raises(ValueError, match=message):
            diagnose(*arguments)


def test_an_average_counts_every_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 8))
    y = X[:, :3].sum(axis=1) + rng.normal(size=120)
    model = BestLinearModelCV(rule="average").fit(X, y)
    assert values_of(X, y, model)["rows"] == values_of(X, y, BestLinearModel().fit(X, y))["rows"]
