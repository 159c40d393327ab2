#pragma once

#include "constraints/traits.hpp"
#include "objective/objective.hpp"

namespace bestlin {

// The convex problem that a fit must solve. For a convex set that is the whole one. For a set of subsets it
// is the fit on the chosen columns, or atoms, within their bounds. Under a rank it is the fit within the
// span of its own coefficients.
struct ConvexPart {
  Indices columns;  // Rising, and none of them kept.
  Traits traits;    // Of the set on those columns. Any other set stands for itself.
};

ConvexPart convex_part(const Traits& traits, const Objective& objective, const Model& model,
                       const Mat& atoms);

// Whether the model has no more columns, groups or atoms than a set of subsets allows.
bool keeps_to_count(const Traits& traits, const Objective& objective, const Model& model, const Mat& atoms);

}  // namespace bestlin
