"""Tests of the columns that half of the rows chose, on those other rows that have them all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from bestlin import _core
from bestlin._inputs.observed import complete_rows
from bestlin._parameters import Floats

from .question import Question, critical_value

_RELEVANT = 2.0  # A column with a smaller statistic is not worth the rows that it lacks.

Rows = NDArray[np.intp]


@dataclass
class SplitTest:
    """The arrays have an entry for each of the columns. The p-values allow for their number."""

    columns: list[int]
    freedom: float
    found: _core.SplitTest
    p_values: Floats
    lower: Floats
    upper: Floats


def split_tests(question: Question, halves: list[Rows], chosen: list[list[int]]) -> list[SplitTest]:
    """The core adds each other column in turn, but as it is filled, which leaves part of its effect in.

    So where a finding's closest rival has gaps, the test is made again on the rows that have the rival too.
    """
    problem = question.problem
    halves = [rows[complete_rows(problem, terms)[rows]] for rows, terms in zip(halves, chosen, strict=True)]
    tests = _tested(question, halves, chosen)
    splits, subsets, rivals = [], [], []
    for split, (rows, test) in enumerate(zip(halves, tests, strict=True)):
        findings = np.flatnonzero(test.p_values < 1 - question.level)
        for rival in {test.found.rivals[place] for place in findings} - set(test.columns):
            if not (is_complete := complete_rows(problem, [rival])[rows]).all():
                splits.append(split)
                subsets.append(rows[is_complete])
                rivals.append(rival)
    widened = [sorted([*chosen[split], rival]) for split, rival in zip(splits, rivals, strict=True)]
    for split, rival, again in zip(splits, rivals, _tested(question, subsets, widened), strict=True):
        if again.found.statistic[again.columns.index(rival)] > _RELEVANT:
            test, places = tests[split], np.searchsorted(again.columns, chosen[split])
            test.p_values = np.maximum(test.p_values, again.p_values[places])
            test.lower = np.minimum(test.lower, again.lower[places])
            test.upper = np.maximum(test.upper, again.upper[places])
    return tests


def _tested(question: Question, subsets: list[Rows], chosen: list[list[int]]) -> list[SplitTest]:
    if not subsets:
        return []
    problem, options, weights = question.problem, question.options, question.problem.row_weights()
    sizes = np.array([max(len(columns), 1) for columns in chosen])
    counts = [weights[rows].sum() if problem.counts_weights else len(rows) for rows in subsets]
    is_open = np.array([question.has_outcomes(rows) for rows in subsets])
    freedom = np.where(is_open, np.array(counts) - sizes - options.fit_intercept - 1, 0)
    critical = critical_value((1 - question.level) / (2 * sizes), np.maximum(freedom, 1))
    asked = [
        _core.SplitTest(i + 1, *test) for i, test in enumerate(zip(chosen, freedom, critical, strict=True))
    ]
    source = problem.source(subsets)
    found = _core.test_on_subsets(source, asked, options, question.errors, problem.counts_weights)
    return [
        SplitTest(columns, left, test, _p_values(test, left), test.lower, test.upper)
        for columns, left, test in zip(chosen, freedom, found, strict=True)
    ]


def _p_values(test: _core.SplitTest, freedom: float) -> Any:
    return 2 * len(test.statistic) * stdtr(max(freedom, 1), -test.statistic)
