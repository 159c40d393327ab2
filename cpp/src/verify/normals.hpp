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

// Normals that are near the negative gradient, where an error e along a variable costs e² / (2 × its
// stiffness). They are offered one by one, until `take` returns true. `value` is twice the objective at
// `coef`.
void offer_normals(const Problem& problem, const Mat& coef, double value, const Mat& neg_gradient,
                   const Vec& stiffness, const std::function<bool(const Normal&)>& take);

// Whether its normals are found column by column, or group by group, so that most may be seen to stay put.
bool has_plain_normals(const Traits& traits);

}  // namespace bestlin
