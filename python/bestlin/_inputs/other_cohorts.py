"""Genotypes of another cohort, in the columns of a fit."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestlin._warn import warn

from .frames import column_names, table_part
from .genotypes import Genotypes
from .terms import Terms

_UNKNOWN_ALLELES = {"0", "."}  # What PLINK writes for one that a cohort never shows.
_OWN_COMPLEMENTS = [{"A", "T"}, {"C", "G"}]


def like_the_fit(X: Genotypes, terms: Terms, used: NDArray[np.intp]) -> Genotypes:
    """Each variant of the `used` terms is found by its identifier, and counts the allele that it did.

    Any variant may stand in for one that they do not read.
    """
    assert terms.column_names is not None
    names, alleles, means = list(terms.column_names), terms.encoding.alleles, terms.encoding.call_means
    if alleles is None:  # The fit was to a table, which does not tell variants from covariates.
        _require_same(X._column_names(), names)
        return X
    if means is None:
        X = X._with_excluded(len(alleles))
    columns = (
        used if terms.degree == 1 and not terms.encoding.levels else np.array(terms.columns_of(used), int)
    )
    needed = columns[columns < len(alleles)]
    places = _places(X._column_names()[: X._n_variants], names[: len(alleles)], needed)
    is_swapped = np.zeros(len(alleles), bool)
    is_swapped[needed] = _are_swapped(X.alleles[places[needed]], alleles[needed], [names[j] for j in needed])
    covariates = _covariates(
        X, names, len(alleles), len(needed) < len(columns) or bool(terms.encoding.levels)
    )
    return X._rearranged(places, is_swapped, covariates, means)


def _require_same(own: list[str], names: list[str]) -> None:
    if own != names:
        j = next(
            (j for j, (a, b) in enumerate(zip(own, names, strict=False)) if a != b),
            min(map(len, (own, names))),
        )
        found, fitted = (repr(listed[j]) if j < len(listed) else "absent" for listed in (own, names))
        raise ValueError(
            f"Column {j} of these genotypes is {found}, and in the fit it was {fitted}; select the fit's "
            "variants and covariates (feature_names_in_) in its order."
        )


def _places(own: list[str], fitted: list[str], needed: NDArray[np.intp]) -> NDArray[np.int64]:
    if own == fitted:
        return np.arange(len(own))
    if not own:
        raise ValueError("These genotypes have no variants; select those that the model uses.")
    wanted, known = [fitted[j] for j in needed], {name: place for place, name in enumerate(own)}
    if absent := [name for name in wanted if name not in known]:
        raise ValueError(
            f"These genotypes lack {len(absent):,} of the {len(wanted):,} variants that the model uses, "
            f"such as {absent[0]!r}; impute them, or fit to the variants that both cohorts have."
        )
    for whose, counts in (("these genotypes", Counter(own)), ("the fit", Counter(fitted))):
        if twice := [name for name in wanted if counts[name] > 1]:
            raise ValueError(
                f"The model uses the variant {twice[0]!r}, which is listed twice in {whose}; give each "
                "variant an identifier of its own, as plink2 --set-all-var-ids does."
            )
    places = np.zeros(len(fitted), np.int64)
    places[needed] = [known[name] for name in wanted]
    return places


def _are_swapped(here: NDArray[Any], fitted: NDArray[Any], names: Sequence[str]) -> NDArray[np.bool_]:
    is_swapped, ambiguous = np.zeros(len(here), bool), []
    for j in np.flatnonzero((here != fitted).any(axis=1)).tolist():
        own, theirs = ([allele.upper() for allele in pair] for pair in (here[j], fitted[j]))
        same, swapped = _matches(own, theirs), _matches(own[::-1], theirs)
        if same >= max(swapped, 0):
            continue
        if swapped < 0:
            raise ValueError(
                f"Variant {names[j]!r} has the alleles {'/'.join(here[j])}, and in the fit it had "
                f"{'/'.join(fitted[j])}; if it is read from the other strand, rewrite it with plink --flip."
            )
        is_swapped[j] = True
        if set(theirs) in _OWN_COMPLEMENTS:
            ambiguous.append(names[j])
    if ambiguous:
        warn(
            f"{len(ambiguous):,} A/T or C/G variant(s), such as {ambiguous[0]!r}, have their alleles "
            "swapped, and are counted the other way. Another strand would look the same; compare frequencies."
        )
    return is_swapped


def _matches(own: list[str], theirs: list[str]) -> int:
    """How many alleles are known in both, or −1 if any of those differ."""
    known = [a == b for a, b in zip(own, theirs, strict=True) if not {a, b} & _UNKNOWN_ALLELES]
    return len(known) if all(known) else -1


def _covariates(X: Genotypes, names: list[str], first: int, are_needed: bool) -> Any:
    """A table's are matched by name. Those of an array were named by their position, after the variants."""
    wanted, own = names[first:], X._column_names()[X._n_variants :]
    if not wanted:
        return None
    is_by_position = column_names(X.covariates) is None and wanted == [
        f"x{j}" for j in range(first, len(names))
    ]
    if own == wanted or (is_by_position and len(own) == len(wanted)):
        return X.covariates
    if not are_needed:
        return np.zeros((len(X), len(wanted)))
    if column_names(X.covariates) is not None and all(own.count(name) == 1 for name in wanted):
        return table_part(X.covariates, None, np.array([own.index(name) for name in wanted]))
    raise ValueError(
        f"The fit had the covariates {wanted[:10]}, and these genotypes have {own[:10] or 'none'}; give "
        "the same to read_plink."
    )
