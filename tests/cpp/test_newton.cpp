// The Newton loop on functions whose minima are known, and a loss with its parameter fixed.
#include <cmath>

#include "api/entry.hpp"
#include "api/settings.hpp"
#include "api/verified.hpp"
#include "check.hpp"
#include "linalg/newton.hpp"
#include "objective/wire.hpp"
#include "reference.hpp"
#include "solver/solve.hpp"

namespace bestlin::test {
namespace {

// Twice a function of one number, as a deviance is.
struct ScalarModel final : NewtonModel {
  using Function = double (*)(double);
  ScalarModel(Function function, Function first, Function second, double start)
      : f(function), slope(first), curvature(second), x(start) {}

  double value() const override { return 2 * f(x); }
  std::optional<Step> propose(double /*last_gain*/) override {
    direction = -slope(x) / curvature(x);
    return Step{-slope(x) * direction};
  }
  double try_step(double length) override { return 2 * f(trial = x + length * direction); }
  void accept() override { x = trial; }
  double largest_move() const override { return std::abs(trial - x); }

  Function f;
  Function slope;
  Function curvature;
  double x;
  double direction = 0;
  double trial = 0;
};

// From beyond about 1.09, its full Newton steps diverge.
ScalarModel log_cosh(double start) {
  return {[](double x) { return 1 + std::log(std::cosh(x)); }, [](double x) { return std::tanh(x); },
          [](double x) { return std::pow(std::cosh(x), -2); }, start};
}

}  // namespace

TEST(the_line_search_tames_steps_that_would_diverge) {
  for (const double start : {0.5, 2.0, 12.0}) {
    const Context context("from ", start);
    ScalarModel model = log_cosh(start);
    CHECK(minimise_by_newton(model, {{1e-12}, 100}).ending == Ending::converged);
    CHECK_CLOSE(model.x, 0.0, 1e-9);
  }
}

TEST(a_newton_loop_that_is_cut_off_claims_nothing) {
  ScalarModel model = log_cosh(12);
  const NewtonSummary summary = minimise_by_newton(model, {{1e-12}, 1});
  CHECK(summary.ending == Ending::going && summary.steps == 1);
}

TEST(an_exponential_tail_is_not_taken_for_a_minimum) {
  const auto tail = [](double x) { return std::exp(-x); };
  ScalarModel model(tail, [](double x) { return -std::exp(-x); }, tail, 0);
  CHECK(minimise_by_newton(model, {{1e-11, 1e-14, 1e-9}, 100}).ending == Ending::no_minimum);
}

TEST(hubers_loss_at_a_fixed_scale_balances_the_residuals_clipped_there) {
  const Problem problem(60, 4);
  const Session session(1, {});
  Options options;
  options.loss = LossKind::huber;
  const Unconstrained everything;
  const Candidates candidates{{everything, 0.0}};
  for (const double scale : {0.05, 0.3}) {
    const Context context("scale ", scale);
    LocalRows rows = open_rows(problem.data(), options, true);
    Settings settings = checked_settings(rows, candidates, options);
    settings.loss = with_parameter(*settings.loss, scale);
    const std::vector<Objective> objectives = objectives_for(rows, {0}, candidates, options, settings);
    std::vector<Fit> fits = solve(objectives[0], candidates, options, settings);
    verify_fits(objectives[0], candidates, fits, settings);
    CHECK(fits[0].status == Status::optimal);
    const Model& model = fits[0].model;
    const Mat shifted = problem.X.rowwise() - rows.shifts().x.transpose();
    const Mat residuals = (problem.y - product(shifted, model.coef)).array() - model.offset[0];
    const Mat clipped = (residuals / scale).cwiseMin(1.345).cwiseMax(-1.345);
    CHECK(clipped.cwiseAbs().maxCoeff() == 1.345);
    CHECK_CLOSE(product(transposed(problem.X), scaled_rows(clipped, problem.weights)), Mat::Zero(4, 1), 1e-4);
  }
}

TEST(a_fixed_parameter_travels_with_its_loss) {
  Options options;
  options.loss = LossKind::huber;
  const Loss* estimating = loss_of(options);
  for (const Loss* loss : {estimating, with_parameter(*estimating, 0.25)}) {
    const Message message = Writer()(loss).message;
    CHECK(Reader(message).read<const Loss*>() == loss);
  }
  CHECK_REFUSED("positive and finite", with_parameter(*estimating, -1));
}

}  // namespace bestlin::test
