"""What comes with one entry for each row of X: y, weights, offsets and strata."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from bestlin._losses import Loss
from bestlin._parameters import Floats

from .arrays import refuse_times, unmasked
from .frames import label_array
from .matrices import computed, is_dask
from .outcomes import numbered


def checked_vector(values: Any, name: str, n_rows: int, most_axes: int) -> Floats:
    if np.isscalar(values):
        raise ValueError(f"{name} is a single value; give one for each row of X.")
    values = computed(values)
    if (
        type(values) is np.ndarray
        and values.dtype == np.float64
        and values.size
        and np.isfinite(values).all()
    ):
        array = values  # scikit-learn's checks take as long as a small fit.
    else:
        refuse_times(values, name)
        if hasattr(values, "to_numpy"):
            refuse_times(np.asarray(values), name)  # Frames have no one dtype, and polars has its own.
        array = check_array(
            unmasked(values), dtype=np.float64, ensure_2d=False, allow_nd=True, input_name=name
        )
    require_rows(array, name, n_rows, most_axes)
    return np.require(array, None, "A")


def checked_lazy_vector(values: Any, name: str, n_rows: int, most_axes: int) -> Any:
    """A Dask array is computed once and stays with the workers, where the core checks its values."""
    if not is_dask(values):
        return checked_vector(values, name, n_rows, most_axes)
    from . import cluster

    values = cluster.with_sizes(cluster.checked_array(values, name).persist())
    require_rows(values, name, n_rows, most_axes)
    return values


def checked_strata(strata: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    labels = label_array(computed(strata))
    require_rows(labels, "strata", n_rows, 1)
    return numbered(labels, "strata")


def require_offset(offset: Any) -> None:
    if offset is None:
        raise ValueError(
            "This model was fitted with an offset, so pass each row's as offset; offset=0 gives the rate, "
            "for one unit of exposure. A scikit-learn scorer passes none: use the model's own score, with "
            "metadata routing."
        )


def checked_offset(
    offset: Any, n_rows: int, n_targets: int, loss: Loss, check: Callable[..., Any] = checked_vector
) -> Any:
    """Of shape (rows, targets). A single number serves for them all."""
    if np.isscalar(offset) or getattr(offset, "shape", None) == ():
        return np.full((n_rows, n_targets), checked_vector([computed(offset)], "offset", 1, 1)[0])
    return _shaped_offset(check(offset, "offset", n_rows, 2), n_targets, loss)


def _shaped_offset(offset: Any, n_targets: int, loss: Loss) -> Any:
    """With a column for each target. One column serves them all, unless they are classes."""
    columns = offset if offset.ndim == 2 else offset[:, None]
    if columns.shape[1] != n_targets and (columns.shape[1] != 1 or loss.couples_targets):
        raise ValueError(
            f"offset has shape {offset.shape}; give it the shape {(len(offset), n_targets)}, with a column "
            "for each target or class."
        )
    return np.broadcast_to(columns, (len(offset), n_targets))


def require_rows(array: Any, name: str, n_rows: int, most_axes: int) -> None:
    if not 0 < array.ndim <= most_axes or len(array) != n_rows or array.size == 0:
        raise ValueError(
            f"X has {n_rows} rows but {name} has shape {array.shape}; give it one entry for each row."
        )
