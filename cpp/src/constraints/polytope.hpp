// A Polytope on some of its columns, while the others rest at zero.
#pragma once

#include "constraints/traits.hpp"
#include "linalg/quadratic_program.hpp"

namespace bestlin {

// On β = scale × θ: the inequalities, the equalities, and then the bounds.
LinearRows polytope_rows(const LinearConstraints& constraints, const Indices& columns, const Vec& scale);

// The combination of the matrices' rows that those rows' multipliers give, for every feature.
Vec polytope_normal(const LinearConstraints& constraints, const Vec& multipliers, Index features);

// Whether the set allows a column to stay out of a program, as most that have a bound of zero will.
inline bool rests_at_zero(const Faces& bounds, Index j) {
  return bounds.lower[j] == 0 || bounds.upper[j] == 0;
}

// A point of the set that uses few of the `free` columns, or none if the set is empty.
std::optional<Vec> polytope_point(const LinearConstraints& constraints, Index features, const Indices& free);

// Throws if a program on this many columns would be too large.
void check_program_size(Index columns);

}  // namespace bestlin
