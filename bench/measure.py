"""Time one call and find its peak memory.

Only the standard library is imported, because L0Learn's interpreter uses this file too.
"""

import ctypes
import gc
import math
import platform
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Answer = TypeVar("Answer")

# Idle OpenBLAS and OpenMP threads spin for up to 0.1 s, on cores that the next contestant needs.
PAUSE_SECONDS = 0.2
# A sample of a very quick call is the mean of enough calls to last this long.
SAMPLE_SECONDS = 0.02
# Repeats stop once all the calls have taken this long.
BUDGET_SECONDS = 2.5
# A warm-up changes little in a call this slow, so the first call stands. Import and compile beforehand.
SLOW_SECONDS = 5.0


@dataclass
class Measurement:
    """What one contestant took for one job, and how well it did. A lower loss is better."""

    name: str
    seconds: float
    loss: float | None = None
    passes: float | None = None
    extra_bytes: int | None = None


def measure(name: str, call: Callable[[], Answer], repeats: int) -> tuple[Measurement, Answer]:
    """Pause, warm up, and return the best time of up to `repeats` samples with the last answer."""
    _settle_malloc()
    time.sleep(PAUSE_SECONDS)
    deadline = time.perf_counter() + BUDGET_SECONDS
    seconds, extra_bytes, answer = _watch_memory(call)
    if seconds > SLOW_SECONDS:
        return Measurement(name, seconds, extra_bytes=extra_bytes), answer
    if seconds < BUDGET_SECONDS / 5:
        # The first call also paid for imports and thread pools, which would swamp a small job.
        seconds, extra_bytes, answer = _watch_memory(call)

    calls = math.ceil(SAMPLE_SECONDS / seconds)
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(calls):
            answer = call()
        end = time.perf_counter()
        seconds = min(seconds, (end - start) / calls)
        if end > deadline:
            break
    return Measurement(name, seconds, extra_bytes=extra_bytes), answer


def time_once(call: Callable[[], Answer]) -> tuple[float, Answer]:
    """The seconds that one call takes, and its answer."""
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def peak_resident_bytes() -> int:
    """The most memory that this process has held. Linux only."""
    found = re.search(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found is not None
    return 1024 * int(found[1])


def _settle_malloc() -> None:
    """Free one large block, after which glibc reuses smaller ones, as in any long-lived process.

    Before that, page faults triple OMP's time on small problems, and L0Learn 0.4.3 crashes at p = 20,000.
    """
    bytes(31 << 20)


def _watch_memory(call: Callable[[], Answer]) -> tuple[float, int | None, Answer]:
    """Time one call and find by how much it raises resident memory, that of C++ code included."""
    if sys.platform != "linux":
        seconds, answer = time_once(call)
        return seconds, None, answer
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        # Freed memory that malloc still holds would be reused unseen.
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present size.
    before = peak_resident_bytes()
    seconds, answer = time_once(call)
    return seconds, max(0, peak_resident_bytes() - before), answer
