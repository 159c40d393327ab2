// What the verifier has established of some coefficients.
#pragma once

#include "verify/problem.hpp"

namespace bestlin {

struct Verdict {
  enum class Finding {
    minimum,
    no_minimum,  // The loss falls for ever along some direction that the set allows.
    undecided,
  };
  double deviance = 0;
  double penalty = 0;
  Finding finding = Finding::undecided;
  // Whether every direction in which the loss could fall for ever was examined.
  bool rules_out_tails = false;
  double excess = 0;    // A bound on half the value, less its minimum.
  double rounding = 0;  // How much of that float64 cannot resolve.
  // The excess that may pass once no method does better: the tolerance, and the error in measuring the loss.
  double last_allowance = 0;
  double level = 0;   // For a ball: what a unit more of its radius would gain.
  Indices movable{};  // The variables that the set does not hold in place, where those were sought.

  double value() const { return deviance + penalty; }
};

}  // namespace bestlin
