"""What arrays, tables and scikit-learn really do, where that is not what one would guess."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

import bestlin as bl

rng = np.random.default_rng(0)
COUNTS = rng.poisson(1.0, (80, 5))
y = COUNTS @ [0, 1.5, 0, -2, 0] + 0.1 * rng.standard_normal(80)
COLUMNS = dict(zip("abcde", COUNTS.T, strict=True))


def coef_of(X, target=y, **options):
    return bl.BestLinearModel(bl.Sparse(2), **options).fit(X, target).coef_


TABLES = {
    "arrow": lambda: pa.table(COLUMNS),
    "polars_int128": lambda: pl.DataFrame(COLUMNS).cast(pl.Int128),
    "pandas_sparse_fill_0": lambda: pd.DataFrame(COLUMNS).astype(pd.SparseDtype(float, 0)),
    "pandas_sparse_fill_2": lambda: pd.DataFrame(COLUMNS).astype(pd.SparseDtype(float, 2)),
    "pandas_sparse_fill_nan": lambda: pd.DataFrame(COLUMNS).astype(pd.SparseDtype(float)),
}


@pytest.mark.parametrize("table", TABLES)
def test_tables_give_the_model_of_their_values(table):
    model = bl.BestLinearModel(bl.Sparse(2)).fit(TABLES[table](), y)
    np.testing.assert_allclose(model.coef_, coef_of(COUNTS))
    assert model.get_term_names(model.support_) == ["b", "d"]


def test_any_nonzero_byte_of_a_bool_array_is_one():
    np.testing.assert_allclose(coef_of(COUNTS.astype(np.uint8).view(bool)), coef_of((COUNTS > 0) * 1.0))


def test_a_stale_canonical_flag_is_not_believed():
    matrix = sparse.csc_array(COUNTS.astype(float))
    matrix.sum_duplicates()
    matrix.indices[:] = 79 - matrix.indices
    np.testing.assert_allclose(coef_of(matrix, y[::-1]), coef_of(COUNTS))


def test_categories_that_are_numbers_are_levels():
    model = bl.BestLinearModel().fit(pd.DataFrame(COLUMNS).astype({"c": "category"}), y)
    assert model.get_term_names()[1:4] == ["b", "c=1", "c=2"]


def test_times_with_a_zone_are_no_target():
    with pytest.raises(ValueError, match="date"):
        coef_of(COUNTS, pd.Series(pd.to_datetime(np.arange(80), unit="D", utc=True)))


def test_keep_warns_where_a_number_could_be_a_label_or_a_position():
    with pytest.warns(UserWarning, match="position"):
        assert coef_of(pd.DataFrame(COUNTS, columns=[4, 3, 2, 1, 0]), keep=[0])[0] != 0


def test_a_pipeline_routes_groups_to_the_splitter():
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(bl.BestLinearModelCV(cv=LeaveOneGroupOut()))
        results = pipeline.fit(COUNTS, y, groups=np.arange(80) % 7)[-1].cv_results_
    assert sum(name.startswith("split") for name in results) == 7


def test_a_splitter_gets_the_table_itself():
    class ByColumn(LeaveOneGroupOut):
        def split(self, X, y=None, groups=None):
            return super().split(X, y, X["a"] > 0)

    results = bl.BestLinearModelCV(cv=ByColumn()).fit(pd.DataFrame(COLUMNS), y).cv_results_
    assert sum(name.startswith("split") for name in results) == 2


def test_a_clone_with_a_sparse_dictionary_equals_its_original():
    constraint = bl.Sparse(1, dictionary=sparse.csr_array(COUNTS))
    assert clone(constraint) == constraint != bl.Sparse(1, dictionary=sparse.csr_array(COUNTS + 1))
