#pragma once

#include "bestlin/selection.hpp"
#include "objective/objective.hpp"

namespace bestlin {

// For each member of the support, the `wanted` columns that would best stand in for it.
std::vector<std::vector<Substitute>> find_substitutes(const Objective& objective, const Indices& support,
                                                      double ridge, Index wanted);

}  // namespace bestlin
