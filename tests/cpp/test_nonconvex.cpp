// Subsets, groups, ranks and activations, against brute force or a planted answer.
#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

Options searching(Search search, double ridge = 0) {
  Options options;
  options.search = search;
  options.ridge = ridge;
  return options;
}

double least_loss(const Problem& problem, Index k, double ridge = 0) {
  double least = kInfinity;
  for (const Indices& support : choices(problem.X.cols(), k))
    least = std::min(least, problem.loss(problem.refit(support, ridge), ridge));
  return least;
}

}  // namespace

TEST(sparse_fits_are_swap_optimal) {
  const Problem problem(12, 40);
  for (const double ridge : {0.0, 0.1}) {
    const Result result = fit(problem.data(), Sparse(3), searching(Search::automatic, ridge));
    const Indices support = nonzero_rows(coef_of(result));
    CHECK(count(support) == 3 && result.report.status <= Status::swap_optimal);
    CHECK_CLOSE(coef_of(result), problem.refit(support, ridge), 1e-10);
    CHECK_CLOSE(result.report.loss, problem.loss(coef_of(result), ridge), 1e-10);
    for (const Index column : complement(support, 40)) {
      for (Index position = 0; position < 3; ++position) {
        Problem other = problem;
        Indices columns = support;
        columns[position] = column;
        other.X = part(problem.X, sequence(0, 12), columns);
        CHECK(other.loss(other.refit({0, 1, 2}, ridge), ridge) >= result.report.loss * (1 - 1e-6));
      }
    }
  }
}

TEST(deep_search_finds_the_best_subset_and_fast_search_refits) {
  const Problem problem(14, 9);
  CHECK_CLOSE(fit(problem.data(), Sparse(3), searching(Search::deep)).report.loss, least_loss(problem, 3),
              1e-10);
  const Mat coef = coef_of(fit(problem.data(), Sparse(3), searching(Search::fast)));
  CHECK(count(nonzero_rows(coef)) == 3);
  CHECK_CLOSE(coef, problem.refit(nonzero_rows(coef)), 1e-10);
  CHECK_CLOSE(coef_of(fit(problem.data(), Sparse(50))), problem.refit(sequence(0, 9)), 1e-9);
}

TEST(positive_fits_match_the_best_positive_subset) {
  const Problem problem(20, 8);
  double least = kInfinity;
  for (const Index k : {1, 2}) {
    for (const Indices& support : choices(8, k)) {
      const Mat coef = problem.refit(support);
      if (coef.minCoeff() >= 0) least = std::min(least, problem.loss(coef));
    }
  }
  const Mat coef = coef_of(fit(problem.data(), Sparse(2, true), searching(Search::deep)));
  CHECK(coef.minCoeff() >= 0);
  CHECK_CLOSE(problem.loss(coef), least, 1e-10);
}

TEST(sparse_fits_ignore_units) {
  const Problem problem(20, 30);
  Mat units(30, 1);
  for (Index j = 0; j < 30; ++j) units(j) = std::pow(10.0, j - 15);
  Problem rescaled = problem;
  rescaled.X = transposed(scaled_rows(transposed(problem.X), units));
  rescaled.y = problem.y * 1e-9;
  CHECK_CLOSE(scaled_rows(coef_of(fit(rescaled.data(), Sparse(4))), units * 1e9),
              coef_of(fit(problem.data(), Sparse(4))), 1e-9);
}

TEST(dictionary_fits_match_the_best_atoms) {
  const Problem problem(20, 6);
  const Mat dictionary = noise(6, 8, 5);
  Problem on_atoms = problem;
  on_atoms.X = product(problem.X, dictionary);
  const Result result = fit(problem.data(), Sparse(2, false, owned(dictionary)), searching(Search::deep));
  CHECK_CLOSE(problem.loss(coef_of(result)), least_loss(on_atoms, 2), 1e-9);
  CHECK_CLOSE(coef_of(result), product(dictionary, from_values(result.atom_weights, 8)), 1e-10);
}

TEST(group_fits_match_the_best_groups) {
  const Problem problem(25, 10, 2);
  double least = kInfinity;
  for (const Indices& two : choices(5, 2))
    least = std::min(least, problem.loss(problem.refit({two[0], two[1], two[0] + 5, two[1] + 5})));
  const Mat coef =
      coef_of(fit(problem.data(), GroupSparse(2, {0, 1, 2, 3, 4, 0, 1, 2, 3, 4}), searching(Search::deep)));
  CHECK_CLOSE(problem.loss(coef), least, 1e-10);
}

TEST(low_rank_fits_are_stationary_and_find_a_planted_matrix) {
  Problem problem(40, 12, 3);
  const Mat coef = coef_of(fit(problem.data(), LowRank(2)));
  CHECK_CLOSE(projected(LowRank(2), coef + problem.neg_gradient(coef) * 1e-4), coef, 1e-10);
  CHECK(problem.loss(coef) <= problem.loss(projected(LowRank(2), problem.refit(sequence(0, 12)))));

  const Mat planted = projected(LowRank(1, {3, 4}), noise(12, 1, 3));
  problem.y = product(problem.X, planted);
  CHECK_CLOSE(coef_of(fit(problem.data(), LowRank(1, {3, 4}))), planted, 1e-5);
}

TEST(monomial_fits_equal_fits_on_the_expansion) {
  const Problem problem(25, 4);
  Problem written_out = problem;
  written_out.X = expanded(problem.X, 2);
  Options options;
  options.degree = 2;
  CHECK_CLOSE(coef_of(fit(problem.data(), Sparse(5), options)), coef_of(fit(written_out.data(), Sparse(5))),
              1e-9);
}

TEST(every_activation_finds_a_planted_model) {
  const std::pair<Activation, double (*)(double)> functions[] = {
      {Activation::relu, [](double u) { return std::max(u, 0.0); }},
      {Activation::leaky_relu, [](double u) { return std::max(u, 0.01 * u); }},
      {Activation::softplus, [](double u) { return std::log(1 + std::exp(u)); }},
      {Activation::sigmoid, [](double u) { return 1 / (1 + std::exp(-u)); }},
      {Activation::tanh, [](double u) { return std::tanh(u); }}};
  Problem problem(60, 6);
  const Mat planted = from_values({0.8, 0, 0, -0.5, 0, 0}, 6);
  for (const auto& [activation, function] : functions) {
    const Context context("activation ", static_cast<int>(activation));
    problem.y = product(problem.X, planted);
    for (Index i = 0; i < 60; ++i) problem.y(i) = function(problem.y(i) + 0.3);
    Options options;
    options.activation = activation;
    const Result result = fit(problem.data(), Sparse(2), options);
    CHECK_CLOSE(coef_of(result), planted, 1e-5);
    CHECK_CLOSE(from_values(predict(view_of(problem.X), result.coef, result.intercept, options), 60),
                problem.y, 1e-5);
  }
}

}  // namespace bestlin::test
