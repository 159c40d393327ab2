#pragma once

#include "solver/newton/newton_steps.hpp"

namespace bestlin {

// The quadratic model of a WorkingSetLoss on an active set of its columns, for steps under a convex
// constraint. Its second derivative is that of some earlier point, and so is the factor of the face, until
// renew() is called.
class ActiveQuadratic {
 public:
  explicit ActiveQuadratic(const WorkingSetLoss& loss) : loss_(loss), columns_(sequence(0, loss.fixed())) {}

  const Indices& columns() const { return columns_; }  // The fixed ones, and then the active set.

  // Starts again at the point, on its columns.
  void renew(const Iterate& point);
  // Takes in the columns that the point has beyond the active set's.
  void extend(const Iterate& point);

  struct Step {
    Vec goal;
    double fall = 0;  // To first order in the loss.
    double multiplier = 0;
    bool is_solved = true;
  };
  // To the model's minimum, within a share `tol` of the value.
  Step step(const Iterate& point, const Vec& neg_gradient, const Traits& constraint, double tol);
  // Rescales the curvature to agree with a step, and the fall in the negative gradient that came with it.
  void learn(const Vec& step, const Vec& fall);

 private:
  Index first() const { return loss_.fixed() * loss_.width(); }

  std::optional<Vec> step_on_face(const Vec& start, const Vec& slope, const Vec& costs, const Vec& extra);

  const WorkingSetLoss& loss_;
  Indices columns_;
  std::optional<Expansion> anchor_;
  Mat fixed_hessian_;
  Mat whitener_;  // Of that.
  Mat on_fixed_;  // The active set's second derivative with the fixed columns, whitened.
  Vec unit_;      // A coefficient over its coordinate in the model.
  Mat gram_;      // With the fixed columns eliminated, and a diagonal of ones.
  double stiffness_ = 1;
  Cholesky face_;
  double face_ridge_ = 0;
  std::optional<double> face_curvature_;  // Along the last step, if step_on_face() found it.
};

}  // namespace bestlin
