// Side conditions and linear constraints, against brute force and the optimality conditions.
#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {

TEST(a_total_is_held_on_the_best_pair) {
  const Problem problem(30, 700);
  SideConditions conditions;
  conditions.lower = {0.0};
  conditions.upper = {0.5};
  conditions.total = 1;
  const Result result = fit(problem.data(), Sparse(2, conditions));
  const Mat coef = coef_of(result);
  const Indices support = nonzero_rows(coef);
  CHECK(count(support) == 2 && result.report.status == Status::swap_optimal);
  CHECK_CLOSE(coef.sum(), 1.0, 1e-12);
  for (Index column = 0; column < 700; column += 23) {
    Mat other = coef;
    other(support[0]) = 0;
    other(column) += 0.5;
    CHECK(column == support[1] || problem.loss(other) >= result.report.loss * (1 - 1e-6));
  }
  CHECK_REFUSED("at most 0.5", fit(problem.data(), Sparse(1, conditions)));
}

TEST(a_hierarchy_holds_every_divisor) {
  const Problem problem(40, 5);
  SideConditions conditions;
  conditions.hierarchy = true;
  Options options;
  options.degree = 2;
  options.interaction_only = true;
  const Result result = fit(problem.data(), Sparse(6, conditions), options);
  CHECK(result.features == 15);
  for (const Index term : nonzero_rows(coef_of(result))) {
    for (const Index factor : term_factors(term, 5, 2, true)) CHECK(result.coef[factor] != 0);
  }
}

TEST(rising_coefficients_meet_the_optimality_conditions) {
  for (const Index p : {6, 130}) {
    const Problem problem(40, p);
    Mat falls = Mat::Zero(p - 1, p);
    for (Index j = 0; j + 1 < p; ++j) falls.block(j, j, 1, 2) << 1, -1;
    LinearConstraints rising;
    rising.A_ub = owned(falls);
    rising.b_ub.resize(p - 1);
    const Result result = fit(problem.data(), Polytope(rising));
    const Mat coef = coef_of(result);
    const Mat neg_gradient = problem.neg_gradient(coef);
    CHECK(result.report.status == Status::optimal && product(falls, coef).maxCoeff() < 1e-12);
    // The multiplier of row j is the sum of the negative gradient up to j.
    double multiplier = 0;
    for (Index j = 0; j + 1 < p; ++j) {
      multiplier += neg_gradient(j);
      CHECK(multiplier > -1e-7 && std::abs(multiplier * (coef(j) - coef(j + 1))) < 1e-7);
    }
    CHECK_CLOSE(neg_gradient.sum(), 0.0, 1e-7);
  }
}

}  // namespace bestlin::test
