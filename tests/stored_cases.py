"""Models as this release stores them, with their predictions on new rows, for tests/cpp/test_stored.cpp."""

import json
import warnings

import numpy as np
import pandas as pd

import bestlin as bl

NUMBERS, ROWS, NEW_ROWS = ["a", "b", "c"], 240, 30


def _table(rng, n):
    town = rng.integers(9, size=n)
    return pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "town": [f"town {t}" for t in town],
            "b": rng.normal(size=n),
            "county": [f"county {t // 3}" for t in town],
            "floor": pd.Categorical(rng.choice([1, 2, 10], n)),
            "c": rng.normal(size=n),
            "code": rng.choice(["00501", "02134", "10001"], n),
            "gapped": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "kind": rng.choice(np.array(["é", "b", None]), n),
            "only": "one level",
        }
    )


def _new_table(rng):
    """With levels that the fit never saw, and with others as a file that is read again may give them."""
    new = _table(rng, NEW_ROWS).astype({"floor": float, "code": float})
    new.loc[:5, "town"] = "new town"
    new.loc[4:7, "county"] = "new county"
    new.loc[9, "floor"] = 7
    new.loc[10, "kind"] = " b "
    return new


def _cases(table, rng):
    """A model, its columns, y, and the other arguments of its fit."""
    u = table["a"] * table["b"] + table["c"] + rng.normal(size=9)[pd.factorize(table["town"])[0]]
    y = (u + table["floor"].astype(float) / 5 + rng.normal(size=ROWS)).to_numpy()
    counts, offset = rng.poisson(np.exp(y / 4)), {"offset": rng.normal(size=ROWS) / 5}
    strata = rng.choice(["north", "south", "no events"], ROWS)
    times = np.c_[np.exp(-y / 3).round(1), (rng.random(ROWS) < 0.7) & (strata != "no events")]
    everything, complete = list(table), [name for name in table if name not in ("gapped", "kind")]
    gaps = {"missing": "mean", "ridge": 0.05}
    return [
        (bl.BestLinearModel(bl.Sparse(0)), complete, y, {}),
        (bl.BestLinearModel(bl.Sparse(3), degree=3), NUMBERS, y, {}),
        (bl.BestLinearModel(activation="softplus"), NUMBERS, np.exp(y / 4), {}),
        (bl.BestLinearModel(), NUMBERS, np.c_[y, -y], offset),
        (bl.BestLinearModel(**gaps), [*NUMBERS, "gapped", "floor"], np.c_[y, counts], {}),
        (bl.BestLinearModel(), complete, y, {"sample_weight": rng.uniform(1, 3, ROWS)}),
        (bl.BestLinearModel(fit_intercept=False, degree=2, **gaps), everything, y, {}),
        (bl.BestLinearModel(degree=3, **gaps), ["a", "town", "county", "gapped"], y, {}),
        (bl.BestLinearModel(degree=2, interaction_only=True, loss="huber", **gaps), everything[:5], y, {}),
        (bl.BestLinearModel(loss="poisson", **gaps), everything, counts, offset),
        (bl.BestLinearModelCV([bl.L1Penalty(0.05)], loss="gamma"), complete, np.exp(y / 4), {}),
        (bl.BestLinearClassifier(**gaps), everything, np.where(y > 0, "yes", "no"), offset),
        (bl.BestLinearClassifier(**gaps), everything, np.digitize(y, [0, 2]), {}),
        (bl.BestLinearSurvival(), NUMBERS, times, offset),
        (bl.BestLinearSurvival(**gaps), everything, times, {"strata": strata}),
        (bl.BestLinearModel(loss="negative_binomial"), NUMBERS, counts, offset),
        (bl.BestLinearModel(loss="tweedie", power=1.2), NUMBERS, 2.5 * counts, {}),
        (bl.BestLinearModel(loss="quantile", quantile=0.9), NUMBERS, y, {}),
        (bl.BestLinearModelCV([bl.Sparse(2), None], rule="average"), complete, y, {}),
        (bl.BestLinearSurvival(), NUMBERS, times + np.array([1, 0]), {"entry": np.linspace(0, 0.9, ROWS)}),
    ]


def _record(model, new, fitted_with, rng):
    offset = {"offset": rng.normal(size=NEW_ROWS)} if "offset" in fitted_with else {}
    with warnings.catch_warnings(record=True) as warned:
        warnings.filterwarnings("always", ".*never saw")
        record = offset | {"expected": getattr(model, "predict_proba", model.predict)(new, **offset)}
        if isinstance(model, bl.BestLinearSurvival):
            strata = {"strata": fitted_with["strata"][:NEW_ROWS]} if "strata" in fitted_with else {}
            times = np.array([0, 0.3, 3 * 0.1, 0.7, 1.25, 100])
            record |= strata | {"times": times}
            record["survival"] = model.predict_survival(new, times, **offset, **strata)
    lists = {name: values.tolist() for name, values in record.items()}
    return lists | {"json": model.to_json(), "warns": bool(warned)}


def fitted_cases():
    """The models, and a JSON text with their predictions."""
    rng = np.random.default_rng(0)
    table, new = _table(rng, ROWS), _new_table(rng)
    cases = _cases(table, rng)
    records = [
        _record(model.fit(table[names], y, **others), new[names], others, rng)
        for model, names, y, others in cases
    ]
    columns = {name: [None if pd.isna(cell) else cell for cell in new[name].tolist()] for name in new}
    return [case[0] for case in cases], json.dumps({"columns": columns, "cases": records})
