"""What `diagnose` returns, and how it prints."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_WIDTH = 100
# The doubts that change most what one may conclude from a fit come first.
_BY_IMPORTANCE = ("rows", "residual_tails", "collinearity", "scale", "centring", "column_tails", "whiteness")


@dataclass(frozen=True)
class Observation:
    """How one assumption fares.

    Attributes
    ----------
    value : float
        The statistic; `diagnose` lists them.
    ok : bool
        False when the assumption is in doubt.
    advice : str
        What was seen, and what to do about it.
    matters : bool
        Whether a doubt bears on this model's fit, and not only on the theory's rates and on `pgd`.
    """

    value: float
    ok: bool
    advice: str
    matters: bool = True


class Diagnosis(Mapping[str, Observation]):
    """The observations of `diagnose`, by name. It prints as a report, with the findings first."""

    def __init__(self, observations: dict[str, Observation]) -> None:
        self._observations = observations

    @property
    def ok(self) -> bool:
        """Whether no assumption is in doubt."""
        return all(observation.ok for observation in self.values())

    @property
    def findings(self) -> list[str]:
        """The names of the doubts that matter for this model, the gravest first."""
        return [name for name in self._doubts() if self[name].matters]

    def __getitem__(self, name: str) -> Observation:
        return self._observations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._observations)

    def __len__(self) -> int:
        return len(self._observations)

    def __repr__(self) -> str:
        findings = self.findings
        headline = "What matters for this fit:" if findings else "Nothing found that matters for this fit."
        parts = [self._section(headline, findings)]
        if lesser := [name for name in self._doubts() if name not in findings]:
            parts.append(self._section("What matters only for the theory's rates, and for pgd:", lesser))
        if passed := [name for name, observation in self.items() if observation.ok]:
            parts.append(f"ok    {', '.join(passed)}")
        return "\n\n".join(parts)

    def _doubts(self) -> list[str]:
        return [
            name for name in dict.fromkeys([*_BY_IMPORTANCE, *self]) if name in self and not self[name].ok
        ]

    def _section(self, title: str, names: list[str]) -> str:
        lines = [title]
        for name in names:
            heading = f"CHECK {name:16}"
            indent = " " * len(heading)
            lines += textwrap.wrap(
                self[name].advice, _WIDTH, initial_indent=heading, subsequent_indent=indent
            )
        return "\n".join(lines)
