#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// The positions, the best first, of the `limit` highest scores above `floor`. Scores that agree to about
// seven digits tie, and ties go to the lower position, so that rounding does not decide between equal
// columns.
Indices ranked(const ConstVecRef& scores, Index limit, double floor);

// The same positions in rising order.
Indices highest(const ConstVecRef& scores, Index limit, double floor);

// The position at which the running sum of the weights passes `level`.
Index passing(const ConstVecRef& weights, double level);

}  // namespace bestlin
