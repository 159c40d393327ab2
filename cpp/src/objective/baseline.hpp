#pragma once

#include "objective/objective.hpp"

namespace bestlin {

// The intercept-only fit under a Loss, for some targets of one objective.
struct Baseline {
  Vec constants;  // Zero without an intercept.
  double value = 0;
  double left = 0;      // As in Expansion.
  double deviance = 0;  // Likewise.
  double least = 0;     // What values leave out.
  double observations = 0;
  double ridge_unit = 1;
  double curvature = 1;  // Of a typical row of weight 1. Damping is a share of it.
  // Errors in a value are measured against this where the value itself is small.
  double magnitude = 0;
};

// It checks the outcomes first.
Baseline baseline_of(const Loss& loss, Outcomes outcomes, bool has_intercept);

// Gives the model the best intercepts for its coefficients. A set that does not hold zero can put a start so
// far from the outcomes that a loss overflows, or has no curvature.
void refit_constants(const Loss& loss, const Objective& objective, Range targets, Model& model);

}  // namespace bestlin
