"""A fitted model as a table that a person can read."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from bestlin._constraints import group_labels
from bestlin._parameters import integer
from bestlin._reports.columns import Line, has_levels, importance_of, outline
from bestlin._reports.errors import errors_of
from bestlin._reports.record import FitRecord
from bestlin._reports.table import Column, ShownAsTable, Table, one_line, printable

_INTERCEPT = -1  # Its place among the standard errors, which is last.
_FEWEST_ROWS_OF_A_TARGET = 3
_MOST_REFERENCES = 8
_HEADINGS = {"std_error": "std. error", "lower": "95% from", "upper": "to"}
_TEXTS = ("target", "term", "group")
_STATUSES = {
    "optimal": "optimal: the minimum, to within the tolerance",
    "swap_optimal": "swap-optimal: no exchange of one term improves it",
    "stationary": "stationary: a better fit may exist",
    "stopped": "stopped short of its tolerance",
    "averaged": "averaged: a blend of the folds' fits, which minimises nothing",
}
_ADVICE = {
    "average": 'Rule "average" aims to predict, and chooses no columns. For the true ones, use "evidence".',
    "min": 'Rule "min" aims to predict, and often keeps false columns. For the true ones, use "evidence".',
    "evidence": 'Rule "evidence" aims at the true columns, and leaves out weak ones. To predict, use "min".',
}


class Summary(ShownAsTable):
    """What `summary()` returns. Print it, or leave it as the value of a notebook's cell.

    Attributes
    ----------
    table : dict of columns
        Uncut and unrounded, ready for ``pandas.DataFrame``. The intercept comes first, then the nonzero
        terms by falling standardised size. The columns are ``term``, ``coef`` and ``standardized`` (0 for
        the intercept); ``target`` if y is 2-d; and for ordinary least squares of full rank and no gaps,
        ``std_error`` and the 95% interval's ``lower`` and ``upper``. Other losses add exp(coef), as
        ``odds_ratio``, ``rate_ratio`` (counts), ``mean_ratio`` (amounts) or ``hazard_ratio``; ``target`` then
        names the class.
        There is also ``target_name`` if y's columns have names, and ``group`` if the constraint has groups.
    columns : dict of columns
        Each column of X that the model uses, the most important first: ``column``, and ``importance``, the
        standard deviation of what it adds to the linear predictor. A categorical column has one row. A
        product counts for each of its columns. ``target`` and ``target_name`` are as in `table`.
    r_squared : float
        On the training rows, pooled over the targets. For another loss it is `deviance_explained`.
    deviance_explained : float
        One less the deviance over that of the intercept-only model.
    """

    def __init__(self, model: Any, max_rows: int | None, counts_weights: bool) -> None:
        self._max_rows = None if max_rows is None else integer(max_rows, "max_rows", 1)
        self._fit: FitRecord = model._fit
        self._report, self._terms = model.report_, model._terms()
        self._loss, self._classes = self._fit.loss, getattr(model, "classes_", None)
        self._has_targets = model.coef_.ndim == 2 if self._classes is None else self._loss.couples_targets
        self._has_intercept = self._fit.fit_intercept and self._loss.has_intercept
        self._is_in_units_of_y = self._fit.activation is None and self._loss.ratio is None
        self._coef = np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])
        self._standardized = self._standardize(model.support_)
        self._doubt = errors_of(self._fit, self._report, counts_weights)
        self._errors = self._doubt.values
        about_mean = self._fit.loss_about_mean
        rss, total = self._report.rss, self._fit.null_rss if about_mean is None else 2 * about_mean
        self.r_squared: float = 1 - rss / total if total > 0 else float(rss == 0)
        self.deviance_explained = self.r_squared
        self._title = type(model).__name__
        self._facts = self._model_facts(model) | _selection_facts(model) | self._fit_facts(model)

    @property
    def table(self) -> dict[str, Any]:
        pairs = [(t, j) for t in range(len(self._coef)) for j in [*self._first(), *self._listed(t)]]
        return self._columns(pairs, self._terms.name)

    @property
    def columns(self) -> dict[str, Any]:
        rows = [
            (target, column)
            for target, values in enumerate(self._importance)
            for column in sorted(values, key=lambda column: -values[column])
        ]
        return self._targets(np.array([target for target, _ in rows], dtype=np.intp)) | {
            "column": [self._terms.column_name(column) for _, column in rows],
            "importance": np.array([self._importance[target][column] for target, column in rows]),
        }

    @cached_property
    def _importance(self) -> list[dict[int, float]]:
        return importance_of(self._fit, self._terms, self._coef[:, :-1])

    def _first(self) -> list[int]:
        return [_INTERCEPT] * self._has_intercept

    def _units(self) -> Any:
        """Of each target, for standardised figures."""
        target_sd = self._fit.target_sd
        return np.where((target_sd > 0) & self._is_in_units_of_y, target_sd, 1.0)

    def _standardize(self, support: Any) -> Any:
        values = np.zeros_like(self._coef)
        values[:, support] = self._coef[:, support] * self._fit.support_sd
        return values / self._units()[:, None]

    def _listed(self, target: int) -> Any:
        """A target's terms, largest first. A zero that has a standard error is an estimate like any other."""
        coef = self._coef[target, :-1]
        terms = np.flatnonzero(coef) if self._errors is None else np.arange(len(coef))
        return terms[np.argsort(-np.abs(self._standardized[target, terms]), kind="stable")]

    def _targets(self, target: Any) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        if self._has_targets:
            columns["target"] = target if self._classes is None else self._classes[target]
        if self._has_targets and (names := self._fit.target_names):
            columns["target_name"] = [names[t] for t in target]
        return columns

    def _columns(self, pairs: list[tuple[int, int]], name: Callable[[int], str]) -> dict[str, Any]:
        target, term = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        coef, columns = self._coef[target, term], self._targets(target)
        columns["term"] = ["(intercept)" if j == _INTERCEPT else name(j) for j in term]
        if (groups := group_labels(self._fit.constraint)) is not None:
            columns["group"] = ["" if j == _INTERCEPT else str(groups[j]) for j in term]
        columns |= {"coef": coef, "standardized": self._standardized[target, term]}
        if self._loss.ratio is not None:
            with np.errstate(over="ignore"):
                columns[self._loss.ratio] = np.exp(coef)
        if self._errors is not None:
            error = self._errors[target, term]
            margin = stdtrit(self._doubt.freedom, 0.975) * error
            columns |= {"std_error": error, "lower": coef - margin, "upper": coef + margin}
        return columns

    def _shown(self) -> Table:
        n_targets = n_shown = len(self._coef)
        limit = None
        if self._max_rows is not None and self._count_rows() > self._max_rows:
            n_shown = min(n_targets, max(self._max_rows // _FEWEST_ROWS_OF_A_TARGET, 1))
            limit = self._max_rows // n_shown - self._has_intercept
        lines = [(target, line) for target in range(n_shown) for line in self._lines(target, limit)]
        values = self._columns([(target, line.term) for target, line in lines], self._terms.shown)
        if "target_name" in values:
            values["target"] = values.pop("target_name")
        notes = self._notes()
        if hidden := self._count_rows() - sum(not line.is_heading for _, line in lines):
            where = f", and {n_targets - n_shown:,} of the targets," if n_shown < n_targets else ""
            notes.insert(0, f"{hidden:,} more rows{where} are not shown: see .table, or raise max_rows.")
        cells = {name: _cells(name, column) for name, column in values.items()}
        for row, (target, line) in enumerate(lines):
            if line.is_heading or line.is_level:
                cells["term"][row] = line.name(self._terms)
            for name in cells.keys() - {"target", "term"} if line.is_heading else ():
                cells[name][row] = ""
            if line.is_heading and (importance := self._importance[target].get(line.column, 0)) > 0:
                cells["standardized"][row] = f"{importance / self._units()[target]:.3f}"
        columns = [Column(_heading(name), column, name in _TEXTS) for name, column in cells.items()]
        return Table(self._title, self._facts, columns, notes)

    def _lines(self, target: int, limit: int | None) -> list[Line]:
        scores = np.zeros(self._terms.n_columns if has_levels(self._terms) else 0)
        if scores.size:
            scores[list(self._importance[target])] = np.nan_to_num(list(self._importance[target].values()))
        return [*map(Line, self._first()), *outline(self._terms, self._listed(target), scores, limit)]

    def _count_rows(self) -> int:
        coef = self._coef[:, :-1]
        terms = np.count_nonzero(coef) if self._errors is None else coef.size
        return int(terms + len(coef) * self._has_intercept)

    def _model_facts(self, model: Any) -> dict[str, str]:
        fit, weight = self._fit, self._report.weight
        parts = ["no constraint" if fit.constraint is None else one_line(fit.constraint)]
        parts += [f"ridge {fit.ridge:g}"] if fit.ridge else []
        if fit.rule == "average":
            parts = [f"an average of {np.count_nonzero(model.cv_results_['weight']):,} candidates"]
        parts += [] if self._loss.is_least_squares else [f"{self._loss.name} loss"]
        parts += [f"{self._loss.shape} {fit.shape:g}"] if self._loss.shape else []
        parts += ["with an offset"] if fit.has_offset else []
        parts += [f"degree {fit.degree}" + " without powers" * fit.interaction_only] * (fit.degree > 1)
        parts += [f"{fit.activation} activation"] if fit.activation else []
        parts += [] if fit.fit_intercept else ["no intercept"]
        data = f"{fit.n_rows:,} rows" + (f" of total weight {weight:.6g}" if weight != fit.n_rows else "")
        terms = f"{len(model.support_):,} nonzero of {len(self._terms):,}"
        facts = {
            "model": ", ".join(parts),
            "data": data + self._outcome(),
            "terms": terms + (f"; {len(fit.keep):,} kept outside the constraint" if fit.keep else ""),
        }
        if self._terms.encoding.levels:
            facts["columns"] = f"{model.get_support().sum():,} used of {self._terms.n_columns:,}"
        if model.atom_weights_ is not None:
            is_used = np.atleast_2d(model.atom_weights_).any(axis=0)
            facts["atoms"] = f"{is_used.sum():,} nonzero of {is_used.size:,}, in atom_weights_"
        return facts

    def _outcome(self) -> str:
        if self._classes is not None:
            return f", {len(self._classes):,} classes"
        if self._fit.strata is not None:
            return f", {len(self._fit.strata):,} strata"
        return f", {len(self._coef):,} targets" if len(self._coef) > 1 else ""

    def _fit_facts(self, model: Any) -> dict[str, str]:
        report = self._report
        fit = f"deviance explained {self.deviance_explained:.3f}, deviance {report.rss:.5g}"
        if self._loss.is_least_squares:
            fit = f"R^2 {self.r_squared:.3f}, MSE {report.rss / (report.weight * len(self._coef)):.5g}"
        if (name := self._loss.parameter) is not None:
            values = np.atleast_1d(getattr(model, name))
            fit += f", {name.rstrip('_')} " + ", ".join(f"{value:.5g}" for value in values)
        status = (
            _STATUSES[report.status]
            if self._fit.has_minimum
            else "no minimum: the columns separate the outcomes"
        )
        if report.lower_bound is not None and report.status == "optimal":
            status = "optimal: proved to be the best subset"
        elif report.lower_bound is not None and report.lower_bound < report.loss:
            status += f"; the best subset's loss is at most {1 - report.lower_bound / report.loss:.1%} lower"
        facts = {
            "training fit": fit,
            "solver": status + ("" if report.gap is None else f" (gap {report.gap:.1e})"),
        }
        return facts if report.rank is None else facts | {"rank": f"{report.rank:,}"}

    def _odds_of(self) -> str:
        if self._classes is None:
            return ""
        if len(self._classes) > 2:
            return ", against the geometric mean of all the classes"
        first, second = self._classes.tolist()
        return f", of {second!r} against {first!r}"

    def _references(self) -> str:
        """The first levels of the categorical columns in the model, which have no term."""
        terms, encoding = self._terms, self._terms.encoding
        if not encoding.levels or not encoding.drops_first:
            return ""
        used = [
            j
            for j in terms.columns_of(np.flatnonzero(self._coef[:, :-1].any(axis=0)))
            if j in encoding.levels
        ]
        named = [f"{terms.column_name(j)}={encoding.levels[j][0]}" for j in used[:_MOST_REFERENCES]]
        return ", ".join(named) + " and the other first levels" * (len(used) > len(named))

    def _notes(self) -> list[str]:
        scale = "sd(term) / sd(y)" if self._is_in_units_of_y else "sd(term)"
        notes = [f"standardized = coef * {scale}."]
        if has_levels(self._terms):
            notes[0] += " For a column of levels, the sd of its effects is in place of coef * sd(term)."
        if self._loss.ratio is not None:
            ratio = _heading(self._loss.ratio)
            notes.append(f"{ratio} = exp(coef), for one unit more of the term{self._odds_of()}.")
        if references := self._references():
            notes.append(printable(f"Levels are measured against {references}."))
        if left_out := [self._terms.column_name(j) for j in self._fit.left_out]:
            more = f" and {len(left_out) - _MOST_REFERENCES:,} more" * (len(left_out) > _MOST_REFERENCES)
            named = ", ".join(left_out[:_MOST_REFERENCES]) + more
            notes.append(printable(f"Left out, as not worth a coefficient for each level: {named}."))
        if not self._fit.fit_intercept:
            measures = "sd and R^2 are" if self._fit.loss_about_mean is None else "sd is"
            notes.append(f"With no intercept, {measures} measured about zero.")
        notes.append(self._doubt.note)
        if "selection score" in self._facts:
            notes.append("The selection score picked this model, so it understates the error on new data.")
        if advice := _ADVICE.get(self._fit.rule or ""):
            notes.append(advice)
        return notes


def criterion_name(rule: str) -> str:
    return "log evidence" if rule == "evidence" else rule.upper()


def _selection_facts(model: Any) -> dict[str, str]:
    rule = model._fit.rule
    if rule is None:
        return {}
    results, best = model.cv_results_, model.best_index_
    among = f"among {len(results['constraint']):,} candidates"
    if rule in results:
        return {"chosen by": f"{criterion_name(rule)} ({results[rule][best]:.6g}), {among}"}
    n_folds = sum(name.startswith("split") for name in results)
    name, kind = ("MSE", "mse") if "mean_mse" in results else ("loss", "loss")
    mean, error = results["mean_" + kind][best], results["sem_" + kind][best]
    if rule == "average":
        heaviest = "no constraint" if model.constraint_ is None else one_line(model.constraint_)
        return {
            "weighted by": f"{n_folds}-fold cross-validation, {among}",
            "heaviest": f"{heaviest}, ridge {model.ridge_:.3g}: weight {results['weight'][best]:.3g}, "
            f"held-out {name} {mean:.5g}",
        }
    return {
        "chosen by": f'{n_folds}-fold cross-validation, rule "{rule}", {among}',
        "selection score": f"{name} {mean:.5g} +- {error:.3g}",
    }


def _heading(name: str) -> str:
    return _HEADINGS.get(name, name.replace("_", " "))


def _cells(name: str, values: Any) -> list[str]:
    if name in _TEXTS:
        return [str(value) for value in values]
    if name == "standardized":
        return [f"{value:.3f}" if value else "" for value in values]
    return [f"{value:.5g}" for value in values]
