"""The same values give the same model, however they are held."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

import bestlin as bl
from outcomes import LOSSES, estimator, simulate, task_for

da = pytest.importorskip("dask.array")

CONSTRAINTS = [None, bl.Sparse(3), bl.L1Penalty(0.02), bl.L2Ball(0.5)]
FORMS = {
    "column-major": np.asfortranarray,
    "int8": lambda X: X.astype(np.int8),
    "float32": lambda X: X.astype(np.float32),
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
    "frame": pd.DataFrame,
    "dask": lambda X: da.from_array(X, chunks=(40, 5)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_form_of_x(loss, form):
    task = task_for(loss, "all")
    task.X = task.X.round()
    if (loss, form) == ("cox", "dask"):
        with pytest.raises(ValueError, match=r"Cox loss.*Dask"):
            task.fit(X=FORMS[form](task.X))
        return
    for constraint in CONSTRAINTS:
        model, expected = task.fit(constraint, FORMS[form](task.X)), task.fit(constraint)
        assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    predict = model.predict_proba if hasattr(model, "classes_") else model.predict
    assert_allclose(np.asarray(predict(FORMS[form](task.X), task.offset)), predict(task.X, task.offset))
    assert_allclose(np.asarray(model.predict(FORMS[form](task.X), 0)), model.predict(task.X, 0))


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "cox"])
def test_cross_validation_on_dask(loss):
    X, y, _ = simulate(loss, 120, 6)
    model = estimator(loss, [bl.Sparse(), bl.L1Penalty(0.05)], choosing=True, cv=3, ridge=0.01)
    expected = model.fit(X, y).cv_results_["mean_loss"]
    assert_allclose(
        model.fit(da.from_array(X, 50), da.from_array(y, 70)).cv_results_["mean_loss"], expected, rtol=1e-6
    )


@pytest.mark.parametrize("constraint", CONSTRAINTS, ids=repr)
@pytest.mark.parametrize("loss", LOSSES)
def test_order_of_rows_threads_and_rows_of_weight_zero(loss, constraint):
    X, y, _ = simulate(loss, 150, 10)
    expected = estimator(loss, constraint, n_threads=1).fit(X, y).coef_
    assert_array_equal(estimator(loss, constraint, n_threads=3).fit(X, y).coef_, expected)
    order = np.random.default_rng(0).permutation(153)
    X, y, weights = np.r_[X, np.full((3, 10), 1e30)], np.r_[y, 0 * y[:3]], np.r_[np.ones(150), np.zeros(3)]
    assert_allclose(
        estimator(loss, constraint).fit(X[order], y[order], weights[order]).coef_, expected, atol=1e-6
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_raw_units_change_nothing(loss):
    X, y, _ = simulate(loss, 200, 6)
    scales, means = np.array([1e-9, 1e12, 1, 1e5, 1e-3, 1]), np.array([0, 1e13, 1e8, 0, 2000, 0])
    for constraint in CONSTRAINTS:
        model = estimator(loss, constraint, standardize=True)
        expected = model.fit(X, y).coef_
        assert_allclose(model.fit(X * scales + means, y).coef_ * scales, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("loss", "factor"), [("poisson", 1e15), ("poisson", 1e-9), ("gamma", 1e40), ("gamma", 1e-40)]
)
@pytest.mark.parametrize("constraint", [None, bl.Sparse(3), bl.L1Ball(1), bl.L2Ball(0.5)], ids=repr)
def test_huge_and_tiny_outcomes_only_move_the_intercept(loss, factor, constraint):
    X, y, _ = simulate(loss, 200, 6)
    model, expected = (estimator(loss, constraint, ridge=0.01).fit(X, y * by) for by in (factor, 1))
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert model.intercept_ == pytest.approx(expected.intercept_ + np.log(factor), abs=1e-5)


def test_counts_that_span_many_powers_of_ten():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 40))
    y = rng.poisson(np.exp(5 * X[:, 3] - 3 * X[:, 7] + 8))
    model = bl.BestLinearModel(bl.Sparse(2), loss="poisson").fit(X, y)
    assert_allclose(model.coef_[[3, 7]], [5, -3], atol=1e-3)


def test_a_row_with_an_extreme_risk_does_not_overflow_cox():
    X, y, _ = simulate("cox", 200, 3, s=3)
    expected = bl.BestLinearSurvival().fit(X, y).coef_
    first = 1e4 * np.sign(expected)
    model = bl.BestLinearSurvival().fit(np.r_[X, [first]], np.r_[y + np.array([1, 0]), [[0.5, 1]]])
    assert_allclose(model.coef_, expected, atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_degree_equals_stored_monomials(loss):
    X, y, _ = simulate(loss, 200, 4)
    stored = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    for constraint in CONSTRAINTS:
        expected = estimator(loss, constraint, ridge=0.01).fit(stored, y).coef_
        assert_allclose(
            estimator(loss, constraint, ridge=0.01, degree=2).fit(X, y).coef_, expected, atol=1e-6
        )


def test_survival_outcomes_in_every_form():
    X, y, _ = simulate("cox", 80, 4)
    expected = bl.BestLinearSurvival().fit(X, y).coef_
    event, time = y[:, 1].astype(bool), y[:, 0]
    for given in (
        np.rec.fromarrays([event, time], names="status,days"),
        np.rec.fromarrays([time, event], names="days,status"),
        pd.DataFrame({"time": time, "event": event}),
        y.tolist(),
    ):
        assert_array_equal(bl.BestLinearSurvival().fit(X, given).coef_, expected)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [2.0, 7.0]], ids=str)
@pytest.mark.parametrize(
    "holder", [np.array, list, pd.Series, pd.Categorical, lambda v: np.array(v, dtype=object)]
)
def test_class_labels_of_any_kind(labels, holder):
    X, y, _ = simulate("logistic", 80, 4)
    expected = bl.BestLinearClassifierCV().fit(X, y)
    model = pickle.loads(pickle.dumps(bl.BestLinearClassifierCV().fit(X, holder([labels[c] for c in y]))))
    assert model.classes_.tolist() == labels
    assert (model.coef_.shape, model.intercept_.shape) == ((1, 4), (1,))
    assert model.predict(X).tolist() == [labels[c] for c in expected.predict(X)]
