"""The same model on other indicators: those of every level, of none, or of new levels too."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bestlin import _core
from bestlin._parameters import Floats

from .levels import NewLevel
from .terms import Terms


def recoded(terms: Terms, levels: Mapping[int, list[Any]]) -> Terms:
    """With these levels in place of those columns' own."""
    return replace(terms, encoding=terms.encoding.with_levels(levels, terms.n_columns), origin=terms)


def restated(coef: Floats, intercept: Any, source: Terms, target: Terms) -> tuple[Floats, Any]:
    """The coefficients and intercept that give the same predictions on the target's terms."""
    rows = np.atleast_2d(coef)
    used = np.flatnonzero(rows.any(axis=0))
    values = (_expansions(used, source, target).T @ rows[:, used].T).T
    shift = values[:, 0].reshape(np.shape(intercept))
    return np.ascontiguousarray(values[:, 1:]).reshape(*coef.shape[:-1], -1), intercept + shift


def in_original_terms(results: list[_core.Result], terms: Terms) -> list[_core.Result]:
    """Fits to these terms, on the terms that they were recoded from."""
    origin = terms.origin
    if origin is None:
        return results
    models = [
        restated(one.coef.reshape(len(one.intercept), -1), one.intercept, terms, origin) for one in results
    ]
    sd, known = np.zeros(len(origin)), results[0].feature_sd
    if known.size:
        used = np.flatnonzero(np.any([coef.any(axis=0) for coef, _ in models], axis=0))
        sd[used] = known[counterparts(used, origin, terms)]
    return [one.restated(*model, sd) for one, model in zip(results, models, strict=True)]


def original_support(chosen: Iterable[int], terms: Terms) -> NDArray[np.intp]:
    """The original terms that are nonzero where these are."""
    listed = np.fromiter(chosen, np.intp)
    if terms.origin is None:
        return listed
    return np.flatnonzero(_incidence(listed, terms, terms.origin).sum(axis=0))


def whole_columns(chosen: Iterable[int], terms: Terms) -> list[int]:
    """As `original_support`, but with every level of a column that has any, whichever is the first."""
    listed = list(chosen)
    if terms.origin is None or terms.column_groups is None:
        return list(original_support(listed, terms).tolist())
    return list(
        original_support(
            np.flatnonzero(np.isin(terms.column_groups, terms.column_groups[listed])), terms
        ).tolist()
    )


def original_chances(chances: Floats, terms: Terms) -> Floats:
    """That each original term is nonzero, if these terms are so independently."""
    if terms.origin is None:
        return chances
    with np.errstate(divide="ignore"):
        return -np.expm1(_incidence(np.arange(len(terms)), terms, terms.origin).T @ np.log1p(-chances))


def _incidence(listed: NDArray[np.intp], source: Terms, target: Terms) -> Any:
    return abs(_expansions(listed, source, target)[:, 1:])


def sources(terms: Terms) -> NDArray[np.intp]:
    """For each term, the original one. A first level has none, and takes that of the last."""
    assert terms.origin is not None
    return np.array(terms.numbering.in_sources(_factor_places(terms, terms.origin).tolist()))


def counterparts(listed: NDArray[np.intp], source: Terms, target: Terms) -> NDArray[np.intp]:
    """The numbers that these terms have among the target's."""
    places = _factor_places(source, target)
    if source.degree == 1:
        return places[listed]
    numbering, factors = target.numbering, source.numbering.factors
    return np.array([numbering.number(places[factors(term)].tolist()) for term in listed.tolist()], np.intp)


def _changed(source: Terms, target: Terms) -> list[int]:
    return [j for j, levels in source.encoding.levels.items() if levels is not target.encoding.levels[j]]


def _factor_places(source: Terms, target: Terms) -> NDArray[np.intp]:
    """Each factor's number in the target, or that of its column's last if the target lacks it."""
    ours, theirs = (terms.encoding.starts(terms.n_columns) for terms in (source, target))
    places = np.arange(ours[-1]) + np.repeat((theirs - ours)[:-1], np.diff(ours))
    for j in _changed(source, target):
        known = {level: theirs[j] + i for i, level in enumerate(target.encoding.indicated(j))}
        places[ours[j] : ours[j + 1]] = [
            known.get(level, theirs[j + 1] - 1) for level in source.encoding.indicated(j)
        ]
    return places


def _factor_expansions(source: Terms, target: Terms) -> Any:
    """A row for each factor of the source, with its coefficients on 1 and on the target's factors."""
    ours, theirs = (terms.encoding.starts(terms.n_columns) for terms in (source, target))
    places, is_matched = _factor_places(source, target), np.ones(ours[-1], bool)
    entries: list[tuple[int, int, float]] = []
    for j in _changed(source, target):
        own, others = source.encoding.indicated(j), target.encoding.indicated(j)
        known, levels = set(others), target.encoding.levels[j]
        is_matched[ours[j] : ours[j + 1]] = [level in known for level in own]
        if target.encoding.drops_first and levels[0] in own:
            first = ours[j] + own.index(levels[0])
            entries += [(first, 0, 1.0), *((first, 1 + i, -1.0) for i in range(theirs[j], theirs[j + 1]))]
        for place, level in enumerate(others, 1 + theirs[j]):
            if isinstance(level, NewLevel):
                shares = source.encoding.shares_within(j, level.parent_level)[source.encoding.drops_first :]
                entries += [(ours[j] + i, place, shares[i]) for i in np.flatnonzero(shares).tolist()]
    matched = np.flatnonzero(is_matched)
    ones = np.column_stack([matched, 1 + places[matched], np.ones(len(matched))])
    rows, columns, values = np.vstack([ones, np.reshape(entries, (-1, 3))]).T
    return sparse.csr_array(
        (values, (rows.astype(int), columns.astype(int))), shape=(ours[-1], 1 + theirs[-1])
    )


def _expansions(listed: NDArray[np.intp], source: Terms, target: Terms) -> Any:
    """A row for each listed term, with its coefficients on 1 and on the target's terms."""
    by_factor = _factor_expansions(source, target)
    if source.degree == 1:
        return by_factor[listed]
    starts = by_factor.indptr
    parts = [
        list(zip(by_factor.indices[a:b].tolist(), by_factor.data[a:b].tolist(), strict=True))
        for a, b in pairwise(starts)
    ]
    changed, ours, theirs = set(_changed(source, target)), source.numbering, target.numbering
    entries = []
    for row, term in enumerate(listed.tolist()):
        factors = ours.factors(term)
        # An indicator is its own square, and no row has two levels of one column.
        levels = {factor for factor in factors if source.column_of(factor) in changed}
        if len({source.column_of(factor) for factor in levels}) < len(levels):
            continue
        for choice in product(*(parts[f] for f in [*levels, *(f for f in factors if f not in levels)])):
            present = [place - 1 for place, _ in choice if place]
            entries.append((row, 1 + theirs.number(present) if present else 0, prod(v for _, v in choice)))
    rows, columns, values = np.reshape(entries, (-1, 3)).T
    return sparse.csr_array(
        (values, (rows.astype(int), columns.astype(int))), shape=(len(listed), 1 + len(target))
    )
