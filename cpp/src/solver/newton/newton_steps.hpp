// Newton's method on a WorkingSetLoss.
#pragma once

#include "linalg/cholesky.hpp"
#include "solver/newton/working_set_loss.hpp"

namespace bestlin {

constexpr double kLeastDamping = 1e-15;  // It only keeps every row's curvature positive.

// BFGS updates of an inverse second derivative, by the two-loop recursion of Nocedal (1980).
class SecantPairs {
 public:
  // `inverse` applies the one that they correct.
  Vec step(Vec neg_gradient, const std::function<Vec(const Vec&)>& inverse) const;
  // After a step, and the change in the gradient that came with it. Only the `most` latest are kept.
  void learn(const Vec& step, const Vec& change, Index most);

 private:
  std::vector<std::pair<Vec, Vec>> pairs_;
};

// The Cholesky factor of a second derivative, which passes over each coordinate of which the earlier ones
// leave too little. BFGS updates correct it.
class InverseHessian {
 public:
  InverseHessian(const Mat& hessian, double least_pivot);

  const Indices& members() const { return factor_.members(); }
  // R⁻ᵀ, with a column for each coordinate: its product with a gradient has the length of that step's gain.
  Mat whitener() const;
  Mat whiten(const Mat& gradients) const {
    return factor_.forward(pick_rows(unit_.asDiagonal() * gradients, members()));
  }

  Vec step(Vec neg_gradient) const;
  void learn(const Vec& step, const Vec& change) {
    pairs_.learn(step, change, std::numeric_limits<Index>::max());
  }

 private:
  Vec unit_;
  Cholesky factor_;
  SecantPairs pairs_;
};

// What the Newton models on a WorkingSetLoss share. Each one's propose() sets the goal of its step.
class LossModel : public NewtonModel {
 public:
  LossModel(const WorkingSetLoss& loss, Iterate start) : loss_(loss), point_(std::move(start)) {}

  // Runs the Newton loop, once, and gives up the point where it ended.
  Iterate minimise(const NewtonOptions& options);

  double value() const override { return point_.value(); }
  double left() const override { return point_.left(); }
  double try_step(double length) override;
  void accept() override;
  double largest_move() const override { return trial_.largest_move_from(point_); }

 protected:
  // At the point. If a step led there, it passes that to learn(), with the change in the gradient.
  const Vec& neg_gradient();
  virtual void learn(const Vec& /*step*/, const Vec& /*change*/) {}
  const Iterate& trial() const { return trial_; }
  void forget_neg_gradient();  // After the point's columns have changed.

  const WorkingSetLoss& loss_;
  Iterate point_;
  Vec goal_;

 private:
  Iterate trial_;
  std::optional<Vec> neg_gradient_;
  std::optional<Vec> last_step_;  // Since neg_gradient_ was measured.
};

struct RefitGoal {
  Tolerance tolerance;
  Index most_steps;
  bool positive = false;
  double bar = kInfinity;  // It gives up once the value is not going to get below this.
};

// The minimum on the point's columns, by quasi-Newton steps. Under positivity, those that reach zero leave.
Iterate refit(const WorkingSetLoss& loss, Iterate point, const RefitGoal& goal,
              std::optional<InverseHessian> inverse = std::nullopt);

}  // namespace bestlin
