"""A PLINK file gives the results of the matrix that bed-reader decodes."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from bed_reader import open_bed
from linked import N, P, decoded, edit, write
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score, train_test_split

import bestlin as bl

PLANTED = [5, 130, 131, 400, P - 1]


@pytest.fixture(scope="module")
def stem(tmp_path_factory):
    return write(tmp_path_factory.mktemp("plink") / "cohort.chr1.qc", N, P)


@pytest.fixture(scope="module")
def data(stem):
    X = decoded(stem)
    y = X[:, PLANTED] @ [1.0, -0.8, 0.7, 0.6, -1.1] + 0.5 * np.random.default_rng(1).normal(size=N)
    return bl.read_plink(stem), X, y - y.mean()


@pytest.fixture(params=bl.simd_levels())
def level(request):
    before = bl.simd_level()
    bl.set_simd_level(request.param)
    yield
    bl.set_simd_level(before)


@pytest.fixture
def small(tmp_path):
    return write(tmp_path / "small", 7, 5)


def assert_same_fit(model, genotypes, X, y, **arguments):
    found, expected = (clone(model).fit(rows, y, **arguments) for rows in (genotypes, X))
    assert_array_equal(found.support_, expected.support_)
    assert found.report_.status == expected.report_.status
    assert_allclose(found.coef_, expected.coef_, atol=1e-7)
    assert_allclose(found.predict(genotypes), expected.predict(X), atol=1e-7)
    return found, expected


ROWS = {
    "all": slice(None),
    "slice": slice(37, 390),
    "reversed": slice(None, None, -1),
    "mask": np.arange(N) % 5 != 1,
    "shuffled": np.random.default_rng(2).permutation(N)[:301],
    "repeats": np.random.default_rng(3).integers(-N, N, 500),
    "few": np.arange(3, N, 9),
}


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 31, 32, 257, 1030])
@pytest.mark.usefixtures("level")
def test_entries_of_every_height(tmp_path, n):
    stem = write(tmp_path / "file", n, 9, seed=n)
    assert_array_equal(np.asarray(bl.read_plink(stem)), decoded(stem))


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("screen", ["on", "off"])
@pytest.mark.usefixtures("level")
def test_selected_rows_at_every_level(data, rows, screen, monkeypatch):
    monkeypatch.setenv("BESTLIN_SCREEN", screen)
    genotypes, X, y = (part[ROWS[rows]] for part in data)
    assert_array_equal(np.asarray(genotypes), X)
    for constraint in (bl.Sparse(3), bl.Sparse(9), bl.L1Ball(2.0)):
        assert_same_fit(bl.BestLinearModel(constraint, tol=1e-12), genotypes, X, y)


@pytest.mark.parametrize(
    "model",
    [
        bl.BestLinearModel(),
        bl.BestLinearModel(ridge=5.0),
        bl.BestLinearModel(bl.Sparse(5), fit_intercept=False),
        bl.BestLinearModel(bl.Sparse(4), keep=[7, 130]),
        bl.BestLinearModel(bl.Sparse(4, lower=-1, upper=0.7)),
        bl.BestLinearModel(bl.Sparse(3), search="exact"),
        bl.BestLinearModel(bl.GroupSparse(3, np.arange(P) // 4)),
        bl.BestLinearModel(bl.L1Penalty(0.05), standardize=True),
        bl.BestLinearModel(bl.L2Ball(1.0)),
        bl.BestLinearModel(bl.Sparse(5), loss="huber"),
        bl.BestLinearModelCV(),
        bl.BestLinearModelCV(bl.L1Penalty(), cv=3),
    ],
    ids=lambda model: " ".join(repr(model).split())[:70],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_regression(data, model, weighted):
    weights = np.random.default_rng(4).choice([0, 0.5, 1, 3], N) if weighted else None
    assert_same_fit(model, *data, sample_weight=weights)


def test_other_outcomes(data):
    genotypes, X, y = data
    rng = np.random.default_rng(5)
    noisy = y + rng.normal(size=N)
    survival = np.column_stack([rng.exponential(np.exp(-y)), rng.random(N) < 0.8])
    for model, outcome in [
        (bl.BestLinearModel(bl.Sparse(5)), np.column_stack([y, noisy])),
        (bl.BestLinearModel(bl.Sparse(5), loss="poisson"), rng.poisson(np.exp(y / 2))),
        (bl.BestLinearModel(bl.Sparse(5), loss="gamma"), np.exp(y / 2)),
        (bl.BestLinearClassifier(bl.Sparse(5)), noisy > 0),
        (bl.BestLinearClassifier(bl.L1Penalty(0.04)), np.digitize(noisy, [-0.7, 0.7])),
        (bl.BestLinearClassifierCV(cv=3, max_k=8), noisy > 0),
        (bl.BestLinearSurvival(bl.Sparse(5)), survival),
        (bl.BestLinearSurvivalCV(cv=3, max_k=8), survival),
    ]:
        assert_same_fit(model, genotypes, X, outcome)


@pytest.mark.parametrize("degree", [2, 3])
def test_monomials(data, degree):
    genotypes, X, y = data
    columns = [400, 5, 131, 130, 9, 77, 300, 301, P - 1]
    model = bl.BestLinearModel(bl.Sparse(6), degree=degree)
    assert_same_fit(model, genotypes[3:, columns], X[3:, columns], (y + X[:, 5] * X[:, 400])[3:])


def test_studies(data):
    genotypes, X, y = data
    model = bl.BestLinearModel(bl.Sparse(5))
    for study in [
        lambda X: bl.fit_path(X, y, bl.Sparse(), max_k=6).coefs,
        lambda X: bl.best_subsets(X[:, 100:140], y, 3, n_best=4).coefs,
        lambda X: bl.stability(model, X, y, n_resamples=12).frequencies,
        lambda X: bl.BestLinearModelCV(rule="evidence").fit(X, y).coef_,
        lambda X: bl.posterior(X, y).inclusion,
        lambda X: bl.posterior(X, y).predict(X[:9]),
        lambda X: bl.pgd(X, y, bl.Sparse(5), n_iter=8).coefs,
        lambda X: bl.pgd(X[::-1], y[::-1], bl.Sparse(5), n_iter=3, batch_size=50).coefs,
    ]:
        assert_allclose(study(genotypes), study(X), atol=1e-7)


def test_inference_takes_a_missing_call_as_a_gap(stem, data):
    genotypes, _, y = data
    with open_bed(Path(f"{stem}.bed"), count_A1=True) as bed:
        calls = bed.read(dtype="float64")
    rows, columns = np.arange(N - 1, 2, -1), [130, 5, 7, 400, 9]
    X, y = genotypes[rows, columns], y[rows]
    gapped = calls[np.ix_(rows, columns)]
    is_complete = ~np.isnan(gapped).any(axis=1)
    found = bl.inference(bl.BestLinearModel(), X, y)
    expected = bl.inference(bl.BestLinearModel(), gapped[is_complete], y[is_complete])
    assert_allclose(found.table["std_error"], expected.table["std_error"])
    assert "std_error" not in bl.BestLinearModel().fit(X, y).summary().table
    model = bl.BestLinearModel(bl.Sparse(3), missing="mean")
    assert_allclose(*(bl.inference(model, rows, y).table["coef"] for rows in (X, gapped)))


@pytest.mark.parametrize("screen", ["on", "off"])
def test_many_blocks_of_rows_and_any_number_of_threads(tmp_path, screen, monkeypatch):
    monkeypatch.setenv("BESTLIN_SCREEN", screen)
    stem = write(tmp_path / "tall", 30_001, 270)
    X = decoded(stem)
    y = X[:, 10:250:10].sum(axis=1) + np.random.default_rng(6).normal(size=len(X))
    for rows in (slice(None), np.random.default_rng(7).permutation(len(X))[:27_000]):
        genotypes, model = bl.read_plink(stem)[rows], bl.BestLinearModel(bl.Sparse(24), n_threads=1)
        alone, _ = assert_same_fit(model, genotypes, X[rows], y[rows])
        assert_array_equal(model.set_params(n_threads=3).fit(genotypes, y[rows]).coef_, alone.coef_)


def test_scikit_learn_splits_them(data):
    genotypes, X, y = data
    train, test = train_test_split(genotypes, random_state=0)
    assert isinstance(train, bl.Genotypes)
    assert_array_equal(np.asarray(test), train_test_split(X, random_state=0)[1])
    model, folds = bl.BestLinearModel(bl.Sparse(5)), KFold(3, shuffle=True, random_state=0)
    assert_allclose(cross_val_score(model, genotypes, y, cv=folds), cross_val_score(model, X, y, cv=folds))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_decodes_the_chosen_variants(data, library):
    genotypes, X, y = data
    chosen = bl.BestLinearModel(bl.Sparse(5)).set_output(transform=library).fit_transform(genotypes, y)
    assert list(chosen.columns) == list(genotypes.variants[PLANTED])
    assert_allclose(chosen.to_numpy(), X[:, PLANTED])


def test_selections_compose(data):
    genotypes, X, _ = data
    some = genotypes[10:300:2, [9, -1, 4, 4]][[5, -2, 5], 1:][..., [True, False, True]]
    rows, columns = [20, 296, 20], [P - 1, 4]
    assert (some.shape, len(some), some.ndim) == ((3, 2), 3, 2)
    assert_array_equal(np.asarray(some), X[np.ix_(rows, columns)])
    assert_array_equal(np.asarray(genotypes[np.ix_(rows, columns)]), np.asarray(some))
    assert_array_equal(some.samples, genotypes.samples[rows])
    for name in ("variants", "alleles", "positions", "chromosomes"):
        assert_array_equal(getattr(some, name), getattr(genotypes, name)[columns])
    assert_array_equal(np.asarray(genotypes[-1, 3]), X[-1:, 3:4])
    assert np.asarray(genotypes[[]]).shape == (0, P)


@pytest.mark.parametrize("key", [N, [0, -N - 1], (0, P), np.ones(5, bool), [0.5], "sid1", (0, 0, 0), None])
def test_bad_selections(data, key):
    with pytest.raises(IndexError, match="Genotypes"):
        data[0][key]


def test_a_large_selection_is_not_decoded(data):
    with pytest.raises(ValueError, match="GB; give them to bestlin as they are"):
        np.asarray(data[0][np.zeros(500_000, int)])


COVARIATES = np.random.default_rng(8).normal([50, 0, 1e6], [10, 1, 1], (N, 3))
NAMES = ["age", "pc1", "day"]


@pytest.mark.parametrize(
    "given",
    [
        COVARIATES,
        np.asfortranarray(COVARIATES, np.float32),
        COVARIATES.round().astype(int).tolist(),
        pd.DataFrame(COVARIATES, columns=NAMES, index=np.arange(N)[::-1]),
        pl.DataFrame(COVARIATES, schema=NAMES),
        pa.table(dict(zip(NAMES, COVARIATES.T, strict=True))),
    ],
    ids=["array", "float32", "list", "pandas", "polars", "arrow"],
)
def test_covariates(stem, data, given, monkeypatch):
    monkeypatch.setenv("BESTLIN_SCREEN", "on")
    genotypes = bl.read_plink(stem, covariates=given)
    X = np.column_stack([data[1], np.asarray(given)])
    y = data[2] + 0.1 * X[:, P] + X[:, P + 2] - 1e6
    found, _ = assert_same_fit(bl.BestLinearModel(bl.Sparse(7)), genotypes, X, y)
    assert_array_equal(found.support_, [*PLANTED, P, P + 2])
    rows, columns = ROWS["repeats"], [*PLANTED, 8, P + 2, P]
    some = genotypes[rows, columns]
    assert type(some.covariates) is type(genotypes.covariates)
    assert_same_fit(bl.BestLinearModel(bl.Sparse(3), keep=[6, 7]), some, X[np.ix_(rows, columns)], y[rows])
    assert_array_equal(np.asarray(genotypes[:, P:]), X[:, P:])
    assert genotypes[:, :P].covariates is None


def test_one_covariate_and_bad_ones(stem, data):
    for one in (COVARIATES[:, 0], pd.Series(COVARIATES[:, 0], name="age")):
        assert_array_equal(np.asarray(bl.read_plink(stem, covariates=one))[:, P], COVARIATES[:, 0])
    with pytest.raises(ValueError, match=rf"shape \(402, 3\).*qc\.fam has {N} samples"):
        bl.read_plink(stem, covariates=COVARIATES[1:])
    with pytest.raises(IndexError, match="follow the variants"):
        bl.read_plink(stem, covariates=COVARIATES)[:, [P, 0]]
    model = bl.BestLinearModel(bl.Sparse(2)).fit(bl.read_plink(stem, covariates=COVARIATES), data[2])
    holed = bl.read_plink(stem, covariates=np.where(np.eye(N, 3, 2), np.nan, COVARIATES))
    for call in (lambda: model.predict(holed), lambda: model.fit(holed, data[2])):
        with pytest.raises(ValueError, match="NaN"):
            call()


def test_covariates_as_a_raw_table(stem, data):
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"age": COVARIATES[:, 0], "site": rng.choice(["Bern", "Lima", "Oslo"], N)})
    table["batch"] = [f"b{code:02}" for code in rng.permutation(N) % 60]
    y = data[2] + 0.1 * table["age"] + 2 * (table["site"] == "Lima")
    table.loc[::7, "age"] = np.nan
    genotypes = bl.read_plink(stem, covariates=table)
    encoded = pd.get_dummies(table.fillna({"age": table["age"].mean()}), drop_first=True)
    X = np.column_stack([data[1], encoded.astype(float)])
    model = bl.BestLinearModel(bl.Sparse(5), keep=list(table), missing="mean").fit(genotypes, y)
    expected = bl.BestLinearModel(bl.Sparse(5), keep=range(P, X.shape[1])).fit(X, y)
    assert_allclose(model.predict(genotypes[::2]), expected.predict(X[::2]), atol=1e-7)
    assert list(model.get_feature_names_out()) == [*genotypes.variants[PLANTED], *table]
    assert list(model.transform(genotypes).variants) == list(genotypes.variants[PLANTED])
    assert "site=Lima" in str(model.summary(None))
    assert_array_equal(bl.from_json(model.to_json()).predict(genotypes), model.predict(genotypes))
    chosen = bl.BestLinearModelCV(max_k=9, missing="mean").fit(genotypes, y)
    assert {"age", "site"} <= set(chosen.get_feature_names_out())
    with pytest.raises(ValueError, match=r"'age'.*missing="):
        bl.BestLinearModel(bl.Sparse(5)).fit(genotypes, y)


def test_a_covariate_of_one_level(small):
    genotypes, elsewhere = (bl.read_plink(small, covariates=pd.Series([site] * 7)) for site in "ab")
    model = bl.BestLinearModel(bl.Sparse(1)).fit(genotypes, np.arange(7.0))
    assert model.coef_.shape == (5,)
    np.testing.assert_array_equal(model.predict(elsewhere), model.predict(genotypes))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("1 rs1 0 20 C A", "'rs1' has the alleles C/A, and in the fit it had A/G"),
        ("1 rs1 0 20 0 T", "'rs1' has the alleles 0/T"),
        ("1 rs9 0 20 A G", "lack 1 of the .* 'rs1'"),
        ("1 rs1 0 20 a g", None),
        ("1 rs1 0 21 0 G", None),
    ],
)
@pytest.mark.filterwarnings("error")
def test_predict_checks_variants_and_alleles(tmp_path, line, complaint):
    stem = write(tmp_path / "cohort", 40, 4)
    bim = Path(f"{stem}.bim")
    bim.write_text("1 . 0 10 C T\n1 rs2 0 15 A C\n1 rs3 0 17 A C\n1 rs1 0 20 A G\n")
    genotypes, y = (
        bl.read_plink(stem),
        decoded(stem)[:, [0, 3]].sum(axis=1) + np.random.default_rng(0).normal(size=40) / 10,
    )
    model = bl.BestLinearModel(bl.Sparse(2)).fit(genotypes, y)
    assert model.get_term_names(model.support_) == ["1:10", "rs1"]
    assert_array_equal(model.predict(genotypes[:, [3, 0]]), model.predict(genotypes))
    bim.write_text(bim.read_text().replace("1 rs1 0 20 A G", line))
    for fitted in (model, bl.from_json(model.to_json()), bl.posterior(genotypes, y)):
        if complaint is None:
            assert_array_equal(fitted.predict(bl.read_plink(stem)), fitted.predict(genotypes))
            continue
        with pytest.raises(ValueError, match=complaint):
            fitted.predict(bl.read_plink(stem))


def test_a_pickle_holds_the_path(stem, small, monkeypatch):
    monkeypatch.chdir(stem.parent)
    genotypes = bl.read_plink(stem.name, covariates=COVARIATES)[:40, 600:]
    saved = pickle.dumps(genotypes)
    monkeypatch.chdir(small.parent)
    assert len(saved) < 3000
    assert_array_equal(np.asarray(pickle.loads(saved)), np.asarray(genotypes))
    saved = pickle.dumps(bl.read_plink(small))
    edit(small, ".bim", lambda text: text.replace(b"sid1", b"other"))
    with pytest.raises(ValueError, match=r"small\.bed has other samples, variants or alleles"):
        pickle.loads(saved)
