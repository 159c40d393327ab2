// Newton's method with no constraint. A second derivative is kept for as long as it serves, and BFGS updates
// correct it meanwhile.
#pragma once

#include "linalg/cholesky.hpp"
#include "solver/newton/copy_loss.hpp"

namespace bestlin {

// Factors a second derivative, passing over each coordinate of which the earlier ones leave too little.
class Metric {
 public:
  Metric(const Mat& hessian, double least_pivot);

  const Indices& members() const { return factor_.members(); }
  // R⁻ᵀ, with a column for each coordinate: its product with a gradient has the length of that step's gain.
  Mat whitener() const;
  Mat whiten(const Mat& gradients) const {
    return factor_.forward(pick_rows(unit_.asDiagonal() * gradients, members()));
  }

  Vec step(Vec descent) const;
  // After a step, and the fall in the descent that came with it.
  void learn(Vec step, Vec fall);

 private:
  Vec unit_;
  Cholesky factor_;
  std::vector<std::pair<Vec, Vec>> lessons_;
};

struct RefitGoal {
  Tolerance tolerance;
  Index most_steps;
  bool positive = false;
  double bar = kInfinity;  // It gives up once the value is not going to get below this.
};

// The minimum on the point's columns. Under positivity, those that reach zero leave.
Trial refit(const CopyLoss& loss, Trial point, const RefitGoal& goal,
            std::optional<Metric> metric = std::nullopt);

constexpr Index kNewtonSteps = 500;
constexpr double kLeastDamping = 1e-15;  // It only keeps every row's curvature positive.

}  // namespace bestlin
