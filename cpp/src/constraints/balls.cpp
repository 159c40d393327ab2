// Balls of vector norms.
#include "constraints/checks.hpp"
#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "linalg/groups.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

Vec column_weights(const std::vector<double>& weights, Index features) {
  check_weight_count(weights, features);
  return weights.empty() ? Vec::Ones(features) : Vec(Eigen::Map<const Vec>(weights.data(), features));
}

// The most that a unit of a weighted norm can gain, where the columns or groups have these slopes.
double steepest_slope(const Vec& slopes, const Vec& weights) {
  return (slopes.array() > 0).select(slopes.cwiseQuotient(weights), 0.0).maxCoeff();
}

}  // namespace

NormBall::NormBall(double radius) : radius_(radius) {
  require(radius >= 0 && std::isfinite(radius), "The radius is ", radius,
          "; it must be finite and 0 or more.");
}

std::optional<double> NormBall::support(Coefficients direction) const {
  const double slope = dual_norm(direction);
  return slope < kInfinity ? radius_ * slope : slope;
}

void NormBall::state_traits(Traits& traits) const {
  traits.size_kind = Size::radius;
  traits.size = radius_;
  traits.resized = [this](double radius) { return with_radius(radius); };
}

L1Ball::L1Ball(double radius, std::vector<double> weights, bool positive)
    : NormBall(radius), weights_(std::move(weights)), positive_(positive) {
  check_weights(weights_);
}

void L1Ball::state_traits(Traits& traits) const {
  NormBall::state_traits(traits);
  traits.method = Method::sparse_convex;
  traits.positive = positive_;
  traits.faces = {positive_ ? 0.0 : -kInfinity, kInfinity, Faces::Budget::at_most, {weights_, 1.0}};
  traits.weights = &weights_;
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<L1Ball>(radius(), values_of(weights_, columns), positive_);
  };
  traits.across_classes = [this](Index features) {
    require(!positive_, kNoSignForClasses);
    return std::make_unique<GroupBall>(radius(), sequence(0, features), weights_);
  };
}

void L1Ball::check(Index features, Index /*targets*/) const { check_weight_count(weights_, features); }

void L1Ball::project(Coefficients point) const {
  const Vec weights = column_weights(weights_, point.features);
  for (Index t = 0; t < point.targets; ++t) {
    auto values = as_matrix(point).col(t);
    Vec sizes = positive_ ? Vec(values.cwiseMax(0.0)) : Vec(values.cwiseAbs());
    shrink_to_radius(sizes, weights, radius());
    values = (values.array() < 0 && sizes.array() > 0).select(-sizes, sizes);
  }
}

double L1Ball::norm(Coefficients point) const {
  return (column_weights(weights_, point.features).asDiagonal() * as_matrix(point).cwiseAbs())
      .colwise()
      .sum()
      .maxCoeff();
}

double L1Ball::dual_norm(Coefficients direction) const {
  const Vec weights = column_weights(weights_, direction.features);
  double sum = 0;
  for (Index t = 0; t < direction.targets; ++t) {
    const auto slopes = as_matrix(direction).col(t);
    sum += steepest_slope(positive_ ? Vec(slopes) : Vec(slopes.cwiseAbs()), weights);
  }
  return sum;
}

std::unique_ptr<NormBall> L1Ball::with_radius(double radius) const {
  return std::make_unique<L1Ball>(radius, weights_, positive_);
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

GroupBall::GroupBall(double radius, const std::vector<Index>& groups, std::vector<double> weights)
    : NormBall(radius), groups_(number_groups(groups)), weights_(std::move(weights)) {
  check_weights(weights_);
  check_weight_count(weights_, count(groups_));
}

void GroupBall::state_traits(Traits& traits) const {
  NormBall::state_traits(traits);
  traits.method = Method::sparse_convex;
  traits.groups = &groups_;
  traits.weights = &weights_;
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<GroupBall>(radius(), pick(groups_, columns), values_of(weights_, columns));
  };
}

void GroupBall::project(Coefficients point) const {
  check(point.features, point.targets);
  auto values = as_matrix(point);
  const Vec norms = group_norms(values, groups_);
  Vec shrunk = norms;
  shrink_to_radius(shrunk, group_weights(groups_, weights_), radius());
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
  return group_norms(as_matrix(point), groups_).dot(group_weights(groups_, weights_));
}

double GroupBall::dual_norm(Coefficients direction) const {
  check(direction.features, direction.targets);
  return steepest_slope(group_norms(as_matrix(direction), groups_), group_weights(groups_, weights_));
}

std::unique_ptr<NormBall> GroupBall::with_radius(double radius) const {
  return std::make_unique<GroupBall>(radius, groups_, weights_);
}

}  // namespace bestlin
