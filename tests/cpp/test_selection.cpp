// Paths, folds and substitutes, against separate fits.
#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

Problem rows_of(const Problem& problem, const Indices& rows) {
  Problem some = problem;
  some.X = part(problem.X, rows, sequence(0, problem.X.cols()));
  some.y = part(problem.y, rows, {0});
  some.weights = part(problem.weights, rows, {0});
  return some;
}

}  // namespace

TEST(a_path_equals_separate_fits) {
  const Problem problem(30, 8);
  const L1Ball large(2);
  const L1Ball small(0.5);
  const L2Ball round(1);
  const Sparse two(2);
  const std::vector<std::reference_wrapper<const Constraint>> path{large, two, small, round};
  const std::vector<Result> results = fit_path(problem.data(), path);
  for (Index i = 0; i < count(path); ++i)
    CHECK_CLOSE(results.at(i).report.loss, fit(problem.data(), path[i]).report.loss, 1e-6);
}

TEST(cross_validation_equals_fits_on_copied_rows) {
  const Problem problem(30, 6);
  const Sparse one(1);
  const L1Ball ball(1);
  const Unconstrained any;
  const std::vector<Candidate> candidates{{one, 0}, {one, 0.3}, {ball, 0}, {any, 0}, {any, 0.3}};
  const std::vector<Fold> folds{{sequence(10, 30), sequence(0, 10)},
                                {sequence(0, 20), sequence(20, 30)},
                                {{9, 1, 1, 28, 4, 5, 17, 12, 13, 22, 25}, {1, 2, 2, 29}}};
  Options options;
  options.tol = 1e-12;
  const std::vector<Score> scores = cross_validate(problem.data(), candidates, folds, options);
  for (Index c = 0; c < count(candidates); ++c) {
    for (Index f = 0; f < count(folds); ++f) {
      const Context context("candidate ", c, ", fold ", f);
      options.ridge = candidates[c].ridge;
      const Result result = fit(rows_of(problem, folds[f].train).data(), candidates[c].constraint, options);
      const Problem test = rows_of(problem, folds[f].test);
      const Mat error =
          test.y - product(test.X, coef_of(result)) - Mat::Constant(test.y.rows(), 1, result.intercept[0]);
      CHECK_CLOSE(scores[c].mse.at(f), inner(error, scaled_rows(error, test.weights)) / test.weights.sum(),
                  1e-7);
    }
  }
}

TEST(radii_run_from_nearly_empty_to_nearly_free) {
  const Problem problem(30, 6);
  const std::vector<double> radii = radius_grid(problem.data(), L1Ball(1));
  CHECK(std::is_sorted(radii.begin(), radii.end()));
  const Report first = fit(problem.data(), L1Ball(radii.front())).report;
  CHECK(first.loss >= 0.97 * first.null_loss);
  CHECK_CLOSE(radii.back(), problem.refit(sequence(0, 6)).lpNorm<1>(), 0.01);
}

TEST(substitutes_report_the_cost_of_each_exchange) {
  const Problem problem(30, 7);
  const Indices support{5, 1};
  const auto lists = substitutes(problem.data(), support, 5);
  for (Index i = 0; i < 2; ++i) {
    CHECK(count(lists.at(i)) == 5);
    for (const Substitute& other : lists[i]) {
      const double loss = problem.loss(problem.refit({support[1 - i], other.column}));
      CHECK_CLOSE(other.loss_increase, loss - problem.loss(problem.refit(support)), 1e-9);
    }
  }
}

TEST(proofs_equal_brute_force) {
  const Problem problem(30, 13);
  std::vector<double> losses;
  for (unsigned mask = 0; mask < 1U << 13U; ++mask) {
    const Indices subset = where(13, [&](Index j) { return (mask >> j & 1U) != 0; });
    if (subset.size() == 4) losses.push_back(problem.loss(problem.refit(subset)));
  }
  std::sort(losses.begin(), losses.end());
  const std::vector<Result> ranking = best_subsets(problem.data(), 4, 3);
  for (Index i = 0; i < 3; ++i) CHECK_CLOSE(ranking.at(i).report.loss, losses[i], 1e-9);
  Options options;
  options.search = Search::exact;
  const Report report = fit(problem.data(), Sparse(4), options).report;
  CHECK(report.status == Status::optimal);
  CHECK_CLOSE(report.lower_bound.value_or(0), losses[0], 1e-6);
}

}  // namespace bestlin::test
