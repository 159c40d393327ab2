"""Reading any of the estimators from JSON."""

from typing import Any

from .classification import BestLinearClassifier, BestLinearClassifierCV
from .json_models import read_model
from .regression import BestLinearModel, BestLinearModelCV
from .survival import BestLinearSurvival, BestLinearSurvivalCV

_ESTIMATORS = (
    BestLinearModel,
    BestLinearModelCV,
    BestLinearClassifier,
    BestLinearClassifierCV,
    BestLinearSurvival,
    BestLinearSurvivalCV,
)


def from_json(text: str | bytes) -> Any:
    """The fitted estimator that ``to_json()`` wrote, in this release or an earlier one.

    Parameters
    ----------
    text : str or bytes
        Of up to 2³⁰ characters, nested up to 64 deep, with arrays of up to 4 GiB in all.

    Raises
    ------
    ValueError
        If the text is past those limits, damaged, or from a later release.
    """
    return read_model(text, {kind.__name__: kind for kind in _ESTIMATORS})
