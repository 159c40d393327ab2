#include "solver/newton/newton.hpp"

#include <map>
#include <utility>

#include "runtime/require.hpp"
#include "solver/newton/newton_search.hpp"
#include "solver/newton/refiner.hpp"

namespace bestlin {
namespace {

std::shared_ptr<const Constraint> as_classes_meet_it(const Constraint& constraint,
                                                     const Objective& objective) {
  auto tied = across_classes(constraint, objective.features());
  // Side conditions need a copy of some columns, and with all of them kept they say nothing.
  const bool is_idle = traits_of(*tied).method == Method::conditioned && objective.free_columns().empty();
  return is_idle ? std::make_shared<Unconstrained>() : tied;
}

class NewtonSolver {
 public:
  NewtonSolver(const Family& family, const Options& options, const Settings& settings)
      : family_(family), options_(options), settings_(settings), loss_(*settings.loss) {}

  // Classes that a set does not couple cannot share a working set.
  bool uses_copies() const {
    return has_sparse_solutions(family_.method()) && (!loss_.ties_targets || family_.couples_targets());
  }

  // A track for each objective and each run of targets that the loss or the family ties together.
  std::vector<Track> solve(const std::vector<const Objective*>& objectives) const {
    std::vector<Track> tracks = open_tracks(objectives);
    if (!loss_.is_convex()) start_from_linear_fits(objectives, tracks);
    if (uses_copies()) search_on_copies(tracks);
    for (Track& track : tracks) {
      if (family_.method() == Method::least_squares && loss_.is_convex())
        solve_unconstrained(track, settings_);
      if (track.is_solved) continue;
      // The linear search under side conditions takes one target.
      require(family_.method() != Method::conditioned || track.targets.size() == 1,
              "There are too many rows to fit three or more classes under Sparse's side conditions; fit a "
              "sample of the rows, or one class against the rest.");
      const auto refiner = make_damped_refiner(track, nullptr, options_, settings_);
      for (Index i = 0; i < count(track.fits); ++i) refiner->refine(i, track.follows(i) ? i - 1 : -1);
    }
    return tracks;
  }

 private:
  Index width(Index targets) const { return family_.couples_targets() || loss_.ties_targets ? targets : 1; }

  std::vector<Track> open_tracks(const std::vector<const Objective*>& objectives) const {
    const Index targets = objectives[0]->targets();
    std::vector<GatherRequest> requests;
    requests.reserve(objectives.size());
    for (const Objective* objective : objectives) requests.push_back({objective->subset(), {}});
    const std::vector<Gathered> rows = objectives[0]->rows().gather(requests);
    std::vector<Track> tracks;
    for (Index o = 0; o < count(objectives); ++o) {
      for (Index first = 0; first < targets; first += width(targets)) {
        const Range some{first, first + width(targets)};
        tracks.push_back({objectives[o], some, &family_,
                          baseline_of(loss_, rows[o].outcomes.of(some), objectives[o]->centred()),
                          std::vector<Fit>(family_.members.size())});
      }
    }
    return tracks;
  }

  // A loss that is not convex has many stationary points, and those near the linear fit are good ones.
  void start_from_linear_fits(const std::vector<const Objective*>& objectives,
                              std::vector<Track>& tracks) const {
    const Index targets = objectives[0]->targets();
    solve_linear(objectives, family_.candidates, settings_, [&](Index o, Index c, Range some, Fit fit) {
      fit.status = Status::stopped;
      fit.iterations = 0;
      for (Index t = some.begin; t < some.end; t += width(targets))
        tracks[(o * targets + t) / width(targets)].fits[c] =
            some.size() == width(targets) ? fit : model_of_target(fit, t - some.begin);
    });
  }

  // As many at a time as their copies have room for. A track that has too little alone is left as it is.
  void search_on_copies(std::vector<Track>& tracks) const {
    const double room = GatheredSet::room(tracks[0].objective->rows());
    std::vector<std::unique_ptr<Searcher>> searchers;
    double taken = 0;
    for (Track& track : tracks) {
      const double needed = likely_copy(track);
      if (needed > room || track.objective->free_columns().empty()) continue;
      if (taken + needed > room || count(searchers) == kSearchesAtOnce) {
        run_in_lockstep(std::exchange(searchers, {}));
        taken = 0;
      }
      searchers.push_back(make_newton_search(track, options_, settings_));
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

void solve_newton(const std::vector<const Objective*>& objectives, std::vector<Candidate> candidates,
                  const Options& options, const Settings& settings, const Sink& sink) {
  std::map<const Constraint*, std::shared_ptr<const Constraint>> for_classes;
  for (Candidate& candidate : candidates) {
    if (!settings.loss->ties_targets) break;
    auto& tied = for_classes[&candidate.constraint.get()];
    if (!tied) tied = as_classes_meet_it(candidate.constraint, *objectives[0]);
    candidate.constraint = *tied;
  }
  for (const Family& family : form_families(candidates)) {
    const NewtonSolver solver(family, options, settings);
    // Dense fits share no passes, and are too large to hold for many folds.
    parallel_ranges({0, count(objectives)}, solver.uses_copies() ? count(objectives) : 1, 0,
                    [&](Range batch) {
                      std::vector<Track> tracks = solver.solve(slice(objectives, batch));
                      for (Index t = 0; t < count(tracks); ++t) {
                        Track& track = tracks[t];
                        for (Index m = 0; m < count(track.fits); ++m) {
                          if (settings.loss->is_convex()) {
                            track.fits[m].null = {track.baseline.value, track.baseline.least,
                                                  track.baseline.observations};
                          }
                          sink(batch.begin + t * batch.size() / count(tracks), family.members[m],
                               track.targets, std::move(track.fits[m]));
                        }
                      }
                    });
  }
}

}  // namespace bestlin
