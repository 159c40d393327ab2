#include "loss/outcomes.hpp"

#include <tuple>

namespace bestlin {

Outcomes Outcomes::on(const Indices& rows, Range targets) const {
  const auto some = [&](const Vec& values) {
    return values.size() > 0 ? Vec(pick_rows(values, rows)) : Vec();
  };
  const auto columns = [&](const Mat& values) {
    return values.size() > 0 ? pick_rows(values.middleCols(targets.begin, targets.size()), rows) : Mat();
  };
  return {columns(y),   some(weights), columns(offset), some(events),
          some(strata), some(entry),   parameter,       shape};
}

Indices risk_order(const Outcomes& outcomes) {
  std::vector<std::tuple<double, double, double, Index>> keys;
  keys.reserve(outcomes.rows());
  for (Index i = 0; i < outcomes.rows(); ++i)
    keys.emplace_back(outcomes.strata.size() > 0 ? outcomes.strata[i] : 0.0, -outcomes.y(i),
                      outcomes.events[i], i);
  std::sort(keys.begin(), keys.end());
  Indices order;
  order.reserve(keys.size());
  for (const auto& key : keys) order.push_back(std::get<Index>(key));
  return order;
}

}  // namespace bestlin
