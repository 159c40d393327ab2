// Least squares and the convex sets, against closed forms and optimality conditions.
#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

// A set that the solvers know only by its projection.
class Opaque final : public Constraint {
 public:
  void project(Coefficients point) const override { L1Ball(1.5).project(point); }
  bool convex() const override { return true; }
};

// The minimum over a convex set is the point that a projected gradient step leaves in place.
void check_minimum(const char* name, const Problem& problem, const Constraint& set) {
  for (const double ridge : {0.0, 0.1}) {
    const Context context(name, ", ", problem.X.rows(), " rows, ridge ", ridge);
    Options options;
    options.ridge = ridge;
    options.tol = 1e-11;
    const Result result = fit(problem.data(), set, options);
    const Mat coef = coef_of(result);
    const double step = 1 / problem.hessian()(0, 0);
    CHECK(result.report.status != Status::stopped);
    CHECK(result.report.gap.value_or(0) <= options.tol);
    CHECK_CLOSE(projected(set, coef), coef, 1e-10);
    CHECK_CLOSE(projected(set, coef + problem.neg_gradient(coef, ridge) * step), coef, 1e-5);
    CHECK_CLOSE(result.report.loss, problem.loss(coef, ridge), 1e-9);
    const Mat fitted = from_values(predict(view_of(problem.X), result.coef, result.intercept),
                                   problem.y.rows(), problem.y.cols());
    CHECK_CLOSE(problem.y - fitted, problem.residual(coef), 1e-10);
  }
}

}  // namespace

TEST(least_squares_solves_the_normal_equations) {
  const Problem problem(30, 6, 2);
  const Result result = fit(problem.data(), Unconstrained());
  const Mat coef = problem.refit(sequence(0, 6));
  CHECK_CLOSE(coef_of(result), coef, 1e-11);
  CHECK(result.report.rank == 7 && result.report.status == Status::optimal);
  const Mat residual = part(problem.residual(coef), sequence(0, 30), {0});
  const double variance =
      inner(residual, scaled_rows(residual, problem.weights)) / (problem.weights.sum() - 7);
  const Mat inverse = eliminate(problem.hessian(), Mat::Identity(6, 6));
  for (Index j = 0; j < 6; ++j)
    CHECK_CLOSE(result.standard_errors.at(j), std::sqrt(variance * inverse(j, j)), 1e-10);
  check_minimum("Unconstrained", problem, Unconstrained());
}

TEST(least_squares_has_least_norm_when_wide) {
  const Problem problem(6, 15);
  const Mat X = problem.centred(problem.X);
  // Five centred rows span all six.
  const Mat rows = part(X, sequence(0, 5), sequence(0, 15));
  const Mat y = part(problem.centred(problem.y), sequence(0, 5), {0});
  const Result result = fit(problem.data(), Unconstrained());
  CHECK_CLOSE(coef_of(result), product(transposed(rows), eliminate(product(rows, transposed(rows)), y)),
              1e-10);
  CHECK(result.report.rank == 6);
}

TEST(constant_columns_get_zero_and_duplicates_share) {
  Problem problem(20, 3);
  const Mat coef = problem.refit({0, 1});
  problem.X = part(problem.X, sequence(0, 20), {0, 1, 2, 0});
  for (Index i = 0; i < 20; ++i) problem.X(i, 2) = 1e6 + 0.1;
  CHECK_CLOSE(coef_of(fit(problem.data(), Unconstrained())),
              from_values({coef(0) / 2, coef(1), 0, coef(0) / 2}, 4), 1e-10);
}

TEST(no_intercept) {
  const Problem problem(20, 4);
  Options options;
  options.fit_intercept = false;
  const Result result = fit(problem.data(), Unconstrained(), options);
  const Mat weighted = transposed(scaled_rows(problem.X, problem.weights));
  CHECK_CLOSE(coef_of(result), eliminate(product(weighted, problem.X), product(weighted, problem.y)), 1e-11);
  CHECK(result.intercept[0] == 0);
}

TEST(every_convex_set_reaches_its_minimum) {
  for (const Index rows : {40, 9}) {
    const Problem problem(rows, 12, 2);
    const Indices groups{0, 0, 0, 1, 1, 2, 3, 3, 3, 3, 4, 4};
    check_minimum("L1Ball", problem, L1Ball(1.5));
    check_minimum("L2Ball", problem, L2Ball(0.7));
    check_minimum("GroupBall", problem, GroupBall(1.5, groups));
    check_minimum("NuclearBall", problem, NuclearBall(1));
    check_minimum("shaped NuclearBall", problem, NuclearBall(1, {3, 4}));
    check_minimum("Box", problem, Box(-0.1, 0.3));
    check_minimum("nonnegative Box", problem, Box(0, kInfinity));
    check_minimum("Simplex", problem, Simplex(2));
    check_minimum("Subspace", problem, Subspace(owned(noise(12, 3, 4))));
    check_minimum("a subclass", problem, Opaque());
  }
}

TEST(working_sets_grow_to_the_minimum) {
  const Problem problem(15, 150);
  check_minimum("L1Ball", problem, L1Ball(4));
  check_minimum("Simplex", problem, Simplex(3));
}

TEST(standardize_equals_scaling_the_columns) {
  const Problem problem(30, 6);
  const Mat hessian = problem.hessian();
  Mat factors(6, 1);
  for (Index j = 0; j < 6; ++j) factors(j) = std::sqrt(problem.weights.sum() / hessian(j, j));
  Problem unit = problem;
  unit.X = transposed(scaled_rows(transposed(problem.X), factors));
  Options options;
  options.standardize = true;
  CHECK_CLOSE(coef_of(fit(problem.data(), L1Ball(1), options)),
              scaled_rows(coef_of(fit(unit.data(), L1Ball(1))), factors), 1e-6);
}

TEST(kept_columns_are_free_and_unshrunk) {
  const Problem problem(30, 6);
  Options options;
  options.keep = {4, 1};
  options.ridge = 0.5;
  CHECK_CLOSE(coef_of(fit(problem.data(), L1Ball(0), options)), problem.refit({1, 4}), 1e-10);
  CHECK_CLOSE(coef_of(fit(problem.data(), Sparse(0), options)), problem.refit({1, 4}), 1e-10);
}

TEST(running_out_of_iterations_is_a_status) {
  const Problem problem(30, 12);
  Options options;
  options.max_iter = 1;
  const Result result = fit(problem.data(), Opaque(), options);
  CHECK(result.report.status == Status::stopped && coef_of(result).lpNorm<1>() <= 1.5 + 1e-12);
}

}  // namespace bestlin::test
