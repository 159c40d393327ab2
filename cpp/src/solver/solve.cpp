#include "solver/solve.hpp"

#include "solver/newton/newton.hpp"

namespace bestlin {
namespace {

void solve_by_loss(const std::vector<const Objective*>& objectives, const Candidates& candidates,
                   const Options& options, const Settings& settings, const Sink& sink) {
  if (settings.loss == nullptr) return solve_linear(objectives, candidates, settings, sink);
  solve_newton(objectives, candidates, options, settings, sink);
}

}  // namespace

std::vector<Objective> objectives_for(RowSums& rows, const Indices& subsets, const Candidates& candidates,
                                      const Options& options, const Settings& settings) {
  const bool starts_linear = settings.loss == nullptr || !settings.loss->is_convex();
  if (options.keep.empty() && starts_linear && gains_from_sketch(candidates, settings)) rows.want_sketch();
  return Objective::of(rows, subsets, options);
}

void solve(const std::vector<Objective>& objectives, const Candidates& candidates, const Options& options,
           const Settings& settings, const Sink& sink) {
  std::vector<const Objective*> pointers;
  pointers.reserve(objectives.size());
  for (const Objective& objective : objectives) pointers.push_back(&objective);
  solve_by_loss(pointers, candidates, options, settings, sink);
}

std::vector<Fit> solve(const Objective& objective, const Candidates& candidates, const Options& options,
                       const Settings& settings) {
  return collect_fits(candidates.size(), [&](const Sink& sink) {
    solve_by_loss({&objective}, candidates, options, settings, sink);
  });
}

}  // namespace bestlin
