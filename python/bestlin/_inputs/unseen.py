"""New rows with levels that the fit never saw. Each gets the average of its column's effects.

Where the column is nested in another, as towns are in counties, its effects hold some or all of its parent's,
in a split that the data cannot determine. Only the average within the row's own county is free of that split.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin._parameters import Floats
from bestlin._warn import warn

from .encoding import Codes, cells_of
from .frames import is_missing
from .levels import UNSEEN, NewLevel
from .recoding import recoded
from .terms import Terms

_MOST_NAMED = 5
_FIRST_ROWS = 256  # They rule out most pairs of columns at once.
_CHANCE = 1e-6


def with_unseen_levels(X: Any, terms: Terms, codes: Codes, coef: Any) -> tuple[Terms, Codes]:
    """Terms with more levels in each column that has such rows and counts in `coef`, and their codes."""
    encoding, wider, recodes, said = terms.encoding, {}, dict(codes), []
    strange = [j for j, numbers in codes.items() if (numbers == UNSEEN).any()]
    used = terms.columns_of(np.flatnonzero(np.atleast_2d(coef).any(axis=0))) if strange else []
    for j, cells in cells_of(X, strange):
        rows, name = np.flatnonzero(codes[j] == UNSEEN), terms.column_name(j)
        values = list(dict.fromkeys(None if is_missing(cells[row]) else cells[row] for row in rows.tolist()))
        if None in values and encoding.means is None:
            raise ValueError(
                f'Column {name!r} has missing values; drop or fill them, or fit with missing="mean".'
            )
        if j not in used:
            continue
        if j not in encoding.shares:
            raise ValueError(
                f"Column {name!r} has {_listed(values)}, which the fit never saw, and this model was stored "
                "without the counts of its levels; fit it again, or drop or recode those rows."
            )
        parent = encoding.parents.get(j)
        known = np.full(len(rows), UNSEEN) if parent is None else codes[parent][rows]
        parent_levels, numbers = np.unique(known, return_inverse=True)
        wider[j], recodes[j] = [*encoding.levels[j], *map(NewLevel, parent_levels.tolist())], codes[j].copy()
        recodes[j][rows] = len(encoding.levels[j]) + numbers
        among = (
            "" if parent is None or known.max() == UNSEEN else f" of the same {terms.column_name(parent)!r}"
        )
        said.append(
            f"Column {name!r} has {_listed(values)}, which the fit never saw; those rows get the "
            f"average of its effects over the training rows{among}."
        )
    if not wider:
        return terms, codes
    warn(" ".join(said))
    return recoded(terms, wider), recodes


def nesting(codes: Codes, weights: Floats) -> tuple[dict[int, int], dict[int, list[int]]]:
    """An `Encoding`'s parents and parent_levels. A parent is the finest column that another determines."""
    parents, parent_levels = {}, {}
    columns, counted = list(codes), np.flatnonzero(weights)
    sizes = np.array([numbers.max() + 1 for numbers in codes.values()])
    heads = np.stack([numbers[counted[:_FIRST_ROWS]] for numbers in codes.values()])
    for i, j in enumerate(columns):
        coarser = np.flatnonzero((sizes > 1) & (sizes < sizes[i]))
        if not coarser.size:
            continue
        alike = heads[coarser] == heads[coarser][:, _a_row_of_each(heads[i])[heads[i]]]
        for other in sorted(coarser[alike.all(axis=1)], key=lambda other: -sizes[other]):
            own, theirs = codes[j][counted], codes[columns[other]][counted]
            levels = theirs[_a_row_of_each(own)]
            # Each row that repeats a level would agree with an unrelated column only this often.
            agreement = np.sum((np.bincount(theirs) / len(theirs)) ** 2)
            if agreement ** (len(own) - sizes[i]) < _CHANCE and (levels[own] == theirs).all():
                parents[j], parent_levels[j] = columns[other], levels.tolist()
                break
    return parents, parent_levels


def effect_variances(coef: Floats, terms: Terms) -> Floats:
    """On the terms of `with_unseen_levels`: for a new level the variance of the known effects, else 0."""
    fitted, variances = terms.origin, np.zeros(len(terms))
    assert fitted is not None
    old, new = (one.encoding.starts(one.n_columns) for one in (fitted, terms))
    for j, shares in fitted.encoding.shares.items():
        if added := len(terms.encoding.levels[j]) - len(shares):
            effects = np.r_[[0.0] * fitted.encoding.drops_first, coef[old[j] : old[j + 1]]]
            variances[new[j + 1] - added : new[j + 1]] = shares @ (effects - shares @ effects) ** 2
    return variances


def _a_row_of_each(numbers: NDArray[np.intp]) -> NDArray[np.intp]:
    rows = np.zeros(numbers.max() + 1, np.intp)
    rows[numbers] = np.arange(len(numbers))
    return rows


def _listed(values: Sequence[Any]) -> str:
    levels = [repr(value) for value in values if value is not None]
    more = f" and {len(levels) - _MOST_NAMED:,} more" if len(levels) > _MOST_NAMED else ""
    named = f"the level{'s' * (len(levels) > 1)} {', '.join(levels[:_MOST_NAMED])}{more}"
    return " and ".join([named] * bool(levels) + ["missing values"] * (None in values))
