// Decides whether some coefficients solve a convex Problem. It knows nothing of how they were found.
//
// By duality, any normal z of the set bounds the objective's excess over its minimum: by z's slack, plus
// (d − z)ᵀ H⁻¹ (d − z) / 2, where d is the negative gradient and H any curvature that the loss keeps along
// that step. With z = d this is the duality gap, and with z = 0 it is Newton's decrement.
#pragma once

#include "verify/shared_curvature.hpp"

namespace bestlin {

struct Verdict {
  enum class Finding {
    minimum,
    no_minimum,  // The loss falls for ever along some direction that the set allows.
    undecided,
  };
  Finding finding = Finding::undecided;
  bool rules_out_tails =
      false;  // Whether every direction in which the loss could fall for ever was examined.
  double deviance = 0;
  double penalty = 0;
  double excess = 0;    // A bound on half the value, less its minimum.
  double rounding = 0;  // How much of that float64 cannot resolve.
  // The excess that may pass once no method does better: the tolerance, and the error in measuring the loss.
  double last_allowance = 0;
  double level = 0;  // For a ball: what a unit more of its radius would gain.
  Indices movable;   // The variables that the set does not hold in place, where those were sought.

  double value() const { return deviance + penalty; }
};

// What the caller has read from the rows already. Any may be null.
struct AtHand {
  const ColumnCopy* copy = nullptr;  // Of all the variables and rows.
  const SharedFactor* factor = nullptr;
  const SharedCurvature* neighbours = nullptr;
};

// `slope` is that at `coef`, from the rows.
Verdict verify(const Problem& problem, const Mat& coef, Slope slope, double tol, const AtHand& at_hand = {});

// For a fit that has come to no finding: settles whether there is a minimum, as far as that can be told.
void decide_tails(const Problem& problem, Verdict& verdict);

// Whether a Hessian on so many variables has no room, or would dwarf a sparse X.
bool is_hessian_out_of_reach(const Problem& problem, Index variables);

// Whether the set holds the coefficients, to within the rounding of its projection.
bool is_feasible(const Problem& problem, const Mat& coef);

}  // namespace bestlin
