// Standard errors, tests after selection, stability and the posterior, against formulas and refits.
#include <cmath>

#include "check.hpp"
#include "objective/local_rows.hpp"
#include "reference.hpp"
#include "stats/inference/multi_split.hpp"
#include "stats/inference/student_t.hpp"

namespace bestlin::test {
namespace {

// Weighted least squares by the normal equations, with the intercept last.
struct TextbookFit {
  TextbookFit(const Problem& problem, const Indices& rows, const Indices& columns)
      : A(Mat::Ones(count(rows), count(columns) + 1)), weights(part(problem.weights, rows, {0})) {
    A.leftCols(count(columns)) = part(problem.X, rows, columns);
    const Mat y = part(problem.y, rows, {0});
    const Mat weighted = transposed(scaled_rows(A, weights));
    inverse = eliminate(product(weighted, A), Mat::Identity(A.cols(), A.cols()));
    coef = product(inverse, product(weighted, y));
    residuals = y - product(A, coef);
  }

  Mat errors(double freedom) const {
    return (inverse.diagonal() * inner(residuals, scaled_rows(residuals, weights)) / freedom).cwiseSqrt();
  }

  Mat A, weights, inverse, coef, residuals;
};

// y follows columns 2 and 5 of independent ones.
Problem two_true_columns(Index rows, Index columns) {
  Problem problem(rows, columns);
  problem.X = noise(rows, columns, 2);
  problem.y = 3 * problem.X.col(2) - 2 * problem.X.col(5) + noise(rows, 1, 3);
  return problem;
}

Mat column_of(const std::vector<double>& values) { return from_values(values, count(values)); }

}  // namespace

TEST(student_t_equals_its_closed_forms_and_tables) {
  for (const double t : {1e-3, 0.5, 1.7, 30.0, 1e8}) {
    CHECK_CLOSE(two_sided_p_value(t, 1) / (std::atan(1 / t) / std::atan(1.0) / 2), 1, 1e-13);
    const double root = std::sqrt(2 + t * t);
    CHECK_CLOSE(two_sided_p_value(-t, 2) * root * (root + t) / 2, 1, 1e-13);
  }
  CHECK_CLOSE(critical_value(0.05, 10), 2.228138852, 1e-9);
  CHECK_CLOSE(critical_value(0.05, 1000), 1.962339081, 1e-9);
  CHECK_CLOSE(critical_value(0.05, kInfinity), 1.959963985, 1e-9);
  // Two methods meet here.
  for (const double t : {0.1, 2.0, 20.0})
    CHECK_CLOSE(two_sided_p_value(t, 2e4) / two_sided_p_value(t, 2e4 - 1e-9), 1, 1e-11);
}

TEST(classical_errors_and_intervals_equal_the_formulas_at_any_scale_of_the_weights) {
  Problem problem(15, 4);
  InferenceOptions options;
  options.errors = Errors::classical;
  for (const double scale : {1.0, 1e6}) {
    problem.weights *= scale;
    const TextbookFit fit(problem, sequence(0, 15), sequence(0, 4));
    const Inference found = inference(problem.data(), Unconstrained(), options);
    CHECK_CLOSE(column_of(found.coef), fit.coef, 1e-9);
    CHECK_CLOSE(column_of(found.std_error), fit.errors(10), 1e-9);
    CHECK_CLOSE(column_of(found.upper), fit.coef + 2.228138852 * fit.errors(10), 1e-8);
    const double variance = inner(fit.residuals, scaled_rows(fit.residuals, fit.weights)) / 10;
    const Mat spread = product(product(fit.A, fit.inverse), transposed(fit.A)).diagonal();
    const Mat margin = 2.228138852 * (variance * (spread + fit.weights.cwiseInverse())).cwiseSqrt();
    const Mat limits = from_values(predict_interval(view_of(problem.X), found, problem.weights), 15, 2);
    CHECK_CLOSE(limits.col(0), product(fit.A, fit.coef) - margin, 1e-8);
    CHECK_CLOSE(limits.col(1), product(fit.A, fit.coef) + margin, 1e-8);
  }
}

TEST(an_offset_moves_the_intervals_and_must_be_given) {
  Problem problem(15, 4);
  const Mat offset = noise(15, 1, 5);
  const Mat plain = from_values(predict_interval(view_of(problem.X), inference(problem.data())), 15, 2);
  problem.y += offset;
  Data data = problem.data();
  data.offset = offset;
  const Inference found = inference(data);
  CHECK_CLOSE(from_values(predict_interval(view_of(problem.X), found, {}, offset), 15, 2),
              plain + offset.replicate(1, 2), 1e-9);
  CHECK_REFUSED("offset", predict_interval(view_of(problem.X), found));
}

TEST(unequal_weights_get_the_errors_of_the_jackknife) {
  const Problem problem(20, 3);
  const Mat coef = TextbookFit(problem, sequence(0, 20), {0, 1, 2}).coef;
  Mat squares = Mat::Zero(4, 1);
  for (Index i = 0; i < 20; ++i)
    squares += (TextbookFit(problem, complement({i}, 20), {0, 1, 2}).coef - coef).cwiseAbs2();
  CHECK_CLOSE(column_of(inference(problem.data()).std_error), squares.cwiseSqrt(), 1e-8);
  CHECK_CLOSE(column_of(covariance(problem.data()).standard_errors), squares.cwiseSqrt(), 1e-8);
}

TEST(filled_rows_are_left_out) {
  const Problem problem(20, 3);
  InferenceOptions options;
  options.errors = Errors::classical;
  options.filled_rows = [](const Indices&) { return sequence(0, 6); };
  const Inference found = inference(problem.data(), Unconstrained(), options);
  CHECK(found.complete_rows == 14);
  CHECK_CLOSE(column_of(found.std_error), TextbookFit(problem, sequence(6, 20), {0, 1, 2}).errors(10), 1e-9);
  options.filled_rows = [](const Indices&) { return sequence(0, 17); };
  CHECK(inference(problem.data(), Unconstrained(), options).obstacle == Inference::Obstacle::gaps);
}

TEST(one_split_equals_refits_with_each_other_column) {
  const Problem problem(60, 9);
  const Indices rows = sequence(20, 60);
  const Indices chosen{1, 4, 6};
  LocalRows sums = open_rows(problem.data(), 1, true, {{rows}});
  std::vector<SplitTest> tests{{1, chosen, 35, 0.05}};
  constexpr double kCritical = 2.030107928250343;  // Of Student's t, with those degrees of freedom.
  run_split_tests(sums, tests, {}, {}, {});
  Mat statistic = Mat::Constant(3, 1, kInfinity);
  Mat lower = statistic;
  Mat upper = -statistic;
  for (Index j = 0; j < 9; ++j) {
    const TextbookFit fit(problem, rows, holds(chosen, j) ? chosen : joined(chosen, {j}));
    const Mat coef = fit.coef.topRows(3);
    const Mat errors = fit.errors(35).topRows(3);
    statistic = statistic.cwiseMin(coef.cwiseQuotient(errors).cwiseAbs());
    lower = lower.cwiseMin(coef - kCritical * errors);
    upper = upper.cwiseMax(coef + kCritical * errors);
  }
  CHECK_CLOSE(tests[0].statistic, statistic, 1e-8);
  CHECK_CLOSE(tests[0].lower, lower, 1e-8);
  CHECK_CLOSE(tests[0].upper, upper, 1e-8);
}

TEST(tests_after_selection_find_the_planted_columns) {
  const Problem problem = two_true_columns(120, 20);
  const Inference found = inference(problem.data(), Sparse(4));
  CHECK(found.method == Inference::Method::splits && found.splits.robust == 50);
  CHECK(where(20, [&](Index j) { return found.p_value[j] < 0.05; }) == Indices{2, 5});
  CHECK(found.lower[2] < 3 && 3 < found.upper[2] && found.lower[5] < -2 && -2 < found.upper[5]);
  CHECK(inference(problem.data(), L2Ball(1)).obstacle == Inference::Obstacle::shrinkage);
}

TEST(stability_counts_the_choices_of_separate_fits) {
  const Problem problem = two_true_columns(40, 8);
  StabilityOptions options;
  options.resamples = 5;
  Index first = 0;
  options.draw = [&](Index, Index size) { return first += 3, sequence(first, first + size); };
  const Stability found = stability(problem.data(), Sparse(3), options);
  Mat expected = Mat::Zero(8, 1);
  for (first = 3; first <= 15; first += 3) {
    Problem half = problem;
    half.weights.topRows(first).setZero();
    half.weights.bottomRows(20 - first).setZero();
    for (const Index j : nonzero_rows(coef_of(fit(half.data(), Sparse(3))))) expected(j) += 0.2;
  }
  CHECK_CLOSE(column_of(found.frequencies), expected, 1e-12);
  CHECK(found.drawn == 20 && found.available == 40 && found.substitutes.at(2).size() == 3);
}

TEST(absorbed_effects_equal_indicators_and_a_kept_term_has_its_own_figures) {
  Problem problem(120, 7);
  InferenceOptions explicit_options;
  explicit_options.clusters.emplace_back();
  Indices levels;
  for (Index i = 0; i < 120; ++i) {
    levels.push_back(-7 * (i % 4));
    explicit_options.clusters[0].push_back(i / 5);
    for (Index l = 1; l < 4; ++l) problem.X(i, 3 + l) = i % 4 == l ? 1 : 0;
  }
  InferenceOptions options = explicit_options;
  options.absorb = {levels};
  const Mat numbers = problem.X.leftCols(4);
  const Data data(view_of(numbers), problem.y, problem.weights);
  const Inference found = inference(data, Unconstrained(), options);
  const Inference expected = inference(problem.data(), Unconstrained(), explicit_options);
  CHECK_CLOSE(column_of(found.upper).topRows(4), column_of(expected.upper).topRows(4), 1e-9);
  CHECK(std::isnan(found.coef[4]) && found.cluster_counts == Indices{24});

  options.keep = {1};
  const Inference kept = inference(data, Sparse(1), options);
  CHECK(kept.kept && kept.kept->freedom == 23 && std::isnan(kept.std_error[0]));
  CHECK(kept.lower[1] < found.coef[1] && found.coef[1] < kept.upper[1]);
  options.absorb[0].pop_back();
  CHECK_REFUSED("119 labels", inference(data, Unconstrained(), options));
}

TEST(seeded_resamples_differ_and_keep_groups_whole) {
  Problem problem = two_true_columns(60, 8);
  StabilityOptions options;
  for (Index i = 0; i < 60; ++i) {
    options.groups.push_back(i % 2 == 0 ? -7 : 100);
    problem.y(i) = problem.X(i, i % 2);  // Each group follows its own column.
  }
  const Stability found = stability(problem.data(), Sparse(2), options);
  CHECK(found.drawn == 1 && found.available == 2);
  CHECK_CLOSE(found.frequencies[0], 0.5, 0.2);
  CHECK_CLOSE(found.frequencies[0] + found.frequencies[1], 1, 1e-12);
}

TEST(the_posterior_joins_copies_in_one_set_at_any_scale_of_the_weights) {
  Problem problem = two_true_columns(120, 20);
  problem.X.col(3) = problem.X.col(2);
  const Posterior found = posterior(problem.data());
  CHECK(found.average.report.status == Status::averaged && found.average.report.rss > 0);
  CHECK(found.sets.size() == 2);
  for (const CredibleSet& set : found.sets) CHECK(set.columns == Indices{2, 3} || set.columns == Indices{5});
  CHECK_CLOSE(found.inclusion[3], 0.5, 1e-6);
  CHECK_CLOSE(found.average.coef[5], -2, 0.1);
  problem.weights *= 1024;
  CHECK_CLOSE(column_of(posterior(problem.data()).inclusion), column_of(found.inclusion), 1e-6);
}

TEST(measures_of_doubt_refuse_bad_calls) {
  const Problem problem(20, 3);
  const Mat short_y = problem.y.topRows(5);
  CHECK_REFUSED("one target", inference(Problem(20, 3, 2).data()));
  CHECK_REFUSED("one at a time", posterior(Problem(20, 3, 2).data()));
  CHECK_REFUSED("sample weights", inference({view_of(problem.X), problem.y, short_y}));
  CHECK_REFUSED("ordinary least squares",
                predict_interval(view_of(problem.X), inference(problem.data(), L2Ball(1))));
  CHECK_REFUSED("does not choose", stability(problem.data(), L2Ball(1)));
  PosteriorOptions counts;
  counts.loss = LossKind::poisson;
  CHECK_REFUSED("least squares", posterior(problem.data(), counts));
  InferenceOptions certain;
  certain.level = 1;
  CHECK_REFUSED("level", inference(problem.data(), Sparse(1), certain));
  StabilityOptions options;
  options.draw = [](Index size, Index wanted) { return sequence(size, size + wanted); };
  CHECK_REFUSED("draw must return", stability(problem.data(), Sparse(1), options));
  options.loss = LossKind::logistic;
  CHECK_REFUSED("values for y", stability({view_of(problem.X), short_y}, Sparse(1), options));
}

}  // namespace bestlin::test
