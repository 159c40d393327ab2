#include "solver/newton/active_quadratic.hpp"

#include "linalg/products.hpp"
#include "solver/convex/methods.hpp"

namespace bestlin {
namespace {

constexpr double kActiveDamping = 1e-12;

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

ActiveQuadratic::Step ActiveQuadratic::step(const Iterate& point, const Vec& neg_gradient,
                                            const Traits& constraint, double tol) {
  const Index size = unit_.size();
  const Objective& objective = loss_.set().objective();
  const Vec fixed_neg_gradient = whitener_ * neg_gradient.head(first());
  Step step{point.coef};
  if (size > 0) {
    // A column stands once for each of its coefficients, which makes them one group.
    Indices features;
    for (Index i = loss_.fixed(); i < count(columns_); ++i)
      features.insert(features.end(), loss_.width(), loss_.feature(columns_[i]));
    const Vec start = point.coef.tail(size).cwiseQuotient(unit_);
    Vec pull = unit_.cwiseProduct(neg_gradient.tail(size) - on_fixed_.transpose() * fixed_neg_gradient);
    if (point.ridge == 0) pull = (gram_.diagonal().array() > 0).select(pull, 0.0);
    Smooth model(gram_, features, point.ridge * unit_.cwiseAbs2(),
                 objective.scales(features).cwiseQuotient(unit_), objective.weight() / stiffness_);
    // The value leaves room for a fall that the model overrates.
    model.anchor(start, pull / stiffness_, 2 * point.left() + 4 * pull.squaredNorm());
    if (point.ridge != std::exchange(face_ridge_, point.ridge)) face_ = {};
    const Region region(constraint, model);
    Mat beta = start;
    Budget budget(Settings{});
    budget.tol = tol;
    step.is_solved = run_methods(model, region, beta, budget, face_);
    step.goal.tail(size) = beta.cwiseProduct(unit_);
    step.fall = pull.dot(beta.col(0) - start) - stiffness_ * (region.penalty(beta) - region.penalty(start));
    step.multiplier = stiffness_ * region.multiplier(beta, model.neg_gradient(beta));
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
      scaled.dot(times_sparse(gram_, scaled).col(0)) + ridge_part;
  if (expected > 0) stiffness_ = std::clamp(step.dot(fall) / expected, 0.5, 2.0);
}

}  // namespace bestlin
