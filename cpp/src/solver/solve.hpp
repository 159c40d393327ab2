// The way into the solvers.
#pragma once

#include "solver/linear.hpp"

namespace bestlin {

// The objectives of some row sets, from a pass that also prepares what these candidates will need.
std::vector<Objective> objectives_for(RowSums& rows, const Indices& row_sets, const Candidates& candidates,
                                      const Options& options, const Settings& settings);

// Fits every candidate to every objective, under the settings' loss.
void solve(const std::vector<Objective>& objectives, const Candidates& candidates, const Options& options,
           const Settings& settings, const Sink& sink);

// The same for one objective, with each candidate's targets joined.
std::vector<Fit> solve(const Objective& objective, const Candidates& candidates, const Options& options,
                       const Settings& settings);

}  // namespace bestlin
