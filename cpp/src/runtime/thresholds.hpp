#pragma once

#include <cstdlib>

namespace bestlin {

// A size at which one method gives way to another. Tests set BESTLIN_LOW_THRESHOLDS, so that small problems
// take the paths of large ones.
template <class Size>
Size threshold(Size usual, double lowered) {
  return std::getenv("BESTLIN_LOW_THRESHOLDS") != nullptr ? static_cast<Size>(lowered) : usual;
}

}  // namespace bestlin
