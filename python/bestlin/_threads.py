"""How many threads a call gets.

With OMP_PROC_BIND set, each OpenMP runtime pins the main thread as it loads, and every later one sees a
single core. So the package imports this module before anything that brings a runtime of its own.
"""

import os
from functools import cache
from importlib import import_module
from numbers import Integral
from typing import Any

import joblib
from threadpoolctl import threadpool_info

from ._parameters import integer
from ._warn import warn

_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY")


def _binds_threads() -> bool:
    return hasattr(os, "sched_getaffinity") and any(
        os.environ.get(name, "").lower() not in ("", "false") for name in _BINDING_VARIABLES
    )


@cache
def _cpu_count() -> int:
    """Unlike OpenMP, joblib respects a container's CPU quota."""
    return int(joblib.cpu_count())


@cache
def _warn_once_if_pinned() -> None:
    # Under a user's own taskset the other runtimes see one core too.
    if (
        _binds_threads()
        and len(os.sched_getaffinity(0)) == 1
        and any(pool["user_api"] == "openmp" and pool["num_threads"] > 1 for pool in threadpool_info())
    ):
        warn(
            "bestlin is running on one core, because OMP_PROC_BIND is set and another library has pinned "
            "this thread. Unset OMP_PROC_BIND, or set it before Python starts and import bestlin first. "
            "Importing adelie sets it.",
            RuntimeWarning,
        )


def _load_core() -> Any:
    if not _binds_threads():
        return import_module("bestlin._core")
    cores = os.sched_getaffinity(0)
    _cpu_count()
    core = import_module("bestlin._core")
    core.thread_limit()  # LLVM's runtime counts the cores at its first call, and not as it loads.
    os.sched_setaffinity(0, cores)  # The next runtime should see them all too.
    return core


_thread_limit = _load_core().thread_limit


def thread_count(n_threads: Any) -> int:
    is_default = n_threads is None or (isinstance(n_threads, Integral) and n_threads == -1)
    count = min(_thread_limit(), _cpu_count()) if is_default else integer(n_threads, "n_threads", 1)
    if _cpu_count() == 1 and (is_default or count > 1):
        _warn_once_if_pinned()
    return int(count)
