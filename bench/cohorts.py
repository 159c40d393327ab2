"""Simulated studies that mislead a sparse model with Gaussian noise: relatives, rare variants and panels."""

import numpy as np

from bench.finemapping import Trait

BLOCK = 60


def standardised(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)


def sibships(rng: np.random.Generator, families: int = 30, size: int = 20, markers: int = 1000) -> np.ndarray:
    """Each child draws each parent's haplotype anew for every 50 markers."""
    parents = rng.random((families, 2, 2, markers)) < rng.uniform(0.1, 0.5, markers)
    drawn = (rng.random((families, size, 2, -(-markers // 50))) < 0.5).repeat(50, axis=3)[..., :markers]
    children = np.where(drawn, parents[:, None, :, 0], parents[:, None, :, 1])
    return children.sum(axis=2).reshape(-1, markers).astype(float)


def rare_variants(rng: np.random.Generator) -> np.ndarray:
    """The first 50 columns are common, and the other 350 have frequencies of 0.2 to 1%."""
    frequencies = np.r_[rng.uniform(0.1, 0.5, 50), rng.uniform(0.002, 0.01, 350)]
    return rng.binomial(2, frequencies, (1200, 400)).astype(float)


def resampled(rng: np.random.Generator, X: np.ndarray, rows: int) -> np.ndarray:
    """New samples of the same population, which take each block of columns from another row of X."""
    blocks = np.split(X, range(BLOCK, X.shape[1], BLOCK), axis=1)
    return np.hstack([block[rng.integers(len(X), size=rows)] for block in blocks])


def planted(
    rng: np.random.Generator, X: np.ndarray, effects: int, share: float, background: float = 0
) -> Trait:
    """Equal effects explain `share` of the variance, and small ones of all the columns `background`."""
    Z = standardised(X)
    causal = rng.choice(np.flatnonzero(Z.any(axis=0)), effects, replace=False)
    large, small = Z[:, causal] @ rng.choice([-1, 1], effects), Z @ rng.standard_normal(Z.shape[1])
    mean = np.sqrt(share) * standardised(large) + np.sqrt(background) * standardised(small)
    noise = 1 - share - background
    return Trait(mean + np.sqrt(noise) * rng.standard_normal(len(X)), causal, mean, noise)


def z_scores(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    r = standardised(X.astype(float)).T @ standardised(y) / len(y)
    return np.asarray(r * np.sqrt((len(y) - 2) / (1 - r**2)))


def correlations(X: np.ndarray) -> np.ndarray:
    """A variant that a panel never shows is linked to none."""
    Z = standardised(X.astype(float))
    matrix = Z.T @ Z / len(Z)
    np.fill_diagonal(matrix, 1)
    return matrix
