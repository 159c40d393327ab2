// Safe screening (Atamtürk and Gómez 2020): narrows the columns among which the best subset lies, before any
// branching.
#pragma once

#include "solver/proof/node.hpp"
#include "solver/task.hpp"

namespace bestlin {

// The start's columns, and all that could be in a better subset; rising. Under a ridge, a few passes rule
// most of a wide X out without its Gram matrix, and raise `bound`.
Indices safe_screen(const Objective& objective, Index target, Index k, double ridge, const Solution& start,
                    double& bound);

// The same for a ranking of single columns.
Indices best_alone(const Objective& objective, Index target, double ridge, const Solution& start,
                   Index wanted);

// Leaves one of each set of columns that are the same up to scale. Only without a ridge can that be done.
void drop_copies(Node& root, const Incumbents& incumbents);

}  // namespace bestlin
