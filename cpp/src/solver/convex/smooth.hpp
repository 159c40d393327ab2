#pragma once

#include <unordered_map>

#include "solver/working_set.hpp"

namespace bestlin {

// A quadratic loss for the solvers that work by projections. Its Gram matrix is in memory, or else is
// applied by passes over X. Points are β; a constraint reads β / scale.
class Smooth {
 public:
  // On a working set, whose correlations may be those of other targets.
  Smooth(const WorkingSet& set, Range targets, double ridge);
  // On all the free columns, by passes.
  Smooth(const Objective& objective, Range targets, double ridge);
  // Any quadratic in one target. It needs an anchor.
  Smooth(const Mat& of, Indices on, Vec ridge, Vec scales, double weight);

  // Measures everything from this point, so that rounding scales with the residual there and not with y.
  void anchor(const Mat& beta, const Residual& residual);
  void anchor(const Mat& beta, Mat neg_gradient, double value);
  bool is_anchored() const { return origin_.size() > 0; }

  Index size() const { return count(columns); }
  Mat curvature_times(const Mat& beta) const;
  // Minus the gradient.
  Mat neg_gradient(const Mat& beta) const { return origin_neg_gradient_ - curvature_times(step_to(beta)); }
  double value(const Mat& beta, const Mat& neg_gradient) const {
    return origin_value_ - step_to(beta).cwiseProduct(origin_neg_gradient_ + neg_gradient).sum();
  }
  // What is left to explain: the value, less what rounding may have added to it.
  double left(const Mat& beta, const Mat& neg_gradient) const {
    return std::max(value(beta, neg_gradient) - rounding.value(step_to(beta)), 0.0);
  }
  // The size of the rounding errors in a gradient.
  double noise(const Mat& beta) const {
    return 2 * rounding.correlation(step_to(beta)) + kEpsilon * origin_.norm();
  }

  // The warm start in a task, and the other way.
  Mat start_of(const Solution& solution) const;
  void store(Mat beta, Solution& solution) const;

  const Objective* objective = nullptr;
  Indices columns;
  const Mat* gram = nullptr;
  Mat correlation;
  Vec extra;  // What ridge adds to the diagonal.
  Vec scale;
  Rounding rounding;
  double penalty_unit;  // A penalty is this × alpha × its norm.

 private:
  Smooth(const Objective& of, Indices on, Range targets, double ridge);
  Mat step_to(const Mat& beta) const { return is_anchored() ? Mat(beta - origin_) : beta; }

  Mat origin_;  // Empty for zero.
  Mat origin_neg_gradient_;
  double origin_value_ = 0;
};

// How far an iterative solver may go, and how far it went.
struct Budget {
  explicit Budget(const Settings& settings) : tol(settings.tol), limit(settings.limit(50'000)) {}

  bool spend() {
    if (used >= limit) return false;
    ++used;
    return true;
  }

  double tol;  // A share of what is left to explain.
  Index limit;
  Index used = 0;
};

}  // namespace bestlin
