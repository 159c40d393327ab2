"""Folds, drawn at random or given by a splitter, as the core's subsets of rows."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneOut, check_cv

from bestlin import _core
from bestlin._constraints.arguments import group_numbers
from bestlin._inputs.frames import label_array
from bestlin._inputs.matrices import computed
from bestlin._inputs.problem import Problem
from bestlin._inputs.sums import require_rows_for
from bestlin._parameters import integer
from bestlin._warn import warn

Subsets = list[NDArray[np.intp] | None]


def fold_subsets(cv: Any, X: Any, problem: Problem, groups: Any, seed: int) -> Subsets:
    """Each fold's training rows and then its test rows. None stands for all the rows that the test lacks."""
    require_rows_for("A rule with folds", X, 'use rule="evidence", "bic" or "ebic"')
    groups = computed(groups)
    members = None if groups is None else _group_of_each_row(groups, problem.n_rows)
    if cv is None or isinstance(cv, Integral):
        subsets = _random_folds(integer(5 if cv is None else cv, "cv", 2), problem, members, seed)
    else:
        subsets = _split(check_cv(cv), X, problem, groups)
    if members is not None and _divides_a_group(subsets, members):
        warn(
            "The groups parameter is ignored by these folds: one group has rows on both sides of a split, so "
            "the scores flatter large models. With two or more groups, let cv be a number, or a splitter "
            "such as GroupKFold.",
        )
    return subsets


def _random_folds(n_folds: int, problem: Problem, groups: NDArray[np.int64] | None, seed: int) -> Subsets:
    """scikit-learn's shuffled splitters would count rows of no weight, and would warn of a Cox model's few
    censored rows as of a small class."""
    source, permutation = problem.source(with_outcomes=True), np.random.default_rng(seed).permutation
    subsets: Subsets = []
    for test in _core.random_folds(source, problem.loss.core, n_folds, groups, permutation):
        _require_every_class(problem, np.delete(np.arange(problem.n_rows), test))
        subsets += [None, test]
    return subsets


def _split(splitter: Any, X: Any, problem: Problem, groups: Any) -> Subsets:
    numbers = np.arange(problem.n_rows)
    # Its lists would take time as the square of the rows.
    if type(splitter) is LeaveOneOut and len(numbers) > 1:
        _require_every_class(problem, numbers, 2)
        return [part for row in numbers[:, None] for part in (None, row)]
    if type(splitter).__module__.startswith("sklearn."):
        X = np.empty((len(numbers), 0))  # These only count the rows, and would copy a sparse X.
        if not splitter.get_metadata_routing().consumes("split", ["groups"]):
            groups = None  # Its own warning would come on top of ours, and even where no group is divided.
    labels = computed(problem.y) if problem.kinds is None else problem.kinds
    if problem.classes is not None:
        labels = np.array(problem.classes.tolist())[labels]
    subsets: Subsets = []
    for fold in splitter.split(X, labels, groups):
        train, test = (_row_numbers(rows, numbers) for rows in fold)
        if not train.size:
            raise ValueError("A fold has no training rows; give each fold some, of positive weight.")
        _require_every_class(problem, train)
        is_rest = len(train) + len(test) == len(numbers) and np.bincount(np.r_[train, test]).max() == 1
        subsets += [None if is_rest else train, test]
    if not subsets:
        raise ValueError("cv gave no folds; pass a number, a splitter, or a list of (train, test) pairs.")
    return subsets


def _group_of_each_row(groups: Any, n_rows: int) -> NDArray[np.int64] | None:
    """None for a table of several labels a row, which only a splitter of the user's own can read."""
    labels = label_array(groups)
    if labels.shape[:1] != (n_rows,):
        raise ValueError(f"groups has shape {labels.shape}; give one label for each of {n_rows} rows.")
    return group_numbers(labels.ravel()) if labels.size == n_rows else None


def _divides_a_group(subsets: Subsets, members: NDArray[np.int64]) -> bool:
    sizes = np.bincount(members)
    for train, test in zip(subsets[::2], subsets[1::2], strict=True):
        tested, counts = np.unique(members[test], return_counts=True)
        if (counts < sizes[tested] if train is None else np.isin(tested, members[train])).any():
            return True
    return False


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
