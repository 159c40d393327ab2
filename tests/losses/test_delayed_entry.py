"""Cox models whose rows enter late, against statsmodels, brute force and the same subjects unsplit."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import bestlin as bl

N = 240
rng = np.random.default_rng(0)
X, STRATA, WEIGHTS = rng.normal(size=(N, 5)), np.arange(N) % 3, rng.uniform(0.5, 2, N)
ENTRY = rng.exponential(0.5, N)
y = np.c_[np.ceil(20 * (ENTRY + rng.exponential(np.exp(X[:, 1] - X[:, 0])))) / 20, rng.random(N) < 0.7]


def split(cuts):
    """Each subject's rows, with their outcomes and entry times."""
    subjects, cut = np.nonzero(cuts < y[:, :1])
    ends = np.minimum(np.r_[cuts[1:], np.inf][cut], y[subjects, 0])
    return subjects, np.c_[ends, y[subjects, 1] * (ends == y[subjects, 0])], cuts[cut]


@pytest.mark.parametrize("strata", [None, STRATA], ids=["plain", "strata"])
def test_it_equals_statsmodels(strata):
    model = bl.BestLinearSurvival().fit(X, y, strata=strata, entry=ENTRY)
    peer = sm.PHReg(y[:, 0], X, y[:, 1], entry=ENTRY, strata=strata, ties="efron").fit()
    assert model.report_.status == "optimal"
    assert_allclose(model.coef_, peer.params, atol=1e-7)
    assert model.report_.loss == pytest.approx(-peer.llf, rel=1e-10)
    assert_allclose(
        bl.inference(model, X, y, strata=strata, entry=ENTRY).table["std_error"], peer.bse, rtol=1e-6
    )


@pytest.mark.parametrize("constraint", [None, bl.Sparse(2), bl.L1Ball(1), bl.L2Ball(0.5)], ids=repr)
def test_a_subject_split_into_rows_gives_the_unsplit_fit(constraint):
    rows, outcomes, entry = split(np.arange(8) * 0.1)  # Rounding puts 3 × 0.1 after the events at 0.3.
    ends = np.round(outcomes, 9)
    is_kept = entry < ends[:, 0] - 1e-9
    rows, outcomes, entry = rows[is_kept], ends[is_kept], entry[is_kept]
    whole = bl.BestLinearSurvival(constraint).fit(X, y, WEIGHTS, strata=STRATA)
    parts = bl.BestLinearSurvival(constraint).fit(
        X[rows], outcomes, WEIGHTS[rows], strata=STRATA[rows], entry=entry
    )
    assert_allclose(parts.coef_, whole.coef_, atol=1e-5)
    curves = [model.predict_survival(X, [0, 0.3, 1, 9], strata=STRATA) for model in (parts, whole)]
    assert_allclose(*curves, atol=1e-5)
    assert whole.score(X[rows], outcomes, WEIGHTS[rows], strata=STRATA[rows], entry=entry) == pytest.approx(
        whole.score(X, y, WEIGHTS, strata=STRATA)
    )


def test_folds_of_whole_subjects_score_as_the_unsplit_rows_do():
    rows, outcomes, entry = split(np.array([0, 0.33, 0.77]))
    balls, scores = [bl.L1Ball(0.5), None], []
    for subjects, data, extras in [(np.arange(N), y, {}), (rows, outcomes, {"entry": entry})]:
        folds = [(np.flatnonzero(subjects % 2 != f), np.flatnonzero(subjects % 2 == f)) for f in range(2)]
        model = bl.BestLinearSurvivalCV(balls, cv=folds).fit(X[subjects], data, **extras)
        scores.append(model.cv_results_["split0_loss"] * len(folds[0][1]))
    assert_allclose(*scores, rtol=1e-4)


def test_a_column_that_only_tells_the_period_is_left_at_zero():
    rows, outcomes, entry = split(np.array([0, 0.33, 0.77]))
    model = bl.BestLinearSurvival().fit(np.c_[X[rows], entry], outcomes, entry=entry)
    assert model.report_.status == "optimal"
    assert_allclose(model.coef_, [*bl.BestLinearSurvival().fit(X, y).coef_, 0], atol=1e-6)


def test_a_huge_risk_that_leaves_the_risk_set_takes_no_other_with_it():
    expected = bl.BestLinearSurvival().fit(X, y, entry=ENTRY).coef_
    more = np.r_[X, [1e4 * np.sign(expected)]], np.r_[y, [[0.52, 1]]]
    assert_allclose(bl.BestLinearSurvival().fit(*more, entry=np.r_[ENTRY, 0.51]).coef_, expected, atol=1e-5)


def test_curves_and_concordance_follow_their_definitions():
    times = ENTRY + y[:, 0]
    model = bl.BestLinearSurvival().fit(X, np.c_[times, y[:, 1]], entry=ENTRY)
    risks, is_at_risk = model.predict(X), (times[:, None] > ENTRY) & (times[:, None] <= times)
    hazards = (np.array([[0.5], [2]]) >= times) @ (y[:, 1] / (is_at_risk @ np.exp(risks)))
    curve = pickle.loads(pickle.dumps(model.predict_survival_function(X)[7]))
    assert_allclose(curve([0.5, 2]), np.exp(-np.exp(risks[7]) * hazards))
    pairs = is_at_risk * y[:, 1:] * (1 - np.eye(N))
    expected = np.sum(pairs * (risks[:, None] > risks)) / pairs.sum()
    assert model.score(X, np.c_[times, y[:, 1]], entry=ENTRY) == pytest.approx(expected)


def test_robust_errors_are_those_of_the_same_risk_sets_as_strata():
    late = y + np.c_[1e3 * STRATA, np.zeros(N)]
    errors = [
        bl.inference(bl.BestLinearSurvival(), X, outcomes, errors="robust", **extras).table["std_error"]
        for outcomes, extras in [(late, {"entry": 1e3 * STRATA}), (y, {"strata": STRATA})]
    ]
    assert_allclose(*errors, rtol=1e-6)


def test_the_studies_take_it():
    expected = bl.BestLinearSurvival(bl.Sparse(2)).fit(X, y, entry=ENTRY)
    assert_allclose(bl.fit_path(X, y, bl.Sparse(2), loss="cox", entry=ENTRY).coefs[0], expected.coef_)
    assert_allclose(bl.pgd(X, y, bl.Sparse(2), loss="cox", entry=ENTRY).coefs[-1], expected.coef_, atol=1e-4)
    assert bl.stability(expected, X, y, entry=ENTRY, n_resamples=10).frequencies[:2].min() == 1


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (y[:, 0], "Row 0 has the entry"),
        (ENTRY[1:], "entry has shape"),
        (ENTRY * np.nan, "entry contains NaN"),
    ],
)
def test_refusals(entry, cause):
    model = bl.BestLinearSurvival().fit(X, y)
    for call in (model.fit, model.score):
        with pytest.raises(ValueError, match=cause):
            call(X, y, entry=entry)
    with pytest.raises(ValueError, match="entry is for the Cox loss"):
        bl.fit_path(X, y[:, 0], bl.Sparse(1), entry=entry)
