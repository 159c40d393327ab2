"""Pictures of how far each term can be trusted."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bestlin._parameters import Floats, integer
from bestlin._reports.columns import has_levels
from bestlin._studies.posterior import Posterior
from bestlin._studies.stability import Stability

from ._names import AS_TEXT, BESIDE, name_in_legend, short, term_names
from ._parts import GREY, MOST_SHAPES, axes, label_places, places_of, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (0, 1, 2, 3, 4, 5, 6, 8, 9)  # Of the default cycle, whose eighth is grey.
_MARKERS = "os^Dv"


def stability(result: Stability, ax: Axes | None = None, *, n_terms: int = 20) -> Axes:
    """A bar for how often each of the model's terms, and each frequent rival, was chosen.

    A categorical column has one bar, with thinner ones for its levels under it.

    Parameters
    ----------
    result : Stability
        From `bestlin.stability`.
    ax : Axes, optional
    n_terms : int
        The most bars to draw.
    """
    require(result, Stability, "the result of bestlin.stability")
    rows = result._notable(integer(n_terms, "n_terms", 1))
    lines, places = [line for line, _, _ in rows], np.arange(len(rows))
    frequencies, is_in = np.array([row[1] for row in rows]), np.array([row[2] for row in rows], dtype=bool)
    heights = np.array([0.35 if line.is_level else 0.8 for line in lines])
    ax = axes(ax)
    for own, color, label in ((is_in, "C0", "in the model"), (~is_in, GREY, "not in the model")):
        if own.any():
            ax.barh(places[own], frequencies[own], heights[own], color=color, label=label)
            ax.legend(**BESIDE)
    terms = {place: line.term for place, line in enumerate(lines) if not line.is_heading}
    ax.set_yticks(list(terms), term_names(result._terms, terms.values(), result._groups), **AS_TEXT)
    for place, text in zip(terms, ax.get_yticklabels(), strict=True):
        if lines[place].is_level:
            text.set(fontsize="small", color="0.35")
    if headings := {
        place: short(line.name(result._terms)) for place, line in enumerate(lines) if line.is_heading
    }:
        ax.set_yticks(list(headings), list(headings.values()), minor=True, **AS_TEXT)
        ax.tick_params(axis="y", which="minor", length=3.5)
    ax.set(xlim=(0, 1), ylim=(len(places) - 0.4, -0.6), xlabel="share of resamples that chose it")
    return ax


def posterior(
    result: Posterior, ax: Axes | None = None, *, positions: ArrayLike | None = None, n_labels: int = 10
) -> Axes:
    """Each term's inclusion probability, with a colour for each credible set. Other terms are grey.

    A categorical column has a black line at its own probability, over its levels.

    Parameters
    ----------
    result : Posterior
        From `bestlin.posterior`. Its kept terms are always included, and are not drawn.
    ax : Axes, optional
    positions : array of shape (features,), optional
        Where each term lies, such as its base pair. By default, at its column. Kept terms may be left out.
    n_labels : int
        How many sets the legend lists, each by its likeliest term.
    """
    require(result, Posterior, "the result of bestlin.posterior")
    n_labels, inclusion, sets = integer(n_labels, "n_labels"), result.inclusion, result.credible_sets
    terms = result._predictor.terms
    places = places_of(positions, terms, result._kept)
    others = np.setdiff1d(np.arange(len(places)), np.concatenate([result._kept, *sets]))
    ax = axes(ax)
    if positions is None and has_levels(terms):
        places = _side_by_side(places)
        wide = np.flatnonzero(terms.encoding.widths(terms.n_columns) > 1)
        wide = np.setdiff1d(wide, terms.columns_of(result._kept))
        ax.hlines(result._column_inclusion[wide], wide - 0.45, wide + 0.45, color="black", linewidth=1.5)
    ax.plot(places[others], inclusion[others], ".", color=GREY, rasterized=len(others) > MOST_SHAPES)
    marks = []
    for number, members in enumerate(sets):
        lap, colour = divmod(number, len(_COLOURS))
        marker = _MARKERS[lap % len(_MARKERS)]
        marks += ax.plot(places[members], inclusion[members], marker, color=f"C{_COLOURS[colour]}")
    likeliest = term_names(terms, (one[inclusion[one].argmax()] for one in sets[:n_labels]))
    names = [
        name + (f" or {len(members) - 1:,} more" if len(members) > 1 else "")
        for name, members in zip(likeliest, sets, strict=False)
    ]
    name_in_legend(ax, marks[:n_labels], names, "credible sets")
    label_places(ax, places, terms, positions is not None)
    ax.set(ylim=(-0.03, 1.03), ylabel="inclusion probability")
    return ax


def _side_by_side(places: Floats) -> Floats:
    """The levels of one column, which would hide each other where their probabilities are the same."""
    _, firsts, columns, sizes = np.unique(places, return_index=True, return_inverse=True, return_counts=True)
    return places + 0.8 * ((np.arange(len(places)) - firsts[columns] + 0.5) / sizes[columns] - 0.5)
