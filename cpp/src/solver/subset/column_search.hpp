// How hard each effort searches a working set for the best k columns, under least squares.
#pragma once

#include "solver/subset/column_model.hpp"
#include "solver/subset/local_search.hpp"

namespace bestlin {

constexpr Index kRestarts = 25;
constexpr Index kLargeModel = 200;  // Restarts nearly always move it, gain little, and cost a check each.

// For folds: only the cheapest members are tried, and not for long.
SearchBudget brief_budget(Index k);

// From a local optimum. Returns how many of the tries did not come back to it.
Index restart(ColumnModel& model, Index k, Index tries, Random& random);

// Many restarts, and then simulated annealing.
void search_deeply(ColumnModel& model, Index k, Random& random);

// All that the effort asks for, when the working set holds every column.
void search_whole_set(ColumnModel& model, Index k, Effort effort, Random& random);

}  // namespace bestlin
