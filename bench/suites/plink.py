"""`Sparse(20)` on a mapped PLINK file: against int8, against the peers, and at 2.5 GB."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from bench import accuracy, workloads
from bench.fits import measure_fit
from bench.isolation import in_fresh_process
from bench.measure import Measurement, measure
from bench.peers import subset
from bench.results import Row
from bench.settings import Settings
from bench.workloads import Problem
from bestlin import BestLinearModel, Sparse, read_plink

K = 20
INT8_TARGET, PEER_TARGET = 1.0, 5.0
LOW_BITS = np.uint64(0x5555555555555555)


def run(settings: Settings) -> Iterator[Row]:
    for name, job, n, p, has_missing in (
        ("int8", _against_int8, 2_000, 10_000, False),
        ("int8", _against_int8, 10_000, 40_000, False),
        ("peers", _against_peers, 10_000, 40_000, True),
        ("alone", _alone, 50_000, 200_000, True),
    ):
        if not settings.wants(label := f"{name}, {n:,} × {p:,}"):
            continue
        with tempfile.TemporaryDirectory(prefix="bestlin-bench-", ignore_cleanup_errors=True) as folder:
            rng, stem = np.random.default_rng(settings.seed), Path(folder) / "cohort"
            write(stem, rng, n, p, has_missing)
            row = job(label, stem, workloads.plant(rng, read_plink(stem), K), settings)
        yield row


def _against_int8(job: str, stem: Path, problem: Problem, settings: Settings) -> Row:
    ours, note = _fit(problem, settings)
    unpacked = replace(problem, X=_calls(problem.X))
    peers = [measure_fit("int8", BestLinearModel(Sparse(K)), unpacked, settings)]
    return Row(job, ours, peers, INT8_TARGET, note=note)


def _against_peers(job: str, stem: Path, problem: Problem, settings: Settings) -> Row:
    ours, note = _fit(problem, settings)
    peers = []
    if settings.has_peer("adelie"):
        peers.append(in_fresh_process(_adelie, stem, problem, settings.repeats))
    if settings.peers:
        X = np.empty(problem.X.shape, np.float32, order="F")
        for block, values in _blocks(problem.X):
            X[:, block] = (values - values.mean(axis=0)) / values.std(axis=0)
        peers += subset.omp(replace(problem, X=X), K, settings)
    return Row(job, ours, peers, PEER_TARGET, note=note)


def _alone(job: str, stem: Path, problem: Problem, settings: Settings) -> Row:
    ours, note = _fit(problem, settings)
    opening, _ = measure("read_plink", partial(read_plink, stem), 1)
    note += f"; read_plink takes {opening.seconds:.2f} s"
    if opening.extra_bytes is not None:
        note += f" and {opening.extra_bytes / 1e6:.0f} MB more"
    return Row(job, ours, note=note)


def _fit(problem: Problem, settings: Settings) -> tuple[Measurement, str]:
    # A first pass maps the file's pages in, so that the memory measured is what a fit needs besides them.
    BestLinearModel(Sparse(1), search="fast").fit(problem.X, problem.y)
    model = BestLinearModel(Sparse(K))
    ours = measure_fit("bestlin", model, problem, settings)
    return ours, f"missed {problem.missed(model.coef_)} of {K} planted columns"


def _adelie(stem: Path, problem: Problem, repeats: int) -> Measurement:
    """Its lasso on its SNP matrix, at the largest penalty that chooses K columns, by its quickest route.

    Converting the file, scaling the columns, finding that penalty and refitting are not timed.
    """
    import adelie

    file = adelie.io.snp_unphased(f"{stem}.snpdat")
    file.write(_calls(problem.X), n_threads=cpu_count())
    scales = np.concatenate([values.std(axis=0) for _, values in _blocks(problem.X)])

    def solver(dtype: Any) -> Any:
        return partial(
            adelie.grpnet,
            adelie.matrix.snp_unphased(file, n_threads=cpu_count(), dtype=dtype),
            adelie.glm.gaussian(problem.y.astype(dtype)),
            penalty=(scales / scales.mean()).astype(dtype),
            early_exit=False,
            n_threads=cpu_count(),
            progress_bar=False,
        )

    whole = solver(np.float64)(lmda_path_size=40, exit_cond=lambda state: state.betas[-1].nnz >= K)
    routes = []
    for dtype in (np.float64, np.float32):
        for points in (1, 3):
            path = np.geomspace(whole.lmdas[0], whole.lmdas[-1], points + 1)[1:].astype(dtype)
            routes.append(measure("adelie", partial(solver(dtype), lmda_path=path), min(repeats, 2)))
    measurement, state = min(routes, key=lambda route: route[0].seconds)
    chosen = np.argsort(-np.abs(state.betas[-1].toarray().ravel()) * scales)[:K]
    measurement.loss = accuracy.refitted_loss(
        replace(problem, X=np.asarray(problem.X[:, chosen])), np.arange(K)
    )
    return measurement


def _blocks(genotypes: Any) -> Iterator[tuple[slice, np.ndarray]]:
    for first in range(0, genotypes.shape[1], 256):
        block = slice(first, first + 256)
        yield block, np.asarray(genotypes[:, block])


def _calls(genotypes: Any) -> np.ndarray:
    """As column-major int8, with −9 where a call is missing."""
    calls = np.empty(genotypes.shape, np.int8, order="F")
    for block, values in _blocks(genotypes):
        calls[:, block] = np.where(values == np.rint(values), values, -9)
    return calls


def write(stem: Path, rng: np.random.Generator, n: int, p: int, has_missing: bool, block: int = 40) -> None:
    """Independent variants with frequencies from 1/2 to 1/16, and perhaps one call in 128 missing.

    It draws whole words of codes, so n must be a multiple of 4 and p of `block`.
    """
    words = n * block // 32

    def bits(halvings: int, size: int = words) -> np.ndarray:
        drawn = rng.bit_generator.random_raw(size)
        for _ in range(halvings - 1):
            drawn &= rng.bit_generator.random_raw(size)
        return drawn

    one = np.uint64(1)
    gaps = bits(7, 2 * words) & LOW_BITS
    with stem.with_suffix(".bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for number in range(p // block):
            lacks = ~bits(1 + number % 4)  # Allele 1, on each of two haplotypes.
            codes = (lacks & lacks >> one & LOW_BITS) | ((lacks | lacks >> one) & LOW_BITS) << one
            if has_missing:
                missing = gaps[rng.integers(words) :][:words]
                codes = codes & ~(missing << one) | missing
            file.write(codes.data)
    stem.with_suffix(".fam").write_text("".join(f"0 s{i} 0 0 0 -9\n" for i in range(n)))
    stem.with_suffix(".bim").write_text("".join(f"1\trs{j}\t0\t{j + 1}\tA\tG\n" for j in range(p)))
