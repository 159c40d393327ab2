// A Gram matrix under the sweep operator (Goodnight 1979), with some right sides. Once the set A is swept,
// its block is −G_AA⁻¹, the sides hold its solutions, and the rest is what regression on A leaves.
//
// A sweep is an update of rank one, which would be bound by memory. So they wait, and are applied many at a
// time as one matrix product.
#pragma once

#include "linalg/aligned.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {

class SweepTableau {
 public:
  explicit SweepTableau(Index sides) : sides_(0, sides) {}

  Index size() const { return diagonal_.size(); }
  double pivot(Index j) const { return diagonal_[j]; }
  Mat& sides() { return sides_; }
  const Mat& sides() const { return sides_; }

  // Appends indices, from their Gram entries with all the indices and their own right sides.
  void extend(Mat block, const Mat& sides);
  void sweep(Index j);  // In, or out again.

 private:
  Range columns_of(Index panel) const;
  Vec column(Index j);
  void apply_pending();
  Mat product(const Mat& right);

  // The upper triangle, in panels of columns that end at the diagonal. Their own diagonal is not kept up.
  std::vector<AlignedMat> panels_;
  Vec diagonal_;
  Mat sides_;
  Eigen::ArrayXd is_swept_;
  // The matrix is the panels' + Σ weight × v vᵀ, over the first so many columns v of these.
  AlignedMat pending_{0, 0};
  Vec weights_;
  Index waiting_ = 0;
};

}  // namespace bestlin
