"""Constraints' array arguments, as the core takes them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array

from bestlin._inputs.frames import is_missing, label_array
from bestlin._parameters import Floats, integer


def group_numbers(groups: ArrayLike | None) -> NDArray[np.int64]:
    if np.ndim(groups) != 1:  # type: ignore[arg-type]
        raise ValueError("groups must be a 1-d array with one label for each column.")
    labels = label_array(groups)
    _, firsts, numbers = np.unique(labels.astype(str) if labels.dtype == object else labels, True, True)
    if any(map(is_missing, (labels if labels.dtype == object else labels[firsts]).tolist())):
        raise ValueError("groups has missing labels; give each its group's, or a label of its own.")
    return numbers


def matrix_shape(shape: Any) -> tuple[int, int]:
    if shape is None:
        return 0, 0
    if np.shape(shape) != (2,):
        raise ValueError(f"shape is {shape!r}; it must be a pair (rows, columns), or None.")
    return integer(shape[0], "shape[0]", 1), integer(shape[1], "shape[1]", 1)


def columns_of(matrix: Any, name: str) -> Floats:
    if np.ndim(matrix) != 2:
        raise ValueError(f"The {name} must be 2-d; it has shape {np.shape(matrix)}.")
    return check_array(
        matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float64, input_name=name
    ).T


def bounds_of(values: Any, name: str) -> Floats:
    if values is None or np.ndim(values) > 1:
        raise ValueError(f"{name} must be a number or a 1-d array; use -np.inf or np.inf for no bound.")
    return check_array(
        np.atleast_1d(values), dtype=np.float64, ensure_2d=False, ensure_all_finite=False, input_name=name
    )


def optional_bounds(values: Any, name: str, unbounded: float) -> Floats:
    """None, for the whole or in a list, is no bound."""
    if values is None:
        return np.empty(0)
    listed = np.ndim(values) == 1 and np.asarray(values).dtype == object
    return bounds_of([unbounded if value is None else value for value in values] if listed else values, name)


def weights_of(weights: Any) -> Floats:
    if weights is None:
        return np.empty(0)
    if np.ndim(weights) != 1:
        raise ValueError("weights must be a 1-d array with one entry for each column.")
    return check_array(weights, dtype=np.float64, ensure_2d=False, input_name="weights")


def linear_rows(matrix: Any, limits: Any, kind: str) -> tuple[Floats, Floats]:
    """A_ub and b_ub, or A_eq and b_eq. The matrix comes back transposed."""
    if (matrix is None) != (limits is None):
        raise ValueError(f"Polytope has only one of A_{kind} and b_{kind}; give both, or neither.")
    if matrix is None or np.size(limits) == np.size(matrix) == 0:
        return np.empty((0, 0)), np.empty(0)
    rows = matrix if sparse.issparse(matrix) else np.atleast_2d(matrix)
    return columns_of(rows, f"matrix A_{kind}"), bounds_of(np.squeeze(limits), f"b_{kind}")
