// A Dataset with its weights as a figure of doubt is to read them.
#pragma once

#include <memory>

#include "bestlin/dataset.hpp"
#include "linalg/types.hpp"

namespace bestlin {

class WeightedData {
 public:
  // Weights that are not counts get the mean 1. Equal ones are then counts after all.
  WeightedData(const Dataset& given, bool weights_are_counts);

  const Dataset& data() const { return data_; }
  const Vec& weights() const { return *weights_; }
  bool counts_rows() const { return counts_rows_; }
  double given_weight() const { return given_weight_; }  // The caller's weight that is 1 here.

  // With the weight 0 for all other rows.
  WeightedData on(const Indices& rows) const;
  // The same rows with other values. Their weights are these, or 0.
  WeightedData with_values(const Data& data) const;

  double observations(const Indices& rows) const;

 private:
  void set_weights(Vec weights);

  Dataset data_;
  std::shared_ptr<const Vec> weights_;
  bool counts_rows_ = true;
  double given_weight_ = 1;
};

}  // namespace bestlin
