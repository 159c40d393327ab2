#pragma once

#include "solver/column_set.hpp"

namespace bestlin {

// The standardised answer to one probe: a value for each feature.
struct Answer {
  std::shared_ptr<Answers> batch;
  Index column;
  Index features;

  auto values() const { return batch->sums.col(column).head(features); }
  bool is_exact() const { return batch->rounding.size() == 0; }
  double length() const { return std::sqrt(batch->sums(features + 1, column)); }
  // For an estimate. The margin covers float64's own rounding.
  double rounding() const { return batch->rounding[column] + 1e-9 * length(); }
  auto errors(const Objective& objective) const {
    return objective.sketch_errors().array() * (length() + rounding()) + rounding();
  }
};

// A gradient that is made exact wherever a search looks, so that estimates never steer it.
class Gradient {
 public:
  Gradient(const Objective& objective, Answer answer);

  // Afterwards the `wanted` largest of unit × (|value| − noise) above `floor` are exact, among all but the
  // `skipped` columns, and every estimate there is smaller than they are or than the floor. `units` may be
  // empty. Returns the columns that it read.
  Indices sharpen(const Indices& skipped, Index wanted, double floor, bool positive, const Vec& units = {},
                  double noise = 0);
  const Vec& values() const { return values_; }

  // Whether so many columns had to be read that estimating did not pay.
  bool was_wasted() const { return 4 * read_ > values_.size(); }

 private:
  Indices read(const Indices& columns);

  const Objective& objective_;
  Answer answer_;
  Vec values_;
  Vec errors_;
  Index read_ = 0;
};

}  // namespace bestlin
