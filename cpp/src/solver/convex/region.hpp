#pragma once

#include "solver/convex/smooth.hpp"

namespace bestlin {

// The feasible region of one Smooth: a constraint on its columns, and in its coordinates.
class Region {
 public:
  Region(const Traits& constraint, const Smooth& loss);

  bool is_convex() const { return traits_.set->convex(); }
  const Traits& traits() const { return traits_; }
  // With faces: the bounds on β, and what a unit of |β| takes from the budget.
  double lower(Index i) const { return traits_.faces->lower[i] * loss_.scale[i]; }
  double upper(Index i) const { return traits_.faces->upper[i] * loss_.scale[i]; }
  double price(Index i) const { return traits_.faces->weights[i] / loss_.scale[i]; }

  // For a penalty it is the proximal map, after a gradient step of this length in the constraint's units.
  Mat project(const Mat& beta, double step = 0) const;

  // What a unit of a penalty's norm costs, and what β does. Both are 0 for a set.
  double rate() const { return traits_.rate(loss_.penalty_unit); }
  double penalty(const Mat& beta) const;
  // In the value, from one point to another, given the sum of the negative gradients there.
  double fall(const Mat& from, const Mat& to, const Mat& neg_gradients) const {
    return (to - from).cwiseProduct(neg_gradients).sum() - 2 * (penalty(to) - penalty(from));
  }
  // For the minimum over a ball: the rate of the penalty that has the same one.
  double multiplier(const Mat& beta, const Mat& neg_gradient) const;

  // A bound on the loss less its minimum, if the constraint offers one. Rounding in the gradient is taken in
  // favour of optimality: else a large radius or an infinite bound would magnify it into a gap that no solver
  // could close. `hidden` is the most that this may have hidden.
  std::optional<double> gap(const Mat& beta, const Mat& neg_gradient) const;
  double hidden(const Mat& beta, const Mat& neg_gradient) const;
  bool is_solved(const Mat& beta, const Mat& neg_gradient, double tol) const;

 private:
  std::optional<double> reach(const Mat& direction) const;
  double ridge_bound(const Mat& neg_gradient) const;
  double penalty_reach(const Mat& beta, const Mat& neg_gradient) const;

  const Smooth& loss_;
  Traits traits_;
};

}  // namespace bestlin
