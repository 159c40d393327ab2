"""What Python knows of each loss. Other modules ask for these facts, and never which loss it is.

A new loss is one entry in `LOSSES`, under the name that it has in the core.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from bestlin import _core
from bestlin._parameters import number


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
    # None stands for the loss's shape.
    variance_power: float | None = 0
    # The option that sets a constant of the loss. It has the same name in the core.
    shape: str | None = None
    # The attribute for a parameter that is estimated with the coefficients, one value for each target.
    parameter: str | None = None
    # Whether that is an α, which adds α × mean² to the variance.
    is_overdispersed: bool = False
    # Whether the prediction is the quantile that the shape gives.
    is_quantile: bool = False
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
        return self.variance_power != 0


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
        Loss(
            "negative_binomial",
            link="log mean({})",
            ratio="rate_ratio",
            variance_power=1,
            parameter="dispersion_",
            is_overdispersed=True,
        ),
        Loss("tweedie", link="log mean({})", ratio="mean_ratio", variance_power=None, shape="power"),
        Loss("quantile", link="quantile({})", shape="quantile", is_quantile=True, is_likelihood=False),
    )
}
# Users ask for the logistic loss, and the number of classes decides.
OFFERED_LOSSES = {name: loss for name, loss in LOSSES.items() if loss is not MULTINOMIAL}
DEFAULT_SHAPES = {
    loss.shape: getattr(_core.CommonOptions(), loss.shape) for loss in LOSSES.values() if loss.shape
}


def shape_of(loss: Loss, parameters: Mapping[str, Any]) -> float | None:
    """The value of the loss's own option. That of another loss would do nothing, so it must not be set."""
    given = {name: number(parameters.get(name, usual), name) for name, usual in DEFAULT_SHAPES.items()}
    for other in LOSSES.values():
        if other is not loss and other.shape and given[other.shape] != DEFAULT_SHAPES[other.shape]:
            raise ValueError(
                f'{other.shape} is for loss="{other.name}" alone, and the loss is "{loss.name}"; set that '
                f"loss, or leave {other.shape} out."
            )
    return None if loss.shape is None else given[loss.shape]


def loss_of_classes(n_classes: int) -> Loss:
    return LOGISTIC if n_classes == 2 else MULTINOMIAL
