#include "api/weighted_data.hpp"

#include <cmath>

#include "runtime/require.hpp"
#include "stats/row_labels.hpp"

namespace bestlin {

WeightedData::WeightedData(const Dataset& given, bool weights_are_counts)
    : data_(given), weights_(std::make_shared<const Vec>(checked_row_weights(given))) {
  const Vec positive = pick_rows(weights(), nonzero_rows(weights()));
  if (weights_are_counts || positive.size() == 0) return;
  const double largest = positive.maxCoeff();
  const double mean = largest * (positive / largest).mean();
  counts_rows_ = positive.minCoeff() == largest;
  if (std::abs(mean - 1) <= 1e-12) return;  // They were divided by their mean already.
  require(given.local() != nullptr, "The weights of the chunks have the mean ", mean,
          "; divide them by it, or set weights_are_counts.");
  given_weight_ = mean;
  set_weights(weights() / mean);
}

void WeightedData::set_weights(Vec weights) {
  weights_ = std::make_shared<const Vec>(std::move(weights));
  Data local = *data_.local();
  local.weights = *weights_;
  data_ = Dataset(local).with_categories(data_.categories());
}

WeightedData WeightedData::on(const Indices& rows) const {
  require(data_.local() != nullptr, "filled_rows needs a local X; give chunks the weight 0 for those rows.");
  WeightedData some = *this;
  some.set_weights(spread_rows(pick_rows(weights(), rows), rows, weights().size()));
  return some;
}

WeightedData WeightedData::with_values(const Data& data) const {
  WeightedData other = *this;
  other.data_ = data;
  other.weights_ = std::make_shared<const Vec>(checked_row_weights(data));
  return other;
}

double WeightedData::observations(const Indices& rows) const {
  return counts_rows_ ? pick_rows(weights(), rows).sum() : size_product(rows.size());
}

}  // namespace bestlin
