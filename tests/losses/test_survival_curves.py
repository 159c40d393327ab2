"""Survival curves in scikit-survival's forms, against Breslow's formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bestlin as bl

N = 80
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3))
TIMES, EVENTS = rng.exponential(np.exp(-X[:, 0])), rng.random(N) < 0.7
y = np.rec.fromarrays([EVENTS, TIMES], names="event,time")


def breslow(risks, is_peer, row, times):
    jumps = EVENTS * is_peer / ((TIMES[:, None] <= TIMES) @ (np.exp(risks) * is_peer) + ~is_peer)
    return np.exp(-np.exp(risks[row]) * ((times[:, None] >= TIMES) @ jumps))


@pytest.mark.parametrize("kind", [bl.BestLinearSurvival, bl.BestLinearSurvivalCV])
def test_functions_and_arrays_with_strata_and_an_offset(kind):
    extras = {"strata": np.arange(N) % 2, "offset": X[:, 2] / 3}
    model = bl.from_json(kind().fit(X, y, **extras).to_json())
    assert_array_equal(model.unique_times_, np.sort(TIMES))
    functions, array = (model.predict_survival_function(X, form, **extras) for form in (False, True))
    assert (functions.shape, array.shape) == ((N,), (N, N))
    risks, times = X @ model.coef_ + extras["offset"], np.array([0, 0.3, 1, 1e6])
    for row in range(4):
        is_peer = extras["strata"] == row % 2
        assert_allclose(array[row], breslow(risks, is_peer, row, np.sort(TIMES)))
        assert_allclose(functions[row](times), breslow(risks, is_peer, row, times))
        assert_array_equal([functions[row].x, functions[row].y], [model.unique_times_, array[row]])
        assert functions[row](0.0) == 1
    with pytest.raises(ValueError, match="0 or more"):
        functions[0](-1)


def test_rows_of_no_weight_give_no_times():
    model = bl.BestLinearSurvival().fit(X, y, np.arange(N) >= 10)
    assert_array_equal(model.unique_times_, np.sort(TIMES[10:]))


def test_a_model_stored_without_its_times_has_those_of_its_events():
    model = bl.BestLinearSurvival().fit(X, y)
    state, old = model.__getstate__() | {"format_version": 3}, bl.BestLinearSurvival()
    del state["unique_times_"]
    old.__setstate__(state)
    assert_array_equal(
        old.predict_survival_function(X, True), model.predict_survival(X, np.sort(TIMES[EVENTS]))
    )


def test_the_scorers_of_scikit_survival():
    metrics, peers = (pytest.importorskip(f"sksurv.{name}") for name in ("metrics", "linear_model"))
    times = np.quantile(TIMES, [0.2, 0.4, 0.6])
    for scorer in (metrics.as_integrated_brier_score_scorer, metrics.as_cumulative_dynamic_auc_scorer):
        ours, theirs = (
            scorer(model, times).fit(X, y).score(X, y)
            for model in (bl.BestLinearSurvival(), peers.CoxPHSurvivalAnalysis())
        )
        assert ours == pytest.approx(theirs, abs=1e-5)


def test_many_strata_of_which_some_have_no_event():
    strata = np.arange(N) // 2
    assert not EVENTS.reshape(-1, 2).any(axis=1).all()
    model, times = bl.BestLinearSurvival().fit(X, y, strata=strata), np.r_[0, TIMES, 1e6]
    expected = [breslow(X @ model.coef_, strata == strata[row], row, times) for row in range(N)]
    assert_allclose(model.predict_survival(X[::-1], times, strata=strata[::-1]), expected[::-1])
