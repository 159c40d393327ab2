"""The paper's three metrics and its oracle."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from bestlin._ranges import vector
from bestlin.datasets import Dataset


@dataclass(frozen=True, eq=False)
class Scores:
    """The metrics of each iterate. From `run_experiments`, every attribute has a first axis of trials.

    Attributes
    ----------
    train, test : ndarray of shape (n_iter + 1,)
        The error ‖y − Xθ − μ‖²/‖y‖² on the training rows and on fresh ones.
    correlation : ndarray of shape (n_iter + 1,)
        The cosine of the angle between θ and β; 0 where θ is 0.
    oracle_train, oracle_test : float
        The same errors for γβ·x + ȳ, where γ is fitted to the centred training responses.
    """

    train: np.ndarray
    test: np.ndarray
    correlation: np.ndarray
    oracle_train: float | np.ndarray
    oracle_test: float | np.ndarray


def score_trace(trace: Any, data: Dataset, test: tuple[ArrayLike, ArrayLike] | None = None) -> Scores:
    """Score every iterate of `bestlin.pgd` as a linear model, as the paper does.

    Parameters
    ----------
    trace : object with `coefs` and `intercepts`
        The result of `bestlin.pgd` or `bestlin.fit_path` on ``data.X`` and ``data.y``.
    data : Dataset
    test : (X, y), optional
        The test rows; by default a fresh ``data.sample()``. Pass the same rows to compare two traces.

    Returns
    -------
    Scores
    """
    coefs = check_array(trace.coefs, dtype=np.float64, input_name="trace.coefs")
    intercepts = vector(trace.intercepts, "trace.intercepts", len(coefs))
    test_rows, test_responses = data.sample() if test is None else test
    X_test = check_array(test_rows, dtype=np.float64, input_name="test X")
    y_test = vector(test_responses, "test y", len(X_test))
    if not coefs.shape[1] == X_test.shape[1] == len(data.beta):
        raise ValueError(
            f"The trace has {coefs.shape[1]} columns and the test rows {X_test.shape[1]}, but the data has "
            f"{len(data.beta)}. Pass the data set that the trace was run on."
        )
    if not (data.y.any() and y_test.any()):
        raise ValueError("The errors are relative to ‖y‖², and every y is zero. Draw more rows.")

    index, mean = data.X @ data.beta, data.y.mean()
    slope = np.linalg.lstsq(index[:, None], data.y - mean, rcond=None)[0]
    all_coefs, all_intercepts = np.vstack([coefs, slope * data.beta]), np.append(intercepts, mean)
    train_errors = _relative_errors(data.X, data.y, all_coefs, all_intercepts)
    test_errors = _relative_errors(X_test, y_test, all_coefs, all_intercepts)

    lengths = np.linalg.norm(coefs, axis=1)
    correlation = coefs @ data.beta / np.where(lengths > 0, lengths, 1.0)
    return Scores(
        train_errors[:-1], test_errors[:-1], correlation, float(train_errors[-1]), float(test_errors[-1])
    )


def _relative_errors(X: np.ndarray, y: np.ndarray, coefs: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    # Sparse iterates touch few columns.
    used = np.flatnonzero(coefs.any(axis=0))
    residuals = y[:, None] - X[:, used] @ coefs[:, used].T - intercepts
    return np.sum(residuals**2, axis=0) / (y @ y)
