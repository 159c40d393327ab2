"""Reports and plots that speak of the columns of a table, and not only of their terms."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bestlin as bl
from bestlin import BestLinearModel, L1Penalty, Sparse, plot


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 10, 400),
            "same": "one",
            "town": rng.choice(list("abcdefgh"), 400, p=[0.3] + 7 * [0.1]),
            "noise": rng.normal(size=400),
            "sex": rng.choice(["f", "m"], 400),
        }
    )
    effects = X.town.map(dict(zip("abcdefgh", [0, 3, -3, 2, -2, 1, 4, 0], strict=True)))
    return X, (0.1 * X.age + effects + (X.sex == "m") + rng.normal(size=400)).to_numpy()


def contributions(model, X, weights):
    """By setting each column's terms to zero in turn."""
    full, coef, found = model.predict(X), model.coef_, {}
    for column in X:
        is_own = [any(part.startswith(column) for part in name.split()) for name in model.get_term_names()]
        model.coef_ = np.where(is_own, 0, coef)
        part, model.coef_ = full - model.predict(X), coef
        part = part - model.fit_intercept * np.average(part, weights=weights)
        found[column] = np.sqrt(np.average(part**2, weights=weights))
    return {column: value for column, value in found.items() if value > 0}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"constraint": Sparse(2)},
        {"constraint": L1Penalty(0.05)},
        {"ridge": 0.1, "fit_intercept": False},
        {"ridge": 0.1, "degree": 2},
        {"constraint": Sparse(2), "degree": 2, "fit_intercept": False},
    ],
)
def test_importance_is_the_spread_of_what_a_column_adds(data, options):
    X, y = data
    weights = np.random.default_rng(1).uniform(0, 2, len(y))
    model = BestLinearModel(**options).fit(X, y, weights)
    table = bl.from_json(model.to_json()).summary().columns
    assert dict(zip(table["column"], table["importance"], strict=True)) == pytest.approx(
        contributions(model, X, weights)
    )
    assert (np.diff(table["importance"]) <= 0).all()


def test_importance_does_not_depend_on_the_first_level(data):
    X, y = data
    first, second = (
        pd.DataFrame(BestLinearModel().fit(rows, y).summary().columns)
        for rows in (X, X.replace({"a": "z", "f": "x"}))
    )
    pd.testing.assert_frame_equal(first, second)
    assert first.column.tolist() == ["town", "age", "sex", "noise"]


def test_each_class_and_an_empty_model_have_their_table(data):
    X, y = data
    classes = np.array(["low", "mid", "top"])[np.digitize(y, [3, 6])]
    table = pd.DataFrame(bl.BestLinearClassifier(Sparse(2), ridge=0.01).fit(X, classes).summary().columns)
    assert table.target.tolist() == ["low", "low", "mid", "mid", "top", "top"]
    assert set(table.column) == {"town", "age"}
    assert pd.DataFrame(BestLinearModel(Sparse(0)).fit(X, y).summary().columns).empty


def test_a_stored_importance_of_the_wrong_shape_is_damage(data):
    document = json.loads(BestLinearModel(Sparse(2), degree=2).fit(*data).to_json())
    document["state"]["_fit"]["importance"] = document["state"]["coef_"]
    with pytest.raises(ValueError, match="importance"):
        bl.from_json(json.dumps(document))


def printed_terms(shown):
    rows = str(shown).split("\n\n")[1].splitlines()[2:]
    return [row[:2] + row[2:].split("  ")[0] for row in rows]


def test_a_summary_puts_the_levels_under_their_column(data):
    model = BestLinearModel(Sparse(3)).fit(*data)
    terms = printed_terms(model.summary())
    assert terms[:2] + terms[-2:] == ["(intercept)", "town (8 levels)", "age", "sex=m"]
    assert sorted(terms[2:-2]) == [f"  town={level}" for level in "bcdefgh"]
    short = model.summary(8)
    assert printed_terms(short) == terms[:6] + terms[-2:]
    assert "3 more rows" in str(short)


def test_a_column_is_stable_though_its_levels_are_not(data):
    X, y = data
    X = X.assign(town=np.random.default_rng(2).permutation(X.town))
    model = BestLinearModel(L1Penalty(0.06))
    found = bl.stability(model, X, y, n_resamples=40, fraction=0.25)
    columns = dict(zip(found.columns["column"], found.columns["frequency"], strict=True))
    terms = dict(zip(found.table["term"], found.table["frequency"], strict=True))
    levels = [frequency for name, frequency in terms.items() if name.startswith("town")]
    assert max(levels) < columns["town"] <= min(sum(levels), 1)
    assert (columns["age"], columns["sex"]) == (terms["age"], terms["sex=m"])
    lines = printed_terms(found)
    assert lines[lines.index("town (8 levels)") + 1].startswith("  town=")


def test_a_column_is_probable_if_any_of_its_levels_is(data):
    X, y = data
    shuffled = X.assign(shop=np.random.default_rng(3).permutation(X.town))
    found = bl.posterior(shuffled, y)
    chances = dict(zip(found.columns["column"], found.columns["inclusion"], strict=True))
    assert chances.keys() == set(shuffled)
    assert chances["town"] > 0.99
    assert chances["same"] == 0
    assert (chances["age"], chances["noise"]) == (found.inclusion[0], found.inclusion[8])
    assert f"town ({chances['town']:.2f})" in " ".join(str(found).split())
    lines = plot.posterior(found, Figure().subplots()).collections[0].get_segments()
    assert [line[0, 1] for line in lines] == [chances["town"], chances["shop"]]


def test_plots_give_a_column_one_colour_and_one_place(data):
    X, y = data
    model = BestLinearModel(Sparse(3)).fit(X, y)
    stems = plot.coefficients(model, Figure().subplots(), n_labels=2)
    curves = plot.path(bl.fit_path(X, y, Sparse()), Figure().subplots(), n_labels=2)
    for ax in (stems, curves):
        legend = ax.get_legend()
        assert legend.get_texts()[2].get_text() == "town: 5 more levels"
        assert [handle.get_color() for handle in legend.legend_handles] == ["C0", "C0", "C0", "C1"]
    assert [label.get_text() for label in stems.get_xticklabels()] == list(X)
    assert {stem[0, 0] for stem in stems.collections[0].get_segments()} == {0, 2, 4}
    bars = plot.stability(bl.stability(model, X, y, n_resamples=3), Figure().subplots())
    assert [label.get_text() for label in bars.get_yticklabels(minor=True)] == ["town (8 levels)"]


def test_the_picture_of_an_average_has_each_candidate_and_the_weights(data):
    model = bl.BestLinearModelCV(rule="average").fit(*data)
    ax = plot.cv(model, Figure().subplots())
    drawn = np.concatenate([points.get_offsets()[:, 1] for points in ax.collections])
    np.testing.assert_array_equal(np.sort(drawn), np.sort(model.cv_results_["mean_mse"]))
    assert sum(float(text.get_text().split()[-1]) for text in ax.get_legend().get_texts()) == pytest.approx(
        1, abs=0.02
    )


@pytest.mark.parametrize(
    "labels",
    [
        [1, 2, 3],
        [0, 1, 2],
        [400.0, 402.5, 405.1],
        ["age", 0, 1],
        pd.date_range("2020", periods=3),
        pd.MultiIndex.from_product([["sales"], [2019, 2020, 2021]]),
    ],
)
def test_labels_in_another_order_are_refused(labels):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=labels)
    fitted = BestLinearModel().fit(X, X.iloc[:, 0])
    for model in (fitted, bl.from_json(fitted.to_json())):
        np.testing.assert_allclose(model.predict(X), X.iloc[:, 0], atol=1e-12)
        with pytest.raises(ValueError, match="column labels"):
            model.predict(X.iloc[:, ::-1])


def test_wavelengths_are_the_same_labels_in_float32():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=[400.0, 402.5, 405.1])
    model = BestLinearModel().fit(X, X[405.1])
    narrow = X.set_axis(X.columns.astype(np.float32), axis=1)
    np.testing.assert_allclose(model.predict(narrow), X[405.1], atol=1e-12)


def test_a_gap_in_a_list_of_classes_is_no_class():
    with pytest.raises(ValueError, match="NaN"):
        bl.BestLinearClassifier().fit(np.arange(9.0)[:, None], ["a", "b", np.nan] * 3)
