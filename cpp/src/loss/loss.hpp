// A loss other than least squares, as a function of the rows' linear predictors u. It never sees X.
// Least squares is the null pointer: its solvers work on Gram matrices, and need no Loss.
#pragma once

#include "bestlin/options.hpp"
#include "linalg/types.hpp"

namespace bestlin {

// One target on some rows.
struct Outcomes {
  Eigen::Map<const Vec> y;
  const double* weights;  // Null if all are 1.
};

// A loss to second order, with an entry for each row. The weights are included.
struct Expansion {
  double value = 0;
  Vec descent;    // Minus the derivative of half the value.
  Vec curvature;  // Its second derivative, or a stand-in that is never negative.
};

class Loss {
 public:
  // Twice the loss, which is the scale of an RSS.
  virtual double value(const Outcomes& outcomes, const ConstVecRef& u) const = 0;
  virtual Expansion expand(const Outcomes& outcomes, const ConstVecRef& u) const = 0;
  // The u of the intercept-only fit. It is finite even where that fit has no minimum.
  virtual double best_constant(const Outcomes& outcomes) const = 0;
  // The curvature of a row of weight 1 where the loss bends most. Damping and step sizes are shares of it.
  virtual double curvature_scale() const = 0;
  // Turns u into predictions of y.
  virtual void predict(VecRef u) const = 0;

 protected:
  ~Loss() = default;  // Losses hold no state, and are constants of the program.
};

// The loss that the options ask for. It lives as long as the program.
const Loss* loss_of(const CommonOptions& options);

// For messages between processes.
int number_of(const Loss* loss);
const Loss* loss_numbered(int number);

}  // namespace bestlin
