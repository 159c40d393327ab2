"""Text and categories, against the same fits to pandas' indicators."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import all_dummies, best_loss, dummies, least_loss, mixed_table
from scipy import sparse
from scipy.sparse.linalg import lsqr
from sklearn.base import clone
from sklearn.preprocessing import OneHotEncoder

import bestlin as bl
from bestlin._inputs.problem import check_problem

TABLE, y = mixed_table()
DUMMIES = dummies(TABLE)
TEXT = [name for name in TABLE if name.startswith("c")]
OUTCOMES = {
    "squared": (bl.BestLinearModel, {}, y),
    "targets": (bl.BestLinearModel, {}, np.c_[y, y**2]),
    "poisson": (bl.BestLinearModel, {"loss": "poisson"}, np.round(np.exp(y / 3))),
    "huber": (bl.BestLinearModel, {"loss": "huber"}, y),
    "two classes": (bl.BestLinearClassifier, {"ridge": 0.01}, y > np.median(y)),
    "three classes": (bl.BestLinearClassifier, {"ridge": 0.01}, np.digitize(y, np.quantile(y, [0.3, 0.6]))),
    "survival": (bl.BestLinearSurvival, {}, np.c_[np.exp(-y), np.arange(len(y)) % 4 > 0]),
}
FORMS = {
    "pandas": lambda table: table,
    "pandas objects": lambda table: table.astype(object),
    "pandas categories": lambda table: table.astype(dict.fromkeys(TEXT, "category")),
    "polars": pl.from_pandas,
    "polars categories": lambda table: pl.from_pandas(table).cast(dict.fromkeys(TEXT, pl.Categorical)),
    "arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
}


def used(model):
    return list(model.get_feature_names_out())


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_table_gives_the_same_model(form):
    model, expected = bl.BestLinearModel().fit(FORMS[form](TABLE), y), bl.BestLinearModel().fit(DUMMIES, y)
    assert model.get_term_names() == list(DUMMIES)
    assert list(model.feature_names_in_) == list(TABLE)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-10)
    few = TABLE[TABLE["c1"] != "v0000"][::-1].reset_index(drop=True)  # It lacks the first level.
    for other in FORMS.values():
        np.testing.assert_allclose(
            model.predict(other(few)), expected.predict(DUMMIES)[TABLE["c1"] != "v0000"][::-1]
        )


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("constraint", [None, bl.L1Ball(1.0), bl.L2Ball(1.0)], ids=str)
def test_predictions_equal_those_from_indicators(outcome, constraint):
    kind, options, target = OUTCOMES[outcome]
    indicators = DUMMIES if constraint is None and "ridge" not in options else all_dummies(TABLE)
    found, expected = (kind(constraint, **options).fit(X, target) for X in (TABLE, indicators))
    coef = pd.DataFrame(np.atleast_2d(expected.coef_), columns=indicators.columns)
    firsts = coef.reindex(columns=[name.split("=")[0] + "=v0000" for name in DUMMIES], fill_value=0)
    np.testing.assert_allclose(
        np.atleast_2d(found.coef_), coef[DUMMIES.columns] - firsts.to_numpy(), atol=1e-7
    )
    if outcome == "survival":  # A log risk is measured from the first levels.
        curves = found.predict_survival(TABLE, [0.5, 2]), expected.predict_survival(indicators, [0.5, 2])
        np.testing.assert_allclose(*curves, atol=1e-6)
    else:
        np.testing.assert_allclose(found.predict(TABLE), expected.predict(indicators), atol=1e-6)


def test_without_an_intercept_every_level_has_a_term():
    model = bl.BestLinearModel(fit_intercept=False).fit(TABLE, y)
    assert model.get_term_names() == list(dummies(TABLE, drop_first=False))
    np.testing.assert_allclose(model.predict(TABLE), bl.BestLinearModel().fit(TABLE, y).predict(TABLE))


@pytest.mark.parametrize(
    "column",
    [
        pd.DataFrame({"size": pd.Categorical(["L", "S", "M"] * 4, ["XS", "S", "M", "L"])}),
        pl.DataFrame({"size": pl.Series(["L", "S", "M"] * 4, dtype=pl.Enum(["XS", "S", "M", "L"]))}),
        pa.table({"size": pa.DictionaryArray.from_arrays([3, 1, 2] * 4, ["XS", "S", "M", "L"])}),
    ],
    ids=["pandas", "polars", "arrow"],
)
def test_a_declared_order_counts_but_a_level_without_rows_does_not(column):
    model = bl.BestLinearModel().fit(column, [5.0, 1, 2] * 4)
    assert model.get_term_names() == ["size=M", "size=L"]
    np.testing.assert_allclose(model.coef_, [1, 4])
    with pytest.warns(UserWarning, match=r"Column 'size' has the level 'XS'"):
        model.predict(pd.DataFrame({"size": ["S", "XS"]}))


def test_columns_are_read_as_they_were_in_the_fit():
    numbers = pd.DataFrame({"dose": [1, 2, 4] * 5})
    target = np.tile([0.0, 3, 1], 5)
    as_levels = bl.BestLinearModel().fit(numbers.astype("category"), target)
    as_numbers = bl.BestLinearModel().fit(numbers.astype(object), target)
    assert as_numbers.get_term_names() == ["dose"]
    for form in (int, float, str, "category"):
        np.testing.assert_allclose(as_levels.predict(numbers.astype(form)), target, atol=1e-12)
        np.testing.assert_allclose(as_numbers.predict(numbers.astype(form)), as_numbers.predict(numbers))
    with pytest.raises(ValueError, match="Column 'dose' held numbers"):
        as_numbers.predict(pd.DataFrame({"dose": ["high"]}))


def test_bins_are_levels_and_an_array_of_objects_is_read_too():
    table = TABLE.assign(n0=pd.cut(TABLE["n0"], 3))
    model = bl.BestLinearModel().fit(table, y)
    assert model.get_term_names() == list(dummies(table))
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_allclose(model.predict(table.to_numpy()), model.predict(table))


def test_an_identifier_gets_a_warning():
    with pytest.warns(UserWarning, match="'patient'.* identifier"):
        bl.BestLinearModel(bl.L1Ball(1.0)).fit(TABLE.assign(patient=[f"p{i}" for i in TABLE.index]), y)


def test_a_number_and_its_text_are_one_level():
    mixed = pd.DataFrame({"code": [1, "1", 2, "2", "x"] * 30})
    found, expected = (bl.BestLinearModel().fit(X, y) for X in (mixed, mixed.astype(str)))
    assert found.equations() == expected.equations()


@pytest.mark.parametrize("seed", range(12))
def test_sparse_matches_brute_force_over_columns(seed):
    table, target = mixed_table(seed, 60, (3, 6, 2, 4, 8), 5)
    k, ridge = 1 + seed % 5, 0.1 * (seed % 2)
    model = bl.BestLinearModel(bl.Sparse(k), ridge=ridge).fit(table, target)
    assert len(used(model)) == k
    assert model.report_.status == ("optimal" if k == 1 else "swap_optimal")
    assert model.report_.loss == pytest.approx(best_loss(table, target, k, ridge=ridge), rel=1e-8)


@pytest.mark.parametrize(
    ("levels", "k", "kept", "ridge"),
    [
        ((300,), 1, (), 0),
        ((300, 4), 2, (), 0.2),
        ((300, 4), 2, ("n0",), 0),
        ((300, 280, 3), 3, (), 0),
        ((300, 280, 3), 4, ("c2",), 0),
        ((300, 280), 2, (), 0.1),
    ],
)
def test_columns_of_many_levels_match_brute_force_too(levels, k, kept, ridge):
    table, target = mixed_table(k, 1500, levels, 2)
    model = bl.BestLinearModel(bl.Sparse(k), keep=list(kept), ridge=ridge).fit(table, target)
    assert model.report_.loss == pytest.approx(best_loss(table, target, k, kept, ridge), rel=1e-8)
    assert model.report_.rss == pytest.approx(np.sum((target - model.predict(table)) ** 2), rel=1e-8)


def test_two_columns_of_thousands_of_levels():
    table, target = mixed_table(0, 12_000, (1300, 900), 2)
    model = bl.BestLinearModel(bl.Sparse(3)).fit(table, target)
    assert {"c0", "c1"} < set(used(model))
    X = sparse.hstack(
        [OneHotEncoder().fit_transform(table[["c0", "c1"]]), table[used(model)].filter(like="n")]
    )
    assert model.report_.rss == pytest.approx(lsqr(X, target, atol=1e-12, btol=1e-12)[3] ** 2, rel=1e-8)


def test_what_many_levels_determine_adds_nothing():
    table, target = mixed_table(0, 1500, (600,), 1)
    code = table["c0"].str[1:].astype(int)
    table = table.assign(region=(code // 2).astype(str), height=np.sin(code))
    model = bl.BestLinearModel(bl.Sparse(4)).fit(table, target)
    assert used(model) == ["n0", "c0"]
    assert model.report_.loss == pytest.approx(least_loss(table, target, ["n0", "c0"]), rel=1e-8)


def test_many_levels_beside_many_columns():
    table, target = mixed_table(1, 1200, (300,), 0)
    wide = pd.DataFrame(np.random.default_rng(0).standard_normal((1200, 3000))).add_prefix("g")
    target = target + 0.15 * wide["g7"] - wide["g2500"]
    model = bl.BestLinearModel(bl.Sparse(3)).fit(pd.concat([table, wide], axis=1), target)
    assert used(model) == ["c0", "g7", "g2500"]


@pytest.mark.parametrize("outcome", ["poisson", "two classes", "three classes"])
def test_many_levels_under_other_losses(outcome):
    table, target = mixed_table(2, 3000, (260,), 1)
    kind, options, _ = OUTCOMES[outcome]
    target = np.digitize(target, np.quantile(target, [0.5] if outcome == "two classes" else [0.3, 0.6]))
    options = options | {"ridge": 0.1}
    model = kind(bl.Sparse(2), **options).fit(table.assign(noise=np.cos(table.index)), target)
    assert model.report_.loss == pytest.approx(kind(**options).fit(table, target).report_.loss, rel=1e-6)


def test_many_levels_are_never_dense():
    table, target = mixed_table(0, 400, (100,), 1)
    X = check_problem(table, target, None, {}).X
    assert sparse.issparse(X)
    assert X.nnz <= 2 * len(table)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_column_counts_once_under_every_loss(outcome):
    kind, options, target = OUTCOMES[outcome]
    model = kind(bl.Sparse(3), **options).fit(TABLE, target)
    for coef in np.atleast_2d(model.coef_):
        assert len({name.split("=")[0] for name in DUMMIES.columns[coef != 0]}) == 3
    if outcome != "targets":
        refit = kind(**options).fit(TABLE[used(model)], target)
        assert model.report_.loss == pytest.approx(refit.report_.loss, rel=1e-6)


def test_keep_names_a_column_or_a_level():
    model = bl.BestLinearModel(bl.Sparse(1), keep=["c1"]).fit(TABLE, y)
    assert model.report_.loss == pytest.approx(best_loss(TABLE, y, 1, ["c1"]))
    model = bl.BestLinearModel(bl.Sparse(0), keep=["c1=v0002"]).fit(TABLE, y)
    assert model.get_term_names(model.support_) == ["c1=v0002"]
    proved = bl.BestLinearModel(bl.Sparse(2), keep=TEXT, search="exact").fit(TABLE, y)
    assert proved.report_.loss == pytest.approx(best_loss(TABLE, y, 2, TEXT))


def test_paths_and_cross_validation_count_columns():
    path = bl.fit_path(TABLE, y, bl.Sparse())
    np.testing.assert_allclose(path.losses, [best_loss(TABLE, y, k) for k in range(1, 9)], rtol=1e-8)
    for rule in ("min", "evidence", "ebic"):
        model = bl.BestLinearModelCV(rule=rule).fit(TABLE, y)
        assert model.cv_results_["size"].max() == 8
        assert len(used(model)) == model.constraint_.k


@pytest.mark.filterwarnings("ignore:.*never saw")
def test_folds_of_a_column_of_many_levels_score_as_refits_do():
    table, target = mixed_table(3, 900, (270,), 1)
    fold = [(np.flatnonzero(table["c0"] != "v0000")[::2], np.arange(1, 900, 2))]  # It lacks the first level.
    model = bl.BestLinearModelCV([bl.Sparse(2)], ridge=0.5, cv=fold).fit(table, target)
    ((train, test),) = fold
    refit = bl.BestLinearModel(ridge=0.5).fit(table.iloc[train], target[train])
    errors = target[test] - refit.predict(table.iloc[test])
    assert model.cv_results_["mean_mse"] == pytest.approx(np.mean(errors**2), rel=1e-7)


def test_side_conditions_take_columns_whole():
    positive = bl.BestLinearModel(bl.Sparse(3, positive=True)).fit(TABLE, y)
    assert positive.coef_.min() == 0
    assert len(used(positive)) == 3
    kinds = [name[0] for name in DUMMIES]
    one_each = bl.BestLinearModel(bl.Sparse(5, groups=kinds, per_group=1)).fit(TABLE, y)
    pairs = [(f"n{i}", name) for i in range(4) for name in TEXT]
    assert one_each.report_.loss == pytest.approx(min(least_loss(TABLE, y, pair) for pair in pairs))


@pytest.mark.parametrize("interaction_only", [False, True])
def test_an_interaction_with_a_column_counts_once(interaction_only):
    target = TABLE["n1"] * TABLE["c1"].str[1:].astype(int) ** 2 + 0.01 * y
    model = bl.BestLinearModel(bl.Sparse(1), degree=2, interaction_only=interaction_only).fit(TABLE, target)
    assert model.get_term_names(model.support_) == [f"n1 c1=v000{level}" for level in range(1, 5)]
    model = clone(model).set_params(constraint=bl.Sparse(3, hierarchy=True)).fit(TABLE, target)
    assert used(model) == ["n1", "c1"]
    assert len(model.support_) == 9


def test_pgd_keeps_k_columns():
    coef = bl.pgd(TABLE, y, bl.Sparse(2), n_iter=20).coefs[-1]
    assert len({name.split("=")[0] for name in DUMMIES.columns[coef != 0]}) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: bl.BestLinearModel(bl.Sparse(2), search="exact").fit(TABLE, y),
        lambda: bl.best_subsets(TABLE, y, 2),
        lambda: bl.BestLinearModel(bl.Sparse(2, total=1)).fit(TABLE, y),
        lambda: bl.BestLinearModel(bl.Sparse(2, groups=np.arange(14), per_group=1)).fit(TABLE, y),
        lambda: bl.BestLinearModel(bl.Sparse(2), degree=2).fit(*mixed_table(0, 400, (100,), 1)),
    ],
    ids=["exact", "best_subsets", "total", "split groups", "degree"],
)
def test_what_cannot_count_columns_is_refused(call):
    with pytest.raises(ValueError, match="categorical column"):
        call()


def test_the_studies_name_levels():
    model = bl.BestLinearModel(bl.Sparse(8)).fit(TABLE, y)
    assert "c1=v0003" in str(model.summary())
    assert "against c0=v0000" in str(model.summary())
    assert set(bl.stability(model, TABLE, y, n_resamples=4).table["term"]) == set(DUMMIES)
    found, expected = (bl.inference(bl.BestLinearModel(), X, y) for X in (TABLE, DUMMIES))
    assert found.table["term"] == expected.table["term"]
    np.testing.assert_allclose(found.predict_interval(TABLE[:3]), expected.predict_interval(DUMMIES[:3]))
    every = all_dummies(TABLE)
    every = every.iloc[
        :, np.lexsort([every.to_numpy().argmax(axis=0), pd.factorize(every.columns.str[:2])[0]])
    ]
    np.testing.assert_allclose(bl.posterior(TABLE, y).predict(TABLE), bl.posterior(every, y).predict(every))


def test_groups_targets_and_integer_labels_are_named():
    X = pd.DataFrame(DUMMIES.to_numpy()[:, :4], columns=[1990, 2000, 2010, 2020])
    Y = pd.DataFrame({"yield": y, "cost": y**2})
    model = bl.BestLinearModel(bl.GroupSparse(2, ["old", "old", "new", "new"])).fit(X, Y)
    table = model.summary().table
    assert {"x0", "x3"} < set(table["term"])
    assert set(zip(table["target"], table["target_name"], strict=True)) == {(0, "yield"), (1, "cost")}
    assert table["group"][table["term"].index("x3")] == "new"
    for text in (str(model.summary()), str(bl.stability(model, X, Y, n_resamples=2))):
        assert "x2 (label 2010)  new" in text
    assert "cost" in str(model.summary())


@pytest.mark.parametrize(
    "call",
    [
        lambda: bl.BestLinearModel().fit(TABLE.assign(name=[f"p{i}" for i in TABLE.index]), y),
        lambda: bl.BestLinearClassifier().fit(TABLE, TABLE["n0"] > 0),
        lambda: bl.BestLinearModelCV([bl.L1Ball(3.0)], max_iter=1).fit(TABLE, y),
    ],
)
def test_warnings_name_the_users_line(call):
    with pytest.warns(UserWarning, match="identifier|no minimum|stopped short") as caught:
        call()
    assert {warning.filename for warning in caught} == {__file__}


def test_a_path_names_its_terms_and_a_mask_selects_names():
    model, path = bl.BestLinearModel(bl.Sparse(2)).fit(TABLE, y), bl.fit_path(TABLE, y, [bl.Sparse(2)])
    assert path.get_term_names() == list(DUMMIES)
    expected = list(DUMMIES.columns[model.support_])
    assert model.get_term_names(model.coef_ != 0) == path.get_term_names(path.coefs[0] != 0) == expected
    with pytest.raises(ValueError, match="mask of shape"):
        model.get_term_names(model.get_support())


@pytest.mark.parametrize(
    "model", [bl.BestLinearModel(bl.GroupSparse(1, list(TABLE))), bl.BestLinearModel(keep=["c0=v0000"])]
)
def test_errors_say_that_levels_are_features(model):
    with pytest.raises(ValueError, match="a feature for each level but the first"):
        model.fit(TABLE, y)


@pytest.mark.filterwarnings("ignore:Determining the")
def test_a_lazy_table_is_refused_by_name():
    with pytest.raises(ValueError, match=r"LazyFrame.*collect"):
        bl.BestLinearModel().fit(pl.from_pandas(TABLE).lazy(), y)
