import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.exceptions import NotFittedError

from bestlin import BestLinearModel, BestLinearModelCV, L1Ball, L2Ball, Sparse


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 5)) * [1, 100, 0.01, 1, 1] + 3, columns=list("abcde"))
    return X, 2 * X.a + 0.05 * X.b - 100 * X.c + rng.normal(size=60)


def printed_rows(summary):
    return str(summary).split("\n\n")[1].splitlines()[2:]


def test_terms_are_named_and_ranked_in_standardised_units(data):
    X, y = data
    model = BestLinearModel(Sparse(3)).fit(X, y)
    summary = model.summary()
    assert summary.table["term"] == ["(intercept)", "b", "a", "c"]
    assert [row.split()[0] for row in printed_rows(summary)] == summary.table["term"]
    np.testing.assert_array_equal(summary.table["coef"], [model.intercept_, *model.coef_[[1, 0, 2]]])
    scaled = np.linalg.lstsq(stats.zscore(X[["b", "a", "c"]]), stats.zscore(y), rcond=None)[0]
    np.testing.assert_allclose(summary.table["standardized"][1:], scaled)
    assert summary.r_squared == pytest.approx(model.score(X, y))
    assert "swap-optimal" in str(summary)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_standard_errors_are_the_classical_ones_of_repeated_rows(data, fit_intercept):
    X, y = data
    weights = np.arange(60) % 3
    Y = np.column_stack([y, np.sin(y)])
    table = pd.DataFrame(
        BestLinearModel(fit_intercept=fit_intercept).fit(X, Y, weights).summary(weights="frequency").table
    )
    design = X.assign(**{"(intercept)": 1.0}) if fit_intercept else X
    A = design.to_numpy().repeat(weights, axis=0)
    freedom = A.shape[0] - A.shape[1]
    for target in range(2):
        coef, rss = np.linalg.lstsq(A, Y[:, target].repeat(weights), rcond=None)[:2]
        errors = np.sqrt(np.diag(np.linalg.inv(A.T @ A)) * rss / freedom)
        expected = np.column_stack([coef, errors, *stats.t.interval(0.95, freedom, coef, errors)])
        rows = table[table.target == target].set_index("term").loc[design.columns]
        np.testing.assert_allclose(rows[["coef", "std_error", "lower", "upper"]], expected, rtol=1e-7)


@pytest.mark.parametrize(
    "settings",
    [
        {"constraint": Sparse(2)},
        {"constraint": Sparse(99)},
        {"constraint": L1Ball(1e6)},
        {"ridge": 0.1},
        {"activation": "softplus"},
        {"degree": 4},  # Least squares, but with more terms than rows.
    ],
)
def test_other_fits_get_no_standard_errors(data, settings):
    X, y = data
    summary = BestLinearModel(**settings).fit((X - X.mean()) / X.std(), y).summary()
    assert list(summary.table) == ["term", "coef", "standardized"]
    assert "No standard errors" in str(summary)


def test_the_best_cv_score_is_called_a_selection_score(data):
    model = BestLinearModelCV(cv=4).fit(*data)
    assert f"selection score  MSE {model.cv_results_['mean_mse'].min():.5g}" in str(model.summary())
    assert "4-fold" in str(model.summary())
    text = str(BestLinearModelCV(rule="ebic").fit(*data).summary())
    assert "EBIC" in text
    assert "selection score" not in text


def test_names_stay_text(data):
    X, y = data
    names = ["<b>bold</b>", "a & b", "$1 to $2", "two\nlines", "</table>"]
    summary = BestLinearModel().fit(X.set_axis(names, axis=1), y).summary()
    cells = {
        row[0].text.strip()
        for row in ElementTree.fromstring(summary._repr_html_()).findall("table[2]/tbody/tr")
    }
    assert cells == {"(intercept)", *(name.replace("\n", "\\n") for name in names)}
    assert len(printed_rows(summary)) == 6
    assert set(names) < set(summary.table["term"])


@pytest.mark.parametrize("targets", [(), (2,), (40,)])
def test_long_tables_keep_their_largest_rows_and_count_the_rest(targets):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(20, 100)), rng.normal(size=(20, *targets))
    model = BestLinearModel(L2Ball(0.1)).fit(X, y)
    total = 101 * y[0].size
    assert len(printed_rows(model.summary())) == 30
    assert f"{total - 30:,} more rows" in str(model.summary())
    largest = np.argmax(np.abs(np.atleast_2d(model.coef_)[0]) * X.std(axis=0))
    assert f"x{largest}" in printed_rows(model.summary())[1].split()
    assert len(model.summary().table["term"]) == len(printed_rows(model.summary(None))) == total


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_an_empty_model_of_a_constant_has_no_nan(data, fit_intercept):
    summary = BestLinearModel(Sparse(0), fit_intercept=fit_intercept).fit(data[0], np.zeros(60)).summary()
    assert summary.table["term"] == ["(intercept)"] * fit_intercept
    assert "nan" not in str(summary) + summary._repr_html_()


def test_monomials_and_atoms_are_described(data):
    X, _ = data
    assert BestLinearModel(Sparse(1), degree=2).fit(X, X.a * X.d).summary().table["term"][1] == "a d"
    model = BestLinearModel(Sparse(1, dictionary=np.tri(5))).fit(*data)
    assert "1 nonzero of 5, in atom_weights_" in str(model.summary())


def test_it_describes_the_fit_and_not_later_parameters(data):
    model = BestLinearModel(Sparse(2)).fit(*data)
    before = str(model.summary())
    model.set_params(constraint__k=4, ridge=1.0, fit_intercept=False)
    assert str(pickle.loads(pickle.dumps(model)).summary()) == before


def test_bad_calls(data):
    with pytest.raises(NotFittedError):
        BestLinearModel().summary()
    with pytest.raises(ValueError, match="max_rows"):
        BestLinearModel().fit(*data).summary(0)
