"""Judge an answer in plain NumPy, trusting nothing that its solver says about it."""

from itertools import combinations

import numpy as np
import scipy.linalg
import scipy.sparse

from bench.workloads import Problem

# A column with less than this share of its variance left is no candidate for an exchange.
MIN_VARIANCE_LEFT = 1e-9


def residual(problem: Problem, coef: np.ndarray, intercept: float) -> np.ndarray:
    # Only the chosen columns are read, so that an int8 X is never promoted whole.
    chosen = np.flatnonzero(coef)
    if len(chosen) == len(coef):
        return problem.y - problem.X @ coef - intercept
    return problem.y - problem.X[:, chosen] @ coef[chosen].astype(np.float64) - intercept


def loss(problem: Problem, coef: np.ndarray, intercept: float) -> float:
    """Half the residual sum of squares."""
    return 0.5 * float(np.sum(residual(problem, coef, intercept) ** 2))


def refitted_loss(problem: Problem, chosen: np.ndarray) -> float:
    """The loss of least squares, with an intercept, on the chosen columns."""
    columns, y = _centred(problem.X[:, chosen]), _centred(problem.y)
    return 0.5 * float(np.sum((y - columns @ np.linalg.lstsq(columns, y, rcond=None)[0]) ** 2))


def lasso_gap(problem: Problem, penalty: float, coef: np.ndarray, intercept: float) -> float:
    """The duality gap of loss + penalty ‖coef‖₁, relative to the loss of the intercept alone."""
    y, errors = _centred(problem.y), residual(problem, coef, intercept)
    dual_point = _centred(errors)
    dual_point *= min(1.0, penalty / np.abs(problem.X.T @ dual_point).max())
    primal = 0.5 * errors @ errors + penalty * np.abs(coef).sum()
    dual = dual_point @ y - 0.5 * dual_point @ dual_point
    return max(0.0, float((primal - dual) / (0.5 * y @ y)))


def path_gap(problem: Problem, penalties: np.ndarray, coefs: np.ndarray) -> float:
    """The largest `lasso_gap` of a row of `coefs`, each with its best intercept."""
    y = _centred(problem.y)
    errors = y[:, None] - _centred(problem.X @ coefs.T)
    dual_points = errors * np.minimum(1, penalties / np.abs(problem.X.T @ errors).max(axis=0))
    primal = 0.5 * np.sum(errors**2, axis=0) + penalties * np.abs(coefs).sum(axis=1)
    dual = y @ dual_points - 0.5 * np.sum(dual_points**2, axis=0)
    return max(0.0, float(np.max(primal - dual) / (0.5 * y @ y)))


def best_exchange_gain(problem: Problem, chosen: np.ndarray) -> float:
    """The largest share of the loss removed by exchanging one chosen column and refitting."""
    X, y = _centred(problem.X), _centred(problem.y)
    X /= np.linalg.norm(X, axis=0)
    basis, triangle = np.linalg.qr(X[:, chosen])
    errors = y - basis @ (basis.T @ y)
    unexplained = X - basis @ (basis.T @ X)

    # Dropping chosen column i frees the direction in the model that is orthogonal to the others.
    freed = scipy.linalg.solve_triangular(triangle, basis.T)
    freed /= np.linalg.norm(freed, axis=1, keepdims=True)
    freed_y, freed_X = (freed @ y)[:, None], freed @ X

    variance_left = np.sum(unexplained**2, axis=0) + freed_X**2
    variance_left[variance_left < MIN_VARIANCE_LEFT] = np.inf
    regained = (errors @ unexplained + freed_y * freed_X) ** 2 / variance_left
    return float(np.max(regained - freed_y**2) / (errors @ errors))


def exact_subset(problem: Problem, k: int) -> np.ndarray:
    """The best k columns, by trying every subset."""
    X = _centred(problem.X)
    X /= np.linalg.norm(X, axis=0)
    subsets = np.array(list(combinations(range(X.shape[1]), k)))
    grams = (X.T @ X)[subsets[:, :, None], subsets[:, None, :]]
    products = (X.T @ problem.y)[subsets][:, :, None]
    explained = np.sum(products * np.linalg.solve(grams, products), axis=(1, 2))
    return subsets[np.argmax(explained)]


def _centred(values: np.ndarray | scipy.sparse.spmatrix) -> np.ndarray:
    array = values if isinstance(values, np.ndarray) else values.toarray()
    return array - array.mean(axis=0)
