"""Huber's loss where most of y is one value, so that σ falls to its floor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bestlin as bl


def mostly_one_value(share, n=400, level=0.0):
    """Column 0 marks the rows that differ."""
    rng = np.random.default_rng(0)
    X = np.c_[np.arange(n) >= share * n, rng.normal(size=(n, 3))]
    return X, level + X[:, 0] * (10 + rng.normal(size=n))


def huber(*constraint, **settings):
    return bl.BestLinearModel(*constraint, loss="huber", **settings)


@pytest.mark.parametrize("constraint", [None, bl.Sparse(2), bl.L1Penalty(1e-4)], ids=repr)
@pytest.mark.parametrize("share", [0.55, 0.61, 0.7, 0.97])
def test_a_little_ridge_shrinks_a_little(share, constraint):
    X, y = mostly_one_value(share, level=3.0)
    coef = huber(constraint, ridge=1e-3).fit(X, y).coef_
    assert coef[0] == pytest.approx(np.median(y[X[:, 0] > 0]) - 3, rel=0.03)


def test_the_ridge_is_the_one_in_the_manual():
    """The rows that differ all lie above the fit, so each pulls with 1.345."""
    X, y = mostly_one_value(0.9, n=410)
    h = 0.9 / (np.median(y[y > 0]) / 2)
    assert huber(ridge=2.0).fit(X[:, :1], y).coef_[0] == pytest.approx(1.345 / (2 * h * 0.9), rel=1e-4)


def test_an_offset_does_not_hide_the_ties():
    X, y = mostly_one_value(0.9, level=0.1)
    offset = 100 * X[:, 1]
    assert_allclose(
        huber(ridge=2.0).fit(X, y + offset, offset=offset).coef_, huber(ridge=2.0).fit(X, y).coef_, atol=1e-4
    )


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter_when_a_sample_of_the_rows_would_miss_the_rest(unit):
    X = np.c_[np.arange(4096) % 4 == 3, np.random.default_rng(0).normal(size=4096)]
    y = X[:, 0] * (10 + np.sin(np.arange(4096)))
    plain, scaled = huber(ridge=0.1).fit(X, y), huber(ridge=0.1).fit(X, unit * y)
    assert_allclose(scaled.coef_ / unit, plain.coef_, atol=1e-4)
    assert scaled.scale_ / unit == pytest.approx(plain.scale_)


def test_a_constant_target_leaves_the_ridge_of_the_others_alone():
    X, y = mostly_one_value(0.0)
    y += X[:, 1]
    both = huber(bl.L2Ball(1e3), ridge=0.1).fit(X, np.c_[y, 0 * y])
    assert_allclose(both.coef_[0], huber(ridge=0.1).fit(X, y).coef_, atol=1e-3)


@pytest.mark.parametrize("family", [bl.L1Ball(), bl.L2Ball(), bl.L1Penalty(), bl.Sparse()], ids=repr)
def test_grids_go_on_after_most_rows_are_fitted(family):
    X, noisy = mostly_one_value(0.9, n=200)
    X[:, 1] = np.arange(200) % 2
    coef = bl.BestLinearModelCV(family, loss="huber").fit(X, 2 * noisy + 5 * X[:, 1]).coef_
    assert_allclose(coef[:2], [2 * np.median(noisy[noisy > 0]), 5], rtol=0.03)


def test_radii_start_where_the_fit_begins_to_move():
    X, y = mostly_one_value(0.9)
    radii = [ball.radius for ball in bl.fit_path(X, y, bl.L1Ball(), loss="huber").constraints]
    assert 0.01 < radii[0] < 1
    assert radii[-1] > 9


def test_a_term_whose_rows_are_all_outliers_gets_no_tiny_error():
    X, y = mostly_one_value(0.9, n=410)
    assert np.isnan(bl.inference(huber(), X, y).table["std_error"][1])
