"""One contract for every form of X: the same answers as for a dense NumPy array, and the data unchanged."""

import subprocess
import sys
import tracemalloc
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from bestlin import (
    BestLinearModel,
    BestLinearModelCV,
    Box,
    GroupSparse,
    L1Ball,
    L2Ball,
    LowRank,
    Sparse,
    fit_path,
    pgd,
)

ROWS, COLUMNS = 150, 21
NAMES = [f"gene {j}" for j in range(COLUMNS)]

rng = np.random.default_rng(0)
# Every dtype holds these counts exactly. One row and one column are empty.
COUNTS = rng.binomial(2, 0.2, (ROWS, COLUMNS)).astype(np.float64)
COUNTS[7], COUNTS[:, 11] = 0, 0
Y = COUNTS[:, [2, 5, 17]] @ rng.normal(2, 1, (3, 2)) + 3 + 0.5 * rng.normal(size=(ROWS, 2))
y, WEIGHTS = Y[:, 0], rng.integers(0, 4, ROWS).astype(np.float64)
REALS = COUNTS * rng.uniform(0.5, 1.5, COUNTS.shape)
VALUES = {"reals": REALS, "counts": COUNTS, "signed": 127 - 127.5 * COUNTS - (COUNTS == 1) / 2}
VALUES |= {"unsigned": 127 * COUNTS, "flags": 1.0 * (COUNTS > 0)}


def pandas_frame(X, names=None):
    return pytest.importorskip("pandas").DataFrame(X, columns=names)


def polars_frame(X, names=None):
    return pytest.importorskip("polars").from_numpy(X, schema=names, orient="row")


def dask_array(X, chunks):
    return pytest.importorskip("dask.array").from_array(X, chunks=chunks)


def wide_indices(X):
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def untidy(X):
    """CSR with each entry split in two, and the columns in falling order."""
    flipped = sparse.csr_array(X[:, ::-1])
    parts = np.repeat(flipped.data / 2, 2), np.repeat(X.shape[1] - 1 - flipped.indices, 2), 2 * flipped.indptr
    return sparse.csr_array(parts, shape=X.shape)


def memory_map(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


# The values that each form holds, and how to make it from them.
FORMS = {
    "column-major": ("reals", np.asfortranarray),
    "some columns": ("reals", lambda X: np.hstack([X, X + 1])[:, : X.shape[1]]),
    "some rows": ("reals", lambda X: np.asfortranarray(np.vstack([X + 1, X]))[len(X) :]),
    "strided": ("reals", lambda X: np.repeat(X, 2, axis=1)[:, ::2]),
    "reversed": ("reals", lambda X: X[::-1].copy()[::-1]),
    "big-endian": ("reals", lambda X: X.astype(">f8")),
    "lists": ("reals", np.ndarray.tolist),
    "float32": ("reals", lambda X: X.astype(np.float32)),
    "float32 column-major": ("reals", lambda X: X.astype(np.float32, order="F")),
    "int64": ("counts", lambda X: X.astype(np.int64)),
    "int8": ("signed", lambda X: X.astype(np.int8)),
    "int8 column-major": ("signed", lambda X: X.astype(np.int8, order="F")),
    "uint8": ("unsigned", lambda X: X.astype(np.uint8)),
    "uint8 column-major": ("unsigned", lambda X: X.astype(np.uint8, order="F")),
    "bool": ("flags", lambda X: X.astype(bool)),
    "csr": ("reals", sparse.csr_array),
    "csc": ("reals", sparse.csc_array),
    "csr_matrix": ("reals", sparse.csr_matrix),
    "csr 64-bit": ("reals", lambda X: wide_indices(sparse.csr_array(X))),
    "csc 64-bit": ("reals", lambda X: wide_indices(sparse.csc_array(X))),
    "csr untidy": ("reals", untidy),
    "csc untidy": ("reals", lambda X: untidy(X.T).T),
    "csr float32": ("reals", partial(sparse.csr_array, dtype=np.float32)),
    "csc int8": ("signed", partial(sparse.csc_array, dtype=np.int8)),
    "csr int64": ("counts", partial(sparse.csr_array, dtype=np.int64)),
    "csr bool": ("flags", partial(sparse.csr_array, dtype=bool)),
    "coo": ("reals", lambda X: untidy(X).tocoo()),
    "lil": ("reals", sparse.lil_array),
    "bsr": ("reals", partial(sparse.bsr_array, blocksize=(2, 3))),
    "pandas": ("reals", partial(pandas_frame, names=NAMES)),
    "pandas mixed": ("flags", lambda X: pandas_frame(X).astype({0: bool, 1: "Int64", 2: "boolean", 3: "i1"})),
    "pandas sparse": (
        "reals",
        lambda X: pandas_frame(X).astype(pytest.importorskip("pandas").SparseDtype(float, 0)),
    ),
    "polars": ("reals", partial(polars_frame, names=NAMES)),
    "polars mixed": ("flags", lambda X: polars_frame(X, NAMES).cast({"gene 0": bool, "gene 1": int})),
    "memory map": ("reals", np.ascontiguousarray),
    "memory map column-major": ("reals", np.asfortranarray),
    "dask": ("reals", partial(dask_array, chunks=(80, 12))),
    "dask int8": ("signed", lambda X: dask_array(X.astype(np.int8), (80, -1))),
    "dask csr": ("reals", lambda X: dask_array(X, (80, -1)).map_blocks(sparse.csr_matrix)),
}


def fitted(model, targets=y, weights=None):
    def job(X):
        model.fit(X, targets, weights)
        scores = [model.cv_results_["mean_mse"]] if hasattr(model, "cv_results_") else []
        return [model.coef_, model.intercept_, model.report_.loss, np.asarray(model.predict(X)), *scores]

    return job


def path(X):
    result = fit_path(X, y, [Sparse(1), Sparse(4), L1Ball(0.5), L1Ball(2.0)], standardize=True, tol=1e-12)
    return [result.coefs, result.intercepts, result.losses]


def trace(X):
    result = pgd(X, y, Sparse(3), n_iter=4, sample_weight=WEIGHTS)
    return [result.coefs, result.intercepts, result.losses]


Model = partial(BestLinearModel, standardize=True, tol=1e-12)
JOBS = {
    "ols": fitted(Model()),
    "sparse": fitted(Model(Sparse(3))),
    "sparse, weights, keep, ridge": fitted(Model(Sparse(3), keep=[0], ridge=0.1), weights=WEIGHTS),
    "sparse, no intercept": fitted(Model(Sparse(4), fit_intercept=False)),
    "sparse, degree 2": fitted(Model(Sparse(4), degree=2)),
    "groups": fitted(Model(GroupSparse(2, np.arange(COLUMNS) // 3))),
    "l1": fitted(Model(L1Ball(2.0))),
    "l2": fitted(Model(L2Ball(1.0))),
    "box": fitted(Model(Box(0, 0.5)), weights=WEIGHTS),
    "low rank": fitted(Model(LowRank(1)), Y),
    "cv": fitted(BestLinearModelCV([Sparse(2), Sparse(3), L1Ball(0.01)], cv=3, tol=1e-12), weights=WEIGHTS),
    "path": path,
    "pgd": trace,
}


@cache
def dense_answers(job, values):
    return JOBS[job](VALUES[values])


def assert_agree(answers, expected, tolerance=1e-8):
    for answer, reference in zip(answers, expected, strict=True):
        assert np.shape(answer) == np.shape(reference)
        assert_allclose(answer, reference, rtol=0, atol=tolerance * np.abs(reference).max())


def contents(X):
    """Copies of the arrays that X is stored in."""
    X = X.compute() if hasattr(X, "compute") else X
    if not sparse.issparse(X):
        return [np.array(X)]
    return [
        getattr(X, part).copy() for part in ("data", "indices", "indptr", "row", "col") if hasattr(X, part)
    ]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_agrees_with_dense_and_is_left_unchanged(form, job, request):
    values, make = FORMS[form]
    X = make(VALUES[values].copy())
    if form.startswith("memory map"):
        X = memory_map(X, request.getfixturevalue("tmp_path"))
    before = [*contents(X), Y.copy(), WEIGHTS.copy()]
    assert_agree(JOBS[job](X), dense_answers(job, values), 1e-4 if "float32" in form else 1e-8)
    for now, then in zip([*contents(X), Y, WEIGHTS], before, strict=True):
        assert_array_equal(now, then, strict=True)


@pytest.mark.parametrize("values", VALUES)
def test_the_dense_answers_are_right(values):
    X = VALUES[values]
    coef, intercept, _, predicted = dense_answers("ols", values)
    assert_agree([coef], [np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]])
    assert_agree([predicted], [X @ coef + intercept])


@pytest.fixture(scope="module")
def we8there(real_data):
    data = real_data("we8there")
    X = sparse.csr_matrix((data["data"], data["indices"], data["indptr"]), shape=tuple(data["shape"]))
    models = [Model(Sparse(20)), Model(L1Ball(1.0)), BestLinearModelCV([Sparse(5), Sparse(10)], cv=3)]
    jobs = [fitted(model, data["y"]) for model in models]
    return X, [(job, job(X.toarray())) for job in jobs]


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda X: X, id="csr"),
        pytest.param(lambda X: wide_indices(X.tocsc()), id="csc"),
        pytest.param(lambda X: X.astype(np.int8).toarray(), id="int8"),
        pytest.param(lambda X: dask_array(X, (2500, -1)), id="dask"),
    ],
)
def test_we8there(we8there, make):
    X, jobs = we8there
    for job, expected in jobs:
        assert_agree(job(make(X)), expected)


def test_a_sparse_matrix_too_large_to_make_dense():
    rng = np.random.default_rng(1)
    rows, columns = 100_000, 200_000  # 160 GB if dense.
    entries = np.repeat(np.arange(rows), 2), rng.zipf(1.3, 2 * rows) % columns
    X = sparse.csr_array((rng.normal(size=2 * rows), entries), shape=(rows, columns))
    model = BestLinearModel(Sparse(2)).fit(X, X[:, [3, 8]] @ [2.0, -1.0] + 5)
    assert_array_equal(model.support_, [3, 8])
    assert_allclose([*model.coef_[[3, 8]], model.intercept_], [2, -1, 5])


CORRUPTIONS = {
    "index too large": lambda X: X.indices.__setitem__(-1, 10**6),
    "negative index": lambda X: X.indices.__setitem__(0, -1),
    "index too large, out of order": lambda X: X.indices.__setitem__(0, 10**6),
    "falling indptr": lambda X: X.indptr.__setitem__(3, 0),
    "indptr past the end": lambda X: X.indptr.__setitem__(-1, 10**6),
    "indptr not from 0": lambda X: X.indptr.__setitem__(0, 1),
    "short indptr": lambda X: setattr(X, "indptr", X.indptr[:-1]),
    "short indices": lambda X: setattr(X, "indices", X.indices[:-5]),
    "short data": lambda X: setattr(X, "data", X.data[:-5]),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("dtype", [np.float64, np.int8, np.int64])
@pytest.mark.parametrize("seen_before", [False, True])
def test_corrupt_sparse_structures_are_refused(corruption, layout, dtype, seen_before):
    X = layout(COUNTS, dtype=dtype)
    # SciPy remembers that a matrix was canonical when it was last asked.
    model = BestLinearModel(Sparse(3)).fit(X if seen_before else COUNTS, y)
    CORRUPTIONS[corruption](X)
    for call in (lambda: model.fit(X, y), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="Sparse X is corrupt"):
            call()


def test_corrupt_coordinates_are_refused():
    X = sparse.coo_array(COUNTS)
    X.row[0] = 10**6
    with pytest.raises(ValueError, match="Sparse X is corrupt"):
        BestLinearModel().fit(X, y)


@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_duplicates_do_not_overflow_a_small_dtype(layout):
    X = untidy(200 * VALUES["flags"])
    X = X.tocoo() if layout == "coo" else X
    X.data = X.data.astype(np.int8)
    assert_agree(JOBS["sparse"](X), JOBS["sparse"](200 * VALUES["flags"]))


@pytest.mark.parametrize("form", ["column-major", "float32", "csr", "csc", "coo", "dask"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_reported_with_its_column(form, bad):
    spoilt = REALS.copy()
    spoilt[100, 13] = bad
    X, model = FORMS[form][1](spoilt), BestLinearModel(Sparse(3)).fit(REALS, y)
    for call in (lambda: model.fit(X, y), lambda: np.asarray(model.predict(X))):
        with pytest.raises(ValueError, match=r"Column 13 .*NaN"):
            call()


frames = pytest.mark.parametrize("frame", [pandas_frame, polars_frame])


def with_column(frame, values, dtype=None):
    """The counts, with other values in the column "gene 4"."""
    X = frame(COUNTS, NAMES)
    if frame is pandas_frame:
        return X.assign(**{"gene 4": pytest.importorskip("pandas").Series(values, dtype=dtype)})
    polars = pytest.importorskip("polars")
    return X.with_columns(polars.Series("gene 4", values, dtype=dtype and getattr(polars, dtype)))


@frames
def test_names_reach_keep_and_the_model(frame):
    X = frame(REALS, NAMES)
    model = BestLinearModel(Sparse(3), keep=["gene 9"]).fit(X, X["gene 0"] * 0 + y)
    assert_agree([model.coef_], [BestLinearModel(Sparse(3), keep=[9]).fit(REALS, y).coef_])
    assert list(model.feature_names_in_) == fit_path(X, y, Sparse(1)).feature_names == NAMES
    assert model.get_term_names(model.support_) == ["gene 2", "gene 5", "gene 9", "gene 17"]
    with pytest.raises(ValueError, match="keep lists 'gene 99'"):
        BestLinearModel(keep=["gene 99"]).fit(X, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[NAMES[::-1]])


@pytest.mark.parametrize(
    ("frame", "values", "dtype"),
    [
        *[
            (frame, values, None)
            for frame in (pandas_frame, polars_frame)
            for values in (["a", None], [1.5, np.nan], [1, None], [True, None])
        ],
        (pandas_frame, [1, None], "Int64"),
        (pandas_frame, [True, None], "boolean"),
        (pandas_frame, [1.5, None], "object"),
        (pandas_frame, [0, 1], "datetime64[ns]"),
        (polars_frame, [0, 1], "Date"),
        (polars_frame, [None, None], None),
    ],
)
def test_dates_and_missing_values_are_reported_by_name(frame, values, dtype):
    X = with_column(frame, values * (ROWS // 2), dtype)
    model = BestLinearModel(Sparse(3)).fit(frame(COUNTS, NAMES), y)
    for call in (lambda: model.fit(X, y), lambda: model.predict(X), lambda: BestLinearModelCV().fit(X, y)):
        with pytest.raises(ValueError, match="Column 'gene 4'"):
            call()


@pytest.mark.parametrize(
    ("frame", "dtype"),
    [(pandas_frame, None), (polars_frame, None), (pandas_frame, "category"), (polars_frame, "Categorical")],
)
def test_text_in_a_column_that_was_fitted_as_numbers_is_reported_by_name(frame, dtype):
    model = BestLinearModel(Sparse(3)).fit(frame(COUNTS, NAMES), y)
    with pytest.raises(ValueError, match="Column 'gene 4'"):
        model.predict(with_column(frame, ["a", "b"] * (ROWS // 2), dtype))


@pytest.mark.parametrize(
    "form",
    ["int8", "int8 column-major", "uint8", "bool", "float32", "some columns", "csr", "csc 64-bit", "map"],
)
def test_python_makes_no_copy(form, tmp_path):
    values = np.random.default_rng(2).integers(0, 2, (1000, 2000)).astype(np.float64)
    X = memory_map(values, tmp_path) if form == "map" else FORMS[form][1](values)
    tracemalloc.start()
    try:
        BestLinearModel(Sparse(2)).fit(X, values[:, 0] - values[:, 1]).predict(X)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < values.size / 4  # A quarter of a byte for each entry.


# A process of its own, since the core's memory shows only in the peak of the whole process.
GENOTYPES = """
import re, numpy as np, bestlin

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

X = np.random.default_rng(0).integers(0, 3, (8000, 8000), dtype=np.int8)
before = peak()
for data in (X, X.T):
    model = bestlin.BestLinearModel(bestlin.Sparse(2), n_threads=2).fit(data, data[:, 5] - 2.0 * data[:, 70])
    model.predict(data)
    assert model.support_.tolist() == [5, 70]
print((peak() - before) / X.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_genotypes_are_never_copied_to_floats():
    # A float32 copy would add 4.
    assert float(subprocess.check_output([sys.executable, "-c", GENOTYPES], text=True)) < 0.5


@pytest.mark.parametrize("unit", ["timedelta64[ms]", "datetime64[ms]"])
def test_dates_and_durations_are_refused(unit):
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    numbers = np.arange(6.0)
    times = np.array([1, 2, 3, 4, 5, "NaT"], dtype=unit)
    for y in (times, pd.Series(times), pd.DataFrame({"t": times}), pl.Series(times)):
        with pytest.raises(ValueError, match="y holds dates or durations"):
            BestLinearModel().fit(numbers[:, None], y)
    with pytest.raises(ValueError, match="X holds dates or durations"):
        BestLinearModel().fit(times[:, None], numbers)
