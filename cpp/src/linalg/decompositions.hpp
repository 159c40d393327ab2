// What orthogonal factorisations are used for.
#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// A matrix with the same Gram matrix and no more rows than columns.
Mat compress_rows(Mat matrix);
// compress_rows() of one above the other.
Mat merge_factors(const Mat& upper, const Mat& lower);

// The columns of a matrix, split by a pivoted QR: matrix[:, dependent] ≈ matrix[:, independent] * weights.
struct RankSplit {
  Indices independent;
  Indices dependent;
  Mat weights;
  Mat inverse;   // R⁻¹ for the independent columns.
  Mat whitened;  // `right` on the orthonormal basis that this gives them.
  Mat solution;  // Least squares for `right` on the independent columns.
  Mat left;      // What that leaves of `right`, in another orthonormal basis.
};

// A column is dependent if no more is left of it than `errors`, the lengths of the columns' rounding errors,
// can account for.
RankSplit split_by_rank(const Mat& matrix, const Vec& errors, const Mat& right);

// An orthonormal basis of the span of the columns, whatever their scales. A column is dependent if at most
// `floor` of its length is left.
Mat orthonormal_basis(Mat matrix, double floor = 1e-13);

// The x of least norm with matrixᵀ x = right. The columns are independent; the rows may differ in scale.
Mat least_norm_solution(const Mat& matrix, const Mat& right);

}  // namespace bestlin
