"""search="exact" and best_subsets, against brute force."""

import csv
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import PolynomialFeatures

import bestlin as bl

KINDS = ("plain", "copies", "near", "together", "easy", "units", "wide", "sums", "perfect", "levels")


def problem(seed):
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    n, p = (rng.integers(7, 11), 14) if kind == "wide" else (rng.integers(20, 50), rng.integers(8, 14))
    X = rng.normal(size=(n, p)) + rng.uniform(0, 2) * rng.normal(size=(n, 1))
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.5)) + rng.normal(size=n)
    if kind == "copies":
        X[:, 3], X[:, 6], X[:, 7] = X[:, 0], 5 - 2 * X[:, 0], 1
    elif kind in ("near", "together"):
        gap = 10.0 ** -rng.uniform(2, 8)
        X[:, 5] = X[:, 2] + gap * rng.normal(size=n)
        y += (kind == "together") * 3 * (X[:, 5] - X[:, 2]) / gap
    elif kind == "easy":
        y += 10.0 ** rng.uniform(3, 8) * X[:, 4]
    elif kind == "units":
        X = (X + rng.uniform(0, 1e3, p)) * 10.0 ** rng.uniform(-6, 6, p)
    elif kind == "sums":
        X[:, 7], X[:, 6] = X[:, :3].sum(axis=1), X[:, 3] - X[:, 4]
    elif kind == "perfect":
        y = X[:, 1] - X[:, 6] + X[:, 3]
    elif kind == "levels":
        X[:, :4], X[:, 4:7] = np.eye(4)[np.arange(n) % 4], np.eye(3)[np.arange(n) % 3]
    options = {
        "ridge": rng.choice([0, 0, 0, 1e-4, 0.05, 1]),
        "fit_intercept": kind == "units" or rng.random() < 0.8,
        "keep": [1] if rng.random() < 0.2 else [],
    }
    return X, y, rng.integers(1, 4, n) if rng.random() < 0.2 else np.ones(n), int(rng.integers(2, 7)), options


def all_losses(X, y, weights, k, ridge=0, fit_intercept=True, keep=()):
    """By an SVD of every subset."""
    roots = np.sqrt(weights)
    if fit_intercept:
        X, y = X - np.average(X, axis=0, weights=weights), y - np.average(y, weights=weights)
    norms = np.linalg.norm(X * roots[:, None], axis=0)
    Z, t = X * roots[:, None] / np.where(norms > 1e-12, norms, np.inf), y * roots
    p = X.shape[1]
    Z = np.r_[Z, np.sqrt(ridge) * np.diag(~np.isin(np.arange(p), keep))]
    t = np.r_[t, np.zeros(p)]
    subsets = np.array([[*keep, *subset] for subset in combinations(np.setdiff1d(np.arange(p), keep), k)])
    U, sizes, _ = np.linalg.svd(Z[:, subsets].transpose(1, 0, 2), full_matrices=False)
    U = U * (sizes > 1e-12)[:, None, :]
    return np.sort(((t - np.einsum("sij,sj->si", U, t @ U)) ** 2).sum(axis=1)) / 2, 1e-24 * (t @ t)


@pytest.mark.parametrize("first", range(0, 1200, 100))
def test_brute_force(first):
    for seed in range(first, first + 100):
        X, y, weights, k, options = problem(seed)
        losses, floor = all_losses(X, y, weights, k, **options)
        model = bl.BestLinearModel(bl.Sparse(k), search="exact", **options).fit(X, y, weights)
        report = model.report_
        assert report.status == "optimal", seed
        assert len(np.setdiff1d(model.support_, options["keep"])) <= k
        assert report.loss == pytest.approx(losses[0], rel=1e-6, abs=floor), seed
        assert report.loss * (1 - 1e-6) - floor <= report.lower_bound <= losses[0] + floor, seed
        if seed % 3 == 0:
            path = bl.best_subsets(X, y, k, sample_weight=weights, **options)
            assert_allclose(path.losses, losses[:10], rtol=1e-6, atol=floor, err_msg=str(seed))


@pytest.mark.parametrize("ridge", [0, 0.02, 0.5])
@pytest.mark.parametrize(("n", "p", "k"), [(15, 40, 3), (30, 24, 5), (200, 20, 8), (12, 600, 2)])
def test_where_the_bounds_prune(n, p, k, ridge):
    for seed in range(1 if p > 100 or k == 8 else 3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
        y = X[:, :6] @ rng.normal(size=6) + rng.normal(size=n)
        Z = (X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(n)
        gram, b = Z.T @ Z + ridge * np.eye(p), Z.T @ y
        subsets = np.array(list(combinations(range(p), k)))
        coefs = np.linalg.solve(gram[subsets[:, :, None], subsets[:, None, :]], b[subsets][..., None])[..., 0]
        losses = (n * y.var() - (coefs * b[subsets]).sum(axis=1)) / 2
        path = bl.best_subsets(X, y, k, ridge=ridge)
        assert [np.flatnonzero(coef).tolist() for coef in path.coefs] == subsets[
            np.argsort(losses)[:10]
        ].tolist()
        model = bl.BestLinearModel(bl.Sparse(k), ridge=ridge, search="exact").fit(X, y)
        assert model.support_.tolist() == subsets[losses.argmin()].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_screening_wide_x_keeps_the_best(seed):
    """A ranking screens no columns before it branches."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 520)) + rng.normal(size=(80, 1))
    X[:, 1] = X[:, 0] + 0.7 * rng.normal(size=80)
    y = X[:, :5] @ [2, -2, 1.5, 1, 0.5] + rng.normal(size=80)
    options = {"ridge": [0.03, 0.3][seed % 2], "keep": [9] * (seed % 3 == 0), "max_iter": 1}
    model = bl.BestLinearModel(bl.Sparse(4), search="exact", **options).fit(X, y)
    assert model.report_.loss == pytest.approx(bl.best_subsets(X, y, 4, n_best=2, **options).losses[0])


@pytest.mark.parametrize("seed", range(8))
def test_a_rounded_copy_does_not_stand_for_its_original(seed):
    rng = np.random.default_rng(seed)
    X, hidden = rng.normal(size=(40, 12)), rng.normal(size=40)
    X[:, 3], X[:, 0] = X[:, 1] + X[:, 2] + 0.02 * hidden, X[:, 1] + 100
    X[:, 4:] += hidden[:, None]
    X, y = X.astype(np.float32), hidden + 0.01 * rng.normal(size=40)
    best = min(all_losses(np.delete(X, j, 1).astype(float), y, np.ones(40), 3)[0][0] for j in (0, 1))
    report = bl.BestLinearModel(bl.Sparse(3), search="exact").fit(X, y).report_
    assert report.lower_bound <= best == pytest.approx(report.loss, rel=1e-6)


def test_ties_among_orthogonal_columns():
    X = np.linalg.qr(np.random.default_rng(0).normal(size=(80, 40)))[0]
    report = (
        bl.BestLinearModel(bl.Sparse(10), search="exact", fit_intercept=False).fit(X, X.sum(axis=1)).report_
    )
    assert (report.status, report.loss) == ("optimal", pytest.approx(15))


def test_single_columns_of_a_very_wide_x():
    X, y = hard(30, 12_000)
    X = X - X.mean(axis=0)
    order = np.argsort(-np.abs(X.T @ y) / np.linalg.norm(X, axis=0))
    assert_array_equal(np.abs(bl.best_subsets(X, y, 1).coefs).argmax(axis=1), order[:10])


def hard(n=60, p=80):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return X, X[:, :20].sum(axis=1) + 4 * rng.normal(size=n)


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_the_bound_holds_whenever_the_time_runs_out(ridge):
    X, y = hard(80, 40)
    best = bl.BestLinearModel(bl.Sparse(9), ridge=ridge, search="exact").fit(X, y).report_.loss
    for time_limit in (1e-6, 0.001, 0.003, 0.01, 0.05):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            report = (
                bl.BestLinearModel(bl.Sparse(9), ridge=ridge, search="exact", time_limit=time_limit)
                .fit(X, y)
                .report_
            )
        assert report.lower_bound <= best <= report.loss * (1 + 1e-9)
        assert report.status == ("swap_optimal" if caught else "optimal")


@pytest.mark.parametrize(
    ("p", "ridge", "advice"),
    [(3000, 0, "gap is 100%.*add a ridge"), (200, 0.01, "gap is .*Raise time_limit")],
)
def test_an_open_proof_warns(p, ridge, advice):
    with pytest.warns(ConvergenceWarning, match=advice):
        model = bl.BestLinearModel(bl.Sparse(15), ridge=ridge, search="exact", time_limit=0.5).fit(
            *hard(60, p)
        )
    assert model.report_.status == "swap_optimal"
    assert "best subset's loss is at most" in str(model.summary())


def as_dask(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(25, -1))


@pytest.mark.parametrize(("p", "k", "ridge"), [(30, 6, 0), (600, 3, 0.5)])
@pytest.mark.parametrize(
    "form", [np.asfortranarray, np.int8, np.float32, sparse.csr_array, pd.DataFrame, as_dask]
)
def test_every_form_of_x_and_thread_count(form, p, k, ridge):
    X, y = hard(60, p)
    X = X.round()
    expected = bl.BestLinearModel(bl.Sparse(k), ridge=ridge, search="exact", n_threads=1).fit(X, y)
    model = bl.BestLinearModel(bl.Sparse(k), ridge=ridge, search="exact", n_threads=4).fit(form(X), y)
    assert_allclose(model.coef_, expected.coef_, atol=1e-9)


def test_targets_monomials_paths_and_folds(capsys):
    X, y = hard(40, 4)
    terms, Y = PolynomialFeatures(2, include_bias=False).fit_transform(X), np.c_[y, X[:, 0] * y]
    best = {k: sum(all_losses(terms, target, np.ones(40), k)[0][0] for target in Y.T) for k in (1, 3, 5)}
    path = bl.fit_path(X, Y, [bl.Sparse(k) for k in best], degree=2, search="exact", verbose=True)
    assert_allclose(
        [[r.loss, r.lower_bound] for r in path.reports], np.c_[list(best.values())] * [1, 1], rtol=1e-6
    )
    assert {report.status for report in path.reports} == {"optimal"}
    assert "gap 0.00%" in capsys.readouterr().err
    model = bl.BestLinearModelCV(degree=2, search="exact").fit(X, y)
    assert "proved" in str(model.summary())
    assert bl.stability(model, X, y, n_resamples=4).frequencies.max() > 0


def test_the_default_search_notes_what_it_has_proved():
    X, y = hard(40, 6)
    reports = bl.fit_path(X, y, [bl.Sparse(k) for k in (1, 3, 6)]).reports
    assert [report.lower_bound for report in reports] == [reports[0].loss, None, reports[2].loss]
    assert [report.status for report in reports] == ["optimal", "swap_optimal", "optimal"]


def test_few_subsets():
    X, y = hard(40, 4)
    assert [len(bl.best_subsets(X, y, k).losses) for k in (0, 1, 2, 3, 4, 9)] == [1, 4, 6, 4, 1, 1]
    assert_array_equal(
        bl.best_subsets(X, y, 2, n_best=1).coefs[0] != 0, bl.best_subsets(X, y, 2).coefs[0] != 0
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bl.BestLinearModel(bl.Sparse(2), loss="huber"), "squared loss"),
        (bl.BestLinearClassifierCV(), "squared loss"),
        (bl.BestLinearModel(bl.Sparse(2), activation="relu"), "activation"),
        (bl.BestLinearModel(bl.Sparse(2, positive=True)), "positive"),
        (bl.BestLinearModel(bl.GroupSparse(1, [0, 0, 1, 1])), "GroupSparse"),
        (bl.BestLinearModel(bl.Sparse(2), time_limit=0), "time_limit"),
    ],
)
def test_what_cannot_be_proved_is_refused(model, message):
    X, y = hard(40, 4)
    with pytest.raises(ValueError, match=message):
        model.set_params(search="exact").fit(X, y > 0)


def test_the_known_optima_of_real_data(data_file, real_data):
    # These take nine tenths of the time, and each has a smaller twin. The benchmarks prove them too.
    long = {
        ("diabetes64", "1", "15"),
        ("crime", "1", "8"),
        ("eyedata", "1", "5"),
        ("cookie", "1", "4"),
        ("riboflavin", "1", "3"),
    }
    for case in csv.DictReader(data_file("optima.csv").read_text("utf-8").splitlines()):
        is_long = (case["dataset"], case["step"], case["k"]) in long
        if case["proved_by"] and not case["dataset"].startswith("ar1") and not is_long:
            data = real_data(case["dataset"])
            model = bl.BestLinearModel(bl.Sparse(int(case["k"])), ridge=float(case["ridge"]), search="exact")
            report = model.fit(data["X"][:, :: int(case["step"])], data["y"]).report_
            assert (report.status, report.loss) == (
                "optimal",
                pytest.approx(float(case["loss"]), rel=1e-6),
            ), case


def test_cross_validation_proves_only_once(monkeypatch):
    X, y = hard(40, 6)
    y[-1] += 1e3  # No fold sees it, so the final fit looks far worse than theirs.
    passes, refit = [], bl._core.refit

    def counting(*arguments):
        arguments[-1].progress = passes.append
        return refit(*arguments)

    monkeypatch.setattr(bl._core, "refit", counting)
    model = bl.BestLinearModelCV([bl.Sparse(2)], cv=[(np.arange(25), np.arange(25, 39))], search="exact")
    assert model.fit(X, y).report_.status == "optimal"
    assert passes.count(1) == 2  # The rival's path and the proof each count their passes from 1.
