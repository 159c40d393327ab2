"""What an experiment found."""

from dataclasses import dataclass, field

import numpy as np

from bestlin._reports.table import markdown


@dataclass(frozen=True)
class Finding:
    """One measured quantity.

    Attributes
    ----------
    label : str
    estimate : float
    interval : (float, float)
        A 99% confidence interval or, for an inequality that must always hold, the range over the trials.
    accepted : (float, float) or None
        The range that the claim allows; None for a quantity that is only reported.
    """

    label: str
    estimate: float
    interval: tuple[float, float]
    accepted: tuple[float, float] | None = None

    @property
    def holds(self) -> bool:
        """Whether the whole interval is accepted, so that too little evidence fails too."""
        if self.accepted is None:
            return True
        return bool(self.accepted[0] <= self.interval[0] and self.interval[1] <= self.accepted[1])


@dataclass(frozen=True, eq=False)
class Panel:
    """The numbers behind one plot: what was measured, and the theory's lines, each as (x, y) by label."""

    xlabel: str
    ylabel: str
    measured: dict[str, tuple[np.ndarray, np.ndarray]]
    theory: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    xscale: str = "linear"
    yscale: str = "linear"


Evidence = tuple[list[Finding], list[Panel]]


@dataclass(frozen=True, eq=False)
class ClaimResult:
    """The outcome of `check_claim`. It prints as a Markdown table.

    Attributes
    ----------
    name : str
    statement : str
    findings : tuple of Finding
    """

    name: str
    statement: str
    findings: tuple[Finding, ...]
    _panels: tuple[Panel, ...]

    @property
    def holds(self) -> bool:
        """Whether every finding holds."""
        return all(finding.holds for finding in self.findings)

    def __repr__(self) -> str:
        table = markdown(
            ("quantity", "estimate", "interval", "accepted", "verdict"), map(_row, self.findings)
        )
        return f"`{self.name}` {_verdict(self.holds)}. {self.statement}\n\n{table}"


def _row(finding: Finding) -> tuple[str, ...]:
    measured = finding.label, f"{finding.estimate:.3g}", _span(finding.interval)
    if finding.accepted is None:
        return *measured, "", "reported"
    return *measured, _span(finding.accepted), _verdict(finding.holds)


def _verdict(holds: bool) -> str:
    return "holds" if holds else "FAILS"


def _span(limits: tuple[float, float]) -> str:
    return f"{limits[0]:.3g} to {limits[1]:.3g}"
