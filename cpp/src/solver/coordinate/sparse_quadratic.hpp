// A lasso with weighted rows on some columns of a sparse X, in memory that follows X alone. Coordinate
// descent (Friedman, Hastie and Tibshirani 2010) finds the nonzeros, and conjugate gradients on those give
// the digits.
#pragma once

#include "linalg/sparse_columns.hpp"

namespace bestlin {

// One coefficient, in the data's units.
struct Coordinate {
  Index column;
  double value;
  double cost;  // Of a unit of its size.
  double ridge;
  double least;  // 0 or −∞.
};

class SparseQuadratic {
 public:
  // The loss has this negative gradient and curvature in the rows' predictors, at the coordinates' values.
  SparseQuadratic(const SparseColumns& x, std::vector<Coordinate> coordinates, Vec neg_gradient,
                  Vec curvature, bool has_intercept);

  // Until what is left to gain seems less than this share of what has been. Returns whether it got there.
  bool minimise(double share);

  const std::vector<Coordinate>& coordinates() const { return coordinates_; }
  double intercept_step() const { return intercept_step_; }

 private:
  struct Sweep {
    double gain = 0;
    Index sign_changes = 0;
  };

  double neg_gradient(Index i) const;
  Sweep sweep();
  Vec moved_rows(const Indices& face, const Vec& step) const;
  Vec step_on(const Indices& face, const Vec& slope, double share) const;
  double descend_on_face(double share);

  const SparseColumns& x_;
  std::vector<Coordinate> coordinates_;
  Vec residuals_;  // The rows' negative gradient, but for the intercept's step.
  Vec curvature_;
  // The intercept is always at its best, which centres the columns without filling them in.
  double inverse_total_;  // Of the curvature; 0 without an intercept.
  double intercept_step_;
  Vec sums_;      // Of each column, times the curvature.
  Vec diagonal_;  // With the ridge.
  double gained_ = 0;
};

}  // namespace bestlin
