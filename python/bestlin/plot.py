"""Pictures of paths, cross-validation, stability and convergence.

Each function draws on `ax`, or on a new pyplot figure, and returns the Axes. They need matplotlib, which
the ``plot`` extra installs. It is imported on first use.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from bestlin._constraints import rank_of, size_of
from bestlin._estimators.choosing import ChoosingEstimator
from bestlin._inputs.terms import Terms
from bestlin._parameters import Floats, integer
from bestlin._reports.summary import criterion_name
from bestlin._reports.table import one_line, printable
from bestlin._studies.path import Path
from bestlin._studies.pgd import Trace
from bestlin._studies.stability import Stability

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["convergence", "cv", "path", "stability"]

_GREY = "0.75"
_MOST_LINES = 500
_LONGEST_NAME = 32
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}


def path(
    path: Path, ax: Axes | None = None, *, scale: ArrayLike | None = None, target: int = 0, n_labels: int = 10
) -> Axes:
    """Each coefficient against the size of the constraint.

    Parameters
    ----------
    path : Path
        From `fit_path`.
    ax : Axes, optional
    scale : array of shape (features,), optional
        Multiplies the coefficients. ``X.std(axis=0)`` makes columns in different units comparable.
    target : int
        Which target to draw, if y was 2-d; or which of three or more classes.
    n_labels : int
        How many terms to colour and name, in their order of entry. Up to 500 others are grey.
    """
    _require(path, Path, "the result of fit_path")
    n_labels = integer(n_labels, "n_labels")
    sizes, size_name = _sizes(path.constraints)
    order = np.argsort(
        [rank_of(c) for c in path.constraints] if size_name == "alpha" else sizes, kind="stable"
    )
    terms, coefs = _entering_terms(path, order, target, scale)
    names = _terms_of(path).names(terms[:n_labels])
    ax = _axes(ax)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.plot(sizes[order], coefs[:, n_labels : n_labels + _MOST_LINES], color=_GREY, linewidth=0.7)
    lines = ax.plot(sizes[order], coefs[:, :n_labels], marker=".")
    if names:
        # Named afterwards, since a legend drops labels that start with an underscore.
        legend = ax.legend(lines, [" "] * len(lines), **_BESIDE)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=_short(name), **_AS_TEXT)
    ax.set_ylabel("coefficient" if scale is None else "scaled coefficient")
    _label_sizes(ax, sizes, size_name)
    return ax


def cv(model: ChoosingEstimator, ax: Axes | None = None) -> Axes:
    """The selection score against size, with a line for each family and ridge, and the choice marked.

    The chosen line has a band of one standard error. A rule without folds shows its own criterion.

    Parameters
    ----------
    model : a fitted BestLinearModelCV, BestLinearClassifierCV or BestLinearSurvivalCV
    ax : Axes, optional
    """
    _require(model, ChoosingEstimator, "a fitted BestLinearModelCV or another CV estimator")
    check_is_fitted(model)
    results, best, rule = model.cv_results_, model.best_index_, model._fit["rule"]
    name, kind = ("MSE", "mse") if "mean_mse" in results else ("loss", "loss")
    scores = results[rule if rule in results else f"mean_{kind}"]
    sizes = results["size"]
    ax = _axes(ax)
    for number, (label, rows) in enumerate(_curves(results).items()):
        style: dict[str, Any] = {"color": f"C{number}", "label": label, "linewidth": 2 if best in rows else 1}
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
    size_names = {c._size_name for c, has in zip(results["constraint"], has_size, strict=True) if has}
    _label_sizes(ax, sizes[has_size], " or ".join(sorted(size_names)))
    ax.set_ylabel(criterion_name(rule) if rule in results else f"selection score (held-out {name})")
    if scores.min() > 0 and scores.max() > 10 * scores.min():
        ax.set_yscale("log")
    ax.legend(**_BESIDE)
    return ax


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
    _require(result, Stability, "the result of bestlin.stability")
    table = result._columns(result._notable(integer(n_terms, "n_terms", 1)))
    places, is_in = np.arange(len(table["term"])), table["in_model"]
    ax = _axes(ax)
    for rows, color, label in ((is_in, "C0", "in the model"), (~is_in, _GREY, "not in the model")):
        if rows.any():
            ax.barh(places[rows], table["frequency"][rows], color=color, label=label)
            ax.legend(**_BESIDE)
    ax.set_yticks(places, [_short(name) for name in table["term"]], **_AS_TEXT)
    ax.set(xlim=(0, 1), ylim=(len(places) - 0.4, -0.6), xlabel="share of resamples that chose it")
    return ax


def convergence(
    trace: Trace, ax: Axes | None = None, *, coef: ArrayLike | None = None, label: str | None = None
) -> Axes:
    """The loss at each iteration, on a log scale.

    Parameters
    ----------
    trace : Trace
        From `pgd`.
    ax : Axes, optional
        Pass the same one again to compare runs.
    coef : array, optional
        Draw the Euclidean distance to these coefficients instead.
    label : str, optional
        The run's name in the legend.
    """
    _require(trace, Trace, "the result of pgd")
    values = trace.losses
    if coef is not None:
        errors = trace.coefs - _shaped(coef, "coef", trace.coefs.shape[1:])
        values = np.linalg.norm(errors.reshape(len(errors), -1), axis=1)
    ax = _axes(ax)
    ax.plot(values, label=label)
    if values.max() > 0:
        ax.set_yscale("log")
    ax.set(xlabel="iteration", ylabel="loss" if coef is None else "distance to coef")
    ax.locator_params(axis="x", integer=True)
    if label is not None:
        ax.legend()
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _require(value: Any, kind: type, description: str) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"This plot cannot draw a {type(value).__name__}; pass {description}.")


def _shaped(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} has shape {array.shape}; it must hold finite numbers in shape {shape}.")
    return array


def _short(name: str) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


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


def _entering_terms(path: Path, order: Any, target: int, scale: ArrayLike | None) -> tuple[Any, Floats]:
    """The terms that are ever nonzero, by entry and then by size, and their coefficients."""
    coefs = path.coefs if path.coefs.ndim == 3 else path.coefs[:, None]
    if integer(target, "target") >= coefs.shape[1]:
        raise ValueError(f"target is {target}; it must be from 0 to {coefs.shape[1] - 1}.")
    terms = np.flatnonzero(coefs[:, target].any(axis=0))
    values = coefs[:, target, terms][order]
    if scale is not None:
        values = values * _shaped(scale, "scale", coefs.shape[2:])[terms]
    ranks = np.lexsort((-np.abs(values).max(axis=0), (values != 0).argmax(axis=0)))
    return terms[ranks], values[:, ranks]


def _terms_of(path: Path) -> Terms:
    """A path that was built by hand has only its public fields to go by."""
    n_terms = path.coefs.shape[-1]
    tried = (Terms(p, path.feature_names, path.degree) for p in range(1, n_terms + 1))
    return path._terms or next(terms for terms in tried if len(terms) == n_terms)


def _curves(results: dict[str, Any]) -> dict[str, list[int]]:
    """The rows of each line in order of size, by its label."""
    constraints, sizes = results["constraint"], results["size"]
    is_mixed = len(set(map(type, constraints))) > 1 or np.isinf(sizes).any()
    curves: dict[str, list[int]] = {}
    for row in sorted(range(len(sizes)), key=lambda row: sizes[row]):
        constraint, ridge = constraints[row], results["ridge"][row]
        family = type(constraint).__name__
        if np.isinf(sizes[row]):
            family = "no constraint" if constraint is None else _short(one_line(constraint))
        parts = [family] * (is_mixed or not results["ridge"].any())
        parts += [f"ridge {ridge:g}"] * bool(results["ridge"].any())
        curves.setdefault(", ".join(parts), []).append(row)
    return curves
