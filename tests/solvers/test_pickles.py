"""Stored models are plain state, and stay readable."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from references import regression
from sklearn.base import clone
from sklearn.model_selection import check_cv

import bestlin as bl

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1.pkl"
FORMAT_2 = FORMAT_1.with_name("format_2.pkl")


class PlainUnpickler(pickle.Unpickler):
    """Knows only NumPy and bestlin's public names."""

    def find_class(self, module, name):
        assert module.startswith("numpy") or (module == "bestlin" and name in bl.__all__), (module, name)
        return super().find_class(module, name)


def load(stored):
    return PlainUnpickler(io.BytesIO(stored)).load()


@pytest.mark.parametrize(
    "model",
    [
        bl.BestLinearModel(),
        bl.BestLinearModel(bl.Sparse(3), degree=2, keep=["a b"], activation="softplus"),
        bl.BestLinearModel(bl.GroupBall(1.0, [0, 0, 1, 1, 2, 2])),
        bl.BestLinearModelCV([bl.Sparse(), bl.L1Ball(1.0), None]),
    ],
    ids=["ols", "monomials", "groups", "cv"],
)
def test_a_round_trip_needs_only_numpy_and_public_names(model):
    X, y = regression(40, 6)
    X = pd.DataFrame(X, columns=list("abcdef"))
    fitted = load(pickle.dumps(model)).fit(X, y)
    restored = load(pickle.dumps(fitted))
    np.testing.assert_array_equal(restored.predict(X), fitted.predict(X))
    assert restored.report_ == fitted.report_
    assert restored.get_params() == model.get_params()
    assert vars(restored).keys() == vars(fitted).keys()


def test_a_later_format_is_refused():
    state = bl.BestLinearModel().fit(*regression(10, 2)).__getstate__()
    with pytest.raises(ValueError, match="upgrade bestlin"):
        bl.BestLinearModel().__setstate__(state | {"format_version": state["format_version"] + 1})


def test_models_stored_in_format_1_still_work():
    stored = load(FORMAT_1.read_bytes())
    X, y = stored["X"], stored["y"]
    assert len(stored["models"]) == 15
    for model, predictions in zip(stored["models"], stored["predictions"], strict=True):
        np.testing.assert_allclose(model.predict(X), predictions, rtol=1e-12, atol=1e-12)
        assert isinstance(model.report_, bl.Report)
        assert all(name in str(model.summary()) for name in model.get_term_names(model.support_))
        if predictions.ndim == 1:
            refitted = clone(model).fit(X, y)
            np.testing.assert_allclose(refitted.predict(X), predictions, atol=1e-2)
            assert vars(refitted).keys() == vars(model).keys()


def test_models_stored_in_format_2_still_work():
    stored = load(FORMAT_2.read_bytes())
    X = stored["X"]
    assert len(stored["cases"]) == 10
    for model, y, extras, outputs in stored["cases"]:
        refitted = clone(model)
        if hasattr(model, "cv"):  # The folds that a number stood for then.
            refitted.set_params(cv=check_cv(model.cv, y, classifier=hasattr(model, "classes_")))
        refitted.fit(X, y, **extras)
        assert vars(refitted).keys() == vars(model).keys()
        assert all(name in str(model.summary()) for name in model.get_term_names(model.support_))
        for method, arguments, expected in outputs:
            np.testing.assert_allclose(
                getattr(model, method)(X, **arguments), expected, rtol=1e-11, atol=1e-12
            )
            np.testing.assert_allclose(getattr(refitted, method)(X, **arguments), expected, atol=1e-2)


def test_levels_that_a_fit_now_merges_or_refuses_stay_as_they_were_stored():
    stored = json.loads(FORMAT_1.with_name("format_3_levels.json").read_bytes())
    pickled = load(FORMAT_1.with_name("format_3_levels.pkl").read_bytes())
    table = pd.DataFrame(stored["columns"])
    for from_pickle, case in zip(pickled, stored["cases"], strict=True):
        for model in (from_pickle, bl.from_json(case["json"]), bl.from_json(from_pickle.to_json())):
            found = getattr(model, case["method"])(table)
            np.testing.assert_allclose(found, case["expected"], rtol=1e-11, atol=1e-12)
    assert {"city= Paris", "city=Paris", "city=Paris ", "rate=3,6"} < set(pickled[0].get_term_names())
    with pytest.raises(ValueError, match=r"'Oslo'.*fit it again"):
        pickled[0].predict(table.assign(city="Oslo"))


def test_models_stored_in_format_3_still_work():
    stored = json.loads(FORMAT_1.with_name("format_3.json").read_bytes())
    pickled, table = load(FORMAT_1.with_name("format_3.pkl").read_bytes()), pd.DataFrame(stored["columns"])
    assert len(pickled) == 8
    for from_pickle, case in zip(pickled, stored["cases"], strict=True):
        for model in (from_pickle, bl.from_json(case["json"])):
            found = getattr(model, case["method"])(table[model.feature_names_in_])
            np.testing.assert_allclose(found, case["expected"], rtol=1e-11, atol=1e-12)
            assert all(name in str(model.summary()) for name in model.get_term_names(model.support_))
            assert vars(clone(model)).keys() < vars(model).keys()


@pytest.mark.filterwarnings("ignore:.*never saw")
def test_models_stored_in_format_4_still_work():
    stored = json.loads(FORMAT_1.with_name("format_4.json").read_bytes())
    pickled, table = load(FORMAT_1.with_name("format_4.pkl").read_bytes()), pd.DataFrame(stored["columns"])
    assert len(pickled) == 20
    for from_pickle, case in zip(pickled, stored["cases"], strict=True):
        offset = {"offset": case["offset"]} if "offset" in case else {}
        for model in (from_pickle, bl.from_json(case["json"])):
            found = getattr(model, "predict_proba", model.predict)(table[model.feature_names_in_], **offset)
            np.testing.assert_allclose(found, case["expected"], rtol=1e-11, atol=1e-12)
            assert type(model).__name__ in str(model.summary())


@pytest.mark.parametrize("fixture", [FORMAT_1, FORMAT_2], ids=lambda path: path.stem)
def test_old_pickles_select_and_convert_to_json(fixture):
    stored = load(fixture.read_bytes())
    for model in stored.get("models") or [case[0] for case in stored["cases"]]:
        assert model.transform(stored["X"]).shape[1] == len(model.get_feature_names_out())
        if not isinstance(getattr(model, "constraint", None), bl.Projection):
            assert bl.from_json(model.to_json()).equations() == model.equations()
