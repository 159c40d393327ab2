#pragma once

#include "verify/column_copy.hpp"

namespace bestlin {

enum class StepMethod {
  active_set,   // Exact and quick, where the set has flat sides. Other sets take the next.
  multipliers,  // Slower, and no scales are too far apart for it.
};

// The minimum over the set of the loss's quadratic model at `coef`. The matrices have a row for each of the
// `variables`, which rise and include the unconstrained ones. The others are zero.
Mat quadratic_step(const Problem& problem, const Indices& variables, const Mat& coef, const Mat& neg_gradient,
                   const Curvature& curvature, StepMethod method);

}  // namespace bestlin
