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
        right = " ".join(signed + ["+ offset"] * fit["has_offset"]) or "+ 0"
        right = right[0].strip("+") + right[2:]
        lines.append(
            printable(f"{left} = " + (f"{fit['activation']}({right})" if fit["activation"] else right))
        )
    return "\n".join(lines)


def _left_sides(model: Any) -> list[str]:
    loss = model._fit["loss"]
    if loss == "cox":
        return ["log risk"]
    if loss == "logistic":
        return [f"log odds({model.classes_[1]})"]
    if loss == "multinomial":
        return [f"score({label})" for label in model.classes_]
    numbered = ["y"] if model.coef_.ndim == 1 else [f"y{target}" for target in range(len(model.coef_))]
    names = model._fit["target_names"] or numbered
    return [f"log mean({name})" for name in names] if loss in ("poisson", "gamma") else names
