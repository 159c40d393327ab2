"""Pictures over the size of the model: the coefficients, and the score that chooses among them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from bestlin._constraints import group_labels, size_of
from bestlin._estimators.choosing import ChoosingEstimator
from bestlin._parameters import Floats, flag, integer
from bestlin._reports.columns import by_column
from bestlin._reports.summary import criterion_name
from bestlin._reports.table import one_line
from bestlin._studies.path import Path

from ._names import BESIDE, label_axis, name_by_column, short, target_name
from ._parts import GREY, STANDARDIZED, axes, checked_target, require, shaped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES = 500


def path(
    path: Path,
    ax: Axes | None = None,
    *,
    scale: ArrayLike | None = None,
    target: int = 0,
    n_labels: int = 10,
    standardize: bool = False,
) -> Axes:
    """Each coefficient against the size of the constraint.

    Parameters
    ----------
    path : Path
        From `fit_path`.
    ax : Axes, optional
    scale : array of shape (features,), optional
        Multiplies the coefficients.
    target : int
        Which target to draw, if y was 2-d; or which of three or more classes.
    n_labels : int
        How many columns to colour and name, in their order of entry. A categorical one's levels share its
        colour. Up to 500 other terms are grey.
    standardize : bool
        Multiply each coefficient by its term's standard deviation, so that terms in any units compare.
    """
    require(path, Path, "the result of fit_path")
    n_labels = integer(n_labels, "n_labels")
    quantity = "coefficient" if scale is None else "scaled coefficient"
    if flag(standardize, "standardize"):
        if scale is not None:
            raise ValueError("standardize takes no scale; leave one of them out.")
        scale, quantity = path._term_sd, STANDARDIZED
    sizes, size_name = _sizes(path.constraints)
    order = np.argsort(np.negative(sizes) if size_name == "alpha" else sizes, kind="stable")
    by_target = path.coefs if path.coefs.ndim == 3 else path.coefs[:, None]
    target = checked_target(target, by_target.shape[1])
    terms, coefs = _entering_terms(by_target[:, target], order, scale)
    named = list(by_column(path._terms, terms).values())[:n_labels]
    others = np.flatnonzero(~np.isin(terms, [term for own in named for term in own]))
    places = {term: place for place, term in enumerate(terms.tolist())}
    ax = axes(ax)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.plot(sizes[order], coefs[:, others[:_MOST_LINES]], color=GREY, linewidth=0.7)

    def draw(listed: list[int], **style: Any) -> Any:
        marks = (
            {"markevery": max(len(sizes) // 12, 1), "markersize": 4} if "marker" in style else {"marker": "."}
        )
        return ax.plot(
            sizes[order], coefs[:, [places[term] for term in listed[:_MOST_LINES]]], **marks | style
        )

    name_by_column(ax, path._terms, named, draw, _shared_groups(path.constraints))
    label_axis(ax.yaxis, quantity, target_name(target, by_target.shape[1], path._target_names, path.classes))
    _label_sizes(ax, sizes, size_name)
    return ax


def cv(model: ChoosingEstimator, ax: Axes | None = None) -> Axes:
    """The selection score against size, with a line for each family and ridge, and the choice marked.

    The chosen line has a band of one standard error, and a dotted line lies one standard error above the
    least score: ``rule="1se"`` takes the smallest model below it. A rule without folds shows its criterion.
    Under ``rule="average"`` the candidates stand side by side, each with an area for its weight.

    Parameters
    ----------
    model : a fitted BestLinearModelCV, BestLinearClassifierCV or BestLinearSurvivalCV
    ax : Axes, optional
    """
    require(model, ChoosingEstimator, "a fitted BestLinearModelCV or another CV estimator")
    check_is_fitted(model)
    results, best, rule = model.cv_results_, model.best_index_, model._fit.rule
    name, kind = ("MSE", "mse") if "mean_mse" in results else ("loss", "loss")
    scores = results[rule if rule in results else f"mean_{kind}"]
    sizes = results["size"]
    ax = axes(ax)
    if rule == "average":
        return _blend(ax, results, scores, f"held-out {name}")
    for number, (label, rows) in enumerate(_curves(results).items()):
        style: dict[str, Any] = {"color": f"C{number}", "label": label}
        style |= {"linewidth": 2, "zorder": 2} if best in rows else {"linewidth": 1, "zorder": 1.5}
        if np.isinf(sizes[rows[0]]):
            ax.axhline(scores[rows[0]], linestyle="--", **style)
            continue
        ax.plot(sizes[rows], scores[rows], marker=".", **style)
        if best in rows and "sem_loss" in results:
            low, high = (scores[rows] + sign * results[f"sem_{kind}"][rows] for sign in (-1, 1))
            ax.fill_between(sizes[rows], low, high, color=style["color"], alpha=0.15, linewidth=0)
    has_size = np.isfinite(sizes)
    # A choice without a size is a level line, so its mark stands at the right edge.
    place = sizes[best] if has_size[best] else sizes[has_size].max(initial=1)
    ax.plot(place, scores[best], "k*", markersize=13, label="chosen")
    if "sem_loss" in results:
        least = scores.argmin()
        limit = scores[least] + results[f"sem_{kind}"][least]
        ax.axhline(limit, color="black", linestyle=":", linewidth=1, label="least + 1 s.e.")
    size_names = {c._size_name for c, has in zip(results["constraint"], has_size, strict=True) if has}
    _label_sizes(ax, sizes[has_size], " or ".join(sorted(size_names)))
    ax.set_ylabel(criterion_name(rule) if rule in results else f"selection score (held-out {name})")
    if scores.min() > 0 and scores.max() > 10 * scores.min():
        ax.set_yscale("log")
    ax.legend(**BESIDE)
    return ax


def _blend(ax: Axes, results: dict[str, Any], scores: Floats, quantity: str) -> Axes:
    constraints, ridges, weights = results["constraint"], results["ridge"], results["weight"]
    kinds = np.array(["no constraint" if one is None else type(one).__name__ for one in constraints])
    start = 0
    for number, kind in enumerate(dict.fromkeys(kinds)):
        rows = np.flatnonzero(kinds == kind)
        rows = rows[np.argsort(ridges[rows], kind="stable")]
        areas = 2 + 80 * weights[rows] / weights.max()
        label = f"{kind}: weight {weights[rows].sum():.2f}"
        ax.scatter(start + np.arange(len(rows)), scores[rows], areas, f"C{number}", linewidths=0, label=label)
        start += len(rows)
    ax.set(xlabel="candidates, by ridge and then by size", ylabel=quantity, xticks=[])
    if scores.min() > 0 and scores.max() > 10 * scores.min():
        ax.set_yscale("log")
    ax.legend(**BESIDE)
    return ax


def _sizes(constraints: Sequence[Any]) -> tuple[Floats, str]:
    """The sizes and their name, or the candidates' numbers if the sizes cannot share an axis."""
    sizes = np.array([size_of(constraint) for constraint in constraints])
    if len(set(map(type, constraints))) == 1 and np.isfinite(sizes).all():
        return sizes, constraints[0]._size_name
    return np.arange(len(sizes), dtype=np.float64), "candidate"


def _label_sizes(ax: Axes, sizes: Floats, name: str) -> None:
    ax.set_xlabel(name)
    if name == "alpha":  # Models grow to the right, as they do for every other size.
        ax.xaxis.set_inverted(True)
    if len(sizes) and sizes.min() > 0 and sizes.max() > 30 * sizes.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    elif (sizes == np.round(sizes)).all() and ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True)


def _entering_terms(coefs: Floats, order: Any, scale: ArrayLike | None) -> tuple[Any, Floats]:
    """The terms that are ever nonzero, by entry and then by size, and their coefficients."""
    terms = np.flatnonzero(coefs.any(axis=0))
    values = coefs[:, terms][order]
    if scale is not None:
        values = values * shaped(scale, "scale", coefs.shape[1:])[terms]
    ranks = np.lexsort((-np.abs(values).max(axis=0), (values != 0).argmax(axis=0)))
    return terms[ranks], values[:, ranks]


def _shared_groups(constraints: Sequence[Any]) -> Any:
    first, *others = map(group_labels, constraints)
    return first if all(np.array_equal(first, groups) for groups in others) else None


def _curves(results: dict[str, Any]) -> dict[str, list[int]]:
    """The rows of each line in order of size, by its label."""
    constraints, sizes = results["constraint"], results["size"]
    is_mixed = len(set(map(type, constraints))) > 1 or bool(np.isinf(sizes).any())
    curves: dict[str, list[int]] = {}
    for row in sorted(range(len(sizes)), key=lambda row: sizes[row]):
        constraint, ridge = constraints[row], results["ridge"][row]
        family = type(constraint).__name__
        if np.isinf(sizes[row]):
            family = "no constraint" if constraint is None else short(one_line(constraint))
        parts = [family] * (is_mixed or not results["ridge"].any())
        parts += [f"ridge {ridge:g}"] * bool(results["ridge"].any())
        curves.setdefault(", ".join(parts), []).append(row)
    return curves
