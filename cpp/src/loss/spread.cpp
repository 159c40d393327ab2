#include "loss/spread.hpp"

#include <cmath>
#include <utility>

namespace bestlin {
namespace {

using WeightedValue = std::pair<double, double>;

double quantile_among(std::vector<WeightedValue> values, double share) {
  const auto add = [](double sum, const WeightedValue& value) { return sum + value.second; };
  auto begin = values.begin();
  auto end = values.end();
  double lacking = std::accumulate(begin, end, 0.0, add) * share;
  while (end - begin > 1) {
    const auto middle = begin + (end - begin) / 2;
    std::nth_element(begin, middle, end, [](const auto& a, const auto& b) { return a.first < b.first; });
    const double below = std::accumulate(begin, middle, 0.0, add);
    if (below >= lacking) {
      end = middle;
    } else {
      begin = middle;
      lacking -= below;
    }
  }
  return begin->first;
}

}  // namespace

double Spread::floor() const {
  const double size = std::abs(median);
  return std::max(1e-6 * (distance > 0 ? distance : std::max(1e-3 * size, 1e-6)), 16 * kEpsilon * size);
}

double weighted_quantile(const ConstVecRef& values, const Vec& weights, double share) {
  std::vector<WeightedValue> pairs(values.size());
  for (Index i = 0; i < values.size(); ++i) pairs[i] = {values[i], weights[i]};
  return quantile_among(std::move(pairs), share);
}

Spread spread_of(const Outcomes& outcomes, Index target) {
  const auto y = outcomes.y.col(target);
  const Vec net = outcomes.offset.size() > 0 ? Vec(y - outcomes.offset.col(target)) : Vec(y);
  Spread spread{weighted_quantile(net, outcomes.weights, 0.5)};
  std::vector<WeightedValue> values;
  for (Index i = 0; i < net.size(); ++i) {
    const double distance = std::abs(net[i] - spread.median);
    if (distance > 64 * kEpsilon * std::max(std::abs(y[i]), std::abs(spread.median))) {
      values.emplace_back(distance, outcomes.weights[i]);
    } else {
      spread.tied += outcomes.weights[i];
    }
  }
  spread.tied /= outcomes.weights.sum();
  if (!values.empty()) spread.distance = quantile_among(std::move(values), 0.5);
  return spread;
}

Spread rough_spread_of(const Outcomes& outcomes, Index target) {
  constexpr Index kSampledRows = 1024;
  const Index stride = ceil_div(outcomes.rows(), kSampledRows);
  Indices rows = sequence(0, ceil_div(outcomes.rows(), stride));
  for (Index& row : rows) row *= stride;
  const Spread spread = spread_of(outcomes.on(rows, {target, target + 1}), 0);
  // The sample may have missed the few rows that differ.
  return stride > 1 && spread.tied > 0.5 ? spread_of(outcomes, target) : spread;
}

}  // namespace bestlin
