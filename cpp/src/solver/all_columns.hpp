#pragma once

#include "solver/families.hpp"
#include "solver/working_set.hpp"

namespace bestlin {

// Whether a family that works on all the columns should be given their Gram matrix.
bool wants_whole_gram(const Objective& objective, const Family& family);

// Solves a job that has all the targets. `whole` holds every free column, or is null. Unless the family
// couples the targets or treats them alike, the job comes back as one for each.
std::vector<Job> solve_on_all_columns(const Objective& objective, const WorkingSet* whole, const Job& job,
                                      const Settings& settings);

}  // namespace bestlin
