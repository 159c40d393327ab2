"""A fitted model as formulas."""

from typing import Any

import numpy as np

from bestlin._parameters import integer
from bestlin._reports.table import printable


def equations_of(model: Any, precision: int) -> str:
    digits, fit, terms = integer(precision, "precision", 1), model._fit, model._terms()
    lines = []
    for left, coef, intercept in zip(
        _left_sides(model), np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_), strict=True
    ):
        parts = [(intercept, "")] if intercept else []
        parts += [(coef[term], " " + terms.in_formula(term)) for term in np.flatnonzero(coef)]
        signed = [f"{'-' if value < 0 else '+'} {abs(value):.{digits}g}{name}" for value, name in parts]
        right = " ".join(signed + ["+ offset"] * fit.has_offset) or "+ 0"
        right = right[0].strip("+") + right[2:]
        lines.append(printable(f"{left} = " + (f"{fit.activation}({right})" if fit.activation else right)))
    return "\n".join(lines)


def _left_sides(model: Any) -> list[str]:
    n_targets = len(np.atleast_2d(model.coef_))
    if hasattr(model, "classes_"):
        names = model.classes_[-n_targets:]  # Of two classes, only the second has coefficients.
    else:
        numbered = ["y"] if model.coef_.ndim == 1 else [f"y{target}" for target in range(n_targets)]
        names = model._fit.target_names or numbered
    return [model._fit.loss.link.format(name) for name in names]
