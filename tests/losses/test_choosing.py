"""Cross-validation, stability, summaries and plots for the other losses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import comb
from sklearn.model_selection import KFold, StratifiedKFold

import bestlin as bl
from outcomes import LOSSES, Task, efron, estimator, huber_loss, name_of, simulate, uneven_weights


@pytest.mark.parametrize("loss", LOSSES)
def test_fold_scores_equal_separate_fits(loss):
    X, y, _ = simulate(loss, 150, 6)
    weights, candidates = uneven_weights(150), [bl.L1Penalty(0.03), bl.L2Ball(0.5), None]
    splits = list((StratifiedKFold if loss in ("logistic", "multinomial") else KFold)(3).split(X, y))
    model = estimator(loss, candidates, choosing=True, cv=splits, ridge=0.01).fit(X, y, weights)
    for fold, (train, test) in enumerate(splits):
        fits = [estimator(loss, c, ridge=0.01).fit(X[train], y[train], weights[train]) for c in candidates]
        for fit, score in zip(fits, model.cv_results_[f"split{fold}_loss"], strict=True):
            u = X @ np.atleast_2d(fit.coef_).T + fit.intercept_
            if loss == "cox":
                expected = efron(u[:, 0], y, weights)[0] - efron(u[train, 0], y[train], weights[train])[0]
            elif loss == "huber":
                expected = huber_loss(
                    y[test] - u[test, 0], weights[test], np.median([one.scale_ for one in fits])
                )
            else:
                expected = Task(loss, X[test], y[test], weights[test]).of_predictors(u[test])[0]
            assert score == pytest.approx(expected / weights[test].sum(), rel=1e-4)
    assert "mean_mse" not in model.cv_results_


@pytest.mark.parametrize("rule", ["min", "1se", "bic", "ebic"])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_rule_finds_the_columns(loss, rule):
    X, y, support = simulate(loss, 500, 30)
    folds = (StratifiedKFold if loss in ("logistic", "multinomial") else KFold)(5)
    model = estimator(loss, choosing=True, cv=folds, rule=rule, max_k=12).fit(X, y)
    assert set(support) <= set(model.support_)
    if rule == "1se":
        assert len(model.support_) <= 4


@pytest.mark.parametrize("loss", ["logistic", "poisson", "cox"])
def test_information_criteria_follow_the_likelihood(loss):
    X, y, _ = simulate(loss, 500, 30)
    sizes, task = np.arange(7), Task(loss, X, y)
    misfits = np.array([2 * task.value_of(estimator(loss, bl.Sparse(k)).fit(X, y)) for k in sizes])
    bic = misfits + sizes * np.log(y[:, 1].sum() if loss == "cox" else 500)
    for rule, expected in {"bic": bic, "ebic": bic + 2 * np.log(comb(30, sizes))}.items():
        model = estimator(loss, choosing=True, rule=rule, max_k=8).fit(X, y)
        assert_allclose(np.diff(model.cv_results_[rule][:7]), np.diff(expected), atol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_default_finds_the_columns_among_many(loss):
    X, y, support = simulate(loss, 700, 3000, s=5)
    model = estimator(loss, choosing=True, max_k=20).fit(X, y)
    assert set(support) <= set(model.support_)
    assert len(model.support_) <= 8


@pytest.mark.parametrize(
    "family", [bl.L1Penalty(), bl.L1Ball(), bl.GroupPenalty(groups=np.arange(40) // 2)], ids=str
)
@pytest.mark.parametrize("loss", ["squared", *LOSSES])
def test_one_standard_error_takes_the_smaller_model(loss, family):
    X, y, support = simulate(loss, 200, 40)
    sparing = estimator(loss, family, choosing=True, rule="1se").fit(X, y)
    results = sparing.cv_results_
    best = estimator(loss, results["constraint"][np.argmin(results["mean_loss"])]).fit(X, y)
    assert set(support) <= set(sparing.support_)
    assert np.abs(sparing.coef_).sum() < np.abs(best.coef_).sum()


def test_huber_chooses_well_despite_outliers():
    X, y, support = simulate("huber", 200, 100, s=4, strength=1)
    y[::10] += 1e3
    model = bl.BestLinearModelCV(loss="huber", max_k=12).fit(X, y)
    assert set(support) <= set(model.support_)
    assert len(model.support_) <= 7


@pytest.mark.parametrize("loss", LOSSES)
def test_stability(loss):
    X, y, support = simulate(loss, 500, 40)
    found = bl.stability(estimator(loss, bl.Sparse(3)), X, y, n_resamples=30)
    assert_array_equal(found.support, support)
    assert found.frequencies[support].min() > 0.7
    assert found.frequencies.sum() == pytest.approx(3)
    assert not found.substitutes


def test_every_resample_holds_a_rare_class():
    X, y, _ = simulate("logistic", 100, 5)
    y[:2] = 2
    found = bl.stability(bl.BestLinearClassifier(bl.Sparse(2), ridge=0.1), X, y, n_resamples=40)
    assert found.frequencies.sum() == pytest.approx(2)


@pytest.mark.parametrize(
    ("loss", "ratio"),
    list(
        zip(
            LOSSES,
            ["odds_ratio", "odds_ratio", "rate_ratio", "mean_ratio", None, "hazard_ratio"],
            strict=True,
        )
    ),
)
def test_summaries_give_ratios_and_the_deviance_explained(loss, ratio):
    X, y, _ = simulate(loss, 200, 6)
    model = estimator(loss, choosing=True, ridge=0).fit(X, y)
    summary, report = model.summary(), model.report_
    assert "deviance explained" in str(summary)
    assert "5-fold" in str(summary)
    assert ("(intercept)" in summary.table["term"]) == (loss != "cox")
    assert ("target" in summary.table) == (loss == "multinomial")
    assert summary.deviance_explained == pytest.approx(
        1 - report.rss / (report.rss + 2 * (report.null_loss - report.loss))
    )
    if ratio:
        assert_allclose(summary.table[ratio], np.exp(summary.table["coef"]))
        assert ratio.replace("_", " ") in summary._repr_html_()


@pytest.mark.parametrize("loss", LOSSES)
def test_plots(loss):
    figure = pytest.importorskip("matplotlib.figure")
    X, y, _ = simulate(loss, 200, 12)
    left, right = figure.Figure().subplots(1, 2)
    model = estimator(loss, bl.L1Penalty(), choosing=True).fit(X, y)
    bl.plot.cv(model, left)
    bl.plot.path(bl.fit_path(X, y, bl.L1Penalty(), loss=name_of(loss)), right)
    assert_allclose(left.lines[0].get_ydata(), model.cv_results_["mean_loss"][::-1])
    assert all(ax.get_xlabel() == "alpha" and ax.xaxis_inverted() for ax in (left, right))


@pytest.mark.parametrize("is_stratified", [False, True])
def test_survival_curves_follow_efrons_hazard(is_stratified):
    X, y, _ = simulate("cox", 120, 4)
    X += 50
    labels, weights, offset = (
        np.arange(120) % (1 + is_stratified),
        uneven_weights(120),
        np.sin(np.arange(120)),
    )
    strata = labels if is_stratified else None
    model = bl.BestLinearSurvival().fit(X, y, weights, offset, strata)
    risks, times = np.exp(model.predict(X, offset)), np.array([0.7, 0, 0.05, 1e9, 0.2])
    expected = np.zeros((120, 5))
    for label, at in {(labels[i], y[i, 0]) for i in np.flatnonzero(y[:, 1] * weights)}:
        is_tied = (labels == label) & (y[:, 0] == at) & (y[:, 1] * weights > 0)
        at_risk, tied = (weights * risks) @ ((labels == label) & (y[:, 0] >= at)), (weights * risks) @ is_tied
        step = weights[is_tied].mean() * np.sum(
            1 / (at_risk - tied * np.arange(is_tied.sum()) / is_tied.sum())
        )
        expected += step * np.outer(risks * (labels == label), times >= at)
    assert_allclose(model.predict_survival(X, times, offset, strata), np.exp(-expected), rtol=1e-8)


def test_concordance_equals_a_count_of_the_pairs():
    X, y, _ = simulate("cox", 150, 4)
    X, weights, strata = X.round(), uneven_weights(150), np.arange(150) % 2
    model = bl.BestLinearSurvival(bl.Sparse(1)).fit(X, y)
    risk, (time, event) = model.predict(X), y.T
    is_ordered = (time[:, None] < time) | ((time[:, None] == time) & (event == 0))
    pairs = is_ordered * np.outer(event * weights, weights) * (strata[:, None] == strata)
    right = (risk[:, None] > risk) + (risk[:, None] == risk) / 2
    assert model.score(X, y, weights, strata=strata) == pytest.approx(np.sum(pairs * right) / pairs.sum())
