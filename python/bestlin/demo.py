"""Choose a few columns from many, on two data sets that scikit-learn ships, beside scikit-learn's methods."""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from math import comb
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import (
    LassoCV,
    LinearRegression,
    OrthogonalMatchingPursuit,
    OrthogonalMatchingPursuitCV,
    lars_path,
)
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bestlin import BestLinearModel, BestLinearModelCV, Sparse, posterior
from bestlin._parameters import Floats
from bestlin._reports.table import Column, Table

__all__ = ["main"]

_K = 3
_COPIES = 99
_MAX_K, _LEAST_PENALTY = 20, 0.05  # Beyond these the searches only overfit here, and slowly.
_ROUNDING = 1e-12  # What least squares may leave as the coefficient of a column of zeros.
_NOTABLE = 0.05  # A column is listed if its probability is at least this.

_Fitter = Callable[[Floats, Floats], Any]


class _Trial(NamedTuple):
    is_used: NDArray[np.bool_]
    error: float
    seconds: float


def main(arguments: Sequence[str] = ()) -> None:
    """Print the demo's tables."""
    parser = argparse.ArgumentParser("python -m bestlin.demo", description=__doc__)
    parser.add_argument(
        "--splits", type=int, default=15, help="random splits to average (default: %(default)s)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="seeds the splits and decoys (default: %(default)s)"
    )
    options = parser.parse_args(arguments)
    if options.splits < 1 or options.seed < 0:
        parser.error("--splits must be at least 1, and --seed at least 0.")
    rng = np.random.default_rng(options.seed)
    with threadpool_limits(1):  # On problems this small, one library's idle threads would slow the next.
        print(_tumours(rng, options.splits).text(), end="\n\n\n", flush=True)
        print(_decoys(rng, options.splits).text(), end="\n\n\n", flush=True)
        print(_trust(rng).text())


def _tumours(rng: np.random.Generator, n_splits: int) -> Table:
    data = load_breast_cancer()
    X, y = data.data, data.target
    exact = BestLinearModel(Sparse(_K), search="exact")
    fitters = {
        "bestlin": exact.fit,
        "OrthogonalMatchingPursuit": OrthogonalMatchingPursuit(n_nonzero_coefs=_K).fit,
        "the lasso, refitted": _refitted_lasso,
        f"least squares on all {X.shape[1]}": LinearRegression().fit,
    }
    trials = _compare(fitters, lambda: X, y, rng, n_splits)
    exact.fit(X, y)
    facts = {
        "data": f"{len(y)} breast tumours; y is 0 if malignant and 1 if benign",
        "model": repr(exact),
        "chosen": ", ".join(data.feature_names[exact.support_]),
        "proof": _proof(exact),
    }
    title = f"1. Which {_K} of {X.shape[1]} measurements tell tumours apart best?"
    return Table(title, facts, _columns(trials), [_method(n_splits)])


def _decoys(rng: np.random.Generator, n_splits: int) -> Table:
    X, y = load_diabetes(return_X_y=True)
    n_real = X.shape[1]
    model = BestLinearModelCV(max_k=_MAX_K)
    fitters = {
        "bestlin": model.fit,
        "LassoCV": LassoCV(eps=_LEAST_PENALTY).fit,
        "OrthogonalMatchingPursuitCV": OrthogonalMatchingPursuitCV(max_iter=_MAX_K).fit,
    }
    trials = _compare(fitters, lambda: _with_decoys(X, rng), y, rng, n_splits)
    columns = _columns(trials)
    fooled = [np.mean([run.is_used[n_real:].sum() for run in runs]) for runs in trials.values()]
    columns.insert(2, Column("of them decoys", [f"{count:.1f}" for count in fooled]))
    facts = {
        "data": f"{n_real} measurements of {len(y)} diabetes patients; y is the disease's progress",
        "decoys": f"{_COPIES} copies of each, shuffled among the patients, so known to be false",
        "model": repr(model),
    }
    note = (
        f"Each method chooses its size by cross-validation, up to {_MAX_K} columns, or down to "
        f"{_LEAST_PENALTY:.0%} of the lasso's largest penalty. Every split has new decoys. The errors are "
        "close: the methods differ mainly in how many real and false columns they keep."
    )
    return Table(
        f"2. Can the real columns be found among {n_real * (_COPIES + 1):,}?", facts, columns, [note]
    )


def _trust(rng: np.random.Generator) -> Table:
    data = load_diabetes()
    X, y, n_real = _with_decoys(data.data, rng), data.target, len(data.feature_names)
    names = np.array([*data.feature_names, *(f"decoy {j}" for j in range(X.shape[1] - n_real))])
    start = perf_counter()
    exact = BestLinearModel(Sparse(_K), search="exact").fit(X, y)
    seconds = perf_counter() - start
    inclusion = posterior(X, y).inclusion
    listed = np.argsort(-inclusion[:n_real])[: np.count_nonzero(inclusion[:n_real] >= _NOTABLE)]
    facts = {
        "data": f"all {len(y)} patients, with {X.shape[1] - n_real} decoys",
        "chosen": ", ".join(names[exact.support_]),
        "proof": f"{_proof(exact)}, in {seconds:.2f} s",
    }
    columns = [
        Column("column", [*names[listed], "the likeliest decoy"], is_text=True),
        Column("probability", [f"{value:.2f}" for value in (*inclusion[listed], inclusion[n_real:].max())]),
    ]
    note = "From posterior(X, y): how probable it is that the column is in y's linear model."
    return Table("3. Which columns are best, and how far can they be trusted?", facts, columns, [note])


def _with_decoys(X: Floats, rng: np.random.Generator) -> Floats:
    return np.hstack([X, *(rng.permutation(X) for _ in range(_COPIES))])


def _refitted_lasso(X: Floats, y: Floats) -> LinearRegression:
    """Left shrunk, so few columns would predict far worse, and be no fair rival."""
    path = lars_path(X, y - y.mean(), method="lasso", max_iter=3 * _K)[2].T
    chosen = next(coef != 0 for coef in path if np.count_nonzero(coef) == _K)
    return LinearRegression().fit(X * chosen, y)


def _compare(
    fitters: Mapping[str, _Fitter],
    make_X: Callable[[], Floats],
    y: Floats,
    rng: np.random.Generator,
    n_splits: int,
) -> dict[str, list[_Trial]]:
    """Every method meets the same splits, on the unit scale that the peers need."""
    trials: dict[str, list[_Trial]] = {name: [] for name in fitters}
    for seed in rng.integers(2**31, size=n_splits):
        X_train, X_test, y_train, y_test = train_test_split(make_X(), y, random_state=seed)
        scaler = StandardScaler().fit(X_train)
        X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
        for name, fit in fitters.items():
            start = perf_counter()
            model = fit(X_train, y_train)
            seconds = perf_counter() - start
            error = np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
            trials[name].append(_Trial(np.abs(model.coef_) > _ROUNDING, error, seconds))
    return trials


def _columns(trials: dict[str, list[_Trial]]) -> list[Column]:
    sizes = np.array([[run.is_used.sum() for run in runs] for runs in trials.values()])
    errors = np.array([[run.error for run in runs] for runs in trials.values()])
    seconds = np.array([[run.seconds for run in runs] for runs in trials.values()])
    margins = np.log(errors[1:] / errors[0]).round(9)  # The same columns give the same error, to rounding.
    return [
        Column("model", list(trials), is_text=True),
        Column("columns", [f"{size:.1f}" for size in sizes.mean(axis=1)]),
        Column("test RMSE", [f"{error:#.3g}" for error in errors.mean(axis=1)]),
        Column("bestlin won-lost", ["", *(f"{sum(row > 0)}-{sum(row < 0)}" for row in margins)]),
        Column("fit time", [f"{1e3 * time:.1f} ms" for time in np.median(seconds, axis=1)]),
    ]


def _method(n_splits: int) -> str:
    return (
        f"Means over {n_splits} random splits, each testing on a quarter of the rows that no model has seen. "
        "Won-lost counts the splits by their test error; the rest are ties. Times are medians, on one core."
    )


def _proof(model: BestLinearModel) -> str:
    if model.report_.status != "optimal":
        return "not finished"
    return f"none of the {comb(model.n_features_in_, _K):,} subsets of {_K} fits these rows better"


if __name__ == "__main__":
    main(sys.argv[1:])
