"""Models for `inference`, and ways to read its answer."""

import numpy as np

import bestlin as bl

FIGURES = ["coef", "std_error", "p_value", "lower", "upper"]


def model_for(loss, *constraint, **settings):
    if loss == "logistic":
        return bl.BestLinearClassifier(*constraint, ridge=0, **settings)
    return bl.BestLinearModel(*constraint, loss=loss, **settings)


def figures(found, terms=slice(None)):
    return np.array([found.table[name][terms] for name in FIGURES])


def words(found):
    return " ".join(str(found).split())
