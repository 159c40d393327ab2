#include "solver/newton/active_quadratic.hpp"

#include "linalg/products.hpp"
#include "solver/convex/methods.hpp"

namespace bestlin {
namespace {

constexpr double kActiveDamping = 1e-12;
constexpr double kLeastFacePivot = 1e-6;  // A column with less is left to the active-set method.

}  // namespace

void ActiveQuadratic::renew(const Iterate& point) {
  anchor_ = point.loss;
  columns_.resize(loss_.fixed());
  fixed_hessian_ = loss_.hessian(*anchor_, columns_, loss_.fixed(), kActiveDamping);
  whitener_ = InverseHessian(fixed_hessian_, loss_.least_pivot()).whitener();
  on_fixed_.resize(whitener_.rows(), 0);
  unit_.resize(0);
  gram_.resize(0, 0);
  face_ = {};
  stiffness_ = 1;
  extend(point);
}

void ActiveQuadratic::extend(const Iterate& point) {
  if (!anchor_) return renew(point);
  const Index fresh = count(point.columns) - count(columns_);
  if (fresh == 0) return;
  columns_ = point.columns;
  const Mat block = loss_.hessian(*anchor_, columns_, fresh, kActiveDamping);
  const Index old = unit_.size();
  const Index more = block.cols();
  on_fixed_.conservativeResize(Eigen::NoChange, old + more);
  on_fixed_.rightCols(more) = whitener_ * block.topRows(first());
  Mat rest = block.bottomRows(old + more);
  if (on_fixed_.rows() > 0) add_times(on_fixed_.transpose(), -on_fixed_.rightCols(more), rest);
  unit_.conservativeResize(old + more);
  for (Index j = 0; j < more; ++j) {
    const bool is_own = rest(old + j, j) > loss_.least_pivot() * block(first() + old + j, j);
    unit_[old + j] = is_own ? 1 / std::sqrt(rest(old + j, j)) : 1.0;
    if (is_own) continue;
    rest.col(j).setZero();
    rest.row(old + j).setZero();
  }
  gram_.conservativeResize(old + more, old + more);
  gram_.rightCols(more) = unit_.asDiagonal() * rest * unit_.tail(more).asDiagonal();
  gram_.bottomLeftCorner(more, old) = gram_.topRightCorner(old, more).transpose();
}

// Along a lasso path most steps change no sign but a newcomer's, and so are one solve. Returns nothing for
// any other.
std::optional<Vec> ActiveQuadratic::step_on_face(const Vec& start, const Vec& slope, const Vec& costs,
                                                 const Vec& extra) {
  const auto sign = [&](Index j) { return start[j] != 0 ? start[j] : slope[j]; };
  const Vec reduced =
      Vec::NullaryExpr(start.size(), [&](Index j) { return slope[j] - std::copysign(costs[j], sign(j)); });
  const Indices wanted =
      where(start.size(), [&](Index j) { return start[j] != 0 || reduced[j] * slope[j] > 0; });
  const auto lacking = [&] {
    std::vector<bool> is_member(start.size());
    for (const Index j : face_.members()) is_member[j] = true;
    return filtered(wanted, [&](Index j) { return !is_member[j]; });
  };
  const auto drop = [&](const auto& leaves) {
    const Indices positions = where(face_.size(), [&](Index i) { return leaves(face_.members()[i]); });
    face_.remove(gram_, extra, positions, kProximal / 4);
    return !positions.empty();
  };
  drop([&](Index j) { return !std::binary_search(wanted.begin(), wanted.end(), j); });
  face_.append(gram_, extra, lacking(), kLeastFacePivot);
  Vec step;
  do {
    step = face_.solve_spread(reduced) / stiffness_;
  } while (drop([&](Index j) { return start[j] == 0 && step[j] * slope[j] <= 0; }));
  if ((start.array() * (start + step).array() < 0).any()) return std::nullopt;
  for (const Index j : lacking()) {
    const double left = std::abs(slope[j] - stiffness_ * gram_.col(j).dot(step));
    if (start[j] != 0 || left > costs[j] * (1 + 1e-9)) return std::nullopt;
  }
  face_curvature_ = step.dot(reduced) / stiffness_;
  return step;
}

ActiveQuadratic::Step ActiveQuadratic::step(const Iterate& point, const Vec& neg_gradient,
                                            const Traits& constraint, double tol) {
  const Index size = unit_.size();
  const Objective& objective = loss_.set().objective();
  const Vec fixed_neg_gradient = whitener_ * neg_gradient.head(first());
  Step step{point.coef};
  face_curvature_.reset();
  if (size > 0) {
    // A column stands once for each of its coefficients, which makes them one group.
    Indices features;
    for (Index i = loss_.fixed(); i < count(columns_); ++i)
      features.insert(features.end(), loss_.width(), loss_.feature(columns_[i]));
    const Vec start = point.coef.tail(size).cwiseQuotient(unit_);
    Vec slope = unit_.cwiseProduct(neg_gradient.tail(size) - on_fixed_.transpose() * fixed_neg_gradient);
    if (point.ridge == 0) slope = (gram_.diagonal().array() > 0).select(slope, 0.0);
    const Vec scales = objective.scales(features).cwiseQuotient(unit_);
    const Vec extra = point.ridge * unit_.cwiseAbs2();
    if (point.ridge != std::exchange(face_ridge_, point.ridge)) face_ = {};
    const bool is_plain = constraint.is_lasso() && constraint.penalty != nullptr && loss_.width() == 1;
    const Vec costs = Vec::NullaryExpr(is_plain ? size : 0, [&](Index j) {
      return constraint.rate(objective.weight()) * constraint.faces->weights[features[j]] / scales[j];
    });
    Mat beta = start;
    if (const auto direct =
            is_plain ? step_on_face(start, slope, costs, extra.array() + kProximal) : std::nullopt) {
      beta += *direct;
      step.fall = stiffness_ * face_curvature_.value_or(0);
    } else {
      Smooth model(gram_, features, extra, scales, objective.weight() / stiffness_);
      // The value leaves room for a fall that the model overrates.
      model.anchor(start, slope / stiffness_, 2 * point.left() + 4 * slope.squaredNorm());
      const Region region(constraint, model);
      Budget budget(Settings{});
      budget.tol = tol;
      step.is_solved = run_methods(model, region, beta, budget, face_);
      step.fall =
          slope.dot(beta.col(0) - start) - stiffness_ * (region.penalty(beta) - region.penalty(start));
      if (constraint.size_kind == Size::radius)
        step.multiplier = stiffness_ * region.multiplier(beta, model.neg_gradient(beta));
    }
    step.goal.tail(size) = beta.cwiseProduct(unit_);
  }
  const Vec moved = (step.goal - point.coef).tail(size);
  step.goal.head(first()) += whitener_.transpose() * (fixed_neg_gradient / stiffness_ - on_fixed_ * moved);
  step.fall += fixed_neg_gradient.squaredNorm() / stiffness_;
  return step;
}

void ActiveQuadratic::learn(const Vec& step, const Vec& fall) {
  const Vec moved = step.tail(unit_.size());
  const Vec scaled = moved.cwiseQuotient(unit_);
  const double ridge_part = face_ridge_ * moved.squaredNorm();
  const double expected =
      (whitener_ * (fixed_hessian_ * step.head(first())) + on_fixed_ * moved).squaredNorm() +
      (face_curvature_ ? *face_curvature_ : scaled.dot(times_sparse(gram_, scaled).col(0)) + ridge_part);
  if (expected > 0) stiffness_ = std::clamp(step.dot(fall) / expected, 0.5, 2.0);
}

}  // namespace bestlin
