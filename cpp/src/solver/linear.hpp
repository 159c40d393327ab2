// Least squares: sends each family of candidates to the solver that suits it.
#pragma once

#include "solver/families.hpp"
#include "solver/fit.hpp"

namespace bestlin {

// Takes the fit of one candidate for some targets of one objective. Fits are handed on as they are made, so
// that many folds and targets are never all in memory at once.
using Sink = std::function<void(Index objective, Index candidate, Range targets, Fit fit)>;

// `start` warms up a lone candidate.
void solve_linear(const std::vector<const Objective*>& objectives, const Candidates& candidates,
                  const Settings& settings, const Sink& sink, const Fit* start = nullptr);

// The same for one objective, with each candidate's targets joined.
std::vector<Fit> solve_linear(const Objective& objective, const Candidates& candidates,
                              const Settings& settings, const Fit* start = nullptr);

// Whether some search for these would ask for estimates.
bool gains_from_sketch(const RowSums& rows, const Candidates& candidates, const Settings& settings);

// What `solve` hands to its sink for one objective, with each candidate's targets joined.
std::vector<Fit> collect_fits(Index candidates, const std::function<void(const Sink&)>& solve);

}  // namespace bestlin
