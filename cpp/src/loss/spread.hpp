// The centre and spread of y, which resist outliers and survive ties.
#pragma once

#include "loss/outcomes.hpp"

namespace bestlin {

// How much of its curvature a loss gives up to a scale that follows the residuals. It is short of 1, so that
// a step towards a scale of 0 is finite too.
constexpr double kTiedShare = 0.99;

struct Spread {
  double median = 0;
  double distance = 0;  // The median one, of the rows that are not at the median. It is 0 if all are.
  double tied = 0;      // The share of the weight that is at the median.

  // A scale that is fitted to all the rows falls to 0 as ties grow. With none it is above this.
  double least_scale() const { return distance / 2; }
  // Below this a scale would be rounding, or would leave its loss with corners.
  double floor() const;
};

// Of one target, less its offset.
Spread spread_of(const Outcomes& outcomes, Index target);

// The same from a sample of the rows, where that will do.
Spread rough_spread_of(const Outcomes& outcomes, Index target);

// The least value with that share of the weight at or below it.
double weighted_quantile(const ConstVecRef& values, const Vec& weights, double share);

}  // namespace bestlin
