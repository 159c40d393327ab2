#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// matrix[:, order] = Q R, on the SIMD kernels and in steps short enough for Ctrl-C.
class Householder {
 public:
  // Triangulates the first `leading` columns, as they stand, and applies that to the rest.
  static Householder in_order(Mat matrix, Index leading);
  // Takes the longest column that is left each time, and ends when that is no longer than `floor`.
  static Householder pivoted(Mat matrix, double floor);

  Index rank() const { return factors_.size(); }  // The number of reflections.
  const Indices& order() const { return order_; }
  Mat upper() const;  // R: rank() rows.
  // What the reflected columns leave of the others.
  auto remainder() const {
    return packed_.bottomRightCorner(packed_.rows() - rank(), packed_.cols() - rank());
  }

  Mat times(Mat right) const;             // Q right
  Mat transposed_times(Mat right) const;  // Qᵀ right
  void rotate_rows(MatRef left) const;    // left = left Q, for few reflections.

 private:
  explicit Householder(Mat matrix) : packed_(std::move(matrix)), order_(sequence(0, packed_.cols())) {}

  void reflect(Index column, Index end, Vec* lengths);
  std::pair<Mat, Mat> compact(Index first, Index width) const;  // V and T
  void apply(Index first, Index width, bool transposed, MatRef right) const;

  Mat packed_;  // R, with the reflections' vectors below its diagonal.
  Vec factors_;
  Indices order_;
};

// upper⁻¹ right, for the square at the left of `upper`.
Mat solve_upper(const ConstMatRef& upper, Mat right);

}  // namespace bestlin
