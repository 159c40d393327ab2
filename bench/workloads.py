"""The benchmark's data."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

COLUMN_MAJOR, ROW_MAJOR = "column-major", "row-major"
ORDERS = (COLUMN_MAJOR, ROW_MAJOR)

INTERCEPT = 3.0
SIGNAL_TO_NOISE = 5.0

# Rows, columns, planted nonzeros, and the correlation of neighbouring columns.
SHAPES = {
    "wide": (2_000, 20_000, 50, 0.0),
    "correlated": (1_000, 10_000, 25, 0.8),
    "tall": (100_000, 500, 20, 0.0),
    "odd wide": (2_311, 16_001, 37, 0.0),
    "odd correlated": (1_237, 8_191, 19, 0.7),
    "odd tall": (77_777, 613, 23, 0.0),
}


@dataclass(frozen=True)
class Problem:
    """X, y, and the planted columns where there are any."""

    X: Any
    y: np.ndarray
    support: np.ndarray

    @property
    def k(self) -> int:
        return len(self.support)

    def missed(self, coef: np.ndarray) -> int:
        """How many planted columns have a zero coefficient."""
        return int(np.count_nonzero(coef[self.support] == 0))


def dense(name: str, seed: int, order: str = COLUMN_MAJOR) -> Problem:
    """The workload "paper" or "linked", or one of `SHAPES`; it holds the same numbers in either order."""
    problem = _column_major(name, seed)
    return problem if order == COLUMN_MAJOR else replace(problem, X=np.ascontiguousarray(problem.X))


@lru_cache(maxsize=1)
def _column_major(name: str, seed: int) -> Problem:
    rng = np.random.default_rng(seed)
    if name == "paper":
        return _paper(rng)
    if name == "linked":
        return _linked(rng)
    n, p, s, correlation = SHAPES[name]
    X = gaussian(rng, n, p)
    if correlation:
        for j in range(1, p):
            X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return plant(rng, X, s)


def _paper(rng: np.random.Generator, n: int = 500, p: int = 800, s: int = 20) -> Problem:
    """Sattar and Oymak's experiment: centred exponential entries, and a noiseless ReLU."""
    X = rng.exponential(size=(p, n)).T - 1
    support = rng.choice(p, s, replace=False)
    beta = rng.standard_normal(s)
    return Problem(X, np.maximum(X[:, support] @ beta / np.linalg.norm(beta), 0), support)


def _linked(rng: np.random.Generator, n: int = 2_000, p: int = 10_000, s: int = 20) -> Problem:
    """int8 genotypes. Each haplotype mostly follows the variant before, and one variant in 20 repeats it."""
    X = np.empty((p, n), dtype=np.int8)
    haplotypes = np.zeros((2, n), dtype=bool)
    for j in range(p):
        if j == 0 or rng.random() >= 0.05:
            fresh = rng.random((2, n)) < rng.uniform(0.05, 0.5)
            haplotypes = np.where(rng.random((2, n)) < (0.8 if j % 50 else 0), haplotypes, fresh)
        X[j] = haplotypes.sum(axis=0)
    return plant(rng, X.T, s)


def in_float64(problem: Problem) -> Problem:
    return replace(problem, X=problem.X.astype(np.float64, copy=False))


def standardised(problem: Problem) -> Problem:
    """The same problem in float64, on the unit scale that the peers need, and in the same order."""
    X = problem.X.astype(np.float64)
    X -= X.mean(axis=0)
    X /= np.where(X.any(axis=0), X.std(axis=0), 1)
    return replace(problem, X=X)


def gaussian(rng: np.random.Generator, n: int, p: int, order: str = COLUMN_MAJOR) -> np.ndarray:
    return rng.standard_normal((p, n)).T if order == COLUMN_MAJOR else rng.standard_normal((n, p))


def genotypes(rng: np.random.Generator, n: int, p: int, order: str) -> np.ndarray:
    """An int8 matrix of sums of two fair bits. n × p must be a multiple of 8."""
    low_bits, block = np.uint64(0x0101010101010101), 1 << 17
    # Eight entries to a random word: drawing two billion of them singly takes longer than the fit.
    words = np.empty(n * p // 8, dtype=np.uint64)
    for start in range(0, len(words), block):
        bits = rng.bit_generator.random_raw(min(block, len(words) - start))
        words[start : start + block] = (bits & low_bits) + ((bits >> np.uint64(1)) & low_bits)
    return words.view(np.int8).reshape((n, p), order="F" if order == COLUMN_MAJOR else "C")


def text(rng: np.random.Generator, n: int = 20_000, p: int = 200_000, s: int = 50) -> Problem:
    """A CSC matrix with 0.1% of its entries Gaussian, and unit coefficients."""
    count = n * p // 1000
    rows, columns = (rng.integers(size, size=count, dtype=np.int32) for size in (n, p))
    X = scipy.sparse.csc_matrix((rng.standard_normal(count), (rows, columns)), shape=(n, p))
    support = rng.choice(p, s, replace=False)
    return Problem(X, respond(rng, X[:, support] @ np.ones(s)), support)


def word_counts(rng: np.random.Generator, n: int = 20_000, p: int = 40_000, length: int = 60) -> Problem:
    """Documents whose words follow Zipf's law, in two classes that a tenth of the words bear on."""
    frequencies = 1 / (np.arange(p) + 10)
    cells = np.repeat(np.arange(n), length), rng.choice(p, n * length, p=frequencies / frequencies.sum())
    X = scipy.sparse.csr_matrix((np.ones(n * length), cells), shape=(n, p))
    support = rng.choice(p, p // 10, replace=False)
    signal = X[:, support] @ rng.normal(scale=1.5, size=len(support))
    return Problem(X, signal - np.median(signal) + rng.logistic(size=n) > 0, support)


def tiled(rng: np.random.Generator, locus: np.ndarray, n: int = 2_000, copies: int = 10) -> Problem:
    """int8 genotypes with real linkage: copies of one locus side by side, each with its own draw of rows."""
    calls = np.rint(locus - locus.min(axis=0)).astype(np.int8)
    X = np.hstack([calls[rng.integers(len(calls), size=n)] for _ in range(copies)])
    return plant(rng, np.asfortranarray(X), 20)


def plant(rng: np.random.Generator, X: np.ndarray, s: int) -> Problem:
    """A response that depends on s columns of X, in random places."""
    support = rng.choice(X.shape[1], s, replace=False)
    return Problem(X, respond(rng, X[:, support] @ coefficients(rng, s)), support)


def coefficients(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.uniform(0.5, 1.5, count) * rng.choice([-1.0, 1.0], count)


def respond(rng: np.random.Generator, signal: np.ndarray) -> np.ndarray:
    noise = np.sqrt(signal.var() / SIGNAL_TO_NOISE) * rng.standard_normal(len(signal))
    return INTERCEPT + signal + noise


def real(path: Path) -> Problem:
    """A real data set from an .npz file, which holds either X or the parts of a CSR matrix."""
    with np.load(path, allow_pickle=False) as file:
        if "X" in file:
            X = file["X"]
        else:
            parts = file["data"], file["indices"], file["indptr"]
            X = scipy.sparse.csr_matrix(parts, shape=tuple(file["shape"]))
        return Problem(X, file["y"], np.empty(0, dtype=int))
