// Balls of vector norms.
#include "constraints/shared.hpp"
#include "runtime/require.hpp"

namespace bestlin {

NormBall::NormBall(double radius) : radius_(radius) {
  require(radius >= 0 && std::isfinite(radius), "The radius is ", radius,
          "; it must be finite and 0 or more.");
}

std::optional<double> NormBall::support(Coefficients direction) const {
  return radius_ * dual_norm(direction);
}

void NormBall::state_traits(Traits& traits) const {
  traits.size_kind = Size::radius;
  traits.size = radius_;
  traits.resized = [this](double radius) { return with_radius(radius); };
}

void L1Ball::state_traits(Traits& traits) const {
  NormBall::state_traits(traits);
  traits.method = Method::sparse_convex;
  traits.faces = {-kInfinity, kInfinity, Faces::Budget::at_most, 1.0};
  traits.across_classes = [this](Index features) {
    return std::make_unique<GroupBall>(radius(), sequence(0, features));
  };
}

void L1Ball::project(Coefficients point) const {
  for (Index t = 0; t < point.targets; ++t) project_on_l1_ball(as_matrix(point).col(t), radius());
}

double L1Ball::norm(Coefficients point) const {
  return as_matrix(point).cwiseAbs().colwise().sum().maxCoeff();
}

double L1Ball::dual_norm(Coefficients direction) const {
  return as_matrix(direction).cwiseAbs().colwise().maxCoeff().sum();
}

std::unique_ptr<NormBall> L1Ball::with_radius(double radius) const {
  return std::make_unique<L1Ball>(radius);
}

void L2Ball::state_traits(Traits& traits) const {
  NormBall::state_traits(traits);
  traits.method = Method::l2_ball;
  traits.selects = false;
}

void L2Ball::project(Coefficients point) const {
  auto values = as_matrix(point);
  for (Index t = 0; t < point.targets; ++t) {
    const double length = values.col(t).stableNorm();
    if (length > radius()) values.col(t) = values.col(t) / length * radius();
  }
}

double L2Ball::norm(Coefficients point) const { return as_matrix(point).colwise().stableNorm().maxCoeff(); }

double L2Ball::dual_norm(Coefficients direction) const {
  return as_matrix(direction).colwise().stableNorm().sum();
}

std::unique_ptr<NormBall> L2Ball::with_radius(double radius) const {
  return std::make_unique<L2Ball>(radius);
}

GroupBall::GroupBall(double radius, const std::vector<Index>& groups)
    : NormBall(radius), groups_(number_groups(groups)) {}

void GroupBall::state_traits(Traits& traits) const {
  NormBall::state_traits(traits);
  traits.method = Method::sparse_convex;
  traits.groups = &groups_;
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<GroupBall>(radius(), pick(groups_, columns));
  };
}

void GroupBall::project(Coefficients point) const {
  check(point.features, point.targets);
  auto values = as_matrix(point);
  const Vec norms = group_norms(values, groups_);
  if (norms.sum() <= radius()) return;
  Vec shrunk = norms;
  project_on_simplex(shrunk, radius());
  for (Index j = 0; j < point.features; ++j) {
    const Index group = groups_[j];
    if (shrunk[group] > 0 && norms[group] > 0) {
      values.row(j) *= shrunk[group] / norms[group];
    } else {
      values.row(j).setZero();
    }
  }
}

void GroupBall::check(Index features, Index /*targets*/) const { check_groups(groups_, features); }

double GroupBall::norm(Coefficients point) const {
  check(point.features, point.targets);
  return group_norms(as_matrix(point), groups_).sum();
}

double GroupBall::dual_norm(Coefficients direction) const {
  check(direction.features, direction.targets);
  return group_norms(as_matrix(direction), groups_).maxCoeff();
}

std::unique_ptr<NormBall> GroupBall::with_radius(double radius) const {
  return std::make_unique<GroupBall>(radius, groups_);
}

}  // namespace bestlin
