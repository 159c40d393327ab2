#pragma once

#include "objective/objective.hpp"
#include "solver/task.hpp"
#include "stats/evidence.hpp"

namespace bestlin {

// The likeliest of some best subsets, of sizes that double. The prior is over p columns.
Solution likeliest_subset(const Objective& objective, const Evidence& evidence, Index p, Settings settings);

}  // namespace bestlin
