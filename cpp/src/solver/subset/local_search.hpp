// The one local search for the best k groups: forward selection, and then exchanges until none helps. That is
// sequential replacement (Miller 2002, "Subset Selection in Regression"), or the local combinatorial search
// of Hazimeh and Mazumder (2020).
#pragma once

#include "solver/subset/subset_model.hpp"

namespace bestlin {

// What the last scan showed.
struct LocalOptimum {
  bool is_proved = false;  // Whether every addition, removal and exchange was ruled out.
  bool is_close = false;
  double next_gain = 0;
};

LocalOptimum local_search(SubsetModel& model, const MoveRule& rule, const SearchBudget& budget = {});

void forward_selection(SubsetModel& model, const MoveRule& rule, const SearchBudget& budget);

// Removes the cheapest members, but none of `spared`, until the rule allows the rest. Returns whether it
// does.
bool backward_elimination(ForcibleModel& model, const MoveRule& rule, const Indices& spared = {});

// What dropping the `surplus` cheapest members is likely to cost.
double cost_of_shrinking(Vec costs, Index surplus);

}  // namespace bestlin
