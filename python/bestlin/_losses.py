"""What Python knows of each loss. Other modules ask for these facts, and never which loss it is.

A new loss is one entry in `LOSSES`, under the name that it has in the core.
"""

from dataclasses import dataclass
from enum import Enum

from bestlin import _core


class Outcome(Enum):
    """What y holds. The value names the estimator that takes it."""

    NUMBERS = "BestLinearModel"
    CLASSES = "BestLinearClassifier"
    SURVIVAL = "BestLinearSurvival"


@dataclass(frozen=True)
class Loss:
    name: str
    outcome: Outcome = Outcome.NUMBERS
    # What x·θ + μ stands for in an equation. The braces take the name of the target or class.
    link: str = "{}"
    # The name of exp(coef) in a summary. Where there is none, coefficients are in the units of y.
    ratio: str | None = None
    # The variance of y goes as this power of its mean, so y cannot be negative unless the power is 0.
    variance_power: float = 0
    # The attribute for a parameter that is estimated with the coefficients, one value for each target.
    parameter: str | None = None
    # R², the MSE, t tests, prediction intervals and `diagnose` need it, and a minimum always exists.
    is_least_squares: bool = False
    # If not, only sandwich errors hold.
    is_likelihood: bool = True
    # Whether the targets are the classes of one model, and not each a model of its own.
    couples_targets: bool = False
    # Whether a row's loss depends on other rows. Then they cannot be summed in chunks.
    couples_rows: bool = False
    # If not, a shift of all predictions leaves the loss as it is, so the columns are always centred.
    has_intercept: bool = True

    @property
    def core(self) -> _core.Loss:
        return _core.Loss.__members__[self.name]

    @property
    def is_nonnegative(self) -> bool:
        return self.variance_power > 0


SQUARED = Loss("squared", is_least_squares=True)
LOGISTIC = Loss("logistic", Outcome.CLASSES, "log odds({})", "odds_ratio")
MULTINOMIAL = Loss("multinomial", Outcome.CLASSES, "score({})", "odds_ratio", couples_targets=True)
COX = Loss("cox", Outcome.SURVIVAL, "log risk", "hazard_ratio", couples_rows=True, has_intercept=False)

LOSSES = {
    loss.name: loss
    for loss in (
        SQUARED,
        LOGISTIC,
        MULTINOMIAL,
        Loss("poisson", link="log mean({})", ratio="rate_ratio", variance_power=1),
        Loss("gamma", link="log mean({})", ratio="mean_ratio", variance_power=2),
        Loss("huber", parameter="scale_", is_likelihood=False),
        COX,
    )
}
# Users ask for the logistic loss, and the number of classes decides.
OFFERED_LOSSES = {name: loss for name, loss in LOSSES.items() if loss is not MULTINOMIAL}


def loss_of_classes(n_classes: int) -> Loss:
    return LOGISTIC if n_classes == 2 else MULTINOMIAL
