"""Pictures of one fit: its coefficients, its residuals and its iterations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d
from sklearn.utils.validation import check_is_fitted

from bestlin._constraints import group_labels
from bestlin._estimators.base import LinearEstimator
from bestlin._estimators.regression import Regressor
from bestlin._inputs.matrices import computed
from bestlin._inputs.pairing import paired
from bestlin._parameters import Floats, flag, integer
from bestlin._reports.columns import by_column
from bestlin._studies.pgd import Trace

from ._names import label_axis, name_by_column, target_name
from ._parts import (
    GREY,
    MOST_SHAPES,
    STANDARDIZED,
    axes,
    checked_target,
    label_places,
    places_of,
    require,
    shaped,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STEMS = 100  # More would merge into a block, so a model that uses most terms is then drawn as a curve.
_PEAK_WINDOW = 0.02  # A peak of a curve is the highest of this share of the terms around it.
_MOST_BINS, _LEAST_IN_BIN = 20, 20


def coefficients(
    model: LinearEstimator,
    ax: Axes | None = None,
    *,
    positions: ArrayLike | None = None,
    target: int = 0,
    n_labels: int = 5,
    standardize: bool = False,
) -> Axes:
    """The coefficients along a spectrum or a genome: a stem for each, or a curve if few of many are zero.

    A categorical column has one stem and one colour, with a mark for each level.

    Parameters
    ----------
    model : a fitted bestlin estimator
    ax : Axes, optional
    positions : array of shape (features,), optional
        Where each term lies, such as its wavelength. By default, at its column. If the kept terms are left
        out, as `Genotypes.positions` leaves out covariates, they are not drawn.
    target : int
        Which target to draw, if y was 2-d; or which of three or more classes.
    n_labels : int
        How many columns, the largest first, to colour and name; on a curve, of its peaks.
    standardize : bool
        Multiply each coefficient by its term's standard deviation, so that terms in any units compare.
    """
    require(model, LinearEstimator, "a fitted bestlin estimator")
    check_is_fitted(model)
    coefs = np.atleast_2d(model.coef_)
    target = checked_target(target, len(coefs))
    values = coefs[target].copy()
    if flag(standardize, "standardize"):
        values[model.support_] *= model._fit.support_sd
    terms = model._terms()
    places = places_of(positions, terms, model._fit.keep)
    used = np.flatnonzero((values != 0) & ~np.isnan(places))
    n_labels = integer(n_labels, "n_labels")
    ax = axes(ax)
    ax.axhline(0, color="black", linewidth=0.6)
    if len(np.unique(places[used])) > max(_MOST_STEMS, len(np.unique(places)) / 2):
        order = np.argsort(places, kind="stable")[: np.count_nonzero(~np.isnan(places))]
        ax.plot(places[order], values[order], color="0.4", linewidth=1)
        # Or the names would all go to the slopes of one peak.
        heights = np.abs(values[order])
        used = order[(heights == maximum_filter1d(heights, int(_PEAK_WINDOW * len(order)))) & (heights > 0)]
    else:
        ax.vlines(places[used], 0, values[used], color="0.4", linewidth=1)
        ax.plot(places[used], values[used], ".", color="0.4")
    largest = list(by_column(terms, used[np.argsort(-np.abs(values[used]), kind="stable")]).values())

    def mark(listed: list[int], **style: Any) -> Any:
        style = {"marker": "o"} | style | {"linestyle": "none", "zorder": 3}
        return ax.plot(places[listed], values[listed], **style)

    name_by_column(ax, terms, largest[:n_labels], mark, group_labels(model._fit.constraint))
    label_places(ax, places, terms, positions is not None)
    label_axis(ax.yaxis, STANDARDIZED if standardize else "coefficient", _target_of(model, target))
    return ax


def residuals(
    model: Regressor,
    X: Any,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    target: int = 0,
    offset: ArrayLike | None = None,
) -> Axes:
    """Each row's residual against its prediction, and their mean in bins, which should stay near zero.

    For counts and amounts they are Pearson's, whose spread should not vary with the prediction. For the
    quantile loss the bins show that quantile.

    Parameters
    ----------
    model : a fitted BestLinearModel or BestLinearModelCV
    X, y
        The training rows, or new ones.
    ax : Axes, optional
    target : int
        Which target to draw, if y is 2-d.
    offset : array, optional
        As in `BestLinearModel.predict`.
    """
    require(model, Regressor, "a fitted BestLinearModel or BestLinearModelCV")
    (y,) = paired(X, y=y)
    predicted = np.column_stack([computed(model.predict(X, offset))])
    observed = shaped(np.column_stack([computed(y)]), "y", predicted.shape)
    target = checked_target(target, predicted.shape[1])
    means, loss = predicted[:, target], model._fit.loss
    errors = observed[:, target] - means
    power = model._fit.shape if loss.variance_power is None else loss.variance_power
    errors /= means ** ((power or 0) / 2)
    if loss.is_overdispersed and loss.parameter is not None:
        errors /= np.sqrt(1 + np.ravel(getattr(model, loss.parameter))[target] * means)
    level = model._fit.shape if loss.is_quantile else None
    ax = axes(ax)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.plot(means, errors, ".", color=GREY, zorder=1, rasterized=len(means) > MOST_SHAPES)
    if (n_bins := min(len(means) // _LEAST_IN_BIN, _MOST_BINS)) > 1:
        label = "mean in bins" if level is None else f"quantile {level:g} in bins"
        ax.plot(*_binned(means, errors, n_bins, level), marker="o", markersize=4, label=label)
        ax.legend(loc="upper right")
    label_axis(ax.xaxis, "prediction", _target_of(model, target))
    ax.set_ylabel("Pearson residual" if loss.is_nonnegative else "residual")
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
    require(trace, Trace, "the result of pgd")
    values = trace.losses
    if coef is not None:
        errors = trace.coefs - shaped(coef, "coef", trace.coefs.shape[1:])
        values = np.linalg.norm(errors.reshape(len(errors), -1), axis=1)
    ax = axes(ax)
    ax.plot(values, label=label)
    if values.max() > 0:
        ax.set_yscale("log")
    ax.set(xlabel="iteration", ylabel="loss" if coef is None else "distance to coef")
    ax.locator_params(axis="x", integer=True)
    if label is not None:
        ax.legend()
    return ax


def _target_of(model: LinearEstimator, target: int) -> str | None:
    n_targets = len(np.atleast_2d(model.coef_))
    return target_name(target, n_targets, model._fit.target_names, getattr(model, "classes_", None))


def _binned(x: Floats, y: Floats, n_bins: int, level: float | None) -> tuple[Floats, Floats]:
    """Means, or y's quantiles, in even bins. Ties share a bin, or the rows' order would draw a trend."""
    edges = np.quantile(x, np.arange(1, n_bins) / n_bins)
    _, bins, counts = np.unique(np.searchsorted(edges, x), return_inverse=True, return_counts=True)
    parts = (y[bins == number] for number in range(len(counts)))
    heights = [part.mean() if level is None else np.quantile(part, level) for part in parts]
    return np.bincount(bins, x) / counts, np.array(heights)
