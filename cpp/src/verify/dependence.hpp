// A column that counts as dependent may differ from the others by its rounding errors. The slope which that
// leaves is no fault of the fit.
#pragma once

#include "verify/column_copy.hpp"

namespace bestlin {

// Each matrix has a row for each variable that took a step of Newton's.
struct StepSlopes {
  const Mat& neg_gradient;
  const Mat& wanted;     // The same, less the set's normal.
  const Mat& explained;  // By the step.
  double residual_length;
};

// The part of the wanted slope that the step did not explain, and that rounding does.
Mat forgiven_slope(const Problem& problem, const ColumnCopy& copy, const Indices& variables,
                   const Curvature& curvature, const StepSlopes& slopes);

}  // namespace bestlin
