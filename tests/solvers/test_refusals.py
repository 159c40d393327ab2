"""Bad input gets a ValueError that names its cause."""

import numpy as np
import pandas as pd
import pytest
from references import regression
from scipy import sparse
from sklearn.exceptions import NotFittedError

import bestlin as bl

X, y = regression(30, 6)
CALLS = {
    "ols": lambda X, y, w=None: bl.BestLinearModel().fit(X, y, w),
    "sparse": lambda X, y, w=None: bl.BestLinearModel(bl.Sparse(2)).fit(X, y, w),
    "l1": lambda X, y, w=None: bl.BestLinearModel(bl.L1Ball(1)).fit(X, y, w),
    "l2": lambda X, y, w=None: bl.BestLinearModel(bl.L2Ball(1), degree=2).fit(X, y, w),
    "cv": lambda X, y, w=None: bl.BestLinearModelCV().fit(X, y, w),
    "path": lambda X, y, w=None: bl.fit_path(X, y, bl.L1Ball(), sample_weight=w),
    "pgd": lambda X, y, w=None: bl.pgd(X, y, bl.Sparse(2), sample_weight=w),
}


def spoiled(values, bad):
    values = np.array(values, dtype=float)
    values.flat[-4] = bad
    return values


BAD_DATA = [
    *(
        case
        for bad in (np.nan, np.inf, -np.inf)
        for case in [
            ((spoiled(X, bad), y), "Column 2.*NaN"),
            ((np.asfortranarray(spoiled(X, bad), "f4"), y), "Column 2.*NaN"),
            ((sparse.csr_array(spoiled(X, bad)), y), "Column 2.*NaN"),
            ((pd.DataFrame(spoiled(X, bad), columns=list("abcdef")), y), "Column 'c'"),
            ((X, spoiled(y, bad)), "y contains"),
            ((X, y, spoiled(np.ones(30), bad)), "sample_weight"),
        ]
    ),
    ((X, y, spoiled(np.ones(30), -1)), "weight"),
    ((X, y, np.zeros(30)), "weight"),
    ((X, y, np.ones(29)), "sample_weight has shape"),
    ((X, y[1:]), "30 rows but y"),
    ((X, y.reshape(30, 1, 1)), "y has shape"),
    ((X, None), "y is None"),
    ((X[:0], y[:0]), "0 sample"),
    ((X[:, :0], y), "0 feature"),
    ((X[:, 0], y), "2D"),
    ((X + 1j, y), "Complex"),
    ((X, y + 1j), "Complex"),
    ((X * 1e200, y), "too large"),
    ((X, y * 1e200), "too large"),
]


@pytest.mark.parametrize("call", CALLS)
def test_bad_data(call):
    for arguments, message in BAD_DATA:
        with pytest.raises(ValueError, match=message):
            CALLS[call](*arguments)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (5, "constraint is 5"),
        (bl.Sparse, "must be None or an object"),
        (bl.Sparse(-1), "k is -1"),
        (bl.Sparse(2.5), "k is 2.5"),
        (bl.Sparse(2, positive="yes"), "positive"),
        (bl.Sparse(2, dictionary=np.eye(5)), "dictionary has 5 rows"),
        (bl.Sparse(2, dictionary=spoiled(np.eye(6), np.nan)), "dictionary"),
        (bl.L1Ball(-1), "radius"),
        (bl.L2Ball(np.nan), "radius"),
        (bl.L2Ball("1"), "radius"),
        (bl.GroupSparse(1), "groups"),
        (bl.GroupSparse(1, [0, 1]), "groups has 2 labels"),
        (bl.GroupBall(1, [0] * 7), "groups has 7 labels"),
        (bl.LowRank(1), "LowRank.*several targets"),
        (bl.NuclearBall(1), "NuclearBall.*several targets"),
        (bl.LowRank(1, (2, 2)), "shape"),
        (bl.NuclearBall(1, (-2, -3)), "shape"),
        (bl.Subspace(np.ones(6)), "basis"),
        (bl.Subspace(np.eye(4)), "basis has 4 rows"),
        (bl.Box(1, 0), "lower=1"),
        (bl.Box(np.nan, 1), "lower"),
        (bl.Box(np.inf, np.inf), "lower"),
        (bl.Box([0, 0], 1), "2 bounds"),
        (bl.Simplex(-1), "total"),
        (bl.Projection(None), "callable"),
        (bl.Projection(lambda v: v[:2]), "projection returned shape"),
        (bl.Projection(lambda v: v * np.nan), "projection returned NaN"),
    ],
)
def test_bad_constraints(constraint, message):
    for call in (
        lambda: bl.BestLinearModel(constraint).fit(X, y),
        lambda: bl.BestLinearModelCV([constraint]).fit(X, y),
        lambda: bl.fit_path(X, y, [constraint]),
        lambda: bl.pgd(X, y, constraint),
    ):
        with pytest.raises(ValueError, match=message):
            call()


SHARED_OPTIONS = {
    "ridge": [-1, np.nan, np.inf, "big"],
    "tol": [-1, np.nan, None],
    "max_iter": [0, -1, 2.5],
    "degree": [0, 1.5, 10**6],
    "activation": ["sign", 3],
    "search": ["slow", None],
    "keep": [[6], [-1], ["age"], [0.5], [True]],
    "n_threads": [0, -2, 1.5],
    "fit_intercept": ["no"],
    "standardize": [None],
}
CV_OPTIONS = {"rule": ["aic"], "max_k": [0, 2.5], "ridge": [[], [0.1, -1]], "cv": [[], "five"]}
PGD_OPTIONS = {
    "step": [0, -1, np.inf, "fast", None],
    "n_iter": [-1, 1.5],
    "batch_size": [0, 0.5],
    "init": [np.ones(5), np.ones((2, 6)), np.full(6, np.nan)],
    "callback": [3],
}


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (lambda **option: bl.BestLinearModel(bl.Sparse(2), **option).fit(X, y), SHARED_OPTIONS),
        (lambda **option: bl.fit_path(X, y, bl.L1Ball(), **option), SHARED_OPTIONS),
        (lambda **option: bl.BestLinearModelCV(**option).fit(X, y), SHARED_OPTIONS),
        (lambda **option: bl.BestLinearModelCV(**option).fit(X, y), CV_OPTIONS),
        (lambda **option: bl.pgd(X, y, None, **option), PGD_OPTIONS),
    ],
)
def test_bad_options(call, options):
    for name, values in options.items():
        for value in values:
            with pytest.raises(ValueError, match=name):
                call(**{name: value})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bl.BestLinearModel(bl.Sparse()), "Sparse has no k"),
        (bl.BestLinearModel(bl.Simplex(), keep=range(6)), "keep.*Simplex"),
        (bl.BestLinearModel(bl.LowRank(1, (2, 3)), keep=[0]), "5 constrained features"),
        (bl.BestLinearModel(bl.GroupSparse(1, range(6)), degree=2), "27 features"),
        (bl.BestLinearModelCV([]), "candidates is empty"),
        (bl.BestLinearModelCV(rule="bic", ridge=0.1), "bic.*ridge"),
        (bl.BestLinearModelCV(bl.L2Ball(), rule="bic"), "counts nonzero.*L2Ball"),
        (bl.BestLinearModelCV(bl.Sparse(dictionary=np.eye(6)), rule="ebic"), "counts nonzero"),
        (bl.BestLinearModelCV(cv=[([0, 1], [99])]), "fold"),
        (bl.BestLinearModelCV(cv=[([], [1])]), "fold"),
        (bl.BestLinearModelCV(cv=[([0, 1], [])]), "fold"),
    ],
)
def test_combinations_that_cannot_work(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_dictionary_has_no_projection():
    with pytest.raises(ValueError, match="dictionary"):
        bl.Sparse(1, dictionary=np.eye(3)).project(np.ones(3))


@pytest.mark.parametrize(("bad", "message"), [(X[:, :5], "5 features"), (spoiled(X, np.nan), "NaN")])
def test_predict_checks_its_input(bad, message):
    with pytest.raises(ValueError, match=message):
        bl.BestLinearModel().fit(X, y).predict(bad)


def test_information_criteria_refuse_frequencies_that_are_shares():
    with pytest.raises(ValueError, match="sum to 1; if they are not counts"):
        bl.BestLinearModelCV(weights="frequency", rule="bic").fit(X, y, np.full(len(y), 1 / len(y)))
