#pragma once

#include "solver/subset/moves.hpp"

namespace bestlin {

// Walks among the supports of one size, drawing each member by its posterior odds, and keeps the best that it
// meets. Worse supports on the way lead to columns that help only together.
void anneal(Tableau& tableau, SubsetGoal goal, Random& random);

}  // namespace bestlin
