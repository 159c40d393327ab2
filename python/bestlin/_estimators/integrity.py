"""Whether the parts of a model that was read from text fit together."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from bestlin import _core
from bestlin._losses import Outcome, loss_of_classes

_FLAGS = ("interaction_only", "has_offset", "needs_offset", "has_minimum", "fit_intercept")


def require_shapes(model: Any) -> None:
    """It reads no entry of an array."""
    fit, coef = model._fit, model.coef_
    _require(isinstance(coef, np.ndarray) and coef.ndim in (1, 2) and coef.size > 0, "coef_")
    targets, n_terms = coef.shape[:-1], coef.shape[-1]
    terms, n_columns = model._terms(), model.n_features_in_
    encoding = terms.encoding
    _require(_is_count(n_columns) and n_columns <= n_terms + len(encoding.levels), "n_features_in_")
    _require(_is_count(fit.degree), "degree")
    _require(all(isinstance(getattr(fit, name), bool) for name in _FLAGS), "a flag of the fit")
    _require(isinstance(encoding.drops_first, bool) and isinstance(encoding.levels, dict), "the encoding")
    for column, levels in encoding.levels.items():
        _require(type(column) is int and 0 <= column < n_columns, "a categorical column")
        _require(isinstance(levels, list) and len(set(levels)) == len(levels) > 0, "a list of levels")
    for column, shares in encoding.shares.items():
        _require(shares.shape == (len(encoding.levels[column]),), "shares")
    _require(encoding.parents.keys() == encoding.parent_levels.keys(), "parents")
    for column, parent in encoding.parents.items():
        numbers = encoding.parent_levels[column]
        _require(len(numbers) == len(encoding.levels[column]), "parent_levels")
        _require(set(numbers) == set(range(len(encoding.levels[parent]))), "parent_levels")
    _require(len(terms) == n_terms, "coef_")
    _require(np.shape(model.intercept_) == targets, "intercept_")
    if (parameter := fit.loss.parameter) is not None:
        _require(np.shape(getattr(model, parameter)) == targets, parameter)
    _require(model.support_.shape == fit.support_sd.shape == (model.support_.size,), "support_")
    _require(fit.target_sd.shape == (targets or (1,)), "target_sd")
    n_factors = n_terms if fit.degree == 1 else int(encoding.widths(n_columns).sum())
    n_variants = 0 if encoding.alleles is None else len(encoding.alleles)
    _require(n_variants <= n_columns, "alleles")
    for name, values, shape in [
        ("feature_names_in_", terms.column_names, (n_columns,)),
        ("labels", fit.labels, (n_columns,)),
        ("target_names", fit.target_names, targets or (1,)),
        ("standard_errors", fit.standard_errors, (*targets, n_terms + 1)),
        ("means", encoding.means, (n_factors,)),
        ("alleles", encoding.alleles, (n_variants, 2)),
        ("call_means", encoding.call_means, (n_variants,)),
    ]:
        _require(values is None or np.shape(values) == shape, name)
    if (atoms := model.atom_weights_) is not None:
        _require(len(np.atleast_2d(atoms)) == len(np.atleast_2d(coef)), "atom_weights_")
    if hasattr(model, "candidates"):
        shapes = {c.shape if isinstance(c, np.ndarray) else (len(c),) for c in model.cv_results_.values()}
        _require(len(shapes) == 1 and 0 <= model.best_index_ < min(shapes)[0], "cv_results_")
        _require(hasattr(model, "constraint_") and model.ridge_ >= 0 and fit.rule is not None, "the choice")
    _require_outcome(model)


def require_values(model: Any) -> None:
    fit, terms = model._fit, model._terms()
    for name, values in [
        ("coef_", model.coef_),
        ("intercept_", model.intercept_),
        ("means", terms.encoding.means if terms.encoding.means is not None else 0),
        *(("shares", shares) for shares in terms.encoding.shares.values()),
    ]:
        _require(np.asarray(values).dtype.kind in "if" and np.isfinite(values).all(), name)
    if (means := terms.encoding.call_means) is not None:
        _require(((means >= 0) & (means <= 2)).all(), "call_means")
    support = model.support_
    _require(support.dtype.kind == "i" and _rises(np.r_[-1, support, len(terms)]), "support_")
    if fit.importance is not None:
        shape = (len(np.atleast_2d(model.coef_)), len(terms.columns_of(support)))
        _require(fit.importance.shape == shape and (fit.importance >= 0).all(), "importance")
    names = () if terms.column_names is None else terms.column_names
    _require(all(isinstance(name, str) for name in names), "feature_names_in_")
    alleles = () if terms.encoding.alleles is None else terms.encoding.alleles.flat
    _require(all(isinstance(allele, str) for allele in alleles), "alleles")
    _require(fit.activation is None or fit.activation in _core.Activation.__members__, "activation")
    if fit.loss.outcome is Outcome.SURVIVAL:
        _require_hazards(model)
    # It reads every other fact of the fit.
    with np.errstate(all="ignore"):
        str(model.summary(weights="precision"))


def _require_outcome(model: Any) -> None:
    loss, targets = model._fit.loss, model.coef_.shape[:-1]
    if is_classifier(model):
        n_classes = len(set(model.classes_.tolist())) if model.classes_.size <= sum(targets) + 1 else 0
        _require(model.classes_.shape == (n_classes,) and n_classes > 1, "classes_")
        _require(targets == (1 if n_classes == 2 else n_classes,), "classes_")
        _require(loss is loss_of_classes(n_classes), "loss")
    elif is_regressor(model):
        _require(loss.outcome is Outcome.NUMBERS, "loss")
    else:
        _require(loss.outcome is Outcome.SURVIVAL and not targets, "loss")


def _require_hazards(model: Any) -> None:
    hazards, strata = model._fit.hazards, model._fit.strata
    _require(strata is None or (strata.ndim == 1 and len(set(strata.tolist())) == len(strata)), "strata")
    _require(hazards.dtype.kind == "f" and hazards.ndim == 2 and hazards.size > 0, "hazards")
    stratum, time, level = hazards.T
    is_same = stratum[1:] == stratum[:-1]
    _require(np.isin(stratum, range(1 if strata is None else len(strata))).all(), "hazards")
    _require((time >= 0).all() and (time[1:] > time[:-1])[is_same].all(), "hazards")
    _require(not np.isnan(level).any() and (level[1:] >= level[:-1])[is_same].all(), "hazards")
    times = model.unique_times_
    _require(times.dtype.kind == "f" and times.size > 0 and times[0] >= 0 and _rises(times), "unique_times_")


def _is_count(value: Any) -> bool:
    return type(value) is int and value > 0


def _rises(values: Any) -> bool:
    return values.ndim == 1 and bool((values[1:] > values[:-1]).all())


def _require(holds: Any, part: str) -> None:
    if not holds:
        raise ValueError(f"{part} does not fit the rest")
