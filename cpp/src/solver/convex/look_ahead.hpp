// Tells which columns a lasso path will want next, and how far they will take it. It is the sequential strong
// rule (Tibshirani and others 2012), which takes any gradient to change as fast as the level, made sharper:
// each goes on along its own secant, with a margin that follows the errors of the last forecast.
#pragma once

#include "linalg/types.hpp"

namespace bestlin {

class LookAhead {
 public:
  // `correlations` is the negative gradient over the prices, at some point of the path. It is 0 for columns
  // that are in the working set.
  void observe(double level, Vec correlations);
  double level() const { return latest_.level; }

  struct Plan {
    Indices columns;
    double level;  // They should suffice down to this.
  };
  // With at most `quota` of the columns for which `is_outside` is positive, and no further than `lowest`.
  Plan plan(const Vec& is_outside, Index quota, double lowest);

 private:
  struct Point {
    double level = 0;
    Vec correlations;
  };

  Point latest_;
  Point previous_;
  Point origin_;  // Of the last forecast.
  Vec slopes_;
  double margin_ = 0.3;  // For each unit by which the level falls.
};

}  // namespace bestlin
