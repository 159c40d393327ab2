#include "solver/convex/look_ahead.hpp"

#include "linalg/ranking.hpp"

namespace bestlin {
namespace {

// The margin, in root mean square errors. A miss costs only the round's sweeps again, but a needless column
// slows every later round.
constexpr double kMarginErrors = 1;
constexpr double kDistinctLevels = 1e-3;  // Closer ones would give a secant of rounding errors.

}  // namespace

void LookAhead::observe(double level, Vec correlations) {
  if (std::abs(level - latest_.level) > kDistinctLevels * level) previous_ = std::move(latest_);
  latest_ = {level, std::move(correlations)};
}

LookAhead::Plan LookAhead::plan(const Vec& is_outside, Index quota, double lowest) {
  const double level = latest_.level;
  const Vec& correlations = latest_.correlations;
  if (const double fall = origin_.level - level; fall > kDistinctLevels * level) {
    // Columns of small units are far from the level, and say nothing of the errors near it.
    const Eigen::ArrayXd weights =
        (is_outside.array() > 0).select((correlations / level).array().square().min(1.0), 0.0);
    const double squares =
        (weights * ((correlations - origin_.correlations) / fall + slopes_).array().square()).sum();
    if (weights.sum() > 0) margin_ = kMarginErrors * std::sqrt(squares / weights.sum());
  }
  origin_ = latest_;
  slopes_.setZero(correlations.size());
  if (previous_.correlations.size() > 0)
    slopes_ = (previous_.correlations - correlations) / (previous_.level - level);

  // Minus the fall in the level after which each column may reach it, on either side.
  const auto nearness = [&](double side) {
    return (side * correlations.array() - level) / (1 + margin_ - side * slopes_.array()).max(1e-9);
  };
  const Vec scores = (is_outside.array() > 0).select(nearness(1).max(nearness(-1)), -kInfinity);
  Plan plan{ranked(scores, quota + 1, lowest - level), lowest};
  if (count(plan.columns) > quota) {
    plan.level = std::max(std::min(level + scores[plan.columns.back()], 0.99 * level), lowest);
    plan.columns.pop_back();
  }
  std::sort(plan.columns.begin(), plan.columns.end());
  return plan;
}

}  // namespace bestlin
