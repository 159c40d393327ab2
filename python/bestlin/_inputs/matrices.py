"""X in any of its forms: an array, Genotypes, or a Dask collection."""

from typing import Any

from bestlin import _core

from .arrays import array_view, checked_array
from .frames import decoded
from .genotypes import Genotypes


def is_dask(data: Any) -> bool:
    # xarray has the method even when it holds a NumPy array.
    return hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None


def computed(values: Any, name: str = "The data") -> Any:
    """For scikit-learn, which would compute a lazy array again each time it looks at it."""
    if not is_dask(values):
        return decoded(values)
    from . import row_order

    return row_order.in_memory(values, name)


def checked_matrix(X: Any) -> Any:
    """A `checked_array`, or Genotypes whose covariates are one."""
    return X._checked() if isinstance(X, Genotypes) else checked_array(X)


def view_of(X: Any) -> _core.Matrix:
    """The core's view of a `checked_matrix`."""
    return X._view() if isinstance(X, Genotypes) else array_view(X)
