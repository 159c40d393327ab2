// Proves that a subset is the best, for least squares.
#pragma once

#include "solver/candidates.hpp"
#include "solver/fit.hpp"

namespace bestlin {

// Throws, naming the cause, unless search="exact" can take this.
void require_provable(const Constraint& constraint, const Options& options);

// Calls a fit optimal, with its own value as the lower bound, where its search has proved that in passing.
void note_plain_proofs(const Objective& objective, const Candidates& candidates, std::vector<Fit>& fits);

// Takes the automatic search's fits, and proves or improves them until `end`, on the clock of seconds_now().
void prove_all(const Objective& objective, const std::vector<Candidate>& candidates, std::vector<Fit>& fits,
               const Options& options, const Settings& settings, double end);

// The `wanted` best subsets, for one target. Each one's lower bound is for its rank.
std::vector<Fit> rank_subsets(const Objective& objective, const Candidate& candidate, const Fit& start,
                              Index wanted, const Options& options, double end);

}  // namespace bestlin
