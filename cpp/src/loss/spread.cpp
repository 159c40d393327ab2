#include "loss/spread.hpp"

#include <cmath>
#include <utility>

namespace bestlin {
namespace {

using WeightedValue = std::pair<double, double>;

double weighted_median(std::vector<WeightedValue> values) {
  const auto add = [](double sum, const WeightedValue& value) { return sum + value.second; };
  auto begin = values.begin();
  auto end = values.end();
  double lacking = std::accumulate(begin, end, 0.0, add) / 2;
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

Spread spread_of(const Outcomes& outcomes, Index target) {
  const auto y = outcomes.y.col(target);
  const Vec net = outcomes.offset.size() > 0 ? Vec(y - outcomes.offset.col(target)) : Vec(y);
  std::vector<WeightedValue> values(net.size());
  for (Index i = 0; i < net.size(); ++i) values[i] = {net[i], outcomes.weights[i]};
  Spread spread{weighted_median(values)};
  values.clear();
  for (Index i = 0; i < net.size(); ++i) {
    const double distance = std::abs(net[i] - spread.median);
    if (distance > 64 * kEpsilon * std::max(std::abs(y[i]), std::abs(spread.median))) {
      values.emplace_back(distance, outcomes.weights[i]);
    } else {
      spread.tied += outcomes.weights[i];
    }
  }
  spread.tied /= outcomes.weights.sum();
  if (!values.empty()) spread.distance = weighted_median(std::move(values));
  return spread;
}

}  // namespace bestlin
