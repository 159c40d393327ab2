"""The list of claims, and how one is run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bestlin._estimators.regression import BestLinearModel
from bestlin._studies.pgd import pgd

from ._constraint_size import phase_transition, wrong_size
from ._iteration import geometric_convergence, intercept, one_step_inequality
from ._lab import Lab
from ._least_squares import agnostic_risk, grid_rounding, noise_variance, ols_error
from ._rates import error_by_rows, error_by_width
from ._results import ClaimResult, Evidence

_EXPERIMENTS: dict[str, tuple[Callable[[Lab], Evidence], str]] = {
    "geometric_convergence": (
        geometric_convergence,
        "With either theorem's step, the error falls geometrically.",
    ),
    "one_step_inequality": (one_step_inequality, "Every step obeys ‖h′‖ ≤ κ (ρ ‖h‖ + η ν)."),
    "error_by_rows": (error_by_rows, "The error is of order 1/√n, though no linear model is true."),
    "error_by_width": (error_by_width, "The error grows in proportion to the Gaussian width ω."),
    "intercept": (intercept, "Fitting an intercept helps for ReLU and makes no difference for sign."),
    "wrong_size": (wrong_size, "The error degrades gently when k or the radius is off."),
    "phase_transition": (
        phase_transition,
        "Exact recovery on the ℓ1 ball begins at the statistical dimension.",
    ),
    "ols_error": (ols_error, "The error of least squares follows σ²χ²/n, with rank(X) degrees of freedom."),
    "noise_variance": (noise_variance, "The noise estimate RSS/n has mean σ²(n − r)/n."),
    "agnostic_risk": (agnostic_risk, "At the agnostic sample size, the excess risk is at most ε."),
    "grid_rounding": (
        grid_rounding,
        "A grid of width ε′ moves predictions by at most ε′²d/4 in mean square.",
    ),
}

CLAIMS: tuple[str, ...] = tuple(_EXPERIMENTS)
"""The names that `check_claim` takes."""


def check_claim(
    name: str,
    *,
    quick: bool = False,
    random_state: int | None = 0,
    model: Callable[..., Any] = BestLinearModel,
    pgd: Callable[..., Any] = pgd,
) -> ClaimResult:
    """Test one claim of the theory by a seeded experiment.

    Parameters
    ----------
    name : str
        One of `CLAIMS`.
    quick : bool
        Whether to use fewer trials and smaller problems.
    random_state : int or None
    model, pgd : callable
        The code under test, called as `BestLinearModel` and `bestlin.pgd` are. Pass your own to hold it to
        the same claims.

    Returns
    -------
    ClaimResult
    """
    if name not in CLAIMS:
        raise ValueError(f"name must be one of {list(CLAIMS)}, got {name!r}.")
    experiment, statement = _EXPERIMENTS[name]
    findings, panels = experiment(Lab(model, pgd, quick, np.random.default_rng(random_state)))
    return ClaimResult(name, statement, tuple(findings), tuple(panels))
