"""Rows of the benchmark's table, and the targets that they are held to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import geometric_mean

from bench.measure import Measurement
from bestlin import simd_level

# Two losses this close, relatively, are the same answer up to rounding and stopping rules.
SAME_LOSS = 1e-6
# The jobs of the rows that end a suite early.
SKIPPED, FAILED = "skipped", "failed"


@dataclass
class Check:
    """A figure other than a speed ratio, with its bound."""

    label: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    is_published: bool = True  # False where the figure means nothing without the targets.

    @property
    def met(self) -> bool:
        if self.at_least is not None:
            return bool(self.value >= self.at_least)
        return self.at_most is not None and bool(self.value <= self.at_most)


@dataclass
class Row:
    """One job, or a summary of several.

    `ratio` is how many times as fast as the fastest of `peers` bestlin is, and `target` the least
    that it should be. A summary row gives `ratio` itself.
    """

    job: str
    ours: Measurement | None = None
    peers: list[Measurement] = field(default_factory=list)
    target: float | None = None
    ratio: float | None = None
    checks: list[Check] = field(default_factory=list)
    note: str = ""
    suite: str = ""

    def __post_init__(self) -> None:
        if self.ours and self.rival:
            self.ratio = self.rival.seconds / self.ours.seconds

    @property
    def rival(self) -> Measurement | None:
        return fastest(self.peers) if self.peers else None

    @property
    def met(self) -> bool | None:
        """Whether every target holds; None where there is none, or nothing to compare with."""
        verdicts = [check.met for check in self.checks]
        if self.target is not None and self.ratio is not None:
            verdicts.append(bool(self.ratio >= self.target))
        return all(verdicts) if verdicts else None


def failure(suite: str, error: Exception) -> Row:
    return Row(FAILED, note=f"the suite raised {type(error).__name__}", suite=suite)


def fastest(measurements: Iterable[Measurement]) -> Measurement:
    return min(measurements, key=lambda measurement: measurement.seconds)


def no_higher_loss(ours: Measurement, peers: list[Measurement]) -> list[Check]:
    """Speed counts only at a loss no higher than that of the peer in the ratio."""
    if not peers:
        return []
    rival = fastest(peers)
    assert ours.loss is not None
    assert rival.loss is not None
    return [Check(f"loss / {rival.name}'s", ours.loss / rival.loss, at_most=1 + SAME_LOSS)]


def on_this_processor(target: float) -> float:
    """Speed targets are set for AVX-512. Narrower vectors are held to four fifths."""
    return target if simd_level() == "avx512" else round(0.8 * target, 1)


def mean_row(job: str, rows: list[Row], target: float) -> Row:
    """The geometric means of the times and the ratios. Every row's checks must hold too."""
    summary = Row(job, Measurement("bestlin", geometric_mean(row.ours.seconds for row in rows if row.ours)))
    if ratios := [row.ratio for row in rows if row.ratio]:
        summary.target, summary.ratio = on_this_processor(target), geometric_mean(ratios)
        failed = sum(not all(check.met for check in row.checks) for row in rows)
        summary.checks = [Check("jobs that miss a check", failed, at_most=0, is_published=False)]
    return summary


def memory_within(ours: Measurement, label: str, unit_bytes: float, at_most: float) -> list[Check]:
    """Bound the peak extra memory, on systems where it was measured."""
    if ours.extra_bytes is None:
        return []
    return [Check(f"extra memory / {label}", ours.extra_bytes / unit_bytes, at_most=at_most)]
