// The Newton loop on functions whose minima are known, and a loss as a message.
#include <cmath>

#include "check.hpp"
#include "linalg/newton.hpp"
#include "objective/wire.hpp"
#include "reference.hpp"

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

TEST(a_shape_travels_with_its_loss) {
  Options options;
  options.quantile = 0.25;
  for (const LossKind kind : {LossKind::huber, LossKind::quantile}) {
    options.loss = kind;
    const Message message = Writer()(loss_of(options)).message;
    CHECK(Reader(message).read<const Loss*>() == loss_of(options));
  }
  CHECK(loss_of(options)->shape == 0.25);
  options.quantile = -1;
  CHECK_REFUSED("between 0 and 1", loss_of(options));
}

}  // namespace bestlin::test
