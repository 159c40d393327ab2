// A convex quadratic under linear constraints, by Goldfarb and Idnani's dual active-set method.
//
// It needs no feasible start, and its orthogonal updates never square the condition of the constraints.
#pragma once

#include "linalg/cholesky.hpp"
#include "linalg/linear_rows.hpp"

namespace bestlin {

// Of matrix + diag(extra) + `proximal`, with that last raised until the factor takes in every index.
Cholesky definite_factor(const Mat& matrix, const Vec& extra, double proximal);

class QuadraticProgram {
 public:
  enum class Outcome { solved, infeasible, unfinished };

  // The curvature H is that of definite_factor(). Its `proximal` pulls each answer towards its origin, so
  // solving again from the answer takes its effect away.
  QuadraticProgram(const Mat& matrix, const Vec& extra, double proximal, LinearRows rows);
  // With the identity for H.
  QuadraticProgram(Index size, LinearRows rows);

  // Minimises (x − origin)ᵀ H (x − origin) / 2 − gᵀ (x − origin) for the negative gradient g, from the last
  // call's active rows.
  Outcome minimise(const Vec& origin, const Vec& neg_gradient);

  const LinearRows& rows() const { return rows_; }
  const Vec& x() const { return x_; }
  // One for each row: positive at its upper end, and negative at its lower. Where the rows are infeasible,
  // these weights combine them into a contradiction.
  const Vec& multipliers() const { return multipliers_; }

 private:
  // A row at one of its ends, as nᵀx ≤ limit with n = sign × a.
  struct Side {
    Index row;
    double sign;
  };

  void start(Mat basis);
  double limit(Side side) const { return side.sign > 0 ? rows_[side.row].high : -rows_[side.row].low; }
  double excess(Side side, const Vec& x) const { return side.sign * rows_[side.row].times(x) - limit(side); }
  double magnitude(Side side) const { return rows_[side.row].magnitude(x_) + std::abs(limit(side)); }
  bool is_equality(Side side) const { return rows_[side.row].low == rows_[side.row].high; }
  Index active() const { return count(active_); }

  Vec signed_forces() const;
  Vec step_to_active_rows(const Vec& x) const;
  void solve_on_active_rows(const Vec& origin, const Vec& neg_gradient);
  Side nearer_side(Index row) const;
  Indices most_violated(const Indices& among, Index wanted) const;
  Vec coordinates_of(Side side, Index first, Index end) const;
  Index focus_on(const Indices& some);
  double error_in(Side side, const Vec& shares) const;
  bool is_rounding(Side side, const Vec& shares) const;
  bool enforce(Side side, Index end);
  void activate(Side side, Vec coordinates, const Vec& direction, double multiplier);
  void release(Index position);
  void finish();

  LinearRows rows_;
  Mat basis_;     // J, with Jᵀ H J = I. Its last columns are orthogonal to the active rows.
  Mat triangle_;  // The first columns of J, transposed, times the active rows.
  Vec reach_;     // For each row, a bound on the length of Jᵀ a.
  std::vector<Side> active_;
  // For each row, the excess that is no violation: any if it is active, and its rounding if those imply it.
  // That is a number and not a flag, because the rows that imply it may be released.
  Vec excused_;
  double travel_ = 0;  // The longest step in H's norm since x was corrected. Its errors are a share of this.
  Vec forces_;         // The active rows' multipliers.
  Vec x_;
  Vec multipliers_;
  Index steps_ = 0;
};

}  // namespace bestlin
