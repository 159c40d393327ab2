"""What all the estimators share: one path from data to a fitted model, and all that can be done with it."""

import os
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bestlin import _core
from bestlin._constraints import Constraint
from bestlin._constraints.coding import coded_for, compile_for, options_on
from bestlin._inputs.frames import as_pandas, is_frame, table_part
from bestlin._inputs.genotypes import Genotypes
from bestlin._inputs.matrices import is_dask
from bestlin._inputs.options import fit_options
from bestlin._inputs.pairing import paired
from bestlin._inputs.predictions import Predictor, with_columns_of
from bestlin._inputs.problem import Problem, check_problem
from bestlin._inputs.recoding import in_original_terms
from bestlin._inputs.terms import Terms
from bestlin._inputs.vectors import require_offset
from bestlin._inputs.weights import are_frequencies
from bestlin._parameters import Floats
from bestlin._progress import with_progress
from bestlin._reports.columns import measured_importance
from bestlin._reports.equations import equations_of
from bestlin._reports.record import FitRecord
from bestlin._reports.report import is_ols, report_of
from bestlin._reports.scores import write_scores
from bestlin._reports.shortfalls import warn_of_fits
from bestlin._reports.summary import Summary
from bestlin._warn import warn

from . import json_models, storage
from .standard_errors import error_facts


class LinearEstimator(SelectorMixin, BaseEstimator):
    """Its subclasses say what the outcome is, and whether the constraint is given or chosen."""

    n_threads: int | None
    verbose: bool
    _fit: FitRecord

    def get_term_names(self, terms: Any = None) -> list[str]:
        """The names of the features that `coef_` indexes, such as ``age``, ``city=Oslo`` or ``age^2 bmi``.

        Parameters
        ----------
        terms : list of int, or mask, optional
            The features to name, such as ``support_``. By default, all.
        """
        check_is_fitted(self)
        return self._terms().requested_names(terms)

    def summary(self, max_rows: int | None = 30, *, weights: str | None = None) -> Summary:
        """The named coefficients, the fit statistics and what the solver established, to print or display.

        Parameters
        ----------
        max_rows : int or None
            The most rows to show: those largest in standardised units. None shows all.
        weights : {"precision", "frequency"}, optional
            What the fit's weights mean for the standard errors, as in `inference`.
        """
        check_is_fitted(self)
        return Summary(self, max_rows, self._counts_weights(weights))

    def equations(self, precision: int = 4) -> str:
        """The model as text, one line for each target.

        Parameters
        ----------
        precision : int
            The significant digits of each coefficient.
        """
        check_is_fitted(self)
        return equations_of(self, precision)

    def to_json(self) -> str:
        """The fitted model as versioned plain data, for `from_json` in this release and later ones."""
        check_is_fitted(self)
        return json_models.to_json(self)

    def to_scores(self, path: str | os.PathLike[str]) -> None:
        """Write the variants of a model that was fitted to `Genotypes`, for ``plink2 --score``.

        Under a header, each line has an identifier, the allele that is counted, and a weight for each target.
        The intercept and the covariates are left out.
        """
        check_is_fitted(self)
        write_scores(path, self.coef_, self._terms())

    def transform(self, X: Any) -> Any:
        """The columns of X that the model uses, as they are: neither encoded nor filled.

        A table, Genotypes or a Dask array keeps its kind, unless `set_output` asks for another.
        """
        check_is_fitted(self)
        if not (is_frame(X) or is_dask(X) or isinstance(X, Genotypes)):
            return super().transform(X)
        X, used = (
            with_columns_of(X, self._terms(), self.coef_, self._explain_columns),
            self.get_support(indices=True),
        )
        # scikit-learn wraps the result in that kind of table, and can read only arrays and its own kinds.
        output = getattr(self, "_sklearn_output_config", {}).get(
            "transform", get_config()["transform_output"]
        )
        if is_frame(X):
            part = table_part(X, None, used)
            return as_pandas(part) if output == "pandas" else part
        return X[:, used] if output == "default" else np.asarray(X[:, used])

    def _explain_columns(self, X: Any) -> None:
        # scikit-learn words the complaints. It does not judge, because 1.6 sees no names on a polars 2 frame.
        validate_data(self, X, reset=False, skip_check_array=True)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        is_used = np.zeros(self.n_features_in_, dtype=bool)
        is_used[self._terms().columns_of(self.support_)] = True
        return is_used

    def _counts_weights(self, weights: str | None) -> bool:
        return are_frequencies(vars(self).get("weights", "precision") if weights is None else weights)

    def _loss_name(self) -> str:
        raise NotImplementedError

    def _keep_outcome(self, problem: Problem, result: _core.Result) -> None:
        """Stores what only this kind of outcome has."""

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, strata: Any = None, entry: Any = None
    ) -> Problem:
        class_weight = vars(self).get("class_weight")
        return check_problem(
            X, y, sample_weight, vars(self), self._loss_name(), offset, strata, class_weight, entry
        )

    def _problem_like_the_fit(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, strata: Any, entry: Any = None
    ) -> Problem:
        """For a study of this model, which need not be fitted."""
        if self.__sklearn_is_fitted__() and self._fit.has_offset:
            require_offset(offset)
        return self._problem(X, y, sample_weight, offset, strata, entry)

    def _choice(self) -> tuple[Constraint | None, Any]:
        """The constraint and the ridge that a refit would use."""
        parameters = vars(self)
        return parameters["constraint"], parameters["ridge"]

    def _coded(self, problem: Problem, options: _core.Options) -> Problem:
        """With the indicators that a refit would use."""
        return coded_for(problem, self._choice()[0], options)

    def _fit_problem(self, problem: Problem) -> None:
        constraint, ridge = self._choice()
        options = fit_options(vars(self), problem, ridge)
        self._solve(problem, self._coded(problem, options), constraint, options, "fit")

    def _predictions(self, X: Any, offset: Any, is_linear: bool = False) -> Floats:
        check_is_fitted(self)
        if self._fit.needs_offset:
            require_offset(offset)
        elif self._fit.has_offset and offset is None:  # It was stored when the offset was optional.
            warn("This model was fitted with an offset, and none is given, so it is taken as offset=0.")
        (offset,) = paired(X, offset=offset)
        link = self._fit.activation, self._fit.loss.name
        model = Predictor(self.coef_, self.intercept_, self._terms(), *link, self.n_threads, is_linear)
        model, rows = model.reading(X, self._explain_columns)
        return model(rows, offset)

    def _terms(self) -> Terms:
        return Terms(
            self.n_features_in_,
            getattr(self, "feature_names_in_", None),
            self._fit.degree,
            self._fit.labels,
            self._fit.interaction_only,
            self._fit.encoding,
        )

    def _solve(
        self,
        problem: Problem,
        coded: Problem,
        constraint: Constraint | None,
        options: _core.Options,
        title: str,
        comparison: _core.Comparison | None = None,
    ) -> None:
        """Fits one model, which a `comparison` may have chosen. No attribute changes unless it succeeds."""
        ridge, activation = options.ridge, vars(self).get("activation")
        inside = options_on(coded.terms, options)
        with coded.terms.naming_errors(), with_progress(inside, self.verbose, title) as shown:
            compiled = compile_for(constraint, coded.terms)
            if comparison is None:
                results = [_core.fit(coded.source(), compiled, ridge, shown)]
            else:
                results = [_core.refit(coded.source(), compiled, comparison, shown)]
        (result,) = in_original_terms(results, coded.terms)
        errors = error_facts(problem, options, result, is_ols(constraint, options))
        importance = measured_importance(problem, result, options)
        self.n_features_in_ = problem.terms.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if problem.terms.column_names is not None:
            self.feature_names_in_ = np.array(problem.terms.column_names, dtype=object)
        self.coef_ = problem.by_target(result.coef.copy())
        self.intercept_ = result.intercept.copy() if problem.y.ndim == 2 else float(result.intercept[0])
        self.support_ = np.flatnonzero(np.atleast_2d(self.coef_).any(axis=0))
        self.atom_weights_ = (
            problem.by_target(result.atom_weights.copy()) if result.atom_weights.size else None
        )
        self.n_iter_ = result.report.iterations
        self.report_ = report_of(result, is_ols(constraint, options))
        self._fit = FitRecord(
            constraint=copy(constraint),
            ridge=ridge,
            degree=problem.terms.degree,
            interaction_only=problem.terms.interaction_only,
            labels=problem.terms.labels,
            encoding=problem.terms_to_predict(self.support_).encoding,
            target_names=problem.target_names,
            activation=activation,
            loss=problem.loss,
            shape=problem.shape,
            has_offset=problem.offset is not None,
            needs_offset=problem.offset is not None,
            null_rss=result.report.null_rss,
            has_minimum=result.report.has_minimum,
            fit_intercept=options.fit_intercept,
            keep=options.keep,
            n_rows=problem.n_rows,
            support_sd=result.feature_sd[self.support_],
            target_sd=result.target_sd.copy(),
            standard_errors=problem.by_target(result.standard_errors.copy())
            if result.standard_errors.size
            else None,
            loss_about_mean=result.loss_about_mean,
            importance=importance,
            **errors,
        )
        self._keep_outcome(problem, result)
        warn_of_fits([constraint], [result])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = vars(self)["missing"] == "mean"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return storage.stored(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(storage.restored(state, self._get_param_names()))
