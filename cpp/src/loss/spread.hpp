// The centre and spread of y, which resist outliers and survive ties.
#pragma once

#include "loss/outcomes.hpp"

namespace bestlin {

struct Spread {
  double median = 0;
  double distance = 0;  // The median one, of the rows that are not at the median. It is 0 if all are.
  double tied = 0;      // The share of the weight that is at the median.

  // A scale that is fitted to all the rows falls to 0 as ties grow. With none it is above this.
  double least_scale() const { return distance / 2; }
};

// Of one target, less its offset.
Spread spread_of(const Outcomes& outcomes, Index target);

}  // namespace bestlin
