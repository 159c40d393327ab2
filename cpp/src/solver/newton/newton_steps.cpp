#include "solver/newton/newton_steps.hpp"

#include <tuple>
#include <utility>

namespace bestlin {
namespace {

// How far the point can go along the step before a coefficient turns negative, and which one does.
std::pair<double, Index> room_for(const Iterate& point, const Vec& step, Index fixed) {
  std::pair<double, Index> room{1.0, -1};
  for (Index i = fixed; i < step.size(); ++i) {
    if (step[i] < 0) room = std::min(room, {point.coef[i] / -step[i], i});
  }
  return room;
}

// Once classes are separated, some directions have only rounding errors for a curvature. Steps along them
// would make the fit depend on the order of the rows.
double damping_at(const WorkingSetLoss& loss, const Iterate& point, const Tolerance& tolerance) {
  if (!loss.loss().is_convex()) return 1e-9;
  const double share = point.value() / loss.baseline().magnitude;
  const bool may_hide_a_tail = tolerance.flat > 0 && share > 1e-2;
  return loss.loss().can_separate() && !may_hide_a_tail ? 1e-7 * share : kLeastDamping;
}

// A second derivative is kept for as long as it serves, and BFGS updates correct it meanwhile.
class QuasiNewtonModel final : public LossModel {
 public:
  QuasiNewtonModel(const WorkingSetLoss& loss, Iterate start, const RefitGoal& wanted,
                   std::optional<InverseHessian> inverse)
      : LossModel(loss, std::move(start)), wanted_(wanted), inverse_(std::move(inverse)) {}

  std::optional<Step> propose(double /*last_gain*/) override {
    const Vec& slope = neg_gradient();
    const bool is_fresh = !inverse_;
    if (is_fresh)
      inverse_.emplace(loss_.hessian(point_, point_.columns, damping_at(loss_, point_, wanted_.tolerance)),
                       loss_.least_pivot());
    const Vec direction = inverse_->step(slope);
    Step step{slope.dot(direction), is_fresh};
    // A loss that levels off, as that of separable classes does, has more to give than one step shows.
    if (is_fresh && loss_.loss().is_convex() && value() - 4 * step.gain > wanted_.bar) return std::nullopt;
    goal_ = point_.coef + direction;
    if (wanted_.positive) std::tie(longest_, blocking_) = room_for(point_, direction, loss_.fixed());
    step.longest = longest_;
    step.is_rough = blocking_ >= 0;
    // A step that drops a column is progress, however short.
    if (blocking_ >= 0) step.slack = wanted_.tolerance.least_gain(value(), left());
    return step;
  }

  double try_step(double length) override {
    is_blocked_ = blocking_ >= 0 && length == longest_;
    return LossModel::try_step(length);
  }

  void accept() override {
    LossModel::accept();
    if (!is_blocked_) return;
    point_.coef = pick_rows(point_.coef, complement({blocking_}, point_.coef.size()));
    point_.columns.erase(point_.columns.begin() + blocking_);
    inverse_.reset();
    forget_neg_gradient();
  }

  bool revise() override {
    inverse_.reset();
    return true;
  }

 private:
  void learn(const Vec& step, const Vec& change) override { inverse_->learn(step, change); }

  const RefitGoal& wanted_;
  std::optional<InverseHessian> inverse_;
  double longest_ = 1;
  Index blocking_ = -1;  // The coefficient that reaches zero there.
  bool is_blocked_ = false;
};

}  // namespace

InverseHessian::InverseHessian(const Mat& hessian, double least_pivot)
    : unit_((hessian.diagonal().array() > 1e-280).select(hessian.diagonal().array().rsqrt(), 0.0)),
      factor_(unit_.asDiagonal() * hessian * unit_.asDiagonal(), Vec(), least_pivot) {}

Mat InverseHessian::whitener() const {
  const Mat inverse = factor_.inverse_transposed() * pick_rows(unit_, members()).col(0).asDiagonal();
  return spread_rows(inverse.transpose(), members(), unit_.size()).transpose();
}

Vec InverseHessian::step(Vec neg_gradient) const {
  return pairs_.step(std::move(neg_gradient), [this](const Vec& left) -> Vec {
    return unit_.cwiseProduct(factor_.solve_spread(unit_.cwiseProduct(left)));
  });
}

Vec SecantPairs::step(Vec neg_gradient, const std::function<Vec(const Vec&)>& inverse) const {
  Vec shares(count(pairs_));
  for (Index i = count(pairs_) - 1; i >= 0; --i) {
    const auto& [moved, change] = pairs_[i];
    shares[i] = moved.dot(neg_gradient);
    neg_gradient -= shares[i] * change;
  }
  Vec step = inverse(neg_gradient);
  for (Index i = 0; i < count(pairs_); ++i)
    step += (shares[i] - pairs_[i].second.dot(step)) * pairs_[i].first;
  return step;
}

void SecantPairs::learn(const Vec& step, const Vec& change, Index most) {
  const double curvature = step.dot(change);
  if (curvature > 1e-280) pairs_.emplace_back(step / std::sqrt(curvature), change / std::sqrt(curvature));
  if (count(pairs_) > most) pairs_.erase(pairs_.begin());
}

Iterate LossModel::minimise(const NewtonOptions& options) {
  const NewtonSummary summary = minimise_by_newton(*this, options);
  point_.ending = summary.ending;
  point_.steps = summary.steps;
  return std::move(point_);
}

double LossModel::try_step(double length) {
  // The goal itself has its zeros and its bounds exactly.
  Vec coef = length == 1 ? goal_ : Vec(point_.coef + length * (goal_ - point_.coef));
  trial_ = loss_.at(point_.columns, std::move(coef), point_.ridge);
  return trial_.value();
}

void LossModel::accept() {
  if (neg_gradient_) last_step_ = trial_.coef - point_.coef;
  point_ = std::move(trial_);
}

const Vec& LossModel::neg_gradient() {
  if (neg_gradient_ && !last_step_) return *neg_gradient_;
  Vec here = loss_.neg_gradient(point_);
  if (last_step_) learn(*last_step_, *neg_gradient_ - here);
  last_step_.reset();
  return neg_gradient_.emplace(std::move(here));
}

void LossModel::forget_neg_gradient() {
  neg_gradient_.reset();
  last_step_.reset();
}

Iterate refit(const WorkingSetLoss& loss, Iterate point, const RefitGoal& goal,
              std::optional<InverseHessian> inverse) {
  NewtonOptions options{goal.tolerance, goal.most_steps, loss.loss().is_convex()};
  // The dearer a second derivative, the slower the progress that is worth putting up with.
  options.slowest_progress = point.coef.size() <= 32 ? 0.02 : point.coef.size() <= 256 ? 0.1 : 0.4;
  return QuasiNewtonModel(loss, std::move(point), goal, std::move(inverse)).minimise(options);
}

}  // namespace bestlin
