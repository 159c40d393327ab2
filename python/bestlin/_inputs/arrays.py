"""Dense and sparse arrays, to a view that the core reads in place wherever it can."""

import mmap
from datetime import date, timedelta
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from bestlin import _core

from .frames import frame_values, is_frame

# These are read in place. Anything else becomes the first.
_DTYPES = [np.float64, np.float32, np.int8, np.uint8, np.bool_]


def checked_array(X: Any) -> Any:
    """A 2-d array, or a canonical CSR or CSC matrix. The core's first pass checks the values."""
    if is_frame(X):
        X = frame_values(X)
    if sparse.issparse(X):
        X = _canonical(X)
    else:
        refuse_times(X, "X")
    if not _is_read_in_place(X):
        X = check_array(
            unmasked(X), accept_sparse=["csr", "csc"], dtype=_DTYPES, ensure_all_finite=False, input_name="X"
        )
    entries = X.data if sparse.issparse(X) else X
    if entries.dtype == np.bool_ and entries.view(np.uint8).max(initial=0) > 1:
        X = X.astype(np.uint8)  # NumPy takes any nonzero byte for True, and the core would read the byte.
    return X if sparse.issparse(X) or _has_contiguous_lines(X) else np.array(X, order="C")


def array_view(X: Any) -> _core.Matrix:
    """The core's view of a `checked_array`."""
    if not sparse.issparse(X):
        return _core.dense(X, _is_mapped(X))
    index_type = np.int32 if X.indices.dtype == X.indptr.dtype == np.int32 else np.int64
    indices, starts = (np.require(part, index_type, ["C", "A"]) for part in (X.indices, X.indptr))
    return _core.compressed(
        np.require(X.data, None, ["C", "A"]), indices, starts, X.shape[0], X.shape[1], X.format == "csr"
    )


def unmasked(values: Any) -> Any:
    """Masked entries are missing values, not the numbers that lie under the mask."""
    return (
        np.ma.filled(values.astype(np.float64), np.nan)
        if isinstance(values, np.ma.MaskedArray) and values.mask.any()
        else values
    )


def refuse_times(values: Any, name: str) -> None:
    """As numbers they would be counts of some hidden unit, and a missing one would be −2⁶³."""
    kind = getattr(getattr(values, "dtype", None), "kind", None)
    first = values.flat[0] if kind == "O" and isinstance(values, np.ndarray) and values.size else None
    if kind in ("m", "M") or isinstance(first, date | timedelta):
        raise ValueError(f"{name} holds dates or durations; convert them to numbers, such as days.")


def _is_mapped(X: Any) -> bool:
    owner = X
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return isinstance(owner, mmap.mmap)


def _is_read_in_place(X: Any) -> bool:
    """scikit-learn's checks take as long as a small fit, and have nothing to say of these."""
    is_plain = type(X) is np.ndarray or sparse.issparse(X)
    return is_plain and X.ndim == 2 and 0 not in X.shape and X.dtype in _DTYPES


def _has_contiguous_lines(X: Any) -> bool:
    (rows, columns), (down, across), size = X.shape, X.strides, X.itemsize
    by_rows = across == size and down >= columns * size
    by_columns = down == size and across >= rows * size
    return bool(X.flags.aligned and (X.flags.forc or by_rows or by_columns))


def _canonical(X: Any) -> Any:
    # SciPy trusts a matrix's structure, and sorts it in place, so check it first and only change a copy.
    if X.ndim != 2:
        raise ValueError(f"Sparse X has shape {X.shape}; reshape it to (rows, columns).")
    try:
        if X.format in ("csr", "csc"):
            return _canonical_compressed(X)
        entries = X.tocoo()
        return sparse.coo_array((_summable(entries.data), (entries.row, entries.col)), shape=X.shape).tocsc()
    except ValueError as error:
        raise ValueError(f"Sparse X is corrupt: {error}. Rebuild it.") from None


def _canonical_compressed(X: Any) -> Any:
    starts = X.indptr
    if (
        starts.shape != (X.shape[X.format == "csc"] + 1,)
        or starts[0] != 0
        or starts[-1] > min(X.indices.size, X.data.size)
        or (starts[1:] < starts[:-1]).any()
    ):
        raise ValueError("indptr must rise from 0 to the number of stored entries")
    # A new object, since SciPy keeps its old answer when the indices are edited.
    kind = sparse.csr_array if X.format == "csr" else sparse.csc_array
    X = kind((X.data[: starts[-1]], X.indices[: starts[-1]], starts), shape=X.shape)
    if not X.has_canonical_format:
        X = type(X)((_summable(X.data), X.indices.copy(), starts.copy()), shape=X.shape)
        X.check_format(full_check=True)
        X.sum_duplicates()
    return X


def _summable(values: Any) -> Any:
    """A copy in which duplicates can be summed: a small integer type could overflow."""
    return values.astype(np.float64 if values.dtype.kind in "iu" else values.dtype)
