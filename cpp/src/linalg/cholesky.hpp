#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// RᵀR = the part of a positive semidefinite matrix on its `members`, which can come and go.
class Cholesky {
 public:
  Cholesky() = default;
  // Factors matrix + diag(extra), in order, passing over each index whose pivot is at most `floor`.
  Cholesky(const ConstMatRef& matrix, const Vec& extra, double floor);

  // Adds those of `indices` whose pivot is above `floor`. An empty `extra` stands for zeros.
  // An index is passed over too if the earlier ones of the list leave less than `least_share` of its pivot.
  void append(const ConstMatRef& matrix, const Vec& extra, const Indices& indices, double floor,
              double least_share = 0);
  void remove(Index position);
  // Removes rising positions: one by one, or by factoring the later members again if that is quicker.
  void remove(const ConstMatRef& matrix, const Vec& extra, const Indices& positions, double floor);

  const Indices& members() const { return members_; }
  Index size() const { return count(members_); }

  // Their arguments and results have one row for each member.
  Mat forward(Mat right) const;   // R⁻ᵀ right
  Mat backward(Mat right) const;  // R⁻¹ right
  Mat solve(const Mat& right) const { return backward(forward(right)); }
  // With a row for each row of the matrix: those of other indices are not read, and come back as zeros.
  Mat solve_spread(const Mat& right) const {
    return spread_rows(solve(pick_rows(right, members_)), members_, right.rows());
  }
  Mat inverse_transposed() const { return forward(Mat::Identity(size(), size())); }

 private:
  void append_block(const ConstMatRef& matrix, const Vec& extra, const Indices& block, double floor,
                    double least_share, Index before);

  Mat factor_;  // R is its top left corner.
  Indices members_;
};

}  // namespace bestlin
