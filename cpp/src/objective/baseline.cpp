#include "objective/baseline.hpp"

namespace bestlin {
namespace {

constexpr int kConstantSteps = 200;  // Only offsets and Huber's loss need any.

Expansion at_constants(const RowLoss& loss, const Vec& constants) {
  return loss.at(constants.transpose().replicate(loss.outcomes().rows(), 1));
}

Expansion fit_constants(const RowLoss& loss, Vec& constants) {
  Expansion here = at_constants(loss, constants);
  double length = 1;
  for (int step = 0; step < kConstantSteps && length > 1e-12; ++step) {
    const Eigen::ArrayXd descent = here.descent.colwise().sum();
    Vec move = descent / here.curvature.colwise().sum().transpose().array();
    if (!(move.dot(descent.matrix()) > 1e-14 * here.left)) break;
    Expansion there = at_constants(loss, constants + length * move);
    if (!(there.value() < here.value())) {
      length /= 4;
      continue;
    }
    constants += length * move;
    here = std::move(there);
    length = std::min(1.0, 4 * length);
  }
  return here;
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
      std::move(objective.rows().gather({{objective.subset(), model.columns, model.coef}})[0]);
  Outcomes outcomes = rows.outcomes.of(targets);
  outcomes.offset = outcomes.offset.size() > 0 ? Mat(outcomes.offset + rows.x) : rows.x;
  model.offset = baseline_of(loss, std::move(outcomes), true).constants;
}

}  // namespace bestlin
