// Symmetric matrices that a user gives.
#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// It allows for entries that were written with a few digits.
void require_symmetric(const ConstMatRef& matrix, const char* name);

// matrix ≈ root rootᵀ, by Cholesky's method with the largest pivot first. It ends where what is left is no
// larger than the matrix's own errors, which show as a negative diagonal.
struct PivotedCholesky {
  PivotedCholesky(Mat matrix, double floor);

  Index rank() const { return root.cols(); }
  Indices order;  // Of the matrix's rows, which makes `root` lower triangular.
  Mat root;
  double error = 0;  // The largest size on the diagonal that is left.
};

}  // namespace bestlin
