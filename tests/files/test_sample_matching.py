"""Beside Genotypes, whatever names its samples gives the result of an array in the order of the .fam."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, cross_val_score

import bestlin as bl
from cohorts import CALLS, FAMILIES, SAMPLES, N, P, fam_of, write

rng = np.random.default_rng(2)
ORDER = rng.permutation(N)
TRAIT = CALLS[:, 2] - CALLS[:, 5] + rng.normal(size=N) / 2
WEIGHTS, OFFSET = rng.uniform(0.5, 2, N), rng.normal(size=N) / 3
SITES = rng.choice(["Bern", "Lima", "Oslo"], N)
SURVIVAL = np.c_[rng.exponential(np.exp(-TRAIT)), rng.random(N) < 0.8]


def listed(values, samples=SAMPLES):
    """In another order, and with a sample that the file lacks."""
    table = pd.DataFrame(values).add_prefix("v").assign(FID=FAMILIES, IID=samples).iloc[ORDER]
    stranger = table.iloc[:1].assign(IID=9999 if table["IID"].dtype.kind in "if" else "stranger")
    return pd.concat([stranger, table], ignore_index=True)


FORMS = {
    "columns": listed,
    "index": lambda v: listed(v).drop(columns="FID").set_index("IID").rename_axis(None).squeeze(),
    "levels": lambda v: listed(v).set_index(["FID", "IID"]).squeeze(),
    "index and column": lambda v: listed(v).set_index("IID"),
    "polars": lambda v: pl.from_pandas(listed(v).drop(columns="FID")).rename({"IID": "#IID"}),
    "arrow": lambda v: pa.Table.from_pandas(listed(v).rename(columns={"FID": "#FID", "IID": "iid"})),
}


@pytest.fixture
def stem(tmp_path_factory):
    return write(tmp_path_factory.mktemp("files") / "cohort")


def results(X, form):
    y, w, offset, sites, survival = map(form, (TRAIT, WEIGHTS, OFFSET, SITES, SURVIVAL))
    labels, groups = form(np.where(TRAIT > 0, "case", "control")), form(np.arange(N) // 3)
    model = bl.BestLinearModel(bl.Sparse(2)).fit(X, y, w, offset=offset)
    classifier = bl.BestLinearClassifierCV(max_k=3).fit(X, labels, w, groups)
    cox = bl.BestLinearSurvival(bl.Sparse(2)).fit(X, survival, w, offset, sites)
    found = bl.inference(bl.BestLinearModel(), X, y, sample_weight=w, offset=offset)
    return [
        model.coef_,
        model.predict(X, offset),
        model.score(X, y, w, offset),
        classifier.cv_results_["mean_loss"],
        classifier.score(X, labels, w),
        cox.score(X, survival, w, offset, sites),
        cox.predict_survival(X, [0.5, 1], offset, sites),
        found.table["std_error"],
        found.predict_interval(X, w, offset),
        bl.stability(model, X, y, groups=groups, offset=offset, n_resamples=5).frequencies,
        bl.fit_path(X, y, [bl.Sparse(1), bl.L1Ball(1.0)], sample_weight=w).coefs,
        bl.best_subsets(X, y, 2, offset=offset).losses,
        bl.posterior(X, y).coef,
        bl.pgd(X, y, bl.Sparse(2), n_iter=3).coefs,
        bl.checks.diagnose(X, y, bl.BestLinearModel().fit(X, y))["residual_tails"].value,
        bl.plot.residuals(model, X, y, Figure().subplots(), offset=offset).lines[1].get_ydata(),
    ]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.filterwarnings("ignore:The choice")
def test_every_value_for_a_row_is_matched(stem, form):
    genotypes = bl.read_plink(stem)
    for found, expected in zip(results(genotypes, FORMS[form]), results(genotypes, np.array), strict=True):
        assert np.shape(found) == np.shape(expected)
        assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("form", FORMS)
def test_covariates_and_a_selection_of_the_samples(stem, form):
    rows = [7, 3, 3, *range(20, N)]
    genotypes = bl.read_plink(stem, covariates=FORMS[form](np.c_[WEIGHTS, OFFSET]))[rows]
    X = np.c_[CALLS, WEIGHTS, OFFSET][rows]
    assert_array_equal(np.asarray(genotypes), X)
    model = bl.BestLinearModel().fit(genotypes, FORMS[form](TRAIT))
    assert_allclose(model.coef_, np.linalg.lstsq(np.c_[X, np.ones(len(X))], TRAIT[rows], rcond=None)[0][:-1])


def matched(stem, values):
    return np.asarray(bl.read_plink(stem, covariates=values))[:, P]


@pytest.mark.parametrize("spelling", ["{}", "{:05}"])
@pytest.mark.parametrize("kind", [int, float])
def test_identifiers_that_were_read_as_numbers(stem, spelling, kind):
    numbers = np.arange(1, N + 1)
    write(stem, fam=fam_of([spelling.format(number) for number in numbers]))
    assert_array_equal(matched(stem, listed(TRAIT, numbers.astype(kind))), TRAIT)
    assert_array_equal(matched(stem, pd.Series(TRAIT, numbers.astype(kind)).iloc[ORDER]), TRAIT)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.filterwarnings("error")
def test_the_row_numbers_of_pandas_are_no_identifiers(stem, first):
    genotypes = bl.read_plink(write(stem, fam=fam_of(ORDER + first)))
    model, folds = bl.BestLinearModel(bl.Sparse(2)), KFold(3, shuffle=True, random_state=0)
    expected = cross_val_score(model, CALLS, TRAIT, cv=folds)
    for y in (pd.Series(TRAIT), pd.Series(TRAIT, pd.Index(ORDER + first, name="IID"))):
        assert_allclose(cross_val_score(model, genotypes, y, cv=folds), expected)


def test_an_index_that_could_be_either_is_refused(stem):
    write(stem, fam=fam_of(range(N)))
    y = pd.Series(TRAIT).iloc[ORDER]
    with pytest.raises(ValueError, match="rename_axis"):
        matched(stem, y)
    assert_array_equal(matched(stem, y.rename_axis("IID")), TRAIT)


def test_families_tell_samples_of_one_name_apart(stem):
    names = [f"s{i % 4}" for i in range(N)]
    write(stem, fam=fam_of(names))
    table = listed(TRAIT, names)
    assert_array_equal(matched(stem, table), TRAIT)
    assert_array_equal(matched(stem, table.set_index(["FID", "IID"]).rename_axis([None, None])), TRAIT)
    with pytest.raises(ValueError, match=r"'s0'.*FID"):
        matched(stem, table.drop(columns="FID"))


@pytest.mark.parametrize(
    ("y", "complaint"),
    [
        (pd.Series(TRAIT, SAMPLES).drop("s7"), "does not list 1 of the 60 samples, such as 's7'"),
        (pd.Series(TRAIT, SAMPLES).iloc[[*range(N), 9]], "lists the sample 's9' twice"),
        (pd.Series(TRAIT, np.char.upper(SAMPLES)), "does not list 60"),
        (pd.Series(TRAIT, pd.Series(FAMILIES) + "_" + SAMPLES), "does not list 60"),
        (listed(TRAIT).assign(FID="other"), "'s0' of family 'f0'"),
        (listed(TRAIT)[["FID", "IID"]], "nothing but sample identifiers"),
    ],
)
def test_refusals_name_the_sample(stem, y, complaint):
    with pytest.raises(ValueError, match=complaint):
        bl.BestLinearModel().fit(bl.read_plink(stem), y)


def test_an_index_of_other_names_is_paired_by_position_with_a_warning(stem):
    with pytest.warns(UserWarning, match="names none of the samples"):
        assert_array_equal(matched(stem, pd.Series(TRAIT, [f"tube{i}" for i in ORDER])), TRAIT)


def test_a_bootstrap_may_draw_a_sample_twice_in_both(stem):
    rows, y = ORDER % 40, pd.Series(TRAIT, SAMPLES)
    model = bl.BestLinearModel().fit(bl.read_plink(stem)[rows], y.iloc[rows])
    assert_allclose(model.coef_, bl.BestLinearModel().fit(CALLS[rows], TRAIT[rows]).coef_)


def test_named_numbers_that_match_no_sample_are_not_paired_in_silence(stem):
    y = pd.Series(TRAIT, pd.Index(ORDER + 10**6, name="eid"))
    with pytest.warns(UserWarning, match="names none of the samples"):
        bl.BestLinearModel(bl.Sparse(2)).fit(bl.read_plink(stem), y)
