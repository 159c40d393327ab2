"""New rows with levels that the fit never saw. Each gets the average of its column's effects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bestlin._parameters import Floats
from bestlin._warn import warn

from .encoding import Codes, cells_of
from .frames import is_missing
from .levels import UNSEEN, Placeholder
from .recoding import recoded
from .terms import Terms

_MOST_NAMED = 5


def with_unseen_levels(X: Any, terms: Terms, codes: Codes, coef: Any) -> tuple[Terms, Codes]:
    """Terms with one level more in each column that has such rows and counts in `coef`, and their codes."""
    encoding, wider, said = terms.encoding, {}, []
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
        wider[j] = [*encoding.levels[j], Placeholder.OTHER]
        said.append(f"Column {name!r} has {_listed(values)}, which the fit never saw.")
    if not wider:
        return terms, codes
    warn(" ".join(said) + " Such a level gets the average of its column's effects over the training rows.")
    last = {j: np.where(codes[j] == UNSEEN, len(levels) - 1, codes[j]) for j, levels in wider.items()}
    return recoded(terms, wider), codes | last


def effect_variances(coef: Floats, terms: Terms) -> Floats:
    """On the terms of `with_unseen_levels`: for a new level the variance of the known effects, else 0."""
    fitted, variances = terms.origin, np.zeros(len(terms))
    assert fitted is not None
    old, new = (one.encoding.starts(one.n_columns) for one in (fitted, terms))
    for j, shares in fitted.encoding.shares.items():
        if terms.encoding.levels[j][-1] is Placeholder.OTHER:
            effects = np.r_[[0.0] * fitted.encoding.drops_first, coef[old[j] : old[j + 1]]]
            variances[new[j + 1] - 1] = shares @ (effects - shares @ effects) ** 2
    return variances


def _listed(values: Sequence[Any]) -> str:
    levels = [repr(value) for value in values if value is not None]
    more = f" and {len(levels) - _MOST_NAMED:,} more" if len(levels) > _MOST_NAMED else ""
    named = f"the level{'s' * (len(levels) > 1)} {', '.join(levels[:_MOST_NAMED])}{more}"
    return " and ".join([named] * bool(levels) + ["missing values"] * (None in values))
