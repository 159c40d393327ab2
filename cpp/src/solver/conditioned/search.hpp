// The solver for Sparse with side conditions, under least squares.
#pragma once

#include "solver/lockstep.hpp"

namespace bestlin {

// For one target. The tasks are of one family, in order of ridge and then of size.
std::unique_ptr<Searcher> make_conditioned_search(const Objective& objective, Range targets,
                                                  std::vector<Task*> tasks, const Settings& settings);

// Takes over a solution that it has marked as needing the rows.
void finish_conditioned(const Objective& objective, Range targets, Task& task, const Settings& settings);

}  // namespace bestlin
