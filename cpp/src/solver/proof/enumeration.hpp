// The last two or three places of a subset, in closed form.
#pragma once

#include "solver/proof/node.hpp"

namespace bestlin {

// Offers each subset of a node with two places that rounding leaves room to beat the bar.
void try_pairs(const Node& node, Incumbents& incumbents);

// The same for three places, where the latest of them is among the last `pivots` open columns. None of those
// may need the rows.
void try_triples(const Node& node, Index pivots, Incumbents& incumbents);

}  // namespace bestlin
