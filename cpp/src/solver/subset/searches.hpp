// The solvers for Sparse and GroupSparse. Their tasks are of one family, in order of ridge and then of size.
#pragma once

#include "solver/lockstep.hpp"

namespace bestlin {

std::unique_ptr<Searcher> make_exchange_search(const Objective& objective, Range targets,
                                               std::vector<Task*> tasks, const Settings& settings);
std::unique_ptr<Searcher> make_fold_search(const Objective& objective, Range targets,
                                           std::vector<Task*> tasks, const Settings& settings);
std::unique_ptr<Searcher> make_group_search(const Objective& objective, Range targets,
                                            std::vector<Task*> tasks, const Settings& settings);

// For Method::absorbing. It makes its own passes.
void search_absorbing(const Objective& objective, Range targets, const std::vector<Task*>& tasks,
                      const Settings& settings);

// Takes over the solutions that the searchers have marked as needing the rows.
void finish_subsets_on_rows(const Objective& objective, Range targets, const std::vector<Task*>& tasks,
                            const Settings& settings);

}  // namespace bestlin
