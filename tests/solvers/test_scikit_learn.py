"""The estimators keep scikit-learn's conventions."""

import numpy as np
import pytest
from references import regression
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bestlin as bl


@parametrize_with_checks([bl.BestLinearModel(), bl.BestLinearModel(bl.Sparse(3)), bl.BestLinearModelCV()])
def test_estimator_checks(estimator, check):
    check(estimator)


class FromOne:
    """The checks of transformers ignore the tag that asks for a positive y, and count classes from 0."""

    def fit(self, X, y):
        return super().fit(X, np.asarray(y) + 1)


class ModelFromOne(FromOne, bl.BestLinearModel):
    pass


class ModelFromOneCV(FromOne, bl.BestLinearModelCV):
    pass


# Many of the checks' data sets are separable.
@pytest.mark.filterwarnings("ignore:The loss has no minimum")
@parametrize_with_checks(
    [
        *(
            kind(loss=loss)
            for kind in (bl.BestLinearModel, bl.BestLinearModelCV)
            for loss in ("poisson", "gamma", "huber")
        ),
        *(bl.BestLinearModel(bl.Sparse(3), loss=loss) for loss in ("poisson", "gamma", "huber")),
        bl.BestLinearModel(bl.L1Penalty(0.01)),
        bl.BestLinearClassifier(),
        bl.BestLinearClassifier(bl.Sparse(3)),
        bl.BestLinearClassifier(bl.Sparse(3), ridge=0.01),
        bl.BestLinearClassifier(bl.L1Penalty(0.001)),
        bl.BestLinearClassifierCV(),
    ]
)
def test_estimator_checks_of_the_other_losses(estimator, check):
    if vars(estimator).get("loss") == "gamma" and check.func.__name__.startswith("check_transformer_"):
        kind = ModelFromOne if isinstance(estimator, bl.BestLinearModel) else ModelFromOneCV
        estimator = kind(**estimator.get_params(deep=False))
    check(estimator)


class EventsOnly:
    """The checks know only a 1-d y. This takes it for the times of events."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, self.as_survival(y), sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, self.as_survival(y), sample_weight)

    @staticmethod
    def as_survival(y):
        return y if y is None else np.c_[np.abs(np.asarray(y)), np.ones(len(np.asarray(y)))]


class Survival(EventsOnly, bl.BestLinearSurvival):
    pass


class SurvivalCV(EventsOnly, bl.BestLinearSurvivalCV):
    pass


TIES = "With Efron's ties a weight of 2 is not the row twice."


@pytest.mark.filterwarnings("ignore:The loss has no minimum")
@parametrize_with_checks(
    [Survival(), Survival(bl.Sparse(2)), SurvivalCV()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": TIES for form in ("dense", "sparse")
    },
)
def test_estimator_checks_of_the_survival_models(estimator, check):
    check(estimator)


def test_a_scaler_in_a_pipeline_equals_standardize():
    X, y = regression(60, 10)
    pipeline = make_pipeline(StandardScaler(), bl.BestLinearModel(bl.L1Ball(1.0))).fit(X, y)
    expected = bl.BestLinearModel(bl.L1Ball(1.0), standardize=True).fit(X, y).predict(X)
    np.testing.assert_allclose(pipeline.predict(X), expected, atol=1e-7)


def test_grid_search_tunes_the_constraint():
    X, y = regression(100, 20, noise=0.01)
    model = bl.BestLinearModel(bl.Sparse(1))
    search = GridSearchCV(model, {"constraint__k": [1, 2, 5]}, error_score="raise").fit(X, y)
    assert search.best_params_ == {"constraint__k": 5}
    assert len(search.best_estimator_.support_) == 5
    assert model.constraint.k == 1


@pytest.mark.parametrize(
    "constraint",
    [bl.GroupSparse(1, np.arange(4) // 2), bl.Subspace(np.eye(4)), bl.Box([0] * 4, 1), bl.Projection(abs)],
    ids=lambda constraint: type(constraint).__name__,
)
def test_clones_are_equal_but_separate(constraint):
    twin = clone(bl.BestLinearModel(constraint)).constraint
    assert twin == constraint
    assert twin is not constraint


def test_changing_parameters_does_not_change_a_fitted_model():
    X, y = regression(40, 4)
    model = bl.BestLinearModel(bl.Sparse(2), degree=2, activation="softplus").fit(X, y)
    expected = model.predict(X)
    model.set_params(degree=1, activation=None, constraint__k=4)
    np.testing.assert_array_equal(model.predict(X), expected)
