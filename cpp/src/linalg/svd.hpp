// Eigen's singular value decomposition, in a file of its own because it is slow to compile.
#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// matrix = left * diag(values) * rightᵀ, with falling values.
struct Svd {
  Mat left;
  Vec values;
  Mat right;
};

// Both check their answer, and throw if no method gives a right one.
Svd thin_svd(const Mat& matrix);
Vec singular_values(const Mat& matrix);

}  // namespace bestlin
