"""An offset cannot be forgotten."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, cross_val_score

import bestlin as bl
from outcomes import LOSSES, estimator, simulate


@pytest.mark.parametrize("choosing", [False, True])
@pytest.mark.parametrize("loss", ["squared", *LOSSES])
def test_it_is_needed_again_and_one_number_serves(loss, choosing):
    X, y, _ = simulate("huber" if loss == "squared" else loss, 120, 6)
    offset = np.random.default_rng(0).normal(size=(120, 3) if loss == "multinomial" else 120) / 4
    model = estimator(loss, [bl.Sparse(2)] if choosing else bl.Sparse(2), choosing=choosing, ridge=0.01)
    model = bl.from_json(model.fit(X, y, offset=offset).to_json())
    predict = getattr(model, "predict_proba", model.predict)
    for call in (lambda: predict(X), lambda: model.score(X, y), lambda: bl.stability(model, X, y)):
        with pytest.raises(ValueError, match="offset=0"):
            call()
    for number in (0, 0.5, np.array(0.5)):
        assert_array_equal(predict(X, offset=number), predict(X, offset=np.full(offset.shape, number)))
    with pytest.raises(ValueError, match="offset"):
        predict(X, offset=np.nan)
    model.fit(X, y).predict(X)


def test_inference_and_its_intervals_need_it():
    X, y, _ = simulate("huber", 60, 6)
    model = bl.BestLinearModel().fit(X, y, offset=2)
    assert model.intercept_ == pytest.approx(bl.BestLinearModel().fit(X, y).intercept_ - 2)
    found = bl.inference(model, X, y, offset=2)
    for call in (lambda: bl.inference(model, X, y), lambda: found.predict_interval(X)):
        with pytest.raises(ValueError, match="offset=0"):
            call()
    assert_allclose(found.predict_interval(X, offset=2).mean(axis=1), model.predict(X, offset=2))


def test_a_number_serves_for_lazy_rows():
    X, y, _ = simulate("poisson", 60, 6)
    lazy = pytest.importorskip("dask.array").from_array(X, chunks=(25, -1))
    model = bl.BestLinearModel(loss="poisson").fit(lazy, y, offset=1)
    assert_allclose(model.predict(lazy, offset=0).compute(), np.exp(X @ model.coef_ + model.intercept_))


def test_it_can_be_routed_to_the_score():
    X, y, _ = simulate("poisson", 90, 6)
    offset, model = np.linspace(-1, 1, 90), bl.BestLinearModel(loss="poisson")
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(offset=True).set_score_request(offset=True)
        scores = cross_val_score(model, X, y, cv=KFold(3), params={"offset": offset})
    model.fit(X[30:], y[30:], offset=offset[30:])
    assert scores[0] == pytest.approx(model.score(X[:30], y[:30], offset=offset[:30]))


def test_a_model_of_an_earlier_format_still_predicts_without_it():
    stored = pickle.loads((Path(__file__).parents[1] / "fixtures" / "format_2.pkl").read_bytes())
    X = stored["X"]
    model = next(model for model, _, extras, _ in stored["cases"] if "offset" in extras)
    for copy in (model, bl.from_json(model.to_json())):
        with pytest.warns(UserWarning, match="offset=0"):
            assert_allclose(copy.predict(X), np.exp(X @ model.coef_ + model.intercept_))
