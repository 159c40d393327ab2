"""From terms to the columns of X: a categorical column is one line, with its levels under it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bestlin import _core
from bestlin._inputs.problem import Problem
from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats

from .record import FitRecord

_FEWEST_LEVELS = 3  # That a column shows, however many other columns there are.


@dataclass(frozen=True)
class Line:
    """That of a term, or the heading of a column's levels, which has the first of them as its term."""

    term: int
    column: int = -1
    is_heading: bool = False
    is_level: bool = False

    def name(self, terms: Terms) -> str:
        if self.is_heading:
            return f"{terms.column_name(self.column)} ({len(terms.encoding.levels[self.column]):,} levels)"
        return "  " * self.is_level + terms.shown(self.term)


def has_levels(terms: Terms) -> bool:
    """Whether some column has several terms, and each term has one column."""
    return terms.degree == 1 and terms.column_groups is not None


def by_column(terms: Terms, listed: Iterable[Any]) -> dict[int, list[int]]:
    """The terms of each column, in their order. Unless `has_levels`, each term stands alone."""
    groups: dict[int, list[int]] = {}
    is_grouped = has_levels(terms)
    for term in map(int, listed):
        groups.setdefault(terms.column_of(term) if is_grouped else term, []).append(term)
    return groups


def outline(terms: Terms, ranked: Any, scores: Mapping[int, float] | Floats, limit: int | None) -> list[Line]:
    """The columns of the ranked terms by falling score, with as many levels as the limit has room for."""
    if not has_levels(terms):
        return [Line(int(term)) for term in ranked[:limit]]
    groups = by_column(terms, ranked)
    columns = sorted(groups, key=lambda column: -scores[column])[:limit]
    is_wide = terms.encoding.widths(terms.n_columns) > 1
    sizes = np.array([len(groups[column]) for column in columns if is_wide[column]], dtype=np.intp)
    each = sizes.max(initial=0)
    while limit is not None and each > _FEWEST_LEVELS and len(columns) + sizes.clip(max=each).sum() > limit:
        each -= 1
    lines = []
    for column in columns:
        own = groups[column]
        lines.append(Line(own[0], column, is_heading=bool(is_wide[column])))
        lines += [Line(term, column, is_level=True) for term in own[:each] if is_wide[column]]
    return lines[:limit]


def on_all_columns(values: Floats, terms: Terms) -> Floats:
    """From the core's value for each column, along the last axis. It knows none of a single level."""
    spread = np.zeros((*values.shape[:-1], terms.n_columns))
    spread[..., terms.encoding.widths(terms.n_columns) > 0] = values
    return spread


def importance_of(fit: FitRecord, terms: Terms, coef: Floats) -> list[dict[int, float]]:
    """For each target, by each column that it uses. It is NaN where an earlier release kept too little."""
    support = np.flatnonzero(coef.any(axis=0))
    if terms.degree > 1:
        places = {column: place for place, column in enumerate(terms.columns_of(support))}
        known = np.full((len(coef), len(places)), np.nan) if fit.importance is None else fit.importance
        return [
            {column: float(row[places[column]]) for column in terms.columns_of(np.flatnonzero(own))}
            for own, row in zip(coef, known, strict=True)
        ]
    widths = terms.encoding.widths(terms.n_columns)
    ends, columns = np.cumsum(widths), np.repeat(np.arange(terms.n_columns), widths)[support]
    found = []
    for own in coef:
        is_used = own[support] != 0
        sizes = np.abs(own[support] * fit.support_sd)
        values = dict(zip(columns[is_used].tolist(), sizes[is_used].tolist(), strict=True))
        for column in terms.encoding.levels.keys() & values.keys():
            if widths[column] > 1:
                values[column] = _spread(own[ends[column] - widths[column] : ends[column]], fit, column)
        found.append(values)
    return found


def _spread(effects: Floats, fit: FitRecord, column: int) -> float:
    if (shares := fit.encoding.shares.get(column)) is None:
        return np.nan
    effects = np.r_[np.zeros(len(shares) - len(effects)), effects]
    return float(np.hypot.reduce(np.sqrt(shares) * (effects - fit.fit_intercept * (shares @ effects))))


def measured_importance(problem: Problem, result: _core.Result, options: _core.Options) -> Floats | None:
    """What a fit must keep. Without monomials, its terms' spreads and its levels' shares are enough."""
    terms, coef = problem.terms, result.coef.reshape(len(result.intercept), -1)
    if terms.degree == 1:
        return None
    values = _core.column_importance(problem.source(), result, options).reshape(len(coef), -1)
    return on_all_columns(values, terms)[:, terms.columns_of(np.flatnonzero(coef.any(axis=0)))]
