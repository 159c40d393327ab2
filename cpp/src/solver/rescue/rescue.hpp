// The method of last resort for a convex Problem. It is slow, and no conditioning or flat row misleads it.
#pragma once

#include "solver/task.hpp"
#include "verify/verifier.hpp"

namespace bestlin {

// Goes on from coefficients that the verifier refused, until it comes to a finding or nothing moves. It
// replaces both, and returns the number of steps.
Index rescue(const Problem& problem, Mat& coef, Verdict& verdict, const Settings& settings);

}  // namespace bestlin
