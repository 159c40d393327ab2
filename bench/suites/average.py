"""Test error of `rule="average"`, against scikit-learn's lasso, elastic net and ridge at their defaults.

All get standardised columns and shuffled folds. A loss is the mean squared error, or the log loss, on
held-out rows, and a time is that of one fit; both are means over the outer splits.
"""

import warnings
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV, LassoCV, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import KFold, RepeatedKFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import workloads
from bench.measure import Measurement
from bench.results import Check, Row
from bench.settings import Settings
from bestlin import BestLinearClassifierCV, BestLinearModelCV

REGRESSIONS = ("cookie", "crime", "diabetes64", "eyedata", "hitters", "n3finemapping", "riboflavin", "yeast")
CLASSES = ("spam", "prostate")
SPARSE_TRUTH = "eight true columns of 1,000"
OUTER_FOLDS, OUTER_REPEATS = 5, 2


def run(settings: Settings) -> Iterator[Row]:
    outer = RepeatedKFold(n_splits=OUTER_FOLDS, n_repeats=OUTER_REPEATS, random_state=settings.seed)
    folds = KFold(5, shuffle=True, random_state=settings.seed)
    ours, lasso = BestLinearModelCV(rule="average", cv=folds), LassoCV(cv=folds, n_jobs=-1)
    ratios = []
    for name in filter(settings.wants, REGRESSIONS):
        data = workloads.real(settings.data_file(f"{name}.npz"))
        others = [ElasticNetCV(alphas=30, cv=folds, n_jobs=-1), RidgeCV(len(data.y) * np.logspace(-6, 3, 37))]
        own, *peers = (
            _held_out(model, data.X, data.y, outer) for model in [ours, *[lasso, *others] * settings.peers]
        )
        if not peers:
            yield Row(name, own)
            continue
        ratios.append([_over(own, peers[:1]), _over(own, peers)])
        check = Check("test error / the best of three", ratios[-1][1], at_most=1.1)
        yield Row(name, own, peers[:1], 1, checks=[check], note=f"test error / LassoCV's {ratios[-1][0]:.3f}")
    if len(ratios) == len(REGRESSIONS):
        over_lasso, over_best = map(geometric_mean, zip(*ratios, strict=True))
        checks = [
            Check("test error / LassoCV's", over_lasso, at_most=0.9),
            Check("test error / the best of three", over_best, at_most=1.02),
        ]
        yield Row("geometric mean", checks=checks, note=f"{OUTER_REPEATS} × {OUTER_FOLDS} outer folds")
    if settings.wants(SPARSE_TRUTH):
        rng = np.random.default_rng(settings.seed)
        X = rng.normal(size=(1500, 1000))
        splits = [(rows, rest) for rest, rows in KFold(10).split(X)]
        y = X[:, :8].sum(axis=1) + 1.5 * rng.normal(size=len(X))
        yield _row(SPARSE_TRUTH, [ours, lasso], (X, y, splits), 0.8, settings)
    shares = StratifiedKFold(5, shuffle=True, random_state=settings.seed)
    peer = LogisticRegressionCV(
        cv=shares, l1_ratios=[1], solver="liblinear", scoring="neg_log_loss", use_legacy_attributes=False
    )
    for name in filter(settings.wants, CLASSES):
        data = workloads.real(settings.data_file(f"{name}.npz"))
        models = [BestLinearClassifierCV(rule="average", cv=shares), peer]
        yield _row(name, models, (data.X, data.y, outer), 1, settings)


def _row(job: str, models: list[Any], data: tuple[Any, Any, Any], at_most: float, settings: Settings) -> Row:
    own, *peers = (_held_out(model, *data) for model in models[: 1 + settings.peers])
    checks = [Check(f"test error / {peer.name}'s", _over(own, peers), at_most=at_most) for peer in peers]
    return Row(job, own, peers, checks=checks)


def _over(own: Measurement, peers: list[Measurement]) -> float:
    assert own.loss is not None
    return own.loss / min(peer.loss for peer in peers if peer.loss is not None)


def _held_out(model: Any, X: Any, y: Any, splits: Any) -> Measurement:
    name = "bestlin" if type(model).__module__ == "bestlin" else type(model).__name__
    scoring = "neg_log_loss" if hasattr(model, "predict_proba") else "neg_mean_squared_error"
    with warnings.catch_warnings():
        if name != "bestlin":  # At their defaults, the peers often stop short.
            warnings.simplefilter("ignore", ConvergenceWarning)
        pipeline = make_pipeline(StandardScaler(), model)
        found = cross_validate(pipeline, X, y, cv=splits, scoring=scoring, error_score="raise")
    return Measurement(name, float(found["fit_time"].mean()), -float(found["test_score"].mean()))
