// Decides whether some coefficients solve a convex Problem. It knows nothing of how they were found.
//
// By duality, any normal z of the set bounds the objective's excess over its minimum: by z's slack, plus
// (d − z)ᵀ H⁻¹ (d − z) / 2, where d is the negative gradient and H any curvature that the loss keeps along
// that step. With z = d this is the duality gap, and with z = 0 it is Newton's decrement.
#pragma once

#include "verify/shared_curvature.hpp"
#include "verify/verdict.hpp"

namespace bestlin {

// What the caller has read from the rows already. Any may be null.
struct AtHand {
  const ColumnCopy* copy = nullptr;  // Of all the variables and rows.
  const SharedFactor* factor = nullptr;
  const SharedCurvature* neighbours = nullptr;
};

// `slope` is that at `coef`, from the rows.
Verdict verify(const Problem& problem, const Mat& coef, Slope slope, double tol, const AtHand& at_hand = {});

}  // namespace bestlin
