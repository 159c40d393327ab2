"""The last iterates of the paper's experiments as a table."""

import math

import numpy as np

from bestlin._reports.table import markdown

from ._experiments import Setting
from ._scores import Scores

_HEADINGS = ("n", "activation", "intercept", "train", "test", "correlation", "oracle test")


def markdown_table(results: dict[Setting, Scores]) -> str:
    """Each cell is a mean over the trials ± its standard error."""
    rows = []
    for (n, activation, fit_intercept), scores in results.items():
        finals = scores.train[:, -1], scores.test[:, -1], scores.correlation[:, -1], scores.oracle_test
        means = (f"{np.mean(v):.3f} ± {np.std(v, ddof=1) / math.sqrt(np.size(v)):.3f}" for v in finals)
        rows.append((str(n), activation, "yes" if fit_intercept else "no", *means))
    return markdown(_HEADINGS, rows) + "\n"
