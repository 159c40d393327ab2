"""Signals, exceptions, forks, threads, instruction sets and memory."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from references import regression, uneven_weights
from threadpoolctl import threadpool_limits

import bestlin as bl

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's fork, /proc and rlimits")

PREAMBLE = """
import os, signal, threading
import numpy as np
import bestlin as bl

rng = np.random.default_rng(0)
"""


def output_of(script, first="", **environment):
    """Runs in a new process, where a crash or a hang fails only this test."""
    done = subprocess.run(
        [sys.executable, "-c", first + PREAMBLE + textwrap.dedent(script)],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@on_linux
def test_ctrl_c_stops_long_calls_and_the_estimator_fits_again():
    # Left alone, each of these calls would take from seconds to hours.
    lines = output_of("""
        from sklearn.model_selection import LeaveOneOut

        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, y = rng.standard_normal((2000, 2000)), rng.standard_normal(2000)
        models = [
            bl.BestLinearModel(bl.Sparse(1000), search="deep", degree=2),
            bl.BestLinearModel(bl.L1Ball(50), degree=2),
            bl.BestLinearModelCV(cv=LeaveOneOut()),
        ]
        calls = [model.fit for model in models] + [
            lambda X, y: bl.fit_path(X, y, [bl.Sparse(k) for k in range(1, 1500)], search="deep"),
            lambda X, y: bl.pgd(X, y, None, step=1e-9, n_iter=200_000),
            lambda X, y: bl.pgd(X, y, None, batch_size=1, n_iter=100_000),
            lambda X, y: bl.BestLinearModelCV(rule="average", cv=LeaveOneOut()).fit(X, y),
            lambda X, y: bl.BestLinearModel(bl.L1Penalty(1e-4), loss="quantile", degree=2).fit(X[:, :200], y),
            lambda X, y: bl.inference(bl.BestLinearModel(bl.Sparse(300), keep=range(500)), X, y),
            lambda X, y: bl.posterior(X, X[:, :120].sum(axis=1) + y, verbose=True),
            lambda X, y: bl.SufficientStatistics.from_z(np.ones(6000), np.eye(6000), 9000),
        ]
        for call in calls:
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                call(X, y)
            except KeyboardInterrupt:
                print("interrupted")
        for model in models:
            was_fitted = hasattr(model, "coef_")
            print(was_fitted, model.fit(X[:20, :2], X[:20, 0]).score(X[20:, :2], X[20:, 0]) > 0.99)
    """)
    assert lines == ["interrupted"] * 11 + ["False True"] * 3


class UsersError(Exception):
    pass


@pytest.mark.parametrize("kind", [UsersError, KeyboardInterrupt, StopIteration])
@pytest.mark.parametrize(
    "call",
    [
        lambda X, y, f: bl.pgd(X, y, bl.Sparse(2), callback=lambda *state: f(None)),
        lambda X, y, f: bl.pgd(X, y, bl.Projection(f), batch_size=10),
        lambda X, y, f: bl.BestLinearModel(bl.Projection(f), n_threads=4).fit(X, np.c_[y, y]),
        lambda X, y, f: bl.BestLinearModel(bl.Projection(f), activation="relu").fit(X, y),
        lambda X, y, f: bl.BestLinearModelCV([bl.Sparse(2), bl.Projection(f)], n_threads=4).fit(X, y),
        lambda X, y, f: bl.fit_path(X, y, [bl.L1Ball(1), bl.Projection(f, convex=True)]),
    ],
)
def test_a_users_exception_arrives_intact(call, kind):
    error, calls = kind("mine"), []

    def fail_at_the_third_call(v):
        calls.append(v)
        if len(calls) == 3:
            raise error
        return v

    with pytest.raises(kind) as caught:
        call(*regression(50, 8), fail_at_the_third_call)
    assert caught.value is error
    assert caught.traceback[-1].name == "fail_at_the_third_call"


def test_a_callback_may_itself_fit():
    X, y = regression(50, 8)
    inner = []
    trace = bl.pgd(X, y, None, n_iter=3, callback=lambda *_: inner.append(bl.pgd(X, y, None, n_iter=3).coefs))
    np.testing.assert_array_equal(inner, [trace.coefs] * 3)


@on_linux
def test_a_forked_child_fits_after_its_parent_used_threads():
    lines = output_of("""
        X, y = rng.standard_normal((4000, 500)), rng.standard_normal(4000)
        fit = lambda: bl.BestLinearModel(bl.Sparse(5), n_threads=4).fit(X, y).coef_
        expected = fit()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if np.array_equal(fit(), expected) else 1)
        print(os.wait()[1], np.array_equal(fit(), expected))
    """)
    assert lines == ["0 True"]


@on_linux
def test_memory_does_not_grow_and_too_large_a_request_is_an_error():
    lines = output_of("""
        import resource

        def pages(field):
            with open("/proc/self/statm") as file:
                return int(file.read().split()[field]) * resource.getpagesize()

        X, y = rng.standard_normal((40, 300)), rng.standard_normal(40)
        constraints = [bl.Sparse(2), bl.L1Ball(0.1), bl.L2Ball(0.01), bl.Sparse(-1)]
        for round in range(2):
            before = pages(1)
            for constraint in constraints * 100:
                try:
                    bl.BestLinearModel(constraint, search="fast").fit(X, y)
                except ValueError:
                    pass
        print(pages(1) - before < 2**20)

        wide, tall = rng.standard_normal((10, 6000)), rng.standard_normal((20_000, 150))
        bl.BestLinearModel(bl.Sparse(2)).fit(tall, tall[:, 0])  # Starts the threads.
        resource.setrlimit(resource.RLIMIT_AS, (pages(0) + 200 * 2**20,) * 2)
        for call in (
            lambda: bl.BestLinearModel(bl.Sparse(2), degree=2).fit(wide, y[:10]),
            lambda: bl.BestLinearModelCV(degree=2).fit(wide, y[:10]),
            lambda: bl.pgd(X, y, None, n_iter=10**6),
        ):
            try:
                call()
            except MemoryError as error:
                print("memory" in str(error))
        print(bl.BestLinearModel(bl.Sparse(1)).fit(X, X[:, 7]).support_)
    """)
    assert lines == ["True"] * 4 + ["[7]"]


def many_results(X, y, n_threads=None):
    """Coefficients from every solver, on data large enough to be shared among threads."""
    p, w = X.shape[1], uneven_weights(len(y))
    candidates = [None, bl.Sparse(8), bl.L1Ball(2), bl.L2Ball(0.3), bl.GroupSparse(3, np.arange(p) // 4)]
    cv = bl.BestLinearModelCV([bl.Sparse(3), bl.Sparse(9), bl.L1Ball(1)], cv=3, n_threads=n_threads).fit(
        X, y, w
    )
    search = "fast" if len(y) > 1000 else "auto"  # There the restarts would take seconds.
    relu = bl.BestLinearModel(bl.Sparse(3), activation="softplus", search=search, n_threads=n_threads).fit(
        X, y
    )
    return [
        bl.fit_path(X, y, candidates, keep=[2], n_threads=n_threads).coefs,
        bl.fit_path(X[:, :40], y, bl.Sparse(5), degree=2, n_threads=n_threads).coefs,
        cv.cv_results_["mean_mse"],
        cv.coef_,
        relu.predict(X),
        bl.pgd(X, y, bl.Sparse(5), n_iter=3, n_threads=n_threads).coefs,
        bl.pgd(X, y, None, n_iter=1, batch_size=100, n_threads=n_threads).coefs,
    ]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n", "p"), [(5003, 101), (151, 3001)])
def test_results_are_bit_identical_across_thread_counts(n, p, order):
    X, y = regression(n, p)
    first, *others = (many_results(np.asarray(X, order=order), y, threads) for threads in (1, 2, 3))
    for results in others:
        for found, expected in zip(results, first, strict=True):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f8", "F"), ("f4", "C"), ("f4", "F")])
def test_every_instruction_set_gives_the_same_fits(dtype, order):
    X, y = regression(203, 77)
    X, before = np.asarray(X, dtype, order), bl.simd_level()
    expected = many_results(X.astype(float), y)
    assert "baseline" in bl.simd_levels()
    try:
        for level in bl.simd_levels():
            bl.set_simd_level(level)
            assert bl.simd_level() == level
            for found, wanted in zip(many_results(X, y), expected, strict=True):
                np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-9)
    finally:
        bl.set_simd_level(before)


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(ValueError, match="baseline"):
        bl.set_simd_level("mmx")


def test_fits_may_run_side_by_side_and_under_threadpoolctl():
    def fit(seed):
        return bl.BestLinearModel(bl.Sparse(5)).fit(*regression(1000, 200, seed)).coef_

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit, range(8)))
    with threadpool_limits(1):
        np.testing.assert_array_equal(together, [fit(seed) for seed in range(8)])


def test_the_interpreter_can_exit_under_a_thread_that_is_still_fitting():
    lines = output_of("""
        import time
        X, y = rng.random((200, 4000)), rng.random(200)
        started = threading.Event()

        def fit_for_ever():
            while True:
                started.set()
                bl.BestLinearModel(bl.Sparse(50), search="deep").fit(X, y)

        class Lingers:
            def __del__(self, wait=time.sleep):
                wait(0.4)

        os.lingers = Lingers()
        threading.Thread(target=fit_for_ever, daemon=True).start()
        print(started.wait())
        time.sleep(0.1)
    """)
    assert lines == ["True"]


@on_linux
def test_a_child_that_first_imports_bestlin_after_its_parent_used_openmp_does_not_hang():
    parent = """
import ctypes, os, signal
body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1").GOMP_parallel(body, None, 2, 0)
if child := os.fork():
    os._exit(os.waitpid(child, 0)[1] != 0)
signal.alarm(60)
"""
    script = """
        X = rng.random((800, 3000))
        print(bl.BestLinearModel(bl.Sparse(1), n_threads=2).fit(X, X[:, 9]).support_)
    """
    assert output_of(script, first=parent) == ["[9]"]


@on_linux
def test_importing_starts_no_notebook_widgets_and_bound_threads_still_get_every_core():
    script = "import sys; print('tqdm.auto' in sys.modules, bl._threads.thread_count(None))"
    assert output_of(script, OMP_PROC_BIND="true") == [f"False {bl._threads.thread_count(None)}"]
