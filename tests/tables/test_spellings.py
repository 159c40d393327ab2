"""Values and tables as people hold them."""

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import dummies, mixed_table

import bestlin as bl

pytestmark = pytest.mark.filterwarnings("error")

VALUES = 1 + np.arange(120) % 30
y = np.sin(VALUES)
LIBRARIES = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
AMOUNTS = {
    "comma": lambda v: f"{v},5",
    "point": lambda v: f" {v / 7:.2f}",
    "negative": lambda v: str(v - 9),
    "dollars": lambda v: f"${v * 950:,}.00",
    "euros": lambda v: f"{v}.250,00 €",
    "spaced": lambda v: f"{v}\u202f500",
    "accounts": lambda v: f"({v})" if v % 2 else str(v),
    "per cent": lambda v: f"{v} %",
    "exponent": lambda v: f"{v}e-3",
    "unit": lambda v: f"{v} kg",
    "markers": lambda v: {3: "?", 4: "n/a", 5: ""}.get(v, str(v)),
    "censored": lambda v: "<5" if v < 5 else str(v),
}
LABELS = {
    "postal codes": lambda v: f"{v:05d} ",
    "few": lambda v: "3+" if v > 2 else str(v),
    "prefixed": lambda v: f"A{v}",
    "flats": lambda v: f"{v // 3}{'ABC'[v % 3]}",
    "ranges": lambda v: f"{5 * v}-{5 * v + 4}",
    "dates": lambda v: f"{v:02d}.01.2020",
    "versions": lambda v: f"1.{v}.0",
}


@LIBRARIES
@pytest.mark.parametrize("style", AMOUNTS)
def test_amounts_are_refused_with_both_cures(make, style):
    with pytest.raises(ValueError, match=r"'rent'.*Convert it.*declare it a category"):
        bl.BestLinearModel().fit(make({"rent": list(map(AMOUNTS[style], VALUES.tolist()))}), y)


def test_amounts_that_are_declared_a_category_are_levels():
    texts = [f"{v},5" for v in VALUES]
    for X in (
        pd.DataFrame({"rent": texts}, dtype="category"),
        pl.DataFrame({"rent": texts}, schema={"rent": pl.Categorical}),
        pa.table({"rent": pa.array(texts).dictionary_encode()}),
    ):
        np.testing.assert_allclose(bl.BestLinearModel().fit(X, y).predict(X), y)


@pytest.mark.parametrize("style", LABELS)
def test_labels_with_digits_are_levels(style):
    X = pd.DataFrame({"code": list(map(LABELS[style], VALUES.tolist()))})
    assert len(bl.BestLinearModel().fit(X, y).coef_) == X["code"].nunique() - 1


@LIBRARIES
def test_spaces_and_unicode_form_make_no_level(make):
    clean = ["Orléans", "Paris", "Lyon", "Paris", "Orléans", "Lyon"] * 20
    typed = [unicodedata.normalize("NFD", "Orléans"), " Paris", "Lyon\t", "Paris\xa0", "Orléans", "Lyon"] * 20
    found, expected = (bl.BestLinearModel().fit(make({"city": cities}), y) for cities in (typed, clean))
    assert found.equations(12) == expected.equations(12)
    np.testing.assert_array_equal(
        expected.predict(make({"city": typed})), found.predict(make({"city": clean}))
    )


def test_levels_that_differ_in_case_stay_apart():
    with pytest.warns(UserWarning, match="'city'.*'PARIS' and 'Paris'"):
        assert (
            len(bl.BestLinearModel().fit(pd.DataFrame({"city": ["Lyon", "Paris", "PARIS"] * 40}), y).coef_)
            == 2
        )


@pytest.mark.parametrize("dtype", [int, float])
def test_codes_that_are_read_again_as_numbers(dtype):
    model = bl.BestLinearModel().fit(pd.DataFrame({"code": [f"{v:05d}" for v in VALUES]}), y)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"code": VALUES.astype(dtype)})), y)
    model = bl.BestLinearModel().fit(pd.DataFrame({"code": ["01", "001"] * 60}), y)
    with pytest.raises(ValueError, match="could be the level '001' or '01'"):
        model.predict(pd.DataFrame({"code": [dtype(1)]}))


def test_arrow_backed_and_sparse_frames():
    table, target = mixed_table()
    expected = bl.BestLinearModel().fit(table, target).predict(table)
    arrow = pa.Table.from_pandas(table.astype({"c1": "category"}))
    flags = dummies(table).astype({name: bool for name in dummies(table) if "=" in name})
    for X in (
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        arrow.to_batches()[0],
        flags.astype({name: pd.SparseDtype(kind, kind.type(0)) for name, kind in flags.dtypes.items()}),
    ):
        np.testing.assert_allclose(bl.BestLinearModel().fit(X, target).predict(X), expected)


def test_nulls_in_an_arrow_dictionary_are_refused_wherever_it_stands():
    X, gaps = VALUES[:, None] / 30, VALUES == 7
    labels, numbers = (
        pa.chunked_array([pa.array(values, mask=gaps).dictionary_encode()])
        for values in (np.where(y > 0, "up", "down"), VALUES)
    )
    for call in (
        lambda: bl.BestLinearClassifier().fit(X, labels),
        lambda: bl.BestLinearClassifier().fit(X, labels.chunk(0)),
        lambda: bl.BestLinearModel().fit(X, numbers),
        lambda: bl.BestLinearModel().fit(X, pa.table({"y": numbers})),
        lambda: bl.BestLinearModel().fit(X, pa.table({"a": numbers, "b": y})),
        lambda: bl.BestLinearModel().fit(X, y, numbers),
        lambda: bl.BestLinearSurvival().fit(X, np.c_[VALUES, y > 0], strata=labels),
    ):
        with pytest.raises(ValueError, match=r"missing|NaN"):
            call()


def test_text_in_y_is_blamed_on_y():
    with pytest.raises(ValueError, match="'status' of y"):
        bl.BestLinearSurvival().fit(y[:, None], pd.DataFrame({"time": VALUES, "status": "dead"}))
