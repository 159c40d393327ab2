"""Rows that belong together stay on one side of every split, or there is a warning."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    StratifiedGroupKFold,
    TimeSeriesSplit,
)

import bestlin as bl

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = rng.standard_normal((60, 5))
y = X[:, 0] + rng.standard_normal(60)
GROUPS = np.arange(60) % 12
CANDIDATES = [bl.Sparse(1), bl.Sparse(2)]


def scores(cv, groups, estimator=bl.BestLinearModelCV, outcome=y):
    return estimator(CANDIDATES, ridge=0.1, cv=cv).fit(X, outcome, groups=groups).cv_results_["mean_loss"]


@pytest.mark.parametrize(
    ("estimator", "outcome", "splitter"),
    [
        (bl.BestLinearModelCV, y, GroupKFold),
        (bl.BestLinearClassifierCV, np.where(y > 0.3, "ill", "well"), StratifiedGroupKFold),
        (bl.BestLinearSurvivalCV, np.c_[np.exp(y), y < 1], GroupKFold),
    ],
)
def test_a_number_of_folds_keeps_groups_whole(estimator, outcome, splitter):
    folds = list(splitter(4).split(X, y > 0.3, GROUPS))
    assert_array_equal(scores(4, GROUPS, estimator, outcome), scores(folds, None, estimator, outcome))


def test_fewer_groups_than_folds_are_left_out_one_at_a_time():
    sites = np.array(["north", "south", "west"], dtype=object)[GROUPS % 3]
    assert_array_equal(scores(5, sites), scores(GroupKFold(3), sites))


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
    assert_array_equal(scores(KFold(3), np.sort(GROUPS)), scores(3, None))


def test_a_rule_without_folds_says_that_it_ignores_groups():
    with pytest.warns(UserWarning, match='ignored by rule="bic"'):
        bl.BestLinearModelCV(CANDIDATES, rule="bic").fit(X, y, groups=GROUPS)


def test_groups_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="one label for each of 60 rows"):
        scores(3, GROUPS[1:])
