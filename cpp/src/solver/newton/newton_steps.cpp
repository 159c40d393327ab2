#include "solver/newton/newton_steps.hpp"

namespace bestlin {
namespace {

// How far the point can go along the step before a coefficient turns negative, and which one does.
std::pair<double, Index> room_for(const Trial& point, const Vec& step, Index fixed) {
  std::pair<double, Index> room{1.0, -1};
  for (Index i = fixed; i < step.size(); ++i) {
    if (step[i] < 0) room = std::min(room, {point.coef[i] / -step[i], i});
  }
  return room;
}

// Once classes are separated, some directions have only rounding errors for a curvature. Steps along them
// would make the fit depend on the order of the rows.
double damping_at(const CopyLoss& loss, const Trial& point, const Tolerance& tolerance) {
  if (!loss.loss().is_convex()) return 1e-9;
  const double share = point.value() / loss.baseline().magnitude;
  const bool may_hide_a_tail = tolerance.flat > 0 && share > 1e-2;
  return loss.loss().can_separate() && !may_hide_a_tail ? 1e-7 * share : kLeastDamping;
}

void drop_column(Trial& point, Index position) {
  point.coef = pick_rows(point.coef, complement({position}, point.coef.size()));
  point.columns.erase(point.columns.begin() + position);
}

}  // namespace

Metric::Metric(const Mat& hessian, double least_pivot)
    : unit_((hessian.diagonal().array() > 1e-280).select(hessian.diagonal().array().rsqrt(), 0.0)),
      factor_(unit_.asDiagonal() * hessian * unit_.asDiagonal(), Vec(), least_pivot) {}

Mat Metric::whitener() const {
  const Mat inverse = factor_.inverse_transposed() * pick_rows(unit_, members()).col(0).asDiagonal();
  return spread_rows(inverse.transpose(), members(), unit_.size()).transpose();
}

Vec Metric::step(Vec descent) const {
  Vec shares(count(lessons_));
  for (Index i = count(lessons_) - 1; i >= 0; --i) {
    const auto& [moved, fall] = lessons_[i];
    shares[i] = moved.dot(descent);
    descent -= shares[i] * fall;
  }
  Vec step = unit_.cwiseProduct(factor_.solve_spread(unit_.cwiseProduct(descent)));
  for (Index i = 0; i < count(lessons_); ++i)
    step += (shares[i] - lessons_[i].second.dot(step)) * lessons_[i].first;
  return step;
}

void Metric::learn(Vec step, Vec fall) {
  const double curvature = step.dot(fall);
  if (curvature > 1e-280) lessons_.emplace_back(step / std::sqrt(curvature), fall / std::sqrt(curvature));
}

Trial refit(const CopyLoss& loss, Trial point, const RefitGoal& goal, std::optional<Metric> metric) {
  const bool is_convex = loss.loss().is_convex();
  // The dearer a second derivative, the slower the progress that is worth putting up with.
  const double slowest = point.coef.size() <= 32 ? 0.02 : point.coef.size() <= 256 ? 0.1 : 0.4;
  Convergence convergence(goal.tolerance);
  Ending ending = Ending::going;
  Vec descent = loss.descent(point);
  double last_fall = kInfinity;
  Index steps = 0;
  for (; steps < goal.most_steps && ending == Ending::going; ++steps) {
    Vec step = metric ? metric->step(descent) : Vec();
    const bool is_fresh = !metric || !(descent.dot(step) <= slowest * last_fall);
    if (is_fresh) {
      metric.emplace(loss.hessian(point, point.columns, damping_at(loss, point, goal.tolerance)),
                     loss.least_pivot());
      step = metric->step(descent);
    }
    const double fall = descent.dot(step);
    // A loss that levels off, as that of separable classes does, has more to give than one step shows.
    if (is_fresh && is_convex && point.value() - 4 * fall > goal.bar) break;
    const double enough = goal.tolerance.least_gain(point.value(), point.left());
    const auto [longest, blocking] =
        goal.positive ? room_for(point, step, loss.fixed()) : std::pair(1.0, Index{-1});
    std::optional<Trial> next;
    for (double length = longest; !next && (length == longest || length > kShortestStep);
         length = shorter(length)) {
      Trial trial = loss.at(point.columns, point.coef + length * step, point.ridge);
      const bool is_blocked = length == longest && blocking >= 0;
      if (trial.value() < point.value() + (fall <= enough || is_blocked ? enough : 0.0)) {
        if (is_blocked) drop_column(trial, blocking);
        next = std::move(trial);
      }
      if (fall <= enough || !is_fresh || longest == 0) break;
    }
    if (!next) {
      // Rounding, or a kink, has the last word.
      if (fall <= enough || (is_fresh && (!is_convex || fall <= 1e3 * enough))) ending = Ending::converged;
      if (is_fresh) break;
      metric.reset();
      continue;
    }
    if (next->columns.size() < point.columns.size()) {
      metric.reset();
      descent = loss.descent(point = std::move(*next));
      continue;
    }
    const double move = goal.tolerance.flat > 0 ? next->largest_move_from(point) : 0.0;
    // Gauss and Newton's model of any other loss goes on promising gains that no step delivers.
    const double gain = is_convex || !is_fresh ? fall : std::min(fall, 10 * (point.value() - next->value()));
    ending = convergence.after(next->value(), next->left(), gain, move);
    if (ending == Ending::going) {
      Vec there = loss.descent(*next);
      metric->learn(next->coef - point.coef, descent - there);
      descent = std::move(there);
    }
    point = std::move(*next);
    last_fall = fall;
  }
  point.ending = ending;
  point.steps = steps;
  return point;
}

}  // namespace bestlin
