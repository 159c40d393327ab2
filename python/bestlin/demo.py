"""``python -m bestlin.demo``: choose a few of 1,000 terms from 331 patients, and test on the other 111."""

from time import perf_counter
from typing import Any

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LassoCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from bestlin._reports.table import Column, Table

from . import BestLinearModel, BestLinearModelCV

__all__ = ["main"]

_DEGREE = 4


def main() -> None:
    """Print the chosen terms, and the held-out error and time beside those of some baselines."""
    data = load_diabetes()
    X, X_test, y, y_test = train_test_split(data.data, data.target, random_state=0)
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    best = BestLinearModelCV(degree=_DEGREE)
    expand = PolynomialFeatures(_DEGREE, include_bias=False)
    # Below a twentieth of its largest penalty the lasso only overfits here, and slowly.
    lasso = make_pipeline(expand, StandardScaler(), LassoCV(eps=0.05, max_iter=10_000))
    models = {
        "bestlin": best,
        "scikit-learn's LassoCV": lasso,
        "least squares on all terms": BestLinearModel(degree=_DEGREE),
        "least squares on the 10 columns": BestLinearModel(),
        "the mean of y": DummyRegressor(),
    }
    rows = [_try(model, X, y, X_test, y_test) for model in models.values()]
    # pandas is not a dependency, so the names cannot arrive with X.
    best.feature_names_in_ = np.array(data.feature_names, dtype=object)
    sizes, errors, times = zip(*rows, strict=True)
    comparison = Table(
        "Held-out error",
        {"data": f"{len(y_test)} patients that no model has seen"},
        [
            Column("model", list(models), is_text=True),
            Column("terms", sizes),
            Column("RMSE", errors),
            Column("fit time", times),
        ],
        ["+- is one standard error."],
    )
    print(
        f"Diabetes progression: {X.shape[1]} standardised measurements of {len(y)} patients,\n"
        f"expanded to {best.coef_.size:,} monomials of degree up to {_DEGREE}.",
        best.summary(),
        comparison.text(),
        sep="\n\n",
    )


def _try(model: Any, X: Any, y: Any, X_test: Any, y_test: Any) -> tuple[str, str, str]:
    start = perf_counter()
    model.fit(X, y)
    seconds = perf_counter() - start
    last_step = model[-1] if hasattr(model, "steps") else model
    size = np.count_nonzero(getattr(last_step, "coef_", []))
    squares = (model.predict(X_test) - y_test) ** 2
    error = np.sqrt(squares.mean())
    doubt = squares.std(ddof=1) / np.sqrt(len(squares)) / (2 * error)  # By the delta method.
    return f"{size:,}", f"{error:.1f} +- {doubt:4.1f}", f"{seconds:.2f} s"


if __name__ == "__main__":
    main()
