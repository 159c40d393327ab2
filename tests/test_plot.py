import subprocess
import sys
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import bestlin
from bestlin import BestLinearModel, BestLinearModelCV, Box, L1Ball, Sparse, plot

# As formulas these would fail to parse, and a legend would drop the second.
NAMES = [r"$\nonsense{$", "_private", "$a_b_c$", "d"]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 4)), columns=NAMES)
    return X, X.to_numpy() @ [9, 3, 1, 0] + rng.normal(size=80)


@pytest.fixture
def ax():
    ax = Figure().subplots()
    yield ax
    ax.figure.draw_without_rendering()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_importing_bestlin_does_not_import_matplotlib():
    script = "import sys, bestlin; bestlin.plot.path; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_path_draws_each_coefficient_against_rising_size(data, ax):
    path = bestlin.fit_path(*data, [Sparse(3), Sparse(1), Sparse(2)])
    assert plot.path(path, ax, scale=[1, 2, 3, 4]) is ax
    assert legend_of(ax) == NAMES[:3]
    for column, line in enumerate(ax.lines[1:]):
        np.testing.assert_array_equal(line.get_xdata(), [1, 2, 3])
        np.testing.assert_array_equal(line.get_ydata(), path.coefs[[1, 2, 0], column] * (column + 1))


def test_path_of_one_target_of_monomials_in_mixed_families(data, ax):
    X = data[0].to_numpy()
    path = bestlin.fit_path(X, np.column_stack([X[:, 0], X[:, 1] * X[:, 3]]), [Sparse(1), None], degree=2)
    plot.path(path, ax, target=1, n_labels=1)
    assert (legend_of(ax), ax.get_xlabel()) == (["x1 x3"], "candidate")


@pytest.mark.parametrize(
    "fit", [lambda X, y: bestlin.fit_path(X, y, Sparse()), partial(bestlin.best_subsets, k=3)]
)
def test_a_standardised_path_does_not_depend_on_units(data, ax, fit):
    X, y = data
    plot.path(fit(X * [1, 1e3, 1e-3, 7], y), ax, standardize=True)
    expected = fit(X, y).coefs * X.to_numpy().std(axis=0)
    assert legend_of(ax) == NAMES
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines[1:]], expected.T)


def test_empty_models_can_be_drawn(data, ax):
    assert plot.path(bestlin.fit_path(*data, [Sparse(0)]), ax).get_legend() is None
    assert not plot.stability(bestlin.stability(BestLinearModel(Sparse(0)), *data, n_resamples=1), ax).patches
    assert plot.coefficients(BestLinearModel(Sparse(0)).fit(*data), ax).get_legend() is None
    assert plot.posterior(bestlin.posterior(data[0][["d"]], data[1]), ax).get_legend() is None


def test_cv_has_a_line_for_each_ridge_and_marks_the_choice(data, ax):
    model = BestLinearModelCV(ridge=[0, 1]).fit(*data)
    assert plot.cv(model, ax) is ax
    assert legend_of(ax) == ["ridge 0", "ridge 1", "chosen", "least + 1 s.e."]
    scores = model.cv_results_["mean_mse"]
    np.testing.assert_array_equal(ax.lines[1].get_xydata().T, [[0, 1, 2, 3, 4], scores[1::2]])
    np.testing.assert_array_equal(ax.lines[2].get_xydata(), [[model.constraint_.k, scores.min()]])


def test_the_one_standard_error_rule_chooses_the_first_size_below_the_dotted_line(data, ax):
    X, y = data
    model = BestLinearModelCV(ridge=0, rule="1se").fit(X, y + 8 * np.cos(np.arange(80)))
    curve, _, limit = plot.cv(model, ax).lines
    sizes, scores = curve.get_xydata().T
    assert limit.get_ydata()[0] == scores.min() + model.cv_results_["sem_mse"][scores.argmin()]
    assert sizes[scores <= limit.get_ydata()[0]][0] == model.constraint_.k < sizes[scores.argmin()]


def test_cv_of_mixed_families_by_bic(data, ax):
    model = BestLinearModelCV([Sparse(1), Sparse(2), L1Ball(3.0), None, Box(0, 1)], rule="bic").fit(*data)
    plot.cv(model, ax)
    assert legend_of(ax) == ["Sparse", "L1Ball", "no constraint", "Box(lower=0, upper=1)", "chosen"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("k or radius", "BIC")
    assert ax.lines[-1].get_ydata()[0] == model.cv_results_["bic"].min()


def test_stability_has_a_bar_for_each_term(data, ax):
    result = bestlin.stability(BestLinearModel(Sparse(3)), *data, n_resamples=5)
    assert plot.stability(result, ax) is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == NAMES[:3]
    assert [bar.get_width() for bar in ax.patches] == list(result.frequencies[:3])


def test_coefficients_stand_at_their_positions(data, ax):
    X, y = data
    model = BestLinearModel(Sparse(3)).fit(X * [100, 1, 1, 1], y)
    assert plot.coefficients(model, ax, positions=[30, 10, 20, 90], n_labels=2, standardize=True) is ax
    expected = model.coef_ * [100, 1, 1, 1] * X.to_numpy().std(axis=0)
    np.testing.assert_allclose(ax.lines[1].get_xydata().T, [[30, 10, 20], expected[:3]])
    assert legend_of(ax) == NAMES[:2]
    assert ax.get_xlim()[1] > 90


def test_dense_coefficients_are_a_curve_in_order_of_position(ax):
    X = np.random.default_rng(0).normal(size=(30, 200))
    model = BestLinearModel(ridge=1.0).fit(X, X[:, :2])
    plot.coefficients(model, ax, positions=-np.arange(200), target=1)
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), model.coef_[1, ::-1])
    assert legend_of(ax)[0] == "x1"


def test_a_curve_names_its_peaks(ax):
    places = np.arange(200)
    coef = np.exp(-(((places - 50) / 30) ** 2)) - 0.5 * np.exp(-(((places - 160) / 30) ** 2))
    model = BestLinearModel(fit_intercept=False).fit(np.eye(200), coef)
    assert legend_of(plot.coefficients(model, ax)) == ["x50", "x160"]


def test_residuals_and_their_means_in_bins(data, ax):
    X, y = data
    model = BestLinearModel(Sparse(2)).fit(X, np.c_[y, y**2])
    assert plot.residuals(model, X, np.c_[y, y**2], ax, target=1) is ax
    points = np.c_[model.predict(X)[:, 1], y**2 - model.predict(X)[:, 1]]
    np.testing.assert_array_equal(ax.lines[1].get_xydata(), points)
    quarters = points[points[:, 0].argsort()].reshape(4, 20, 2)
    np.testing.assert_allclose(ax.lines[2].get_xydata(), quarters.mean(axis=1))


def test_residuals_of_counts_are_pearsons(data, ax):
    X, counts, offset = data[0], np.abs(data[1]).round(), np.linspace(0, 1, 80)
    model = BestLinearModel(loss="poisson").fit(X, counts, offset=offset)
    means = model.predict(X, offset)
    plot.residuals(model, X, counts, ax, offset=offset)
    np.testing.assert_allclose(ax.lines[1].get_ydata(), (counts - means) / np.sqrt(means))


def test_equal_predictions_draw_no_trend(data, ax):
    X, y = data[0], np.sort(data[1])
    plot.residuals(BestLinearModel(Sparse(0)).fit(X, y), X, y, ax)
    np.testing.assert_allclose(ax.lines[2].get_ydata(), [0], atol=1e-12)


def test_posterior_colours_each_credible_set_and_leaves_out_kept_terms(data, ax):
    X, y = data
    result = bestlin.posterior(X.assign(twin=X[NAMES[0]] + 1e-3 * X["d"]), y, keep=[2])
    assert plot.posterior(result, ax, positions=[10, 20, 30, 40, 50]) is ax
    others, *sets = ax.lines
    assert others.get_xydata().tolist() == [[40, result.inclusion[3]]]
    assert sorted(sorted(line.get_xdata()) for line in sets) == [[10, 50], [20]]
    assert len({line.get_color() for line in ax.lines}) == 3
    assert set(legend_of(ax)) in ({NAMES[1], f"{name} or 1 more"} for name in (NAMES[0], "twin"))


def legends_of_every_plot(X, y, constraint):
    model = BestLinearModel(constraint)
    drawn = [
        plot.path(bestlin.fit_path(X, y, [constraint]), Figure().subplots()),
        plot.coefficients(model.fit(X, y), Figure().subplots()),
    ]
    bars = plot.stability(bestlin.stability(model, X, y, n_resamples=3), Figure().subplots())
    for ax in (*drawn, bars):
        ax.figure.draw_without_rendering()
    return [*map(set, map(legend_of, drawn)), {label.get_text() for label in bars.get_yticklabels()}]


def test_levels_groups_and_integer_labels_are_named(data, ax):
    X, y = data
    towns = np.resize(["Bergen", "Oslo", "$_$"], 80)
    names = legends_of_every_plot(X.assign(town=towns), y + 99 * (towns == "Oslo"), Sparse(1))
    assert names == 3 * [{"town=Bergen", "town=Oslo"}]
    names = legends_of_every_plot(X, y, bestlin.GroupSparse(1, ["$_$", "b", "b", "$_$"]))
    assert names == 3 * [{f"{NAMES[0]} (group $_$)", "d (group $_$)"}]
    numbered = X.set_axis([400, 410, 420, 430], axis=1)
    assert legends_of_every_plot(numbered, y, Sparse(1)) == 3 * [{"x0 (label 400)"}]
    assert "x0 (label 400)" in legend_of(plot.posterior(bestlin.posterior(numbered, y), ax))


def test_targets_and_classes_are_named(data, ax):
    X, y = data
    Y = pd.DataFrame({"first": y, "$_$": -y})
    model = BestLinearModel(Sparse(1)).fit(X, Y)
    assert plot.path(bestlin.fit_path(X, Y, Sparse()), ax, target=1).get_ylabel() == "coefficient, for $_$"
    assert plot.coefficients(model, ax).get_ylabel() == "coefficient, for first"
    assert plot.residuals(model, X, Y, ax, target=1).get_xlabel() == "prediction, for $_$"
    for labels, shown in ((["ill", "well"], "well"), (["a", "b", "c"], "a")):
        classifier = bestlin.BestLinearClassifier(Sparse(1)).fit(X, np.resize(labels, 80))
        assert plot.coefficients(classifier, ax).get_ylabel() == f"coefficient, for class {shown}"


def test_positions_may_leave_out_the_kept_terms(data, ax):
    model = BestLinearModel(Sparse(2), keep=[1]).fit(*data)
    plot.coefficients(model, ax, positions=[10, 30, 40])
    np.testing.assert_array_equal(ax.lines[1].get_xydata().T, [[10, 30], model.coef_[[0, 2]]])
    sets = plot.posterior(bestlin.posterior(*data, keep=[1]), Figure().subplots(), positions=[10, 30, 40])
    assert sorted(line.get_xdata()[0] for line in sets.lines) == [10, 30, 40]


def test_convergence_draws_the_loss_or_the_distance(data, ax):
    trace = bestlin.pgd(*data, Sparse(3), n_iter=5)
    assert plot.convergence(trace, ax) is ax
    plot.convergence(trace, ax, coef=np.ones(4), label="error")
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), trace.losses)
    np.testing.assert_allclose(ax.lines[1].get_ydata() ** 2, ((trace.coefs - 1) ** 2).sum(axis=1))
    assert legend_of(ax) == ["error"]


def test_without_an_axes_each_call_makes_a_figure(data):
    matplotlib.use("Agg")
    trace = bestlin.pgd(*data, Sparse(3), n_iter=2)
    assert plot.convergence(trace).figure is not plot.convergence(trace).figure
    pyplot.close("all")


def test_bad_calls(data):
    for draw in (plot.path, plot.cv, plot.stability, plot.convergence, plot.posterior):
        with pytest.raises(ValueError, match="cannot draw a BestLinearModel;"):
            draw(BestLinearModel())
    with pytest.raises(ValueError, match="not fitted"):
        plot.cv(BestLinearModelCV())
    path = bestlin.fit_path(*data, Sparse())
    with pytest.raises(ValueError, match="target is 1"):
        plot.path(path, target=1)
    with pytest.raises(ValueError, match="scale has shape"):
        plot.path(path, scale=[1, 2])
    with pytest.raises(ValueError, match="no scale"):
        plot.path(path, scale=[1, 2, 3, 4], standardize=True)
    X, y = data
    model = BestLinearModel().fit(X, y)
    with pytest.raises(ValueError, match="positions has shape"):
        plot.coefficients(model, positions=[1, 2])
    with pytest.raises(ValueError, match="y has shape"):
        plot.residuals(model, X, y[1:])
    with pytest.raises(ValueError, match="cannot draw a BestLinearClassifier;"):
        plot.residuals(bestlin.BestLinearClassifier(), X, y > 0)


def test_a_choice_among_ridges_alone_is_drawn(ax):
    X = np.random.default_rng(0).normal(size=(40, 3))
    plot.cv(BestLinearModelCV([None], ridge=[0.1, 1]).fit(X, X[:, 0] + np.sin(np.arange(40))), ax=ax)
    assert ax.lines
