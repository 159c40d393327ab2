// Branch and bound (Furnival and Wilson 1974): depth first, with a column in and then out.
#pragma once

#include "solver/proof/node.hpp"

namespace bestlin {

// Offers every subset of the root that could beat the incumbents' bar. `bound` is kept at a value that no
// subset which is still unseen can be below, so it holds when a Deadline passes. `report` is called now and
// then.
void branch_and_bound(Node root, Incumbents& incumbents, double& bound, const std::function<void()>& report);

}  // namespace bestlin
