#pragma once

#include "loss/loss.hpp"

namespace bestlin {

// Least squares, for the few methods that work on rows and not on a Gram matrix.
class SquaredLoss final : public RowLoss {
 public:
  using RowLoss::RowLoss;
  Vec first_constants() const override { return outcomes().means(); }

 private:
  Expansion expand(const Mat& u) const override {
    const Mat residuals = outcomes().y - u;
    Expansion there;
    there.neg_gradient = outcomes().weights.asDiagonal() * residuals;
    there.values = there.neg_gradient.cwiseProduct(residuals).colwise().sum();
    there.curvature = outcomes().weights.replicate(1, u.cols());
    return there;
  }
};

}  // namespace bestlin
