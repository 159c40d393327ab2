"""The survival models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from bestlin import _core
from bestlin._constraints import Constraint
from bestlin._inputs.matrices import computed
from bestlin._inputs.outcomes import plain_label, read_survival
from bestlin._inputs.pairing import paired
from bestlin._inputs.problem import Problem
from bestlin._inputs.vectors import checked_strata, checked_vector
from bestlin._losses import COX
from bestlin._parameters import Floats, flag

from .base import LinearEstimator
from .choosing import ChoosingEstimator
from .survival_curves import Baselines, SurvivalFunction, checked_times


class SurvivalModel(LinearEstimator):
    def predict(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """The log risk x·θ + offset. A higher one means an earlier event."""
        return self._predictions(X, offset)

    def predict_survival(
        self, X: Any, times: ArrayLike, offset: ArrayLike | None = None, strata: ArrayLike | None = None
    ) -> Floats:
        """The probability of no event up to and including each time, of shape (rows, times).

        After the last event of the training rows it stays level.

        Parameters
        ----------
        X, offset
            As in `predict`.
        times : array of shape (times,)
        strata : array of shape (rows,)
            Needed if, and only if, the model was fitted with strata.
        """
        risks, numbers = self._risks_and_strata(X, offset, strata)
        return self._baselines().survival(risks, numbers, checked_times(np.atleast_1d(times)))

    def predict_survival_function(
        self,
        X: Any,
        return_array: bool = False,
        *,
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
    ) -> NDArray[Any]:
        """The curves of `predict_survival` in scikit-survival's forms, which its scorers take.

        Parameters
        ----------
        X, offset, strata
            As in `predict_survival`.
        return_array : bool
            If True, the curves at `unique_times_`, of shape (rows, times). Otherwise an array with a step
            function of time for each row, which holds those times as ``x`` and those values as ``y``.
        """
        risks, numbers = self._risks_and_strata(X, offset, strata)
        if flag(return_array, "return_array"):
            return self._baselines().survival(risks, numbers, self.unique_times_)
        baselines, rows = self._baselines(), zip(risks, numbers, strict=True)
        return np.array([SurvivalFunction(self.unique_times_, baselines, *row) for row in rows], object)

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        *,
        entry: ArrayLike | None = None,
    ) -> float:
        """Harrell's concordance: of the pairs whose order is known, the share that the risks get right.

        A pair counts by the product of its weights. With `strata`, only pairs within a stratum count. With
        `entry`, an event is compared only with the rows that are at risk then.
        """
        y, sample_weight, strata, entry = paired(
            X, y=y, sample_weight=sample_weight, strata=strata, entry=entry
        )
        risks = np.asarray(computed(self.predict(X, offset)))
        n_rows = len(risks)
        times, events = (checked_vector(part, "y", n_rows, 1) for part in read_survival(y))
        weights = checked_vector(
            np.ones(n_rows) if sample_weight is None else sample_weight, "sample_weight", n_rows, 1
        )
        if weights.min() < 0:
            raise ValueError("sample_weight has a negative value; give weights of 0 or more.")
        numbers = np.empty(0) if strata is None else checked_strata(strata, n_rows)[1]
        starts = np.empty(0) if entry is None else checked_vector(entry, "entry", n_rows, 1)
        return _core.concordance(risks, times, events, weights, numbers, starts)

    def _risks_and_strata(self, X: Any, offset: Any, strata: Any) -> tuple[Floats, NDArray[np.intp]]:
        (strata,) = paired(X, strata=strata)
        risks = np.asarray(computed(self.predict(X, offset)))
        return risks, self._stratum_numbers(strata, len(risks))

    def _baselines(self) -> Baselines:
        assert self._fit.hazards is not None
        return Baselines(self._fit.hazards, 1 if self._fit.strata is None else len(self._fit.strata))

    def _stratum_numbers(self, strata: Any, n_rows: int) -> NDArray[np.intp]:
        known = self._fit.strata
        if (known is None) != (strata is None):
            raise ValueError(
                "This model was fitted without strata; leave them out."
                if known is None
                else "This model has a baseline hazard for each stratum; pass each row's as strata."
            )
        if known is None:
            return np.zeros(n_rows, dtype=np.intp)
        labels, numbers = checked_strata(strata, n_rows)
        places = {label: place for place, label in enumerate(known.tolist())}
        # JSON gives back a label that is not plain data, such as an interval, by its name.
        found = [places.get(label, places.get(plain_label(label), -1)) for label in labels.tolist()]
        if -1 in found:
            raise ValueError(
                f"The stratum {labels.tolist()[found.index(-1)]!r} was not in the fit, so it has no baseline "
                "hazard; drop its rows."
            )
        return np.array(found)[numbers]

    def _loss_name(self) -> str:
        return COX.name

    def _keep_outcome(self, problem: Problem, result: _core.Result) -> None:
        self._fit = replace(self._fit, hazards=result.hazards.reshape(-1, 3), strata=problem.stratum_labels)
        self.unique_times_ = np.unique(_core.tied_times(problem.y)[problem.row_weights() > 0])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class BestLinearSurvival(SurvivalModel):
    """Cox's proportional hazards under a constraint or a penalty, with Efron's treatment of tied times.

    X must be in memory or on disk: the loss ties the rows together, so a Dask array is refused.

    Parameters
    ----------
    constraint : Constraint, optional
        Such as ``Sparse(20)`` or ``L1Penalty(0.01)``.
    fit_intercept : bool
        It has no effect: the baseline hazard takes the place of an intercept.
    ridge : float
        Unit-free shrinkage, relative to the share of rows with an event.
    standardize, keep, degree, interaction_only, missing
        As in `BestLinearModel`.
    search, tol, max_iter, random_state, n_threads, verbose
        As in `BestLinearModel`.

    Attributes
    ----------
    coef_ : array of shape (features,)
        The logs of the hazard ratios.
    intercept_ : float
        Always 0.
    unique_times_ : array of shape (times,)
        The distinct times of the rows of positive weight, censored ones too, in rising order.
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
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        *,
        entry: ArrayLike | None = None,
    ) -> BestLinearSurvival:
        """Fit the model.

        Parameters
        ----------
        X, offset
            As in `BestLinearModel.fit`.
        y : structured array of (event, time), or array of shape (rows, 2)
            The first is scikit-survival's form. Two columns hold the time, then 1 for an event or 0.
        sample_weight : array of shape (rows,), optional
            As in R's ``coxph``. A weight of 2 is not the row twice: two rows would be a tie, which Efron's
            method treats as one event after the other.
        strata : array of shape (rows,), optional
            Rows with the same label share a baseline hazard.
        entry : array of shape (rows,), optional
            When each row comes under observation: it is at risk after that, and up to its time. A subject
            whose covariates change has a row for each period.
        """
        self._fit_problem(self._problem(X, y, sample_weight, offset, strata, entry))
        return self


class BestLinearSurvivalCV(ChoosingEstimator, SurvivalModel):
    """`BestLinearSurvival` with its constraint and ridge chosen by cross-validation.

    A fold's score is the loss on its training and test rows together, less that on its training rows.

    Parameters
    ----------
    candidates, ridge, cv, rule, max_k, weights
        As in `BestLinearModelCV`. An integer `cv` gives each fold its share of the events.
    fit_intercept, standardize, keep, degree, interaction_only, missing
        As in `BestLinearSurvival`.
    search, tol, max_iter, random_state, n_threads, verbose
        As in `BestLinearSurvival`.

    Attributes
    ----------
    constraint_, ridge_, best_index_, cv_results_
        As in `BestLinearModelCV`.
    coef_, intercept_, unique_times_, support_, report_, n_iter_
        As in `BestLinearSurvival`, of the final fit.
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
        strata: ArrayLike | None = None,
        *,
        entry: ArrayLike | None = None,
    ) -> BestLinearSurvivalCV:
        """Choose a model, and fit it to all the rows.

        Parameters
        ----------
        X, y, sample_weight, offset, strata, entry
            As in `BestLinearSurvival.fit`.
        groups : array of shape (rows,), optional
            Rows of one group, such as those of one subject, stay in one fold.
        """
        self._choose_and_fit(self._problem(X, y, sample_weight, offset, strata, entry), X, groups)
        return self
