"""Seeded problems: a loss, a set, options, a form of X, and some hardships."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.special import expit
from sets import SETS, Set

from bestlin import BestLinearClassifier, BestLinearModel, BestLinearSurvival

LOSSES = ["squared", "squared", "logistic", "multinomial", "poisson", "gamma", "huber", "cox"]
# They have seeds of their own, so that those which found faults keep their problems.
MORE_LOSSES = ["negative_binomial", "tweedie", "quantile", "cox"]
FORMS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
    "float32": lambda X: X.astype(np.float32),
}


@dataclass
class Problem:
    loss: str
    X: np.ndarray
    y: np.ndarray  # Rows by targets; one column for each class, if there are three or more.
    weights: np.ndarray
    offset: np.ndarray
    events: np.ndarray | None = None
    strata: np.ndarray | None = None
    tame: np.ndarray | None = None  # X, with well-conditioned kept columns of the same span.
    set: Set | None = None
    form: str = "rows"
    options: dict = field(default_factory=dict)
    hardships: list = field(default_factory=list)
    has_low_thresholds: bool = False
    entry: np.ndarray | None = None

    @property
    def free(self):
        return np.setdiff1d(np.arange(self.X.shape[1]), self.options["keep"]).astype(int)

    def __str__(self):
        low = "low thresholds" if self.has_low_thresholds else ""
        shape = self.X.shape + self.y.shape[1:]
        return f"{self.loss} {self.set.name} {shape} {self.form} {self.options} {self.hardships} {low}"

    def fit(self):
        X, y, extras = FORMS[self.form](self.X), self.y, {"sample_weight": self.weights}
        options = self.options | {"keep": self.options["keep"] or None}
        if self.offset.any():
            extras["offset"] = self.offset if y.shape[1] > 1 else self.offset[:, 0]
        if self.loss == "cox":
            model = BestLinearSurvival(self.set.constraint, **options)
            return model.fit(
                X, np.column_stack([y, self.events]), strata=self.strata, entry=self.entry, **extras
            )
        if self.loss in ("logistic", "multinomial"):
            labels = y.argmax(axis=1) if self.loss == "multinomial" else y[:, 0]
            return BestLinearClassifier(self.set.constraint, **options).fit(X, labels, **extras)
        model = BestLinearModel(self.set.constraint, loss=self.loss, **options)
        return model.fit(X, y if y.shape[1] > 1 else y[:, 0], **extras)


def sentinel(problem, rng):
    n, p = problem.X.shape
    problem.X[rng.choice(n, rng.integers(1, 3)), rng.integers(p)] = rng.choice([-999, 99_999, 9_999_999])


def constant_column(problem, rng):
    problem.X[:, rng.integers(problem.X.shape[1])] = rng.choice([0, 1, -37.5])


def duplicate_column(problem, rng):
    first, second = rng.choice(problem.X.shape[1], 2, replace=False)
    problem.X[:, first] = rng.choice([1, -1, 4]) * problem.X[:, second]


def huge_column(problem, rng):
    problem.X[:, rng.integers(problem.X.shape[1])] *= rng.choice(2.0 ** np.array([-17, 13, 23]))


def far_column(problem, rng):
    problem.X[:, rng.integers(problem.X.shape[1])] += rng.choice([100, 1e5])


def rare_dummy(problem, rng):
    n, p = problem.X.shape
    problem.X[:, rng.integers(p)] = np.isin(np.arange(n), rng.choice(n, rng.integers(1, 5)))


def zero_weights(problem, rng):
    n = len(problem.X)
    # The first rows hold every class, and an event.
    problem.weights = rng.uniform(0.2, 3, n) * ((rng.random(n) < 0.7) | (np.arange(n) < 12))
    problem.weights *= rng.choice([1, 1e-4, 1e3])


def far_offset(problem, rng):
    problem.offset += 0.3 * rng.normal(size=problem.offset.shape)
    if problem.options["fit_intercept"] and rng.random() < 0.5:
        problem.offset += rng.choice([-40, 40])
    else:
        problem.offset[rng.integers(len(problem.X))] = {
            "gamma": 40,
            "tweedie": 8,
            "negative_binomial": -8,
        }.get(problem.loss, -40)


def many_strata(problem, rng):
    if problem.loss == "cox":
        problem.strata = rng.permutation(len(problem.X)) // rng.choice([2, 3, 10])


def year_powers(problem, rng):
    """It comes last, and keeps its columns."""
    if problem.form == "float32" or not problem.options["fit_intercept"]:
        return
    degree = min(rng.integers(2, 5), problem.X.shape[1] - 2)
    years = rng.integers(1990, 2021, len(problem.X)).astype(float)[:, None]
    problem.X[:, -1] += rng.choice([0, 3]) * (years[:, 0] - 2005)
    problem.tame = problem.X.copy()
    problem.X[:, :degree] = years ** np.arange(1, degree + 1)
    problem.tame[:, :degree] = ((years - 2005) / 9) ** np.arange(1, degree + 1)
    problem.options["keep"] = list(range(degree))


HARDSHIPS = [
    sentinel,
    constant_column,
    duplicate_column,
    huge_column,
    far_column,
    rare_dummy,
    zero_weights,
    far_offset,
    many_strata,
    year_powers,
]


def outcomes(loss, eta, rng):
    n, targets = eta.shape
    if loss == "multinomial":
        labels = np.argmax(eta + rng.gumbel(size=eta.shape), axis=1)
        labels[:targets] = np.arange(targets)
        return np.eye(targets)[labels]
    if loss == "logistic":
        return np.r_[[[0], [1]], rng.random((n - 2, 1)) < expit(eta[2:])].astype(float)
    if loss == "poisson":
        return rng.poisson(np.exp(np.clip(eta, -4, 4))) + (np.arange(n) == 0)[:, None] * 1.0
    if loss in ("negative_binomial", "tweedie"):
        alpha = rng.choice([1e-3, 0.5, 4])
        counts = rng.poisson(np.exp(np.clip(eta, -4, 4)) * rng.gamma(1 / alpha, alpha, eta.shape))
        counts[0] += 1
        return rng.gamma(2 * counts, rng.choice([0.5, 1e3])) if loss == "tweedie" else 1.0 * counts
    if loss == "quantile" and rng.random() < 0.25:
        return np.maximum(np.round(eta + rng.normal(size=eta.shape)), 0)
    if loss == "gamma":
        return rng.gamma(2, np.exp(np.clip(eta, -6, 6)) / 2)
    if loss == "cox":
        times = rng.exponential(np.exp(-np.clip(eta, -6, 6)))
        return np.ceil(4 * times) if rng.random() < 0.4 else times
    noise = rng.standard_t(2, eta.shape) if loss in ("huber", "quantile") else rng.normal(size=eta.shape)
    return eta + rng.choice([1e-3, 0.3, 1]) * noise + rng.choice([0, 0, 1e3])


def delay_entry(problem, rng):
    """Rows are at risk for long or short spans, and some enter just as others leave."""
    times = problem.y[:, 0]
    problem.entry = times * rng.random(len(times)) ** rng.choice([0.1, 1]) * (rng.random(len(times)) < 0.9)
    if (times == times.round()).all():
        problem.entry = np.floor(problem.entry)
    problem.hardships.append("entry")


def draw(seed, losses=LOSSES):
    rng = np.random.default_rng(seed)
    loss = rng.choice(losses)
    n, p = rng.choice([30, 60] if loss == "cox" else [30, 60, 150]), rng.choice([4, 6, 12, 12, 24, 40])
    if loss == "multinomial":
        targets, p = rng.choice([3, 3, 4, 10]), min(p, 12)
    else:
        targets = rng.choice([1, 1, 1, 2]) if loss in ("squared", "poisson", "tweedie") else 1
    X = rng.normal(size=(n, p)) + rng.choice([0, 0, 2]) * rng.normal(size=(n, 1))
    X *= rng.random((n, p)) < rng.choice([1, 1, 0.4])
    eta = X[:, -3:] @ rng.normal(size=(3, targets)) * rng.choice([0.3, 0.7])
    problem = Problem(loss, X, outcomes(loss, eta, rng), np.ones(n), np.zeros((n, targets)))
    if loss == "cox":
        problem.events = ((rng.random(n) < 0.7) | (np.arange(n) < 2)).astype(float)
    problem.form = rng.choice(list(FORMS))
    if problem.form == "float32":
        # Columns that differ by their type's rounding count as dependent, so here they must not.
        problem.X = np.round(64 * X) / 64
    problem.has_low_thresholds = rng.random() < 0.5
    problem.options = {
        "fit_intercept": bool(loss == "cox" or rng.random() < 0.85),
        "standardize": bool(rng.random() < 0.3),
        "ridge": float(rng.choice([0, 0, 0, 1e-3, 1])),
        "keep": [[], [], [], [0], [0, 2]][rng.integers(5)],
    }
    if loss == "tweedie":
        problem.options["power"] = float(rng.choice([1.05, 1.5, 1.9]))
    if loss == "quantile":
        problem.options["quantile"] = float(rng.choice([0.05, 0.5, 0.5, 0.8, 0.99]))
    if loss == "cox" and losses is not LOSSES:
        delay_entry(problem, rng)
    for i in np.sort(rng.choice(len(HARDSHIPS), rng.choice([0, 1, 1, 2, 2, 3]), replace=False)):
        HARDSHIPS[i](problem, rng)
        problem.hardships.append(HARDSHIPS[i].__name__)
    if problem.form == "float32":
        problem.X = problem.X.astype(np.float32).astype(float)
    if problem.tame is None:
        problem.tame = problem.X
    while problem.set is None:
        problem.set = SETS[rng.integers(len(SETS))](problem, rng)
    return problem
