"""Claims from a table with categories, against glum, and quantiles, against scikit-learn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import nbinom
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

from bench.measure import Measurement, measure
from bench.results import Check, Row, no_higher_loss
from bench.settings import Settings
from bestlin import BestLinearModel

ROWS, NUMBERS, LEVELS = 500_000, 8, (2, 6, 11, 22, 100)
DISPERSION, POWER = 0.8, 1.5
QUANTILE_SHAPE, QUANTILE_TARGET = (5_000, 50), 20.0


def run(settings: Settings) -> Iterator[Row]:
    rng = np.random.default_rng(settings.seed)
    table, means = _policies(rng)
    counts = rng.poisson(means * rng.gamma(1 / DISPERSION, DISPERSION, ROWS))
    for loss, y in (("tweedie", rng.gamma(2 * counts, 500)), ("negative_binomial", counts)):
        if settings.wants(job := f"{loss}, {ROWS:,} rows with categories"):
            yield _claims(job, loss, table, y.astype(np.float64), settings)
    X = rng.standard_normal(QUANTILE_SHAPE)
    y = X @ rng.standard_normal(X.shape[1]) + (1 + np.abs(X[:, 0])) * rng.standard_t(3, len(X))
    for quantile in (0.5, 0.9):
        if settings.wants(job := f"quantile {quantile}, {len(X):,} × {X.shape[1]}"):
            yield _quantile(job, quantile, X, y, settings)


def _policies(rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The levels are of unequal size, and about one policy in six has a claim."""
    table = pd.DataFrame(rng.standard_normal((ROWS, NUMBERS))).add_prefix("x")
    log_means = table.to_numpy() @ rng.normal(0, 0.15, NUMBERS) - 1.8
    for levels in LEVELS:
        shares = 1 / np.arange(2, levels + 2)
        codes = rng.choice(levels, ROWS, p=shares / shares.sum())
        table[f"of {levels}"] = pd.Categorical(codes)
        log_means += rng.normal(0, 0.25, levels)[codes]
    return table, np.exp(log_means)


def _fit(name: str, model: Any, X: Any, y: np.ndarray, loss_of: Any, settings: Settings) -> Measurement:
    found, _ = measure(name, partial(model.fit, X, y), settings.repeats)
    found.loss = float(loss_of(y, model.predict(X)))
    return found


def _claims(job: str, loss: str, table: pd.DataFrame, y: np.ndarray, settings: Settings) -> Row:
    model = BestLinearModel(loss=loss)

    def loss_of(y: np.ndarray, means: np.ndarray) -> Any:
        if loss == "tweedie":
            return mean_tweedie_deviance(y, means, power=POWER)
        return -nbinom.logpmf(y, 1 / model.dispersion_, 1 / (1 + model.dispersion_ * means)).mean()

    ours, peers = _fit("bestlin", model, table, y, loss_of, settings), []
    if settings.has_peer("glum"):
        import glum

        family = (
            glum.TweedieDistribution(POWER)
            if loss == "tweedie"
            else glum.NegativeBinomialDistribution(model.dispersion_)
        )
        peer = glum.GeneralizedLinearRegressor(family=family, link="log", alpha=0, drop_first=True)
        peers.append(_fit("glum", peer, table, y, loss_of, settings))
    note = "" if loss == "tweedie" else "glum is given the dispersion that bestlin estimates"
    return Row(job, ours, peers, 1.0, checks=no_higher_loss(ours, peers), note=note)


def _quantile(job: str, quantile: float, X: np.ndarray, y: np.ndarray, settings: Settings) -> Row:
    loss_of = partial(mean_pinball_loss, alpha=quantile)
    ours = _fit("bestlin", BestLinearModel(loss="quantile", quantile=quantile), X, y, loss_of, settings)
    if not settings.peers:
        return Row(job, ours)
    peer = _fit("scikit-learn", QuantileRegressor(quantile=quantile, alpha=0), X, y, loss_of, settings)
    assert ours.loss is not None
    assert peer.loss is not None
    checks = [Check("loss / scikit-learn's", ours.loss / peer.loss, at_most=1.01)]
    return Row(job, ours, [peer], QUANTILE_TARGET, checks=checks)
