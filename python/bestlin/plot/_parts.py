"""What the plots share: their Axes, and the reading of their arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats, integer
from bestlin._reports.columns import has_levels

from ._names import AS_TEXT, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GREY = "0.75"
STANDARDIZED = "coefficient × sd(term)"
MOST_SHAPES = 5_000  # Beyond this, points go into a PDF or an SVG as one image.
_MOST_TICKS = 20  # The names of more columns would overlap.


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def require(value: Any, kind: type, description: str) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"This plot cannot draw a {type(value).__name__}; pass {description}.")


def shaped(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} has shape {array.shape}; it must hold finite numbers in shape {shape}.")
    return array


def checked_target(target: Any, n_targets: int) -> int:
    if integer(target, "target") >= n_targets:
        raise ValueError(f"target is {target}; it must be from 0 to {n_targets - 1}.")
    return int(target)


def places_of(positions: ArrayLike | None, terms: Terms, kept: Sequence[int]) -> Floats:
    """NaN for kept terms that the positions leave out, as a genome's do its covariates."""
    n_terms = len(terms)
    if positions is None and has_levels(terms):
        return np.repeat(np.arange(terms.n_columns, dtype=np.float64), terms.encoding.widths(terms.n_columns))
    if positions is None:
        return np.arange(n_terms, dtype=np.float64)
    placed = np.arange(n_terms)
    if np.size(positions) == n_terms - len(kept) > 0:
        placed = np.setdiff1d(placed, kept)
    places = np.full(n_terms, np.nan)
    places[placed] = shaped(positions, "positions", placed.shape)
    return places


def label_places(ax: Axes, places: Floats, terms: Terms, are_positions: bool) -> None:
    """The axis spans every term, drawn or not."""
    ax.update_datalim([(np.nanmin(places), 0), (np.nanmax(places), 0)])
    ax.autoscale_view()
    if are_positions:
        ax.set_xlabel("position")
    elif has_levels(terms) and terms.n_columns <= _MOST_TICKS:
        names = [short(terms.column_name(column)) for column in range(terms.n_columns)]
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", **AS_TEXT)
    else:
        ax.set_xlabel("column number" if has_levels(terms) else "term number")
        ax.locator_params(axis="x", integer=True)
