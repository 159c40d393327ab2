// The set's side of the optimality conditions: at a minimum, the negative gradient is a normal of the set, or
// a subgradient of the penalty.
#pragma once

#include "verify/problem.hpp"

namespace bestlin {

// A direction z with z·(x − θ) − penalty(x) + penalty(θ) ≤ slack for every x of the set that could be the
// minimum. Any one gives a bound: slack, and what the loss's curvature makes of the negative gradient less z.
struct Normal {
  Mat direction;  // For the variables that the set covers.
  double slack = 0;
  double level = 0;  // For a norm: what a unit more of it would gain.
};

// The normals of the set at some coefficients.
class NormalCone {
 public:
  using Take = std::function<bool(const Normal&)>;

  // `value` is twice the objective at `coef`.
  NormalCone(const Problem& problem, const Mat& coef, double value)
      : problem_(problem), coef_(coef), value_(value) {}

  // Normals that are near the negative gradient, where an error e along a variable costs e² / (2 × its
  // stiffness). They are offered one by one, until `take` returns true.
  void offer(const Mat& neg_gradient, const Vec& stiffness, const Take& take);

 private:
  void offer_new(const Mat& neg_gradient, const Vec& stiffness, const Take& take) const;

  const Problem& problem_;
  const Mat& coef_;
  double value_;
  std::vector<Normal> known_;   // Of a polytope.
  std::vector<Mat> exhausted_;  // The gradients whose normals are all among those.
};

// Whether its normals are found column by column, or group by group, so that most may be seen to stay put.
bool has_plain_normals(const Traits& traits);

}  // namespace bestlin
