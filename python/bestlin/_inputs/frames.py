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


def column_labels(X: Any) -> list[int | str] | None:
    """The labels of a table's columns, such as years or wavelengths, if they are not names or positions."""
    if column_names(X) is not None:
        return None
    labels = list(map(_plain_label, _labels(X)))
    return None if labels == list(range(len(labels))) else labels


def outcome_names(y: Any) -> list[str] | None:
    """The names of a table of targets, or of a series."""
    name = None if is_frame(y) else getattr(y, "name", None)
    return [name] if isinstance(name, str) and name and not hasattr(y, "dask") else column_names(y)


def table_width(X: Any) -> int:
    return len(_labels(X))


def frame_values(X: Any, owner: str = "X") -> Any:
    """A matrix of the table's numbers. It shares their memory where they already are one."""
    dtypes = set(getattr(X, "dtypes", [None]))
    if _are_plain(dtypes):
        return X.to_numpy(np.result_type(*dtypes)) if dtypes else np.empty(X.shape)
    if _are_sparse(dtypes):
        if len(dtypes) > 1:  # pandas finds no common type for bools and numbers.
            X = X.astype(nw.dependencies.get_pandas().SparseDtype(np.float64, 0.0))
        return X.sparse.to_coo()
    columns = [numbers_of(column, owner) for column in table_columns(X)]
    return np.stack(columns).T if columns else np.empty(X.shape)


def table_columns(X: Any) -> list[Any]:
    return list(_table(X).iter_columns())


def table_part(X: Any, rows: NDArray[np.int64] | None, columns: NDArray[np.int64] | None) -> Any:
    """A table of the same library, with the rows and columns at these positions. None is all."""
    if hasattr(X, "iloc"):
        return X.iloc[tuple(slice(None) if listed is None else listed for listed in (rows, columns))]
    table = _table(X)
    table = table if columns is None else table.select([table.columns[j] for j in columns])
    return (table if rows is None else table[rows.tolist()]).to_native()


def as_pandas(X: Any) -> Any:
    return X if hasattr(X, "iloc") else _table(X).to_pandas()


def category_columns(X: Any) -> dict[int, Any]:
    """The columns of text or categories, by position."""
    dtypes = set(getattr(X, "dtypes", [None]))
    if _are_plain(dtypes) or _are_sparse(dtypes):
        return {}
    table = _table(X)
    suspects = {
        position: table.get_column(name)
        for position, (name, dtype) in enumerate(table.schema.items())
        if dtype in (nw.String, nw.Categorical, nw.Enum, nw.Object, nw.Unknown)
    }
    return {
        position: column
        for position, column in suspects.items()
        if column.dtype not in (nw.Object, nw.Unknown) or any(isinstance(v, str) for v in column.to_list())
    }


def is_declared(column: Any) -> bool:
    """Whether its type is a category."""
    return column.dtype in (nw.Categorical, nw.Enum)


def coded_cells(column: Any) -> tuple[list[Any], NDArray[np.integer[Any]] | slice]:
    """Values, and where each row's is among them. A pandas category needs no Python object for each row."""
    native = column.to_native()
    if not hasattr(getattr(native, "dtype", None), "categories") or not hasattr(native, "iloc"):
        return column.to_list(), slice(None)
    places, values = native.factorize(use_na_sentinel=False)
    return values.tolist(), places


def declared_levels(column: Any) -> list[Any] | None:
    if hasattr(getattr(native := column.to_native(), "dtype", None), "pyarrow_dtype"):
        column = nw.from_native(native.array.__arrow_array__(), series_only=True)
    # A polars Categorical lists whatever the process has seen, in no order of the user's.
    if column.dtype == nw.Enum or (column.dtype == nw.Categorical and not column.implementation.is_polars()):
        return list(column.cat.get_categories().to_list())
    return None


def is_missing(value: Any) -> bool:
    is_itself = value == value  # pandas' NA answers with NA.
    return value is None or not isinstance(is_itself, bool | np.bool_) or not is_itself


def numbers_of(column: Any, owner: str = "X") -> NDArray[Any]:
    """Missing values become NaN."""
    dtype = column.dtype
    if dtype in (nw.Float32, nw.Int8, nw.UInt8, nw.Boolean) and not column.null_count():
        return column.to_numpy()
    if dtype.is_numeric() or dtype == nw.Boolean:
        return column.cast(nw.Float64).to_numpy()
    if dtype in (nw.Object, nw.Unknown):
        absent = column.is_null().to_list()
        values = [np.nan if gap else value for value, gap in zip(column.to_list(), absent, strict=True)]
        if all(hasattr(value, "__float__") and not isinstance(value, str) for value in values):
            return np.array(values, dtype=np.float64)
    if owner != "X":
        raise ValueError(f"Column {column.name!r} of {owner} holds {dtype} values; convert it to numbers.")
    is_category = dtype in (nw.String, nw.Categorical, nw.Enum)
    raise ValueError(
        f"Column {column.name!r} of X holds "
        + (
            "text or categories, which only a table in memory may; pass such a table, or encode the column."
            if is_category
            else f"dates or other things that are not numbers ({dtype}); convert it to numbers, or drop it."
        )
    )


def decoded(values: Any) -> Any:
    """An Arrow dictionary as its values. NumPy would read a null in it as some other row's."""
    if not _is_arrow(values):
        return values
    if is_frame(values):
        return type(values).from_arrays(list(map(decoded, values.columns)), values.column_names)
    kind: Any = getattr(values, "type", None)
    return values.cast(kind.value_type) if hasattr(kind, "index_type") else values


def _table(X: Any) -> Any:
    if _is_arrow(X) and hasattr(X, "to_struct_array"):
        X = nw.dependencies.get_pyarrow().table(X)  # It may be a RecordBatch.
    try:
        return nw.from_native(X, eager_only=True)
    except TypeError:
        raise ValueError(
            f"A {type(X).__name__} cannot be read as a table; give a pandas or polars DataFrame or an Arrow "
            "Table, and collect a lazy one first."
        ) from None


def _labels(X: Any) -> list[Any]:
    if type(X) is np.ndarray:  # Asking narwhals would show in the time of a small fit.
        return []
    return list(getattr(X, "column_names" if _is_arrow(X) else "columns", []))


def _plain_label(label: Any) -> int | str:
    if isinstance(label, float | np.floating):
        return int(label) if float(label).is_integer() else f"{label:.7g}"  # The same from float32.
    if isinstance(label, tuple):
        return "/".join(str(_plain_label(part)) for part in label)
    return int(label) if isinstance(label, Integral) else str(label)


def _is_arrow(X: Any) -> bool:
    return type(X).__module__.startswith("pyarrow")


def _are_plain(dtypes: set[Any]) -> bool:
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in dtypes)


def _are_sparse(dtypes: set[Any]) -> bool:
    return all(getattr(dtype, "fill_value", None) == 0 and dtype.kind in "biuf" for dtype in dtypes)


def label_array(labels: Any) -> Any:
    """NumPy alone would spell out a NaN among the words of a list."""
    array = np.asarray(labels)
    is_spelt_out = array.dtype.kind == "U" and not isinstance(labels, np.ndarray) and (array == "nan").any()
    return np.asarray(labels, object) if is_spelt_out else array
