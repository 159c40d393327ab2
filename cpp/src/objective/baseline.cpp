#include "objective/baseline.hpp"

#include "linalg/newton.hpp"

namespace bestlin {
namespace {

constexpr int kConstantSteps = 200;  // Only offsets and losses with a scale need any.

Expansion at_constants(const RowLoss& loss, const Vec& constants) {
  return loss.at(constants.transpose().replicate(loss.outcomes().rows(), 1));
}

// Newton's steps on the intercepts alone, each with its own curvature.
class InterceptModel final : public NewtonModel {
 public:
  InterceptModel(const RowLoss& loss, Vec& constants)
      : loss_(loss), constants_(constants), here_(at_constants(loss, constants)) {}

  Expansion& here() { return here_; }

  double value() const override { return here_.value(); }
  double left() const override { return here_.left; }

  std::optional<Step> propose(double /*last_gain*/) override {
    const Vec neg_gradient = here_.neg_gradient.colwise().sum();
    direction_ = neg_gradient.cwiseQuotient(here_.curvature.colwise().sum().transpose());
    if (!direction_.allFinite()) return std::nullopt;
    return Step{direction_.dot(neg_gradient)};
  }

  double try_step(double length) override {
    trial_ = constants_ + length * direction_;
    there_ = at_constants(loss_, trial_);
    return there_.value();
  }

  void accept() override {
    constants_ = trial_;
    here_ = std::move(there_);
  }

 private:
  const RowLoss& loss_;
  Vec& constants_;
  Expansion here_;
  Vec direction_;
  Vec trial_;
  Expansion there_;
};

Expansion fit_constants(const RowLoss& loss, Vec& constants) {
  InterceptModel model(loss, constants);
  NewtonOptions options{{1e-14}, kConstantSteps};
  options.takes_last_step = false;  // Most losses start at their minimum.
  minimise_by_newton(model, options);
  return std::move(model.here());
}

}  // namespace

Baseline baseline_of(const Loss& loss, Outcomes outcomes, bool has_intercept) {
  const double weight = outcomes.weights.sum();
  const auto bound = loss.bind(std::move(outcomes));
  bound->check();
  Baseline baseline;
  baseline.constants = bound->first_constants();
  Expansion fit = loss.is_survival || !loss.is_convex() ? at_constants(*bound, baseline.constants)
                                                        : fit_constants(*bound, baseline.constants);
  if (loss.ties_targets) baseline.constants.array() -= baseline.constants.mean();
  baseline.ridge_unit = bound->ridge_unit(fit);
  baseline.curvature = loss.is_convex() ? baseline.ridge_unit : loss.steepest;
  if (!has_intercept) fit = at_constants(*bound, baseline.constants.setZero());
  baseline.value = fit.value();
  baseline.left = fit.left;
  baseline.deviance = fit.deviance;
  baseline.least = bound->least();
  baseline.observations = bound->observations();
  // The deviance of huge counts dwarfs what a good model leaves, and a constant y has none.
  const bool is_deviance = loss.is_convex() && !loss.has_scale && !loss.can_separate();
  baseline.magnitude = is_deviance ? weight * std::min(baseline.curvature, 1.0) : fit.left;
  return baseline;
}

void refit_constants(const Loss& loss, const Objective& objective, Range targets, Model& model) {
  if (model.columns.empty() || !objective.centred() || loss.is_survival || !loss.is_convex()) return;
  const Gathered rows =
      std::move(objective.rows().gather({{objective.row_set(), model.columns, model.coef}})[0]);
  Outcomes outcomes = rows.outcomes.of(targets);
  outcomes.offset = outcomes.offset.size() > 0 ? Mat(outcomes.offset + rows.x) : rows.x;
  model.offset = baseline_of(loss, std::move(outcomes), true).constants;
}

}  // namespace bestlin
