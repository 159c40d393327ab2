// The exact second derivative of a loss along some columns, factored without squaring their condition.
#pragma once

#include "linalg/cholesky.hpp"

namespace bestlin {

// A loss's second derivative in the rows' linear predictors.
struct RowCurvature {
  Vec weights;  // The diagonal. For several classes, a row's typical entry.
  // Where rows are tied, it is the diagonal less MᵀM. This gives M x.
  std::function<Mat(const Mat& x)> ties{};
  // Where classes are tied, a row's is Σ weight × (e_c − e_d)(e_c − e_d)ᵀ over the pairs. This gives the
  // weights.
  std::function<Vec(Index c, Index d)> between{};
  Index classes = 1;
  bool ignores_intercept = false;
};

// Newton's step for a negative gradient.
struct NewtonStep {
  Mat step;
  Mat explained;    // H × step. It falls short of the negative gradient along dependent columns.
  double gain = 0;  // stepᵀ H step
};

// Its matrices have a row for each column of x. They have a column for each class, or else any number.
class Hessian {
 public:
  // A column is dependent if the others leave no more of its length than its share in `errors`.
  // Without `errors`, steps leave out any column that is nearly dependent. That is quicker, and bounds still
  // hold.
  Hessian(const Mat& x, const RowCurvature& curvature, const Vec& ridge, const Vec& errors);

  Index rank() const { return factor_.size(); }
  // Whether it is well-conditioned, but for the directions that the loss never sees.
  bool is_definite() const { return !is_whitened_; }
  const Vec& diagonal() const { return diagonal_; }
  // The most that errors of one unit in each column's negative gradient, as a share of its length, can seem
  // to gain.
  double amplification() const { return inverse_.squaredNorm(); }

  NewtonStep step(const Mat& neg_gradient) const;
  NewtonStep step_within(const Mat& directions, const Mat& neg_gradient) const;
  // R with RᵀR = H, for the classes one after another, and the y with Rᵀy = negative gradient.
  Mat root() const;
  Mat whiten(const Mat& neg_gradient) const;

 private:
  void factor(const Mat& x, const RowCurvature& curvature, const Mat& ridge_rows, double least_pivot);
  Index basis_size() const { return is_whitened_ ? upper_.rows() : units_.size(); }

  Index classes_;
  Vec diagonal_;
  Vec units_;  // One over the columns' lengths.
  // Nearly dependent columns are replaced by an orthonormal basis: x × units = basis × upper.
  bool is_whitened_ = false;
  Indices independent_;
  Mat upper_;
  Mat inverse_;
  Mat matrix_;  // On that basis, or else on the columns, and scaled to a diagonal of about 1.
  Vec scales_;
  Cholesky factor_;
};

}  // namespace bestlin
