"""What a fitted estimator keeps of its fit, beside its public attributes."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

from numpy.typing import NDArray

from bestlin._constraints import Constraint
from bestlin._inputs.encoding import Encoding
from bestlin._losses import LOSSES, Loss
from bestlin._parameters import Floats


class ScaleFreeErrors(TypedDict):
    """Standard errors that do not depend on the scale of the weights."""

    values: Floats  # Of shape (targets, terms + 1), the intercept's last.
    freedom: float
    is_robust: bool


@dataclass(frozen=True, eq=False)
class FitRecord:
    """Later changes to the estimator's parameters do not alter it. The fields' names are in stored models."""

    constraint: Constraint | None
    ridge: float
    degree: int
    interaction_only: bool
    labels: Any  # Of a table's columns, if they are not names.
    encoding: Encoding
    target_names: list[str] | None
    activation: str | None
    loss: Loss
    has_offset: bool
    needs_offset: bool  # Only a model from before format 4 has one and predicts without it.
    null_rss: float
    has_minimum: bool
    fit_intercept: bool
    keep: list[int]
    n_rows: int
    support_sd: Floats
    target_sd: Floats
    standard_errors: Floats | None  # With weights as frequencies, and filled gaps as observations.
    loss_about_mean: float | None
    has_gaps: bool
    has_weights: bool
    scale_free_errors: ScaleFreeErrors | None
    shape: float | None = None  # The value of the loss's option, such as its quantile.
    importance: Floats | None = None  # With monomials: of shape (targets, columns that are used).
    # For a model that was chosen: the columns of many levels that did not pay for them, and by which rule.
    left_out: list[int] = field(default_factory=list)
    rule: str | None = None
    # For survival: rows of (stratum, time, log cumulative hazard), and the strata's labels.
    hazards: Floats | None = None
    strata: NDArray[Any] | None = None

    def as_plain(self) -> dict[str, Any]:
        """Without private classes, and without the fields that this kind of model lacks."""
        plain = vars(self) | {"loss": self.loss.name, "encoding": dict(vars(self.encoding))}
        if self.rule is None:
            del plain["rule"]
        if self.loss.shape is None:
            del plain["shape"]
        if self.importance is None:
            del plain["importance"]
        if self.hazards is None:
            del plain["hazards"], plain["strata"]
        return plain

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "FitRecord":
        fields = dict(plain)
        fields.update(loss=LOSSES[plain["loss"]], encoding=Encoding(**plain["encoding"]))
        return cls(**fields)
