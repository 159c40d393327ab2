// Exponentials and logarithms of whole arrays, on the SIMD kernels.
#pragma once

#include "kernels/kernels.hpp"
#include "linalg/types.hpp"

namespace bestlin {

// Arguments are held to ± kernels::kLargestExponent, so that no sum or square of the results overflows.
inline Mat exponentials(Mat values) {
  kernels::active().exponentials(values.data(), values.size());
  return values;
}

// For values from 1e-300 to 1e300.
inline Mat logarithms(Mat values) {
  kernels::active().logarithms(values.data(), values.size());
  return values;
}

}  // namespace bestlin
