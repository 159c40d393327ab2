"""The manual's objectives in NumPy, their minima by cvxpy, and separation by a linear program."""

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog, minimize_scalar
from scipy.special import logsumexp, xlogy

COUNTS = ("poisson", "negative_binomial", "tweedie")


class Objective:
    """A problem on its rows of positive weight. Coefficients are columns by targets."""

    def __init__(self, problem, dispersion=0):
        used = problem.weights > 0
        self.problem, self.loss, self.free = problem, problem.loss, problem.free
        if self.loss == "negative_binomial" and dispersion == 0:
            self.loss = "poisson"
        self.X, self.tame, self.y = problem.X[used], problem.tame[used], problem.y[used]
        self.w, self.offset = problem.weights[used], problem.offset[used]
        self.dispersion, self.power = dispersion, problem.options.get("power")
        self.quantile = problem.options.get("quantile")
        self.has_intercept = problem.options["fit_intercept"]
        centred = self.X - self.X[0] - np.average(self.X - self.X[0], axis=0, weights=self.w)
        self.squares = (self.w @ (centred if self.has_intercept else self.X) ** 2)[self.free]
        self.units = np.ones(len(self.free))
        if problem.options["standardize"]:
            spread = (self.w @ (centred if self.has_intercept else self.X) ** 2).max() or 1
            self.units = np.sqrt(np.where(self.squares > 0, self.squares, spread) / self.w.sum())
        if self.loss == "cox":
            self.events = problem.events[used]
            self.entry = np.full(used.sum(), -np.inf) if problem.entry is None else problem.entry[used]
            self.risk_sets, self.risk_weights = self._efron(
                None if problem.strata is None else problem.strata[used]
            )
        self.ridge = problem.options["ridge"] * self._mean_curvature()

    def _efron(self, strata):
        """For each event, every row's weight in its risk set, and the mean weight of its tied events."""
        times, sets, weights = self.y[:, 0], [], []
        strata = np.zeros(len(times)) if strata is None else strata
        for stratum, time in {*zip(strata[self.events > 0], times[self.events > 0], strict=True)}:
            tied = (strata == stratum) & (times == time) & (self.events > 0)
            is_there = (strata == stratum) & (times >= time) & (self.entry < time)
            for gone in range(tied.sum()):
                sets.append(self.w * is_there * (1 - tied * gone / tied.sum()))
                weights.append(self.w[tied].mean())
        self.is_at_risk = (strata[:, None] == strata) & (times[:, None] <= times) & (self.events[:, None] > 0)
        self.is_at_risk &= self.entry < times[:, None]
        return np.array(sets), np.array(weights)

    def _mean_curvature(self):
        means = np.average(self.y, axis=0, weights=self.w)
        if self.loss in ("logistic", "multinomial"):
            return np.mean(means * (1 - means))
        if self.loss in ("poisson", "tweedie"):
            means **= 2 - (self.power or 1)
            couples = self.problem.set.name.startswith(("Group", "Nuclear"))
            return means.mean() if couples else means
        return np.average(self.events, weights=self.w) if self.loss == "cox" else 1

    def of_predictors(self, eta):
        y, w = self.y, self.w
        if self.loss == "cox":
            sums = logsumexp(eta[:, 0] + np.log(self.risk_sets), axis=1)
            return self.risk_weights @ sums - (w * self.events) @ eta[:, 0]
        if self.loss == "huber":

            def at(log_scale):
                z = np.abs(y - eta)[:, 0] / np.exp(log_scale)
                return np.exp(log_scale) * (w @ (np.where(z < 1.345, z**2 / 2, 1.345 * (z - 0.6725)) + 0.355))

            return minimize_scalar(at, bounds=(-40, 40), method="bounded", options={"xatol": 1e-9}).fun
        r, b = 1 / (self.dispersion or np.nan), 2 - (self.power or 1.5)
        rows = {
            "negative_binomial": lambda: (
                xlogy(y, y) - y * eta - (y + r) * (np.log1p(y / r) - np.logaddexp(0, eta - np.log(r)))
            ),
            "tweedie": lambda: (
                (y**b / b - y * np.exp((b - 1) * eta * (y > 0))) / (b - 1) + np.exp(b * eta) / b
            ),
            "quantile": lambda: (y - eta) * (self.quantile - (y < eta)),
            "squared": lambda: (y - eta) ** 2 / 2,
            "logistic": lambda: np.logaddexp(0, (1 - 2 * y) * eta),
            "multinomial": lambda: logsumexp(eta - (y * eta).sum(axis=1, keepdims=True), axis=1),
            "poisson": lambda: np.exp(eta) - y * eta + xlogy(y, y) - y,
            "gamma": lambda: eta - np.log(y) + y * np.exp(-eta) - 1,
        }[self.loss]()
        return np.sum(w @ rows)

    def as_constrained(self, coef):
        return self.units[:, None] * coef[self.free]

    def shrinkage(self, coef):
        return np.sum(self.ridge / 2 * (self.squares @ coef[self.free] ** 2))

    def price(self, coef):
        penalty = self.problem.set.penalty
        return self.w.sum() * penalty(cp.Constant(self.as_constrained(coef))).value if penalty else 0.0

    def value(self, X, coef, intercept):
        eta = (X.astype(np.longdouble) @ coef + intercept + self.offset).astype(float)
        return self.of_predictors(eta) + self.shrinkage(coef) + self.price(coef)

    def _expression(self, eta):
        y, w = self.y, self.w / self.w.mean()
        if self.loss == "cox":
            event, row = np.nonzero(self.risk_sets)
            levels, pairs = cp.Variable(len(self.risk_sets)), np.arange(len(row))
            terms = cp.exp(eta[row, 0] + np.log(self.risk_sets[event, row] / self.w.mean()) - levels[event])
            value = self.risk_weights / self.w.mean() @ levels - (w * self.events) @ eta[:, 0]
            return value, [sparse.csr_array((np.ones(len(row)), (event, pairs))) @ terms <= 1]
        if self.loss == "huber":
            inside, scale = cp.Variable(len(y)), cp.Variable()
            beyond = 1.345 * w @ cp.abs(y[:, 0] - eta[:, 0] - inside)
            return cp.quad_over_lin(
                cp.multiply(np.sqrt(w), inside), scale
            ) / 2 + beyond + 0.355 * w.sum() * scale, []
        r, b = 1 / (self.dispersion or np.nan), 2 - (self.power or 1.5)
        rows = {
            "negative_binomial": lambda: (
                cp.multiply(y + r, cp.logistic(eta - np.log(r))) - cp.multiply(y, eta)
            ),
            "tweedie": lambda: cp.multiply(y / (1 - b), cp.exp((b - 1) * eta)) + cp.exp(b * eta) / b,
            "quantile": lambda: cp.abs(y - eta) / 2 + (self.quantile - 0.5) * (y - eta),
            "squared": lambda: cp.square(y - eta) / 2,
            "logistic": lambda: cp.logistic(cp.multiply(1 - 2 * y, eta)),
            "multinomial": lambda: cp.log_sum_exp(eta, axis=1) - cp.sum(cp.multiply(y, eta), axis=1),
            "poisson": lambda: cp.exp(eta) - cp.multiply(y, eta),
            "gamma": lambda: eta + cp.exp(np.log(y) - eta),
        }[self.loss]()
        return cp.sum(w @ rows), []

    def minimum(self, allowed):
        """The value at cvxpy's point, pulled into the set, and whether cvxpy converged. Only the `allowed`
        coefficients may be nonzero."""
        middle = np.median(self.tame, axis=0) * self.has_intercept
        spread = np.abs(self.tame - middle).mean(axis=0)
        spread[spread == 0] = 1
        beta, level = cp.Variable(allowed.shape), cp.Variable((1, self.y.shape[1]))
        coef, own = cp.multiply(allowed / spread[:, None], beta), self.problem.set
        eta = (
            (self.tame - middle) @ coef + np.ones((len(self.y), 1)) * self.has_intercept @ level + self.offset
        )
        value, conditions = self._expression(eta)
        point = cp.multiply(self.units[:, None], coef[self.free])
        if np.any(self.ridge):
            roots = np.sqrt(self.ridge * self.squares[:, None] / self.w.mean() / 2)
            value += cp.sum_squares(cp.multiply(roots, coef[self.free]))
        if own.penalty:
            value += len(self.w) * own.penalty(point)
        program = cp.Problem(cp.Minimize(value), conditions + own.conditions(point))
        try:
            program.solve(solver="CLARABEL", canon_backend="SCIPY")
        except cp.SolverError:
            return np.inf, False
        if coef.value is None:
            return np.inf, False
        found = coef.value.copy()
        found[self.free] = own.pull_in(self.as_constrained(found)) / self.units[:, None]
        least = self.value(self.tame - middle, found, level.value * self.has_intercept)
        return (least, program.status == "optimal") if np.isfinite(least) else (np.inf, False)

    def separates(self, allowed):
        """Whether some direction that the set allows lowers a row's loss for ever, and raises none."""
        if self.loss not in ("logistic", "multinomial", "cox", *COUNTS):
            return False
        down, up = np.ones((2, self.X.shape[1] + 1), bool)
        down[self.free], up[self.free] = np.array(self.problem.set.cone) & (not np.any(self.ridge))
        down[-1] = up[-1] = self.has_intercept
        Z = self.tame - np.median(self.tame, axis=0) * self.has_intercept
        spread = np.array([np.median(np.abs(z[z != 0])) if z.any() else 1 for z in Z.T])
        Z, allowed = np.column_stack([Z / spread, np.ones(len(Z))]), np.vstack([allowed, allowed[:1] | True])
        classes = np.eye(self.y.shape[1])
        if self.loss == "cox":
            event, row = np.nonzero(self.is_at_risk)
            gains, is_level = Z[event] - Z[row], np.zeros(len(row), bool)
        else:
            row, c = np.nonzero(self.y == 0 if self.loss == "multinomial" else np.ones_like(self.y))
            signs = {"logistic": 2 * self.y[row] - 1, "multinomial": self.y[row] - classes[c]}
            gains = (Z[row, :, None] * signs.get(self.loss, -classes[c])[:, None, :]).reshape(len(row), -1)
            is_level = (self.y[row, c] > 0) & (self.loss in COUNTS)
        bounds = np.column_stack([(-1.0 * down[:, None] * allowed).ravel(), (up[:, None] * allowed).ravel()])
        gains = gains * bounds.any(axis=1)
        gains /= np.maximum(np.abs(gains).max(axis=1, keepdims=True), 1e-300)
        limits = np.vstack([-gains, gains[is_level]])
        best = linprog(-gains.sum(axis=0), limits, np.zeros(len(limits)), bounds=bounds)
        # The program's own tolerance would let a sentinel pass for a separation.
        if best.status != 0 or (-best.fun > 1e-9 and (-best.fun < 1e-3 or np.max(limits @ best.x) > 1e-11)):
            return None
        return -best.fun > 1e-3
