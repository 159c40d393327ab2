// The steps that projections are made of, and the way in which solvers call one.
#pragma once

#include "bestlin/constraint.hpp"
#include "linalg/types.hpp"

namespace bestlin {

// Zeroes all but the k largest magnitudes. Ties go to the lower index.
void keep_largest(VecRef values, Index k);
void project_on_simplex(VecRef values, double total);
// Shrinks values that are 0 or more until their weighted sum is at most the radius.
void shrink_to_radius(VecRef sizes, const Vec& weights, double radius);

// Projects, one target at a time unless the constraint couples them, and checks what comes back. A
// penalty shrinks the point by `step` × alpha instead.
void project_all(const Constraint& constraint, Mat& point, double step = 0);

}  // namespace bestlin
