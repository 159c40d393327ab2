// The last step of every fit that a user sees: the solvers' proposals are checked, and mended if they fail.
#pragma once

#include "solver/linear.hpp"

namespace bestlin {

// Sets each fit's loss, status, gap and has_minimum from what the verifier finds. Of a search among subsets
// it keeps what that claims of the other subsets, and only if the fit bears it out.
void verify_fits(const Objective& objective, const Candidates& candidates, std::vector<Fit>& fits,
                 const Settings& settings);

// For folds and resamples, which claim no status: a fit of least squares that stopped short is mended on its
// way to the sink, and any other passes unchecked.
Sink mending(const std::vector<Objective>& objectives, const std::vector<Candidate>& candidates,
             const Settings& settings, Sink sink);

}  // namespace bestlin
