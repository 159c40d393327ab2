"""Long work shows its progress when asked to, and is silent otherwise."""

import re

import numpy as np
import pytest

import bestlin as bl

X = np.random.default_rng(0).normal(size=(80, 20))
Y = X[:, 0] + X[:, 1] + np.sin(np.arange(80))
PASSES = r": [1-9]\d* passes"


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (lambda verbose: bl.posterior(X, Y, verbose=verbose), "posterior" + PASSES),
        (lambda verbose: bl.BestLinearModelCV(rule="average", verbose=verbose).fit(X, Y), PASSES),
        (
            lambda verbose: bl.inference(bl.BestLinearModel(bl.Sparse(2), keep=[0], verbose=verbose), X, Y),
            "inference" + PASSES,
        ),
        (
            lambda verbose: bl.SufficientStatistics.from_z(np.ones(5), np.eye(5), 100, verbose=verbose),
            r"z-scores: \d\d:\d\d",
        ),
        (lambda verbose: bl.SufficientStatistics.from_data(X, Y, verbose=verbose), r"sums: \d\d:\d\d"),
        (lambda verbose: bl.pgd(X, Y, bl.Sparse(2), n_iter=7, verbose=verbose), "7/7"),
    ],
    ids=["posterior", "average", "inference", "z-scores", "sums", "pgd"],
)
def test_the_bar_follows_verbose(call, shown, capsys):
    call(False)
    assert capsys.readouterr().err == ""
    call(True)
    assert re.search(shown, capsys.readouterr().err)
