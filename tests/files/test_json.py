"""Damaged JSON is refused before memory is taken, and whole JSON survives other readers."""

import datetime
import decimal
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bestlin as bl
from bestlin._estimators import json_models

N = 60
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(N, 9)), columns=list("abcdefghi"))
TABLE["town"] = rng.choice(["Bern", 'Li"[ma', "Oslo\\"], N)
y = (TABLE["a"] + (TABLE["town"] == "Bern") + rng.normal(size=N) / 3).to_numpy()
SURVIVAL, STRATA = np.c_[np.exp(-y), np.arange(N) % 5 > 0], np.arange(N) % 3
FITS = {
    "sparse": lambda: bl.BestLinearModel(bl.Sparse(1), missing="mean").fit(TABLE, y),
    "targets": lambda: bl.BestLinearModel().fit(TABLE, np.c_[y, -y]),
    "classes": lambda: bl.BestLinearClassifierCV([bl.Sparse(2)], ridge=0.1, cv=2).fit(TABLE, STRATA),
    "survival": lambda: bl.BestLinearSurvival(bl.Sparse(2)).fit(TABLE, SURVIVAL, strata=STRATA),
}
JUNK = [None, True, -1, 0, 7, 10**8, 10**30, 0.5, "", "x", "<U99999999", [], [[1]], [10**8], {}, {"$x": 1}]


@pytest.fixture
def peak():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def places(value):
    """Every container and key, but only the first and last of a list."""
    keys = list(value) if isinstance(value, dict) else {0, len(value) - 1} if value else ()
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def use(model):
    model.equations(), model.transform(TABLE), model.get_term_names(), model.to_json()
    if hasattr(model, "predict_survival"):
        return model.predict_survival_function(TABLE, True, strata=STRATA)
    return getattr(model, "predict_proba", model.predict)(TABLE)


def damaged(text, random, count):
    for _ in range(count):
        document = json.loads(text)
        found = list(places(document))
        holder, key = found[random.integers(len(found))]
        if random.random() < 0.2:
            del holder[key]
        else:
            holder[key] = JUNK[random.integers(len(JUNK))]
        yield json.dumps(document)


@pytest.mark.parametrize("case", FITS)
@pytest.mark.filterwarnings("ignore")
def test_any_damage_gives_a_value_error_or_a_model_that_works(case, peak):
    for text in damaged(FITS[case]().to_json(), np.random.default_rng(1), 100):
        try:
            assert np.isfinite(use(bl.from_json(text))).all()
        except ValueError:
            continue
    assert peak() < 2 * 10**7


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("coef_", {"values": []}),
        ("coef_", {"nonzero": [0, 1], "values": [1.0]}),
        ("coef_", {"nonzero": [-1]}),
        ("coef_", {"nonzero": [11]}),
        ("coef_", {"nonzero": [0, 0], "values": [1.0, 2.0]}),
        ("coef_", {"values": [None]}),
        ("coef_", {"values": ["1"]}),
        ("coef_", {"values": [{"$float": "nan"}]}),
        ("coef_", {"values": [float("inf")]}),
        ("coef_", {"shape": [10**8]}),
        ("coef_", {"shape": [10**7, 11]}),
        ("coef_", {"shape": [10**13]}),
        ("coef_", {"dtype": "|O", "shape": [10**8]}),
        ("coef_", {"dtype": "(100000000,)f8"}),
        ("support_", {"values": [11]}),
        ("support_", {"values": [0.5]}),
        ("feature_names_in_", {"dtype": "<f8", "shape": [10**8], "nonzero": [], "values": []}),
    ],
)
def test_a_damaged_array_is_refused_without_its_memory(name, parts, peak):
    document = json.loads(FITS["sparse"]().to_json())
    document["state"][name]["$array"] |= parts
    with pytest.raises(ValueError, match=r"damaged|not a bestlin model"):
        bl.from_json(json.dumps(document))
    assert peak() < 10**7


@pytest.mark.parametrize("lost", ["loss", "encoding", "has_offset", "needs_offset", "degree"])
def test_a_lost_fact_does_not_take_its_default(lost):
    document = json.loads(bl.BestLinearModel(loss="gamma").fit(TABLE.iloc[:, :2], np.exp(y)).to_json())
    del document["state"]["_fit"][lost]
    with pytest.raises(ValueError, match=f"damaged.*{lost}"):
        bl.from_json(json.dumps(document))


def test_the_limits(monkeypatch):
    for text in ("[" * 10**6, '{"a":' * 65 + "1" + "}" * 65, b'["]]]",' * 10**4):
        with pytest.raises(ValueError, match="nested deeper than the limit of 64"):
            bl.from_json(text)
    model = bl.BestLinearModel().fit(TABLE.rename(columns={"a": '\\"' + "[" * 99}), y)
    text = model.to_json()
    for saved in (text, "\ufeff" + text, text.encode("utf-16")):
        assert_array_equal(bl.from_json(saved).coef_, model.coef_)
    for limit in ("_MOST_CHARACTERS", "_MOST_ARRAY_BYTES"):
        with monkeypatch.context() as patch:
            patch.setattr(json_models, limit, 100)
            for call in (model.to_json, lambda: bl.from_json(text)):
                with pytest.raises(ValueError, match="above the limit of 100"):
                    call()


@pytest.mark.parametrize(
    "labels",
    [
        pd.interval_range(0, 3),
        [("a", 1), ("a", 2), ("b", 1)],
        [("a", pd.Interval(k, 9)) for k in range(3)],
        pd.date_range("2020-01-01", periods=3),
        pd.date_range("2020-01-01", periods=3, tz="UTC"),
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.to_timedelta([1, 2, 3], "D"),
        [datetime.date(2020, 1, day) for day in (1, 2, 3)],
        [decimal.Decimal(text) for text in ("0.1", "0.2", "3")],
        [b"a", b"\xff", b"c"],
        [2**60 + k for k in range(3)],
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_any_strata_survive(labels):
    strata = pd.Series(labels).iloc[STRATA]
    model = bl.BestLinearSurvival(bl.Sparse(1)).fit(TABLE, SURVIVAL, strata=strata)
    restored = bl.from_json(through_doubles(model.to_json()))
    assert_array_equal(*(m.predict_survival(TABLE, [0.5, 2], strata=strata) for m in (restored, model)))
    assert restored.to_json() == model.to_json()


@pytest.mark.parametrize("kind", [bl.BestLinearClassifier, bl.BestLinearSurvival])
def test_the_atoms_of_any_outcome_survive(kind):
    model = kind(bl.Sparse(1, dictionary=np.eye(9, 12))).fit(
        TABLE.iloc[:, :9], SURVIVAL if kind is bl.BestLinearSurvival else y > 0
    )
    assert_array_equal(bl.from_json(model.to_json()).atom_weights_, model.atom_weights_)


def through_doubles(text):
    return json.dumps(json.loads(text, parse_int=lambda digits: int(float(digits))))


def test_large_integers_survive_a_reader_of_doubles():
    table = TABLE.assign(town=pd.Categorical(-(2**62) + STRATA))
    labels = np.uint64(2**53) + (y > 0).astype(np.uint64)
    model = bl.BestLinearClassifier(ridge=0.1, random_state=np.random.default_rng(3)).fit(table, labels)
    restored = bl.from_json(through_doubles(model.to_json()))
    assert_array_equal(restored.predict(table), model.predict(table))
    assert restored.random_state.random() == model.random_state.random()


def test_the_terms_are_named():
    small = bl.BestLinearModel(bl.Sparse(1), degree=2).fit(TABLE[["a", "b"]], y)
    assert json.loads(small.to_json())["terms"] == {
        "positions": [0, 1, 2, 3, 4],
        "names": ["a", "b", "a^2", "a b", "b^2"],
    }
    wide = bl.BestLinearModel(bl.Sparse(1), degree=5).fit(TABLE.iloc[:, :9], TABLE["b"] * TABLE["i"] ** 2)
    assert json.loads(wide.to_json())["terms"] == {"positions": wide.support_.tolist(), "names": ["b i^2"]}
