"""Dask arrays: on every scheduler, however they are chunked, and when a chunk or a worker fails."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GroupKFold, ShuffleSplit, StratifiedKFold, TimeSeriesSplit

from bestlin import BestLinearModel, BestLinearModelCV, L1Ball, Sparse, _core, fit_path, pgd

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

ROWS, COLUMNS = 120, 12


def make_data(rows=ROWS, columns=COLUMNS):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = X[:, [1, 4, 7]] @ [2.0, -1.0, 1.5] + 3 + 0.5 * rng.normal(size=rows)
    return X, y, rng.uniform(0.5, 2, rows)


X, y, weights = make_data()


def assert_same_model(model, reference):
    assert_array_equal(model.support_, reference.support_)
    assert_allclose(model.coef_, reference.coef_, rtol=0, atol=1e-8)
    assert_allclose(model.intercept_, reference.intercept_, rtol=1e-8)


def fit(X, y, sample_weight=None, **options):
    return BestLinearModel(Sparse(3), **options).fit(X, y, sample_weight)


def watched(values, chunks, on_read):
    """A lazy array that calls on_read with the number of each chunk that it reads."""

    def read(block, block_id):
        on_read(block_id[0])
        return block

    return da.from_array(values, chunks=(chunks, -1)).map_blocks(read, meta=values[:0, :0])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    folder = str(tmp_path_factory.mktemp("workers"))
    with distributed.LocalCluster(n_workers=2, local_directory=folder, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


def test_importing_bestlin_does_not_import_dask():
    script = (
        "import sys, bestlin; bestlin.BestLinearModel().fit([[0], [1]], [0, 1]); print('dask' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize(
    "chunks", [-1, (50, -1), (2, -1), (50, 5), ((0, 1, 70, 0, 49, 0), -1), ((0, 60, 60), (5, 0, 7))], ids=str
)
def test_any_chunks_give_the_same_model(scheduler, chunks):
    lazy = da.from_array(X, chunks=chunks)
    with dask.config.set(scheduler=scheduler):
        model = fit(lazy, da.from_array(y, chunks=33), da.from_array(weights, chunks=(7,)))
        assert_allclose(model.predict(lazy).compute(), X @ model.coef_ + model.intercept_)
    assert_same_model(model, fit(X, y, weights))


@pytest.mark.parametrize("lazy", ["X", "y", "w", "Xy", "Xw", "yw"])
def test_numpy_and_dask_inputs_mix(lazy):
    given = {"X": X, "y": y, "w": weights}
    inputs = [da.from_array(v, chunks=50) if name in lazy else v for name, v in given.items()]
    assert_same_model(fit(*inputs), fit(X, y, weights))


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
@pytest.mark.parametrize("chunks", [(50, -1), (50, 5)], ids=str)
def test_sparse_chunks(layout, chunks):
    thin = X * (X > 0)
    lazy = da.from_array(thin, chunks=chunks).map_blocks(layout)
    model = fit(lazy, y)
    assert_same_model(model, fit(thin, y))
    assert_allclose(model.predict(lazy).compute(), model.predict(thin))


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("constraint", [None, Sparse(4), L1Ball(6.0)], ids=repr)
def test_a_column_that_is_full_in_one_sparse_chunk_and_empty_in_another(layout, constraint):
    sorted_by_site = np.c_[X * (X > 0), np.arange(ROWS) < 60]
    response = y + 4 * sorted_by_site[:, -1]
    lazy = da.from_array(sorted_by_site, chunks=(40, -1)).map_blocks(layout)
    assert_same_model(*(BestLinearModel(constraint).fit(form, response) for form in (lazy, sorted_by_site)))


@pytest.mark.parametrize("options", [{"degree": 2}, {"activation": "softplus"}, {"fit_intercept": False}])
def test_options_reach_the_chunks(options):
    lazy = da.from_array(X, chunks=(50, -1))
    model, reference = fit(lazy, y, **options), fit(X, y, **options)
    assert_same_model(model, reference)
    assert_allclose(model.predict(lazy).compute(), reference.predict(X), atol=1e-8)


@pytest.mark.parametrize("targets", [1, 3])
def test_several_targets(targets):
    Y = np.column_stack([y, X[:, 0] - y, weights])[:, :targets]
    lazy = da.from_array(X, chunks=(50, -1))
    model = BestLinearModel(L1Ball(2.0)).fit(lazy, da.from_array(Y, chunks=(70, 2)))
    assert_same_model(model, BestLinearModel(L1Ball(2.0)).fit(X, Y))
    predicted = model.predict(lazy)
    assert predicted.shape == Y.shape
    assert_allclose(predicted.compute(), X @ model.coef_.T + model.intercept_)


@pytest.mark.parametrize("constraint", [None, Sparse(3), L1Ball(2.0)], ids=repr)
def test_large_means_cost_no_accuracy(constraint):
    far = X + 1e9
    # The first chunk is far from the rest but has no weight, so it must not set the shifts.
    far[:30] = 0
    w = np.where(np.arange(ROWS) < 30, 0, weights)
    model = BestLinearModel(constraint).fit(da.from_array(far, chunks=(30, -1)), y, w)
    reference = BestLinearModel(constraint).fit(far[30:] - 1e9, y[30:], w[30:])
    assert_allclose(model.coef_, reference.coef_, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    "cv",
    [
        StratifiedKFold(3),
        GroupKFold(3),
        TimeSeriesSplit(3),
        ShuffleSplit(3, random_state=0),
        [(np.r_[70:0:-1, 5, 5], np.arange(ROWS) > 90)],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_folds_cross_the_chunks(cv):
    grades = np.digitize(y, [2, 4])
    groups = np.arange(ROWS) % 7 if isinstance(cv, GroupKFold) else None
    search = partial(BestLinearModelCV, [Sparse(1), Sparse(3), L1Ball(0.5)], ridge=[0, 0.1], cv=cv)
    lazy_groups = None if groups is None else da.from_array(groups, chunks=11)
    lazy = da.from_array(X, chunks=((50, 0, 45, 25), -1))
    model = search().fit(lazy, da.from_array(grades, chunks=33), weights, lazy_groups)
    reference = search().fit(X, grades, weights, groups)
    assert_allclose(model.cv_results_["mean_mse"], reference.cv_results_["mean_mse"], rtol=1e-8)
    assert_same_model(model, reference)


def test_pgd_takes_full_batches_only():
    lazy = da.from_array(X, chunks=(50, -1))
    trace, reference = (pgd(data, y, Sparse(3), n_iter=5) for data in (lazy, X))
    assert_allclose(trace.coefs, reference.coefs, atol=1e-8)
    assert_allclose(trace.losses, reference.losses, rtol=1e-8)
    with pytest.raises(ValueError, match="batch_size needs X in memory"):
        pgd(lazy, y, Sparse(3), batch_size=10)


def test_each_pass_reads_each_chunk_once():
    reads = []
    w = np.where(np.arange(ROWS) < 30, 0, weights)
    passes = fit(watched(X, 30, reads.append), y, w).report_.passes
    # The shifts come from the first chunk that has any weight.
    assert np.bincount(reads).tolist() == [passes + 1, passes + 1, passes, passes]


def test_a_lazy_y_is_computed_once():
    reads = []
    lazy_y = watched(y[:, None], 40, reads.append)[:, 0]
    BestLinearModelCV([Sparse(1), Sparse(3)], cv=2).fit(da.from_array(X, chunks=(50, -1)), lazy_y)
    assert sorted(reads) == [0, 1, 2]


def test_predict_is_lazy_and_score_reads_once():
    reads = []
    lazy, model = watched(X, 40, reads.append), fit(X, y)
    predicted = model.predict(lazy)
    assert (predicted.chunks, predicted.dtype, reads) == (((40, 40, 40),), np.float64, [])
    score = model.score(lazy, da.from_array(y, chunks=33), da.from_array(weights, chunks=50))
    assert score == pytest.approx(model.score(X, y, weights))
    assert sorted(reads) == [0, 1, 2]


def test_lazy_predictions_outlive_a_refit():
    model = fit(X, y)
    expected, predicted = model.predict(X), model.predict(da.from_array(X, chunks=50))
    model.fit(X, -y)
    assert_allclose(predicted.compute(), expected)


def test_tasks_use_one_thread(monkeypatch):
    threads, answer, predict = set(), _core.answer, _core.predict
    monkeypatch.setattr(_core, "answer", lambda *given: threads.add(given[3]) or answer(*given))
    monkeypatch.setattr(_core, "predict", lambda *given: threads.add(given[3].threads) or predict(*given))
    lazy = da.from_array(X, chunks=50)
    fit(lazy, y, n_threads=4).predict(lazy).compute()
    assert threads == {1}


def test_unknown_chunk_sizes():
    lazy = da.from_array(X, chunks=(50, 5))
    kept, known = lazy[lazy[:, 0] > 0], X[:, 0] > 0
    model = fit(X, y)
    assert_allclose(model.predict(kept).compute(), model.predict(X[known]))
    assert_same_model(fit(kept, da.from_array(y, chunks=50)[lazy[:, 0] > 0]), fit(X[known], y[known]))
    assert_same_model(fit(kept, y[known]), fit(X[known], y[known]))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((X[:, 0], y), "must be 2-d"),
        ((X[:0], y[:0]), "at least one row"),
        ((X.astype(str), y), "X has dtype"),
        ((X, y + 1j), "y has dtype"),
        ((X, y[1:]), "120 rows but y has shape"),
        ((X, y, X), "sample_weight has shape"),
        ((X, np.where(y > 6, np.nan, y)), "y contains NaN"),
        ((X, np.ma.masked_greater(y, 6)), "y contains NaN"),
        ((X, y, -weights), "negative"),
        ((X, y, 0 * weights), "all zero"),
    ],
)
def test_bad_arrays_are_refused(inputs, message):
    with pytest.raises(ValueError, match=message):
        fit(*(da.from_array(values, chunks=50) for values in inputs))


def test_chunks_that_belie_their_shape_are_refused():
    lazy = da.from_array(X, chunks=(40, -1))
    for cut in (np.s_[1:], np.s_[:, 1:]):
        with pytest.raises(ValueError, match="A chunk of X has shape"):
            fit(lazy.map_blocks(lambda block, cut=cut: block[cut], meta=X[:0, :0]), y)


def test_a_dask_dataframe_is_fitted_with_its_names_after_its_partitions_are_merged(tmp_path):
    frames = pytest.importorskip("dask.dataframe")
    names = [f"x{j}" for j in range(COLUMNS)]
    frames.from_array(np.c_[X, y], 20, [*names, "y"]).to_parquet(tmp_path)
    table = frames.read_parquet(tmp_path)
    model = fit(table[names[:8]], table["y"])
    assert_same_model(model, fit(X[:, :8], y))
    assert model.feature_names_in_.tolist() == names[:8]


@pytest.mark.parametrize(
    "change", [lambda rng, block: rng.permutation(block), lambda rng, block: block + rng.random()]
)
def test_chunks_that_change_between_passes_are_refused(change):
    rng = np.random.default_rng(0)
    restless = da.from_array(X, chunks=(40, -1)).map_blocks(lambda block: change(rng, block), meta=X[:0, :0])
    with dask.config.set(scheduler="synchronous"), pytest.raises(ValueError, match="persist"):
        fit(restless, y)


@pytest.mark.parametrize("constraint", [Sparse(3), L1Ball(0.5)], ids=repr)
def test_an_activation_on_wide_chunks_gives_the_model_of_an_array(constraint):
    wide, target, _ = make_data(columns=400)
    weighted = np.arange(ROWS) >= 30  # The first chunk has no row that counts.
    lazy, eager = (
        BestLinearModel(constraint, activation="softplus").fit(form, target, weighted)
        for form in (da.from_array(wide, chunks=(30, -1)), wide)
    )
    assert_allclose(lazy.coef_, eager.coef_, atol=1e-6)


def test_a_cluster_gives_the_same_bits_as_threads(client):
    lazy, lazy_y = da.from_array(X, chunks=(13, 5)), da.from_array(y, chunks=33)
    with dask.config.set(scheduler="threads"):
        reference = fit(lazy, lazy_y, weights)
    for data in (lazy, lazy.persist()):
        model = fit(data, lazy_y, weights)
        assert_array_equal(model.coef_, reference.coef_)
    assert_same_model(model, fit(X, y, weights))
    assert model.score(lazy, lazy_y) == pytest.approx(model.score(X, y))


def test_paths_and_folds_on_a_cluster(client):
    lazy, candidates = da.from_array(X + 1e6, chunks=(40, -1)), [Sparse(1), Sparse(3), L1Ball(2.0)]
    path, reference = (fit_path(data, y, candidates) for data in (lazy, X + 1e6))
    assert_allclose(path.coefs, reference.coefs, atol=1e-8)
    assert_same_model(*(BestLinearModelCV(candidates, cv=3).fit(data, y) for data in (lazy, X + 1e6)))


def test_data_is_sent_to_the_cluster_once(client, monkeypatch):
    big_X, big_y, big_weights = make_data(rows=20_000)
    sent, send = [], client._send_to_scheduler

    def weigh(message):
        sent.append(sum(memoryview(frame).nbytes for frame in distributed.protocol.dumps(message)))
        send(message)

    monkeypatch.setattr(client, "_send_to_scheduler", weigh)
    lazy = 2 * da.from_array(big_X, chunks=(5_000, -1))
    pgd(lazy, big_y, Sparse(3), sample_weight=big_weights, step=1e-6, n_iter=10)
    once = big_X.nbytes + big_y.nbytes + big_weights.nbytes
    assert once < sum(sent) < once + 2 * big_y.nbytes


def test_errors_arrive_from_the_workers_with_their_cause(client):
    spoilt = X.copy()
    spoilt[100, 9] = np.nan
    lazy = da.from_array(spoilt, chunks=(40, 5))
    with pytest.raises(ValueError, match=r"Column 9 .*NaN"):
        fit(lazy, y)
    with pytest.raises(ValueError, match=r"Column 9 .*NaN"):
        fit(X, y).predict(lazy).compute()

    def lose_file(chunk):
        if chunk == 2:
            raise FileNotFoundError("chunk-2.npy")

    with pytest.raises(FileNotFoundError, match=r"chunk-2\.npy"):
        fit(watched(X, 40, lose_file), y)


def test_killing_a_worker_during_a_fit_gives_the_same_model(client, tmp_path):
    lazy_y, tally, test_process = da.from_array(y, chunks=33), tmp_path / "reads", os.getpid()

    def die_in_second_pass(chunk):
        if chunk == 3:
            with tally.open("ab") as reads:
                reads.write(b".")
            if tally.stat().st_size == 2 and os.getpid() != test_process:
                os._exit(1)

    before = set(client.run(os.getpid).values())
    model = fit(watched(X, 15, die_in_second_pass), lazy_y, weights)
    client.wait_for_workers(2, timeout=60)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_array_equal(model.coef_, fit(da.from_array(X, chunks=(15, -1)), lazy_y, weights).coef_)
    assert_same_model(model, fit(X, y, weights))
