#pragma once

#include <cmath>

#include "linalg/types.hpp"

namespace bestlin {

// The log of the number of subsets of k among p.
inline double log_choices(Index p, Index k) {
  double sum = 0;
  for (Index i = 1; i <= std::min(k, p - k); ++i) sum += std::log(size_product(p - i + 1) / size_product(i));
  return sum;
}

}  // namespace bestlin
