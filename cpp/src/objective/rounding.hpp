#pragma once

#include <cmath>

#include "linalg/types.hpp"

namespace bestlin {

// The sizes of the rounding errors in a least-squares problem on unit-norm columns. Every tolerance is either
// relative to what is left to explain, or one of these.
struct Rounding {
  // An entry of a Gram matrix that was summed over many rows, with a margin.
  static constexpr double kGram = 16 * kEpsilon;

  double gram = kGram;
  double length = 0;  // Of the targets, after centring and regressing out the kept columns.
  double target = 0;  // The length of the errors that the targets came with.

  // In a correlation with the residual, and in the RSS, where these are formed from the Gram matrix.
  double correlation(const ConstMatRef& beta) const { return gram * (length + beta.lpNorm<1>()); }
  double value(const ConstMatRef& beta) const { return gram * (length * length + beta.squaredNorm()); }

  // Whether an RSS that was summed over the rows is only rounding, so that no other model can be told from
  // it.
  bool is_perfect(double rss) const { return std::sqrt(rss) <= 1e-13 * length + target; }
};

// No column with less variance left than this is looked at. Above it, each is held to its own rounding.
constexpr double kLeastVariance = 16 * Rounding::kGram;

}  // namespace bestlin
