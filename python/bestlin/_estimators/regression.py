"""The regressors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, column_or_1d

from bestlin import _core
from bestlin._constraints import Constraint
from bestlin._inputs.matrices import computed
from bestlin._inputs.pairing import paired
from bestlin._inputs.problem import Problem
from bestlin._losses import OFFERED_LOSSES, Outcome
from bestlin._parameters import Floats, choice

from .base import LinearEstimator
from .choosing import ChoosingEstimator

_LOSSES = {name: loss for name, loss in OFFERED_LOSSES.items() if loss.outcome is Outcome.NUMBERS}


class Regressor(MultiOutputMixin, RegressorMixin, LinearEstimator):
    loss: str

    def predict(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """y's mean or quantile, of shape (rows,) or (rows, targets), after any link; lazy if X is."""
        return self._predictions(X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: ArrayLike | None = None) -> float:
        """R², averaged over the targets."""
        y, sample_weight = paired(X, y=y, sample_weight=sample_weight)
        predicted = computed(self.predict(X, offset))
        return float(r2_score(computed(y), predicted, sample_weight=computed(sample_weight)))

    def _loss_name(self) -> str:
        if isinstance(self.loss, str) and self.loss in OFFERED_LOSSES.keys() - _LOSSES.keys():
            raise ValueError(
                f"loss is {self.loss!r}; for that, use {OFFERED_LOSSES[self.loss].outcome.value}."
            )
        return choice(self.loss, "loss", _LOSSES).name

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, strata: Any = None, entry: Any = None
    ) -> Problem:
        problem = super()._problem(X, y, sample_weight, offset, strata, entry)
        if not problem.loss.is_nonnegative or problem.y.shape[1:] != (1,):
            return problem
        return replace(problem, y=column_or_1d(computed(problem.y), warn=True))  # As PoissonRegressor does.

    def _keep_outcome(self, problem: Problem, result: _core.Result) -> None:
        for loss in _LOSSES.values():
            self.__dict__.pop(loss.parameter or "", None)  # An earlier fit's.
        if (name := problem.loss.parameter) is not None:
            values = getattr(result, name.rstrip("_"))
            setattr(self, name, values.copy() if problem.y.ndim == 2 else float(values[0]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in [
            name for name, loss in _LOSSES.items() if loss.is_nonnegative
        ]
        # scikit-learn takes this tag as a promise to fit targets of either sign.
        tags.target_tags.multi_output = not tags.target_tags.positive_only
        return tags


class BestLinearModel(Regressor):
    """Regression with an intercept, under a constraint or a penalty on the coefficients.

    By default it minimises ``½ Σ w (y − φ(x·θ + μ))² + ridge/2 Σ c θ²``, where c is a column's centred sum
    of squares.

    Parameters
    ----------
    constraint : Constraint, optional
        Such as ``Sparse(20)``. None is ordinary least squares; where that is not unique, the
        coefficients of least norm.
    loss : {"squared", "poisson", "negative_binomial", "gamma", "tweedie", "huber", "quantile"}
        "poisson" is for counts, "negative_binomial" for counts of mean m and variance m + α m², "gamma" for
        positive amounts and "tweedie" for amounts that may be 0, all with the log link. "huber" resists
        outliers in y: it is straight beyond 1.345 σ. α and σ are estimated with the coefficients. "quantile"
        fits a quantile of y, to within 1% of the least check loss.
    power : float
        For "tweedie": the variance of y goes as this power of its mean. It lies between 1 and 2.
    quantile : float
        For "quantile". It lies between 0 and 1.
    fit_intercept : bool
        The intercept is never constrained or shrunk.
    standardize : bool
        Whether the constraint reads standardised coefficients. `coef_` is always in the data's units.
    ridge : float
        Unit-free shrinkage: it multiplies the diagonal of the Gram matrix by 1 + ridge.
    keep : list of int or str, optional
        Features that are outside the constraint, unshrunk, and do not count towards k.
    degree : int
        Fit all monomials up to this degree, in the order of scikit-learn's PolynomialFeatures. They are
        never stored. `coef_`, `keep`, groups and shapes then index the monomials.
    interaction_only : bool
        Whether the monomials leave out powers, and are only products of different columns.
    missing : {"error", "mean"}
        With "mean", a missing number is its column's mean over the training rows, and a missing category is
        a level of its own.
    activation : {"relu", "leaky_relu", "softplus", "sigmoid", "tanh"}, optional
        The φ above. The loss is then not convex, and the fit is a stationary point.
    search : {"auto", "fast", "deep", "exact"}
        The effort for `Sparse`. "fast" exchanges columns inside a working set. "auto" ends swap-optimal,
        and restarts when an exchange comes close to improving. "deep" goes on far longer, among more columns.
        "exact" proves that the subset is the best, for the squared loss.
    time_limit : float
        The seconds that "exact" may take. It then returns the best subset so far, and warns.
    tol : float
        How far above the minimum the loss may be, as a share of the loss that is left.
    max_iter : int, optional
        By default the solver sets its own limit.
    random_state : int, RandomState, Generator or None
        Seeds the restarts, and the folds of a CV estimator.
    n_threads : int, optional
        By default, as many as OpenMP and the CPU quota allow. The result does not depend on it.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    coef_ : array of shape (features,) or (targets, features)
    intercept_ : float or array of shape (targets,)
    scale_ : float or array of shape (targets,)
        Only for the Huber loss: σ.
    dispersion_ : float or array of shape (targets,)
        Only for the negative binomial loss: α. It is 0 if the counts vary no more than Poisson's.
    support_ : array of int
        The features with a nonzero coefficient for any target, in rising order.
    atom_weights_ : array or None
        For `Sparse` with a dictionary, the weight of each atom.
    report_ : Report
        What the solver established.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : array of str
        Only if X has column names.
    """

    def __init__(
        self,
        constraint: Constraint | None = None,
        *,
        loss: str = "squared",
        power: float = 1.5,
        quantile: float = 0.5,
        fit_intercept: bool = True,
        standardize: bool = False,
        ridge: float = 0.0,
        keep: Any = None,
        degree: int = 1,
        interaction_only: bool = False,
        missing: str = "error",
        activation: str | None = None,
        search: str = "auto",
        time_limit: float = 60.0,
        tol: float = 1e-8,
        max_iter: int | None = None,
        random_state: Any = 0,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.constraint = constraint
        self.loss = loss
        self.power = power
        self.quantile = quantile
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.ridge = ridge
        self.keep = keep
        self.degree = degree
        self.interaction_only = interaction_only
        self.missing = missing
        self.activation = activation
        self.search = search
        self.time_limit = time_limit
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> BestLinearModel:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, table, Genotypes or Dask array of shape (rows, columns)
            A table's text and categories become indicators, named ``column=level``. Shrinkage treats all
            the levels alike, and at prediction a new level gets the average of their effects.
        y : array of shape (rows,) or (rows, targets)
            Leave it out where X is `SufficientStatistics`.
        sample_weight : array of shape (rows,), optional
            A weight of 2 is the same as the row twice.
        offset : float, or array of shape (rows,) or (rows, targets), optional
            A known term that is added to x·θ + μ, such as the log of an exposure. `predict` and `score` then
            need one too; ``offset=0`` gives the rate.
        """
        self._fit_problem(self._problem(X, y, sample_weight, offset))
        return self


class BestLinearModelCV(ChoosingEstimator, Regressor):
    """`BestLinearModel` with its constraint and ridge chosen by cross-validation.

    The folds share their passes over X, and none copies it. Inside them `Sparse` and `GroupSparse` use
    a shorter search than the final fit's.

    Parameters
    ----------
    candidates : constraint or list of constraints, optional
        One with its size left out stands for an automatic grid, which starts at the intercept alone. The
        default is ``Sparse()``. A list may mix families, and None in it is ordinary least squares.
    ridge : "auto", float or list of float
        "auto" tries 0, 0.001, 0.01, 0.1, 0.3, 1 and 3 for `Sparse` and `GroupSparse`, and 0 for the rest.
    cv : int, scikit-learn splitter, or list of (train, test)
        An integer draws that many folds at random, from `random_state`. For rows that belong together, as in
        a panel, pass `groups` to `fit`. For a time series, pass a splitter such as TimeSeriesSplit.
    rule : {"min", "1se", "average", "evidence", "bic", "ebic"}
        Use "average" to predict, "min" to predict from few columns, and "evidence" to find the true ones.
        "average" blends all the folds' models by their held-out likelihood, with no refit; with no
        `candidates`, those are subsets, lassos, elastic nets and ridges, all on standardised columns. "1se"
        takes the smallest size within one standard error of the best, in the best's family. The last three
        use no folds and no ridge.
    max_k : int
        The largest size on an automatic grid. Lower it if you want a small model.
    weights : {"precision", "frequency"}
        What sample weights mean to "average" and to a rule without folds, as in `inference`. Only frequencies
        have a scale that matters.
    loss, power, quantile, fit_intercept, standardize, keep, degree, interaction_only, missing, activation
        As in `BestLinearModel`.
    search, time_limit, tol, max_iter, random_state, n_threads, verbose
        As in `BestLinearModel`.

    Attributes
    ----------
    constraint_ : Constraint or None
    ridge_ : float
    best_index_ : int
        The chosen row of `cv_results_`; under "average", the heaviest.
    cv_results_ : dict of columns
        A row for each candidate, with ridge varying fastest: ``constraint``, ``size``, ``ridge``,
        ``mean_loss`` (held out, for a unit of weight), its standard error ``sem_loss``, and ``split0_loss``
        and so on. The squared loss adds ``mean_mse`` and ``sem_mse``, which are twice those, and gives its
        folds as ``split0_mse``. A rule without folds has a column of its own name, and the training mean.
        "average" adds ``weight``, which sums to 1.
        The chosen row's score is a selection score: it understates the error on new data.
    coef_, intercept_, support_, atom_weights_, report_, n_iter_
        As in `BestLinearModel`, of the final fit.
    """

    def __init__(
        self,
        candidates: Constraint | Sequence[Constraint | None] | None = None,
        *,
        ridge: str | float | Sequence[float] = "auto",
        cv: Any = 5,
        rule: str = "min",
        max_k: int = 128,
        weights: str = "precision",
        loss: str = "squared",
        power: float = 1.5,
        quantile: float = 0.5,
        fit_intercept: bool = True,
        standardize: bool = False,
        keep: Any = None,
        degree: int = 1,
        interaction_only: bool = False,
        missing: str = "error",
        activation: str | None = None,
        search: str = "auto",
        time_limit: float = 60.0,
        tol: float = 1e-8,
        max_iter: int | None = None,
        random_state: Any = 0,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.candidates = candidates
        self.ridge = ridge
        self.cv = cv
        self.rule = rule
        self.max_k = max_k
        self.weights = weights
        self.loss = loss
        self.power = power
        self.quantile = quantile
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.keep = keep
        self.degree = degree
        self.interaction_only = interaction_only
        self.missing = missing
        self.activation = activation
        self.search = search
        self.time_limit = time_limit
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> BestLinearModelCV:
        """Choose a model, and fit it to all the rows.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `BestLinearModel.fit`. The weights count in the folds' scores too.
        groups : array of shape (rows,), optional
            Rows of one group stay in one fold.
        """
        self._choose_and_fit(self._problem(X, y, sample_weight, offset), X, groups)
        return self
