"""The names of terms and targets, drawn as plain text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from bestlin._inputs.terms import Terms
from bestlin._reports.table import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
_LONGEST_NAME = 32
_LEVEL_MARKERS = "s^v"


def short(name: str) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def term_names(terms: Terms, listed: Iterable[int], groups: Any = None) -> list[str]:
    return [
        short(terms.shown(term)) + ("" if groups is None else f" (group {short(str(groups[term]))})")
        for term in listed
    ]


def target_name(target: int, n_targets: int, names: Sequence[str] | None, classes: Any) -> str | None:
    """None for a lone target that has no name."""
    if classes is not None:  # Two classes have one row of coefficients, that of the second.
        return f"class {classes[target if n_targets > 1 else 1]}"
    if names:
        return names[target]
    return f"target {target}" if n_targets > 1 else None


def label_axis(axis: Axis, quantity: str, target: str | None) -> None:
    if target is None:
        axis.set_label_text(quantity)
    else:
        axis.set_label_text(f"{quantity}, for {short(target)}", **AS_TEXT)


def name_by_column(
    ax: Axes, terms: Terms, columns: Sequence[Sequence[int]], draw: Callable[..., Any], groups: Any
) -> None:
    """Draws each column's terms in one colour, by `draw(terms, **style)`, and names its first few."""
    handles, names = [], []
    for number, own in enumerate(columns):
        named = own if len(own) <= len(_LEVEL_MARKERS) else own[: len(_LEVEL_MARKERS) - 1]
        for term, marker in zip(named, _LEVEL_MARKERS, strict=False):
            style = {"marker": marker} if len(own) > 1 else {}
            handles.append(draw([term], color=f"C{number}", **style)[0])
        names += term_names(terms, named, groups)
        if rest := own[len(named) :]:
            handles.append(
                draw(rest, color=f"C{number}", marker=".", markersize=3, linewidth=0.5, zorder=1.9)[0]
            )
            names.append(f"{short(terms.column_name(terms.column_of(own[0])))}: {len(rest):,} more levels")
    name_in_legend(ax, handles, names)


def name_in_legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], title: str | None = None) -> None:
    if not names:
        return
    # Named afterwards, since a legend drops labels that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), title=title, alignment="left", **BESIDE)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **AS_TEXT)
