"""With no option set, cross-validation must find what the data plainly show."""

import numpy as np
import pytest
from sklearn.model_selection import KFold

import bestlin as bl


def test_an_equation_without_noise_comes_out_exact():
    """Van der Pol's oscillator: x′ = v, and v′ = 2v − 2x²v − x."""
    x, v = np.random.default_rng(0).uniform(-3, 3, (2, 300))
    model = bl.BestLinearModelCV(degree=4).fit(np.c_[x, v], 2 * v - 2 * x**2 * v - x)
    assert (model.constraint_, model.ridge_) == (bl.Sparse(3), 0)
    found = dict(zip(model.get_term_names(model.support_), model.coef_[model.support_], strict=True))
    assert found == pytest.approx({"x0": -1, "x1": 2, "x0^2 x1": -2})


@pytest.mark.parametrize("k", [20, 23, 30])
def test_a_size_between_two_of_the_grid_is_found(k):
    rng = np.random.default_rng(k)
    X = rng.standard_normal((250, 300))
    assert bl.BestLinearModelCV().fit(X, X[:, :k] @ rng.uniform(1, 2, k)).support_.tolist() == list(range(k))


def test_recovery_from_few_rows_is_usually_as_good_as_knowing_the_columns():
    ratios = []
    for seed in range(100, 109):
        rng = np.random.default_rng(seed)
        X, signs = rng.standard_normal((110, 500)), rng.choice([-1, 1], 14)
        y = X[:, :14] @ signs + 0.03 * rng.standard_normal(110)
        told = np.linalg.lstsq(np.c_[X[:, :14], np.ones(110)], y, rcond=None)[0][:14]
        error = bl.BestLinearModelCV().fit(X, y).coef_ - np.pad(signs, (0, 486))
        ratios.append(np.linalg.norm(error) / np.linalg.norm(told - signs))
    assert np.median(ratios) < 1.5


def test_a_contrast_of_near_twins_is_not_shrunk_away():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 1)) + 0.003 * rng.standard_normal((300, 6))
    model = bl.BestLinearModelCV().fit(X, 500 * (X[:, 4] - X[:, 2]) + 0.01 * rng.standard_normal(300))
    np.testing.assert_allclose(model.coef_[[2, 4]], [-500, 500], rtol=0.01)


@pytest.mark.parametrize(
    "candidates", [None, bl.L1Ball(), bl.GroupSparse(groups=np.arange(40) // 4)], ids=repr
)
def test_the_intercept_alone_competes(candidates):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 40)), rng.standard_normal(60)
    results = bl.BestLinearModelCV(candidates, cv=KFold(3)).fit(X, y).cv_results_
    thirds = y.reshape(3, 20)
    alone = np.mean([(thirds[f] - np.delete(thirds, f, axis=0).mean()) ** 2 for f in range(3)])
    assert (results["size"][0], results["mean_mse"][0]) == (0, pytest.approx(alone))


def test_ebic_does_not_fit_wide_noise():
    rng = np.random.default_rng(1)
    fits = [bl.BestLinearModelCV(rule="ebic").fit(rng.random((50, 3000)), rng.random(50)) for _ in range(5)]
    assert sum(len(model.support_) for model in fits) <= 3
