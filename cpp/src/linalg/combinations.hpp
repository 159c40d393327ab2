#pragma once

#include <cmath>

#include "linalg/types.hpp"

namespace bestlin {

// The log of the number of subsets of k among p.
inline double log_choices(Index p, Index k) {
  double sum = 0;
  for (Index i = 1; i <= std::min(k, p - k); ++i) sum += std::log(volume(p - i + 1) / volume(i));
  return sum;
}

}  // namespace bestlin
