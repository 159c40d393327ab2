"""A splitter's folds, as the core's subsets of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneOut, check_cv

from bestlin._inputs.matrices import computed
from bestlin._inputs.problem import Problem

Subsets = list[NDArray[np.intp] | None]


def fold_subsets(cv: Any, X: Any, problem: Problem, groups: Any) -> Subsets:
    """Each fold's training rows and then its test rows. None stands for all the rows that the test lacks."""
    splitter, numbers = check_cv(cv), np.arange(problem.n_rows)
    if (
        type(splitter) is LeaveOneOut and len(numbers) > 1
    ):  # Its lists would take time as the square of the rows.
        return [part for row in numbers[:, None] for part in (None, row)]
    if type(splitter).__module__.startswith(
        "sklearn."
    ):  # These only count the rows, and would copy a sparse X.
        X = np.empty((len(numbers), 0))
    subsets: Subsets = []
    for fold in splitter.split(X, computed(problem.y), computed(groups)):
        train, test = (_row_numbers(rows, numbers) for rows in fold)
        is_rest = len(train) + len(test) == len(numbers) and np.bincount(np.r_[train, test]).max() == 1
        subsets += [None if is_rest else train, test]
    if not subsets:
        raise ValueError("cv gave no folds; pass a number, a splitter, or a list of (train, test) pairs.")
    return subsets


def _row_numbers(rows: Any, numbers: NDArray[np.intp]) -> NDArray[np.intp]:
    try:
        return np.atleast_1d(numbers[rows])
    except IndexError as error:
        raise ValueError(f"A fold does not list rows of X: {error}.") from None
