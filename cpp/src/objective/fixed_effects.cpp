#include "objective/fixed_effects.hpp"

#include "runtime/parallel.hpp"
#include "runtime/require.hpp"
#include "runtime/thresholds.hpp"

namespace bestlin {
namespace {

constexpr Index kMostGramLevels = 2048;  // Their factor takes about a tenth of a second.
// As shares of a column's length. The gap between them allows for levels that are weakly linked.
constexpr double kEffectsTolerance = 1e-12;
constexpr double kLeastWithin = 1e-8;

Vec level_sums(const Indices& levels, Index size, const Vec& values) {
  Vec sums = Vec::Zero(size);
  for (Index i = 0; i < values.size(); ++i) sums[levels[i]] += values[i];
  return sums;
}

// Of the graph in which each row links its two levels. In each, one effect follows from the others.
Index connected_components(const Indices& first, const Indices& second) {
  const Index shift = level_count(first);
  Indices parents = sequence(0, shift + level_count(second));
  const auto root = [&](Index level) {
    while (parents[level] != level) level = parents[level] = parents[parents[level]];
    return level;
  };
  for (Index i = 0; i < count(first); ++i) {
    const Index other = root(shift + second[i]);
    parents[root(first[i])] = other;
  }
  return count(where(count(parents), [&](Index level) { return parents[level] == level; }));
}

}  // namespace

Labels labels_of(const Labels& labels, const Indices& rows) {
  Labels some(labels.size());
  parallel_for(count(labels), size_product(64, rows.size()),
               [&](Index c) { some[c] = number_groups(pick(labels[c], rows)); });
  return some;
}

Index level_count(const Indices& levels) {
  return levels.empty() ? 0 : *std::max_element(levels.begin(), levels.end()) + 1;
}

FixedEffects::FixedEffects(Labels labels) : labels_(std::move(labels)) {
  std::stable_sort(labels_.begin(), labels_.end(),
                   [](const Indices& a, const Indices& b) { return level_count(a) > level_count(b); });
  rows_of_ = Groups(labels_[0]);
  rank_ = rows_of_.count();
  for (Index c = 1; c < count(labels_); ++c) {
    const Index levels = level_count(labels_[c]);
    starts_.push_back(others() + levels);
    Index repeated = 0;
    for (Index earlier = 0; earlier < c; ++earlier)
      repeated = std::max(repeated, connected_components(labels_[earlier], labels_[c]));
    rank_ += levels - repeated;
  }
  has_gram_ = others() <= threshold(kMostGramLevels, 8);
  set_weights(Vec::Ones(count(labels_[0])));
  if (has_gram_ && count(labels_) > 2) rank_ = std::min(rank_, first_->rank() + rest_->rank());
}

void FixedEffects::set_weights(Vec weights) {
  if (first_ && weights == weights_) return;
  weights_ = std::move(weights);
  first_totals_ = level_sums(labels_[0], rows_of_.count(), weights_);
  first_ = one_hot_nuisance(first_totals_);
  if (others() > 0) prepare_others();
}

void FixedEffects::visit_levels(const LevelVisitor& visit) const {
  Vec totals = Vec::Zero(others());
  Indices met;
  for (Index level = 0; level < rows_of_.count(); ++level) {
    if (level % 64 == 0) checkpoint();
    for (const Index i : rows_of_.of(level)) {
      for (Index c = 1; c < count(labels_); ++c) {
        if (totals[other_level(c, i)] == 0) met.push_back(other_level(c, i));
        totals[other_level(c, i)] += weights_[i];
      }
    }
    visit(level, met, pick_rows(totals, met) / first_totals_[level]);
    for (const Index other : met) totals[other] = 0;
    met.clear();
  }
}

void FixedEffects::prepare_others() {
  Vec diagonal(others());
  for (Index c = 1; c < count(labels_); ++c) {
    const Index levels = starts_[c] - starts_[c - 1];
    diagonal.segment(starts_[c - 1], levels) = level_sums(labels_[c], levels, weights_);
  }
  to_unit_ = diagonal.array().rsqrt();
  Mat half = Mat::Zero(has_gram_ ? others() : 0, has_gram_ ? others() : 0);  // Each pair, in either order.
  visit_levels([&](Index level, const Indices& met, const Vec& shares) {
    for (Index a = 0; a < count(met); ++a) {
      const double total = first_totals_[level] * shares[a];
      diagonal[met[a]] -= total * shares[a];
      for (Index b = 0; b < a && has_gram_; ++b) half(met[b], met[a]) -= total * shares[b];
    }
  });
  if (!has_gram_) {
    const Eigen::ArrayXd left = diagonal.cwiseProduct(to_unit_.cwiseAbs2());
    rest_ = one_hot_nuisance((left > kIndicatorError).select(left, 0.0));
    return;
  }
  for (Index c = 2; c < count(labels_); ++c) {
    for (Index earlier = 1; earlier < c; ++earlier) {
      for (Index i = 0; i < weights_.size(); ++i)
        half(other_level(earlier, i), other_level(c, i)) += weights_[i];
    }
  }
  Mat gram = half + half.transpose();
  gram.diagonal() = diagonal;
  rest_ = gram_nuisance(to_unit_.asDiagonal() * gram * to_unit_.asDiagonal());
}

inline double FixedEffects::others_in(Index row, const Vec& effects) const {
  double sum = 0;
  for (Index c = 1; c < count(labels_); ++c) sum += effects[other_level(c, row)];
  return sum;
}

template <class Weighted>
Vec FixedEffects::first_effects(const Weighted& weighted) const {
  Vec sums = Vec::Zero(rows_of_.count());
  for (Index i = 0; i < weights_.size(); ++i) sums[labels_[0][i]] += weighted(i);
  return first_->solve(sums);
}

template <class Weighted>
Vec FixedEffects::other_sums(const Weighted& weighted) const {
  const Vec first = first_effects(weighted);
  Vec sums = Vec::Zero(others());
  for (Index i = 0; i < weights_.size(); ++i) {
    const double left = weighted(i) - weights_[i] * first[labels_[0][i]];
    for (Index c = 1; c < count(labels_); ++c) sums[other_level(c, i)] += left;
  }
  return sums.cwiseProduct(to_unit_);
}

template <class Weighted>
void FixedEffects::add_fit(const Weighted& weighted, double length, double sign, VecRef out) const {
  const Vec rest =
      others() > 0 ? Vec(to_unit_.cwiseProduct(other_effects(other_sums(weighted), length))) : Vec();
  const Vec first = first_effects([&](Index i) { return weighted(i) - weights_[i] * others_in(i, rest); });
  for (Index i = 0; i < out.size(); ++i) out[i] += sign * (first[labels_[0][i]] + others_in(i, rest));
}

// Without the Gram matrix, by conjugate gradients that its diagonal preconditions.
Vec FixedEffects::other_effects(Vec sums, double length) const {
  if (has_gram_) return rest_->solve(sums);
  Vec effects = Vec::Zero(others());
  Vec direction = rest_->solve(sums);
  double left = sums.dot(direction);
  for (Index steps = 0; left > std::pow(kEffectsTolerance * length, 2); ++steps) {
    checkpoint();
    require(steps < 10 * others() + 100,
            "The absorbed effects cannot be told apart at these weights; absorb fewer columns, or even out "
            "the weights.");
    const Vec move = direction.cwiseProduct(to_unit_);
    const Vec curved = other_sums([&](Index i) { return weights_[i] * others_in(i, move); });
    const double along = direction.dot(curved);
    if (!(along > 0)) break;
    effects += left / along * direction;
    sums -= left / along * curved;
    const Vec steepest = rest_->solve(sums);
    const double before = std::exchange(left, sums.dot(steepest));
    direction = steepest + left / before * direction;
  }
  return effects;
}

Vec FixedEffects::fitted(const Vec& weighted, double length) const {
  Vec values = Vec::Zero(weighted.size());
  add_fit(weighted, length, 1, values);
  return values;
}

void FixedEffects::regress_out(MatRef columns) const {
  parallel_for(columns.cols(), size_product(64, columns.size()), [&](Index j) {
    auto column = columns.col(j);
    const auto length = [&] { return std::sqrt(column.cwiseAbs2().dot(weights_)); };
    const double before = length();
    if (before == 0 || before == kInfinity) return;  // The fit refuses a column that is out of range.
    add_fit([&](Index i) { return weights_[i] * column[i]; }, before, -1, column);
    if (length() <= kLeastWithin * before) column.setZero();
  });
}

// A row's other indicators, less their shares within its first level, meet the inverse of their Gram matrix.
Vec FixedEffects::leverages() const {
  Vec all = pick_rows(first_totals_, labels_[0]).cwiseInverse();
  if (others() == 0) return all;
  const Mat inverse = has_gram_ ? Mat(to_unit_.asDiagonal() * rest_->solve(to_unit_.asDiagonal()))
                                : Mat(to_unit_.cwiseProduct(rest_->solve(to_unit_).col(0)));
  const auto entry = [&](Index a, Index b) { return has_gram_ ? inverse(a, b) : a == b ? inverse(a) : 0.0; };
  Vec towards(others());
  visit_levels([&](Index level, const Indices& met, const Vec& shares) {
    double of_shares = 0;
    for (Index a = 0; a < count(met); ++a) {
      double sum = 0;
      for (Index b = has_gram_ ? 0 : a; b < (has_gram_ ? count(met) : a + 1); ++b)
        sum += entry(met[b], met[a]) * shares[b];
      of_shares += shares[a] * (towards[met[a]] = sum);
    }
    for (const Index i : rows_of_.of(level)) {
      double own = of_shares;
      for (Index c = 1; c < count(labels_); ++c) {
        own -= 2 * towards[other_level(c, i)];
        for (Index d = 1; d < count(labels_); ++d) own += entry(other_level(c, i), other_level(d, i));
      }
      // An approximate one must not pass for that of a row that is fitted exactly.
      all[i] += has_gram_ ? own : std::min(own, (1 / weights_[i] - all[i]) / 2);
    }
  });
  return all;
}

}  // namespace bestlin
