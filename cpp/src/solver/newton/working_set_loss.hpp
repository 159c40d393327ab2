// A Loss on the copy of a working set's columns, with its exact derivatives in their coefficients.
//
// Columns are numbered with the fixed ones first (the intercept, then the kept ones), and then the set's.
// Each has unit norm, and width() coefficients, which lie together in every vector and matrix here. Tied
// targets have one fewer than there are targets: coordinates on an orthonormal basis of the contrasts.
#pragma once

#include "solver/gathered_set.hpp"
#include "solver/newton/convergence.hpp"

namespace bestlin {

// Coefficients, with the loss there.
struct Iterate {
  Indices columns;  // They begin with the fixed ones.
  Vec coef;
  double ridge = 0;
  Mat u;
  Expansion loss;
  double shrinkage = 0;           // The ridge term.
  Ending ending = Ending::going;  // Of the Newton steps that led here.
  Index steps = 0;

  double value() const { return loss.value() + shrinkage; }
  double left() const { return loss.left + shrinkage; }
  double largest_move_from(const Iterate& other) const { return (u - other.u).cwiseAbs().maxCoeff(); }
};

class WorkingSetLoss {
 public:
  // The set's copy must be up to date.
  WorkingSetLoss(const NewtonPath& path, GatheredSet& set, const Loss& loss);
  void take_new_columns();
  void fix_parameter(double parameter);  // 0 leaves it to the loss again.

  const GatheredSet& set() const { return set_; }
  const Loss& loss() const { return loss_; }
  const Baseline& baseline() const { return path_.baseline; }
  Model constant_model() const { return path_.constant_model(); }
  Index rows() const { return x_.rows(); }
  Index fixed() const { return ones_ + count(set_.objective().kept()); }
  Index width() const { return width_; }
  bool is_constant(Index column) const { return unit_[column] == 0; }
  Index feature(Index column) const { return layout_[column - ones_]; }
  // The share of a column's curvature below which what the others leave of it is rounding.
  double least_pivot() const { return least_pivot_; }

  Iterate at(Indices columns, Vec coef, double ridge) const;
  // It lists the `wanted` columns, and then any others that the model uses.
  Iterate from(const Model& model, double ridge, Indices wanted) const;
  Fit fit_of(const Iterate& point) const;

  // Minus the gradient of half the value, for the point's columns, and then for some more.
  Vec neg_gradient(const Iterate& point, const Indices& more = {}) const;
  // The same from RowSums::gradients(), for a point on all the columns in order.
  Vec neg_gradient_from(const Mat& sums, const Iterate& point) const;
  // The same for each of the set's columns, in a row, and without the ridge term.
  Mat set_neg_gradient(const Iterate& point) const;
  Mat outside_neg_gradient(const Iterate& point) const;  // With zeros for the point's own columns.

  // Of half the loss, between the columns and the last `fresh` of them. `damping` is a share of a typical
  // row's curvature, and is added to every row's.
  Mat hessian(const Expansion& at, const Indices& columns, Index fresh, double damping) const;
  // The same for all of them, with the ridge term.
  Mat hessian(const Iterate& point, const Indices& columns, double damping) const;

  struct HessianBlocks {
    Mat cross;  // Between the set's columns and the point's.
    Mat own;    // Each of the set's columns' block with itself, side by side.
  };
  HessianBlocks hessian_blocks(const Iterate& point, double damping) const;

  Indices coordinates(const Indices& positions) const;

 private:
  using Pair = std::pair<Index, Index>;

  Mat curvatures(const Expansion& at, double damping) const;
  void scale_rows(const Indices& columns, Range rows, const ConstVecRef& by, MatRef out) const;
  // Several targets that each tie their rows make do with the bound.
  bool has_ties() const { return loss_.has_ties() && width_ == 1; }
  Mat ties_of(const Expansion& at, const Indices& columns) const;
  Mat in_basis(const Mat& by_target) const;
  Vec with_ridge(Vec neg_gradient, const Iterate& point) const;

  const NewtonPath& path_;
  GatheredSet& set_;
  const Mat& x_;
  const Loss& loss_;
  std::unique_ptr<RowLoss> bound_;
  Index ones_;
  Index width_;
  Mat basis_;  // targets × width, for tied targets.
  // The pairs of a column's coefficients whose second derivative is not zero: first each with itself.
  std::vector<Pair> pairs_;
  Indices layout_;
  Vec unit_;  // One over the norm; zero for a constant column.
  double least_pivot_ = 0;
};

}  // namespace bestlin
