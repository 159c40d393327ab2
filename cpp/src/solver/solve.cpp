#include "solver/solve.hpp"

#include "solver/coordinate/sparse_lasso.hpp"
#include "solver/newton/newton.hpp"

namespace bestlin {
namespace {

void solve_by_loss(const std::vector<const Objective*>& objectives, const Candidates& candidates,
                   const Options& options, const Settings& settings, const Sink& sink) {
  if (settings.loss == nullptr) return solve_linear(objectives, candidates, settings, sink);
  solve_newton(objectives, candidates, options, settings, sink);
}

// Large lassos on a sparse X have one solver for all losses.
void solve_all(const std::vector<const Objective*>& objectives, const Candidates& candidates,
               const Options& options, const Settings& settings, const Sink& sink) {
  Indices solved;
  if (objectives[0]->rows().is_compressed()) {
    for (const Family& family : form_families(candidates)) {
      if (!suits_coordinate_descent(*objectives[0], family, settings)) continue;
      solve_sparse_lassos(objectives, family, settings, sink);
      solved = joined(std::move(solved), family.members);
    }
  }
  if (solved.empty()) return solve_by_loss(objectives, candidates, options, settings, sink);
  const Indices left = complement(solved, candidates.size());
  Candidates others;
  for (const Index c : left) others.add(candidates.traits(c), candidates[c].ridge);
  solve_by_loss(objectives, others, options, settings,
                [&](Index o, Index c, Range targets, Fit fit) { sink(o, left[c], targets, std::move(fit)); });
}

}  // namespace

std::vector<Objective> objectives_for(RowSums& rows, const Indices& row_sets, const Candidates& candidates,
                                      const Options& options, const Settings& settings) {
  const bool starts_linear = settings.loss == nullptr || !settings.loss->is_convex();
  if (options.keep.empty() && starts_linear && gains_from_sketch(rows, candidates, settings))
    rows.want_sketch();
  return Objective::of(rows, row_sets, options);
}

void solve(const std::vector<Objective>& objectives, const Candidates& candidates, const Options& options,
           const Settings& settings, const Sink& sink) {
  std::vector<const Objective*> pointers;
  pointers.reserve(objectives.size());
  for (const Objective& objective : objectives) pointers.push_back(&objective);
  solve_all(pointers, candidates, options, settings, sink);
}

std::vector<Fit> solve(const Objective& objective, const Candidates& candidates, const Options& options,
                       const Settings& settings) {
  return collect_fits(candidates.size(), [&](const Sink& sink) {
    solve_all({&objective}, candidates, options, settings, sink);
  });
}

}  // namespace bestlin
