"""The 8-bit copy of X only rules columns out. It never changes a model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from references import regression, uneven_weights
from scipy import sparse

import bestlin as bl

N, P = 203, 611


def awkward(kind, seed):
    """Every value is exact in single precision."""
    X, y = regression(N, P, seed, correlation=0.8)
    rng = np.random.default_rng(seed)
    if kind == "huge entries":
        X[rng.integers(N, size=40), rng.integers(P, size=40)] = 1e6
        y[100] += 9
        X[100, 17] = 1e5
    elif kind == "large means":
        X += 10.0 ** rng.integers(4, size=P)
    elif kind == "near twins":
        X[:, 1::2] = X[:, :-1:2] + 1e-3 * rng.standard_normal((N, P // 2))
    elif kind == "ties":
        X = np.clip(X.round(), -2, 2)
        X[:, 300:600] = X[:, :300]
    elif kind == "late variation":
        X[:150, ::3] = 0
    return X.astype(np.float32).astype(np.float64), y


def models(X, y, weights=None, **options):
    constraints = [
        bl.Sparse(4),
        bl.Sparse(12),
        bl.Sparse(6, positive=True),
        bl.L1Ball(2.0),
        bl.L1Penalty(0.2),
    ]
    return [bl.BestLinearModel(c, standardize=True, **options).fit(X, y, weights) for c in constraints]


def assert_same(found, expected, X):
    for model, reference in zip(found, expected, strict=True):
        assert model.report_.status == reference.report_.status
        assert_allclose(model.predict(X), reference.predict(X), atol=1e-6)
        if isinstance(model.constraint, bl.Sparse):
            assert_array_equal(model.support_, reference.support_)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", ["plain", "huge entries", "large means", "near twins", "ties", "late variation"]
)
def test_form_order_dtype_threads_and_screen_give_one_model(kind, seed, monkeypatch):
    X, y = awkward(kind, seed)
    weights, ridge = (uneven_weights(N), 0.01) if seed == 2 else (None, 0.0)
    monkeypatch.setenv("BESTLIN_SCREEN", "off")
    expected = models(X, y, weights, ridge=ridge, n_threads=1)
    monkeypatch.setenv("BESTLIN_SCREEN", "on")
    dtypes = [np.float64, np.float32, *([np.int8] if kind == "ties" else [])]
    for given in [sparse.csc_array(X), *(X.astype(dtype, order) for dtype in dtypes for order in "CF")]:
        assert_same(models(given, y, weights, ridge=ridge, n_threads=3), expected, X)


@pytest.mark.parametrize("level", bl.simd_levels())
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.uint8])
def test_every_simd_level(level, order, dtype, monkeypatch):
    X, y = regression(2077, 301)
    X = np.clip(
        20 * X + (128 if dtype is np.uint8 else 0), *((0, 255) if dtype is np.uint8 else (-128, 127))
    ).round()
    monkeypatch.setenv("BESTLIN_SCREEN", "off")
    expected, before = models(X, y), bl.simd_level()
    monkeypatch.setenv("BESTLIN_SCREEN", "on")
    bl.set_simd_level(level)
    try:
        assert_same(models(X.astype(dtype, order), y), expected, X)
    finally:
        bl.set_simd_level(before)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["plain", "huge entries", "ties"])
def test_folds_and_resamples(kind, order, monkeypatch):
    X, y = awkward(kind, 0)
    answers = []
    for screen in ("off", "on"):
        monkeypatch.setenv("BESTLIN_SCREEN", screen)
        scores = bl.BestLinearModelCV(max_k=20).fit(X.copy(order), y).cv_results_["mean_mse"]
        answers.append(
            (
                scores,
                bl.stability(bl.BestLinearModel(bl.Sparse(5)), X.copy(order), y, n_resamples=30).frequencies,
            )
        )
    assert_allclose(answers[0][0], answers[1][0], rtol=1e-7)
    assert_array_equal(answers[0][1], answers[1][1])


def test_a_mapped_file_gives_the_same_model(tmp_path, monkeypatch):
    X, y = awkward("plain", 0)
    np.save(tmp_path / "X.npy", X)
    monkeypatch.setenv("BESTLIN_SCREEN", "on")
    assert_same(models(np.load(tmp_path / "X.npy", mmap_mode="r"), y), models(X, y), X)


def test_a_misspelt_setting_is_refused(monkeypatch):
    monkeypatch.setenv("BESTLIN_SCREEN", "yes")
    with pytest.raises(ValueError, match="on or off"):
        bl.BestLinearModel(bl.Sparse(2)).fit(*regression(20, 5))
