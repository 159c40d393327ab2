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
    labels = computed(problem.y) if problem.kinds is None else problem.kinds
    if problem.classes is not None:
        labels = np.array(problem.classes.tolist())[labels]
    splitter = check_cv(cv, problem.kinds, classifier=problem.classes is not None)
    numbers = np.arange(problem.n_rows)
    if (
        type(splitter) is LeaveOneOut and len(numbers) > 1
    ):  # Its lists would take time as the square of the rows.
        _require_every_class(problem, numbers, 2)
        return [part for row in numbers[:, None] for part in (None, row)]
    if type(splitter).__module__.startswith(
        "sklearn."
    ):  # These only count the rows, and would copy a sparse X.
        X = np.empty((len(numbers), 0))
    subsets: Subsets = []
    for fold in splitter.split(X, labels, computed(groups)):
        train, test = (_row_numbers(rows, numbers) for rows in fold)
        _require_every_class(problem, train)
        is_rest = len(train) + len(test) == len(numbers) and np.bincount(np.r_[train, test]).max() == 1
        subsets += [None if is_rest else train, test]
    if not subsets:
        raise ValueError("cv gave no folds; pass a number, a splitter, or a list of (train, test) pairs.")
    return subsets


def _require_every_class(problem: Problem, rows: NDArray[np.intp], least: int = 1) -> None:
    if problem.classes is None or problem.kinds is None:
        return
    counted = rows if problem.weights is None else rows[problem.weights[rows] > 0]
    counts = np.bincount(problem.kinds[counted], minlength=len(problem.classes))
    if counts.min() < least:
        raise ValueError(
            f"The class {problem.classes.tolist()[counts.argmin()]!r} is missing from a training fold, whose "
            "model could never predict it. Use a stratified splitter, or merge or drop a class of one sample."
        )


def _row_numbers(rows: Any, numbers: NDArray[np.intp]) -> NDArray[np.intp]:
    try:
        return np.atleast_1d(numbers[rows])
    except IndexError as error:
        raise ValueError(f"A fold does not list rows of X: {error}.") from None
