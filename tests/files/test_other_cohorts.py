"""Several files as one X, a model on another cohort, and its scores in PLINK."""

import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bestlin as bl
from cohorts import CALLS, SAMPLES, N, P, fam_of, write

RNG = np.random.default_rng(1)
Y = CALLS[:, [1, 4, 6]] @ [1, -2, 1.5] + 0.1 * RNG.normal(size=N)
AGE = RNG.normal(size=N)
OTHERS = RNG.binomial(2, 0.5, (21, P))


def bim_of(numbers, swapped=(), alleles="A G"):
    return "".join(f"1 rs{j} 0 {j + 1} {alleles[::-1] if j in swapped else alleles}\n" for j in numbers)


def other_cohort(folder, order, swapped=(), calls=OTHERS, **settings):
    """Variants past the fit's are new."""
    calls = np.where(
        np.isin(order, swapped) & (calls[:, np.mod(order, P)] >= 0),
        2 - calls[:, np.mod(order, P)],
        calls[:, np.mod(order, P)],
    )
    return write(folder / "other", calls, bim=bim_of(order, swapped, **settings))


@pytest.fixture
def cohort(tmp_path):
    return bl.read_plink(write(tmp_path / "fit"))


def test_several_files_are_one_x(tmp_path):
    calls = np.where(RNG.random((N, P)) < 0.05, -1, CALLS)
    parts = [range(3), range(3, 4), range(4, P)]
    paths = [write(tmp_path / f"chr{part[0]}", calls[:, part], bim=bim_of(part)) for part in parts]
    whole = bl.read_plink(write(tmp_path / "whole", calls, bim=bim_of(range(P))), covariates=AGE)
    joined = pickle.loads(pickle.dumps(bl.read_plink(paths, covariates=AGE)))
    assert_array_equal(joined.positions, whole.positions)
    assert_array_equal(joined[::-2, [7, 0, 3, 8]], whole[::-2, [7, 0, 3, 8]])
    model = bl.BestLinearModel(bl.Sparse(3))
    assert_array_equal(model.fit(joined, Y).coef_, model.fit(whole, Y).coef_)
    assert str(bl.inference(bl.BestLinearModel(), joined, Y)) == str(
        bl.inference(bl.BestLinearModel(), whole, Y)
    )
    unlike = write(tmp_path / "unlike", fam=fam_of(SAMPLES[::-1]))
    for listed, message in [([], "empty"), ([*paths, paths[0]], "twice"), ([*paths, unlike], "same order")]:
        with pytest.raises(ValueError, match=message):
            bl.read_plink(listed)


@pytest.mark.parametrize("degree", [1, 2])
def test_a_cohort_with_other_variants_order_and_alleles(cohort, tmp_path, degree):
    y = Y + (degree - 1) * CALLS[:, 1] * CALLS[:, 4]
    model = bl.BestLinearModel(bl.Sparse(2 + degree), degree=degree, search="exact").fit(cohort, y)
    calls = np.where(RNG.random(OTHERS.shape) < 0.2, -1, OTHERS)
    other = bl.read_plink(other_cohort(tmp_path, [6, 11, 4, 9, 1], [4, 6], calls))
    filled = np.where(calls < 0, CALLS.mean(axis=0), calls)
    by_hand = model.intercept_ + sum(
        model.coef_[term]
        * np.prod([filled[:, int(name[2:])] for name in model.get_term_names([term])[0].split()], axis=0)
        for term in model.support_
    )
    assert_allclose(model.predict(other), by_hand)
    assert_allclose(bl.from_json(model.to_json()).predict(other[::2]), by_hand[::2])
    assert_allclose(pickle.loads(pickle.dumps(model.transform(other))), filled[:, [1, 4, 6]])


def test_covariates_follow_any_number_of_variants(tmp_path):
    table = pd.DataFrame({"age": AGE, "site": np.where(np.arange(N) % 2, "a", "b")})
    y, stem = Y + AGE + np.arange(N) % 2, other_cohort(tmp_path, [4, 6, 1], [1], CALLS)
    for fitted, given in [(table, table[["site", "age"]]), (AGE, AGE)]:
        own = bl.read_plink(write(tmp_path / f"fit{np.ndim(fitted)}"), covariates=fitted)
        model = bl.BestLinearModel(bl.Sparse(3 + np.ndim(fitted))).fit(own, y)
        assert_allclose(model.predict(bl.read_plink(stem, covariates=given)), model.predict(own))
        with pytest.raises(ValueError, match="covariates"):
            model.predict(bl.read_plink(stem))


def test_alleles_that_another_strand_would_mimic(tmp_path):
    model = bl.BestLinearModel(bl.Sparse(3)).fit(
        bl.read_plink(write(tmp_path / "fit", bim=bim_of(range(P), (), "A T"))), Y
    )
    with pytest.warns(UserWarning, match="1 A/T or C/G .*'rs4'"):
        found = model.predict(bl.read_plink(other_cohort(tmp_path, range(P), [0, 4], alleles="A T")))
    assert_allclose(found, OTHERS @ model.coef_ + model.intercept_)


@pytest.mark.parametrize(
    ("order", "alleles", "message"),
    [
        ([1, 6], "A G", "lack 1 .*'rs4'"),
        ([1, 4, 6, 4], "A G", "'rs4'.* twice"),
        ([1, 4, 6], "T C", "'rs1'.*T/C"),
    ],
)
def test_a_variant_that_cannot_be_matched(cohort, tmp_path, order, alleles, message):
    model = bl.BestLinearModel(bl.Sparse(3)).fit(cohort, Y)
    with pytest.raises(ValueError, match=message):
        model.predict(bl.read_plink(other_cohort(tmp_path, order, alleles=alleles)))


def test_the_file_of_scores(cohort, tmp_path):
    path = tmp_path / "weights.txt"
    model = bl.BestLinearModel(bl.Sparse(4)).fit(bl.read_plink(tmp_path / "fit", covariates=AGE), Y + AGE)
    model.to_scores(path)
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    assert lines == [["ID", "ALLELE", "WEIGHT"], *([f"rs{j}", "A", str(model.coef_[j])] for j in (1, 4, 6))]
    with pytest.raises(ValueError, match="product"):
        bl.BestLinearModel(degree=2, ridge=1).fit(cohort, Y).to_scores(path)
    with pytest.raises(ValueError, match="read_plink"):
        bl.BestLinearModel().fit(CALLS, Y).to_scores(path)


@pytest.mark.skipif(shutil.which("plink2") is None, reason="plink2 is not installed")
def test_plink_scores_as_predict_does(cohort, tmp_path):
    model = bl.BestLinearModel(bl.Sparse(3)).fit(cohort, Y)
    model.to_scores(tmp_path / "weights.txt")
    other = other_cohort(tmp_path, [1, 4, 6, 9], [4], CALLS[::-1])
    command = "plink2 --bfile other --score weights.txt header cols=scoresums --threads 1 --memory 1000"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    scores = pd.read_table(tmp_path / "plink2.sscore")["SCORE1_SUM"]
    assert_allclose(scores, model.predict(bl.read_plink(other)) - model.intercept_, atol=1e-4)


@pytest.mark.parametrize("form", ["both", "headings", "polars"])
def test_a_table_of_kinship_is_matched_by_samples(cohort, form):
    K = np.kron(np.eye(N // 4), np.ones((4, 4)))
    y = Y + K @ AGE
    order = RNG.permutation(N)
    table = pd.DataFrame(K, SAMPLES, SAMPLES).iloc[order, order[::-1]]
    if form != "both":
        table = table[table.index].reset_index(drop=True)
    table = pl.from_pandas(table) if form == "polars" else table
    assert (
        bl.posterior(cohort, y, kinship=table).background_
        == bl.posterior(cohort, y, kinship=K).background_
        > 0
    )
