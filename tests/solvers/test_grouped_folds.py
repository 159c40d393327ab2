"""Folds are random. Rows that belong together stay on one side of every split, or there is a warning."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    TimeSeriesSplit,
)

import bestlin as bl
from bestlin._estimators.folds import fold_subsets
from bestlin._inputs.problem import check_problem

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = rng.standard_normal((60, 5))
y = X[:, 0] + rng.standard_normal(60)
GROUPS = np.arange(60) % 12
CANDIDATES = [bl.Sparse(1), bl.Sparse(2)]


def scores(cv, groups, estimator=bl.BestLinearModelCV, outcome=y):
    return estimator(CANDIDATES, ridge=0.1, cv=cv).fit(X, outcome, groups=groups).cv_results_["mean_loss"]


def dealt(y, groups=None, loss="squared", seed=0):
    """The test rows of five random folds."""
    return fold_subsets(5, X, check_problem(X, y, None, {}, loss), groups, seed)[1::2]


OUTCOMES = {"squared": y, "logistic": np.arange(60) < 5, "cox": np.c_[np.exp(y), np.arange(60) < 5]}


@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
@pytest.mark.parametrize("loss", OUTCOMES)
def test_a_number_of_folds_is_a_random_even_partition(loss, groups):
    folds, again, other = (dealt(OUTCOMES[loss], groups, loss, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(np.sort(np.concatenate(folds)), np.arange(60))
    assert set(map(tuple, folds)) == set(map(tuple, again)) != set(map(tuple, other))
    units = np.arange(60) if groups is None else groups
    counts = [len(set(units[rows])) for rows in folds]
    assert sum(counts) == len(set(units))
    assert np.ptp(counts) <= 1
    assert loss == "squared" or all(np.sum(rows < 5) == 1 for rows in folds)


def test_a_table_sorted_by_y_gets_an_honest_score():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(600, 2))
    y = X[:, 0] + rng.normal(size=600)
    model = bl.BestLinearModelCV([None]).fit(X[y.argsort()], np.sort(y))
    assert model.cv_results_["mean_mse"][0] == pytest.approx(model.report_.rss / 600, rel=0.05)


def test_rows_of_no_weight_do_not_change_the_folds():
    counts = np.arange(60) % 4 > 0
    weighted = bl.BestLinearModelCV([None]).fit(X, y, counts.astype(float))
    dropped = bl.BestLinearModelCV([None]).fit(X[counts], y[counts])
    assert_allclose(weighted.cv_results_["mean_loss"], dropped.cv_results_["mean_loss"])


def test_fewer_groups_than_folds_are_left_out_one_at_a_time():
    sites = np.array(["north", "south", "west"], dtype=object)[GROUPS % 3]
    assert_allclose(scores(5, sites), scores(GroupKFold(3), sites), rtol=1e-12)


@pytest.mark.parametrize(
    "cv",
    [KFold(3), LeaveOneOut(), TimeSeriesSplit(3), RepeatedKFold(random_state=0), list(KFold(3).split(X))],
    ids=lambda cv: type(cv).__name__,
)
def test_folds_that_divide_a_group_are_used_with_one_warning(cv):
    with pytest.warns(UserWarning, match="groups parameter is ignored.*GroupKFold") as caught:
        grouped = scores(cv, GROUPS)
    assert len(caught) == 1
    assert_array_equal(grouped, scores(cv, None))


def test_a_single_group_cannot_be_kept_whole():
    with pytest.warns(UserWarning, match="two or more groups"):
        assert_array_equal(scores(3, np.zeros(60)), scores(3, None))


def test_folds_that_keep_groups_whole_do_not_warn():
    splitter = GroupShuffleSplit(3, train_size=0.5, test_size=0.25, random_state=0)
    assert_array_equal(scores(splitter, GROUPS), scores(list(splitter.split(X, y, GROUPS)), GROUPS))
    assert_array_equal(scores(KFold(3), np.sort(GROUPS)), scores(KFold(3), None))


def test_a_rule_without_folds_says_that_it_ignores_groups():
    with pytest.warns(UserWarning, match='ignored by rule="bic"'):
        bl.BestLinearModelCV(CANDIDATES, rule="bic").fit(X, y, groups=GROUPS)


def test_groups_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="one label for each of 60 rows"):
        scores(3, GROUPS[1:])
