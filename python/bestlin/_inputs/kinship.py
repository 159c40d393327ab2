"""A matrix of relatedness, with a row and a column for each row of X."""

from typing import Any

import numpy as np
from scipy import sparse

from bestlin._parameters import Floats

from .frames import column_names, is_frame
from .genotypes import Genotypes
from .samples import by_sample

_MOST_ROWS_IF_SPARSE = 32_768  # It is made dense, which then takes 8.6 GB.


def checked_kinship(kinship: Any, X: Any, n_rows: int) -> Floats:
    """For Genotypes, a table that names its samples is matched by them. The core checks the values."""
    if isinstance(X, Genotypes) and is_frame(kinship):
        kinship = _by_samples(kinship, X)
    if (shape := np.shape(kinship)) != (n_rows, n_rows):
        raise ValueError(
            f"kinship has shape {shape}; give it a row and a column for each of the {n_rows:,} rows of X."
        )
    if sparse.issparse(kinship) and n_rows > _MOST_ROWS_IF_SPARSE:
        raise ValueError(
            f"A sparse kinship is made dense, for up to {_MOST_ROWS_IF_SPARSE:,} rows; "
            "leave out one of each pair of close relatives instead."
        )
    try:
        matrix = np.asarray(kinship.toarray() if sparse.issparse(kinship) else kinship, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"kinship must hold only numbers: {error}.") from None
    return matrix.T if matrix.flags.f_contiguous else matrix  # It is symmetric, so this saves a copy.


def _by_samples(table: Any, X: Genotypes) -> Any:
    """Rows or columns that name no samples are in the order of the others."""
    import pandas as pd

    if not hasattr(table, "iloc"):
        table = pd.DataFrame(np.asarray(table), columns=column_names(table))
    if table.shape[0] != table.shape[1]:
        return table
    row_numbers, headings = pd.RangeIndex(len(table)), table.columns.get_level_values(-1)
    has_only_headings = table.index.equals(row_numbers) and not headings.equals(row_numbers)
    if has_only_headings and headings.astype(str).str.strip().isin(X._cohort().samples).any():
        table = table.set_axis(table.columns)
    rows, columns = (
        by_sample(pd.Series(range(len(labels)), index=labels), "kinship", X._cohort()).to_numpy()
        for labels in (table.index, table.columns if _names_columns(table) else table.index)
    )
    return table.iloc[rows, columns]


def _names_columns(table: Any) -> bool:
    return not table.columns.equals(table.index) and set(table.columns) == set(table.index)
