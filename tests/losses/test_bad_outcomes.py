"""Refusals, and the fits that have no minimum."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, LeaveOneOut

import bestlin as bl
from outcomes import estimator, simulate

X, CLASSES, _ = simulate("multinomial", 60, 5)
TIMES = simulate("cox", 60, 5)[1]
ONES, ROWS = np.ones(60), np.arange(60)


def stratified():
    return bl.BestLinearSurvival().fit(X, TIMES, strata=ROWS % 2)


REFUSALS = {
    "one class": lambda: bl.BestLinearClassifier().fit(X, ONES),
    "one class, 1": lambda: bl.BestLinearClassifier().fit(X, CLASSES, CLASSES == 1),
    "continuous": lambda: bl.BestLinearClassifier().fit(X, X[:, 0]),
    "NaN": lambda: bl.BestLinearClassifier().fit(X, np.where(ROWS, CLASSES, np.nan)),
    "missing labels": lambda: bl.BestLinearClassifier().fit(
        X, pd.array(["a", "b", None] * 20, dtype="string")
    ),
    "60 rows": lambda: bl.BestLinearClassifier().fit(X, CLASSES[:50], ONES),
    "positive, finite weight": lambda: bl.BestLinearClassifier(class_weight={0: 0}).fit(X, CLASSES),
    "class 2 is missing from a training": lambda: bl.BestLinearClassifierCV(cv=KFold(3)).fit(
        X, np.where(ROWS < 5, 2, ROWS % 2)
    ),
    "class 7 is missing": lambda: bl.BestLinearClassifierCV(cv=LeaveOneOut()).fit(
        X, np.where(ROWS, CLASSES, 7)
    ),
    "three or more classes": lambda: bl.BestLinearClassifier(bl.Sparse(2, positive=True)).fit(X, CLASSES),
    "dictionary": lambda: bl.BestLinearClassifier(bl.Sparse(2, dictionary=np.eye(5))).fit(X, CLASSES),
    "each target or class": lambda: bl.BestLinearClassifier().fit(X, CLASSES, offset=ONES),
    "negative value -1": lambda: estimator("poisson").fit(X, CLASSES - 1),
    "positive count": lambda: estimator("poisson", choosing=True).fit(X, 1.0 * (ROWS == 0)),
    "Gamma loss needs positive": lambda: estimator("gamma", bl.Sparse(2)).fit(X, CLASSES),
    "no events": lambda: bl.BestLinearSurvival().fit(X, TIMES * [1, 0]),
    "training fold": lambda: bl.BestLinearSurvivalCV().fit(X, np.c_[ROWS, ROWS < 1]),
    "negative time": lambda: bl.BestLinearSurvival().fit(X, TIMES - [1, 0]),
    "must be 1 or 0": lambda: bl.BestLinearSurvival().fit(X, TIMES[:, ::-1]),
    "structured array": lambda: bl.BestLinearSurvival().fit(X, ONES),
    "each stratum": lambda: stratified().predict_survival(X, [1]),
    "stratum 2 was not": lambda: stratified().predict_survival(X, [1], strata=ROWS % 3),
    "no concordance": lambda: stratified().score(X, TIMES * [1, 0]),
    "Cox loss alone": lambda: bl.fit_path(X, ONES, bl.Sparse(), strata=ROWS % 2),
    "offset contains NaN": lambda: estimator("poisson").fit(X, ONES, offset=ONES * np.nan),
    "activation": lambda: estimator("poisson", activation="relu").fit(X, ONES),
    "use BestLinearClassifier": lambda: bl.BestLinearModel(loss="logistic").fit(X, ONES),
    "one of": lambda: bl.BestLinearModel(loss="poison").fit(X, ONES),
    "batch_size": lambda: bl.pgd(X, TIMES, None, loss="cox", batch_size=10),
    "overflow": lambda: estimator("poisson").fit(X, CLASSES).predict(X, offset=1e3 * ONES),
    "alpha is -1": lambda: bl.BestLinearModel(bl.L1Penalty(-1)).fit(X, ONES),
    "has no alpha": lambda: bl.BestLinearModel(bl.L1Penalty()).fit(X, ONES),
    "1 weights": lambda: bl.BestLinearModel(bl.L1Penalty(1, weights=[1])).fit(X, ONES),
    "not a set": lambda: bl.L1Penalty(1).project(ONES),
    "least squares": lambda: bl.checks.diagnose(X, CLASSES, estimator("poisson").fit(X, CLASSES)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_cause(message):
    with pytest.raises(ValueError, match=message):
        REFUSALS[message]()


def separated(loss, n, is_complete):
    """Column 0 decides every row, or marks a few rows that all have the same extreme outcome."""
    X, y, _ = simulate(loss, n, 5, spread=0)
    if is_complete:
        ranks = X[:, 0].argsort().argsort()
        X[:, 0] = ranks + 5 * (ranks * 6 // n)
        return X, np.c_[n - ranks, np.ones(n)] if loss == "cox" else ranks * (
            2 + (loss == "multinomial")
        ) // n
    X[:, 0] = np.arange(n) < 12
    y[:12] = [1e3, 0] if loss == "cox" else 0
    return X, y


@pytest.mark.parametrize(
    "constraint", [None, bl.Sparse(5), bl.Box(-np.inf, np.inf), bl.L1Penalty(0)], ids=repr
)
@pytest.mark.parametrize(
    ("loss", "is_complete"),
    [
        *((loss, how) for loss in ("logistic", "multinomial", "cox") for how in (False, True)),
        ("poisson", False),
    ],
)
def test_separation_warns_and_is_not_optimal(loss, is_complete, constraint):
    X, y = separated(loss, 120, is_complete)
    with pytest.warns(ConvergenceWarning, match="separate"):
        model = estimator(loss, constraint).fit(X, y)
    assert model.report_.status == "stopped"
    assert np.isfinite(model.coef_).all()
    assert "no minimum" in str(model.summary())
    assert estimator(loss, constraint, ridge=1e-6).fit(X, y).report_.status == "optimal"


def test_a_rare_separating_column_is_noticed_on_tall_data():
    X, y, _ = simulate("logistic", 70_000, 30)
    X[:, 0] = np.isin(np.arange(70_000), [1, 3, 5])
    y[[1, 3, 5]] = 1
    with pytest.warns(ConvergenceWarning, match="separate"):
        bl.BestLinearClassifier().fit(X, y)


def test_a_kept_column_can_separate_despite_ridge():
    X, y = separated("logistic", 120, False)
    with pytest.warns(ConvergenceWarning, match="separate"):
        bl.BestLinearClassifier(bl.Sparse(2), ridge=0.1, keep=[0]).fit(X, y)


@pytest.mark.parametrize("p", [100, 2000])
def test_wide_classes_are_separable(p):
    X, y, _ = simulate("logistic", 40, p)
    with pytest.warns(ConvergenceWarning, match="separate"):
        assert bl.BestLinearClassifier().fit(X, y).score(X, y) == 1


def test_the_default_choice_has_a_minimum_on_separable_classes():
    X, y = separated("logistic", 120, True)
    assert bl.BestLinearClassifierCV().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("constraint", [None, bl.Sparse(2), bl.L1Ball(2), bl.L2Ball(2)], ids=repr)
def test_max_iter_stops_with_a_warning(constraint):
    with pytest.warns(ConvergenceWarning, match="stopped short"):
        model = bl.BestLinearClassifier(constraint, max_iter=1, tol=0).fit(X, CLASSES)
    assert model.report_.status == "stopped"


@pytest.mark.parametrize("loss", ["poisson", "gamma", "huber"])
@pytest.mark.parametrize("constraint", [None, bl.Sparse(2), bl.L1Penalty(0.1), bl.L2Ball(1)], ids=repr)
def test_a_constant_y_is_fitted_by_the_intercept(loss, constraint):
    np.testing.assert_allclose(estimator(loss, constraint).fit(X, 7 * ONES).predict(X), 7, rtol=1e-6)
