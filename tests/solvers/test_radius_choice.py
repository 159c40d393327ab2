"""Cross-validation over automatic radii or alphas does as well as LassoCV does over its hundred penalties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

import bestlin as bl


def against_lasso(X, y):
    """Ours over LassoCV's: the least cross-validated error, and the norm of the chosen model."""
    ours, lasso = (
        bl.BestLinearModelCV(bl.L1Ball(), cv=KFold(5)).fit(X, y),
        LassoCV(max_iter=100_000).fit(X, y),
    )
    error = ours.cv_results_["mean_mse"].min() / lasso.mse_path_.mean(axis=1).min()
    return error, ours.constraint_.radius / np.abs(lasso.coef_).sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_narrow_dip_of_low_noise_is_found(seed):
    data = bl.datasets.make_single_index(200, 500, 10, noise=0.02, random_state=seed)
    error, norm = against_lasso(data.X, data.y)
    assert error < 1.005
    assert norm == pytest.approx(1, abs=0.03)


def test_alphas_go_on_where_the_last_is_chosen():
    data = bl.datasets.make_single_index(200, 500, 10, noise=0.02, random_state=1)
    ours = bl.BestLinearModelCV(bl.L1Penalty(), cv=KFold(5)).fit(data.X, data.y)
    lasso = LassoCV(tol=1e-7, max_iter=100_000).fit(data.X, data.y)
    assert (np.diff(ours.cv_results_["size"]) < 0).all()
    assert ours.cv_results_["mean_mse"].min() < 1.005 * lasso.mse_path_.mean(axis=1).min()
    assert ours.constraint_.alpha == pytest.approx(lasso.alpha_, rel=0.12)


@pytest.mark.parametrize("name", ["diabetes64", "yeast"])
def test_real_data(real_data, name):
    data = real_data(name)
    order = np.random.default_rng(0).permutation(len(data["y"]))
    error, norm = against_lasso(scale(data["X"])[order], data["y"][order])
    assert error < 1.002
    assert norm == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_the_finer_radii_take_their_places_among_the_results(loss):
    data = bl.datasets.make_single_index(80, 20, 3, noise=0.3, random_state=0)
    options = {"ridge": [0, 0.01], "loss": loss}
    model = bl.BestLinearModelCV([bl.Sparse(1), bl.L1Ball(), None], **options).fit(data.X, data.y)
    results = model.cv_results_
    radii = results["size"][2:-2:2]
    path = [ball.radius for ball in bl.fit_path(data.X, data.y, bl.L1Ball(), loss=loss).constraints]
    assert (len(path), len(radii)) == (40, 55)
    assert (np.diff(radii) > 0).all()
    assert results["constraint"][model.best_index_] == model.constraint_
    listed = bl.BestLinearModelCV(results["constraint"][::2], **options).fit(data.X, data.y).cv_results_
    assert list(listed) == list(results)
    for name in ("size", "ridge", "mean_loss", "sem_loss"):
        assert_allclose(results[name], listed[name], rtol=1e-6)
