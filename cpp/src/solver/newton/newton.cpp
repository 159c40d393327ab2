#include "solver/newton/newton.hpp"

#include <map>
#include <utility>

#include "runtime/require.hpp"
#include "solver/newton/inner_solver.hpp"
#include "solver/newton/newton_search.hpp"

namespace bestlin {
namespace {

// Candidates that shared a constraint still do, which keeps them in one family.
Candidates as_classes_meet_them(const Candidates& candidates, const Objective& objective) {
  std::map<const Constraint*, Traits> known;
  Candidates all;
  for (Index c = 0; c < candidates.size(); ++c) {
    Traits& tied = known[candidates.traits(c).set.get()];
    if (!tied.set) tied = candidates.traits(c).for_classes(objective.features());
    // A search needs a copy of some columns, and with all of them kept there is nothing to choose.
    if ((exchanges_freely(tied.method) || tied.method == Method::conditioned) &&
        objective.free_columns().empty())
      tied = tied.on({});
    all.add(tied, candidates[c].ridge);
  }
  return all;
}

class NewtonSolver {
 public:
  NewtonSolver(const Family& family, const Options& options, const Settings& settings)
      : family_(family), options_(options), settings_(settings), loss_(*settings.loss) {}

  // Classes that a set does not couple cannot share a working set.
  bool uses_copies() const {
    return has_sparse_solutions(family_.method()) && (!loss_.ties_targets || family_.couples_targets());
  }

  // A path for each objective and each run of targets that the loss or the family ties together.
  std::vector<NewtonPath> solve(const std::vector<const Objective*>& objectives) const {
    std::vector<NewtonPath> paths = open_paths(objectives);
    if (!loss_.is_convex()) start_from_linear_fits(objectives, paths);
    if (uses_copies()) search_on_copies(paths);
    for (NewtonPath& path : paths) {
      if (family_.method() == Method::least_squares && loss_.is_convex()) {
        solve_by_limited_memory(path, settings_);
        if (!path.is_solved) solve_unconstrained(path, settings_);
      }
      if (path.is_solved) continue;
      // The linear search under side conditions takes one target.
      require(family_.method() != Method::conditioned || path.targets.size() == 1,
              "There are too many rows to fit three or more classes under Sparse's side conditions; fit a "
              "sample of the rows, or one class against the rest.");
      const auto solver = make_irls(path, nullptr, options_, settings_);
      for (Index i = 0; i < count(path.fits); ++i) solver->refine(i, path.follows(i) ? i - 1 : -1);
    }
    return paths;
  }

 private:
  Index width(Index targets) const { return family_.couples_targets() || loss_.ties_targets ? targets : 1; }

  std::vector<NewtonPath> open_paths(const std::vector<const Objective*>& objectives) const {
    const Index targets = objectives[0]->targets();
    std::vector<GatherRequest> requests;
    requests.reserve(objectives.size());
    for (const Objective* objective : objectives) requests.push_back({objective->row_set(), {}});
    const std::vector<Gathered> rows = objectives[0]->rows().gather(requests);
    std::vector<NewtonPath> paths;
    for (Index o = 0; o < count(objectives); ++o) {
      for (Index first = 0; first < targets; first += width(targets)) {
        const Range some{first, first + width(targets)};
        paths.push_back({objectives[o], some, &family_,
                         baseline_of(loss_, rows[o].outcomes.of(some), objectives[o]->centred()),
                         std::vector<Fit>(family_.members.size())});
      }
    }
    return paths;
  }

  // A loss that is not convex has many stationary points, and those near the linear fit are good ones.
  void start_from_linear_fits(const std::vector<const Objective*>& objectives,
                              std::vector<NewtonPath>& paths) const {
    const Index targets = objectives[0]->targets();
    solve_linear(objectives, family_.candidates, settings_, [&](Index o, Index c, Range some, Fit fit) {
      fit.status = Status::stopped;
      fit.iterations = 0;
      for (Index t = some.begin; t < some.end; t += width(targets))
        paths[(o * targets + t) / width(targets)].fits[c] =
            some.size() == width(targets) ? fit : model_of_target(fit, t - some.begin);
    });
  }

  // As many at a time as their copies have room for. A path that has too little alone is left as it is.
  void search_on_copies(std::vector<NewtonPath>& paths) const {
    const double room = GatheredSet::room(paths[0].objective->rows());
    std::vector<std::unique_ptr<Searcher>> searchers;
    double taken = 0;
    for (NewtonPath& path : paths) {
      const double needed = likely_copy(path);
      if (needed > room || path.objective->free_columns().empty()) continue;
      if (taken + needed > room || count(searchers) == kSearchesAtOnce) {
        run_in_lockstep(std::exchange(searchers, {}));
        taken = 0;
      }
      searchers.push_back(make_newton_search(path, options_, settings_));
      taken += needed;
    }
    run_in_lockstep(std::move(searchers));
  }

  const Family& family_;
  const Options& options_;
  const Settings& settings_;
  const Loss& loss_;
};

}  // namespace

void solve_newton(const std::vector<const Objective*>& objectives, const Candidates& candidates,
                  const Options& options, const Settings& settings, const Sink& sink) {
  const std::vector<Family> families = settings.loss->ties_targets
                                           ? form_families(as_classes_meet_them(candidates, *objectives[0]))
                                           : form_families(candidates);
  for (const Family& family : families) {
    const NewtonSolver solver(family, options, settings);
    // Dense fits share no passes, and are too large to hold for many folds.
    parallel_ranges({0, count(objectives)}, solver.uses_copies() ? count(objectives) : 1, 0,
                    [&](Range batch) {
                      std::vector<NewtonPath> paths = solver.solve(slice(objectives, batch));
                      for (Index t = 0; t < count(paths); ++t) {
                        NewtonPath& path = paths[t];
                        for (Index m = 0; m < count(path.fits); ++m) {
                          if (settings.loss->is_convex()) path.fits[m].null = null_fit_of(path.baseline);
                          sink(batch.begin + t * batch.size() / count(paths), family.members[m], path.targets,
                               std::move(path.fits[m]));
                        }
                      }
                    });
  }
}

}  // namespace bestlin
