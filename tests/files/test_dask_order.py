"""The rows of a Dask DataFrame stay paired, or the call says to persist it."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bestlin as bl

N, NAMES = 96, ["a", "b", "c"]
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(N, 3)), columns=NAMES).assign(
    key=rng.permutation(N), shop=np.arange(N) % 6, w=rng.uniform(1, 2, N), offset=rng.normal(size=N)
)
TABLE["y"] = TABLE["a"] - 2 * TABLE["c"] + TABLE["offset"] + rng.normal(size=N) / 10
SHOPS = pd.DataFrame({"shop": range(6), "size": 1.0})
MODEL = bl.BestLinearModel(bl.Sparse(2)).fit(TABLE[NAMES], TABLE["y"], TABLE["w"], offset=TABLE["offset"])

SHUFFLES = {
    "shuffle": lambda table: table.shuffle("shop"),
    "by tasks": lambda table: table.shuffle("shop", shuffle_method="tasks"),
    "set_index": lambda table: table.set_index("key"),
    "sort": lambda table: table.sort_values("shop"),
    "merge": lambda table: table.drop(columns="y").merge(table[["key", "y"]], on="key", broadcast=False),
    "broadcast": lambda table: table.merge(dd.from_pandas(SHOPS, npartitions=2), on="shop", broadcast=True),
}
# Their order depends on the partitions, which Dask merges to suit the columns that are read.
OTHER_STEPS = {
    "lookup": lambda table: table.merge(SHOPS, on="shop"),
    "lookup on the left": lambda table: dd.from_pandas(SHOPS, npartitions=1).merge(table, on="shop"),
    "grouping": lambda table: table.groupby("key").mean(),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    dd.from_pandas(TABLE, npartitions=6).to_parquet(folder)
    return dd.read_parquet(folder)


def figures(X, y, w, offset):
    """None of them depends on the order of the rows."""
    return [
        lambda: bl.BestLinearModel(bl.Sparse(2)).fit(X, y, w, offset=offset).coef_,
        lambda: MODEL.score(X, y, w, offset),
        lambda: np.sort(np.asarray(MODEL.predict(X, offset))),
        lambda: bl.fit_path(X, y, [bl.Sparse(1)], sample_weight=w).coefs,
        lambda: bl.inference(bl.BestLinearModel(), X, y, offset=offset).table["std_error"],
    ]


def parts(table):
    return table[NAMES], table["y"], table["w"], table["offset"]


def assert_paired(table):
    for found, expected in zip(figures(*parts(table)), figures(*parts(TABLE)), strict=True):
        assert_allclose(found(), expected(), atol=1e-9)


@pytest.mark.parametrize("step", SHUFFLES)
def test_a_shuffle_is_refused_until_it_is_persisted(stored, step):
    table = SHUFFLES[step](stored)
    lazy, eager = parts(table), parts(TABLE)
    for given in (lazy, [part.values for part in lazy], (lazy[0], *eager[1:]), (eager[0], *lazy[1:])):
        for figure in figures(*given):
            with pytest.raises(ValueError, match=r"table\.persist\(\)"):
                figure()
    assert_paired(table.persist())


@pytest.mark.parametrize("step", OTHER_STEPS)
def test_steps_without_a_shuffle_need_no_persisting(stored, step):
    assert_paired(OTHER_STEPS[step](stored))


def test_shuffled_labels_groups_and_strata_are_refused(stored):
    X, y, shops = TABLE[NAMES], TABLE["y"], stored.shuffle("key")["shop"]
    for call in [
        lambda: bl.BestLinearClassifier().fit(X, shops),
        lambda: bl.BestLinearModelCV().fit(X, y, groups=shops),
        lambda: bl.stability(bl.BestLinearModel(bl.Sparse(1)), X, y, groups=shops),
        lambda: bl.BestLinearSurvival().fit(X, np.c_[np.exp(y), np.ones(N)], strata=shops),
    ]:
        with pytest.raises(ValueError, match="persist"):
            call()


def test_columns_that_were_persisted_in_different_orders_are_refused():
    table = dd.from_pandas(TABLE, npartitions=3)
    X, *others = (part.persist() for part in parts(table))
    assert_allclose(MODEL.score(X, *others), MODEL.score(*parts(TABLE)))
    for figure in figures(X.map_partitions(lambda rows: rows[::-1]).persist(), *others):
        with pytest.raises(ValueError, match=r"another order.*persist"):
            figure()


def test_a_random_order_without_a_seed_is_refused():
    unseeded = np.random.default_rng(1)
    frame = dd.from_pandas(TABLE, npartitions=3).map_partitions(lambda rows: rows.sample(frac=1))
    array = da.from_array(TABLE[[*NAMES, "y", "w", "offset"]].to_numpy(), chunks=(32, -1))
    array = array.map_blocks(lambda rows: unseeded.permutation(rows), meta=np.empty((0, 0)))
    for given in (parts(frame), (array[:, :3], *array[:, 3:].T)):
        for figure in figures(*given):
            with dask.config.set(scheduler="synchronous"), pytest.raises(ValueError, match="persist"):
                figure()


def test_the_rows_of_an_array_may_be_picked_in_any_order():
    array = da.from_array(TABLE[[*NAMES, "y"]].to_numpy(), chunks=(32, -1))[TABLE["key"].to_numpy()]
    found, expected = (bl.BestLinearModel().fit(rows[:, :3], rows[:, 3]) for rows in (array, array.compute()))
    assert_allclose(found.coef_, expected.coef_)


def test_values_of_grouped_parquet_files_are_refused_and_their_frames_are_paired(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(4000, 8)), columns=list("abcdefgh"))
    table = table.assign(id=rng.integers(0, 1500, 4000), spare=0.5, y=2 * table["a"])
    dd.from_pandas(table, npartitions=8).to_parquet(tmp_path)
    means = dd.read_parquet(tmp_path).groupby("id").mean()
    X, y, model = means[list("abcdefgh")], means["y"], bl.BestLinearModel(bl.Sparse(1))
    assert model.fit(X, y).coef_[0] == pytest.approx(2)
    for pair in [(X.values, y.values), (X, y.values)]:
        with pytest.raises(ValueError, match="different orders"):
            model.fit(*pair)
