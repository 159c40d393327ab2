"""Peers that choose k columns or groups: OMP, abess and L0Learn."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from joblib import cpu_count
from sklearn.linear_model import OrthogonalMatchingPursuit, OrthogonalMatchingPursuitCV

from bench import accuracy
from bench.fits import measure_fit
from bench.measure import Measurement
from bench.results import fastest
from bench.settings import Settings
from bench.workloads import Problem


def fixed_size(problem: Problem, settings: Settings) -> list[Measurement]:
    """The peers that read X in the order given, asked for as many columns as were planted."""
    found = omp(problem, problem.k, settings)
    if settings.has_peer("abess"):
        found.append(_abess(problem, settings, support_size=problem.k))
    return found


def omp(problem: Problem, k: int, settings: Settings) -> list[Measurement]:
    if not settings.peers:
        return []
    n, p = problem.X.shape
    # A Gram matrix can pay only when X is tall.
    variants = [
        OrthogonalMatchingPursuit(n_nonzero_coefs=k, precompute=precompute)
        for precompute in ([False, True] if n > p else [False])
    ]
    return [fastest(measure_fit("OMP", variant, problem, settings) for variant in variants)]


def cross_validated(problem: Problem, max_k: int, folds: int, settings: Settings) -> list[Measurement]:
    """Peers that choose a size from 1 to `max_k` by cross-validation, and refit."""
    if not settings.peers:
        return []
    # Threads in BLAS, or processes over the folds: either may be the better use of the cores.
    variants = [OrthogonalMatchingPursuitCV(max_iter=max_k, cv=folds, n_jobs=jobs) for jobs in (1, -1)]
    found = [fastest(measure_fit("OMP-CV", variant, problem, settings) for variant in variants)]
    if settings.has_peer("abess"):
        found.append(_abess(problem, settings, support_size=range(1, max_k + 1), cv=folds))
    return found


def grouped(problem: Problem, k: int, groups: np.ndarray, settings: Settings) -> list[Measurement]:
    return [_abess(problem, settings, support_size=k, group=groups)] if settings.has_peer("abess") else []


def _abess(problem: Problem, settings: Settings, **options: object) -> Measurement:
    from abess import LinearRegression

    return measure_fit("abess", LinearRegression(thread=cpu_count(), **options), problem, settings)


def l0learn(problem: Problem, settings: Settings) -> list[Measurement]:
    """In its own interpreter, always column-major. Moving the data and refitting are not timed."""
    python, repeats = settings.l0learn_python, settings.repeats
    if not settings.peers or python is None:
        return []
    with tempfile.TemporaryDirectory(prefix="bestlin-bench-") as folder:
        data = Path(folder) / "problem.npz"
        # It would otherwise reorder X in place, in the warm-up.
        np.savez(data, X=np.asfortranarray(problem.X), y=problem.y)
        finished = subprocess.run(
            [python, "-m", "bench.peers.l0learn_worker", str(data), str(problem.k), str(repeats)],
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            check=False,
        )
    if finished.returncode != 0:
        print(f"L0Learn is left out: it exited with status {finished.returncode}", file=sys.stderr)
        return []
    answer = json.loads(finished.stdout)
    loss = accuracy.refitted_loss(problem, np.array(answer["support"], dtype=int))
    return [Measurement("L0Learn", answer["seconds"], loss, extra_bytes=answer["extra_bytes"])]
