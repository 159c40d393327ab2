// choose(), against scores that are worked out by hand.
#include <cmath>

#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

// y is a little noise, plus the first `k` columns.
Problem with_true_columns(Index rows, Index columns, Index k) {
  Problem problem(rows, columns);
  problem.X = noise(rows, columns, 5);
  problem.y = 0.05 * noise(rows, 1, 6) + problem.X.leftCols(k).rowwise().sum();
  return problem;
}

Indices support_of(const Result& result) { return nonzero_rows(coef_of(result)); }

// Three numeric columns, then indicators of all levels but the first: `levels` of them, dealt out in turn.
struct LevelTable {
  LevelTable(Index levels, double effect) : problem(120, 2 + levels), category{3, 2 + levels} {
    problem.X.setZero();
    problem.X.leftCols(3) = noise(120, 3, 7);
    problem.y = 0.5 * noise(120, 1, 8) + problem.X.col(0);
    for (Index i = 0; i < 120; ++i) {
      if (i % levels > 0) problem.X(i, 2 + i % levels) = 1;
      problem.y(i) += effect * size_product(i % levels % 4);
    }
  }

  Dataset data() const { return Dataset(problem.data()).with_categories({category}); }

  Problem problem;
  Category category;
};

}  // namespace

TEST(every_rule_finds_the_true_columns) {
  const Problem problem = with_true_columns(150, 30, 3);
  for (const Rule rule : {Rule::one_standard_error, Rule::evidence, Rule::bic, Rule::ebic}) {
    const Context context("rule ", static_cast<int>(rule));
    ChoiceOptions options;
    options.rule = rule;
    options.max_k = 8;
    const Selection found = choose({view_of(problem.X), problem.y}, options);
    CHECK(support_of(found.result) == sequence(0, 3));
    CHECK(found.scores[found.best].size == 3);
  }
}

TEST(the_average_weighs_the_models_of_the_folds) {
  const Problem problem(40, 4);
  ChoiceOptions options;
  options.rule = Rule::average;
  options.families = {as_given(Unconstrained())};
  options.families[0].ridges = {0.0, 0.5};
  options.folds = {{{}, sequence(0, 20)}, {{}, sequence(20, 40)}};
  const Selection found = choose(problem.data(), options);
  Mat coef = Mat::Zero(4, 1);
  for (const CandidateScore& score : found.scores) {
    for (const Fold& fold : options.folds) {
      Problem training = problem;
      for (const Index i : fold.test) training.weights(i) = 0;
      coef += score.weight / 2 * training.refit(sequence(0, 4), score.ridge);
    }
  }
  CHECK_CLOSE(coef_of(found.result), coef, 1e-9);
  CHECK_CLOSE(found.scores[0].weight + found.scores[1].weight, 1.0, 1e-12);
  CHECK(found.result.report.status == Status::averaged);

  const Problem sparse = with_true_columns(60, 8, 2);
  ChoiceOptions automatic;
  automatic.rule = Rule::average;
  const Selection blend = choose({view_of(sparse.X), sparse.y}, automatic);
  CHECK(blend.scores.back().family == 2);
  CHECK(std::abs(blend.result.coef[0] - 1) < 0.05 && std::abs(blend.result.coef[7]) < 0.05);
}

TEST(a_category_has_one_importance_and_one_frequency) {
  const LevelTable table(4, 1);
  const Dataset data = Dataset(view_of(table.problem.X), table.problem.y).with_categories({table.category});
  const Result result = fit(data, Sparse(2));
  const Mat effects = table.problem.X.rightCols(3) * coef_of(result).bottomRows(3);
  const std::vector<double> importance = column_importance(data, result);
  CHECK(importance.size() == 4 && importance[1] == 0);
  CHECK_CLOSE(importance[3], std::sqrt((effects.array() - effects.mean()).square().mean()), 1e-9);
  StabilityOptions options;
  options.resamples = 4;
  CHECK(stability(data, Sparse(2), options).column_frequencies == std::vector<double>({1, 0, 0, 1}));
}

TEST(the_choice_has_the_least_held_out_loss_and_is_refitted) {
  const Problem problem(40, 4);
  ChoiceOptions options;
  options.families = {as_given(Sparse(0)), as_given(Unconstrained())};
  options.ridges = {0.0, 0.5};
  options.folds = {{{}, sequence(0, 15)}, {sequence(0, 25), sequence(25, 40)}};
  const Selection found = choose(problem.data(), options);
  CHECK(found.scores.size() == 4);
  for (const Index c : {2, 3}) {
    Vec losses(2);
    for (Index f = 0; f < 2; ++f) {
      Problem training = problem;
      for (const Index i : options.folds[f].test) training.weights(i) = 0;
      const Mat residual = training.residual(training.refit(sequence(0, 4), found.scores[c].ridge));
      const Mat held_out = problem.weights - training.weights;
      losses[f] = inner(scaled_rows(residual, held_out), residual) / held_out.sum() / 2;
    }
    CHECK_CLOSE(from_values(found.scores[c].fold_losses, 2), losses, 1e-9);
    CHECK_CLOSE(found.scores[c].mean_loss, losses.mean(), 1e-9);
    CHECK_CLOSE(found.scores[c].sem_loss, std::abs(losses[0] - losses[1]) / 2, 1e-9);
  }
  const CandidateScore& best = found.scores[found.best];
  for (const CandidateScore& score : found.scores) CHECK(best.mean_loss <= score.mean_loss * (1 + 1e-9));
  CHECK(best.family == 1);
  CHECK_CLOSE(coef_of(found.result), problem.refit(sequence(0, 4), best.ridge), 1e-9);
}

TEST(bic_is_the_textbook_formula) {
  Problem problem(50, 5);
  problem.weights.setOnes();
  ChoiceOptions options;
  options.rule = Rule::bic;
  for (const CandidateScore& score : compare({view_of(problem.X), problem.y}, options).scores) {
    double least = kInfinity;
    for (const Indices& support : choices(5, static_cast<Index>(score.size)))
      least = std::min(least, problem.loss(support.empty() ? Mat::Zero(5, 1) : problem.refit(support)));
    CHECK_CLOSE(score.criterion, 50 * std::log(2 * least / 50) + score.size * std::log(50), 1e-9);
  }
}

TEST(a_count_that_the_grid_steps_over_is_found) {
  const Problem problem = with_true_columns(200, 40, 20);
  const std::vector<double> grid = size_grid(problem.data(), Sparse(0));
  CHECK(std::count(grid.begin(), grid.end(), 20.0) == 0);
  ChoiceOptions options;
  options.rule = Rule::evidence;
  CHECK(support_of(choose(problem.data(), options).result) == sequence(0, 20));
}

TEST(radii_are_refined_around_the_best) {
  ChoiceOptions options;
  options.families = {any_size(L1Ball(0))};
  const Problem problem = with_true_columns(60, 80, 3);
  const Comparison found = compare(problem.data(), options);
  CHECK(found.scores.size() > size_grid(problem.data(), L1Ball(0)).size() + 1);
  for (Index c = 1; c < count(found.scores); ++c) CHECK(found.scores[c - 1].size < found.scores[c].size);
  CHECK_CLOSE(found.scores[found.best].size, 3.0, 0.03);
}

TEST(random_folds_share_out_the_classes_and_keep_groups_whole) {
  Problem problem(60, 2);
  for (Index i = 0; i < 60; ++i) problem.y(i) = i < 10 ? 1 : 0;
  problem.weights(59) = 0;
  ChoiceOptions options;
  options.loss = LossKind::logistic;
  for (Index i = 0; i < 60; ++i) options.groups.push_back(-7 * (i / 2));
  Indices all;
  for (const Fold& fold : random_folds(problem.data(), options)) {
    CHECK(count(filtered(fold.test, [](Index i) { return i < 10; })) == 2);
    for (const Index i : fold.test) CHECK(i == 58 || holds(fold.test, i ^ 1));
    all = joined(all, fold.test);
  }
  std::sort(all.begin(), all.end());
  CHECK(all == sequence(0, 59));
}

TEST(sparse_counts_a_category_once) {
  const LevelTable table(4, 2);
  const Result result = fit(table.data(), Sparse(2));
  CHECK(support_of(result) == Indices{0, 3, 4, 5});
  CHECK_CLOSE(coef_of(result), table.problem.refit({0, 3, 4, 5}), 1e-9);
  CHECK_REFUSED("categorical", best_subsets(table.data(), 2));
}

TEST(a_category_of_many_levels_must_pay_for_them) {
  for (const Rule rule : {Rule::one_standard_error, Rule::evidence}) {
    ChoiceOptions options;
    options.rule = rule;
    const LevelTable idle(40, 0);
    const SparseCopy<double, std::int32_t> compressed(idle.problem.X, Order::row_major);
    for (const MatrixView& X : {view_of(idle.problem.X), compressed.view()}) {
      const Selection without = choose(Dataset(X, idle.problem.y).with_categories({idle.category}), options);
      CHECK(without.left_out == Indices{0});
      CHECK(without.result.features == 42 && support_of(without.result) == Indices{0});
    }
    const LevelTable useful(12, 2);
    const Selection with = choose(useful.data(), options);
    CHECK(with.left_out.empty());
    CHECK(support_of(with.result) == joined({0}, sequence(3, 14)));
  }
}

TEST(a_model_with_an_offset_needs_one_to_predict) {
  const Problem problem(20, 3);
  const Mat offset = noise(20, 1, 9);
  Data data = problem.data();
  data.offset = offset;
  const std::vector<double> zero{0};
  for (const Result& result : {fit(data, Sparse(2)), choose(data).result, best_subsets(data, 2)[1]}) {
    CHECK_REFUSED("offset", predict(data.X, result));
    const Mat rate = product(problem.X, coef_of(result)).array() + result.intercept[0];
    CHECK_CLOSE(from_values(predict(data.X, result, {}, zero), 20), rate, 1e-12);
    CHECK_CLOSE(from_values(predict(data.X, result, {}, offset), 20), rate + offset, 1e-12);
  }
}

TEST(choose_refuses_bad_input) {
  const Problem problem(20, 3);
  const auto refused = [&](const char* cause, const std::function<void(ChoiceOptions&)>& change) {
    ChoiceOptions options;
    change(options);
    CHECK_REFUSED(cause, choose(problem.data(), options));
  };
  refused("no final fit", [](ChoiceOptions& options) {
    options.rule = Rule::average;
    options.search = Search::exact;
  });
  refused("no constraint", [](ChoiceOptions& options) { options.families = {{}}; });
  refused("no automatic grid", [](ChoiceOptions& options) { options.families = {any_size(Box(0, 1))}; });
  refused("fewer folds", [](ChoiceOptions& options) { options.fold_count = 21; });
  refused("one label", [](ChoiceOptions& options) { options.groups = {1, 2}; });
  refused("keep lists", [](ChoiceOptions& options) { options.keep = {3}; });
  refused("max_k", [](ChoiceOptions& options) { options.max_k = 0; });
  refused("no ridge", [](ChoiceOptions& options) {
    options.rule = Rule::bic;
    options.ridges = {0.1};
  });
  CHECK_REFUSED("compare", refit(problem.data(), Sparse(1), Comparison()));
  CHECK_REFUSED("overlap", Dataset(problem.data()).with_categories({{0, 2}, {1, 3}}));
  CHECK_REFUSED("parent", Dataset(problem.data()).with_categories({{0, 2, true, {0}}}));
}

}  // namespace bestlin::test
