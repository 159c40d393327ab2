// The optimality (Karush-Kuhn-Tucker) conditions of a convex set whose solutions are sparse.
#pragma once

#include <cmath>

#include "constraints/traits.hpp"

namespace bestlin {

// What a unit of the set's budget would gain on each column, or group. For a box, any gain at all.
Vec dual_norms(const Traits& traits, const Mat& neg_gradient, const Vec& scale);

// What a unit of the budget gains among the `inside` columns or groups. Those that cost nothing do not count.
double multiplier_among(const Traits& traits, const Vec& norms, const Indices& inside);

// The gradient, with errors of up to `noise` taken in favour of optimality.
Mat denoised(const Traits& traits, const Mat& neg_gradient, double noise);

// The minimum on some columns is the minimum on all, once no other column or group scores above the
// multiplier. This is the check that follows a screening rule in Tibshirani and others (2012).
struct KktCheck {
  // `inside` lists the columns that it was solved on, and `rate` is what a unit of a penalty's norm costs.
  KktCheck(const Traits& traits, const Mat& neg_gradient, const Vec& scale, const Indices& inside,
           const Indices& kept, double noise, double rate);

  bool is_violated() const { return scores.size() > 0 && scores.maxCoeff() > multiplier; }
  // Those that score just under the multiplier will often cross it after the next solve.
  double near(double share) const { return multiplier - share * std::abs(multiplier); }

  Vec scores;  // The dual norms of those outside; −∞ for the rest.
  double multiplier;
};

}  // namespace bestlin
