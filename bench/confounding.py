"""A treatment among many controls, with a known effect: simulations for `inference`'s kept terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from bestlin import BestLinearClassifier, BestLinearModel, Sparse, inference

CONFOUNDERS, OTHERS, CLUSTER_ROWS = 8, 3, 10
# Of each confounder on the treatment and on y, by what they are weak in.
STRENGTHS = {"y": (0.4, 0.1), "both": (0.2, 0.15)}
EFFECT, OTHER_EFFECTS = 0.3, 0.5


@dataclass(frozen=True)
class Design:
    loss: str
    weak_in: str = "y"
    has_clusters: bool = False
    columns: np.ndarray | None = None  # Real ones, standardised. By default neighbours correlate by 0.5.

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
        """X with the treatment first, y, the true columns, and the clusters."""
        shape = (300, 200) if self.loss == "squared" and not self.has_clusters else (600, 100)
        n, p = shape if self.columns is None else self.columns.shape
        clusters = np.arange(n) // CLUSTER_ROWS

        def noise(*width: int) -> np.ndarray:
            own = rng.standard_normal((n, *width))
            return (own + rng.standard_normal(own.shape)[clusters]) / np.sqrt(2) if self.has_clusters else own

        controls = noise(p) if self.columns is None else self.columns
        for j in range(1, p if self.columns is None else 0):
            controls[:, j] = 0.5 * controls[:, j - 1] + np.sqrt(0.75) * controls[:, j]
        true = rng.choice(p, CONFOUNDERS + OTHERS, replace=False)
        confounding, others = (controls[:, part].sum(axis=1) for part in np.split(true, [CONFOUNDERS]))
        on_treatment, on_y = STRENGTHS[self.weak_in]
        treatment = on_treatment * confounding + noise()
        rest = on_y * confounding + OTHER_EFFECTS * others
        return (
            np.c_[treatment, controls],
            self._outcome(rng, EFFECT * treatment, rest, noise()),
            np.r_[0, 1 + true],
            (clusters if self.has_clusters else None),
        )

    def _outcome(
        self, rng: np.random.Generator, effect: np.ndarray, rest: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        """The noise leaves the mean as the model states it, whatever the clusters share."""
        if self.loss == "squared":
            return effect + rest + noise
        if self.loss == "logistic":
            return (ndtr(noise) < expit(effect + rest)).astype(int)
        return rng.poisson(np.exp(effect + rest / 2 + 0.4 * self.has_clusters * noise))

    def model(self, *constraint: Sparse, **settings: Any) -> Any:
        if self.loss == "logistic":
            return BestLinearClassifier(*constraint, ridge=0, **settings)
        return BestLinearModel(*constraint, loss=self.loss, **settings)


def coverage(design: Design, runs: int, seed: int = 0) -> dict[str, float]:
    """Of the treatment's 95% interval: ours, that with the true controls, and a refit's after `Sparse(3)`."""
    intervals = []
    for run in range(runs):
        X, y, true, clusters = design.draw(np.random.default_rng([seed, run]))
        errors = {"errors": "robust", "clusters": clusters}
        model = design.model(Sparse(3), keep=[0], search="fast").fit(X, y)
        tables = [inference(model, X, y, clusters=clusters).table]
        tables += [
            inference(design.model(), X[:, some], y, **errors).table for some in (true, model.support_)
        ]
        intervals.append([(table["lower"][1], table["upper"][1]) for table in tables])
    lower, upper = np.transpose(intervals, (2, 1, 0))
    shares = ((lower <= EFFECT) & (upper >= EFFECT)).mean(axis=1)
    widths = np.nanmedian(upper - lower, axis=1)
    return dict(
        zip(("ours", "true controls", "plain", "width"), (*shares, widths[0] / widths[1]), strict=True)
    )
