"""The public generators: each picks a structured β and a population around it."""

import numpy as np

from bestlin._ranges import count, non_negative

from ._activations import Activation, resolve
from ._dataset import Dataset
from ._populations import BoundedLabels, FixedDesign, SingleIndex
from ._rows import Rows

Seed = int | np.random.Generator | None


def make_single_index(
    n: int,
    p: int,
    s: int,
    *,
    activation: str | Activation | None = None,
    design: str = "gaussian",
    correlation: float = 0.0,
    noise: float = 0.0,
    random_state: Seed = None,
) -> Dataset:
    """Draw y = activation(β·x) + noise, with a sparse β.

    Parameters
    ----------
    n, p : int
        The numbers of rows and columns.
    s : int
        The number of nonzeros of β. They are Gaussian, in random places, and scaled to unit norm.
    activation : str, callable or None
        None or "identity", "relu", "leaky_relu", "softplus", "sigmoid", "tanh", "sign", or a function
        that acts on a vector entry by entry.
    design : str
        "gaussian", "rademacher", "uniform", "exponential", "laplace" or "student_t" (5 degrees of
        freedom), each with mean 0 and variance 1.
    correlation : float in (-1, 1)
        Columns i and j have correlation ``correlation ** |i - j|``. `design` is then the law of the
        innovations of that AR(1) process.
    noise : float
        The standard deviation of the Gaussian noise added after the activation.
    random_state : int, numpy.random.Generator or None
        The same seed gives the same β at every n.

    Returns
    -------
    Dataset
    """
    rng = _own_generator(random_state)
    beta = np.zeros(count(p, "p"))
    s = count(s, "s", maximum=p)
    beta[rng.choice(p, s, replace=False)] = rng.standard_normal(s)
    return _single_index(n, beta, activation, Rows(design, correlation), noise, rng)


def make_group_sparse(
    n: int,
    p: int,
    s: int,
    group_size: int,
    *,
    activation: str | Activation | None = None,
    design: str = "gaussian",
    correlation: float = 0.0,
    noise: float = 0.0,
    random_state: Seed = None,
) -> Dataset:
    """Draw single-index data whose β is nonzero on a few groups of columns.

    Parameters
    ----------
    n, p : int
        The numbers of rows and columns.
    s : int
        The number of nonzero groups.
    group_size : int
        Groups are runs of this many columns; the last is shorter if p is not a multiple.
    activation, design, correlation, noise, random_state
        As in `make_single_index`.

    Returns
    -------
    Dataset
        With `groups`.
    """
    rng = _own_generator(random_state)
    groups = np.arange(count(p, "p")) // count(group_size, "group_size", maximum=p)
    n_groups = int(groups[-1]) + 1
    chosen = rng.choice(n_groups, count(s, "s", maximum=n_groups), replace=False)
    beta = np.where(np.isin(groups, chosen), rng.standard_normal(p), 0.0)
    data = _single_index(n, beta, activation, Rows(design, correlation), noise, rng)
    data.groups = groups
    return data


def make_low_rank(
    n: int,
    shape: tuple[int, int],
    rank: int,
    *,
    activation: str | Activation | None = None,
    design: str = "gaussian",
    correlation: float = 0.0,
    noise: float = 0.0,
    random_state: Seed = None,
) -> Dataset:
    """Draw single-index data whose β is a flattened matrix of low rank.

    Parameters
    ----------
    n : int
        The number of rows.
    shape : (int, int)
        The shape of β as a row-major matrix; X has one column per entry.
    rank : int
        The rank of that matrix.
    activation, design, correlation, noise, random_state
        As in `make_single_index`.

    Returns
    -------
    Dataset
        With `shape`.
    """
    if np.shape(shape) != (2,):
        raise ValueError(f"shape must be a pair (rows, columns), got {shape!r}.")
    height, width = count(shape[0], "shape[0]"), count(shape[1], "shape[1]")
    rank = count(rank, "rank", maximum=min(height, width))
    rng = _own_generator(random_state)
    beta = rng.standard_normal((height, rank)) @ rng.standard_normal((rank, width))
    data = _single_index(n, beta.ravel(), activation, Rows(design, correlation), noise, rng)
    data.shape = (height, width)
    return data


def make_subspace(
    n: int,
    p: int,
    dimension: int,
    *,
    activation: str | Activation | None = None,
    design: str = "gaussian",
    correlation: float = 0.0,
    noise: float = 0.0,
    random_state: Seed = None,
) -> Dataset:
    """Draw single-index data whose β lies in a random subspace.

    Parameters
    ----------
    n, p : int
        The numbers of rows and columns.
    dimension : int
        The dimension of the subspace.
    activation, design, correlation, noise, random_state
        As in `make_single_index`.

    Returns
    -------
    Dataset
        With `basis`.
    """
    rng = _own_generator(random_state)
    basis = _orthonormal_columns(rng, count(p, "p"), count(dimension, "dimension", maximum=p))
    beta = basis @ rng.standard_normal(dimension)
    data = _single_index(n, beta, activation, Rows(design, correlation), noise, rng)
    data.basis = basis
    return data


def make_fixed_design(n: int, p: int, rank: int, *, noise: float = 1.0, random_state: Seed = None) -> Dataset:
    """Draw y = Xβ + noise, where X has a given rank and stays the same in every sample.

    β lies in the row space of X, so it is the best linear model of least norm.

    Parameters
    ----------
    n, p : int
        The numbers of rows and columns.
    rank : int
        The rank of X.
    noise : float
        The standard deviation of the Gaussian noise.
    random_state : int, numpy.random.Generator or None

    Returns
    -------
    Dataset
        Its ``sample()`` returns the same X with fresh noise.
    """
    rank = count(rank, "rank", maximum=min(count(n, "n"), count(p, "p")))
    rng = _own_generator(random_state)
    row_space = _orthonormal_columns(rng, p, rank)
    beta = _unit(row_space @ rng.standard_normal(rank))
    X = rng.standard_normal((n, rank)) @ row_space.T
    return Dataset(FixedDesign(beta, X, non_negative(noise, "noise")), n, rng)


def make_agnostic(n: int, d: int, *, random_state: Seed = None) -> Dataset:
    """Draw bounded data that no linear model fits: ‖x‖ ≤ 1, y = ±1 and ‖θ*‖ ≤ 1.

    x is uniform on the unit sphere. With t = β·x, the mean of y is t where t is positive and t/2 elsewhere.
    The best coefficients are 3β/4, with or without an intercept.

    Parameters
    ----------
    n, d : int
        The numbers of rows and columns.
    random_state : int, numpy.random.Generator or None

    Returns
    -------
    Dataset
    """
    rng = _own_generator(random_state)
    return Dataset(BoundedLabels(_unit(rng.standard_normal(count(d, "d")))), n, rng)


def _own_generator(random_state: Seed) -> np.random.Generator:
    """A stream that later calls of `sample` do not share with the caller, even under an equal seed."""
    return np.random.default_rng(np.random.default_rng(random_state).integers(2**63))


def _unit(direction: np.ndarray) -> np.ndarray:
    return direction / np.linalg.norm(direction)


def _orthonormal_columns(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    return np.linalg.qr(rng.standard_normal((height, width)))[0]


def _single_index(
    n: int,
    direction: np.ndarray,
    activation: str | Activation | None,
    rows: Rows,
    noise: float,
    rng: np.random.Generator,
) -> Dataset:
    noise = non_negative(noise, "noise")
    population = SingleIndex(_unit(direction), rows, resolve(activation), noise, int(rng.integers(2**63)))
    return Dataset(population, n, rng)
