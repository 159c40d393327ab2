// A bound for problems whose Gram matrix G has no eigenvalue below some δ > 0. With A = G − δI, any β, and
// g = b − Aβ, no r columns have a value below total − βᵀAβ − the r largest g²/δ. It is the dual of the
// perspective relaxation (Pilanci, Wainwright and El Ghaoui 2015).
#pragma once

#include "linalg/types.hpp"

namespace bestlin {

struct DualBound {
  // `base` is total − βᵀAβ, less its rounding error.
  DualBound(double base, Vec given_gains, Index places);

  // For the subsets that hold a column, and those that lack it.
  double with(Index j) const { return value + std::max(last_in - gains[j], 0.0); }
  double without(Index j) const { return value + std::max(gains[j] - first_out, 0.0); }

  Vec gains;
  double value = 0;
  double last_in = 0;
  double first_out = 0;
};

struct Relaxation {
  ConstMatRef gram;
  ConstVecRef correlation;
  double total;
  double delta;
  Index places;

  // Moves β towards the best bound, until that passes `bar` or plainly never will. `threshold` is the size at
  // which a coefficient takes up a whole place, or 0 at first. Returns g.
  Vec improve(VecRef beta, double& threshold, double bar, Index rounds) const;
};

// A δ that is sure, or 0. `error` bounds the rounding in the matrix's eigenvalues.
double least_eigenvalue(const ConstMatRef& gram, double error);

}  // namespace bestlin
