"""A .fam or a .bim file is read as PLINK 1.9 reads it, or refused with the cause."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bestlin as bl
from cohorts import BIM, CALLS, SAMPLES, N, P, fam_of, write

TRAIT = np.arange(N) / 4 + 3
FAM = fam_of(phenotypes=TRAIT)
NAN = np.nan


@pytest.fixture
def stem(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "cohort"


def numbered(text):
    return "".join(f"{row + 1} {line}\n" for row, line in enumerate(text.splitlines()))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t\t"),
        lambda text: "\ufeff" + text.replace("\n", "\n\ufeff", 1),
        lambda text: '# the "second release of this file\n#FID IID PAT MAT SEX PHENO\n' + text,
        lambda text: text.replace("\n", "\n# batch two came from the other site\n", 1) + "#end",
        lambda text: text.replace("\n", " checked twice\n", 2),
        lambda text: text.replace("\n", " 0 0\n"),
        lambda text: text.replace(" ", "\t").replace("\n", "\t\t\r\n") + "\t\t\t\r\n\xa0\r\n",
        lambda text: text.replace(" ", "\t").replace("\t", " ", 1),
    ],
)
@pytest.mark.filterwarnings("error")
def test_other_ways_to_save_the_same_files(stem, saved):
    genotypes = bl.read_plink(write(stem, fam=saved(FAM), bim=saved(BIM)))
    assert_array_equal(genotypes.samples, SAMPLES)
    assert genotypes.families[:2].tolist() == ["f0", "f0"]
    assert_array_equal(genotypes.phenotype, TRAIT)
    assert_array_equal(genotypes.positions, 10 * np.arange(1, P + 1))
    assert genotypes.alleles.tolist() == [["A", "G"]] * P
    assert_array_equal(np.asarray(genotypes), CALLS)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (lambda text: text.replace(" ", ";"), "Line 1 .* has 1 field"),
        (lambda text: text.replace(" ", "\xa0"), "Line 1 .* has 1 field"),
        (lambda text: text + "total 60\n", "Line .* has 2 field"),
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (lambda text: text.encode("utf-16-le"), "UTF-16"),
        (lambda text: "V1 V2 V3 V4 V5 V6\n" + text, "Line 1 .* header"),
        (lambda text: "0 1 2 3 4 5\n" + text, "Line 1 .* header"),
        (numbered, "Line 1 .* extra field"),
        (lambda text: re.sub(r"s(\d)", r"s \1", text), "Line [12] .* space in a name"),
        (lambda text: text.replace(" ", "\t").replace("s3\t", "s 3\t"), "Line 4 .* space in a name"),
        (lambda text: text.replace("\n", '\n"', 1), "Line 2 .* quotation mark"),
    ],
)
@pytest.mark.parametrize("kind", ["fam", "bim"])
def test_what_would_be_misread_is_refused(stem, kind, saved, cause):
    write(stem, **{kind: saved({"fam": FAM, "bim": BIM}[kind])})
    with pytest.raises(ValueError, match=cause) as refusal:
        bl.read_plink(stem)
    assert f"cohort.{kind}" in str(refusal.value)


@pytest.mark.parametrize("name", ["Mouse\xa0{}", "Zoë\u2003{}", '"Mouse {}"', "tube#{}"])
def test_only_tabs_and_plain_spaces_separate(stem, name):
    names = [name.format(i) for i in range(N)]
    genotypes = bl.read_plink(write(stem, fam=fam_of(names, TRAIT)))
    assert genotypes.samples.tolist() == [name.strip('"') for name in names]
    assert_array_equal(genotypes.phenotype, TRAIT)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([0, 1, 2, -9], [NAN, 1, 2, NAN]),
        (["0.0", "1.0", "2.0", "-9.0"], [NAN, 1, 2, NAN]),
        (["?", 1, 2, "unknown"], [NAN, 1, 2, NAN]),
        ([0, 1, 2, -1], [0, 1, 2, -1]),
        ([0, "#N/A", 1.5, -9], [0, NAN, 1.5, NAN]),
        ([-9, "NA", -9, -9], [NAN] * 4),
    ],
)
@pytest.mark.filterwarnings("error")
def test_phenotypes(stem, written, read):
    genotypes = bl.read_plink(write(stem, CALLS[:4], fam_of(phenotypes=written)))
    assert_array_equal(genotypes.phenotype, read)
    assert_array_equal(genotypes[:1].phenotype, read[:1])  # The whole file says what kind they are.


@pytest.mark.parametrize(
    ("written", "read", "warning"),
    [([0, 1], [NAN, 1], "no cases"), (["case", "control"], [NAN] * 2, "words")],
)
def test_phenotypes_in_another_code_warn(stem, written, read, warning):
    with pytest.warns(UserWarning, match=warning):
        assert_array_equal(bl.read_plink(write(stem, CALLS[:2], fam_of(phenotypes=written))).phenotype, read)


def test_a_bim_without_centimorgans_and_with_an_excluded_variant(stem):
    bim = BIM.replace(" 0 ", " ").replace(" 30 ", " -30 ")
    genotypes = bl.read_plink(write(stem, bim=bim), covariates=TRAIT)
    assert genotypes.positions.tolist() == [10, 20, 40, 50, 60, 70, 80]
    assert_array_equal(np.asarray(genotypes[:, 1:]), np.c_[CALLS[:, [1, 3, 4, 5, 6, 7]], TRAIT])
    with pytest.raises(ValueError, match="lacks a field"):
        bl.read_plink(write(stem, bim=BIM.replace(" G", "")))


def test_an_empty_cell_does_not_shift_the_next(stem):
    fam = FAM.replace("\n", " 7\n").replace(" ", "\t").replace("\t3.5\t", "\t\t")
    for files in ({"fam": fam}, {"bim": re.sub(r"rs\d", "", BIM.replace(" ", "\t"))}):
        with pytest.raises(ValueError, match="empty cell"):
            bl.read_plink(write(stem, **files))


@pytest.mark.parametrize("position", ["1,000", "1.000", "2.5", "NA", "1e999"])
def test_a_position_that_is_no_whole_number(stem, position):
    with pytest.raises(ValueError, match=f"position in .*cohort.bim .*{position}"):
        _ = bl.read_plink(write(stem, bim=BIM.replace(" 30 ", f" {position} "))).positions


def test_keep_takes_every_variant_of_an_identifier(stem):
    genotypes = bl.read_plink(write(stem, bim=BIM.replace("rs6", "rs1")))
    assert bl.BestLinearModel(bl.Sparse(0), keep=["rs1"]).fit(genotypes, TRAIT).support_.tolist() == [1, 6]


@pytest.mark.parametrize(("present", "given"), [(".pgen", ".pgen"), (".pgen", ""), (".vcf.gz", ".vcf.gz")])
def test_other_formats_get_the_command_that_converts_them(stem, present, given):
    stem.with_suffix(present).touch()
    with pytest.raises(FileNotFoundError, match=r"plink2 --\w+ \S+ --make-bed"):
        bl.read_plink(f"{stem}{given}")


def test_a_missing_call_is_what_it_was_in_the_fit(stem):
    rng = np.random.default_rng(1)
    calls, batch = (np.where(rng.random(c.shape) < 0.3, -1, c) for c in (CALLS, np.full((9, P), 2)))
    means = np.nanmean(np.where(calls < 0, NAN, calls), axis=0)
    X, new = (np.c_[np.where(c < 0, means, c), TRAIT[: len(c)]] for c in (calls, batch))
    y = X[:, 1] * X[:, 4] + X[:, 6] + rng.normal(size=N) / 4
    rows = np.arange(5, N)  # The means are the whole file's.
    old = bl.read_plink(write(stem, calls), covariates=TRAIT)[rows]
    other = bl.read_plink(write(stem.with_name("batch"), batch), covariates=TRAIT[:9])
    for predictor in [
        lambda X: bl.BestLinearModel(bl.Sparse(3)).fit(X, y[rows]).predict,
        lambda X: bl.BestLinearModel(bl.Sparse(2), degree=2, missing="mean").fit(X, y[rows]).predict,
        lambda X: bl.from_json(bl.BestLinearModelCV().fit(X, y[rows]).to_json()).predict,
        lambda X: bl.BestLinearClassifier(ridge=0.1).fit(X, y[rows] > 1).predict_proba,
        lambda X: bl.BestLinearSurvival().fit(X, np.c_[np.exp(-y), np.ones(N)][rows]).predict,
        lambda X: bl.BestLinearModel(bl.Sparse(3)).fit(X, y[rows]).transform,
        lambda X: bl.posterior(X, y[rows]).predict,
    ]:
        assert_allclose(np.asarray(predictor(old)(other)), predictor(X[rows])(new), atol=1e-6)
    called = rows[calls[rows, 6] >= 0]
    found = bl.inference(bl.BestLinearModel(), old[:, [6]], y[rows])
    expected = bl.inference(bl.BestLinearModel(), X[called][:, [6]], y[called])
    assert_allclose(found.predict_interval(other[:, [6]]), expected.predict_interval(new[:, [6]]), atol=1e-6)


def test_an_interval_takes_the_means_of_the_fit(stem):
    found = bl.inference(bl.BestLinearModel(), bl.read_plink(write(stem)), TRAIT)
    other = bl.read_plink(write(stem.with_name("batch"), np.array([[-1] * P, [2] * P])))
    expected = bl.inference(bl.BestLinearModel(), CALLS, TRAIT).predict_interval(
        [CALLS.mean(axis=0), [2] * P]
    )
    assert_allclose(found.predict_interval(other), expected)


def test_a_model_of_format_3_takes_the_means_of_the_new_file_and_its_excluded_variants(stem):
    model = bl.BestLinearModel().fit(bl.read_plink(write(stem)), TRAIT)
    state = model.__getstate__() | {"format_version": 3}
    del state["_fit"]["encoding"]["call_means"]
    model.__setstate__(state)
    other = bl.read_plink(
        write(stem.with_name("batch"), np.array([[-1] * P, [2] * P]), bim=BIM.replace(" 30", " -30"))
    )
    assert_allclose(model.predict(other), 2 * model.coef_.sum() + model.intercept_)
