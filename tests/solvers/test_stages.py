"""An automatic grid that ends early must choose what the whole of it would."""

import numpy as np
import pytest

from bestlin import BestLinearClassifierCV, BestLinearModelCV, L1Ball, L1Penalty, Sparse, fit_path


def noisy(seed, n=160, p=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, :3].sum(axis=1) + 2 * rng.normal(size=n)


def whole_grid(model, X, y):
    """The first stage shows the first alpha and the step."""
    first, second = model.cv_results_["size"][:2]
    alphas = [L1Penalty(alpha) for alpha in first * (second / first) ** np.arange(100)]
    return type(model)(**model.get_params(deep=False) | {"candidates": alphas}).fit(X, y)


@pytest.mark.parametrize("kind", [BestLinearModelCV, BestLinearClassifierCV])
def test_alphas_end_early_with_the_choice_and_the_scores_of_the_whole_grid(kind):
    X, y = noisy(0)
    y = y if kind is BestLinearModelCV else y > 0
    staged = kind(L1Penalty()).fit(X, y)
    whole, scores = whole_grid(staged, X, y), staged.cv_results_["mean_loss"]
    assert staged.best_index_ + 12 < len(scores) < 70
    assert len(whole.cv_results_["mean_loss"]) == 100
    assert staged.best_index_ == whole.best_index_
    np.testing.assert_allclose(scores, whole.cv_results_["mean_loss"][: len(scores)], rtol=1e-3)


def test_radii_end_early_at_a_choice_no_worse_than_the_whole_grid():
    X, y = noisy(1)
    staged = BestLinearModelCV(L1Ball()).fit(X, y).cv_results_
    whole = BestLinearModelCV(fit_path(X, y, L1Ball()).constraints).fit(X, y).cv_results_
    assert staged["size"].max() < whole["size"].max() / 2
    assert staged["mean_loss"].min() <= whole["mean_loss"].min() * (1 + 1e-6)


def test_each_ridge_goes_as_far_as_it_needs():
    X, y = noisy(2)
    staged = BestLinearModelCV(L1Penalty(), ridge=[0, 0.3]).fit(X, y)
    alphas = np.geomspace(1, 0.01, 100) * staged.cv_results_["size"][0]
    whole = BestLinearModelCV([L1Penalty(alpha) for alpha in alphas], ridge=[0, 0.3]).fit(X, y)
    assert len(staged.cv_results_["size"]) < 200
    assert staged.ridge_ == whole.ridge_
    assert staged.constraint_.alpha == pytest.approx(whole.constraint_.alpha)


def test_a_true_column_in_small_units_is_waited_for():
    rng = np.random.default_rng(20)
    X = rng.normal(size=(200, 300)) * np.geomspace(1, 0.01, 300)
    X[:, -1] = rng.normal(size=200) / 55
    y = 55 * X[:, -1] + 0.3 * rng.normal(size=200)
    model = BestLinearModelCV(L1Penalty()).fit(X, y)
    scores = model.cv_results_["mean_loss"]
    assert scores[44] > 1.1 * scores[0]  # The noise comes in first.
    assert scores.min() < 0.5 * scores[0]
    assert 299 in model.support_


@pytest.mark.parametrize("signal", [0.2, 0.6, 3])
def test_the_ridges_of_many_classes_are_tried_outwards(signal, monkeypatch):
    monkeypatch.setenv("BESTLIN_LOW_THRESHOLDS", "1")
    rng = np.random.default_rng(4)
    X = rng.normal(size=(200, 8))
    y = (signal * X[:, :4] + rng.gumbel(size=(200, 4))).argmax(axis=1)
    staged = BestLinearClassifierCV().fit(X, y)
    whole = BestLinearClassifierCV(Sparse(), ridge=[1e-6, 1e-4, 0.001, 0.01, 0.1, 0.3, 1]).fit(X, y)
    assert len(staged.cv_results_["size"]) < len(whole.cv_results_["size"]) == 9 * 7
    assert (staged.constraint_, staged.ridge_) == (whole.constraint_, whole.ridge_)
