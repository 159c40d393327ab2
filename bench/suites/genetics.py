"""`posterior` where y is not sparse and Gaussian, from z-scores, and with a background on a large file."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

from bench import cohorts, finemapping, workloads
from bench.finemapping import Trait
from bench.measure import Measurement, measure, time_once
from bench.results import Check, Row
from bench.settings import Settings
from bench.suites import plink
from bestlin import SufficientStatistics, posterior, read_plink

RUNS, COVERAGE_TARGET, MOST_NULL_SETS, FLIP_TARGET, MOST_SLOWDOWN = 200, 0.92, 0.1, 0.9, 3.0
STUDY, VARIANTS, LARGE = 20_000, 5_000, (20_000, 100_000)

Draw = Callable[[np.random.Generator], tuple[tuple, np.ndarray]]  # The arguments, and the true columns.


def run(settings: Settings) -> Iterator[Row]:
    def locus() -> np.ndarray:
        return workloads.real(settings.data_file("n3finemapping.npz")).X.astype(float)

    jobs: dict[str, Callable[[], Draw]] = {
        "background, families": lambda: lambda rng: _with_background(rng, cohorts.sibships(rng), 0.3),
        "null, 3% cases": lambda: partial(_null, shape=lambda noise: 1.0 * (noise > 1.881)),
        "null, lognormal": lambda: partial(_null, shape=np.exp),
        "background, locus": lambda: partial(_with_background, X=locus(), share=0.1),
    }
    for panel, share in ((300, 0.1), (500, 0.02)):
        for word, size in (("declared", panel), ("undeclared", None)):
            jobs[f"panel of {panel}, {word}"] = lambda a=(panel, share, size): partial(_panel, locus(), *a)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for job, draw in jobs.items():
            if settings.wants(job):
                yield _sets(job, draw(), settings)
        if settings.wants(job := "flipped allele"):
            yield _flips(job, locus(), settings)
        for word, panel in (("own LD", None), ("panel of 500", 500)):
            if settings.wants(job := f"{VARIANTS:,} z-scores, {word}"):
                yield _against_susie(job, locus(), panel, settings)
    if settings.wants(job := "large, {:,} × {:,}".format(*LARGE)):
        yield _large(job, settings)


def _with_background(rng: np.random.Generator, X: np.ndarray, share: float) -> tuple[tuple, np.ndarray]:
    trait = cohorts.planted(rng, X, 3, 0.3, share)
    return (X, trait.y), trait.causal


def _null(rng: np.random.Generator, shape: Callable[[np.ndarray], np.ndarray]) -> tuple[tuple, np.ndarray]:
    X = cohorts.rare_variants(rng)
    return (X, shape(rng.standard_normal(len(X)))), np.array([], int)


def _study(
    rng: np.random.Generator, locus: np.ndarray, panel: int, share: float
) -> tuple[np.ndarray, np.ndarray, Trait]:
    """The z-scores of 300 neighbouring variants, and their correlations in a panel."""
    window = locus[:, rng.integers(locus.shape[1] - 300) :][:, :300]
    X = cohorts.resampled(rng, window, STUDY)
    trait = cohorts.planted(rng, X, rng.integers(1, 4), share)
    return cohorts.z_scores(X, trait.y), cohorts.correlations(cohorts.resampled(rng, window, panel)), trait


def _panel(
    locus: np.ndarray, panel: int, share: float, declared: int | None, rng: np.random.Generator
) -> tuple[tuple, np.ndarray]:
    z, ld, trait = _study(rng, locus, panel, share)
    return (SufficientStatistics.from_z(z, ld, STUDY, reference_size=declared),), trait.causal


def _sets(job: str, draw: Draw, settings: Settings) -> Row:
    seconds, covered, found, has_set = [], [], [], []
    for number in range(RUNS):
        arguments, causal = draw(np.random.default_rng([settings.seed, number]))
        taken, answer = time_once(partial(posterior, *arguments))
        seconds.append(taken)
        covered += [np.isin(one, causal).any() for one in answer.credible_sets]
        found += list(np.isin(causal, np.concatenate([[], *answer.credible_sets])))
        has_set.append(bool(answer.credible_sets))
    ours = Measurement("bestlin", mean(seconds))
    if not found:
        return Row(job, ours, checks=[Check("runs with a set", mean(has_set), at_most=MOST_NULL_SETS)])
    checks = [Check("coverage", float(np.mean(covered)), at_least=COVERAGE_TARGET)]
    return Row(job, ours, checks=checks, note=f"{RUNS} runs; power {np.mean(found):.2f}")


def _flips(job: str, locus: np.ndarray, settings: Settings) -> Row:
    """One variant is flipped, among those of |z| above 4 that have a neighbour of |r| above 0.8."""
    seconds, is_first, false_alarms = [], [], []
    for number in range(RUNS):
        rng = np.random.default_rng([settings.seed, number])
        z, ld, _ = _study(rng, locus, 500, 0.02)
        false_alarms.append(SufficientStatistics.from_z(z, ld, STUDY).conflicts().size > 0)
        if not (eligible := np.flatnonzero((abs(z) > 4) & ((abs(ld) > 0.8).sum(axis=0) > 1))).size:
            continue
        z[flipped := rng.choice(eligible)] *= -1
        taken, sums = time_once(partial(SufficientStatistics.from_z, z, ld, STUDY))
        seconds.append(taken)
        is_first.append(sums.conflicts()[:1].tolist() == [flipped])
    checks = [Check("listed first", mean(is_first), at_least=FLIP_TARGET)]
    note = f"{len(is_first)} runs; {sum(false_alarms)} of {RUNS} without a flip list a conflict"
    return Row(job, Measurement("bestlin", mean(seconds)), checks=checks, note=note)


def _against_susie(job: str, locus: np.ndarray, panel: int | None, settings: Settings) -> Row:
    rng = np.random.default_rng(settings.seed)
    region = np.tile(locus.astype(np.float32), 5)[:, :VARIANTS]
    X = cohorts.resampled(rng, region, STUDY)
    trait = cohorts.planted(rng, X, 3, 0.02)
    z = cohorts.z_scores(X, trait.y)
    ld = cohorts.correlations(X if panel is None else cohorts.resampled(rng, region, panel))
    ours, found = measure("bestlin", lambda: posterior(SufficientStatistics.from_z(z, ld, STUDY)), 1)

    def tally(sets: list[np.ndarray]) -> str:
        return f"{sum(np.isin(one, trait.causal).any() for one in sets)} true sets of {len(sets)}"

    if not settings.peers or (rivals := finemapping.susie(ld, [z], STUDY)) is None:
        return Row(job, ours, note=tally(found.credible_sets))
    note = f"{tally(found.credible_sets)}; susie_rss has {tally(rivals[0].sets)}"
    return Row(job, ours, [Measurement("susie_rss", rivals[0].seconds)], 1.0, note=note)


def _large(job: str, settings: Settings) -> Row:
    """Ten effects explain 10% of the variance, and small ones of all the variants 40%."""
    with tempfile.TemporaryDirectory(prefix="bestlin-bench-", ignore_cleanup_errors=True) as folder:
        rng, stem = np.random.default_rng(settings.seed), Path(folder) / "cohort"
        plink.write(stem, rng, *LARGE, has_missing=True)
        X = read_plink(stem)
        trait = cohorts.planted(rng, np.asarray(X[:, :: LARGE[1] // 10]), 10, 0.1, 0)
        small = sum(
            np.asarray(X[:, first : first + 1000]) @ rng.standard_normal(1000)
            for first in range(0, LARGE[1], 1000)
        )
        y = (
            trait.mean
            + np.sqrt(0.4) * cohorts.standardised(np.asarray(small))
            + np.sqrt(0.5) * rng.standard_normal(len(X))
        )
        (ours, found), (plain, _) = (
            measure(name, partial(posterior, X, y, background=background), 1)
            for name, background in (("bestlin", "auto"), ("background=False", False))
        )
    checks = [Check("time / that without", ours.seconds / plain.seconds, at_most=MOST_SLOWDOWN)]
    note = f"background_ {found.background_:.2f}, {len(found.credible_sets)} sets; "
    note += f"without it {plain.seconds:.0f} s and {(plain.extra_bytes or 0) / 1e6:.0f} MB"
    return Row(job, ours, checks=checks, note=note)
