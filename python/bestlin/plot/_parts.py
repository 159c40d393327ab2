"""What the plots share: their Axes, the checks of their arguments, and names drawn as plain text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bestlin._parameters import Floats, integer
from bestlin._reports.table import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GREY = "0.75"
STANDARDIZED = "coefficient × sd(term)"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
MOST_SHAPES = 5_000  # Beyond this, points go into a PDF or an SVG as one image.
_LONGEST_NAME = 32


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


def places_of(positions: ArrayLike | None, n_terms: int) -> Floats:
    if positions is None:
        return np.arange(n_terms, dtype=np.float64)
    return shaped(positions, "positions", (n_terms,))


def label_places(ax: Axes, places: Floats, are_positions: bool) -> None:
    """The axis spans every term, drawn or not."""
    ax.update_datalim([(places.min(), 0), (places.max(), 0)])
    ax.autoscale_view()
    ax.set_xlabel("position" if are_positions else "term number")
    if not are_positions:
        ax.locator_params(axis="x", integer=True)


def short(name: str) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def name_in_legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], title: str | None = None) -> None:
    if not names:
        return
    # Named afterwards, since a legend drops labels that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), title=title, alignment="left", **BESIDE)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **AS_TEXT)
