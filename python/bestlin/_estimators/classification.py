"""The classifiers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from bestlin import _core
from bestlin._constraints import Constraint
from bestlin._inputs.matrices import computed, is_dask
from bestlin._inputs.pairing import paired
from bestlin._inputs.problem import Problem
from bestlin._losses import LOGISTIC
from bestlin._parameters import Floats

from .base import LinearEstimator
from .choosing import ChoosingEstimator


class Classifier(ClassifierMixin, LinearEstimator):
    def decision_function(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """The log odds of ``classes_[1]``; for three or more classes, a score for each. Lazy if X is."""
        scores = self._predictions(X, offset, is_linear=True)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any, offset: ArrayLike | None = None) -> NDArray[Any]:
        """The most probable class of each row."""
        scores = self._scores(X, offset)
        return _by_rows(partial(_likeliest, self.classes_), scores, self.classes_[:0])

    def predict_proba(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """The probabilities, of shape (rows, classes), in the order of `classes_`."""
        return _by_rows(partial(softmax, axis=1), self._scores(X, offset), np.empty((0, 0)))

    def predict_log_proba(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """Their logarithms."""
        return _by_rows(partial(log_softmax, axis=1), self._scores(X, offset), np.empty((0, 0)))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: ArrayLike | None = None) -> float:
        """The share of the rows whose class is predicted."""
        y, sample_weight = paired(X, y=y, sample_weight=sample_weight)
        predicted = computed(self.predict(X, offset))
        return float(accuracy_score(computed(y), predicted, sample_weight=computed(sample_weight)))

    def _scores(self, X: Any, offset: Any) -> Floats:
        scores = self._predictions(X, offset, is_linear=True)
        return scores * np.array([0.0, 1.0]) if len(self.classes_) == 2 else scores

    def _loss_name(self) -> str:
        return LOGISTIC.name

    def _keep_outcome(self, problem: Problem, result: _core.Result) -> None:
        assert problem.classes is not None
        self.classes_ = problem.classes
        self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)


def _likeliest(classes: NDArray[Any], scores: Floats) -> NDArray[Any]:
    return classes[scores.argmax(axis=1)]


def _by_rows(function: Callable[[Floats], Any], scores: Any, like: NDArray[Any]) -> Any:
    if not is_dask(scores):
        return function(scores)
    return scores.rechunk({1: -1}).map_blocks(function, drop_axis=[1] if like.ndim == 1 else [], meta=like)


class BestLinearClassifier(Classifier):
    """Logistic regression under a constraint or a penalty. With three or more classes it is multinomial.

    The classes share one support: `Sparse` counts a column once, and in `L1Ball` and `L1Penalty` a
    column's coefficients count by their Euclidean norm. Where the chosen columns separate the classes and
    nothing shrinks them, there is no minimum: the fit is finite, warns, and has the status "stopped".

    Parameters
    ----------
    constraint : Constraint, optional
        Such as ``Sparse(20)`` or ``L1Penalty(0.01)``.
    ridge : float
        Unit-free shrinkage, relative to the curvature of the intercept-only model.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights, as in scikit-learn.
    fit_intercept, standardize, keep, degree, interaction_only, missing
        As in `BestLinearModel`.
    search, tol, max_iter, random_state, n_threads, verbose
        As in `BestLinearModel`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    coef_ : array of shape (1, features) for two classes, else (classes, features)
    intercept_ : array of shape (1,) or (classes,)
    support_, report_, n_iter_, n_features_in_, feature_names_in_
        As in `BestLinearModel`.
    """

    def __init__(
        self,
        constraint: Constraint | None = None,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        ridge: float = 0.0,
        keep: Any = None,
        degree: int = 1,
        interaction_only: bool = False,
        missing: str = "error",
        class_weight: Any = None,
        search: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        random_state: Any = 0,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.constraint = constraint
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.ridge = ridge
        self.keep = keep
        self.degree = degree
        self.interaction_only = interaction_only
        self.missing = missing
        self.class_weight = class_weight
        self.search = search
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> BestLinearClassifier:
        """Fit the model.

        Parameters
        ----------
        X, sample_weight
            As in `BestLinearModel.fit`.
        y : array of shape (rows,)
            Labels of any kind.
        offset : float or array, optional
            Added to the decision function, and of its shape. Predictions then need one too.
        """
        self._fit_problem(self._problem(X, y, sample_weight, offset))
        return self


class BestLinearClassifierCV(ChoosingEstimator, Classifier):
    """`BestLinearClassifier` with its constraint and ridge chosen by the held-out log loss.

    Parameters
    ----------
    candidates, rule, max_k, weights
        As in `BestLinearModelCV`.
    ridge : "auto", float or list of float
        "auto" tries 1e-6, 1e-4, 0.001, 0.01, 0.1, 0.3 and 1 for `Sparse` and `GroupSparse`, so that even
        separable classes have a minimum, and 0 for the rest. With many classes and much data it leaves out
        those beyond one that did worse.
    cv : int, scikit-learn splitter, or list of (train, test)
        An integer draws that many folds at random, each with its share of every class. Every training fold
        needs a row of every class.
    fit_intercept, standardize, keep, degree, interaction_only, missing, class_weight, search, tol, max_iter
        As in `BestLinearClassifier`.
    random_state, n_threads, verbose
        As in `BestLinearClassifier`.

    Attributes
    ----------
    constraint_, ridge_, best_index_, cv_results_
        As in `BestLinearModelCV`.
    classes_, coef_, intercept_, support_, report_, n_iter_
        As in `BestLinearClassifier`, of the final fit.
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
        fit_intercept: bool = True,
        standardize: bool = False,
        keep: Any = None,
        degree: int = 1,
        interaction_only: bool = False,
        missing: str = "error",
        class_weight: Any = None,
        search: str = "auto",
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
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.keep = keep
        self.degree = degree
        self.interaction_only = interaction_only
        self.missing = missing
        self.class_weight = class_weight
        self.search = search
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> BestLinearClassifierCV:
        """Choose a model, and fit it to all the rows.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `BestLinearClassifier.fit`. The weights, and the classes' too, count in the folds' scores.
        groups : array of shape (rows,), optional
            Rows of one group stay in one fold.
        """
        self._choose_and_fit(self._problem(X, y, sample_weight, offset), X, groups)
        return self
