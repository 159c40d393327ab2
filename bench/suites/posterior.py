"""`posterior` against susieR on real genotypes, and alone on wide X."""

from collections.abc import Iterator
from functools import partial
from statistics import mean

import numpy as np

from bench import finemapping, workloads
from bench.measure import Measurement, measure, time_once
from bench.results import Check, Row
from bench.settings import Settings
from bestlin import posterior

TRAITS, SPEED_TARGET, COVERAGE_TARGET, POWER_TARGET = 200, 4.0, 0.96, 0.95
MOST_OVER_SUSIE = {"median size": 1.1, "mean size": 1.1, "Brier score": 1.01, "error": 1.06}
WIDE, MOST_SECONDS, MOST_MEGABYTES = (2_000, 20_000), 5, 500


def run(settings: Settings) -> Iterator[Row]:
    if settings.wants(job := "wide, 10 true columns"):
        rng = np.random.default_rng(settings.seed)
        problem = workloads.plant(rng, workloads.gaussian(rng, *WIDE), 10)
        ours, found = measure("bestlin", partial(posterior, problem.X, problem.y), settings.repeats)
        checks = [
            Check("seconds", ours.seconds, at_most=MOST_SECONDS),
            Check("MB", (ours.extra_bytes or 0) / 1e6, at_most=MOST_MEGABYTES),
        ]
        yield Row(job, ours, checks=checks, note=f"{len(found.credible_sets)} credible sets")
    if settings.wants(job := "n3finemapping"):
        yield _fine_mapping(job, workloads.real(settings.data_file(f"{job}.npz")).X, settings)


def _fine_mapping(job: str, X: np.ndarray, settings: Settings) -> Row:
    traits = [finemapping.trait(X, number, settings.seed) for number in range(TRAITS)]
    answers = []
    for trait in traits:
        seconds, found = time_once(partial(posterior, X, trait.y))
        answers.append(finemapping.Answer(seconds, found.inclusion, found.predict(X), found.credible_sets))
    ours, scores = (
        Measurement("bestlin", mean(a.seconds for a in answers)),
        finemapping.scores(traits, answers),
    )
    checks = [Check("coverage", scores["coverage"], at_least=COVERAGE_TARGET)]
    note = f"the mean of {TRAITS} traits; power {scores['power']:.3f}"
    if not settings.peers or (rivals := finemapping.susie(X, [trait.y for trait in traits])) is None:
        return Row(job, ours, checks=checks, note=note)
    theirs = finemapping.scores(traits, rivals)
    checks.append(Check("power / susieR's", scores["power"] / theirs["power"], at_least=POWER_TARGET))
    checks += [
        Check(f"{name} / susieR's", scores[name] / theirs[name], at_most=most)
        for name, most in MOST_OVER_SUSIE.items()
    ]
    peer = Measurement("susieR", mean(a.seconds for a in rivals))
    return Row(
        job,
        ours,
        [peer],
        SPEED_TARGET,
        checks=checks,
        note=f"{note}; susieR's coverage {theirs['coverage']:.3f}",
    )
