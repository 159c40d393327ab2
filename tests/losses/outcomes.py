"""Problems for each loss, and their objectives written out from the definitions."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import expit, logsumexp, softmax, xlogy

import bestlin as bl

LOSSES = ["logistic", "multinomial", "poisson", "gamma", "huber", "cox"]
MORE_LOSSES = ["negative_binomial", "tweedie", "quantile"]


def estimator(loss, constraint=None, choosing=False, **options):
    if loss in ("logistic", "multinomial"):
        return (bl.BestLinearClassifierCV if choosing else bl.BestLinearClassifier)(constraint, **options)
    if loss == "cox":
        return (bl.BestLinearSurvivalCV if choosing else bl.BestLinearSurvival)(constraint, **options)
    return (bl.BestLinearModelCV if choosing else bl.BestLinearModel)(constraint, loss=loss, **options)


def name_of(loss):
    """As `fit_path` and `pgd` take it."""
    return "logistic" if loss == "multinomial" else loss


def simulate(loss, n, p, seed=0, s=3, strength=0.7, correlation=0.4, spread=0.3):
    """X, y and the columns that matter. The columns have unlike means and scales."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    support = np.sort(rng.choice(p, s, replace=False))
    signs = rng.choice([-1.0, 1.0], s)
    u = strength * X[:, support] @ signs
    if loss == "logistic":
        y = (rng.random(n) < expit(u + 0.3)).astype(int)
    elif loss == "multinomial":
        other = strength * X[:, support] @ (signs * (-1.0) ** np.arange(s))
        y = (np.c_[u, other, -u] + rng.gumbel(size=(n, 3))).argmax(axis=1)
    elif loss == "poisson":
        y = rng.poisson(np.exp(u + 0.5)).astype(float)
    elif loss == "negative_binomial":
        y = rng.poisson(np.exp(u + 1) * rng.gamma(2, 0.5, n)).astype(float)
    elif loss == "tweedie":
        y = rng.gamma(rng.poisson(np.exp(u / 2)), 50 * np.exp(u / 2))
    elif loss == "gamma":
        y = rng.gamma(3, np.exp(u + 2) / 3)
    elif loss == "cox":
        times, ends = rng.exponential(np.exp(-u)), rng.exponential(2, n)
        y = np.c_[np.minimum(times, ends).round(1), times <= ends]
    else:
        y = u + 3 + 0.5 * rng.standard_t(3, n)
    return (X + rng.uniform(-1, 1, p)) * 10 ** rng.uniform(-spread, spread, p), y, support


def uneven_weights(n):
    return np.random.default_rng(5).choice([0, 0.3, 1, 2.5], n, p=[0.1, 0.3, 0.3, 0.3])


def huber_scale(r, w):
    return brentq(lambda s: w @ np.minimum((r / s) ** 2, 1.345**2) - 0.71 * w.sum(), 1e-12, 1e12, rtol=1e-15)


def huber_loss(r, w, scale):
    z = np.abs(r) / scale
    return scale * w @ (np.where(z <= 1.345, z**2 / 2, 1.345 * z - 1.345**2 / 2) + 0.355)


def efron(u, y, w, strata=None):
    """Minus the log partial likelihood, and its gradient."""
    time, event = y.T
    strata = np.zeros(len(u)) if strata is None else strata
    total, gradient = -(w * event) @ u, -w * event
    for stratum, at in set(zip(strata[(event > 0) & (w > 0)], time[(event > 0) & (w > 0)], strict=True)):
        is_at_risk = (strata == stratum) & (time >= at) & (w > 0)
        is_tied = is_at_risk & (time == at) & (event > 0)
        for gone in np.arange(is_tied.sum()) / is_tied.sum():
            logs = u[is_at_risk] + np.log((w * (1 - gone * is_tied))[is_at_risk])
            log_sum = np.logaddexp.reduce(logs)
            total += w[is_tied].mean() * log_sum
            gradient[is_at_risk] += w[is_tied].mean() * np.exp(logs - log_sum)
    return total, gradient


@dataclass
class Task:
    loss: str
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None
    strata: np.ndarray | None = None
    options: dict = field(default_factory=dict)

    def __post_init__(self):
        self.w = np.ones(len(self.y)) if self.weights is None else self.weights
        self.width = 3 if self.loss == "multinomial" else 1
        self.has_intercept = self.options.get("fit_intercept", True) and self.loss != "cox"
        is_centred = self.has_intercept or self.loss == "cox"
        self.means = np.average(self.X, axis=0, weights=self.w) * is_centred
        self.squares = self.w @ (self.X - self.means) ** 2
        self.free = np.setdiff1d(np.arange(self.X.shape[1]), self.options.get("keep", ()))
        self.units = (
            np.sqrt(self.squares / self.w.sum()) if self.options.get("standardize") else 1 + 0 * self.means
        )
        self.shrinkage = np.zeros(self.X.shape[1])
        self.shrinkage[self.free] = self.options.get("ridge", 0) * self.curvature() * self.squares[self.free]

    def fit(self, constraint=None, X=None, **more):
        extras = {name: value for name in ("offset", "strata") if (value := getattr(self, name)) is not None}
        model = estimator(self.loss, constraint, **self.options | more)
        return model.fit(self.X if X is None else X, self.y, self.weights, **extras)

    def curvature(self):
        y, w = self.y, self.w
        if self.loss in ("logistic", "multinomial"):
            shares = np.bincount(y, w) / w.sum()
            return np.mean(shares * (1 - shares))
        if self.loss == "huber":
            r = y - (0 if self.offset is None else self.offset)
            centre = minimize_scalar(lambda c: huber_loss(r - c, w, huber_scale(r - c, w)), tol=1e-12).x
            scale = huber_scale(r - centre, w)
            return np.average(np.abs(r - centre) <= 1.345 * scale, weights=w) / scale
        return 1.0 if self.loss == "gamma" else np.average(y[:, 1] if self.loss == "cox" else y, weights=w)

    def of_predictors(self, u):
        """The loss, and its gradient in u, which has a column for each target."""
        y, w = self.y, self.w
        if self.loss == "multinomial":
            u = u + (0 if self.offset is None else self.offset)
            return w @ (logsumexp(u, axis=1) - u[np.arange(len(y)), y]), w[:, None] * (
                softmax(u, axis=1) - np.eye(3)[y]
            )
        u = u[:, 0] + (0 if self.offset is None else self.offset)
        if self.loss == "cox":
            value, gradient = efron(u, y, w, self.strata)
        elif self.loss == "huber":
            scale = huber_scale(y - u, w)
            value, gradient = huber_loss(y - u, w, scale), -w * np.clip((y - u) / scale, -1.345, 1.345)
        elif self.loss == "logistic":
            value, gradient = w @ (np.logaddexp(0, u) - y * u), w * (expit(u) - y)
        elif self.loss == "poisson":
            value, gradient = w @ (xlogy(y, y) - y * u - y + np.exp(u)), w * (np.exp(u) - y)
        else:
            value, gradient = w @ (u - np.log(y) + y * np.exp(-u) - 1), w * (1 - y * np.exp(-u))
        return value, gradient[:, None]

    def at(self, coef, intercept):
        """The objective short of any penalty, and its gradients in the coefficients and the intercept."""
        coef = np.atleast_2d(coef)
        value, gradient = self.of_predictors(self.X @ coef.T + intercept)
        slope = gradient.T @ (self.X - self.means) + self.shrinkage * coef
        return value + np.sum(self.shrinkage * coef**2) / 2, slope, gradient.sum(axis=0) * self.has_intercept

    def value_of(self, model):
        return self.at(model.coef_, model.intercept_)[0]

    def minimum_on(self, columns):
        columns = [*self.options.get("keep", ()), *columns]
        sd = np.sqrt(self.squares[columns] / self.w.sum())

        def objective(flat):
            coef = np.zeros((self.width, self.X.shape[1]))
            coef[:, columns] = flat[self.width :].reshape(self.width, -1) / sd
            value, slope, level = self.at(coef, flat[: self.width] * self.has_intercept - coef @ self.means)
            return value, np.r_[level, (slope[:, columns] / sd).ravel()]

        return minimize(
            objective, np.zeros(self.width * (1 + len(columns))), jac=True, method="BFGS", tol=1e-7
        ).fun


def task_for(loss, setting, n=150, p=8, seed=0, **shape):
    X, y, _ = simulate(loss, n, p, seed, **shape)
    if setting == "plain":
        return Task(loss, X, y)
    rng = np.random.default_rng(seed + 1)
    options = {"standardize": True, "ridge": 0.03, "keep": (1, 6), "fit_intercept": setting == "all"}
    offset = 0.3 * rng.standard_normal((n, 3) if loss == "multinomial" else n)
    return Task(
        loss, X, y, uneven_weights(n), offset, rng.integers(2, size=n) if loss == "cox" else None, options
    )


SETTINGS = ["plain", "all", "all_no_intercept"]
