"""Tables of any library, through narwhals."""

from numbers import Integral
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from numpy.typing import NDArray


def is_frame(X: Any) -> bool:
    return not isinstance(X, np.ndarray) and (hasattr(X, "columns") or nw.dependencies.is_into_dataframe(X))


def column_names(X: Any) -> list[str] | None:
    """The names of a table's columns, if they are all text."""
    names = _labels(X)
    return names if names and all(isinstance(name, str) for name in names) else None


def integer_labels(X: Any) -> list[int] | None:
    """The labels of a table's columns, if they are integers other than the positions."""
    labels = _labels(X)
    if labels == list(range(len(labels))) or not all(isinstance(label, Integral) for label in labels):
        return None
    return [int(label) for label in labels]


def frame_values(X: Any) -> Any:
    """A matrix of the table's numbers. It shares their memory where they already are one."""
    dtypes = set(getattr(X, "dtypes", [None]))
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in dtypes):
        return X.to_numpy(np.result_type(*dtypes)) if dtypes else np.empty(X.shape)
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return X.sparse.to_coo()
    columns = [_numbers(column) for column in nw.from_native(X, eager_only=True).iter_columns()]
    return np.stack(columns).T if columns else np.empty(X.shape)


def _labels(X: Any) -> list[Any]:
    return list(getattr(X, "column_names" if nw.dependencies.is_pyarrow_table(X) else "columns", []))


def _numbers(column: Any) -> NDArray[Any]:
    """Missing values become NaN, which the core's first pass refuses by name."""
    dtype = column.dtype
    if dtype in (nw.Float32, nw.Int8, nw.UInt8, nw.Boolean) and not column.null_count():
        return column.to_numpy()
    if dtype.is_numeric() or dtype == nw.Boolean:
        return column.cast(nw.Float64).to_numpy()
    if dtype in (nw.Object, nw.Unknown):
        missing = column.is_null().to_list()
        values = [
            np.nan if is_missing else value
            for value, is_missing in zip(column.to_list(), missing, strict=True)
        ]
        if all(hasattr(value, "__float__") and not isinstance(value, str) for value in values):
            return np.array(values, dtype=np.float64)
    raise ValueError(
        f"Column {column.name!r} of X holds text, categories, dates or other things that are not numbers "
        f"({dtype}); "
        "encode it, for instance with OneHotEncoder, or drop it."
    )
