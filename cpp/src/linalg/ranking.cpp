#include "linalg/ranking.hpp"

#include <cstdint>
#include <cstring>
#include <utility>

namespace bestlin {
namespace {

double coarsen(double value) {
  constexpr std::uint64_t kDropped = (std::uint64_t{1} << 28U) - 1;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits + kDropped / 3) & ~kDropped;  // The odd offset keeps round numbers off the boundaries.
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

}  // namespace

Indices ranked(const ConstVecRef& scores, Index limit, double floor) {
  if (limit <= 0) return {};
  limit = std::min<Index>(limit, scores.size());
  std::vector<std::pair<double, Index>> best;  // Negated scores, so that plain order puts the best first.
  const auto trim = [&] {
    if (count(best) <= limit) return;
    std::nth_element(best.begin(), best.begin() + limit - 1, best.end());
    best.resize(limit);
    floor = std::max(floor, -best.back().first);
  };
  for (Index i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > floor)) continue;
    best.emplace_back(-coarsen(scores[i]), i);
    if (count(best) >= 2 * limit + 16) trim();
  }
  trim();
  std::sort(best.begin(), best.end());
  Indices positions;
  positions.reserve(best.size());
  for (const auto& entry : best) positions.push_back(entry.second);
  return positions;
}

Indices highest(const ConstVecRef& scores, Index limit, double floor) {
  Indices positions = ranked(scores, limit, floor);
  std::sort(positions.begin(), positions.end());
  return positions;
}

Index passing(const ConstVecRef& weights, double level) {
  constexpr Index kBlock = 32;
  Index i = 0;
  for (; i + kBlock < weights.size(); i += kBlock) {
    const double sum = weights.segment<kBlock>(i).sum();
    if (sum >= level) break;
    level -= sum;
  }
  for (; i < weights.size(); ++i) {
    level -= weights[i];
    if (level <= 0 && weights[i] > 0) return i;
  }
  weights.maxCoeff(&i);  // Rounding has left the sum short.
  return i;
}

}  // namespace bestlin
