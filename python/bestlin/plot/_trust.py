"""Pictures of how far each term can be trusted."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bestlin._parameters import integer
from bestlin._studies.posterior import Posterior
from bestlin._studies.stability import Stability

from ._names import AS_TEXT, BESIDE, name_in_legend, term_names
from ._parts import GREY, MOST_SHAPES, axes, label_places, places_of, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (0, 1, 2, 3, 4, 5, 6, 8, 9)  # Of the default cycle, whose eighth is grey.
_MARKERS = "os^Dv"


def stability(result: Stability, ax: Axes | None = None, *, n_terms: int = 20) -> Axes:
    """A bar for how often each of the model's terms, and each frequent rival, was chosen.

    Parameters
    ----------
    result : Stability
        From `bestlin.stability`.
    ax : Axes, optional
    n_terms : int
        The most bars to draw.
    """
    require(result, Stability, "the result of bestlin.stability")
    terms = result._notable(integer(n_terms, "n_terms", 1))
    places, is_in = np.arange(len(terms)), np.isin(terms, result.support)
    ax = axes(ax)
    for rows, color, label in ((is_in, "C0", "in the model"), (~is_in, GREY, "not in the model")):
        if rows.any():
            ax.barh(places[rows], result.frequencies[terms[rows]], color=color, label=label)
            ax.legend(**BESIDE)
    ax.set_yticks(places, term_names(result._terms, terms, result._groups), **AS_TEXT)
    ax.set(xlim=(0, 1), ylim=(len(places) - 0.4, -0.6), xlabel="share of resamples that chose it")
    return ax


def posterior(
    result: Posterior, ax: Axes | None = None, *, positions: ArrayLike | None = None, n_labels: int = 10
) -> Axes:
    """Each term's inclusion probability, with a colour for each credible set. Other terms are grey.

    Parameters
    ----------
    result : Posterior
        From `bestlin.posterior`. Its kept terms are certain by decree, and are not drawn.
    ax : Axes, optional
    positions : array of shape (features,), optional
        Where each term lies, such as its base pair. By default, its number. The kept terms may be left out.
    n_labels : int
        How many sets the legend lists, each by its likeliest term.
    """
    require(result, Posterior, "the result of bestlin.posterior")
    n_labels, inclusion, sets = integer(n_labels, "n_labels"), result.inclusion, result.credible_sets
    places = places_of(positions, len(inclusion), result._kept)
    others = np.setdiff1d(np.arange(len(places)), np.concatenate([result._kept, *sets]))
    ax = axes(ax)
    ax.plot(places[others], inclusion[others], ".", color=GREY, rasterized=len(others) > MOST_SHAPES)
    marks = []
    for number, members in enumerate(sets):
        lap, colour = divmod(number, len(_COLOURS))
        marker = _MARKERS[lap % len(_MARKERS)]
        marks += ax.plot(places[members], inclusion[members], marker, color=f"C{_COLOURS[colour]}")
    likeliest = term_names(result._predictor.terms, (one[inclusion[one].argmax()] for one in sets[:n_labels]))
    names = [
        name + (f" or {len(members) - 1:,} more" if len(members) > 1 else "")
        for name, members in zip(likeliest, sets, strict=False)
    ]
    name_in_legend(ax, marks[:n_labels], names, "credible sets")
    label_places(ax, places, positions is not None)
    ax.set(ylim=(-0.03, 1.03), ylabel="inclusion probability")
    return ax
