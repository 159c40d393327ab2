// The lasso and the group lasso, in the form of penalties.
#include "constraints/checks.hpp"
#include "constraints/views.hpp"
#include "linalg/groups.hpp"
#include "runtime/require.hpp"

namespace bestlin {

Penalty::Penalty(double alpha) : alpha_(alpha) {
  require(alpha >= 0 && alpha <= 1e150, "alpha is ", alpha,
          "; it must be finite and 0 or more, up to 1e150.");
}

void Penalty::state_traits(Traits& traits) const {
  traits.method = Method::sparse_convex;
  traits.size_kind = Size::penalty;
  traits.size = -alpha_;
  traits.penalty = this;
}

L1Penalty::L1Penalty(double alpha, std::vector<double> weights, bool positive)
    : Penalty(alpha), weights_(std::move(weights)), positive_(positive) {
  check_weights(weights_);
}

void L1Penalty::state_traits(Traits& traits) const {
  Penalty::state_traits(traits);
  traits.positive = positive_;
  traits.faces = {positive_ ? 0.0 : -kInfinity, kInfinity, Faces::Budget::priced, {weights_, 1.0}};
  traits.weights = &weights_;
  traits.resized = [this](double alpha) { return std::make_unique<L1Penalty>(alpha, weights_, positive_); };
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<L1Penalty>(alpha(), values_of(weights_, columns), positive_);
  };
  traits.across_classes = [this](Index features) {
    require(!positive_, kNoSignForClasses);
    return std::make_unique<GroupPenalty>(alpha(), sequence(0, features), weights_);
  };
}

void L1Penalty::check(Index features, Index /*targets*/) const { check_weight_count(weights_, features); }

double L1Penalty::norm(Coefficients point) const {
  const PerColumn weights(weights_, 1.0);
  double sum = 0;
  for (Index t = 0; t < point.targets; ++t) {
    for (Index j = 0; j < point.features; ++j) sum += weights[j] * std::abs(point(j, t));
  }
  return sum;
}

void L1Penalty::shrink(Coefficients point, double amount) const {
  const PerColumn weights(weights_, 1.0);
  for (Index t = 0; t < point.targets; ++t) {
    for (Index j = 0; j < point.features; ++j) {
      const double cut = weights[j] > 0 ? amount * weights[j] : 0.0;
      point(j, t) -= std::clamp(point(j, t), positive_ ? -kInfinity : -cut, cut);
    }
  }
}

GroupPenalty::GroupPenalty(double alpha, const std::vector<Index>& groups, std::vector<double> weights)
    : Penalty(alpha), groups_(number_groups(groups)), weights_(std::move(weights)) {
  check_weights(weights_);
  check_weight_count(weights_, count(groups_));
}

void GroupPenalty::state_traits(Traits& traits) const {
  Penalty::state_traits(traits);
  traits.groups = &groups_;
  traits.weights = &weights_;
  traits.resized = [this](double alpha) { return std::make_unique<GroupPenalty>(alpha, groups_, weights_); };
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<GroupPenalty>(alpha(), pick(groups_, columns), values_of(weights_, columns));
  };
}

void GroupPenalty::check(Index features, Index /*targets*/) const { check_groups(groups_, features); }

double GroupPenalty::norm(Coefficients point) const {
  check(point.features, point.targets);
  return group_norms(as_matrix(point), groups_).dot(group_weights(groups_, weights_));
}

void GroupPenalty::shrink(Coefficients point, double amount) const {
  check(point.features, point.targets);
  const Vec norms = group_norms(as_matrix(point), groups_);
  const Vec weights = group_weights(groups_, weights_);
  for (Index j = 0; j < point.features; ++j) {
    const Index group = groups_[j];
    const double cut = weights[group] > 0 ? amount * weights[group] : 0.0;
    as_matrix(point).row(j) *= norms[group] > cut ? 1 - cut / norms[group] : 0.0;
  }
}

}  // namespace bestlin
