"""Rows that do not count, coarse types and degenerate matrices must not change an answer."""

import numpy as np
import pytest
from references import regression
from scipy import sparse

import bestlin as bl

FORMS = [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("constraint", [None, bl.Sparse(3), bl.L1Ball(2.0), bl.L2Ball(1.0)], ids=repr)
@pytest.mark.parametrize("elsewhere", [0.0, 1e13])
def test_a_fold_is_scored_as_if_the_other_rows_were_absent(form, constraint, elsewhere):
    X, y = regression(90, 5)
    X[:, 2] += 1e7
    X[30:, 2] = elsewhere
    train, test = np.arange(20), np.arange(20, 30)
    model = bl.BestLinearModelCV([constraint], ridge=0, cv=[(train, test)])
    if isinstance(constraint, bl.Sparse):  # A fold searches more briefly than a fit does.
        expected = model.fit(X[:30], y[:30]).cv_results_["split0_mse"][0]
    else:
        alone = bl.BestLinearModel(constraint).fit(X[train], y[train])
        expected = np.mean((y[test] - alone.predict(X[test])) ** 2)
    assert model.fit(form(X), y).cv_results_["split0_mse"][0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_single_precision_rounding_is_not_rank(form):
    X, y = regression(150, 4)
    X = np.c_[X, X[:, 0] / 3 - X[:, 3] * 0.7]
    coarse, fine = bl.BestLinearModel().fit(form(X.astype(np.float32)), y), bl.BestLinearModel().fit(X, y)
    assert coarse.report_.rank == fine.report_.rank == 5
    np.testing.assert_allclose(coarse.coef_, fine.coef_, atol=1e-5)


def test_a_constant_column_gives_the_r_squared_of_an_intercept():
    X, y = regression(40, 3)
    own = bl.BestLinearModel(fit_intercept=False).fit(np.c_[X, np.full(40, 7)], y + 50)
    assert own.summary().r_squared == pytest.approx(bl.BestLinearModel().fit(X, y).score(X, y))


@pytest.mark.parametrize("rows", range(30, 75, 2))
def test_matrices_with_one_singular_value_are_projected_exactly(rows):
    for columns in (rows + 1, rows + 23):
        flat, shape = np.full(rows * columns, 3.0), (rows, columns)
        np.testing.assert_allclose(bl.LowRank(1, shape).project(flat), 3)
        np.testing.assert_allclose(bl.NuclearBall(np.sqrt(flat.size), shape).project(flat), 1)
